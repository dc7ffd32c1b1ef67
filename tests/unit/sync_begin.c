/* SPDX-License-Identifier: MIT */
/* A sync as an event: in lists, in queues and in other threads. */
#include "../support/stall.h"

static gpuev_event *begin(gpuev__cu_stream stream, int64_t timeout_ns)
{
    gpuev_event *event;

    OK(begin_on(&event, stream, timeout_ns));
    HOLDS(event != NULL);
    return event;
}

static struct stream streams[2];
static gpuev_event *events[3];

/* One for each stream, and one for the device. */
static void begin_all(int64_t timeout_ns)
{
    for (int i = 0; i < COUNT(events); i++)
        events[i] = begin(i < 2 ? streams[i].handle : EVERY_STREAM, timeout_ns);
}

static void hold_two_streams(void)
{
    streams[0] = start();
    streams[1] = stream_new();
    CU(cuStreamCreate(&streams[1].handle, 0));
    stream_hold(&streams[0]);
    stream_hold(&streams[1]);
}

static void free_all(void)
{
    for (int i = 0; i < COUNT(events); i++)
        gpuev_event_free(events[i]);
}

static long driver_syncs(void)
{
    return fake->calls(CALL_cuEventSynchronize) + fake->calls(CALL_cuStreamSynchronize);
}

FAKE_TEST(only_an_event_sync_ends_with_one_of_the_drivers)
{
    hold_two_streams();

    gpuev_event *event = begin(streams[0].handle, AMPLE_NS);
    stream_release(&streams[0]);
    OK(gpuev_event_wait(event, AMPLE_NS));
    EQUAL(driver_syncs(), 0);
    OK(gpuev_event_sync(event));
    EQUAL(driver_syncs(), 1);
    gpuev_event_free(event);
}

TEST_CASES(ON_FAKE, begun_sync_of_an_idle_stream_makes_no_record, 3)
{
    const int64_t timeouts_ns[] = {0, AMPLE_NS, GPUEV_FOREVER};
    gpuev_event *event;

    OK(begin_on(&event, start().handle, timeouts_ns[variant]));
    OK(gpuev_event_query(event));
    EQUAL(fake->calls(CALL_cuEventRecord), 0);
    gpuev_event_free(event);
}

static bool stop_at_once(void *user)
{
    (void)user;
    return true;
}

static void wait_in_lists(int unused)
{
    size_t index;

    (void)unused;
    GIVES(gpuev_wait_any(events, 3, 2 * MS, &index), GPUEV_PENDING);
    GIVES(gpuev_wait_interruptible(events, 3, GPUEV_FOREVER, NULL, stop_at_once, NULL),
          GPUEV_PENDING);
    stream_release(&streams[1]);
    OK(gpuev_wait_any(events, 3, AMPLE_NS, &index));
    EQUAL(index, 1);
    EQUAL(stream_last(&streams[1]), 1);
    GIVES(gpuev_wait_all(events, 3, 2 * MS), GPUEV_PENDING);
    stream_release(&streams[0]);
    OK(gpuev_wait_all(events, 3, AMPLE_NS));
    EQUAL(stream_last(&streams[0]), 1);
    HOLDS(!current_context());
}

TEST_CASES(ON_BOTH, begun_syncs_work_in_another_threads_list, 2)
{
    hold_two_streams();
    begin_all(variant ? GPUEV_FOREVER : 0);
    in_threads(1, wait_in_lists);

    /* One that has been ready stays so, whatever comes to its stream. */
    stream_hold(&streams[0]);
    stream_hold(&streams[1]);
    for (int i = 0; i < COUNT(events); i++) {
        OK(gpuev_event_query(events[i]));
        if (i < 2)
            OK(gpuev_event_sync(events[i]));
    }
    stream_finish(&streams[0]);
    stream_finish(&streams[1]);
    free_all();
}

/* The last case begins them while the driver is held, so no record is ever made in time. */
TEST_CASES(ON_BOTH, begun_syncs_work_in_a_queue, 3)
{
    gpuev_completion done;
    gpuev_queue *queue;
    size_t count;

    gpu_start(0);
    if (variant == 2)
        stall_prepare(FREE_ON_OTHER);
    hold_two_streams();
    if (variant == 2)
        stall_begin();
    begin_all(variant == 1 ? GPUEV_FOREVER : 0);
    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < COUNT(events); i++)
        OK(gpuev_queue_add(queue, events[i], &events[i]));
    free_all();
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 2 * MS), GPUEV_PENDING);

    stream_release(&streams[1]);
    do
        HOLDS(queue_is_ringing(queue, (int)(AMPLE_NS / MS)));
    while (gpuev_queue_drain(queue, &done, 1, &count, 0) == GPUEV_PENDING);
    HOLDS(count == 1 && done.user == &events[1] && done.status == GPUEV_OK);
    EQUAL(stream_last(&streams[1]), 1);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 2 * MS), GPUEV_PENDING);

    stream_release(&streams[0]);
    OK(drain_one(queue).status);
    if (variant == 2) {
        GIVES(gpuev_queue_drain(queue, &done, 1, &count, 2 * MS), GPUEV_PENDING);
        stall_end();
    }
    OK(drain_one(queue).status);
    gpuev_queue_free(queue);
    expect_nothing_kept();
}

