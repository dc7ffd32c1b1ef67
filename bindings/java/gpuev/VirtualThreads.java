// SPDX-License-Identifier: MIT
package gpuev;

import java.lang.ref.WeakReference;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A virtual thread that waited in native code would keep its carrier from the others. So it parks
 * on a future instead, and one daemon thread drains a queue for all that do.
 */
final class VirtualThreads {
    private static final Class<?> VIRTUAL = findVirtualClass();
    private static final Executor DRAINER = new ThreadPoolExecutor(0, 1, 1, TimeUnit.SECONDS,
        new LinkedBlockingQueue<>(), task -> Reaper.daemon("gpuev-waiter", task));
    private static WeakReference<CompletionQueue> shared = new WeakReference<>(null);

    private VirtualThreads() {}

    /** Java 8 has no Thread.isVirtual() to compile against. */
    private static Class<?> findVirtualClass() {
        try {
            return Class.forName("java.lang.VirtualThread", false, null);
        } catch (ClassNotFoundException beforeJava19) {
            return null;
        }
    }

    static boolean inOne() {
        return Thread.currentThread().getClass() == VIRTUAL;
    }

    static void refuseCarriersStream() {
        if (inOne()) {
            throw new IllegalArgumentException(
                "on a virtual thread, this default stream is that of whichever thread carries it: "
                + "pass an explicit stream, or stream 0 and a device");
        }
    }

    private static synchronized CompletionQueue sharedQueue() {
        CompletionQueue queue = shared.get();
        if (queue == null) {
            queue = new CompletionQueue(DRAINER);
            shared = new WeakReference<>(queue);
        }
        return queue;
    }

    static boolean await(Event event, long ns) throws InterruptedException {
        long began = System.nanoTime();
        CompletionQueue queue = sharedQueue();
        CompletableFuture<Void> future = queue.add(event);
        try {
            for (long left = ns; left > 0; left = ns - (System.nanoTime() - began)) {
                if (completes(future, Math.min(left, CompletionQueue.SLICE_NS))) {
                    return true;
                }
                event.handle.checkOpen();
            }
            // Work that ended in time is never missed.
            return event.hasCompleted() && completes(future, Long.MAX_VALUE);
        } catch (ExecutionException failure) {
            throw explained(event, failure.getCause());
        } finally {
            future.cancel(false);
        }
    }

    private static boolean completes(CompletableFuture<Void> future, long ns)
        throws InterruptedException, ExecutionException {
        try {
            future.get(ns, TimeUnit.NANOSECONDS);
            return true;
        } catch (TimeoutException pending) {
            return false;
        }
    }

    private static RuntimeException explained(Event event, Throwable cause) {
        if (!(cause instanceof GpuevException)) {
            return new IllegalStateException(cause);
        }
        if (!((GpuevException) cause).isSuperseded()) {
            event.hasCompleted(); // throws it with the cause, which a completion lacks
        }
        return (GpuevException) cause;
    }

    /** Like a driver's sync, it ignores interrupts, and so keeps its one entry. */
    static void sync(Event event) {
        if (event.hasCompleted()) {
            return;
        }
        try {
            sharedQueue().add(event).join();
        } catch (CompletionException failure) {
            throw explained(event, failure.getCause());
        }
    }
}
