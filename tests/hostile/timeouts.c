/* SPDX-License-Identifier: MIT */
/* A sync's timeout while another thread holds the driver, and what its late calls may do. */
#include "../support/stall.h"

enum { UNTIMED = 2 };

static gpuev__cu_event raw_record(const struct stream *stream)
{
    gpuev__cu_event native;

    CU(cuEventCreate(&native, UNTIMED));
    CU(cuEventRecord(native, stream->handle));
    return native;
}

/* So that the next sync needs neither a new event nor a new thread. */
static void warm_up(struct stream *stream)
{
    stream_hold(stream);
    GIVES(gpuev_stream_sync(stream->handle, 0, 20 * MS), GPUEV_PENDING);
    GIVES(gpuev_device_sync(0, 0, 20 * MS), GPUEV_PENDING);
    stream_finish(stream);
}

#define TIMES_OUT(call, timeout_ns)                                                                \
    do {                                                                                           \
        int64_t began_ns_ = now_ns();                                                              \
        GIVES(call, GPUEV_PENDING);                                                                \
        HOLDS(now_ns() - began_ns_ >= (timeout_ns));                                               \
    } while (0)

TEST_CASES(ON_BOTH, timeouts_hold_while_the_driver_is_held, 2 * SITUATIONS)
{
    enum situation situation = (enum situation)(variant % SITUATIONS);
    gpuev_event *begun[2];

    gpu_start(0);

    struct stream *hung = stall_prepare(situation);
    if (variant >= SITUATIONS)
        warm_up(hung);

    gpuev__cu_stream handle = hung->handle;
    stream_hold(hung);

    gpuev__cu_event native = raw_record(hung);
    stall_begin();
    for (int round = 0; round < 2; round++) {
        TIMES_OUT(gpuev_stream_sync(handle, 0, 25 * MS), 25 * MS);
        SAYS("stalled");
        TIMES_OUT(gpuev_device_sync(0, 0, 25 * MS), 25 * MS);
        if (situation <= FREE_ON_OTHER) /* the rest do not stall a context's record */
            SAYS("stalled");
        TIMES_OUT(gpuev_native_sync(native, 0, 5 * MS), 5 * MS);
    }
    GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, 0), GPUEV_PENDING);
    OK(gpuev_sync_begin(&begun[0], handle, 0, 0));
    OK(begin_on(&begun[1], EVERY_STREAM, AMPLE_NS));
    GIVES(gpuev_wait_any(begun, 2, 5 * MS, &(size_t){0}), GPUEV_PENDING);
    stall_end();

    OK(gpuev_wait_all(begun, 2, AMPLE_NS));
    OK(gpuev_stream_sync(handle, 0, AMPLE_NS));
    EQUAL(stream_last(hung), hung->launched);
    OK(gpuev_device_sync(0, 0, AMPLE_NS));
    OK(gpuev_native_sync(native, 0, AMPLE_NS));
    gpuev_event_free(begun[0]);
    gpuev_event_free(begun[1]);
}

/* It then looks up the primary contexts for the first time, and has no helper to do so. */
TEST_CASES(ON_BOTH, first_call_of_all_may_be_a_timed_sync_of_a_handle, SITUATIONS)
{
    gpu_start(0);

    struct stream *hung = stall_prepare((enum situation)variant);
    stream_hold(hung);

    gpuev__cu_event native = raw_record(hung);
    stall_begin();
    TIMES_OUT(gpuev_native_sync(native, 0, 5 * MS), 5 * MS);
    stall_end();
    OK(gpuev_native_sync(native, 0, AMPLE_NS));
}

/* Before CUDA 12 a sync cannot keep its event, and destroying that can stall too. */
FAKE_TEST(sync_ends_in_a_held_driver_that_has_no_context_ids)
{
    gpuev_event *begun;

    gpu_start(0);
    fake->fail_all(CALL_cuCtxGetId, 801);

    struct stream *hung = stall_prepare(FREE_ON_OTHER);
    stream_hold(hung);
    OK(gpuev_sync_begin(&begun, hung->handle, 0, AMPLE_NS));
    EVENTUALLY(gpuev_event_query(begun) == GPUEV_PENDING && fake->calls(CALL_cuEventQuery) > 0);
    stall_begin();
    gpuev_event_free(begun);
    stall_end();
    expect_nothing_kept();
}

static bool times_out_unstalled(gpuev_status status)
{
    EQUAL(status, GPUEV_PENDING);
    return !strstr(gpuev_last_error(), "stalled");
}

