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
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.After;
import org.junit.Before;
import org.junit.Test;
import org.junit.function.ThrowingRunnable;

/** On the fake driver and on a GPU. */
public class GpuTest {
    private final ScheduledExecutorService threads = Executors.newScheduledThreadPool(4);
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
    public void pacedDriverSleepsInItsOwnWait() {
        java.lang.management.ThreadMXBean clocks =
            java.lang.management.ManagementFactory.getThreadMXBean();
        Gpuev.paceDriver(Option.REQUIRE_GPU);
        threads.schedule(work::release, 1, SECONDS);
        long began = clocks.getCurrentThreadCpuTime();
        event.sync();
        assertTrue(work.isDone() && clocks.getCurrentThreadCpuTime() - began < 400_000_000);
        assertThrows(GpuevException.class, () -> Gpuev.paceDriver(Option.TIMING));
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
        Future<?> records =
            threads.scheduleWithFixedDelay(() -> event.record(work.stream), 50, 50, MILLISECONDS);
        GpuevException error = assertThrows(GpuevException.class, () -> event.await(20, SECONDS));
        records.cancel(false);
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
            List<Class<?>> causes =
                Arrays.asList(InterruptedException.class, RejectedExecutionException.class);
            assertTrue(causes.contains(failureOf(pending).getClass()));
            assertTrue(causes.contains(failureOf(queue.add(event)).getClass()));
        }
    }

    @Test
    public void taskThatTheExecutorDropsFailsTheFutures() {
        ExecutorService one = Executors.newSingleThreadExecutor();
        one.submit(() -> event.await(20, SECONDS));
        try (CompletionQueue queue = new CompletionQueue(one);
            CompletionQueue wrapped = new CompletionQueue(one::execute)) {
            Future<Void> first = queue.add(event), second = wrapped.add(event);
            assertTrue(one.shutdownNow().size() >= 2);
            assertEquals(RejectedExecutionException.class, failureOf(first).getClass());
            assertEquals(RejectedExecutionException.class, failureOf(second).getClass());
        }
    }

    @Test
    public void executorThatWindsDownStillDelivers() throws Exception {
        ExecutorService one = Executors.newSingleThreadExecutor();
        try (CompletionQueue queue = new CompletionQueue(one)) {
            Future<Void> pending = queue.add(event);
            one.shutdown();
            soon(work::release);
            pending.get(20, SECONDS);
            assertTrue(work.isDone() && one.awaitTermination(20, SECONDS));
        }
    }

    @Test
    public void queuesShareAnExecutorsThreads() throws Exception {
        for (ExecutorService few :
            Arrays.asList(Executors.newFixedThreadPool(2), new ForkJoinPool(2))) {
            try (CompletionQueue first = new CompletionQueue(few);
                CompletionQueue second = new CompletionQueue(few);
                CompletionQueue third = new CompletionQueue(few)) {
                Future<?> stuck = CompletableFuture.anyOf(first.add(event), second.add(event));
                soon(other.hold()::release);
                third.add(other.stream).get(20, SECONDS);
                few.submit(() -> assertFalse(stuck.isDone())).get(20, SECONDS);
            }
            few.shutdown();
        }
    }

    @Test
    public void executorThatRunsTasksInlineDoesNotRecurse() {
        AtomicInteger depth = new AtomicInteger();
        try (CompletionQueue queue = new CompletionQueue(task -> {
            assertTrue(depth.incrementAndGet() <= 2);
            task.run();
            depth.decrementAndGet();
        })) {
            soon(work::release);
            queue.add(event).getNow(null);
            assertTrue(work.isDone());
        }
    }

    /** Waits without get(), which may run a future's callbacks in the test's own thread. */
    private static void awaitDone(Future<?> future) throws Exception {
        for (int i = 0; i < 20_000 && !future.isDone(); i++) {
            Thread.sleep(1);
        }
        future.get(0, SECONDS);
    }

    @Test
    public void slowCallbacksDelayNoOtherFuture() throws Exception {
        for (ExecutorService pool :
            Arrays.asList(Executors.newFixedThreadPool(8), new ForkJoinPool(1))) {
            CountDownLatch entered = new CountDownLatch(7);
            CompletableFuture<Void> end = new CompletableFuture<>();
            try (CompletionQueue queue = new CompletionQueue(pool)) {
                other.hold();
                Future<Void> last = queue.add(other.stream);
                event.record(work.hold().stream);
                for (int i = 0; i < 7; i++) {
                    queue.add(event).thenRun(() -> {
                        entered.countDown();
                        while (!end.isDone()) {
                            LockSupport.parkNanos(1_000_000);
                        }
                    });
                }
                work.release();
                assertTrue(entered.await(20, SECONDS));
                assertFalse(last.isDone());
                other.release();
                awaitDone(last);
            } finally {
                end.complete(null);
                pool.shutdown();
            }
        }
    }

    @Test
    public void callbackJoinsAnotherFutureOnTheOnlyThread() throws Exception {
        ExecutorService one = Executors.newSingleThreadExecutor();
        boolean stagesHelp = !System.getProperty("java.specification.version").equals("1.8");
        for (boolean byCaller : new boolean[] {false, true}) {
            try (CompletionQueue queue =
                     byCaller ? new CompletionQueue() : new CompletionQueue(one)) {
                event.record(work.hold().stream);
                CompletableFuture<Void> bystander = queue.add(other.hold().stream);
                CompletableFuture<Void> second = queue.add(other.hold().stream);
                CompletableFuture<Void> first = queue.add(event).thenRun(() -> {
                    assertThrows(TimeoutException.class, () -> second.get(5, MILLISECONDS));
                    soon(other::release);
                    Thread.currentThread().interrupt();
                    (stagesHelp ? second.thenApply(unused -> unused) : second).join();
                    assertTrue(Thread.interrupted() && other.isDone());
                });
                bystander.thenRun(first::join);
                if (byCaller) {
                    one.submit(() -> queue.drain(20, SECONDS));
                }
                work.release();
                awaitDone(first);
                awaitDone(bystander);
                assertEquals(0, (int) one.submit(queue::size).get(20, SECONDS));
            }
        }
        one.shutdown();
    }

    @Test
    public void callbackThatJoinsDuringACloseIsReleased() throws Exception {
        CompletionQueue queue = new CompletionQueue();
        CompletableFuture<Void> first = queue.add(event), second = queue.add(event);
        first.whenComplete((unused, error) -> second.join());
        second.whenComplete((unused, error) -> first.join());
        threads.submit(queue::close).get(20, SECONDS);
        assertEquals(IllegalStateException.class, failureOf(first).getClass());
        assertEquals(IllegalStateException.class, failureOf(second).getClass());
    }

    @Test
    public void streamIsAwaited() throws Exception {
        assertTrue(Gpuev.await(other.stream, 0, SECONDS));
        assertFalse(Gpuev.await(work.stream, 0, SECONDS));
        assertFalse(Gpuev.await(work.stream, 30, MILLISECONDS, Option.CUDA, Option.FRUGAL));
        soon(Thread.currentThread()::interrupt);
        assertThrows(InterruptedException.class, () -> Gpuev.await(work.stream, 20, SECONDS));
        soon(work::release);
        assertTrue(Gpuev.await(work.stream, 20, SECONDS) && work.isDone());
    }

    @Test
    public void deviceIsAwaited() throws Exception {
        other.hold();
        assertTrue(Gpuev.await(0, 20, SECONDS));
        assertFalse(Gpuev.awaitDevice(0, 0, SECONDS) || Gpuev.awaitDevice(0, Long.MIN_VALUE, DAYS));
        assertFalse(threads.submit(() -> Gpuev.awaitDevice(0, 30, MILLISECONDS)).get(20, SECONDS));
        work.release();
        assertFalse(Gpuev.awaitDevice(0, 30, MILLISECONDS, Option.CUDA, Option.FRUGAL));
        soon(Thread.currentThread()::interrupt);
        assertThrows(InterruptedException.class, () -> Gpuev.awaitDevice(0, 20, SECONDS));
        soon(other::release);
        assertTrue(Gpuev.awaitDevice(0, Long.MAX_VALUE, DAYS) && work.isDone() && other.isDone());
        assertThrows(IllegalArgumentException.class, () -> Gpuev.awaitDevice(-1, 1, SECONDS));
        assertEquals("GPUEV_ERR_INVALID",
            assertThrows(GpuevException.class, () -> Gpuev.awaitDevice(99, 1, SECONDS)).status());
    }

    @Test
    public void perThreadStreamIsAwaitedAndQueued() throws Exception {
        work.release();
        try (Work own = new Work(true); CompletionQueue queue = new CompletionQueue(threads)) {
            Future<Boolean> queued = queue.add(own.hold().stream).thenApply(v -> own.isDone());
            assertFalse(Gpuev.await(Gpuev.STREAM_PER_THREAD, 30, MILLISECONDS) || queued.isDone());
            assertFalse(threads.submit(() -> Gpuev.await(0, 0, 30, MILLISECONDS)).get(20, SECONDS));
            assertThrows(IllegalArgumentException.class, () -> queue.addSync(own.stream));
            soon(own::release);
            assertTrue(Gpuev.await(Gpuev.STREAM_PER_THREAD, 20, SECONDS) && own.isDone());
            assertTrue(queued.get(20, SECONDS));
        }
    }

    /** The stall lasts until the work is released, so a wait that met it would never return. */
    private void timeoutsHoldInAStall(ExecutorService waiter) throws Exception {
        work.release();
        long memory = Work.allocate();
        Event closing = new Event();
        closing.record(work.hold().stream);
        Event shared = new Event();
        shared.record(work.stream);
        assertTrue(shared.nativeHandle() != 0);
        threads.submit(() -> Work.free(memory));
        Future<?> witness;
        do {
            witness = threads.submit(() -> new Event().close());
            Thread.sleep(200);
        } while (witness.isDone());

        try (CompletionQueue queue = new CompletionQueue()) {
            Future<Future<Void>> waits = waiter.submit(() -> {
                assertFalse(closing.hasCompleted() || shared.await(30, MILLISECONDS));
                assertFalse(Gpuev.await(work.stream, 30, MILLISECONDS));
                assertFalse(Gpuev.awaitDevice(0, 30, MILLISECONDS));
                assertTrue(Gpuev.await(other.stream, 20, SECONDS));
                soon(Thread.currentThread()::interrupt);
                assertThrows(InterruptedException.class, () -> Gpuev.await(work.stream, 1, DAYS));
                soon(Thread.currentThread()::interrupt);
                assertThrows(InterruptedException.class, () -> Gpuev.awaitDevice(0, 1, DAYS));

                Future<Void> busy = queue.addSync(work.stream, Option.FRUGAL);
                Future<Void> idle = queue.addSync(other.stream, 0);
                queue.addSync(work.stream).cancel(false);
                assertTrue(queue.drain(20, SECONDS) == 1 && idle.isDone());
                assertEquals(0, queue.drain(30, MILLISECONDS));

                soon(closing::close);
                assertThrows(IllegalStateException.class, () -> closing.await(1, DAYS));
                return busy;
            });
            CompletionQueue another = new CompletionQueue();
            Future<Future<Void>> added = threads.submit(() -> another.add(shared));
            try {
                assertFalse(waits.get(60, SECONDS).isDone() || witness.isDone());
            } finally {
                work.release();
                waiter.shutdown();
            }
            added.get(20, SECONDS);
            assertEquals(1, another.drain(20, SECONDS));
            another.close();
            assertTrue(queue.drain(20, SECONDS) == 1 && work.isDone());
            waits.get().get(0, SECONDS);
        }
        witness.get(20, SECONDS);
    }

    @Test
    public void timeoutsHoldWhileAnotherThreadStallsTheDriver() throws Exception {
        timeoutsHoldInAStall(Executors.newSingleThreadExecutor());
    }

    @Test
    public void virtualThreadsTimeoutsHoldToo() throws Exception {
        timeoutsHoldInAStall(virtualThreads());
    }

    @Test
    public void threadWithNoContextNamesTheDevice() throws Exception {
        Future<Boolean> ordered = threads.submit(() -> {
            event.hold(0);
            event.hold(0, 0);
            try (Event behind = Event.onDevice(0); CompletionQueue queue = new CompletionQueue()) {
                behind.record(0, 0);
                queue.add(0, 0);
                assertThrows(GpuevException.class, () -> Gpuev.await(0, 99, 0, SECONDS));
                return !Gpuev.await(0, 0, 20, MILLISECONDS) && !behind.hasCompleted()
                    && queue.drain(0, SECONDS) == 0;
            }
        });
        assertTrue(ordered.get(20, SECONDS));
    }

    @Test
    public void handleIsLentAndBorrowed() throws Exception {
        try (Event borrowed = Event.borrow(event.nativeHandle())) {
            assertEquals(event.nativeHandle(), borrowed.nativeHandle());
            assertFalse(borrowed.await(20, MILLISECONDS));
            work.release();
            assertTrue(borrowed.await(20, SECONDS) && work.isDone());
            borrowed.record(other.hold().stream);
        }
        assertFalse(event.hasCompleted());
    }

    @Test
    public void borrowedHandleCanNameItsDevice() throws Exception {
        try (Event borrowed = Event.borrow(event.nativeHandle(), 0)) {
            assertFalse(borrowed.await(20, MILLISECONDS));
        }
        GpuevException absent =
                assertThrows(GpuevException.class, () -> Event.borrow(event.nativeHandle(), 200));
        assertTrue(absent.getMessage().contains("no device 200"));
    }

    @Test
    public void recordAfterTheAwaitedOneFinishedIsNoError() throws Exception {
        Future<Boolean> waiter = threads.submit(() -> event.await(20, SECONDS));
        Thread.sleep(200);
        work.release();
        event.sync();
        event.record(other.hold().stream);
        assertTrue(waiter.get(20, SECONDS));
    }

    @Test
    public void refusedNumberIsAFailedRecord() {
        work.release();
        event.sync();
        assertThrows(IllegalArgumentException.class, () -> event.record(5));
        assertThrows(GpuevException.class, event::hasCompleted);
    }

    private static ExecutorService virtualThreads() throws Exception {
        assumeTrue(Double.parseDouble(System.getProperty("java.specification.version")) >= 21);
        return (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor")
            .invoke(null);
    }

    @Test
    public void virtualThreadsThatWaitStarveNoOther() throws Exception {
        ExecutorService virtual = virtualThreads();
        List<Future<Boolean>> waiters = new ArrayList<>();
        for (int i = 0; i < 2 * Runtime.getRuntime().availableProcessors() + 20; i++) {
            waiters.add(virtual.submit(() -> event.await(60, SECONDS) && work.isDone()));
            waiters.add(virtual.submit(() -> Gpuev.await(work.stream, 60, SECONDS)));
            waiters.add(virtual.submit(() -> Gpuev.awaitDevice(0, 60, SECONDS) && work.isDone()));
            waiters.add(virtual.submit(() -> {
                event.sync();
                return work.isDone();
            }));
            waiters.add(virtual.submit(() -> {
                try (CompletionQueue queue = new CompletionQueue()) {
                    queue.add(event);
                    return queue.drain(60, SECONDS) == 1 && work.isDone();
                }
            }));
        }
        Thread.sleep(100);
        assertFalse(virtual.submit(() -> event.await(1, MILLISECONDS)).get(20, SECONDS));
        assertTrue(waiters.stream().noneMatch(Future::isDone));
        work.release();
        for (Future<Boolean> waiter : waiters) {
            assertTrue(waiter.get(20, SECONDS));
        }
    }

    private static void assertRefused(ThrowingRunnable call) {
        String said = assertThrows(IllegalArgumentException.class, call).getMessage();
        assertTrue(said.contains("virtual thread"));
    }

    @Test
    public void virtualThreadIsRefusedItsCarriersStreams() throws Exception {
        Future<Boolean> ordered = virtualThreads().submit(() -> {
            try (Event mark = Event.onDevice(0); CompletionQueue queue = new CompletionQueue()) {
                for (long stream : new long[] {0, Gpuev.STREAM_LEGACY, Gpuev.STREAM_PER_THREAD}) {
                    assertRefused(() -> Gpuev.await(stream, 1, SECONDS));
                    assertRefused(() -> mark.record(stream));
                    assertRefused(() -> event.hold(stream));
                    assertRefused(() -> queue.add(stream));
                    assertRefused(() -> queue.addSync(stream));
                }
                assertRefused(() -> Gpuev.await(Gpuev.STREAM_PER_THREAD, 0, 1, SECONDS));
                assertRefused(() -> mark.record(Gpuev.STREAM_PER_THREAD, 0));
                assertRefused(() -> event.hold(Gpuev.STREAM_PER_THREAD, 0));
                assertRefused(() -> queue.add(Gpuev.STREAM_PER_THREAD, 0));
                assertThrows(GpuevException.class, mark::hasCompleted);

                event.hold(0, 0);
                mark.record(0, 0);
                queue.add(Gpuev.STREAM_LEGACY, 0);
                assertFalse(Gpuev.await(0, 0, 20, MILLISECONDS) || mark.hasCompleted());
                soon(work::release);
                return Gpuev.await(0, 0, 20, SECONDS) && work.isDone()
                    && queue.drain(20, SECONDS) == 1;
            }
        });
        assertTrue(ordered.get(60, SECONDS));
    }

    @Test
    public void virtualThreadCoversWorkOnAnyCarriersStream() throws Exception {
        ExecutorService virtual = virtualThreads();
        work.release();
        for (int i = 0; i < 10; i++) {
            boolean wholeDevice = i % 2 == 0;
            Future<Boolean> done = virtual.submit(() -> {
                try (Work own = new Work(true).hold()) {
                    soon(own::release);
                    while (!(wholeDevice ? Gpuev.awaitDevice(0, 1, MILLISECONDS)
                                         : Gpuev.await(0, 0, 1, MILLISECONDS))) {
                        Thread.sleep(1);
                    }
                    return own.isDone();
                }
            });
            assertTrue(done.get(20, SECONDS));
        }
    }

    @Test
    public void virtualThreadsWaitEndsAsAnyOthers() throws Exception {
        virtualThreads()
            .submit(() -> {
                interruptEndsAWait();
                replacedRecordIsAnError();
                soon(() -> event.record(other.stream));
                assertEquals("GPUEV_ERR_SUPERSEDED",
                    assertThrows(GpuevException.class, event::sync).status());
                event.record(work.stream);
                closeEndsAWait();
            })
            .get(60, SECONDS);
    }
}
