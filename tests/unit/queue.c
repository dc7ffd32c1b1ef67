/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

static gpuev_queue *queue;

static void add_and_free(gpuev_event *event, void *user)
{
    OK(gpuev_queue_add(queue, event, user));
    gpuev_event_free(event);
}

static void expect_nothing(int64_t timeout_ns)
{
    gpuev_completion completion;
    size_t count = 9;
    int64_t began_ns = now_ns();

    GIVES(gpuev_queue_drain(queue, &completion, 1, &count, timeout_ns), GPUEV_PENDING);
    HOLDS(count == 0 && now_ns() - began_ns >= timeout_ns);
}

TEST(event_loop_gets_each_entry_once)
{
    struct stream streams[2] = {start(), stream_new()};
    int seen[40] = {0};

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < COUNT(seen); i++) {
        stream_run(&streams[i % 2], 200 * US);
        add_and_free(recorded(&streams[i % 2], 0), &seen[i]);
    }
    while (gpuev_queue_size(queue) > 0) {
        gpuev_completion done[3];
        size_t count;

        HOLDS(queue_is_ringing(queue, 30000));
        HOLDS(gpuev_queue_drain(queue, done, 3, &count, 0) >= 0);
        for (size_t i = 0; i < count; i++) {
            uint32_t entry = (uint32_t)((int *)done[i].user - seen);

            OK(done[i].status);
            HOLDS(stream_last(&streams[entry % 2]) > entry / 2);
            seen[entry]++;
        }
    }
    for (int i = 0; i < COUNT(seen); i++)
        EQUAL(seen[i], 1);
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
}

TEST(queue_records_on_events_of_its_own_and_recycles_them)
{
    struct stream stream = start();
    long allocations = 0;

    OK(gpuev_queue_new(&queue));
    for (int round = 0; round < 3; round++) {
        allocations = heap_allocations();
        stream_hold(&stream);
        OK(gpuev_queue_add_stream(queue, stream.handle, GPUEV_FRUGAL, &stream));
        OK(gpuev_queue_add_stream(queue, stream.handle, GPUEV_PASSIVE, &stream));
        OK(gpuev_queue_add_stream(queue, GPUEV_STREAM_HOST, 0, NULL));
        HOLDS(!drain_one(queue).user);
        expect_nothing(2 * MS);
        stream_release(&stream);
        for (int i = 0; i < 2; i++)
            HOLDS(drain_one(queue).user == &stream && stream_last(&stream) == stream.launched);
    }
    EQUAL(heap_allocations() - allocations, 3); /* the entries alone */

    GIVES(gpuev_queue_add_stream(queue, NULL, GPUEV_EXTERNAL, NULL), GPUEV_ERR_INVALID);
    SAYS("gpuev_queue_add_stream");
    GIVES(gpuev_queue_add_stream(NULL, NULL, 0, NULL), GPUEV_ERR_INVALID);
    EQUAL(gpuev_queue_size(queue), 0);
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
}

TEST(entry_covers_the_record_it_was_added_for)
{
    struct stream slow = start(), idle = stream_new();
    gpuev_event *event = held(&slow, 0);

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, event, NULL));
    expect_nothing(2 * MS);
    OK(gpuev_event_record(event, idle.handle));
    EQUAL(drain_one(queue).status, GPUEV_ERR_SUPERSEDED);

    OK(gpuev_queue_add(queue, event, NULL));
    OK(gpuev_event_sync(event));
    OK(gpuev_event_record(event, slow.handle));
    OK(drain_one(queue).status);

    GIVES(gpuev_event_record(event, GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    add_and_free(event, NULL);
    EQUAL(drain_one(queue).status, GPUEV_ERR_INVALID);
    stream_finish(&slow);
    gpuev_queue_free(queue);
}

TEST(entry_that_was_seen_finished_stays_so_whatever_follows)
{
    struct stream stream = start();
    gpuev_event *event = new_event(0);
    gpuev_status expected[200];

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < COUNT(expected); i++) {
        expected[i] = i % 7 == 3 && i < COUNT(expected) - 1 ? GPUEV_ERR_SUPERSEDED : GPUEV_OK;
        stream_hold(&stream);
        OK(gpuev_event_record(event, stream.handle));
        OK(gpuev_queue_add(queue, event, &expected[i]));
        stream_release(&stream);
        if (expected[i] == GPUEV_OK)
            OK(gpuev_event_sync(event));
    }
    for (int i = 0; i < COUNT(expected); i++) {
        gpuev_completion done = drain_one(queue);

        EQUAL(done.status, *(gpuev_status *)done.user);
    }
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}

