/* SPDX-License-Identifier: MIT */
/*
 * While another thread waits in the driver behind a held kernel, making or destroying a handle
 * would stall until the test releases that kernel. So a call that did so would hang the test.
 */
#include "../support/harness.h"

#include <stdatomic.h>

enum blocker { FREE, FREE_HOST, MODULE_LOAD, PAGEABLE_COPY, FULL_QUEUE, CONTEXT_SYNC, BLOCKERS };

static struct stream busy;
static unsigned long long device_memory;
static void *host_memory;
static atomic_bool blocker_returned, witness_returned;

static void *block(void *blocker)
{
    static char pageable[1 << 20];

    gpu_start(0);
    switch (*(enum blocker *)blocker) {
    case FREE:
        CU(cuMemFree_v2(device_memory));
        break;
    case FREE_HOST:
        CU(cuMemFreeHost(host_memory));
        break;
    case MODULE_LOAD:
        stream_wrap(NULL);
        break;
    case PAGEABLE_COPY:
        CU(cuMemcpyDtoHAsync_v2(pageable, device_memory, sizeof pageable, busy.handle));
        break;
    case FULL_QUEUE:
        for (int i = 0; i < 5000; i++)
            stream_run(&busy, 0);
        break;
    default:
        CU(cuCtxSynchronize());
    }
    blocker_returned = true;
    return NULL;
}

/* Shows that the stall is real. */
static void *destroy_raw(void *native)
{
    CU(cuEventDestroy_v2(native));
    witness_returned = true;
    return NULL;
}

TEST_CASES(ON_BOTH, event_loop_never_stalls_behind_another_thread, BLOCKERS)
{
    enum blocker blocker = (enum blocker)variant;
    struct stream idle = start();
    gpuev_event *pooled[300];
    gpuev__cu_event native;
    gpuev_queue *queue;
    gpuev_pool *pool;

    busy = stream_new();
    CU(cuMemAlloc_v2(&device_memory, 1 << 20));
    CU(cuMemHostAlloc(&host_memory, 64 << 20, 0));
    CU(cuEventCreate(&native, 0));
    OK(gpuev_queue_new(&queue));
    OK(gpuev_pool_new(&pool, 0));
    for (int i = 0; i < COUNT(pooled); i++)
        OK(gpuev_pool_record(pool, idle.handle, &pooled[i]));
    HOLDS(gpuev_event_native(pooled[0]) != NULL); /* so the pool cannot keep it */

    gpuev_event *finished = recorded(&idle, 0), *pending = held(&busy, 0);
    OK(gpuev_queue_add(queue, finished, NULL));
    OK(gpuev_queue_add_stream(queue, idle.handle, 0, NULL));
    OK(gpuev_queue_add(queue, pending, &busy));
    gpuev_event_free(finished);

    pthread_t blocked = spawn(block, &blocker);
    sleep_ns(150 * MS);
    pthread_t witness = spawn(destroy_raw, native);
    sleep_ns(50 * MS);

    for (int i = 0; i < 2; i++)
        OK(drain_one(queue).status);
    GIVES(gpuev_event_wait(pending, MS), GPUEV_PENDING);
    gpuev_event_free(pending);
    EQUAL(gpuev_queue_forget(queue, &busy), 1);
    for (int i = 0; i < COUNT(pooled); i++)
        gpuev_event_free(pooled[i]);
    HOLDS(!blocker_returned && stream_last(&busy) == 0);
    HOLDS(blocker == CONTEXT_SYNC || !witness_returned);

    stream_release_to(&busy, 1);
    join(blocked);
    join(witness);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
}

static gpuev_event *stalled;
static struct stream waiting;
static atomic_bool stream_wait_returned;

static void *record_stalled(void *unused)
{
    OK(gpuev_event_record(stalled, busy.handle));
    witness_returned = true;
    return unused;
}

static void *make_stream_wait(void *unused)
{
    OK(gpuev_stream_wait(waiting.handle, stalled));
    stream_wait_returned = true;
    return unused;
}

