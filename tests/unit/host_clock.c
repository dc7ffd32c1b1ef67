/* SPDX-License-Identifier: MIT */
/* GPUEV_HOST_CLOCK, and the host events that it gives. */
#include "../support/harness.h"

#define CLOCKED (GPUEV_TIMING | GPUEV_HOST_CLOCK)

static gpuev_event *host_event(void)
{
    gpuev_event *event;

    OK(gpuev_event_new(&event, GPUEV_DEVICE_HOST, CLOCKED));
    EQUAL(gpuev_event_flags(event), CLOCKED);
    return event;
}

/* Each way of getting an event that has just been recorded. */
static gpuev_event *mark(int way, gpuev_pool *pool, gpuev__cu_stream stream)
{
    gpuev_event *event;

    if (way == 0) {
        OK(gpuev_event_new(&event, 0, CLOCKED));
        OK(gpuev_event_record(event, stream));
    } else {
        OK(way == 1 ? gpuev_event_new_recorded(&event, stream, CLOCKED)
                    : gpuev_pool_record(pool, stream, &event));
    }
    return event;
}

TEST_CASES(ON_BOTH, one_profiler_times_a_gpu_and_a_host_without_one, 6)
{
    bool gpu = variant / 3;
    struct stream stream = {0};
    gpuev_pool *pool;
    int64_t ns, swapped;

    if (gpu)
        stream = start();
    else
        setenv("GPUEV_MODE", "off", 1);
    OK(gpuev_pool_new(&pool, CLOCKED));

    int64_t began_ns = now_ns();
    gpuev_event *first = mark(variant % 3, pool, stream.handle);
    if (gpu)
        stream_run(&stream, 20 * MS);
    else
        sleep_ns(20 * MS);

    gpuev_event *second = mark(variant % 3, pool, stream.handle);
    OK(gpuev_event_wait(second, gpu ? AMPLE_NS : 0));
    OK(gpuev_event_elapsed(first, second, &ns));
    HOLDS(ns >= 19 * MS && ns <= now_ns() - began_ns + MS);
    OK(gpuev_event_elapsed(second, first, &swapped));
    EQUAL(swapped, -ns);
    EQUAL(gpuev_event_flags(first), gpu ? GPUEV_TIMING : CLOCKED);
    gpuev_event_free(first);
    gpuev_pool_free(pool);
    gpuev_event_free(second);
    EQUAL(heap_blocks(), 0);
}

TEST(host_event_is_ready_for_every_kind_of_wait)
{
    struct stream stream = start();
    gpuev_event *list[] = {held(&stream, 0), host_event()}, *event = list[1];
    gpuev_queue *queue;
    size_t index;

    OK(gpuev_queue_new(&queue));
    for (int round = 0; round < 3; round++) {
        uint64_t id = gpuev_event_record_id(event);

        OK(gpuev_queue_add(queue, event, NULL));
        OK(gpuev_event_record(event, GPUEV_STREAM_HOST));
        HOLDS(gpuev_event_record_id(event) != id);
        EQUAL(drain_one(queue).status, GPUEV_OK); /* not superseded: it was ready */
        HOLDS(!gpuev_event_native(event) && !gpuev_event_detach(event));
        SAYS("a host event has no native handle");
        OK(gpuev_event_query(event));
        OK(gpuev_event_sync(event));
        OK(gpuev_stream_wait(stream.handle, event));
        OK(gpuev_stream_wait(NULL, event));
        OK(gpuev_wait_any(list, 2, 0, &index));
        EQUAL(index, 1);
        GIVES(gpuev_wait_all(list, 2, 0), GPUEV_PENDING);
    }
    OK(gpuev_queue_add_stream(queue, GPUEV_STREAM_HOST, CLOCKED, NULL));
    EQUAL(drain_one(queue).status, GPUEV_OK);
    stream_finish(&stream);
    gpuev_event_free(list[0]);
    gpuev_event_free(event);
    gpuev_queue_free(queue);
    EQUAL(heap_blocks(), 0);
}