/* A helper may wait for the lock of a thread that has no CPU, so one clear answer is enough. */
TEST(timeout_does_not_blame_a_free_driver)
{
    struct stream stream = start();

    stream_hold(&stream);

    gpuev__cu_event native = raw_record(&stream);
    EVENTUALLY(times_out_unstalled(gpuev_stream_sync(stream.handle, 0, 30 * MS)));
    EVENTUALLY(times_out_unstalled(gpuev_device_sync(0, 0, 30 * MS)));
    HOLDS(times_out_unstalled(gpuev_native_sync(native, 0, MS)));
    stream_finish(&stream);
}

FAKE_TEST(timeout_does_not_blame_a_stall_that_has_ended)
{
    gpuev_event *begun;
    struct stream stream = start();

    stream_hold(&stream);
    pause_next(CALL_cuEventRecord, false);
    OK(gpuev_sync_begin(&begun, stream.handle, 0, AMPLE_NS));
    HOLDS(!times_out_unstalled(gpuev_event_wait(begun, MS)));
    resume();
    EVENTUALLY(times_out_unstalled(gpuev_event_wait(begun, MS)));
    gpuev_event_free(begun);
    stream_finish(&stream);
}

/* The shortest timeout must find it idle. Behind such a lock, it may only say "stalled". */
static bool is_seen_idle(gpuev__cu_stream stream)
{
    gpuev_status status = sync_on(stream, 1);

    if (status != GPUEV_OK)
        SAYS("stalled");
    return status == GPUEV_OK;
}

static void answer_slowly(enum fake_call call, bool after)
{
    if (!after && (call == CALL_cuStreamQuery || call == CALL_cuCtxRecordEvent))
        sleep_ns(3 * MS);
}

TEST(idle_stream_or_device_is_never_called_busy)
{
    struct stream stream = start();

    if (fake)
        fake->set_hook(answer_slowly);
    for (int i = 0; i < 10; i++) {
        EVENTUALLY(is_seen_idle(stream.handle));
        EVENTUALLY(is_seen_idle(NULL));
        EVENTUALLY(is_seen_idle(EVERY_STREAM));
    }
}

TEST_CASES(ON_BOTH, other_streams_are_seen_idle_or_finished_while_the_driver_is_held, SITUATIONS)
{
    struct stream jobs[4] = {start(), stream_new(), stream_new(),
                             stream_wrap(GPUEV_STREAM_PER_THREAD)};
    struct stream *hung = stall_prepare((enum situation)variant);
    gpuev__cu_stream handle = hung->handle, idle;
    gpuev_event *begun;

    CU(cuStreamCreate(&jobs[1].handle, 0));
    CU(cuStreamCreate(&idle, 0));
    for (int i = 0; i < COUNT(jobs); i++)
        stream_hold(&jobs[i]);

    gpuev__cu_event native = raw_record(&jobs[0]);
    stall_begin();
    GIVES(gpuev_stream_sync(handle, 0, MS), GPUEV_PENDING); /* its helpers stay in the driver */
    EVENTUALLY(is_seen_idle(idle));
    OK(gpuev_sync_begin(&begun, jobs[2].handle, 0, 0));
    for (int i = 0; i < COUNT(jobs); i++) {
        GIVES(gpuev_stream_sync(jobs[i].handle, 0, MS), GPUEV_PENDING);

        pthread_t releaser = release_soon(&jobs[i]);
        OK(i == 2 ? gpuev_event_wait(begun, AMPLE_NS)
                  : gpuev_stream_sync(jobs[i].handle, 0, AMPLE_NS));
        EQUAL(stream_last(&jobs[i]), 1);
        join(releaser);
    }
    OK(gpuev_native_sync(native, 0, 1));
    if (handle)
        OK(gpuev_stream_sync(NULL, 0, AMPLE_NS));
    gpuev_event_free(begun);
    stall_end();
}

/* The thread in the free waits for a kernel that is released only once the sync has returned. */
TEST_CASES(ON_BOTH, sync_with_no_timeout_ends_while_the_driver_is_held, 2 * SITUATIONS)
{
    struct stream stream = start();
    gpuev_event *begun = NULL;

    stall_prepare((enum situation)(variant / 2));
    stream_hold(&stream);
    stall_begin();
    if (variant % 2)
        OK(gpuev_sync_begin(&begun, stream.handle, 0, GPUEV_FOREVER));

    pthread_t releaser = release_soon(&stream);
    OK(begun ? gpuev_event_sync(begun) : gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER));
    EQUAL(stream_last(&stream), 1);
    join(releaser);
    gpuev_event_free(begun);
    stall_end();
}

