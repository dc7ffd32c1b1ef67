/* SPDX-License-Identifier: MIT */
/* How many private streams the waits for shared events make, and which records share one. */
#include "../support/stall.h"

enum { ALONE = 16, MANY = 700, UNTIMED = 2 };

static gpuev_event *events[MANY];
static gpuev__cu_event handles[MANY];
static long streams_before;

/* Each is behind a kernel of its own. */
static void borrow_held(int index, struct stream *stream)
{
    CU(cuEventCreate(&handles[index], UNTIMED));
    stream_hold(stream);
    CU(cuEventRecord(handles[index], stream->handle));
    OK(gpuev_event_borrow(&events[index], handles[index], 0));
}

static void begin_counting(void)
{
    streams_before = fake->calls(CALL_cuStreamCreate);
}

static long streams_made(void)
{
    return fake->calls(CALL_cuStreamCreate) - streams_before;
}

static void free_all(void)
{
    for (int i = 0; i < MANY; i++)
        gpuev_event_free(events[i]);
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
}

static gpuev_queue *queue_of(int count)
{
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < count; i++)
        OK(gpuev_queue_add(queue, events[i], &events[i]));
    return queue;
}

/* Gives the index of the next entry to be delivered, or -1 after the timeout. */
static int next_delivered(gpuev_queue *queue, int64_t timeout_ns)
{
    gpuev_completion done;
    size_t count;

    if (gpuev_queue_drain(queue, &done, 1, &count, timeout_ns) == GPUEV_PENDING)
        return -1;
    EQUAL(count, 1);
    EQUAL(done.status, GPUEV_OK);
    return (int)((gpuev_event **)done.user - events);
}

FAKE_TEST(waits_in_turn_have_one_stream)
{
    struct stream stream = start();

    begin_counting();
    for (int i = 0; i < 100; i++) {
        borrow_held(i, &stream);
        GIVES(gpuev_event_wait(events[i], 1), GPUEV_PENDING);
        stream_finish(&stream);
    }
    EQUAL(fake->calls(CALL_cuStreamWaitEvent), 100);
    EQUAL(streams_made(), 1);
    free_all();
}

/* Each of the other waits leaves an idle stream, which the loop must not go on using up. */
FAKE_TEST(loop_of_timeouts_leaves_few_streams_busy_and_holds_up_no_other_wait)
{
    struct stream hung = start(), healthy = stream_new();

    begin_counting();
    borrow_held(0, &hung);
    for (int i = 1; i < 10; i++) {
        GIVES(gpuev_event_wait(events[0], 1), GPUEV_PENDING);
        borrow_held(i, &healthy);

        pthread_t releaser = release_soon(&healthy);
        OK(gpuev_event_wait(events[i], AMPLE_NS));
        join(releaser);
    }
    EQUAL(streams_made(), 3 + 1);
    free_all();
}

/* The earlier record is still unfinished, and the new one is elsewhere. */
TEST_CASES(ON_BOTH, timeouts_do_not_tie_a_later_wait_to_their_record, 2)
{
    struct stream hung = start(), healthy = stream_new();

    borrow_held(0, &hung);
    for (int i = 0; i < (variant ? 5 : 2); i++)
        GIVES(gpuev_event_wait(events[0], MS), GPUEV_PENDING);
    stream_hold(&healthy);
    CU(cuEventRecord(handles[0], healthy.handle));

    pthread_t releaser = release_soon(&healthy);
    OK(gpuev_native_sync(handles[0], 0, variant ? GPUEV_FOREVER : AMPLE_NS));
    join(releaser);
    stream_finish(&hung);
    free_all();
}