TEST_CASES(ON_BOTH, host_event_refuses_gpu_work_and_that_sticks, 2)
{
    gpuev_event *event, *other = host_event();
    gpuev_queue *queue;
    int64_t ns;

    OK(gpuev_event_new_recorded(&event, NULL, CLOCKED | GPUEV_PASSIVE));
    EQUAL(gpuev_event_flags(event), CLOCKED);
    OK(gpuev_event_record(other, NULL));

    struct stream stream = start();
    GIVES(gpuev_event_record(event, variant ? stream.handle : NULL), GPUEV_ERR_NULL_EVENT);
    SAYS("may hold GPU work");
    expect_failure(event, GPUEV_ERR_NULL_EVENT, 0);
    GIVES(gpuev_stream_wait(stream.handle, event), GPUEV_ERR_NULL_EVENT);
    GIVES(gpuev_event_elapsed(other, event, &ns), GPUEV_ERR_NULL_EVENT);

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, event, NULL));
    OK(gpuev_event_record(event, GPUEV_STREAM_HOST));
    HOLDS(drain_one(queue).status < 0); /* a later success does not cover the refused work */
    OK(gpuev_event_elapsed(other, event, &ns));
    GIVES(gpuev_event_record_for(GPUEV_TIMING, event, GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    expect_failure(event, GPUEV_ERR_INVALID, 0);
    gpuev_queue_free(queue);
    gpuev_event_free(event);
    gpuev_event_free(other);
}

TEST(host_event_is_timed_against_its_own_kind_alone)
{
    struct stream stream = start();
    gpuev_event *host = host_event(), *gpu = recorded(&stream, CLOCKED);
    int64_t ns = 42;

    OK(gpuev_event_sync(gpu));
    GIVES(gpuev_event_elapsed(host, host, &ns), GPUEV_ERR_NOT_RECORDED);
    OK(gpuev_event_record(host, GPUEV_STREAM_HOST));
    GIVES(gpuev_event_elapsed(host, gpu, &ns), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_event_elapsed(gpu, host, &ns), GPUEV_ERR_CONTEXT);
    SAYS("a host event and a GPU event");
    GIVES(gpuev_event_elapsed(host, NULL, &ns), GPUEV_ERR_NULL_EVENT);
    SAYS("GPUEV_HOST_CLOCK");
    EQUAL(ns, 42);
    gpuev_event_free(host);
    gpuev_event_free(gpu);
}

TEST(host_event_stands_in_for_the_null_event_and_for_no_failure)
{
    gpuev_event *event;
    gpuev_pool *pool;
    gpuev_ipc_handle handle = {{0}};

    setenv("GPUEV_MODE", "off", 1);
    GIVES(gpuev_event_new(&event, 0, GPUEV_HOST_CLOCK), GPUEV_ERR_INVALID);
    SAYS("add timing (GPUEV_TIMING in C)");
    GIVES(gpuev_pool_new(&pool, GPUEV_HOST_CLOCK), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_new(&event, 0, CLOCKED | GPUEV_REQUIRE_GPU), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_new_recorded(&event, (gpuev__cu_stream)&handle, CLOCKED), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_borrow(&event, (gpuev__cu_event)&handle, CLOCKED), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_import(&event, &handle, 0, CLOCKED), GPUEV_ERR_INVALID);
    heap_fail_nth(1);
    GIVES(gpuev_event_new(&event, 0, CLOCKED), GPUEV_ERR_NO_MEMORY);
    expect_failure(event, GPUEV_ERR_NO_MEMORY, 0);

    OK(gpuev_event_adopt(&event, NULL, CLOCKED | GPUEV_EXTERNAL | GPUEV_FRUGAL));
    EQUAL(gpuev_event_flags(event), CLOCKED);
    OK(gpuev_event_query(event));
    GIVES(gpuev_event_export(event, &handle), GPUEV_ERR_INVALID);
    gpuev_event_free(event);
}

TEST(warm_pool_keeps_host_and_gpu_events_apart)
{
    struct stream stream = start();
    gpuev_pool *pool;
    long allocations = 0;

    OK(gpuev_pool_new(&pool, CLOCKED));
    for (int i = 0; i < 8; i++) {
        gpuev_event *event = mark(2, pool, i % 2 ? stream.handle : GPUEV_STREAM_HOST);

        EQUAL(gpuev_event_flags(event), i % 2 ? GPUEV_TIMING : CLOCKED);
        gpuev_event_free(event);
        if (i == 1)
            allocations = heap_allocations();
    }
    EQUAL(heap_allocations(), allocations);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
}

static void *record_often(void *event)
{
    for (int i = 0; i < 20000; i++) {
        OK(gpuev_event_record(event, GPUEV_STREAM_HOST));
        OK(gpuev_event_wait(event, 0));
    }
    return NULL;
}

FAKE_TEST(host_event_is_never_pending_while_threads_record_it)
{
    gpuev_event *event = host_event();
    pthread_t other = spawn(record_often, event);

    record_often(event);
    join(other);
    gpuev_event_free(event);
    EQUAL(fake->calls(ANY_CALL), 0);
}

#ifndef _WIN32
FAKE_TEST(forked_child_goes_on_with_a_host_event)
{
    gpuev_event *first = host_event(), *second = host_event();
    int64_t ns;

    HOLDS(gpuev_available(0));
    OK(gpuev_event_record(first, GPUEV_STREAM_HOST));
    IN_CHILD
    {
        sleep_ns(MS);
        OK(gpuev_event_record(second, GPUEV_STREAM_HOST));
        OK(gpuev_event_elapsed(first, second, &ns));
        HOLDS(ns >= MS);
        GIVES(gpuev_event_record(second, NULL), GPUEV_ERR_NULL_EVENT);
        gpuev_event_free(first);
        gpuev_event_free(second);
    }
    gpuev_event_free(first);
    gpuev_event_free(second);
}
#endif