FAKE_TEST(side_effects_do_not_wait_for_a_record_that_was_made_behind_later_work)
{
    struct stream stream = start();
    gpuev_event *begun;

    stream_hold(&stream);
    pause_next(CALL_cuEventRecord, false);
    OK(begin_on(&begun, stream.handle, 0));
    EVENTUALLY(gpuev_event_query(begun) == GPUEV_PENDING && is_paused());
    stream_release(&stream);
    OK(gpuev_event_wait(begun, AMPLE_NS));
    stream_hold(&stream);
    resume();
    sleep_ns(50 * MS);
    OK(gpuev_event_sync(begun));
    EQUAL(stream_last(&stream), 1);
    gpuev_event_free(begun);
}

static bool asks_often(gpuev__cu_stream stream)
{
    long before = fake->calls(CALL_cuStreamQuery);

    GIVES(sync_on(stream, 60 * MS), GPUEV_PENDING);
    return fake->calls(CALL_cuStreamQuery) - before >= 6;
}

/* Only the syncs that are waiting now make a crowd, in which each asks less often. */
FAKE_TEST(stream_in_a_held_driver_is_asked_often_however_many_syncs_came_before)
{
    struct stream stream = start(), own = stream_wrap(GPUEV_STREAM_PER_THREAD);
    gpuev_event *begun;

    stall_prepare(FREE_ON_OTHER);
    stream_hold(&stream);
    stream_hold(&own);
    for (int i = 0; i < 1500; i++) {
        OK(begin_on(&begun, own.handle, 0));
        gpuev_event_free(begun);
    }
    stall_begin();
    EVENTUALLY(asks_often(stream.handle));
    stream_release(&stream);
    stream_release(&own);
    stall_end();
}

/* The event has never been recorded, so the driver would call it finished. */
TEST_CASES(ON_FAKE, record_that_fails_after_the_sync_began_fails_every_query, 2)
{
    struct stream stream = start();
    gpuev_event *begun;

    stream_hold(&stream);
    pause_next(CALL_cuEventCreate, true);
    OK(begin_on(&begun, variant ? EVERY_STREAM : stream.handle, 0));
    HOLDS(is_paused());
    fake->fail_all(variant ? CALL_cuCtxRecordEvent : CALL_cuEventRecord, 700);
    resume();
    GIVES(gpuev_event_wait(begun, AMPLE_NS), GPUEV_ERR_DRIVER);
    SAYS("Record");
    expect_failure(begun, GPUEV_ERR_DRIVER, 700);
    gpuev_event_free(begun);
    expect_nothing_kept();
}

static struct stream ending;

static void release_at_the_record(enum fake_call call, bool after)
{
    if (call == CALL_cuEventRecord && after)
        stream_release(&ending);
}

/* Each question can stall. The sync looks at its record about a thousand times meanwhile. */
FAKE_TEST(blocking_stream_is_asked_at_most_every_16th_of_the_syncs_age)
{
    struct stream stream = start();

    CU(cuStreamCreate(&stream.handle, 0));
    stream_hold(&stream);
    GIVES(sync_on(stream.handle, 500 * MS), GPUEV_PENDING);
    HOLDS(fake->calls(CALL_cuStreamQuery) <= 100);
}

/* The record waits for the legacy stream, and the timeout passes before a question is due. */
FAKE_TEST(timeout_ends_with_a_last_question_to_the_stream)
{
    ending = start();

    struct stream legacy = stream_wrap(NULL);
    CU(cuStreamCreate(&ending.handle, 0));
    stream_hold(&ending);
    stream_hold(&legacy);
    fake->set_hook(release_at_the_record);

    gpuev_status status = gpuev_stream_sync(ending.handle, 0, 1);
    HOLDS(status == GPUEV_OK || (status == GPUEV_PENDING && strstr(gpuev_last_error(), "stalled")));
}

static void *resume_soon(void *unused)
{
    sleep_ns(20 * MS);
    resume();
    return unused;
}

