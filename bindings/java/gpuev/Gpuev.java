// SPDX-License-Identifier: MIT
package gpuev;

/** Whether there is a GPU. The calls take PASSIVE and HIP, and otherwise initialise the driver. */
public final class Gpuev {
    /** The legacy default stream, which 0 means too. */
    public static final long STREAM_LEGACY = 1;

    /** The calling thread's default stream. */
    public static final long STREAM_PER_THREAD = 2;

    private Gpuev() {}

    /** Counts the usable GPUs. */
    public static int deviceCount(Option... options) {
        return Native.deviceCount(Option.flags(options));
    }

    /** Tells whether there is one. */
    public static boolean available(Option... options) {
        return deviceCount(options) > 0;
    }

    /** Gives the driver's state, its cause and any remedy. */
    public static String describe(Option... options) {
        return Native.text(Native.describe(Option.flags(options)));
    }
}
