/* SPDX-License-Identifier: MIT */
/* Null events, failed events, and bad arguments. */
#include "../support/harness.h"

/* One way each of having no GPU. */
static void lose_gpu(int way)
{
    if (way == 1)
        setenv("GPUEV_MODE", "off", 1);
    if (way == 2)
        setenv("GPUEV_DRIVER", STUB_DRIVER, 1);
    if (way == 3) {
        open_fake(FAKE_DRIVER);
        fake->fail_all(CALL_cuInit, 100);
    }
}

TEST_CASES(ON_NO_DRIVER, null_event_serves_the_main_job, 4)
{
    gpuev_event *event;
    gpuev_ipc_handle handle;
    int64_t ns;

    lose_gpu(variant);
    OK(gpuev_event_new(&event, 7, GPUEV_TIMING));
    HOLDS(!event);
    SAYS("Remedy");
    OK(gpuev_event_new_recorded(&event, GPUEV_STREAM_LEGACY, 0));
    HOLDS(!event);
    OK(gpuev_event_record(event, NULL));
    OK(gpuev_event_record(event, GPUEV_STREAM_PER_THREAD));
    OK(gpuev_event_query(event));
    OK(gpuev_event_sync(event));
    OK(gpuev_event_wait(event, 0));
    OK(gpuev_stream_wait(NULL, event));
    OK(gpuev_stream_wait_stream(GPUEV_STREAM_HOST, NULL));
    HOLDS(!gpuev_event_native(event) && !gpuev_event_detach(event));
    HOLDS(!gpuev_event_record_id(event) && !gpuev_event_flags(event));
    GIVES(gpuev_event_elapsed(event, event, &ns), GPUEV_ERR_NULL_EVENT);
    GIVES(gpuev_event_export(event, &handle), GPUEV_ERR_NULL_EVENT);
    gpuev_event_free(event);
    EQUAL(heap_allocations(), 0);
}

TEST_CASES(ON_NO_DRIVER, evidence_of_gpu_work_forbids_falling_back, 4)
{
    gpuev_event *event;
    gpuev_ipc_handle handle = {{0}};
    gpuev__cu_stream stream = (gpuev__cu_stream)&handle;

    lose_gpu(variant);
    GIVES(gpuev_event_record(NULL, stream), GPUEV_ERR_NULL_EVENT);
    GIVES(gpuev_event_new_recorded(&event, stream, 0), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_adopt(&event, (gpuev__cu_event)&handle, 0), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_import(&event, &handle, 0, 0), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_stream_wait_stream(NULL, stream), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_stream_wait_stream(stream, NULL), GPUEV_ERR_NO_GPU);
    GIVES(gpuev_event_new(&event, 0, GPUEV_REQUIRE_GPU), GPUEV_ERR_NO_GPU);
    SAYS("Remedy");
}

TEST_CASES(ON_NO_DRIVER, mode_can_forbid_falling_back, 2)
{
    gpuev_event *event;

    setenv("GPUEV_MODE", variant ? "required" : "nonsense", 1);
    GIVES(gpuev_event_new(&event, 0, 0), GPUEV_ERR_NO_GPU);
    OK(gpuev_event_new(&event, GPUEV_DEVICE_HOST, 0));
}

TEST_CASES(ON_BOTH, default_stream_is_live_once_anyone_initialises, 3)
{
    gpuev_event *event;

    if (variant == 1)
        setenv("GPUEV_MODE", "off", 1);
    if (variant == 2) {
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
        EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
        unsetenv("CUDA_VISIBLE_DEVICES");
    }
    OK(gpuev_event_record(NULL, NULL));
    CU(cuInit(0));
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
    OK(gpuev_event_record(NULL, GPUEV_STREAM_HOST));
    if (variant > 0)
        GIVES(gpuev_event_new_recorded(&event, NULL, 0), GPUEV_ERR_NO_GPU);
}

TEST(failed_constructor_leaves_an_event_that_is_never_ready)
{
    gpuev_event *event;
    gpuev_queue *queue;
    gpuev_ipc_handle handle;
    int64_t ns;

    GIVES(gpuev_event_new(&event, 1000, 0), GPUEV_ERR_INVALID);
    SAYS("no device 1000");
    expect_failure(event, GPUEV_ERR_INVALID, 0);
    GIVES(gpuev_event_record(event, GPUEV_STREAM_HOST), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_wait(NULL, event), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_elapsed(event, NULL, &ns), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_elapsed(NULL, event, &ns), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_export(event, &handle), GPUEV_ERR_INVALID);
    OK(gpuev_queue_new(&queue));
    GIVES(gpuev_queue_add(queue, event, NULL), GPUEV_ERR_INVALID);
    EQUAL(gpuev_queue_size(queue), 0);
    HOLDS(!gpuev_event_native(event) && !gpuev_event_detach(event));
    gpuev_event_free(event);
    gpuev_event_free(event);
    gpuev_queue_free(queue);
}

#define INVALID(call) GIVES(call, GPUEV_ERR_INVALID)

