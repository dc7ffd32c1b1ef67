/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"

#include <errno.h>
#include <stdatomic.h>

static gpuev_trace notices[64];
static char kinds[COUNT(notices) + 1];
static int heard;

static void listen(const gpuev_trace *notice, void *user)
{
    HOLDS(user == notices && heard < COUNT(notices));
    kinds[heard] = "NRbeSF"[notice->kind];
    notices[heard++] = *notice;
}

TEST(tool_hears_of_each_record_and_wait)
{
    struct stream stream = start();
    size_t index;

    gpuev_trace_set(listen, notices);

    gpuev_event *events[] = {held(&stream, 0), NULL};
    uint64_t id = gpuev_event_record_id(events[0]);
    GIVES(gpuev_event_query(events[0]), GPUEV_PENDING);
    GIVES(gpuev_event_wait(events[0], 0), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_sync(events[0]));
    OK(gpuev_event_wait(events[0], 0));
    OK(gpuev_wait_all(events, 2, 0));
    OK(gpuev_wait_any(events, 2, 0, &index));
    OK(gpuev_stream_wait(stream.handle, events[0]));
    OK(gpuev_event_sync(NULL));
    gpuev_event_free(events[0]);

    ck_assert_str_eq(kinds, "NRbebebebebeSF");
    for (int i = 1; i < heard; i++) {
        HOLDS(notices[i].event == events[0] && notices[i].record_id == id);
        EQUAL(notices[i].status, i == 3 ? GPUEV_PENDING : GPUEV_OK);
        HOLDS(notices[i].stream == (strchr("RS", kinds[i]) ? stream.handle : NULL));
    }
    gpuev_trace_set(NULL, NULL);
    gpuev_event_free(new_event(0));
    EQUAL(heard, 14);
}

/* The per-thread stream's sync makes no record, which could have told the device. */
FAKE_TEST(sync_is_traced_with_the_device_that_it_names)
{
    gpu_start(0);

    struct stream own = stream_wrap(GPUEV_STREAM_PER_THREAD);
    stream_hold(&own);
    gpuev_trace_set(listen, notices);
    GIVES(gpuev_stream_sync(own.handle, GPUEV_ON_DEVICE(0), MS), GPUEV_PENDING);
    HOLDS(heard > 0);
    for (int i = 0; i < heard; i++)
        EQUAL(notices[i].device, 0);
    stream_finish(&own);
}

TEST_CASES(ON_BOTH, sync_of_busy_work_is_traced_as_one_events_life, 2)
{
    struct stream stream = start();

    stream_hold(&stream);
    gpuev_trace_set(listen, notices);
    GIVES(variant ? gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, MS)
                  : gpuev_stream_sync(stream.handle, 0, MS),
          GPUEV_PENDING);
    ck_assert_str_eq(kinds, "NRbeF");
    for (int i = 1; i < heard; i++)
        HOLDS(notices[i].event == notices[0].event && notices[i].record_id == notices[1].record_id);
    stream_finish(&stream);
}

TEST(recycled_event_is_traced_as_new)
{
    gpuev_pool *pool;
    gpuev_event *event;

    OK(gpuev_pool_new(&pool, 0));
    gpuev_trace_set(listen, notices);
    for (int i = 0; i < 2; i++) {
        OK(gpuev_pool_record(pool, NULL, &event));
        gpuev_event_free(event);
    }
    gpuev_pool_free(pool);
    ck_assert_str_eq(kinds, "NRFNRF");
}

TEST(host_events_records_are_traced)
{
    gpuev_event *event;

    OK(gpuev_event_new(&event, GPUEV_DEVICE_HOST, GPUEV_TIMING | GPUEV_HOST_CLOCK));
    gpuev_trace_set(listen, notices);
    OK(gpuev_event_record(event, GPUEV_STREAM_HOST));
    ck_assert_str_eq(kinds, "R");
    HOLDS(notices[0].event == event && notices[0].record_id == gpuev_event_record_id(event));
    HOLDS(notices[0].stream == GPUEV_STREAM_HOST && notices[0].device == -1);
    gpuev_event_free(event);
}

static struct stream idle;

static void replace_as_it_begins(const gpuev_trace *notice, void *user)
{
    listen(notice, user);
    if (heard == 1)
        OK(gpuev_event_record((gpuev_event *)notice->event, idle.handle));
}

TEST(sync_that_covers_a_replacement_does_not_call_the_old_record_finished)
{
    idle = start();

    struct stream slow = stream_new();
    gpuev_event *event = held(&slow, 0);
    uint64_t id = gpuev_event_record_id(event);
    gpuev_trace_set(replace_as_it_begins, notices);
    /* On HIP a sync is a wait. CUDA's has not begun yet, and so takes the new record. */
    GIVES(gpuev_event_sync(event), CUDA_ONLY(1) ? GPUEV_OK : GPUEV_ERR_SUPERSEDED);
    EQUAL(heard, 2);
    HOLDS(notices[1].record_id == id && stream_last(&slow) == 0);
    EQUAL(notices[1].status, GPUEV_ERR_SUPERSEDED);
    stream_finish(&slow);
    gpuev_event_free(event);
}

static void meddle(const gpuev_trace *notice, void *user)
{
    listen(notice, user);
    gpuev_event_free(new_event(0));
    GIVES(gpuev_event_new(NULL, 0, 0), GPUEV_ERR_INVALID);
    errno = EDOM;
}

TEST(calls_inside_a_hook_leave_no_trace)
{
    gpuev_event *event = new_event(0);

    gpuev_trace_set(meddle, notices);
    GIVES(gpuev_event_record(event, GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    SAYS("host stream");
    HOLDS(heard == 1 && notices[0].status == GPUEV_ERR_INVALID && errno != EDOM);
    gpuev_event_free(event);
}

static atomic_int left_calls, right_calls;

static void left_hook(const gpuev_trace *notice, void *user)
{
    HOLDS(notice && user == &left_calls);
    left_calls++;
}

static void right_hook(const gpuev_trace *notice, void *user)
{
    HOLDS(notice && user == &right_calls);
    right_calls++;
}

static void swap_or_trace(int index)
{
    gpuev_event *event = new_event(0);

    for (long i = setting("TEST_OPERATIONS", 20000); i > 0; i--) {
        if (index == 0)
            gpuev_trace_set(i % 2 ? left_hook : right_hook, i % 2 ? &left_calls : &right_calls);
        else
            OK(gpuev_event_sync(event));
    }
    gpuev_event_free(event);
}

FAKE_TEST(hook_and_user_change_as_one)
{
    in_threads(3, swap_or_trace);
    HOLDS(left_calls + right_calls > 0);
}
