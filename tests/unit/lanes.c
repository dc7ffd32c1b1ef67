/* SPDX-License-Identifier: MIT */
/* Many events at once: what is asked of the driver, and that no slow one hides a quick one. */
#include "../support/harness.h"

static gpuev_queue *queue;
static struct stream blocked;

enum company { BORROWED, PER_THREAD, MANY_STREAMS, COMPANIES };

static void add(const struct stream *stream, enum company company, void *user)
{
    gpuev__cu_event native;
    gpuev_event *event;

    if (company != BORROWED) {
        OK(gpuev_queue_add_stream(queue, stream->handle, 0, user));
        return;
    }
    CU(cuEventCreate(&native, GPUEV__CU_EVENT_UNTIMED));
    CU(cuEventRecord(native, stream->handle));
    OK(gpuev_event_borrow(&event, native, 0));
    OK(gpuev_queue_add(queue, event, user));
    gpuev_event_free(event);
}

static void block_own_stream(int index)
{
    (void)index;
    gpu_start(0);
    blocked.handle = GPUEV_STREAM_PER_THREAD;
    stream_hold(&blocked);
    add(&blocked, PER_THREAD, &blocked);
}

TEST_CASES(ON_FAKE, finished_entries_flow_past_a_slow_one, COMPANIES)
{
    enum { ENTRIES = 3000 };
    struct stream idle = start();
    gpuev_completion done[100];
    size_t count, delivered = 0;

    blocked = stream_new();
    OK(gpuev_queue_new(&queue));
    if (variant == PER_THREAD) {
        in_threads(1, block_own_stream);
        idle.handle = GPUEV_STREAM_PER_THREAD;
    }
    for (int i = 0; i < (variant == MANY_STREAMS ? 100 : variant == BORROWED); i++) {
        CU(cuStreamCreate(&blocked.handle, 1));
        stream_hold(&blocked);
        add(&blocked, (enum company)variant, &blocked);
    }
    for (int i = 0; i < ENTRIES; i++)
        add(&idle, (enum company)variant, NULL);
    sleep_ns(MS);
    for (int polls = 0; polls < ENTRIES / COUNT(done) + 10; polls++) {
        HOLDS(gpuev_queue_drain(queue, done, COUNT(done), &count, 0) >= 0);
        for (size_t i = 0; i < count; i++, delivered++)
            HOLDS(!done[i].user && done[i].status == GPUEV_OK);
    }
    EQUAL(delivered, ENTRIES);
    gpuev_queue_free(queue);
}

FAKE_TEST(crowd_of_old_entries_does_not_hide_a_young_one)
{
    struct stream quick = start();
    gpuev_completion done;
    size_t count;

    blocked = stream_new();
    stream_hold(&blocked);
    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < 2000; i++)
        add(&blocked, BORROWED, NULL);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 300 * MS), GPUEV_PENDING);

    /* At worst it waits for one batch of the crowd, and never for its turn among them all. */
    add(&quick, BORROWED, &quick);
    long queries = fake->calls(CALL_cuEventQuery);
    HOLDS(drain_one(queue).user == &quick);
    HOLDS(fake->calls(CALL_cuEventQuery) - queries <= 2000 * 64 / 48 + 128);
    gpuev_queue_free(queue);
}

FAKE_TEST(forgetting_neither_silences_the_queue_nor_asks_the_driver)
{
    static char users[3000];
    struct stream quick = start();

    blocked = stream_new();
    stream_hold(&blocked);
    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < COUNT(users); i++)
        add(&blocked, i % 2 ? BORROWED : MANY_STREAMS, &users[i]);
    add(&quick, MANY_STREAMS, &quick);
    HOLDS(queue_is_ringing(queue, 30000));

    long calls = fake->calls(ANY_CALL);
    for (int i = 0; i < COUNT(users); i++) {
        EQUAL(gpuev_queue_forget(queue, &users[i * 7 % COUNT(users)]), 1);
        HOLDS(is_readable(queue));
    }
    EQUAL(fake->calls(ANY_CALL), calls);
    HOLDS(drain_one(queue).user == &quick && !is_readable(queue));
    gpuev_queue_free(queue);
}

/* ---- Long lists ---- */

static gpuev_event *events[2000];

/* In the reverse of the order of recording, with the second stream's one in the middle. */
static void fill_list(struct stream *other)
{
    for (int i = COUNT(events); i-- > 0;) {
        struct stream *stream = i == COUNT(events) / 2 ? other : &blocked;

        events[i] =
            i > COUNT(events) - 5 || stream == other ? held(stream, 0) : recorded(stream, 0);
    }
}

static void free_list(void)
{
    for (int i = 0; i < COUNT(events); i++)
        gpuev_event_free(events[i]);
}

TEST_CASES(ON_FAKE, long_list_is_not_polled_whole_at_each_wake_up, 2)
{
    struct stream other = start();
    size_t index;

    blocked = stream_new();
    fill_list(&other);
    GIVES(variant ? gpuev_wait_any(events, COUNT(events), 50 * MS, &index)
                  : gpuev_wait_all(events, COUNT(events), 50 * MS),
          GPUEV_PENDING);
    HOLDS(fake->calls(CALL_cuEventQuery) <= 10L * COUNT(events));
    free_list();
}

static struct stream other, idle;
static int happening;
static long queries_at_happening;

/* Strikes once the first poll of the whole list is over. */
static void strike(enum fake_call call, bool after)
{
    if (call != CALL_cuEventQuery || !after || fake->calls(call) < COUNT(events) + 1)
        return;
    fake->set_hook(NULL);
    queries_at_happening = fake->calls(call);
    if (happening == 0)
        stream_release_to(&blocked, 2);
    if (happening == 1)
        stream_release(&other);
    if (happening >= 2)
        OK(gpuev_event_record(events[7], idle.handle));
}

TEST_CASES(ON_FAKE, long_list_ends_at_once_for_any_of_its_events, 4)
{
    static const size_t expected[] = {COUNT(events) - 2, COUNT(events) / 2, 7};
    size_t index = 0;

    happening = variant;
    other = start();
    idle = stream_new();
    blocked = stream_new();
    fill_list(&other);
    fake->set_hook(strike);
    GIVES(variant < 3 ? gpuev_wait_any(events, COUNT(events), AMPLE_NS, &index)
                      : gpuev_wait_all(events, COUNT(events), AMPLE_NS),
          variant < 2 ? GPUEV_OK : GPUEV_ERR_SUPERSEDED);
    HOLDS(queries_at_happening > 0 && (variant == 3 || index == expected[variant]));
    HOLDS(fake->calls(CALL_cuEventQuery) - queries_at_happening <=
          (long)expected[variant < 2 ? variant : 2] + 8 + (variant < 2 ? COUNT(events) : 0));
    free_list();
}