FAKE_TEST(first_entries_of_a_queue_do_not_wait_for_each_other)
{
    struct stream streams[ALONE];

    start();
    for (int i = 0; i < ALONE; i++)
        streams[i] = stream_new();
    for (int i = 0; i < ALONE; i++)
        borrow_held(i, &streams[i]);

    /* Entries that have left do not count. */
    gpuev_queue *queue = queue_of(ALONE);
    for (int i = 0; i < ALONE; i++)
        EQUAL(gpuev_queue_forget(queue, &events[i]), 1);
    for (int i = 0; i < ALONE; i++)
        OK(gpuev_queue_add(queue, events[i], &events[i]));
    for (int i = ALONE - 1; i >= 0; i--) {
        stream_release(&streams[i]);
        EQUAL(next_delivered(queue, AMPLE_NS), i);
    }
    gpuev_queue_free(queue);
    free_all();
}

/* Every handle gets a new record that finishes at once. */
TEST_CASES(ON_BOTH, long_queue_is_never_early_and_at_most_an_eighth_late, 1)
{
    struct stream stream = start(), idle = stream_new();
    int count = fake ? MANY : 40, delivered = 0; /* a real context has only so many streams ready */

    for (int i = 0; i < count; i++)
        borrow_held(i, &stream);
    if (fake)
        begin_counting();

    gpuev_queue *queue = queue_of(count);
    HOLDS(!fake || (streams_made() > ALONE && streams_made() < 50));
    for (int i = 0; i < count; i++)
        CU(cuEventRecord(handles[i], idle.handle));
    EQUAL(next_delivered(queue, 30 * MS), -1);
    for (int finished = 1; delivered < count; finished += finished < 40 ? 1 : 20) {
        int due = finished <= ALONE || finished >= count ? finished : finished - finished / 8;

        stream_release_to(&stream, (uint32_t)finished);
        for (; delivered < due && delivered < count; delivered++)
            HOLDS((unsigned)next_delivered(queue, AMPLE_NS) < (unsigned)finished);
    }
    gpuev_queue_free(queue);
    free_all();
}

static void *wait_for_any_of_many(void *index)
{
    OK(gpuev_wait_any(events, MANY, AMPLE_NS, index));
    return NULL;
}

FAKE_TEST(wait_for_any_of_a_long_list_keeps_to_each_record)
{
    struct stream stream = start(), idle = stream_new();
    size_t index = 1;

    for (int i = 0; i < MANY; i++)
        borrow_held(i, &stream);

    pthread_t waiter = spawn(wait_for_any_of_many, &index);
    EVENTUALLY(fake->calls(CALL_cuStreamWaitEvent) == MANY);
    sleep_ns(20 * MS);
    for (int i = 1; i < MANY; i++)
        CU(cuEventRecord(handles[i], idle.handle));
    sleep_ns(100 * MS);
    stream_release_to(&stream, 1);
    join(waiter);
    EQUAL(index, 0);
    free_all();
}

static void *release_the_next(void *stream)
{
    sleep_ns(20 * MS);
    stream_release_to(stream, stream_last(stream) + 1);
    return NULL;
}

/* The losers of each wait leave their streams busy. */
FAKE_TEST(loop_of_waits_for_any_stays_prompt_and_makes_few_streams)
{
    enum { ITEMS = 60 };
    struct stream stream = start();
    long after_the_first = 0;
    size_t index;

    for (int i = 0; i < ITEMS; i++)
        borrow_held(i, &stream);
    begin_counting();
    for (size_t i = 0; i < ITEMS; i++) {
        pthread_t releaser = spawn(release_the_next, &stream);

        OK(gpuev_wait_any(events + i, ITEMS - i, AMPLE_NS, &index));
        EQUAL(index, 0);
        join(releaser);
        if (i == 0)
            after_the_first = streams_made();
    }
    HOLDS(streams_made() <= after_the_first + 3);
    free_all();
}

