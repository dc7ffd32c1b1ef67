/* SPDX-License-Identifier: MIT */
/* A record and a query that overlap, forced both ways. */
#include "../support/harness.h"

static struct stream finished, slow;
static gpuev_event *event;
static enum fake_call trigger;
static bool trigger_after;
static _Atomic int races; /* how often a hook forced one */

static void record_inside_the_query(enum fake_call call, bool after)
{
    if (call == trigger && after == trigger_after) {
        fake->set_hook(NULL);
        races++;
        OK(gpuev_event_record(event, after ? slow.handle : finished.handle));
    }
}

static void prepare(bool on_slow)
{
    finished = start();
    slow = stream_new();
    stream_hold(&slow);
    event = recorded(on_slow ? &slow : &finished, 0);
}

TEST_CASES(ON_FAKE, old_answer_is_not_kept_for_a_new_record, 2)
{
    prepare(false);
    trigger = variant ? CALL_cuEventSynchronize : CALL_cuEventQuery;
    trigger_after = true;
    fake->set_hook(record_inside_the_query);
    OK(variant ? gpuev_event_sync(event) : gpuev_event_query(event));
    EQUAL(races, 1);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    gpuev_event_free(event);
}

FAKE_TEST(new_answer_is_not_taken_for_the_awaited_record)
{
    prepare(true);
    trigger = CALL_cuEventQuery;
    fake->set_hook(record_inside_the_query);
    GIVES(gpuev_event_wait(event, AMPLE_NS), GPUEV_ERR_SUPERSEDED);
    EQUAL(races, 1);
    gpuev_event_free(event);
}

static void query_inside_the_record(enum fake_call call, bool after)
{
    (void)after;
    if (call == CALL_cuEventRecord) {
        GIVES(gpuev_event_query(event), GPUEV_PENDING);
        GIVES(gpuev_event_wait(event, 0), GPUEV_PENDING);
        races++;
    }
}

TEST_CASES(ON_FAKE, query_during_a_record_is_never_ready, 2)
{
    prepare(false);
    if (variant)
        OK(gpuev_event_sync(event));
    fake->set_hook(query_inside_the_record);
    OK(gpuev_event_record(event, slow.handle));
    EQUAL(races, 2);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    gpuev_event_free(event);
}

static _Atomic int recorders;

static void dawdle_in_record(enum fake_call call, bool after)
{
    if (call == CALL_cuEventRecord) {
        EQUAL(after ? recorders-- : ++recorders, 1);
        races++;
        sleep_ns(MS);
    }
}

static void record_a_few_times(int index)
{
    for (int i = 0; i < 5; i++)
        OK(index ? gpuev_event_record(event, finished.handle) : gpuev_event_sync(event));
}

FAKE_TEST(records_of_one_event_are_serialised)
{
    prepare(false);
    fake->set_hook(dawdle_in_record);
    in_threads(4, record_a_few_times);
    EQUAL(fake->calls(CALL_cuEventRecord), 16);
    EQUAL(races, 30);
    gpuev_event_free(event);
}

#ifdef __linux__
static gpuev_queue *queue;

static void queue_the_new_record(void)
{
    simulation.in_getpid = NULL;
    if (gpuev_event_query(event) == GPUEV_OK) {
        simulation.in_getpid = queue_the_new_record;
        return;
    }
    races++;
    OK(gpuev_queue_add(queue, event, &slow));
}

/* Where no page is wiped, a record calls getpid() between taking its id and telling the waits. */
FAKE_TEST(wait_that_begins_during_a_record_is_not_told_of_the_last_one)
{
    gpuev_completion done;
    size_t count;

    simulation.advice = ADVICE_REFUSED;
    prepare(true);
    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, event, &finished));
    stream_release(&slow);
    OK(gpuev_event_sync(event));
    stream_hold(&slow);
    simulation.in_getpid = queue_the_new_record;
    OK(gpuev_event_record(event, slow.handle));
    EQUAL(races, 1);
    HOLDS(drain_one(queue).user == &finished);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 20 * MS), GPUEV_PENDING);
    OK(gpuev_event_record(event, finished.handle));
    EQUAL(drain_one(queue).status, GPUEV_ERR_SUPERSEDED);
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}
#endif
