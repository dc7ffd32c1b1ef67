// SPDX-License-Identifier: MIT
package gpuev;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * A point in a stream's work. It is complete until it is recorded, and always with no GPU.
 *
 * <p>A stream is a CUstream or a cudaStream_t, as a long. Any thread may make any call. A failure
 * is a {@link GpuevException}, and use after or during a close an IllegalStateException.
 */
public final class Event implements AutoCloseable {
    final Handle handle;

    /** Makes an event for the thread's current device, or else device 0. */
    public Event() {
        this(false, false);
    }

    /** As {@link #Event()}, with {@link Option#TIMING} and {@link Option#BLOCKING_SYNC}. */
    public Event(boolean enableTiming, boolean blockingSync) {
        this(Native.DEVICE_CURRENT, (enableTiming ? Option.flags(Option.TIMING) : 0)
            | (blockingSync ? Option.flags(Option.BLOCKING_SYNC) : 0));
    }

    /** As {@link #Event()}, with options. */
    public Event(Option... options) {
        this(Native.DEVICE_CURRENT, Option.flags(options));
    }

    private Event(int device, int flags) {
        long[] made = new long[1];
        Native.check(Native.newEvent(made, device, flags));
        handle = new Handle("event", made[0], Native::freeEvent);
    }

    /** Makes an event for the device with this ordinal. */
    public static Event onDevice(int device, Option... options) {
        if (device < 0) {
            throw new IllegalArgumentException(device + " is no device");
        }
        return new Event(device, Option.flags(options));
    }

    /** Stands for the work that is on the default stream now. */
    public void record() {
        record(0);
    }

    /** Stands for the work on a stream now. A failure repeats until a record succeeds. */
    public void record(long stream) {
        Native.check(handle.call(event -> Native.record(event, stream)));
    }

    /** Tells, without blocking, whether the work has finished. */
    public boolean hasCompleted() {
        return Native.check(handle.call(Native::query));
    }

    /** Blocks in the driver until the work has finished. It cannot be interrupted. */
    public void sync() {
        Native.check(handle.call(Native::sync));
    }

    /** Waits without burning a core. Gives false if the timeout passes first; the work goes on. */
    public boolean await(long timeout, TimeUnit unit) throws InterruptedException {
        long began = System.nanoTime();
        long ns = Math.max(unit.toNanos(timeout), 0);
        long[] record = new long[1];
        for (boolean first = true;; first = false) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            long left = Math.max(ns - (System.nanoTime() - began), 0);
            if (Native.check(awaitSlice(Math.min(left, Native.SLICE_NS), first, record))) {
                return true;
            }
            if (left <= Native.SLICE_NS) {
                return false;
            }
        }
    }

    /** A later slice covers the record that is current then, which need not be the first one. */
    private int awaitSlice(long ns, boolean first, long[] record) {
        return handle.call(event -> {
            if (first) {
                record[0] = Native.recordId(event);
            }
            int status = Native.await(event, ns);
            if (status >= 0 && !first && Native.recordId(event) != record[0]) {
                throw GpuevException.superseded();
            }
            return status;
        });
    }

    /** Makes a stream's later work wait for this event. It does not block. */
    public void hold(long stream) {
        Native.check(handle.call(event -> Native.hold(event, stream)));
    }

    /** Gives the time from this record to another. Both need timing, and must be complete. */
    public Duration elapsed(Event end) {
        long[] ns = new long[1];
        if (!Native.check(handle.call(a -> end.handle.call(b -> Native.elapsed(ns, a, b))))) {
            throw new GpuevException(
                "the work has not finished: wait for both events first", Native.PENDING, 0);
        }
        return Duration.ofNanos(ns[0]);
    }

    /** Frees the event, without waiting for its work. A second close does nothing. */
    @Override
    public void close() {
        handle.close();
    }

    @Override
    public String toString() {
        return handle.toString();
    }
}
