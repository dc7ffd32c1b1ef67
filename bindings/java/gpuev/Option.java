// SPDX-License-Identifier: MIT
package gpuev;

/** The flags of gpuev.h. One that does not fit a call is an error. */
public enum Option {
    /** Keep timestamps, for {@link Event#elapsed}. */
    TIMING(4),
    /** {@link Event#sync} sleeps instead of spinning. */
    BLOCKING_SYNC(5),
    /** With no GPU, throw instead of falling back. */
    REQUIRE_GPU(8),
    /** Never initialise the driver or create a context. */
    PASSIVE(9),
    /** Waits and queues spend the least CPU time, for some latency. */
    FRUGAL(11),
    /** With TIMING: where there is no GPU, {@link Event#elapsed} gives the host's time. */
    HOST_CLOCK(12),
    /** Use AMD's HIP runtime, which has been tested with a simulated device only. */
    HIP(13);

    private final int bit;

    Option(int bit) {
        this.bit = bit;
    }

    static int flags(Option... options) {
        int flags = 0;
        for (Option option : options) {
            flags |= 1 << option.bit;
        }
        return flags;
    }
}
