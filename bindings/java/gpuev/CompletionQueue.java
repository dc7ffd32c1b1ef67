// SPDX-License-Identifier: MIT
package gpuev;

import static gpuev.Library.C;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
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

    private static final long VIRTUAL_POLL_NS = 250_000;

    private final Handle handle;
    private final QueueTask task; // null if the caller drives the queue
    private final Map<Long, CompletableFuture<Void>> futures = new ConcurrentHashMap<>();
    private final AtomicLong keys = new AtomicLong();

    /** Makes a queue that the caller drives, with {@link #drain}. */
    public CompletionQueue() {
        handle = open();
        task = null;
    }

    /**
     * Makes a queue that an executor drives while it has entries, in tasks of about a millisecond.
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

    /** Gives a future for the work that is on a stream now, on a recycled event. */
    public CompletableFuture<Void> add(long stream, Option... options) {
        return addStream(stream, Option.flags(options));
    }

    /** As {@link #add(long, Option...)}, where a default stream is that of this device. */
    public CompletableFuture<Void> add(long stream, int device, Option... options) {
        return addStream(stream, Option.flags(options) | C.deviceFlag(Library.ordinal(device)));
    }

    private CompletableFuture<Void> addStream(long stream, int flags) {
        return add((queue, key) -> C.addStream(queue, Library.stream(stream), flags, key));
    }

    private CompletableFuture<Void> add(LongBinaryOperator adder) {
        long key = keys.incrementAndGet();
        CompletableFuture<Void> future = new CompletableFuture<>();
        futures.put(key, future);
        try {
            Library.check(handle.call(queue -> (int) adder.applyAsLong(queue, key)));
        } catch (RuntimeException error) {
            forget(key);
            throw error;
        }
        future.whenComplete((unused, error) -> forget(key));
        if (task != null) {
            task.start();
        }
        return future;
    }

    private void forget(long key) {
        try {
            if (futures.remove(key) != null) {
                handle.call(queue -> C.forget(queue, key));
            }
        } catch (IllegalStateException closed) {
            // The entry went with the queue.
        }
    }

    /** Counts the futures that are not complete. */
    public int size() {
        return futures.size();
    }

    /** Waits until an entry has finished, or the timeout passes. Gives how many it completed. */
    public int drain(long timeout, TimeUnit unit) throws InterruptedException {
        long began = System.nanoTime();
        long ns = Math.max(unit.toNanos(timeout), 0);
        boolean virtual = VirtualThreads.inOne(); // which must not wait in native code
        for (;;) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            long left = Math.max(ns - (System.nanoTime() - began), 0);
            if (deliver(virtual ? 0 : Math.min(left, SLICE_NS))) {
                int count = 1;
                // No more than are there now, in case each completion adds another.
                for (int rest = size(); rest > 0 && !handle.isClosed() && deliver(0); rest--) {
                    count++;
                }
                return count;
            }
            if (left == 0) {
                return 0;
            }
            if (virtual) {
                LockSupport.parkNanos(Math.min(left, VIRTUAL_POLL_NS));
            }
        }
    }

    private boolean deliver(long ns) {
        long[] entry = new long[3];
        if (!Library.check(handle.call(queue -> C.drain(entry, queue, ns)))) {
            return false;
        }
        CompletableFuture<Void> future = futures.remove(entry[0]);
        int status = (int) entry[1];
        if (future != null && status == Library.OK) {
            future.complete(null);
        } else if (future != null) {
            future.completeExceptionally(GpuevException.ofCompletion(status, (int) entry[2]));
        }
        return true;
    }

    void failAll(Exception cause) {
        futures.values().forEach(future -> future.completeExceptionally(cause));
    }

    /** Frees the queue. Its futures that are not complete fail with an IllegalStateException. */
    @Override
    public void close() {
        handle.close();
        failAll(handle.closedError());
    }
}
