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
    /** The call is about AMD's HIP runtime. */
    HIP(13),
    /** The call is about CUDA, and nothing else. */
    CUDA(14),
    /** For {@link Gpuev#available} and its kin: forget an earlier failure, and try again. */
    RETRY(10),
    /** A record in a graph capture is made anew by each replay. */
    EXTERNAL(7);

    private final int bit;

    Option(int bit) {
        this.bit = bit;
    }

    boolean isIn(int flags) {
        return (flags & 1 << bit) != 0;
    }

    static int flags(Option... options) {
        int flags = 0;
        for (Option option : options) {
            flags |= 1 << option.bit;
        }
        return flags;
    }
}
