// SPDX-License-Identifier: MIT
package gpuev;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * Drains a queue on an executor while it has entries. It gives the thread back after each turn, so
 * any number of queues and other tasks can share few threads.
 */
final class QueueTask implements ForkJoinPool.ManagedBlocker {
    private static final long TURN_NS = 1_000_000, STRANDED_NS = 500_000_000;
    private static final Set<QueueTask> ACTIVE = ConcurrentHashMap.newKeySet();

    private enum State { IDLE, OFFERED, RUNNING }

    private final CompletionQueue queue;
    private final Executor executor;
    private State state = State.IDLE; // this and the next change under the object's lock
    private long offeredNs;

    QueueTask(CompletionQueue queue, Executor executor) {
        this.queue = queue;
        this.executor = executor;
    }

    /** Sees to it that the queue's entries will be drained, or else fails them. */
    void start() {
        if (leave(State.IDLE)) {
            offerOrFail();
        }
    }

    /** An executor may drop a task silently, as shutdownNow() does. Asked again, it says so. */
    static void offerStrandedAgain() {
        for (QueueTask task : ACTIVE) {
            if (task.isStranded()) {
                task.offerOrFail();
            }
        }
    }

    private synchronized boolean isStranded() {
        return state == State.OFFERED && System.nanoTime() - offeredNs > STRANDED_NS;
    }

    /** Goes from that state to OFFERED and gives true, or to IDLE if there is nothing to do. */
    private synchronized boolean leave(State from) {
        if (state != from) {
            return false;
        }
        offeredNs = System.nanoTime();
        state = queue.size() > 0 ? State.OFFERED : State.IDLE;
        if (state == State.OFFERED) {
            ACTIVE.add(this);
        } else {
            ACTIVE.remove(this);
        }
        return state == State.OFFERED;
    }

    /** Of all the offers that the executor holds, the first to run gets the turn. */
    private synchronized boolean takeTurn() {
        boolean offered = state == State.OFFERED;
        if (offered) {
            state = State.RUNNING;
        }
        return offered;
    }

    private void offer(Runnable task) {
        if (executor instanceof ExecutorService && ((ExecutorService) executor).isShutdown()) {
            throw new RejectedExecutionException("the queue's executor is shut down");
        }
        executor.execute(task);
    }

    private void offerOrFail() {
        try {
            offer(this::run);
        } catch (RuntimeException refusal) {
            while (takeTurn()) {
                queue.failAll(refusal);
                leave(State.RUNNING);
            }
        }
    }

    private void run() {
        while (takeTurn()) {
            try {
                ForkJoinPool.managedBlock(this);
            } catch (InterruptedException interrupt) {
                queue.failAll(interrupt);
                Thread.currentThread().interrupt();
            } catch (RuntimeException error) {
                queue.failAll(error);
            }
            if (!leave(State.RUNNING) || handOver()) {
                return;
            }
        }
    }

    /** False if this thread must go on: the executor is full, stopping, or runs tasks inline. */
    private boolean handOver() {
        Thread self = Thread.currentThread();
        boolean[] offering = {true}; // for this thread alone
        try {
            offer(() -> {
                if (Thread.currentThread() == self && offering[0]) {
                    offering[0] = false;
                } else {
                    run();
                }
            });
            return offering[0];
        } catch (RuntimeException refusal) {
            return false;
        } finally {
            offering[0] = false;
        }
    }

    @Override
    public boolean block() throws InterruptedException {
        queue.drain(TURN_NS, TimeUnit.NANOSECONDS);
        return true;
    }

    @Override
    public boolean isReleasable() {
        return false;
    }
}
