// SPDX-License-Identifier: MIT
package gpuev;

import static gpuev.Library.C;

import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongBinaryOperator;

/**
 * Turns GPU work into futures, which complete in the thread that drains the queue. Cancelling one
 * drops its entry, and the work goes on. Any thread may make any call.
 */
public final class CompletionQueue implements AutoCloseable {
    /** How long a wait goes on before it looks for an interrupt or a close. */
    static final long SLICE_NS = 20_000_000;

    /** How long a wait goes on before it lets other work have its thread. */
    static final long TURN_NS = 1_000_000;

    private static final long VIRTUAL_POLL_NS = 250_000;

    private final Handle handle;
    private final QueueTask task; // null if the caller drives the queue
    private final Map<Long, Entry> entries = new ConcurrentHashMap<>(); // until one is taken
    private final Queue<Entry> setAside = new ConcurrentLinkedQueue<>(); // ended, and not taken
    private final AtomicLong keys = new AtomicLong();

    /** One piece of work. Several threads may deliver it, and the first completes its future. */
    static final class Entry {
        private final QueueFuture<Void> future = new QueueFuture<>(this);
        private final long key;
        private volatile CompletionQueue queue; // null once it has ended, which publishes `failure`
        private Exception failure;

        private Entry(CompletionQueue queue) {
            key = queue.keys.incrementAndGet();
            this.queue = queue;
        }

        private synchronized Entry end(Exception cause) {
            if (queue != null) {
                failure = cause;
                queue = null;
            }
            return this;
        }

        /** False if its future was complete already. */
        boolean deliver() {
            return future.settle(failure);
        }

        /** Runs no other entry's callbacks, which might be slow, or wait for the caller's. */
        boolean deliverWithin(long ns) throws InterruptedException {
            CompletionQueue owner = queue;
            try {
                Entry found = owner == null ? null : owner.findEnded(ns);
                if (found != null) {
                    owner.setAside.add(found);
                }
            } catch (RuntimeException error) {
                end(error);
            }
            if (queue != null) {
                return false;
            }
            deliver();
            return true;
        }
    }

    /** Makes a queue that the caller drives, with {@link #drain}. */
    public CompletionQueue() {
        handle = open();
        task = null;
    }

    /**
     * Makes a queue that an executor drives while it has entries, in tasks of about a millisecond.
     * Each future completes in a task of its own, so callbacks run side by side on its threads.
     * If the executor stops, or refuses or interrupts a task, the futures fail.
     */
    public CompletionQueue(Executor executor) {
        task = new QueueTask(this, Objects.requireNonNull(executor, "executor"));
        handle = open();
    }

    private static Handle open() {
        long[] made = new long[1];
        Library.check(C.newQueue(made));
        return new Handle("queue", made[0], C::freeQueue);
    }

    /** Gives a future for an event's current record. The event may be closed right away. */
    public CompletableFuture<Void> add(Event event) {
        return add((queue, key) -> event.call(pointer -> C.add(queue, pointer, key)));
    }

    /**
     * Gives a future for the work that is on a stream now, on a recycled event. The stream may be
     * destroyed right away. The record can stall, as a launch can.
     */
    public CompletableFuture<Void> add(long stream, Option... options) {
        return addStream(Library.stream(stream), Option.flags(options));
    }

    /** As {@link #add(long, Option...)}, where a default stream is that of this device. */
    public CompletableFuture<Void> add(long stream, int device, Option... options) {
        int flags = Option.flags(options) | C.deviceFlag(Library.ordinal(device));
        return addStream(Library.streamOfDevice(stream), flags);
    }

    /**
     * As {@link #add(long, Option...)}, but it returns within 20 ms even if the driver is stalled,
     * and the stream must live until the future is done. The options are those of Gpuev.await().
     */
    public CompletableFuture<Void> addSync(long stream, Option... options) {
        return addBegun(Library.stream(stream), Option.flags(options));
    }

