/* SPDX-License-Identifier: MIT */
/* A helper that stops at each of its driver calls: for want of a processor, or in the driver. */
#include "../support/stall.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/resource.h>

enum subject { IDLE_STREAM, BUSY_STREAM, BEGUN_SYNC, DEVICE, OLD_DEVICE, NO_IDS, HANDLE, SUBJECTS };
enum { MOST_CALLS = 20 }; /* by the helpers of one sync */

static _Thread_local bool is_tests_thread;
static atomic_int calls_left; /* until the one at which a helper stops */
static atomic_bool stopped, resumed, returned;
static bool stops_after, spins;
static sem_t go_on;

static void stop_a_helper(enum fake_call call, bool after)
{
    (void)call;
    if (is_tests_thread || after != stops_after || --calls_left != 0)
        return;
    stopped = true;
    while ((spins ? sem_trywait(&go_on) : sem_wait(&go_on)) != 0)
        continue;
}

static void arm(int nth)
{
    stopped = resumed = returned = false;
    calls_left = nth;
}

static void resume_the_helper(void)
{
    resumed = true;
    EQUAL(sem_post(&go_on), 0);
}

static void *resume_later(void *delay_ns)
{
    EVENTUALLY(stopped || returned);
    if (stopped) {
        sleep_ns(*(int64_t *)delay_ns);
        resume_the_helper();
    }
    return NULL;
}

static struct stream start_for(enum subject subject)
{
    is_tests_thread = true;
    EQUAL(sem_init(&go_on, 0, 0), 0);
    if (subject == OLD_DEVICE)
        fake->fail_all(CALL_cuCtxRecordEvent, 801);
    if (subject == NO_IDS)
        fake->fail_all(CALL_cuCtxGetId, 801);
    fake->set_hook(stop_a_helper);
    return start();
}

/* Syncs a new stream with the shortest timeout. With no event kept, every step has its calls. */
static gpuev_status sync_briefly(enum subject subject, struct stream *stream)
{
    gpuev__cu_event native;
    gpuev_event *begun;

    OK(gpuev_device_release(0));
    CU(cuStreamCreate(&stream->handle, 0));
    if (subject != IDLE_STREAM && subject != OLD_DEVICE)
        stream_hold(stream);
    if (subject == HANDLE) {
        CU(cuEventCreate(&native, 0));
        CU(cuEventRecord(native, stream->handle));
        return gpuev_native_sync(native, 0, 1);
    }
    if (subject != BEGUN_SYNC)
        return sync_on(subject == DEVICE || subject == OLD_DEVICE ? EVERY_STREAM : stream->handle,
                       1);
    OK(gpuev_sync_begin(&begun, stream->handle, 0, 0));

    gpuev_status status = gpuev_event_wait(begun, 2 * MS);
    gpuev_event_free(begun);
    return status;
}

/* The fake crashes on a destroyed stream. */
TEST_CASES(ON_FAKE, sync_waits_for_a_helper_that_has_only_lost_its_processor, SUBJECTS)
{
    struct stream stream = start_for((enum subject)variant);
    bool idle = variant == IDLE_STREAM || variant == OLD_DEVICE;
    int nth = 0;

    simulation.helpers_look_awake = simulation.helpers_use_no_time = true;
    do {
        arm(++nth);

        pthread_t resumer = spawn(resume_later, &(int64_t){40 * MS});
        EQUAL(sync_briefly((enum subject)variant, &stream), idle ? GPUEV_OK : GPUEV_PENDING);
        EQUAL(resumed, stopped);
        returned = true;
        stream_finish(&stream);
        CU(cuStreamDestroy_v2(stream.handle));
        join(resumer);
    } while (stopped);
    HOLDS(nth > 3);
}

static long calls_on_the_work(void)
{
    static const enum fake_call calls[] = {CALL_cuStreamIsCapturing, CALL_cuStreamQuery,
                                           CALL_cuStreamGetFlags,    CALL_cuEventRecord,
                                           CALL_cuCtxRecordEvent,    CALL_cuCtxSynchronize};
    long count = 0;

    for (int i = 0; i < COUNT(calls); i++)
        count += fake->calls(calls[i]);
    return count;
}

/* A driver waits by sleeping or by spinning. */
TEST_CASES(ON_FAKE, helper_that_is_left_in_the_driver_begins_no_further_call, 2 * SUBJECTS)
{
    struct stream stream = start_for((enum subject)(variant % SUBJECTS));
    int stops = 0;

    stops_after = true;
    simulation.helpers_look_awake = spins = variant >= SUBJECTS;
    /* A sync makes no call at all while the last one's helper is still on its way out. */
    for (int round = 0; round < MOST_CALLS || stops < 3; round++) {
        arm(round % MOST_CALLS + 1);
        HOLDS(sync_briefly((enum subject)(variant % SUBJECTS), &stream) >= 0);
        calls_left = 0;
        stream_finish(&stream);
        CU(cuStreamDestroy_v2(stream.handle));

        long before = calls_on_the_work();
        stops += stopped;
        if (stopped)
            resume_the_helper();
        sleep_ns(5 * MS);
        EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
        EQUAL(calls_on_the_work(), before);
    }
}

