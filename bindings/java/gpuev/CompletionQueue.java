// SPDX-License-Identifier: MIT
package gpuev;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongBinaryOperator;

/**
 * Turns GPU work into futures, which complete in the thread that drains the queue. Cancelling one
 * drops its entry, and the work goes on. Any thread may make any call.
 */
public final class CompletionQueue implements AutoCloseable {
    private final Handle handle;
    private final Executor executor;
    private final Map<Long, CompletableFuture<Void>> futures = new ConcurrentHashMap<>();
    private final AtomicLong keys = new AtomicLong();
    private final AtomicBoolean driven = new AtomicBoolean();

    /** Makes a queue that the caller drives, with {@link #drain}. */
    public CompletionQueue() {
        handle = open();
        executor = null;
    }

    /** Makes a queue that takes one of an executor's threads while it has entries. */
    public CompletionQueue(Executor executor) {
        this.executor = Objects.requireNonNull(executor, "executor");
        handle = open();
    }

    private static Handle open() {
        long[] made = new long[1];
        Native.check(Native.newQueue(made));
        return new Handle("queue", made[0], Native::freeQueue);
    }

    /** Gives a future for an event's current record. The event may be closed right away. */
    public CompletableFuture<Void> add(Event event) {
        return add((queue, key) -> event.handle.call(pointer -> Native.add(queue, pointer, key)));
    }

    /** Gives a future for the work that is on a stream now, on a recycled event. */
    public CompletableFuture<Void> add(long stream, Option... options) {
        return add((queue, key) -> Native.addStream(queue, stream, Option.flags(options), key));
    }

    private CompletableFuture<Void> add(LongBinaryOperator adder) {
        long key = keys.incrementAndGet();
        CompletableFuture<Void> future = new CompletableFuture<>();
        futures.put(key, future);
        try {
            Native.check(handle.call(queue -> (int) adder.applyAsLong(queue, key)));
        } catch (RuntimeException error) {
            forget(key);
            throw error;
        }
        future.whenComplete((unused, error) -> forget(key));
        drive();
        return future;
    }

    private void forget(long key) {
        try {
            if (futures.remove(key) != null) {
                handle.call(queue -> Native.forget(queue, key));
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
        for (;;) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            long left = Math.max(ns - (System.nanoTime() - began), 0);
            if (deliver(Math.min(left, Native.SLICE_NS))) {
                int count = 1;
                // No more than are there now, in case each completion adds another.
                for (int rest = size(); rest > 0 && !handle.isClosed() && deliver(0); rest--) {
                    count++;
                }
                return count;
            }
            if (left <= Native.SLICE_NS) {
                return 0;
            }
        }
    }

    private boolean deliver(long ns) {
        long[] entry = new long[3];
        if (!Native.check(handle.call(queue -> Native.drain(entry, queue, ns)))) {
            return false;
        }
        CompletableFuture<Void> future = futures.remove(entry[0]);
        int status = (int) entry[1];
        if (future != null && status == Native.OK) {
            future.complete(null);
        } else if (future != null) {
            String sentence =
                "the work failed with " + Native.statusName(status) + ", driver code " + entry[2];
            future.completeExceptionally(status == Native.SUPERSEDED
                ? GpuevException.superseded()
                : new GpuevException(sentence, status, (int) entry[2]));
        }
        return true;
    }

    /** If the executor refuses or interrupts the task, the futures fail with that. */
    private void drive() {
        if (executor == null || futures.isEmpty() || !driven.compareAndSet(false, true)) {
            return;
        }
        try {
            executor.execute(this::drainUntilEmpty);
        } catch (RuntimeException refusal) {
            driven.set(false);
            failAll(refusal);
        }
    }

    private void drainUntilEmpty() {
        try {
            while (!futures.isEmpty()) {
                drain(Native.SLICE_NS, TimeUnit.NANOSECONDS);
            }
        } catch (InterruptedException interrupt) {
            failAll(interrupt);
            Thread.currentThread().interrupt();
        } catch (RuntimeException error) {
            failAll(error);
        }
        driven.set(false);
        drive();
    }

    private void failAll(Exception cause) {
        futures.values().forEach(future -> future.completeExceptionally(cause));
    }

    /** Frees the queue. Its futures that are not complete fail with an IllegalStateException. */
    @Override
    public void close() {
        handle.close();
        failAll(handle.closedError());
    }
}
