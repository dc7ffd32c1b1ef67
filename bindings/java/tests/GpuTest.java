// SPDX-License-Identifier: MIT
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;
import static org.junit.Assume.assumeTrue;

import gpuev.CompletionQueue;
import gpuev.Event;
import gpuev.Gpuev;
import gpuev.GpuevException;
import gpuev.Option;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;

/** On the fake driver and on a GPU. */
public class GpuTest {
    private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(3);
    private final Work work = new Work(), other = new Work();
    private final Event event = new Event(Option.REQUIRE_GPU);

    @Before
    public void holdTheWork() {
        assertTrue(Gpuev.available());
        event.record(work.hold().stream);
    }

    @After
    public void end() {
        work.close();
        other.close();
        event.close();
        threads.shutdownNow();
    }

    private void soon(Runnable action) {
        threads.schedule(action, 50, MILLISECONDS);
    }

    private static Throwable failureOf(Future<?> future) {
        return assertThrows(ExecutionException.class, () -> future.get(20, SECONDS)).getCause();
    }

    @Test
    public void eventFollowsTheWork() throws Exception {
        long began = System.nanoTime();
        assertFalse(event.hasCompleted() || event.await(50, MILLISECONDS) || event.await(-1, DAYS));
        assertTrue(System.nanoTime() - began >= 50_000_000);
        soon(work::release);
        assertTrue(event.await(Long.MAX_VALUE, DAYS) && work.isDone() && event.hasCompleted());
        event.record(work.hold().stream);
        soon(work::release);
        event.sync();
        assertTrue(work.isDone());
    }

    @Test
    public void interruptEndsAWait() {
        soon(Thread.currentThread()::interrupt);
        assertThrows(InterruptedException.class, () -> event.await(20, SECONDS));
        assertFalse(Thread.interrupted() || work.isDone());
    }

    @Test
    public void replacedRecordIsAnError() {
        soon(() -> event.record(other.stream));
        GpuevException error = assertThrows(GpuevException.class, () -> event.await(20, SECONDS));
        assertEquals("GPUEV_ERR_SUPERSEDED", error.status());
    }

    @Test
    public void streamIsHeldAndTimed() throws Exception {
        try (Event start = new Event(true, false);
            Event end = Event.onDevice(0, Option.TIMING, Option.HOST_CLOCK)) {
            start.record(other.stream);
            start.sync();
            event.hold(other.stream);
            end.record(other.stream);
            assertFalse(end.await(50, MILLISECONDS));
            assertThrows(GpuevException.class, () -> start.elapsed(end));
            end.record(other.hold().stream);
            work.release();
            soon(other::release);
            end.sync();
            assertTrue(start.elapsed(end).toMillis() >= 40);
        }
    }

    @Test
    public void closeEndsAWait() {
        soon(event::close);
        assertThrows(IllegalStateException.class, () -> event.await(20, SECONDS));
    }

    @Test
    public void callsThatRaceWithACloseNeverSayComplete() {
        for (int i = 0; i < 300; i++) {
            Event racing = new Event();
            racing.record(work.stream);
            Future<?> queries = threads.submit(() -> {
                while (!racing.hasCompleted()) {
                    Thread.yield();
                }
            });
            threads.schedule(racing::close, i % 2, MILLISECONDS);
            assertEquals(IllegalStateException.class, failureOf(queries).getClass());
        }
    }

    @Test
    public void droppedEventsAreFreed() throws Exception {
        long before = Work.liveEvents();
        assumeTrue("only the fake driver counts events", before >= 0);
        for (int i = 0; i < 1000; i++) {
            new Event().record(work.stream);
        }
        work.release();
        event.sync();
        for (int i = 0; i < 1000 && Work.liveEvents() > before; i++) {
            System.gc();
            Thread.sleep(10);
        }
        assertTrue(Work.liveEvents() <= before);
    }

    @Test
    public void callerDrivesAQueue() throws Exception {
        try (CompletionQueue queue = new CompletionQueue()) {
            CompletableFuture<Void> slow = queue.add(event), idle = queue.add(other.stream);
            event.close();
            queue.add(work.stream, Option.FRUGAL).cancel(false);
            assertEquals(1, queue.drain(20, SECONDS));
            assertEquals(0, queue.drain(30, MILLISECONDS));
            assertTrue(idle.isDone() && !slow.isDone() && queue.size() == 1);
            work.release();
            assertEquals(1, queue.drain(20, SECONDS));
            assertTrue(slow.isDone() && work.isDone());
        }
    }

    @Test
    public void executorDrivesAQueueUntilItIsClosed() throws Exception {
        CompletionQueue queue = new CompletionQueue(threads);
        for (int i = 0; i < 50; i++) {
            Future<Boolean> done = queue.add(other.hold().stream).thenApply(v -> other.isDone());
            other.release();
            assertTrue(done.get(20, SECONDS));
        }
        Future<Void> pending = queue.add(event);
        queue.close();
        assertEquals(IllegalStateException.class, failureOf(pending).getClass());
        assertThrows(IllegalStateException.class, () -> queue.add(event));
    }

    @Test
    public void executorThatStopsFailsTheFutures() {
        try (CompletionQueue queue = new CompletionQueue(threads)) {
            Future<Void> pending = queue.add(event);
            soon(threads::shutdownNow);
            assertEquals(InterruptedException.class, failureOf(pending).getClass());
            assertTrue(failureOf(queue.add(event)) instanceof Exception);
        }
    }
}