/* The first call's answer comes back in the middle of the second, and knows nothing of its work. */
TEST_CASES(ON_FAKE, late_answer_never_serves_a_later_call, 3 + CAN_HIDE)
{
    static const enum fake_call calls[] = {CALL_cuStreamQuery, CALL_cuEventRecord,
                                           CALL_cuCtxRecordEvent, CALL_cuCtxSynchronize};

    if (calls[variant] == CALL_cuCtxSynchronize)
        hide_from_gpuev("cuCtxRecordEvent");

    struct stream stream = start();
    gpuev__cu_stream subject = variant < 2 ? stream.handle : EVERY_STREAM;
    if (calls[variant] == CALL_cuEventRecord)
        stream_hold(&stream);
    pause_next(calls[variant], true);
    while (!is_paused())
        HOLDS(sync_on(subject, MS) >= 0);
    stream_release(&stream);
    stream_hold(&stream);

    pthread_t resumer = spawn(resume_soon, NULL);
    GIVES(sync_on(subject, 100 * MS), GPUEV_PENDING);
    join(resumer);
    GIVES(sync_on(subject, 20 * MS), GPUEV_PENDING);
    stream_release(&stream);
    OK(sync_on(subject, AMPLE_NS));
    EQUAL(stream_last(&stream), stream.launched);
}

static long records(void)
{
    return fake->calls(CALL_cuEventRecord) + fake->calls(CALL_cuCtxRecordEvent);
}

static void give_up_on(gpuev__cu_stream stream, bool by_begin)
{
    gpuev_event *begun = NULL;

    if (by_begin)
        OK(begin_on(&begun, stream, 0));
    GIVES(by_begin ? gpuev_event_wait(begun, 5 * MS) : sync_on(stream, 5 * MS), GPUEV_PENDING);
    gpuev_event_free(begun);
}

TEST_CASES(ON_FAKE, record_that_has_not_begun_is_never_made, 4)
{
    struct stream stream = start();
    gpuev__cu_stream subject = variant % 2 ? EVERY_STREAM : stream.handle;

    stream_hold(&stream);
    pause_next(CALL_cuEventCreate, true);
    while (!is_paused())
        give_up_on(subject, variant / 2);
    resume();
    sleep_ns(50 * MS);
    EQUAL(records(), 0);
}

TEST_CASES(ON_FAKE, calls_that_gave_up_behind_a_stalled_record_make_none, 2)
{
    gpu_start(0);

    struct stream *hung = stall_prepare(FREE_ON_OTHER);
    gpuev__cu_stream subject = variant ? EVERY_STREAM : hung->handle;
    while (records() == 0)
        warm_up(hung);
    stall_begin();
    get_stalled_on(subject);

    long before = records();
    for (int i = 0; i < 4; i++)
        give_up_on(subject, i % 2);
    stall_end();
    sleep_ns(50 * MS);
    EQUAL(records(), before);
}

static void *end_stall_soon(void *unused)
{
    sleep_ns(50 * MS);
    stall_end();
    return unused;
}

/* The caller's next step comes while a record of ours is still stalled in the driver. */
TEST_CASES(ON_BOTH, stream_may_be_destroyed_or_captured_after_a_timeout, 2)
{
    struct stream stream = start();
    struct CUgraph_st *graph;

    stall_prepare(COPY_ON_LEGACY);
    warm_up(&stream);
    stream_hold(&stream);
    stall_begin();
    get_stalled_on(stream.handle);

    pthread_t ender = spawn(end_stall_soon, NULL);
    if (variant)
        CU(cuStreamBeginCapture_v2(stream.handle, 0));
    else
        CU(cuStreamDestroy_v2(stream.handle));
    join(ender);
    sleep_ns(50 * MS);
    if (variant) {
        size_t nodes = 1;

        CU(cuStreamEndCapture(stream.handle, &graph));
        CU(cuGraphGetNodes(graph, NULL, &nodes));
        EQUAL(nodes, 0);
    }
    stream_release(&stream);
    OK(gpuev_device_sync(0, 0, AMPLE_NS));
    EQUAL(stream_last(&stream), stream.launched);
}

/* The helper comes back from the driver with an event that the reset has made poison. */
TEST_CASES(ON_FAKE, device_may_be_reset_after_a_timeout, 3)
{
    static const enum fake_call calls[] = {CALL_cuEventCreate, CALL_cuEventRecord,
                                           CALL_cuCtxRecordEvent};
    struct stream stream = start();

    stream_hold(&stream);
    pause_next(calls[variant], true);
    while (!is_paused())
        give_up_on(variant == 2 ? EVERY_STREAM : stream.handle, false);
    CU(cuDevicePrimaryCtxReset_v2(0));
    stream = start();
    resume();
    stream_run(&stream, 20 * MS);
    OK(gpuev_stream_sync(stream.handle, 0, AMPLE_NS));
    EQUAL(stream_last(&stream), 1);
    OK(gpuev_device_sync(0, 0, AMPLE_NS));
    expect_nothing_kept();
}
