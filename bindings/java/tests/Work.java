// SPDX-License-Identifier: MIT

/** A stream whose kernels run until they are released, through work.c and the raw driver. */
final class Work implements AutoCloseable {
    static {
        System.loadLibrary("work");
    }

    private final int index;
    final long stream;

    Work() {
        this(false);
    }

    /** On a new stream, or on the per-thread stream of whoever calls hold(). */
    Work(boolean perThread) {
        index = open(perThread);
        stream = handle(index);
    }

    Work hold() {
        hold(index);
        return this;
    }

    void release() {
        release(index);
    }

    /** By the kernel's own mark. */
    boolean isDone() {
        return isDone(index);
    }

    @Override
    public void close() {
        release();
    }

    private static native int open(boolean perThread);
    private static native long handle(int index);
    private static native void hold(int index);
    private static native void release(int index);
    private static native boolean isDone(int index);

    static native long allocate();

    /** Waits for all work. Meanwhile the driver stalls whoever makes, records or frees an event. */
    static native void free(long memory);

    /** How many native events the fake driver has, or -1 on a real one. */
    static native long liveEvents();
}