TEST_CASES(ON_BOTH, bad_arguments_fail_alike_with_and_without_a_gpu, 2)
{
    static const unsigned bad_flags[] = {
        1, 2, 4, 8, GPUEV_RETRY, 1u << 31, GPUEV_TIMING | GPUEV_INTERPROCESS};
    gpuev_event *event = NULL;
    gpuev_pool *pool;
    gpuev_queue *queue;
    gpuev_ipc_handle handle = {{0}};
    gpuev_completion completion;
    size_t count;

    setenv("GPUEV_MODE", variant ? "off" : "auto", 1);
    for (int i = 0; i < COUNT(bad_flags); i++) {
        INVALID(gpuev_event_new(&event, GPUEV_DEVICE_HOST, bad_flags[i]));
        INVALID(gpuev_event_query(event));
        INVALID(gpuev_event_new_recorded(&event, GPUEV_STREAM_HOST, bad_flags[i]));
        INVALID(gpuev_event_adopt(&event, NULL, bad_flags[i]));
        INVALID(gpuev_event_borrow(&event, NULL, bad_flags[i]));
        INVALID(gpuev_event_import(&event, &handle, 0, bad_flags[i]));
        INVALID(gpuev_pool_new(&pool, bad_flags[i]));
    }
    INVALID(gpuev_event_new(NULL, 0, 0));
    SAYS("gpuev_event_new: out is NULL");
    INVALID(gpuev_event_new(&event, -3, 0));
    INVALID(gpuev_event_new_recorded(NULL, NULL, 0));
    INVALID(gpuev_event_adopt(NULL, NULL, 0));
    INVALID(gpuev_event_elapsed(NULL, NULL, NULL));
    INVALID(gpuev_event_export(NULL, NULL));
    INVALID(gpuev_event_import(&event, NULL, 0, 0));
    INVALID(gpuev_event_import(&event, &handle, GPUEV_DEVICE_HOST, 0));
    INVALID(gpuev_event_import(&event, &handle, 0, GPUEV_TIMING));

    event = NULL;
    INVALID(gpuev_wait_all(NULL, 1, 0));
    INVALID(gpuev_wait_any(NULL, 1, 0, &count));
    INVALID(gpuev_wait_any(&event, 0, 0, &count));
    INVALID(gpuev_wait_any(&event, 1, 0, NULL));

    INVALID(gpuev_pool_new(NULL, 0));
    INVALID(gpuev_pool_new(&pool, GPUEV_INTERPROCESS));
    INVALID(gpuev_pool_new(&pool, GPUEV_EXTERNAL));
    INVALID(gpuev_pool_record(pool, GPUEV_STREAM_HOST, &event));
    INVALID(gpuev_pool_record(pool, NULL, NULL));

    INVALID(gpuev_queue_new(NULL));
    OK(gpuev_queue_new(&queue));
    INVALID(gpuev_queue_add(NULL, NULL, NULL));
    INVALID(gpuev_queue_drain(NULL, &completion, 1, &count, 0));
    INVALID(gpuev_queue_drain(queue, NULL, 1, &count, 0));
    INVALID(gpuev_queue_drain(queue, &completion, 0, &count, 0));
    INVALID(gpuev_queue_drain(queue, &completion, 1, NULL, 0));
    HOLDS(gpuev_queue_fd(NULL) == -1 && !gpuev_queue_size(NULL) && !gpuev_queue_forget(NULL, NULL));
    gpuev_queue_free(queue);
    gpuev_queue_free(NULL);
    gpuev_pool_free(NULL);
    EQUAL(heap_blocks(), 0);
}

static void expect_syncs_give(unsigned flags, gpuev_status status)
{
    gpuev_event *event;

    GIVES(gpuev_stream_sync(NULL, flags, GPUEV_FOREVER), status);
    GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, flags, MS), status);
    GIVES(gpuev_stream_wait_stream_for(flags, NULL, GPUEV_STREAM_PER_THREAD), status);
    GIVES(gpuev_sync_begin(&event, NULL, flags, 0), status);
    GIVES(gpuev_event_query(event), status);
    OK(gpuev_stream_sync(GPUEV_STREAM_HOST, flags, 0));
    OK(gpuev_native_sync(NULL, flags, 0));
}

TEST_CASES(ON_NO_DRIVER, syncs_obey_the_mode_and_the_flags, 4)
{
    static const char *const modes[] = {"auto", "off", "required", "requierd"};

    setenv("GPUEV_MODE", modes[variant], 1);
    expect_syncs_give(GPUEV_PASSIVE, variant < 2 ? GPUEV_OK : GPUEV_ERR_NO_GPU);
    expect_syncs_give(GPUEV_REQUIRE_GPU, GPUEV_ERR_NO_GPU);
}

TEST(driver_that_nobody_has_started_is_no_failure_for_a_sync)
{
    setenv("GPUEV_MODE", "required", 1);
    expect_syncs_give(GPUEV_REQUIRE_GPU, GPUEV_OK);
    EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
}