    /** As {@link #addSync(long, Option...)}, where a default stream is that of this device. */
    public CompletableFuture<Void> addSync(long stream, int device, Option... options) {
        int flags = Option.flags(options) | C.deviceFlag(Library.ordinal(device));
        return addBegun(Library.streamOfDevice(stream), flags);
    }

    private CompletableFuture<Void> addBegun(long stream, int flags) {
        if (stream == Gpuev.STREAM_PER_THREAD) {
            throw new IllegalArgumentException(
                "only its own thread can watch the per-thread stream: call add() or Gpuev.await()");
        }
        try (Event sync = Event.make(out -> C.beginSync(out, stream, flags))) {
            return add(sync);
        }
    }

    private CompletableFuture<Void> addStream(long stream, int flags) {
        return add((queue, key) -> C.addStream(queue, stream, flags, key));
    }

    private CompletableFuture<Void> add(LongBinaryOperator adder) {
        Entry entry = new Entry(this);
        entries.put(entry.key, entry);
        try {
            Library.check(handle.call(queue -> (int) adder.applyAsLong(queue, entry.key)));
        } catch (RuntimeException error) {
            forget(entry);
            throw error;
        }
        entry.future.whenComplete((unused, error) -> forget(entry));
        if (task != null) {
            task.start();
        }
        return entry.future;
    }

    private void forget(Entry entry) {
        try {
            if (entries.remove(entry.end(null).key) != null) {
                handle.call(queue -> C.forget(queue, entry.key));
            }
        } catch (IllegalStateException closed) {
            // The entry went with the queue.
        }
    }

    /** Counts the futures that are not complete. */
    public int size() {
        return entries.size();
    }

    /**
     * Waits until an entry has finished, or the timeout passes. Gives how many futures it
     * completed. Their callbacks run in this thread.
     */
    public int drain(long timeout, TimeUnit unit) throws InterruptedException {
        Entry first = take(Math.max(unit.toNanos(timeout), 0));
        if (first == null) {
            return 0;
        }
        first.deliver();

        int count = 1;
        // No more than are there now, in case each completion adds another.
        for (int rest = size(); rest > 0 && !handle.isClosed(); rest--, count++) {
            Entry next = Thread.currentThread().isInterrupted() ? null : take(0);
            if (next == null) {
                break;
            }
            next.deliver();
        }
        return count;
    }

    /** Gives an entry that has ended, for the caller to deliver, or null after the timeout. */
    Entry take(long ns) throws InterruptedException {
        long began = System.nanoTime();
        for (;;) {
            long left = Math.max(ns - (System.nanoTime() - began), 0);
            Entry entry = setAside.poll();
            if (entry == null) {
                entry = findEnded(Math.min(left, SLICE_NS));
            }
            if (entry == null ? left == 0 : entries.remove(entry.key) != null) {
                return entry;
            }
        }
    }

    /** It may give null before the timeout. */
    private Entry findEnded(long ns) throws InterruptedException {
        boolean virtual = VirtualThreads.inOne(); // which must not wait in native code
        long[] found = new long[3];
        Library.checkInterrupt();
        while (Library.check(handle.call(queue -> C.drain(found, queue, virtual ? 0 : ns)))) {
            Entry entry = entries.get(found[0]);
            int status = (int) found[1];
            if (entry != null) {
                return entry.end(status == Library.OK
                        ? null
                        : GpuevException.ofCompletion(status, (int) found[2]));
            }
        }
        if (virtual) {
            LockSupport.parkNanos(Math.min(ns, VIRTUAL_POLL_NS));
        }
        return null;
    }

    void failAll(Exception cause) {
        for (Entry entry : entries.values()) {
            entry.end(cause).deliver();
        }
    }

    /** Frees the queue. Its futures that are not complete fail with an IllegalStateException. */
    @Override
    public void close() {
        handle.close();
        failAll(handle.closedError());
    }
}
