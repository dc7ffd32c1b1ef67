// SPDX-License-Identifier: MIT
package gpuev;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongConsumer;
import java.util.function.LongToIntFunction;

/** A native object. It is freed once it is closed or dropped, and the calls on it have ended. */
final class Handle {
    private static final ReferenceQueue<Handle> DROPPED = new ReferenceQueue<>();
    private static final Set<Life> OPEN = new HashSet<>(); // its lock covers `reaping` too
    private static boolean reaping;

    private static final class Life extends PhantomReference<Handle> {
        final long pointer;
        final LongConsumer free;
        final AtomicInteger users = new AtomicInteger(1); // the owner, and each call

        Life(Handle handle, long pointer, LongConsumer free) {
            super(handle, DROPPED);
            this.pointer = pointer;
            this.free = free;
        }

        void release() {
            if (users.decrementAndGet() == 0) {
                free.accept(pointer);
            }
        }

        void end() {
            synchronized (OPEN) {
                if (!OPEN.remove(this)) {
                    return;
                }
            }
            release();
        }
    }

    private final Life life;
    private final String name;
    private volatile boolean closed; // read after each call, which keeps this reachable till then

    Handle(String name, long pointer, LongConsumer free) {
        this.name = name;
        life = new Life(this, pointer, free);
        if (pointer == 0) {
            return; // the null event: its one user never leaves, so nothing is freed
        }
        synchronized (OPEN) {
            OPEN.add(life);
            if (!reaping) {
                Thread reaper = new Thread(Handle::reap, "gpuev-reaper");
                reaper.setDaemon(true);
                reaper.start();
                reaping = true;
            }
        }
    }

    /** It ends when nothing is open, so that it keeps no class loader alive. */
    private static void reap() {
        for (;;) {
            try {
                Life dropped = (Life) DROPPED.remove(1000);
                if (dropped != null) {
                    dropped.end();
                    continue;
                }
            } catch (InterruptedException ignored) {
                // Open objects still need it.
            }
            synchronized (OPEN) {
                reaping = !OPEN.isEmpty();
                if (!reaping) {
                    return;
                }
            }
        }
    }

    /** Makes a call on the pointer. A close that comes before the call ends makes it throw. */
    int call(LongToIntFunction function) {
        int result = 0;
        if (!closed && life.users.getAndUpdate(users -> users == 0 ? 0 : users + 1) != 0) {
            try {
                result = function.applyAsInt(life.pointer);
            } finally {
                life.release();
            }
        }
        if (closed) {
            throw closedError();
        }
        return result;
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
