// SPDX-License-Identifier: MIT
package gpuev;

import java.util.function.BooleanSupplier;

/**
 * The calls of gpuev.h that this package uses. An int result is a status, unless its name says
 * otherwise, and an array named "out" receives what the call makes.
 */
abstract class Library {
    static final int OK = 0, PENDING = 1, INVALID = -1, NO_GPU = -3, NULL_EVENT = -4;
    static final int NOT_RECORDED = -10, UNSUPPORTED = -11, SUPERSEDED = -14, DEVICE_CURRENT = -2;

    /** The native library, or what stands in for it where none loads. */
    static final Library C = Native.load();

    /** Throws for an error; otherwise tells whether the status is OK. */
    static boolean check(int status) {
        if (status < 0) {
            throw C.lastFailure(status);
        }
        return status == OK;
    }

    static void checkInterrupt() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }

    /** Refuses a small number, which the driver would follow as a pointer. */
    static long handle(long number, long lastSpecial) {
        if (number > lastSpecial && number < 4096) {
            throw new IllegalArgumentException(
                number + " is no handle: for a timeout, call await(timeout, unit)");
        }
        return number;
    }

    /**
     * Checks a stream that comes with a device. A virtual thread may have launched its work on
     * another carrier, whose per-thread stream is not this one's.
     */
    static long streamOfDevice(long number) {
        if (number == Gpuev.STREAM_PER_THREAD) {
            VirtualThreads.refuseCarriersStream();
        }
        return handle(number, Gpuev.STREAM_PER_THREAD);
    }

    /** Checks one that comes alone, and so may depend on the carrier's current context too. */
    static long stream(long number) {
        if (number == 0 || number == Gpuev.STREAM_LEGACY) {
            VirtualThreads.refuseCarriersStream();
        }
        return streamOfDevice(number);
    }

    static int ordinal(int device) {
        if (device < 0) {
            throw new IllegalArgumentException(device + " is no device");
        }
        return device;
    }

    abstract GpuevException lastFailure(int status);
    abstract int deviceCount(int flags);
    abstract String describe(int flags);
    abstract int deviceFlag(int device);
    abstract int paceDriver(int flags);

    abstract int newEvent(long[] out, int device, int flags);
    abstract int borrow(long[] out, long handle, int flags);
    abstract void freeEvent(long event);
    abstract long nativeHandle(long event);
    abstract int record(long event, long stream, int flags);
    abstract int query(long event);
    abstract int sync(long event);
    abstract int await(long event, long ns, BooleanSupplier stop);
    abstract int hold(long event, long stream, int flags);
    abstract int elapsed(long[] out, long start, long end);

    /** gpuev_stream_sync() with a timeout of 0. */
    abstract int queryStream(long stream, int flags);

    /** gpuev_sync_begin(), which does not stall, for a stream and for a whole device. */
    abstract int beginSync(long[] out, long stream, int flags);
    abstract int beginDeviceSync(long[] out, int flags);

    abstract int newQueue(long[] out);
    abstract void freeQueue(long queue);
    abstract int add(long queue, long event, long key);
    abstract int addStream(long queue, long stream, int flags, long key);
    abstract int forget(long queue, long key);

    /** Stores one entry's key, status and driver code. */
    abstract int drain(long[] out, long queue, long ns);
}
