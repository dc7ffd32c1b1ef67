// SPDX-License-Identifier: MIT
package gpuev;

import static gpuev.Library.C;
import static gpuev.Library.check;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongToIntFunction;
import java.util.function.ToIntFunction;

/**
 * A point in a stream's work. It is complete until it is recorded, and always with no GPU.
 *
 * <p>A stream is a CUstream or a cudaStream_t, as a long. Any thread may make any call. A failure
 * is a {@link GpuevException}, and use after or during a close an IllegalStateException.
 */
public final class Event implements AutoCloseable {
    final Handle handle;
    private final int vendor; // the flag of the one that the maker named, or 0
    private volatile GpuevException failure; // of the last record; the null event could not keep it

    /** Makes an event for the thread's current device, or else device 0. */
    public Event() {
        this(false, false);
    }

    /** As {@link #Event()}, with {@link Option#TIMING} and {@link Option#BLOCKING_SYNC}. */
    public Event(boolean enableTiming, boolean blockingSync) {
        this(Library.DEVICE_CURRENT, (enableTiming ? Option.flags(Option.TIMING) : 0)
            | (blockingSync ? Option.flags(Option.BLOCKING_SYNC) : 0));
    }

    /** As {@link #Event()}, with options. */
    public Event(Option... options) {
        this(Library.DEVICE_CURRENT, Option.flags(options));
    }

    private Event(int device, int flags) {
        this(out -> C.newEvent(out, device, flags), flags);
    }

    private Event(ToIntFunction<long[]> maker, int flags) {
        long[] made = new long[1];
        check(maker.applyAsInt(made));
        handle = new Handle("event", made[0], C::freeEvent);
        vendor = flags & Option.flags(Option.CUDA, Option.HIP);
    }

    static Event make(ToIntFunction<long[]> maker) {
        return new Event(maker, 0);
    }

    /** Makes an event for the device with this ordinal. */
    public static Event onDevice(int device, Option... options) {
        return new Event(Library.ordinal(device), Option.flags(options));
    }

    /**
     * Wraps a CUevent or cudaEvent_t that someone else owns, and which must outlive this event and
     * its futures. The options tell how it was made. A handle of 0 is always complete.
     */
    public static Event borrow(long nativeHandle, Option... options) {
        return wrap(nativeHandle, Option.flags(options));
    }

    /** As {@link #borrow(long, Option...)}, for a handle of this device, among several in use. */
    public static Event borrow(long nativeHandle, int device, Option... options) {
        return wrap(nativeHandle, Option.flags(options) | C.deviceFlag(Library.ordinal(device)));
    }

    private static Event wrap(long nativeHandle, int flags) {
        return new Event(out -> C.borrow(out, Library.handle(nativeHandle, 0), flags), flags);
    }

    /**
     * Gives the CUevent or cudaEvent_t, or 0 with no GPU. It is valid until this event is closed or
     * collected, and other code may record it.
     */
    public long nativeHandle() {
        long[] found = new long[1];
        handle.call(event -> {
            found[0] = C.nativeHandle(event);
            return Library.OK;
        });
        return found[0];
    }

    /** Makes a call that depends on the last record. */
    int call(LongToIntFunction function) {
        GpuevException last = failure;
        if (last != null && !handle.isClosed()) {
            throw new GpuevException("the event's last record failed: record it again", last);
        }
        return handle.call(function);
    }

    /** Stands for the work that is on the default stream now. */
    public void record() {
        record(0);
    }

    /** Stands for the work on a stream now. A failure repeats until a record succeeds. */
    public void record(long stream) {
        recordBy(event -> C.record(event, Library.stream(stream), vendor));
    }

    /** As {@link #record(long)}, where a default stream is that of this device. */
    public void record(long stream, int device) {
        recordBy(event -> C.record(event, Library.streamOfDevice(stream), flagsFor(device)));
    }

    private int flagsFor(int device) {
        return vendor | C.deviceFlag(Library.ordinal(device));
    }

    private void recordBy(LongToIntFunction recorder) {
        try {
            check(handle.call(recorder));
            failure = null;
        } catch (IllegalArgumentException refusal) {
            failure = new GpuevException(refusal.getMessage(), Library.INVALID, 0);
            throw refusal;
        } catch (GpuevException refusal) {
            failure = refusal;
            throw refusal;
        }
    }

    /** Tells, without blocking, whether the work has finished. */
    public boolean hasCompleted() {
        return check(call(C::query));
    }

    /** Blocks in the driver until the work has finished. It cannot be interrupted. */
    public void sync() {
        if (VirtualThreads.inOne()) {
            VirtualThreads.sync(this);
        } else {
            check(call(C::sync));
        }
    }

    /** Waits without burning a core. Gives false if the timeout passes first; the work goes on. */
    public boolean await(long timeout, TimeUnit unit) throws InterruptedException {
        long ns = Math.max(unit.toNanos(timeout), 0);
        Thread self = Thread.currentThread();
        Library.checkInterrupt();
        if (ns > 0 && VirtualThreads.inOne()) {
            return hasCompleted() || VirtualThreads.await(this, ns);
        }
        BooleanSupplier stop = () -> self.isInterrupted() || handle.isClosed();
        boolean finished = check(call(event -> C.await(event, ns, stop)));
        if (!finished && Thread.interrupted()) {
            throw new InterruptedException();
        }
        return finished;
    }

    /** Makes a stream's later work wait for this event. It does not wait for the work. */
    public void hold(long stream) {
        check(call(event -> C.hold(event, Library.stream(stream), vendor)));
    }

    /** As {@link #hold(long)}, where a default stream is that of this device. */
    public void hold(long stream, int device) {
        check(call(event -> C.hold(event, Library.streamOfDevice(stream), flagsFor(device))));
    }

    /** Gives the time from this record to another. Both need timing, and must be complete. */
    public Duration elapsed(Event end) {
        long[] ns = new long[1];
        if (!check(call(a -> end.call(b -> C.elapsed(ns, a, b))))) {
            throw new GpuevException(
                "the work has not finished: wait for both events first", Library.PENDING, 0);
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
