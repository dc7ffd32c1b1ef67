// SPDX-License-Identifier: MIT
package gpuev;

import static gpuev.Library.C;

import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;

/**
 * Whether there is a GPU, and the waits for a stream and a device. A stream is a CUstream, as a
 * long.
 */
public final class Gpuev {
    /** The legacy default stream, which 0 means too. */
    public static final long STREAM_LEGACY = 1;

    /** The calling thread's default stream. A virtual thread has none. */
    public static final long STREAM_PER_THREAD = 2;

    private Gpuev() {}

    /**
     * Waits for the work that is on a stream now, without burning a core. Gives false if the
     * timeout passes first; the work goes on. A positive timeout holds even while another thread
     * stalls the driver, though the call may then take 20 ms. It takes FRUGAL, REQUIRE_GPU, PASSIVE
     * and a vendor, and never initialises the driver or creates a context.
     */
    public static boolean await(long stream, long timeout, TimeUnit unit, Option... options)
        throws InterruptedException {
        return awaitStream(Library.stream(stream), Option.flags(options), unit.toNanos(timeout));
    }

    /** As the other await(), where a default stream is that of this device. */
    public static boolean await(long stream, int device, long timeout, TimeUnit unit,
        Option... options) throws InterruptedException {
        int flags = Option.flags(options) | C.deviceFlag(Library.ordinal(device));
        return awaitStream(Library.streamOfDevice(stream), flags, unit.toNanos(timeout));
    }

    /**
     * As await(), for the work that is now on every stream of a device. A device with no context is
     * idle. Like cudaDeviceSynchronize, it fails during a graph capture, and invalidates that.
     */
    public static boolean awaitDevice(int device, long timeout, TimeUnit unit, Option... options)
        throws InterruptedException {
        int flags = Option.flags(options) | C.deviceFlag(Library.ordinal(device));
        return awaitSync(out -> C.beginDeviceSync(out, flags), unit.toNanos(timeout));
    }

    private static boolean awaitStream(long stream, int flags, long ns)
        throws InterruptedException {
        if (ns > 0) {
            return awaitSync(out -> C.beginSync(out, stream, flags), ns);
        }
        Library.checkInterrupt();
        return Library.check(C.queryStream(stream, flags));
    }

    private static boolean awaitSync(ToIntFunction<long[]> begin, long ns)
        throws InterruptedException {
        long began = System.nanoTime();
        Library.checkInterrupt();
        try (Event sync = Event.make(begin)) {
            return sync.await(Math.max(ns, 0) - (System.nanoTime() - began), TimeUnit.NANOSECONDS);
        }
    }

    /**
     * Has the NVIDIA driver's own waits sleep instead of spinning, in every thread of the process,
     * for good. It takes FRUGAL and REQUIRE_GPU, and does nothing where there is no driver.
     */
    public static void paceDriver(Option... options) {
        Library.check(C.paceDriver(Option.flags(options)));
    }

    /** Counts the usable GPUs. It takes RETRY and a vendor. Only PASSIVE starts no driver. */
    public static int deviceCount(Option... options) {
        return C.deviceCount(Option.flags(options));
    }

    /** Tells whether {@link #deviceCount} finds one. It never throws. */
    public static boolean available(Option... options) {
        return deviceCount(options) > 0;
    }

    /** Gives the driver's state, its cause and any remedy. */
    public static String describe(Option... options) {
        return C.describe(Option.flags(options));
    }
}