/* A queue looks at records of one stream in their order, which must not hide a sync's end. */
TEST(begun_sync_in_a_queue_does_not_wait_for_the_legacy_stream)
{
    struct stream blocking = start(), legacy = stream_wrap(NULL);
    gpuev_queue *queue;

    CU(cuStreamCreate(&blocking.handle, 0));
    stream_hold(&blocking);
    stream_hold(&legacy);
    OK(gpuev_queue_new(&queue));
    events[0] = recorded(&blocking, 0);
    events[1] = begin(blocking.handle, GPUEV_FOREVER);
    events[2] = begin(blocking.handle, 0);
    for (int i = 0; i < COUNT(events); i++)
        OK(gpuev_queue_add(queue, events[i], &events[i]));
    stream_release(&blocking);
    for (int i = 0; i < 2; i++)
        HOLDS(drain_one(queue).user != &events[0]);
    GIVES(gpuev_event_query(events[0]), GPUEV_PENDING);
    stream_finish(&legacy);
    HOLDS(drain_one(queue).user == &events[0]);
    gpuev_queue_free(queue);
    free_all();
}

TEST(begun_sync_is_no_ordinary_event)
{
    int64_t ns;

    hold_two_streams();

    gpuev_event *event = begin(streams[0].handle, 0), *timed = recorded(&streams[1], GPUEV_TIMING);
    GIVES(gpuev_stream_wait(streams[1].handle, event), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_elapsed(timed, event, &ns), GPUEV_ERR_NOT_TIMED);
    HOLDS(!gpuev_event_native(event) && !gpuev_event_detach(event));
    SAYS("a sync's event has no native handle");
    GIVES(gpuev_sync_begin(NULL, streams[0].handle, 0, 0), GPUEV_ERR_INVALID);
    GIVES(gpuev_sync_begin(&events[0], streams[0].handle, GPUEV_TIMING, 0), GPUEV_ERR_INVALID);
    GIVES(gpuev_sync_begin(&events[1], streams[0].handle, GPUEV_WHOLE_DEVICE, 0),
          GPUEV_ERR_INVALID);
    GIVES(gpuev_event_query(events[1]), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    stream_release(&streams[0]);
    OK(gpuev_event_sync(event));
    GIVES(gpuev_event_record(event, streams[0].handle), GPUEV_ERR_INVALID);
    stream_finish(&streams[1]);
    gpuev_event_free(event);
    gpuev_event_free(timed);
    free_all();
}

/* This thread's own per-thread stream is idle, which must not pass for the other's. */
static void look_from_elsewhere(int unused)
{
    (void)unused;
    gpu_start(0);
    GIVES(gpuev_event_query(events[0]), GPUEV_ERR_CONTEXT);
    SAYS("thread");
    GIVES(gpuev_event_wait(events[0], MS), GPUEV_ERR_CONTEXT);
}

TEST(per_thread_streams_begun_sync_answers_only_its_thread)
{
    gpu_start(0);
    streams[0] = stream_wrap(GPUEV_STREAM_PER_THREAD);
    stream_hold(&streams[0]);
    events[0] = begin(GPUEV_STREAM_PER_THREAD, 0);
    in_threads(1, look_from_elsewhere);
    GIVES(gpuev_event_query(events[0]), GPUEV_PENDING);
    stream_release(&streams[0]);
    OK(gpuev_event_wait(events[0], AMPLE_NS));
    EQUAL(stream_last(&streams[0]), 1);
    gpuev_event_free(events[0]);
}

/* The default stream that it meant is the one of the context that it began in. */
TEST_CASES(ON_FAKE, begun_sync_keeps_its_context, 6)
{
    static const gpuev__cu_stream subjects[] = {NULL, GPUEV_STREAM_PER_THREAD, EVERY_STREAM};
    gpuev__cu_stream subject = subjects[variant / 2];

    gpu_start(0);
    streams[0] = stream_wrap(subject == EVERY_STREAM ? NULL : subject);
    stream_hold(&streams[0]);
    events[0] = begin(subject, variant % 2 ? GPUEV_FOREVER : 0);

    gpuev__cu_context second = gpu_start(1);
    GIVES(gpuev_event_wait(events[0], 20 * MS), GPUEV_PENDING);
    stream_release(&streams[0]);
    OK(gpuev_event_wait(events[0], AMPLE_NS));
    HOLDS(current_context() == second);
    gpuev_event_free(events[0]);
}

TEST_CASES(ON_BOTH, begun_syncs_report_a_kernels_fault, 2)
{
    streams[0] = start();
    streams[1] = stream_wrap(NULL);
    stream_fault(&streams[0]);
    stream_hold(&streams[1]);
    begin_all(variant ? GPUEV_FOREVER : 0);
    stream_release(&streams[0]);
    for (int i = 0; i < COUNT(events); i++) {
        GIVES(gpuev_event_wait(events[i], AMPLE_NS), GPUEV_ERR_DRIVER);
        EQUAL(gpuev_last_driver_code(), 700);
    }
    free_all();
}
