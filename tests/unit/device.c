/* SPDX-License-Identifier: MIT */
/* Saying which device a default stream is of, and which vendor. */
#include "../support/harness.h"

static const unsigned constant_flag = GPUEV_ON_DEVICE(254);

TEST(device_flag_is_checked_with_or_without_a_stream)
{
    static const int64_t bad[] = {-1, -2, 255, 256, 65535, INT32_MAX, INT32_MIN, INT64_C(1) << 32};
    struct stream stream = start();
    gpuev_event *event;
    gpuev_pool *pool;
    int next = 0;

    EQUAL(GPUEV_ON_DEVICE(next++), 1u << 16);
    HOLDS(next == 1 && constant_flag == 0xffu << 16);
    for (int i = 0; i < COUNT(bad); i++) {
        GIVES(gpuev_stream_sync(stream.handle, GPUEV_ON_DEVICE(bad[i]), 0), GPUEV_ERR_INVALID);
        SAYS("GPUEV_ON_DEVICE");
        GIVES(gpuev_pool_new(&pool, GPUEV_ON_DEVICE(bad[i])), GPUEV_ERR_INVALID);
    }
    GIVES(gpuev_event_new(&event, 0, GPUEV_ON_DEVICE(0)), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_new_recorded(&event, NULL, constant_flag), GPUEV_ERR_INVALID);
    SAYS("no device 254");
    GIVES(gpuev_stream_sync(NULL, constant_flag, 0), GPUEV_ERR_INVALID);

    /* An explicit stream ignores the device. */
    OK(gpuev_event_new_recorded(&event, stream.handle, constant_flag));
    OK(gpuev_stream_wait_for(constant_flag, stream.handle, event));
    OK(gpuev_stream_sync(stream.handle, constant_flag, AMPLE_NS));
    OK(gpuev_event_sync(event));
    GIVES(gpuev_stream_wait_for(constant_flag, NULL, event), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_wait_for(GPUEV_TIMING, NULL, NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_record_for(constant_flag, event, NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_query(event), GPUEV_ERR_INVALID);
    gpuev_event_free(event);
}

static int traced_device = -9;

static void note_device(const gpuev_trace *notice, void *user)
{
    (void)user;
    HOLDS(traced_device == -9 || notice->device == traced_device);
    traced_device = notice->device;
}

/* The work is on the last device. With a single GPU, the other context is on that too. */
static struct stream hold_work_elsewhere(int *device)
{
    gpuev__cu_context other;

    *device = (gpuev_device_count)(CUDA_ONLY(true) ? GPUEV_CUDA : GPUEV_HIP) - 1;
    gpu_start(*device);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    if (*device > 0)
        gpu_start(0);
    else if (CUDA_ONLY(true))
        CU(cuCtxCreate_v2(&other, 0, 0));
    return stream;
}

TEST(every_call_finds_the_named_devices_default_stream)
{
    gpuev_event *events[4];
    gpuev_completion done;
    gpuev_queue *queue;
    gpuev_pool *pool;
    size_t index;
    int device;

    struct stream stream = hold_work_elsewhere(&device);
    unsigned flag = GPUEV_ON_DEVICE(device);
    gpuev__cu_context current = current_context();

    OK(gpuev_stream_sync(NULL, 0, 0));
    gpuev_trace_set(note_device, NULL);
    GIVES(gpuev_stream_sync(NULL, flag, 0), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(NULL, flag, MS), GPUEV_PENDING);
    OK(gpuev_event_new_recorded(&events[0], NULL, flag));
    OK(gpuev_event_new(&events[1], device, 0));
    OK(gpuev_event_record_for(flag, events[1], GPUEV_STREAM_LEGACY));
    OK(gpuev_pool_new(&pool, flag));
    OK(gpuev_pool_record(pool, NULL, &events[2]));
    gpuev_pool_free(pool);
    OK(gpuev_pool_new(&pool, GPUEV_ON_DEVICE(252)));
    OK(gpuev_pool_record_for(flag, pool, NULL, &events[3]));
    gpuev_pool_free(pool);
    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add_stream(queue, NULL, flag, NULL));
    GIVES(gpuev_wait_any(events, COUNT(events), 5 * MS, &index), GPUEV_PENDING);
    GIVES(gpuev_queue_drain(queue, &done, 1, &index, 0), GPUEV_PENDING);
    HOLDS(current_context() == current && traced_device == device);

    stream_release(&stream);
    OK(gpuev_wait_all(events, COUNT(events), AMPLE_NS));
    OK(drain_one(queue).status);
    for (int i = 0; i < COUNT(events); i++)
        gpuev_event_free(events[i]);
    gpuev_queue_free(queue);
}

TEST_CASES(ON_BOTH, named_devices_default_stream_is_the_one_that_waits, 2)
{
    int device = (gpuev_device_count)(CUDA_ONLY(true) ? GPUEV_CUDA : GPUEV_HIP) - 1;
    struct stream stream = start();
    gpuev__cu_context current = current_context();
    gpuev_event *event;

    OK(gpuev_event_new(&event, device, 0));
    gpuev_event_free(event);
    event = held(&stream, 0);
    OK(variant ? gpuev_stream_wait_for(GPUEV_ON_DEVICE(device), NULL, event)
               : gpuev_stream_wait_stream_for(GPUEV_ON_DEVICE(device), NULL, stream.handle));
    HOLDS(current_context() == current);
    GIVES(gpuev_stream_sync(NULL, GPUEV_ON_DEVICE(device), 5 * MS), GPUEV_PENDING);
    if (device > 0)
        OK(gpuev_stream_sync(NULL, 0, AMPLE_NS));
    stream_release(&stream);
    OK(gpuev_stream_sync(NULL, GPUEV_ON_DEVICE(device), AMPLE_NS));
    gpuev_event_free(event);
}

#ifndef TEST_HIP
FAKE_TEST(named_device_gets_a_context_only_where_its_later_work_needs_one)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0), *other;

    OK(gpuev_stream_sync(NULL, GPUEV_ON_DEVICE(1), GPUEV_FOREVER));
    GIVES(gpuev_event_new_recorded(&other, NULL, GPUEV_ON_DEVICE(1) | GPUEV_PASSIVE),
          GPUEV_ERR_CONTEXT);
    SAYS("device 1 has no context");
    other = new_event(0);
    GIVES(gpuev_event_record_for(GPUEV_ON_DEVICE(1), other, NULL), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_stream_wait_stream_for(GPUEV_ON_DEVICE(1), NULL, stream.handle), GPUEV_ERR_CONTEXT);
    HOLDS(!primary_is_active(1));

    CU(cuCtxSetCurrent(NULL));
    OK(gpuev_stream_wait_for(GPUEV_ON_DEVICE(1), NULL, event));
    GIVES(gpuev_stream_sync(NULL, GPUEV_ON_DEVICE(1), 0), GPUEV_PENDING);
    GIVES(gpuev_event_record_for(GPUEV_ON_DEVICE(1), other, NULL), GPUEV_ERR_CONTEXT);
    HOLDS(!current_context());
    gpuev_event_free(event);
    gpuev_event_free(other);
}

