// SPDX-License-Identifier: MIT
package gpuev;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The future of a queue's entry, or a stage that depends on one. A callback that waits for it may
 * occupy the only thread that could drain the queue, so such a wait delivers the entry itself.
 */
final class QueueFuture<T> extends CompletableFuture<T> {
    private static final ThreadLocal<Boolean> IN_CALLBACK = new ThreadLocal<>();

    private final CompletionQueue.Entry entry;

    QueueFuture(CompletionQueue.Entry entry) {
        this.entry = entry;
    }

    /** Completes it, and so runs its callbacks. A failure of null means success. */
    boolean settle(Exception failure) {
        boolean outermost = IN_CALLBACK.get() == null;
        IN_CALLBACK.set(true);
        try {
            return failure == null ? complete(null) : completeExceptionally(failure);
        } finally {
            if (outermost) {
                IN_CALLBACK.remove();
            }
        }
    }

    /** From Java 9, this overrides the maker of dependent stages. */
    public <U> CompletableFuture<U> newIncompleteFuture() {
        return new QueueFuture<>(entry);
    }

    /** Gives what is left of the timeout. */
    private long help(long ns) throws InterruptedException {
        long began = System.nanoTime();
        long left = ns;
        boolean helping = IN_CALLBACK.get() != null;
        while (helping && !isDone()) {
            boolean delivered = entry.deliverWithin(Math.min(left, CompletionQueue.TURN_NS));
            left = ns - (System.nanoTime() - began);
            helping = !delivered && left > 0;
        }
        return left;
    }

    @Override
    public T get(long timeout, TimeUnit unit)
        throws InterruptedException, ExecutionException, TimeoutException {
        return super.get(help(Math.max(unit.toNanos(timeout), 0)), TimeUnit.NANOSECONDS);
    }

    @Override
    public T get() throws InterruptedException, ExecutionException {
        help(Long.MAX_VALUE);
        return super.get();
    }

    @Override
    public T join() {
        for (boolean interrupted = false;; interrupted = true) {
            try {
                help(Long.MAX_VALUE);
            } catch (InterruptedException interrupt) {
                continue;
            }
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
            return super.join();
        }
    }
}
