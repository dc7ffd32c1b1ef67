// SPDX-License-Identifier: MIT

/** A stream whose kernels run until they are released, through work.c and the raw driver. */
final class Work implements AutoCloseable {
    static {
        System.loadLibrary("work");
    }

    private final int index = open();
    final long stream = handle(index);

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

    private static native int open();
    private static native long handle(int index);
    private static native void hold(int index);
    private static native void release(int index);
    private static native boolean isDone(int index);

    /** How many native events the fake driver has, or -1 on a real one. */
    static native long liveEvents();
}
