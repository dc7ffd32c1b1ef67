/* SPDX-License-Identifier: MIT */
/* Waits that end before their work: by the caller's wish, or by a timeout that says what is stuck.
 */
#include "../support/harness.h"

static struct stream slow, quick;
static gpuev_event *events[12];
static int calls;

static bool stop_at_third_call(void *user)
{
    HOLDS(user == &calls);
    GIVES(gpuev_event_wait(events[0], 1), GPUEV_PENDING);
    return ++calls == 3;
}

TEST_CASES(ON_BOTH, callback_ends_a_wait, 2)
{
    size_t index = 0;

    slow = start();
    events[0] = held(&slow, variant ? GPUEV_FRUGAL : 0);

    int64_t began_ns = now_ns();
    GIVES(gpuev_wait_interruptible(events, 1, GPUEV_FOREVER, variant ? &index : NULL,
                                   stop_at_third_call, &calls),
          GPUEV_PENDING);
    SAYS("stopped");
    HOLDS(calls == 3 && now_ns() - began_ns >= 60 * MS && index == (size_t)variant);

    /* Neither a timeout nor finished work gives it a turn. */
    GIVES(gpuev_wait_interruptible(events, 1, 0, NULL, stop_at_third_call, NULL), GPUEV_PENDING);
    GIVES(gpuev_wait_interruptible(events, 1, 25 * MS, NULL, NULL, NULL), GPUEV_PENDING);
    SAYS("timeout");
    stream_finish(&slow);
    OK(gpuev_wait_interruptible(events, 1, AMPLE_NS, &index, stop_at_third_call, NULL));
    EQUAL(index, 0);
    GIVES(gpuev_wait_interruptible(events, 0, 0, &index, NULL, NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_wait_interruptible(NULL, 1, 0, NULL, NULL, NULL), GPUEV_ERR_INVALID);
    SAYS("gpuev_wait_interruptible");
    gpuev_event_free(events[0]);
}

static bool record_again_then_release(void *user)
{
    if (++calls == 1) {
        stream_release(&quick);
        if (user)
            OK(gpuev_event_sync(events[0]));
        stream_hold(&quick);
        OK(gpuev_event_record(events[0], quick.handle));
    }
    if (calls == 3)
        stream_release(&slow);
    return false;
}

TEST_CASES(ON_BOTH, interruptible_wait_follows_the_records_it_began_with, 2)
{
    slow = start();
    quick = stream_new();
    events[0] = held(&quick, 0);
    events[1] = held(&slow, 0);
    GIVES(gpuev_wait_interruptible(events, 2, AMPLE_NS, NULL, record_again_then_release,
                                   variant ? &calls : NULL),
          variant ? GPUEV_OK : GPUEV_ERR_SUPERSEDED);
    HOLDS(variant ? stream_last(&slow) == 1 : calls == 1);
    stream_finish(&slow);
    stream_finish(&quick);
    gpuev_event_free(events[0]);
    gpuev_event_free(events[1]);
}

#ifndef _WIN32
static bool end_thread(void *user)
{
    pthread_exit(user);
}

static void wait_and_be_ended(int index)
{
    (void)index;
    ck_abort_msg("it gave %d",
                 gpuev_wait_interruptible(events, COUNT(events), AMPLE_NS, NULL, end_thread, NULL));
}

TEST(thread_may_end_inside_the_callback)
{
    slow = start();
    for (int i = 0; i < COUNT(events); i++)
        events[i] = held(&slow, 0);
    in_threads(1, wait_and_be_ended);
    EQUAL(heap_blocks(), COUNT(events));
    for (int i = 0; i < COUNT(events); i++) {
        OK(gpuev_event_record(events[i], slow.handle));
        gpuev_event_free(events[i]);
    }
    stream_finish(&slow);
}
#endif

/* Gives the number of milliseconds that follows these words in the last error. */
static double milliseconds_after(const char *words)
{
    char *unit;

    SAYS(words);

    double number = strtod(strstr(gpuev_last_error(), words) + strlen(words), &unit);
    HOLDS(strncmp(unit, " ms", 3) == 0 || strncmp(unit, " us", 3) == 0);
    return unit[1] == 'm' ? number : number / 1000;
}

static void expect_stream_named(const struct stream *stream)
{
    char name[64];

    snprintf(name, sizeof name, " on stream 0x%llx has",
             (unsigned long long)(uintptr_t)stream->handle);
    SAYS(name);
}

TEST_CASES(ON_BOTH, timeout_says_what_is_stuck, 2)
{
    int work_ms = variant ? 30 : 4;
    gpuev_completion done;
    gpuev_queue *queue;
    size_t count;

    slow = start();
    quick = stream_new();
    for (int job = 0; job < 9; job++) {
        stream_run(&slow, work_ms * MS);
        OK(gpuev_stream_sync(slow.handle, 0, AMPLE_NS));
    }

    int64_t began_ns = now_ns();
    events[2] = held(&slow, 0);
    events[1] = held(&quick, 0);
    sleep_ns(20 * MS);
    GIVES(gpuev_wait_all(events, 4, MS), GPUEV_PENDING);
    SAYS("item 2 of the list (2 of 4 unfinished)");
    expect_stream_named(&slow);

    double pending_ms = milliseconds_after("has been pending for");
    HOLDS(pending_ms >= 20 && pending_ms <= (double)(now_ns() - began_ns) / MS);
    if (strstr(gpuev_last_error(), "usually") || !getenv("TEST_WRAPPER"))
        HOLDS(milliseconds_after("jobs usually take") >= work_ms / 4.0);

    GIVES(gpuev_event_wait(events[1], 0), GPUEV_PENDING);
    SAYS("the work on");
    expect_stream_named(&quick);
    HOLDS(!strstr(gpuev_last_error(), "usually"));

    OK(gpuev_queue_new(&queue));
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 1), GPUEV_PENDING);
    SAYS("no entry pending");
    OK(gpuev_queue_add(queue, events[2], (void *)0xabc));
    OK(gpuev_queue_add(queue, events[1], NULL));
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, MS), GPUEV_PENDING);
    SAYS("the oldest entry of 2 (user pointer 0xabc)");
    expect_stream_named(&slow);
    gpuev_queue_free(queue);

    /* Others may have recorded a shared event since, anywhere. */
    HOLDS(gpuev_event_native(events[2]) != NULL);
    GIVES(gpuev_event_wait(events[2], 2 * MS), GPUEV_PENDING);
    HOLDS(milliseconds_after("the work has been pending for at least") >= 2);
    stream_finish(&slow);
    stream_finish(&quick);
    gpuev_event_free(events[1]);
    gpuev_event_free(events[2]);
}

static int rounds_seen;

static bool record_again_at_first(void *shared)
{
    if (rounds_seen++ == 0)
        OK(gpuev_event_record(shared, NULL));
    return false;
}

FAKE_TEST(wait_for_all_still_sleeps_after_a_finished_shared_event_is_recorded_again)
{
    struct stream idle = start(), busy = stream_new();
    gpuev_event *events[2] = {recorded(&idle, 0), held(&busy, GPUEV_FRUGAL)};

    HOLDS(gpuev_event_native(events[0]) != NULL);
    GIVES(gpuev_wait_interruptible(events, 2, 300 * MS, NULL, record_again_at_first, events[0]),
          GPUEV_PENDING);
    /* No frugal sleep is shorter than 100 us. */
    HOLDS(rounds_seen > 0 && fake->calls(CALL_cuEventQuery) < 2 * 3000L);
    stream_finish(&busy);
    gpuev_event_free(events[0]);
    gpuev_event_free(events[1]);
}
