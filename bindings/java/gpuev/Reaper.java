// SPDX-License-Identifier: MIT
package gpuev;

import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;
import java.util.HashSet;
import java.util.Set;

/**
 * A daemon thread that ends what others have dropped: native objects, and queues' tasks. It runs
 * only while an object is open, so that it keeps no class loader alive.
 */
final class Reaper {
    private static final long TICK_MS = 1000;
    private static final ReferenceQueue<Object> DROPPED = new ReferenceQueue<>();
    private static final Set<Life> OPEN = new HashSet<>(); // its lock covers `running` too
    private static boolean running;

    /** Is ended once: by its owner, or after the owner has been collected. */
    abstract static class Life extends PhantomReference<Object> {
        Life(Object owner) {
            super(owner, DROPPED);
        }

        abstract void release();

        final void begin() {
            synchronized (OPEN) {
                OPEN.add(this);
                if (!running) {
                    daemon("gpuev-reaper", Reaper::run).start();
                    running = true;
                }
            }
        }

        final void end() {
            synchronized (OPEN) {
                if (!OPEN.remove(this)) {
                    return;
                }
            }
            release();
        }
    }

    private Reaper() {}

    /** Has this thread run an action. */
    static void soon(Runnable action) {
        Life life = new Life(null) {
            @Override
            void release() {
                action.run();
            }
        };
        life.begin();
        life.enqueue();
    }

    static Thread daemon(String name, Runnable body) {
        Thread thread = new Thread(body, name);
        thread.setDaemon(true);
        return thread;
    }

    private static void run() {
        for (;;) {
            reapForATick();
            QueueTask.offerStrandedAgain();
            synchronized (OPEN) {
                running = !OPEN.isEmpty();
                if (!running) {
                    return;
                }
            }
        }
    }

    private static void reapForATick() {
        long began = System.nanoTime();
        for (long left = TICK_MS; left > 0;
             left = TICK_MS - (System.nanoTime() - began) / 1_000_000) {
            try {
                Life dropped = (Life) DROPPED.remove(left);
                if (dropped != null) {
                    dropped.end();
                }
            } catch (InterruptedException ignored) {
                // Open objects still need this thread.
            }
        }
    }
}
