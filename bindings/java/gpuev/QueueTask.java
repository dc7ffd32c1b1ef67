// SPDX-License-Identifier: MIT
package gpuev;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;

/**
 * Drains a queue on an executor while it has entries. It gives the thread back after each turn, so
 * any number of queues and other tasks can share few threads. A turn takes one entry, and the next
 * turn is offered before that entry's callbacks run, so they hold up no other.
 */
final class QueueTask {
    private static final long STRANDED_NS = 500_000_000;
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
        for (boolean ourTurn = takeTurn(); ourTurn;) {
            CompletionQueue.Entry entry = new Block<>(this::takeEntry).run();
            try {
                ourTurn = leave(State.RUNNING) && !handOver() && takeTurn();
            } finally {
                if (entry != null) {
                    new Block<>(entry::deliver).run();
                }
            }
        }
    }

    /** A call that may take long. A ForkJoinPool then finds another thread for its other tasks. */
    private static final class Block<T> implements ForkJoinPool.ManagedBlocker {
        private final Supplier<T> call;
        private boolean made;
        private T result;

        Block(Supplier<T> call) {
            this.call = call;
        }

        T run() {
            try {
                ForkJoinPool.managedBlock(this);
            } catch (InterruptedException stopping) {
                Thread.currentThread().interrupt();
            } catch (RejectedExecutionException noSpareThread) {
                // The call is made all the same.
            }
            return made ? result : call.get();
        }

        @Override
        public boolean block() {
            made = true;
            result = call.get();
            return true;
        }

        @Override
        public boolean isReleasable() {
            return made;
        }
    }

    private CompletionQueue.Entry takeEntry() {
        try {
            return queue.take(CompletionQueue.TURN_NS);
        } catch (InterruptedException interrupt) {
            queue.failAll(interrupt);
            Thread.currentThread().interrupt();
        } catch (RuntimeException error) {
            queue.failAll(error);
        }
        return null;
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
}