/* With no timeout the caller does not wait for the record, and its own question ends the sync. */
FAKE_TEST(sync_that_ends_meanwhile_still_waits_for_its_helper)
{
    struct stream stream = start_for(BUSY_STREAM);

    simulation.helpers_look_awake = true;
    do {
        arm(1);
        stream_run(&stream, 10 * MS);

        pthread_t resumer = spawn(resume_later, &(int64_t){60 * MS});
        OK(gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER));
        EQUAL(resumed, stopped);
        returned = true;
        join(resumer);
    } while (!stopped);
}

/* It was seen stalled, and has since come out of the driver with no processor to go on. */
FAKE_TEST(old_evidence_of_a_stall_does_not_call_an_idle_stream_busy)
{
    struct stream stream = start_for(IDLE_STREAM);

    arm(1);
    GIVES(sync_on(stream.handle, MS), GPUEV_PENDING);
    simulation.helpers_look_awake = true;
    sleep_ns(5 * MS);

    pthread_t resumer = spawn(resume_later, &(int64_t){50 * MS});
    OK(sync_on(stream.handle, 1));
    join(resumer);
}

static long sleeps_of_this_thread(void)
{
    struct rusage usage;

    EQUAL(getrusage(RUSAGE_THREAD, &usage), 0);
    return usage.ru_nvcsw;
}

FAKE_TEST(caller_sleeps_while_it_waits_for_its_helper)
{
    struct stream stream = start_for(IDLE_STREAM);

    simulation.helpers_look_awake = true;
    OK(sync_on(stream.handle, AMPLE_NS));
    arm(1);

    pthread_t resumer = spawn(resume_later, &(int64_t){200 * MS});
    long before = sleeps_of_this_thread();
    int64_t began_ns = now_ns();
    OK(sync_on(stream.handle, MS));
    HOLDS(resumed && sleeps_of_this_thread() - before >= 2);
    HOLDS(helper_probes() <= (now_ns() - began_ns) / (400 * US));
    join(resumer);
}

/* As when the process has no descriptor left. */
FAKE_TEST(timeout_is_only_late_where_the_system_says_nothing_of_a_helper)
{
    struct stream stream = start_for(BUSY_STREAM);

    simulation.helpers_are_hidden = true;
    arm(1);

    int64_t began_ns = now_ns();
    GIVES(sync_on(stream.handle, MS), GPUEV_PENDING);
    HOLDS(stopped && now_ns() - began_ns >= SECONDS);
    resume_the_helper();
}

static void exit_at_once(void)
{
    exit(0);
}

/* The probe of a helper is made under the helpers' lock, and a signal can come anywhere. */
FAKE_TEST(exit_from_a_signal_handler_does_not_wait_for_the_interrupted_sync)
{
    IN_CHILD
    {
        struct stream stream = start_for(BUSY_STREAM);

        simulation.in_thread_probe = exit_at_once;
        arm(1);
        HOLDS(sync_on(stream.handle, AMPLE_NS) == GPUEV_ERR_INVALID);
    }
}

static void *sync_the_handle(void *handle)
{
    OK(gpuev_native_sync(handle, 0, GPUEV_FOREVER));
    returned = true;
    return NULL;
}

/* Until it has a private stream or is in the driver, a new record would take the old one's place.
 */
FAKE_TEST(sync_of_a_handle_with_no_timeout_does_not_wait_for_a_slow_helper)
{
    struct stream stream = start(), idle = stream_new();
    gpuev__cu_event handle;

    simulation.helpers_look_awake = simulation.helpers_use_no_time = true;
    CU(cuEventCreate(&handle, 0));
    stream_hold(&stream);
    CU(cuEventRecord(handle, stream.handle));
    pause_next(CALL_cuStreamCreate, false);

    pthread_t waiter = spawn(sync_the_handle, handle);
    EVENTUALLY(is_paused() && fake->calls(CALL_cuEventSynchronize) == 1);
    sleep_ns(100 * MS);
    CU(cuEventRecord(handle, idle.handle));
    resume();
    sleep_ns(30 * MS);
    HOLDS(!returned);
    stream_release(&stream);
    join(waiter);
    EQUAL(fake->calls(CALL_cuEventSynchronize), 1);
    EQUAL(fake->calls(CALL_cuStreamWaitEvent), 0);
}

/* Reading /proc takes as long as the rest of such a sync. A busy machine may cause a few. */
FAKE_TEST(helper_that_wakes_from_a_long_rest_is_not_probed)
{
    struct stream stream = start();

    for (int i = 0; i < 40; i++) {
        OK(gpuev_stream_sync(stream.handle, 0, AMPLE_NS));
        sleep_ns(12 * MS);
    }
    HOLDS(helper_probes() < 20);
}
