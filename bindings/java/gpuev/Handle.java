// SPDX-License-Identifier: MIT
package gpuev;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongToIntFunction;

/** A native object. It is freed once it is closed or dropped, and the calls on it have ended. */
final class Handle {
    private static final class Life extends Reaper.Life {
        final long pointer;
        final LongConsumer free;
        final AtomicInteger users = new AtomicInteger(1); // the owner, and each call

        Life(Handle handle, long pointer, LongConsumer free) {
            super(handle);
            this.pointer = pointer;
            this.free = free;
        }

        @Override
        void release() {
            if (users.decrementAndGet() == 0) {
                free.accept(pointer);
            }
        }

        /** A free can stall, which a call with a timeout must not. */
        void endCall() {
            if (users.decrementAndGet() == 0) {
                Reaper.soon(() -> free.accept(pointer));
            }
        }
    }

    private final Life life;
    private final String name;
    private volatile boolean closed; // read after each call, which keeps this reachable till then

    Handle(String name, long pointer, LongConsumer free) {
        this.name = name;
        life = new Life(this, pointer, free);
        // The null event's one user never leaves, so nothing is freed.
        if (pointer != 0) {
            life.begin();
        }
    }

    /** Makes a call on the pointer. A close that comes before the call ends makes it throw. */
    int call(LongToIntFunction function) {
        int result = 0;
        if (!closed && life.users.getAndUpdate(users -> users == 0 ? 0 : users + 1) != 0) {
            try {
                result = function.applyAsInt(life.pointer);
            } finally {
                life.endCall();
            }
        }
        checkOpen();
        return result;
    }

    void checkOpen() {
        if (closed) {
            throw closedError();
        }
    }

    IllegalStateException closedError() {
        return new IllegalStateException("the " + name + " is closed");
    }

    boolean isClosed() {
        return closed;
    }

    void close() {
        closed = true;
        life.end();
    }

    @Override
    public String toString() {
        String state = life.pointer == 0 ? "null" : "0x" + Long.toHexString(life.pointer);
        return "gpuev " + name + " (" + (closed ? "closed" : state) + ")";
    }
}
