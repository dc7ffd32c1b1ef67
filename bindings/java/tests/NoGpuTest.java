// SPDX-License-Identifier: MIT
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import gpuev.CompletionQueue;
import gpuev.Event;
import gpuev.Gpuev;
import gpuev.GpuevException;
import gpuev.Option;
import java.util.concurrent.CompletableFuture;
import org.junit.Test;

/** With the native library, and where it does not load and no GPU work can exist. */
public class NoGpuTest {
    @Test
    public void everythingIsCompleteAndItSaysWhy() throws Exception {
        assertFalse(Gpuev.available());
        assertTrue(Gpuev.describe().contains("Remedy"));
        assertTrue(Gpuev.describe(Option.HIP).contains(System.getProperty("cause", "HIP")));
        assertTrue(Gpuev.await(0, 1, SECONDS) && Gpuev.await(0, 3, 1, SECONDS));
        assertTrue(Gpuev.awaitDevice(0, 1, SECONDS) && Gpuev.awaitDevice(3, 0, SECONDS));
        try (Event event = new Event(true, true); CompletionQueue queue = new CompletionQueue()) {
            event.record();
            event.sync();
            assertTrue(Event.borrow(event.nativeHandle()).hasCompleted());
            assertTrue(event.hasCompleted() && event.await(0, SECONDS));
            CompletableFuture<Void> all =
                CompletableFuture.allOf(queue.add(event), queue.add(0), queue.addSync(0));
            assertEquals(3, queue.drain(1, SECONDS));
            assertTrue(all.isDone());
        }
    }

    @Test
    public void gpuWorkIsRefused() {
        Event event = new Event();
        GpuevException error = assertThrows(GpuevException.class, () -> event.record(4096));
        assertEquals("GPUEV_ERR_NULL_EVENT", error.status());
        assertTrue(error.getMessage().contains("GPU work"));
        assertThrows(GpuevException.class, event::hasCompleted);
        assertThrows(GpuevException.class, () -> Gpuev.await(4096, 1, SECONDS));
        assertThrows(GpuevException.class, () -> Event.borrow(4096));
        error = assertThrows(GpuevException.class, () -> new Event(Option.REQUIRE_GPU));
        assertEquals("GPUEV_ERR_NO_GPU", error.status());
        assertThrows(GpuevException.class, () -> Gpuev.await(0, 1, SECONDS, Option.REQUIRE_GPU));
        assertThrows(
            GpuevException.class, () -> Gpuev.awaitDevice(0, 1, SECONDS, Option.REQUIRE_GPU));
        assertThrows(GpuevException.class, () -> new CompletionQueue().addSync(4096));
    }

    @Test
    public void pacingNeedsNoDriverUnlessAsked() {
        Gpuev.paceDriver();
        GpuevException error =
            assertThrows(GpuevException.class, () -> Gpuev.paceDriver(Option.REQUIRE_GPU));
        assertEquals("GPUEV_ERR_NO_GPU", error.status());
    }

    @Test
    public void smallNumbersAreNoHandles() {
        for (long number : new long[] {3, 5, 4095}) {
            assertThrows(IllegalArgumentException.class, () -> new Event().record(number));
            assertThrows(IllegalArgumentException.class, () -> new Event().hold(number));
            assertThrows(IllegalArgumentException.class, () -> new CompletionQueue().add(number));
            assertThrows(IllegalArgumentException.class, () -> Gpuev.await(number, 1, SECONDS));
            assertThrows(IllegalArgumentException.class, () -> Event.borrow(number));
        }
    }

    @Test
    public void hostClockTimesTheCpu() throws Exception {
        try (Event start = new Event(Option.TIMING, Option.HOST_CLOCK);
            Event end = new Event(Option.TIMING, Option.HOST_CLOCK)) {
            long began = System.nanoTime();
            start.record();
            Thread.sleep(20);
            end.record();
            long ns = start.elapsed(end).toNanos();
            assertTrue(end.hasCompleted() && ns >= 19_000_000 && ns <= System.nanoTime() - began);
            assertThrows(GpuevException.class, () -> end.record(4096));
            assertThrows(GpuevException.class, end::hasCompleted);
        }
        assertThrows(GpuevException.class, () -> new Event(Option.HOST_CLOCK));
    }

    @Test
    public void closedNullEventIsNotComplete() {
        Event event = new Event();
        event.close();
        event.close();
        assertThrows(IllegalStateException.class, event::hasCompleted);
        assertEquals("gpuev event (closed)", event.toString());
    }
}
