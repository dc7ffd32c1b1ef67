/* SPDX-License-Identifier: MIT */
/* How many private streams the waits for shared events make, and that none makes a wait late. */
#include "../support/stall.h"

enum { MOST_STREAMS = 8, MANY = 100, UNTIMED = 2 };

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

/* A server with an event for each request. Its next event gets the handle of the last. */
TEST_CASES(ON_BOTH, timeouts_on_a_hung_stream_do_not_hold_up_a_healthy_one, 3)
{
    struct stream hung = start(), healthy = stream_new();

    for (int i = 0; i < 12; i++) {
        borrow_held(0, &hung);
        GIVES(gpuev_event_wait(events[0], MS), GPUEV_PENDING);
        gpuev_event_free(events[0]);
        CU(cuEventDestroy_v2(handles[0]));
    }
    borrow_held(0, &healthy);

    gpuev_queue *queue = queue_of(variant == 2);
    pthread_t releaser = release_soon(&healthy);
    if (variant == 2)
        EQUAL(next_delivered(queue, AMPLE_NS), 0);
    else
        OK(gpuev_wait_all((gpuev_event *[]){events[0], NULL}, 1 + (size_t)variant, AMPLE_NS));
    join(releaser);
    stream_finish(&hung);
    gpuev_queue_free(queue);
    free_all();
}

FAKE_TEST(entries_of_a_queue_do_not_wait_for_each_other)
{
    struct stream streams[40];

    start();
    for (int i = 0; i < COUNT(streams); i++)
        streams[i] = stream_new();
    for (int i = 0; i < COUNT(streams); i++)
        borrow_held(i, &streams[i]);

    gpuev_queue *queue = queue_of(COUNT(streams));
    for (int i = COUNT(streams) - 1; i >= 0; i--) {
        stream_release(&streams[i]);
        EQUAL(next_delivered(queue, AMPLE_NS), i);
    }
    gpuev_queue_free(queue);
    free_all();
}

static void time_out_on_many(int index)
{
    for (int i = 0; i < 5; i++)
        GIVES(gpuev_event_wait(events[5 * index + i], 2 * MS), GPUEV_PENDING);
}

/*
 * On a real driver, about the 36th stream of a context stalls every launch until the kernels end,
 * which the held one never would. The variant is a driver from before CUDA 12.
 */
TEST_CASES(ON_BOTH, many_waits_make_few_streams, 2)
{
    if (fake && variant)
        fake->fail_all(CALL_cuCtxGetId, 801);
#ifdef __linux__ /* a helper that waits for the fake's lock is not to pass for a stalled one */
    simulation.helpers_look_awake = simulation.helpers_use_no_time = fake != NULL;
#endif

    struct stream stream = start(), other = stream_new();
    for (int i = 0; i < MANY; i++)
        borrow_held(i, &stream);
    if (fake)
        begin_counting();

    gpuev_queue *queue = queue_of(variant ? MANY : 0);
    in_threads(MANY / 5, time_out_on_many);
    GIVES(gpuev_wait_any(events, MANY, 2 * MS, &(size_t){0}), GPUEV_PENDING);
#ifdef __linux__
    EQUAL(fake ? streams_made() : MOST_STREAMS, MOST_STREAMS);
#endif
    stream_run(&other, 0);
    stream_finish(&other);
    stream_finish(&stream);
    gpuev_queue_free(queue);

    /* None of them has been lost. */
    gpuev_event_free(events[0]);
    borrow_held(0, &stream);
    long waits = fake ? fake->calls(CALL_cuStreamWaitEvent) : 0;
    GIVES(gpuev_wait_any((gpuev_event *[]){events[0], events[0]}, 2, MS, &(size_t){0}),
          GPUEV_PENDING);
    HOLDS(!fake || fake->calls(CALL_cuStreamWaitEvent) == waits + 2);
    stream_finish(&stream);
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
    EQUAL(fake->calls(CALL_cuStreamWaitEvent), 100);
    GIVES(gpuev_wait_any(events, 100, 1, &(size_t){0}), GPUEV_PENDING);
    EQUAL(streams_made(), 2 * MOST_STREAMS);

    long destroyed = fake->calls(CALL_cuStreamDestroy_v2);
    OK(gpuev_device_release(1));
    EQUAL(fake->calls(CALL_cuStreamDestroy_v2), destroyed + MOST_STREAMS);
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
