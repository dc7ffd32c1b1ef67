/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

TEST(timeout_is_never_early_and_cancels_nothing)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);

    GIVES(gpuev_event_wait(event, 0), GPUEV_PENDING);
    SAYS("has been pending");
    for (int64_t timeout_ns = 1; timeout_ns < 20 * MS; timeout_ns *= 4) {
        int64_t began_ns = now_ns();

        GIVES(gpuev_event_wait(event, timeout_ns), GPUEV_PENDING);
        HOLDS(now_ns() - began_ns >= timeout_ns);
    }
    stream_release(&stream);
    OK(gpuev_event_wait(event, AMPLE_NS));
    gpuev_event_free(event);
}

TEST_CASES(ON_BOTH, endless_timeouts_wait_for_the_work, 3)
{
    static const int64_t timeouts[] = {GPUEV_FOREVER, INT64_MIN, INT64_MAX};
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    pthread_t releaser = release_soon(&stream);

    OK(gpuev_event_wait(event, timeouts[variant]));
    EQUAL(stream_last(&stream), 1);
    join(releaser);
    gpuev_event_free(event);
}

TEST(history_never_makes_a_wait_end_early)
{
    struct stream stream = start();
    gpuev_event *event = new_event(0);

    for (int i = 0; i < 24; i++) {
        uint32_t number = stream_run(&stream, i % 8 == 7 ? 5 * MS : 300 * US);

        OK(gpuev_event_record(event, stream.handle));
        OK(gpuev_event_wait(event, AMPLE_NS));
        EQUAL(stream_last(&stream), number);
    }
    gpuev_event_free(event);
}

TEST(wait_any_names_the_lowest_ready_event)
{
    struct stream first = start(), second = stream_new();
    gpuev_event *events[] = {held(&first, 0), held(&second, 0), NULL};
    size_t index;

    GIVES(gpuev_wait_any(events, 2, MS, &index), GPUEV_PENDING);
    EQUAL(index, 2);
    OK(gpuev_wait_any(events, 3, 0, &index));
    EQUAL(index, 2);

    pthread_t releaser = release_soon(&second);
    OK(gpuev_wait_any(events, 2, AMPLE_NS, &index));
    EQUAL(index, 1);
    join(releaser);
    stream_finish(&first);
    OK(gpuev_wait_any(events, 3, 0, &index));
    EQUAL(index, 0);
    gpuev_event_free(events[0]);
    gpuev_event_free(events[1]);
}

TEST(wait_all_needs_every_event)
{
    struct stream stream = start();
    gpuev_event *events[100] = {NULL};

    OK(gpuev_wait_all(NULL, 0, 0));
    for (int i = 1; i < COUNT(events); i++)
        events[i] = held(&stream, 0);
    stream_release_to(&stream, stream.launched - 1);
    OK(gpuev_wait_all(events, COUNT(events) - 1, AMPLE_NS));
    GIVES(gpuev_wait_all(events, COUNT(events), MS), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_wait_all(events, COUNT(events), AMPLE_NS));
    for (int i = 0; i < COUNT(events); i++)
        gpuev_event_free(events[i]);
    EQUAL(heap_blocks(), 0);
}

TEST(error_behind_a_pending_event_ends_the_wait)
{
    struct stream stream = start();
    gpuev_event *events[] = {held(&stream, 0), new_event(0)};
    size_t index;

    GIVES(gpuev_event_record(events[1], GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    GIVES(gpuev_wait_all(events, 2, GPUEV_FOREVER), GPUEV_ERR_INVALID);
    GIVES(gpuev_wait_any(events, 2, GPUEV_FOREVER, &index), GPUEV_ERR_INVALID);
    EQUAL(index, 1);
    stream_finish(&stream);
    gpuev_event_free(events[0]);
    gpuev_event_free(events[1]);
}

/* The trace hook runs once a wait has fixed its record, which is the moment to replace it. */
static struct stream slow, idle;

static void replace_record(const gpuev_trace *notice, void *see_finished)
{
    gpuev_event *event = (gpuev_event *)notice->event;

    if (notice->kind != GPUEV_TRACE_WAIT_BEGIN)
        return;
    if (see_finished) {
        stream_release(&slow);
        OK(gpuev_event_sync(event));
    }
    for (int i = 0; i < 3; i++) {
        OK(gpuev_event_record(event, idle.handle));
        OK(gpuev_event_sync(event));
    }
}

TEST_CASES(ON_BOTH, wait_covers_the_record_it_began_with, 2)
{
    slow = start();
    idle = stream_new();

    gpuev_event *event = held(&slow, 0);
    gpuev_trace_set(replace_record, variant ? &slow : NULL);
    GIVES(gpuev_event_wait(event, AMPLE_NS), variant ? GPUEV_OK : GPUEV_ERR_SUPERSEDED);
    stream_finish(&slow);
    gpuev_event_free(event);
}

static pthread_barrier_t all_waiting;
static gpuev_event *awaited;

static void meet_in_wait(const gpuev_trace *notice, void *user)
{
    (void)user;
    if (notice->kind == GPUEV_TRACE_WAIT_BEGIN)
        pthread_barrier_wait(&all_waiting);
}

static void wait_or_release(int index)
{
    if (index == 0) {
        pthread_barrier_wait(&all_waiting);
        sleep_ns(20 * MS);
        GIVES(gpuev_event_query(awaited), GPUEV_PENDING);
        stream_release(&slow);
        return;
    }
    OK(index % 2 ? gpuev_event_sync(awaited) : gpuev_event_wait(awaited, AMPLE_NS));
    EQUAL(stream_last(&slow), 1);
}

TEST(waits_in_several_threads_overlap)
{
    slow = start();
    awaited = held(&slow, 0);
    pthread_barrier_init(&all_waiting, NULL, 5);
    gpuev_trace_set(meet_in_wait, NULL);
    in_threads(5, wait_or_release);
    gpuev_event_free(awaited);
}
