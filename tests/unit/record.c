/* SPDX-License-Identifier: MIT */
/* Recording, querying and syncing. */
#include "../support/harness.h"

TEST(event_follows_its_latest_record)
{
    struct stream stream = start();
    gpuev_event *event = new_event(0);

    for (int i = 0; i < 3; i++) {
        uint32_t number = stream_hold(&stream);

        OK(gpuev_event_record(event, stream.handle));
        GIVES(gpuev_event_query(event), GPUEV_PENDING);
        stream_release(&stream);
        OK(gpuev_event_sync(event));
        EQUAL(stream_last(&stream), number);
        OK(gpuev_event_query(event));
    }
    gpuev_event_free(event);
}

TEST_CASES(ON_BOTH, sync_lasts_as_long_as_the_work, 2)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, variant ? GPUEV_BLOCKING_SYNC : 0);
    pthread_t releaser = release_soon(&stream);

    OK(gpuev_event_sync(event));
    EQUAL(stream_last(&stream), 1);
    join(releaser);
    gpuev_event_free(event);
}

TEST(later_work_does_not_delay_an_event)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);

    stream_hold(&stream);
    stream_release_to(&stream, 1);
    OK(gpuev_event_sync(event));
    EQUAL(stream_last(&stream), 1);
    stream_finish(&stream);
    gpuev_event_free(event);
}

TEST_CASES(ON_BOTH, default_streams_can_be_recorded, 3)
{
    gpu_start(0);

    struct stream stream = stream_wrap((gpuev__cu_stream)(uintptr_t)variant);
    gpuev_event *event = held(&stream, 0);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_sync(event));
    EQUAL(stream_last(&stream), 1);
    gpuev_event_free(event);
}

TEST(polling_alone_makes_copied_data_visible)
{
    enum { SIZE = 1 << 20 };
    struct stream stream = start();
    unsigned long long device;
    char *host;
    gpuev_status status;

    CU(cuMemHostAlloc((void **)&host, (size_t)2 * SIZE, 0));
    CU(cuMemAlloc_v2(&device, SIZE));
    memset(host, 7, SIZE);
    memset(host + SIZE, 0, SIZE);
    stream_run(&stream, 2 * MS);
    CU(cuMemcpyAsync(device, (uintptr_t)host, SIZE, stream.handle));
    CU(cuMemcpyAsync((uintptr_t)(host + SIZE), device, SIZE, stream.handle));

    gpuev_event *event = recorded(&stream, 0);
    while ((status = gpuev_event_query(event)) == GPUEV_PENDING)
        continue;
    OK(status);
    HOLDS(memcmp(host, host + SIZE, SIZE) == 0);
    gpuev_event_free(event);
}

static int compare_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(uint64_t));
}

TEST(each_record_has_a_new_id)
{
    struct stream stream = start();
    gpuev_event *events[] = {new_event(0), new_event(0)};
    uint64_t ids[501] = {0};

    for (int i = 1; i < COUNT(ids); i++) {
        OK(gpuev_event_record(events[i % 3 == 0], stream.handle));
        ids[i] = gpuev_event_record_id(events[i % 3 == 0]);
    }
    qsort(ids, COUNT(ids), sizeof ids[0], compare_ids);
    for (int i = 1; i < COUNT(ids); i++)
        HOLDS(ids[i] != ids[i - 1]);
    gpuev_event_free(events[0]);
    gpuev_event_free(events[1]);
}

TEST_CASES(ON_BOTH, failed_record_sticks_until_one_succeeds, 2)
{
    struct stream stream = start();
    gpuev_event *event = recorded(&stream, variant ? CUDA_ONLY(GPUEV_EXTERNAL) : 0);
    gpuev__cu_context other;

    OK(gpuev_event_sync(event));
    GIVES(gpuev_event_record(event, GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    expect_failure(event, GPUEV_ERR_INVALID, 0);

    CU(cuCtxCreate_v2(&other, 0, 0));
    GIVES(gpuev_event_record(event, stream_new().handle), GPUEV_ERR_CONTEXT);
    expect_failure(event, GPUEV_ERR_CONTEXT, 400);
    GIVES(gpuev_stream_wait(stream.handle, event), GPUEV_ERR_CONTEXT);

    OK(gpuev_event_record(event, stream.handle));
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
}

FAKE_TEST(failing_query_is_an_error_and_is_not_remembered)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);

    fake->fail_all(CALL_cuEventQuery, 999);
    GIVES(gpuev_event_query(event), GPUEV_ERR_DRIVER);
    fake->fail_all(CALL_cuEventQuery, 0);
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    gpuev_event_free(event);
}

FAKE_TEST(completion_is_remembered_and_nothing_is_allocated)
{
    struct stream stream = start();
    gpuev_event *event = new_event(0);
    long allocations = heap_allocations();

    stream_run(&stream, MS);
    OK(gpuev_event_record(event, stream.handle));
    OK(gpuev_event_wait(event, AMPLE_NS));

    long calls = fake->calls(ANY_CALL);
    OK(gpuev_event_query(event));
    OK(gpuev_event_sync(event));
    OK(gpuev_wait_all(&event, 1, 0));
    OK(gpuev_stream_wait(stream.handle, event));
    EQUAL(fake->calls(ANY_CALL), calls);
    EQUAL(heap_allocations(), allocations);
    gpuev_event_free(event);
}

static void *sync_and_free(void *event)
{
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
    return NULL;
}

TEST(one_thread_records_while_another_waits_and_frees)
{
    struct stream stream = start();
    pthread_t waiter = spawn(sync_and_free, held(&stream, 0));

    stream_release(&stream);
    join(waiter);
    EQUAL(stream_last(&stream), 1);
    EQUAL(heap_blocks(), 0);
}