TEST(shared_events_old_completion_is_no_answer_for_an_entry)
{
    struct stream slow = start(), idle = stream_new();
    gpuev_event *event = new_event(0);

    OK(gpuev_queue_new(&queue));
    stream_hold(&slow);
    for (int round = 0; round < 2; round++) {
        CU(cuEventRecord(gpuev_event_native(event), slow.handle));
        OK(gpuev_queue_add(queue, event, NULL));
        OK(gpuev_event_record(event, idle.handle));
        OK(gpuev_event_sync(event));
        EQUAL(drain_one(queue).status, GPUEV_ERR_SUPERSEDED);
    }
    stream_finish(&slow);
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}

TEST(forgotten_entries_are_never_delivered)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    char unwanted;

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, event, &unwanted));
    OK(gpuev_queue_add(queue, NULL, &unwanted));
    OK(gpuev_queue_add(queue, event, NULL));
    EQUAL(gpuev_queue_forget(queue, &unwanted), 2);
    expect_nothing(0);
    HOLDS(!gpuev_event_detach(event));
    SAYS("a queue still holds");
    EQUAL(gpuev_queue_forget(queue, NULL), 1);
    HOLDS(!gpuev_queue_size(queue) && !is_readable(queue));
    add_and_free(event, NULL);
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
    stream_finish(&stream);
}

TEST_CASES(ON_FAKE, polls_are_bounded_yet_reach_every_entry, 2)
{
    enum { ENTRIES = 2000 };
    struct stream streams[100] = {start()};
    int stream_count = variant ? COUNT(streams) : 1;

    /* The oldest record is added last, so the order of adding gives no hint of it. */
    for (int i = 1; i < stream_count; i++)
        streams[i] = stream_new();

    gpuev_event *oldest = held(&streams[0], 0);
    OK(gpuev_queue_new(&queue));
    for (int i = 1; i < ENTRIES; i++) {
        struct stream *next = &streams[i % stream_count];

        add_and_free(i < FAKE_QUEUE_DEPTH ? held(next, 0) : recorded(next, 0), NULL);
    }
    add_and_free(oldest, &queue);
    stream_release_to(&streams[0], 1);

    gpuev_completion done = {0};
    size_t count = 0;
    for (int polls = 0; polls < ENTRIES / 16 + 1 && count == 0; polls++) {
        long queries = fake->calls(CALL_cuEventQuery);

        HOLDS(gpuev_queue_drain(queue, &done, 1, &count, 0) >= 0);
        queries = fake->calls(CALL_cuEventQuery) - queries;
        HOLDS(queries >= 1 && (queries <= 64 || count > 0));
    }
    HOLDS(done.user == &queue);
    gpuev_queue_free(queue);
}

TEST_CASES(ON_FAKE, drain_fills_its_room_and_asks_about_few_more, 2)
{
    static gpuev_completion done[500];
    struct stream stream = start();
    size_t room = variant ? COUNT(done) : 1, count;

    OK(gpuev_queue_new(&queue));
    stream_hold(&stream);
    for (int i = 0; i < 2 * COUNT(done); i++)
        add_and_free(recorded(&stream, 0), NULL);
    stream_finish(&stream);

    long queries = fake->calls(CALL_cuEventQuery);
    OK(gpuev_queue_drain(queue, done, room, &count, 0));
    EQUAL(count, room);
    HOLDS(fake->calls(CALL_cuEventQuery) - queries <= (long)room + 64);
    HOLDS(queue_is_ringing(queue, 0));
    gpuev_queue_free(queue);
}

/* A driver that shares its GPU with a display may not even start the work until it is asked. */
FAKE_TEST(add_asks_the_driver_once)
{
    struct stream stream = start();

    OK(gpuev_queue_new(&queue));
    for (int i = 1; i <= 3; i++) {
        add_and_free(held(&stream, 0), NULL);
        EQUAL(fake->calls(CALL_cuEventQuery), i);
    }
    gpuev_queue_free(queue);
}

FAKE_TEST(blocked_stream_does_not_delay_another)
{
    struct stream blocked = start(), idle = stream_new();
    gpuev_completion done;
    size_t count;

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < 1000; i++)
        add_and_free(held(&blocked, 0), NULL);
    add_and_free(recorded(&idle, 0), &idle);
    OK(gpuev_queue_drain(queue, &done, 1, &count, 0));
    HOLDS(done.user == &idle);
    gpuev_queue_free(queue);
}
