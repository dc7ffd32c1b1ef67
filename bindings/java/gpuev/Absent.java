// SPDX-License-Identifier: MIT
package gpuev;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Stands in for a native library that did not load. Events are complete at once where no GPU work
 * can exist, and anywhere else a call throws.
 */
final class Absent extends Library {
    private static final Pattern DRIVER =
        Pattern.compile("/libcuda[.-]|/libamdhip64|/dev/nvidia|/dev/kfd|/dev/dxg");

    private final String description;
    private final AtomicLong numbers = new AtomicLong();
    private final Map<Long, Long> recordTimes = new ConcurrentHashMap<>(); // of host events
    private final Map<Long, BlockingQueue<Long>> queues = new ConcurrentHashMap<>();

    Absent(String cause) {
        description = "no-library: gpuev's native library does not load (" + cause
            + "). Remedy: set java.io.tmpdir to a folder that allows writing and execution, or "
            + "put a gpuev_jni library for this system into java.library.path.";
    }

    private static boolean gpuWorkCanExist() {
        String system = System.getProperty("os.name");
        if (!system.equals("Linux")) {
            return !system.startsWith("Mac");
        }
        try (Stream<String> maps =
                 Files.lines(Paths.get("/proc/self/maps"), StandardCharsets.ISO_8859_1)) {
            return maps.anyMatch(DRIVER.asPredicate());
        } catch (IOException | UncheckedIOException | SecurityException unknown) {
            return true;
        }
    }

    /** Gives OK, or throws. */
    private int fallBack(long stream, int flags, int status) {
        if (Option.REQUIRE_GPU.isIn(flags)
            || "required".equalsIgnoreCase(System.getenv("GPUEV_MODE"))) {
            throw lastFailure(NO_GPU);
        }
        if (stream < 0 || stream > Gpuev.STREAM_PER_THREAD || gpuWorkCanExist()) {
            throw new GpuevException(
                description + " GPU work may exist here, so no event can pass for complete.",
                status, 0);
        }
        return OK;
    }

    @Override
    GpuevException lastFailure(int status) {
        return new GpuevException(description, status, 0);
    }

    @Override
    int deviceCount(int flags) {
        return 0;
    }

    @Override
    String describe(int flags) {
        return description;
    }

    @Override
    int deviceFlag(int device) {
        return 0;
    }

    @Override
    int paceDriver(int flags) {
        return fallBack(0, flags, UNSUPPORTED);
    }

    @Override
    int newEvent(long[] out, int device, int flags) {
        if (Option.HOST_CLOCK.isIn(flags) && !Option.TIMING.isIn(flags)) {
            throw new GpuevException("Option.HOST_CLOCK needs Option.TIMING", INVALID, 0);
        }
        out[0] = Option.HOST_CLOCK.isIn(flags) ? numbers.incrementAndGet() : 0;
        return fallBack(0, flags, NO_GPU);
    }

    @Override
    int borrow(long[] out, long handle, int flags) {
        return handle == 0 ? newEvent(out, DEVICE_CURRENT, flags) : NO_GPU;
    }

    @Override
    void freeEvent(long event) {
        recordTimes.remove(event);
    }

    @Override
    long nativeHandle(long event) {
        return 0;
    }

    @Override
    int record(long event, long stream, int flags) {
        fallBack(stream, flags, NULL_EVENT);
        if (event != 0) {
            recordTimes.put(event, System.nanoTime());
        }
        return OK;
    }

    @Override
    int query(long event) {
        return OK;
    }

    @Override
    int sync(long event) {
        return OK;
    }

    @Override
    int await(long event, long ns, BooleanSupplier stop) {
        return OK;
    }

    @Override
    int hold(long event, long stream, int flags) {
        return OK;
    }

    @Override
    int elapsed(long[] out, long start, long end) {
        Long from = recordTimes.get(start), to = recordTimes.get(end);
        if (from == null || to == null) {
            throw new GpuevException(
                "an event has no timestamp: make both with Option.HOST_CLOCK, and record them",
                start == 0 || end == 0 ? NULL_EVENT : NOT_RECORDED, 0);
        }
        out[0] = to - from;
        return OK;
    }

    @Override
    int queryStream(long stream, int flags) {
        return fallBack(stream, flags, NO_GPU);
    }

    @Override
    int beginSync(long[] out, long stream, int flags) {
        return queryStream(stream, flags);
    }

    @Override
    int beginDeviceSync(long[] out, int flags) {
        return queryStream(0, flags);
    }

    @Override
    int newQueue(long[] out) {
        out[0] = numbers.incrementAndGet();
        queues.put(out[0], new LinkedBlockingQueue<>());
        return OK;
    }

    @Override
    void freeQueue(long queue) {
        queues.remove(queue);
    }

    @Override
    int add(long queue, long event, long key) {
        queues.get(queue).add(key);
        return OK;
    }

    @Override
    int addStream(long queue, long stream, int flags, long key) {
        queryStream(stream, flags);
        return add(queue, 0, key);
    }

    @Override
    int forget(long queue, long key) {
        return queues.get(queue).remove(key) ? 1 : 0;
    }

    @Override
    int drain(long[] out, long queue, long ns) {
        try {
            Long key = queues.get(queue).poll(ns, TimeUnit.NANOSECONDS);
            out[0] = key == null ? 0 : key;
            return key == null ? PENDING : OK;
        } catch (InterruptedException interrupt) {
            Thread.currentThread().interrupt(); // for the caller to find
            return PENDING;
        }
    }
}