TEST(vendor_that_a_call_names_must_be_the_events_and_the_pools)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, GPUEV_CUDA), *made;
    gpuev_pool *pools[2];

    EQUAL(gpuev_event_flags(event), 0);
    OK(gpuev_stream_wait_for(GPUEV_CUDA, NULL, event));
    GIVES(gpuev_stream_wait_for(GPUEV_HIP, NULL, event), GPUEV_ERR_INVALID);
    SAYS("the stream is HIP's and the event CUDA's");
    GIVES(gpuev_event_new(&made, 0, GPUEV_CUDA | GPUEV_HIP), GPUEV_ERR_INVALID);
    EQUAL(gpuev_probe(GPUEV_CUDA | GPUEV_HIP), GPUEV_STATE_MISCONFIGURED);
    HOLDS(gpuev_available(GPUEV_CUDA) &&
          gpuev_driver_version_for(GPUEV_CUDA) == gpuev_driver_version());

    OK(gpuev_pool_new(&pools[0], GPUEV_HIP));
    OK(gpuev_pool_new(&pools[1], GPUEV_CUDA));
    GIVES(gpuev_pool_record_for(GPUEV_CUDA, pools[0], NULL, &made), GPUEV_ERR_INVALID);
    GIVES(gpuev_pool_record_for(GPUEV_HIP, pools[1], NULL, &made), GPUEV_ERR_INVALID);
    SAYS("different vendors");
    OK(gpuev_pool_record_for(GPUEV_CUDA, pools[1], stream.handle, &made));
    GIVES(gpuev_event_query(made), GPUEV_PENDING);

    /* The null event considers the named vendor's work alone. */
    GIVES(gpuev_event_record_for(GPUEV_CUDA, NULL, NULL), GPUEV_ERR_NULL_EVENT);
    OK(gpuev_event_record_for(GPUEV_HIP, NULL, NULL));
    stream_finish(&stream);
    OK(gpuev_stream_wait_for(GPUEV_HIP, GPUEV_STREAM_HOST, event));
    gpuev_event_free(event);
    gpuev_event_free(made);
    gpuev_pool_free(pools[0]);
    gpuev_pool_free(pools[1]);
}

TEST_CASES(ON_BOTH, trace_has_no_device_for_a_host_or_borrowed_event, 2)
{
    gpuev__cu_event native;
    gpuev_event *event;

    start();
    CU(cuEventCreate(&native, 0));
    gpuev_trace_set(note_device, NULL);
    OK(variant
           ? gpuev_event_borrow(&event, native, 0)
           : gpuev_event_new_recorded(&event, GPUEV_STREAM_HOST, GPUEV_TIMING | GPUEV_HOST_CLOCK));
    gpuev_event_free(event);
    EQUAL(traced_device, -1);
}
#endif