FAKE_TEST(wait_for_all_has_one_stream_for_each_context)
{
    struct stream streams[2];

    start();
    for (int device = 0; device < 2; device++) {
        gpu_start(device);
        streams[device] = stream_new();
    }
    for (int i = 0; i < 100; i++) {
        gpu_start(i % 2);
        events[i] = held(&streams[i % 2], 0);
        HOLDS(gpuev_event_native(events[i]) != NULL);
    }
    begin_counting();
    GIVES(gpuev_wait_all(events, 100, 1), GPUEV_PENDING);
    EQUAL(streams_made(), 2);
    for (int i = 0; i < 10; i++)
        GIVES(gpuev_wait_all(events + i, 90, 1), GPUEV_PENDING);
    EQUAL(streams_made(), 2 * 3);

    long destroyed = fake->calls(CALL_cuStreamDestroy_v2);
    OK(gpuev_device_release(1));
    EQUAL(fake->calls(CALL_cuStreamDestroy_v2), destroyed + 3);
    free_all();
}

TEST(queue_shares_a_stream_while_the_driver_is_stalled)
{
    struct stream first = start(), second = stream_new(), idle = stream_new();

    stall_prepare(COPY_ON_OTHER);
    borrow_held(0, &first);
    borrow_held(1, &second);

    gpuev_queue *queue = queue_of(1);
    stall_begin();
    OK(gpuev_queue_add(queue, events[1], &events[1]));
    CU(cuEventRecord(handles[1], idle.handle));
    EQUAL(gpuev_queue_forget(queue, &events[0]), 1);
    stream_release(&first);
    EQUAL(next_delivered(queue, 30 * MS), -1);
    stream_release(&second);
    EQUAL(next_delivered(queue, AMPLE_NS), 1);
    stall_end();
    gpuev_queue_free(queue);
    free_all();
}

FAKE_TEST(streams_of_a_context_that_was_reset_are_dropped)
{
    long blocks = 0;

    for (int i = 0; i < 5; i++) {
        struct stream stream = start();

        borrow_held(0, &stream);
        GIVES(gpuev_event_wait(events[0], MS), GPUEV_PENDING);
        stream_finish(&stream);
        gpuev_event_free(events[0]);
        CU(cuDevicePrimaryCtxReset_v2(0));
        if (i == 0)
            blocks = heap_blocks();
        EQUAL(heap_blocks(), blocks);
    }
    EQUAL(fake->calls(CALL_cuStreamWaitEvent), 5);
}

TEST_CASES(ON_FAKE, wait_that_cannot_keep_to_its_record_says_why, 2)
{
    struct stream stream = start();
    gpuev_queue *queue;

    borrow_held(0, &stream);
    fake->fail_all(variant ? CALL_cuStreamWaitEvent : CALL_cuStreamCreate, 2);
    GIVES(gpuev_event_wait(events[0], AMPLE_NS), GPUEV_ERR_NO_MEMORY);
    SAYS(variant ? "cuStreamWaitEvent" : "cuStreamCreate");
    queue = queue_of(1);

    gpuev_completion done = drain_one(queue);
    EQUAL(done.status, GPUEV_ERR_NO_MEMORY);
    EQUAL(done.driver_code, 2);
    gpuev_queue_free(queue);
    free_all();
}

/* Before CUDA 12 no stream is kept. */
FAKE_TEST(stream_that_is_not_kept_goes_without_stalling_its_last_holder)
{
    fake->fail_all(CALL_cuCtxGetId, 801);

    struct stream stream = start();
    stall_prepare(FREE_ON_OTHER);
    for (int i = 0; i < 3; i++)
        borrow_held(i, &stream);
    begin_counting();
    GIVES(gpuev_wait_all(events, 3, MS), GPUEV_PENDING);
    EQUAL(streams_made(), 1);
    EVENTUALLY(fake->calls(CALL_cuStreamDestroy_v2) == 1);

    gpuev_queue *queue = queue_of(1);
    stall_begin();
    stream_release(&stream);
    EQUAL(next_delivered(queue, AMPLE_NS), 0);
    stall_end();
    gpuev_queue_free(queue);
    free_all();
    EQUAL(fake->calls(CALL_cuStreamDestroy_v2), 2);
}