TEST(only_a_stream_wait_waits_for_a_stalled_record)
{
    enum blocker blocker = PAGEABLE_COPY;
    gpuev_completion done;
    gpuev_queue *queue;
    size_t count;
    int64_t ns;

    waiting = start();
    busy = stream_new();
    stalled = recorded(&waiting, GPUEV_TIMING);

    gpuev_event *other = recorded(&waiting, GPUEV_TIMING);
    OK(gpuev_wait_all((gpuev_event *[]){stalled, other}, 2, AMPLE_NS));
    OK(gpuev_queue_new(&queue));
    CU(cuMemAlloc_v2(&device_memory, 1 << 20));
    stream_hold(&busy);

    uint64_t id = gpuev_event_record_id(stalled);
    pthread_t blocked = spawn(block, &blocker);
    sleep_ns(150 * MS);
    pthread_t recorder = spawn(record_stalled, NULL);
    while (gpuev_event_record_id(stalled) == id)
        sleep_ns(MS);

    GIVES(gpuev_event_query(stalled), GPUEV_PENDING);
    GIVES(gpuev_event_elapsed(stalled, other, &ns), GPUEV_PENDING);
    GIVES(gpuev_event_elapsed(other, stalled, &ns), GPUEV_PENDING);
    OK(gpuev_queue_add(queue, stalled, NULL));
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, MS), GPUEV_PENDING);
    GIVES(gpuev_event_wait(stalled, MS), GPUEV_PENDING);
    SAYS("the work has been pending for at least"); /* and not the earlier record's stream or age */
    GIVES(gpuev_stream_sync(busy.handle, 0, 0), GPUEV_PENDING);

    /* The driver still has the earlier record, which has finished. */
    pthread_t waiter = spawn(make_stream_wait, NULL);
    sleep_ns(30 * MS);
    HOLDS(!witness_returned && !stream_wait_returned);
    stream_release(&busy);
    join(blocked);
    join(recorder);
    join(waiter);
    OK(drain_one(queue).status);
    gpuev_queue_free(queue);
    gpuev_event_free(stalled);
    gpuev_event_free(other);
}

TEST(warm_stream_sync_keeps_its_timeout_beside_a_pageable_copy)
{
    enum blocker blocker = PAGEABLE_COPY;

    waiting = start();
    busy = stream_new();
    CU(cuMemAlloc_v2(&device_memory, 1 << 20));
    stream_hold(&waiting);
    stream_hold(&busy);
    /* Long enough for a starved helper to make the event that the later syncs need. */
    GIVES(gpuev_stream_sync(waiting.handle, 0, 300 * MS), GPUEV_PENDING);

    pthread_t blocked = spawn(block, &blocker);
    sleep_ns(150 * MS);
    GIVES(gpuev_stream_sync(waiting.handle, 0, 300 * MS), GPUEV_PENDING);
    pthread_t releaser = release_soon(&waiting);
    OK(gpuev_stream_sync(waiting.handle, 0, GPUEV_FOREVER));
    HOLDS(!blocker_returned);
    stream_release(&busy);
    join(blocked);
    join(releaser);
}

TEST_CASES(ON_FAKE, what_a_drain_leaves_does_not_pile_up, 2)
{
    struct stream stream = start();
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    for (int i = 0; i < 100; i++) {
        gpuev__cu_event native;
        gpuev_event *event;

        if (variant) {
            CU(cuEventCreate(&native, 0));
            OK(gpuev_event_adopt(&event, native, 0));
        } else {
            event = recorded(&stream, 0);
        }
        EQUAL(fake->live_events(), 1);
        OK(gpuev_queue_add(queue, event, NULL));
        gpuev_event_free(event);
        OK(drain_one(queue).status);
    }
    gpuev_queue_free(queue);
    EQUAL(fake->live_events() + heap_blocks(), 0);
}

TEST_CASES(ON_FAKE, next_free_or_release_destroys_what_a_drain_left, 2)
{
    struct stream stream = start();
    gpuev_event *drained = recorded(&stream, 0), *other = new_event(0);
    gpuev_queue *queue;

    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, drained, NULL));
    gpuev_event_free(drained);
    OK(drain_one(queue).status);
    if (variant) {
        OK(gpuev_device_release(0));
        EQUAL(fake->live_events(), 1);
    }
    gpuev_event_free(other);
    EQUAL(fake->live_events(), 0);
    gpuev_queue_free(queue);
}
