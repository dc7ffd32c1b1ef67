/* SPDX-License-Identifier: MIT */
/* Waiting on the host for a whole device. */
#include "../support/stall.h"

static int64_t limit_ns; /* of a sync that must end */

/* Odd cases have no timeout. Those from 2 on have a driver that cannot mark a whole context. */
enum { KINDS = 2 + 2 * CAN_HIDE };

static void choose_kind(int variant)
{
    limit_ns = variant % 2 ? GPUEV_FOREVER : AMPLE_NS;
    if (variant >= 2)
        hide_from_gpuev("cuCtxRecordEvent");
}

static void expect_wait_for(struct stream *stream, int device)
{
    GIVES(gpuev_device_sync(device, 0, 0), GPUEV_PENDING);

    pthread_t releaser = release_soon(stream);
    OK(gpuev_device_sync(device, 0, limit_ns));
    EQUAL(stream_last(stream), stream->launched);
    join(releaser);
}

static struct stream foreign;

static void hold_in_own_stream(int index)
{
    (void)index;
    gpu_start(0);
    stream_hold(&foreign);
}

TEST_CASES(ON_BOTH, device_sync_covers_destroyed_streams_and_ended_threads, KINDS)
{
    choose_kind(variant);

    struct stream stream = start();
    foreign = stream_wrap(GPUEV_STREAM_PER_THREAD);
    OK(gpuev_device_sync(0, GPUEV_FRUGAL, limit_ns));
    stream_hold(&stream);
    CU(cuStreamDestroy_v2(stream.handle));
    expect_wait_for(&stream, 0);
    in_threads(1, hold_in_own_stream);
    expect_wait_for(&foreign, GPUEV_DEVICE_CURRENT);
    HOLDS(!fake || (fake->calls(CALL_cuCtxRecordEvent) > 0) == (variant < 2));
}

TEST(device_sync_starts_no_driver_and_makes_no_context)
{
    for (int round = 0; round < 2; round++) {
        for (int64_t timeout_ns = -1; timeout_ns <= 1; timeout_ns++) {
            OK(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, timeout_ns));
            OK(gpuev_device_sync(0, 0, timeout_ns));
        }
        EQUAL(gpuev_probe(GPUEV_PASSIVE), round ? GPUEV_STATE_READY : GPUEV_STATE_UNINITIALIZED);
        CU(cuInit(0));
    }
    HOLDS(!primary_is_active(0) && !current_context());
}

TEST(device_sync_checks_its_arguments)
{
    gpuev__cu_context context = gpu_start(0);

    GIVES(gpuev_device_sync(0, GPUEV_TIMING, 0), GPUEV_ERR_INVALID);
    SAYS("gpuev_device_sync");
    GIVES(gpuev_device_sync(-7, 0, GPUEV_FOREVER), GPUEV_ERR_INVALID);
    GIVES(gpuev_device_sync(gpuev_device_count(0), 0, GPUEV_FOREVER), GPUEV_ERR_INVALID);
    GIVES(gpuev_device_sync(gpuev_device_count(0), 0, AMPLE_NS), GPUEV_ERR_INVALID);
    OK(gpuev_device_sync(GPUEV_DEVICE_HOST, 0, 0));
    OK(gpuev_device_sync(0, GPUEV_CUDA | GPUEV_REQUIRE_GPU | GPUEV_PASSIVE, AMPLE_NS));
    HOLDS(current_context() == context);
}

TEST_CASES(ON_BOTH, ordinal_means_the_primary_context_and_the_threads_own, KINDS)
{
    gpuev__cu_context own;

    choose_kind(variant);

    struct stream primary = start();
    CU(cuCtxCreate_v2(&own, 0, 0));

    struct stream stream = stream_new();
    stream_hold(&stream);
    expect_wait_for(&stream, 0);
    stream_hold(&stream);
    expect_wait_for(&stream, GPUEV_DEVICE_CURRENT);

    gpu_start(0);
    stream_hold(&primary);
    CU(cuCtxSetCurrent(own));
    OK(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, limit_ns));
    expect_wait_for(&primary, 0);
    HOLDS(current_context() == own);
}

TEST_CASES(ON_FAKE, ordinal_means_no_other_device, KINDS)
{
    choose_kind(variant);

    struct stream first = start();
    stream_hold(&first);
    OK(gpuev_device_sync(1, 0, limit_ns));
    HOLDS(!primary_is_active(1));

    gpuev__cu_context second = gpu_start(1);
    OK(gpuev_device_sync(1, 0, limit_ns));
    OK(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, limit_ns));
    expect_wait_for(&first, 0);
    HOLDS(current_context() == second);
    EQUAL(fake->context_depth(), 1);
}

TEST_CASES(ON_BOTH, current_device_with_no_context_is_as_a_default_stream, KINDS)
{
    gpuev__cu_context other;

    choose_kind(variant);

    struct stream stream = start();
    stream_hold(&stream);
    CU(cuCtxSetCurrent(NULL));
    expect_wait_for(&stream, GPUEV_DEVICE_CURRENT);
    HOLDS(!current_context());

    /* Once gpuev has seen another context, the thread could mean either. */
    CU(cuCtxCreate_v2(&other, 0, 0));
    OK(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, limit_ns));
    CU(cuCtxSetCurrent(NULL));
    GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, limit_ns), GPUEV_ERR_CONTEXT);
    OK(gpuev_device_sync(0, 0, limit_ns));
}

TEST_CASES(ON_BOTH, device_sync_fails_in_a_capture_as_cudas_does, KINDS)
{
    enum { RELAXED = 2 };
    struct CUgraph_st *graph;

    choose_kind(variant);

    struct stream stream = start();
    CU(cuStreamBeginCapture_v2(stream.handle, RELAXED));
    stream_run(&stream, 0);
    GIVES(gpuev_device_sync(0, 0, limit_ns), GPUEV_ERR_CAPTURED);
    EQUAL(gpuev_last_driver_code(), 900);
    EQUAL(cu.cuStreamEndCapture(stream.handle, &graph), 901);
    OK(gpuev_device_sync(0, 0, limit_ns));
}

TEST_CASES(ON_BOTH, device_sync_reports_a_fault_and_survives_a_reset, KINDS)
{
    choose_kind(variant);
    for (int round = 0; round < 2; round++) {
        struct stream stream = start();

        stream_hold(&stream);
        expect_wait_for(&stream, 0);
        CU(cuDevicePrimaryCtxReset_v2(0));
        GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, limit_ns), GPUEV_ERR_LOST);
        CU(cuCtxSetCurrent(NULL));
        OK(gpuev_device_sync(0, 0, limit_ns));
        HOLDS(!primary_is_active(0));
    }

    struct stream stream = start();
    stream_fault(&stream);

    pthread_t releaser = release_soon(&stream);
    for (int i = 0; i < 2; i++) {
        GIVES(gpuev_device_sync(0, 0, limit_ns), GPUEV_ERR_DRIVER);
        EQUAL(gpuev_last_driver_code(), 700);
    }
    join(releaser);
}

TEST_CASES(ON_BOTH, old_drivers_device_sync_keeps_its_timeout_too, 2 * CAN_HIDE)
{
    hide_from_gpuev("cuCtxRecordEvent");
    gpu_start(0);

    struct stream *hung = stall_prepare(variant ? FULL_ON_LEGACY : FREE_ON_OTHER);
    stall_begin();
    for (int i = 0; i < 2; i++)
        GIVES(gpuev_device_sync(0, 0, 25 * MS), GPUEV_PENDING);
    stall_end();
    OK(gpuev_device_sync(0, 0, AMPLE_NS));
    EQUAL(stream_last(hung), hung->launched);
}

/* ZLUDA exports calls that it lacks. */
TEST_CASES(ON_FAKE, device_sync_falls_back_if_the_driver_declines_to_mark, 2)
{
    struct stream stream = start();

    choose_kind(variant);
    fake->fail_all(CALL_cuCtxRecordEvent, 801);
    stream_hold(&stream);
    expect_wait_for(&stream, 0);
}

static struct stream later, captured;

/* At each call that waits, which in a device sync can only be the one for the side effects. */
static void add_work_and_begin_a_capture(enum fake_call call, bool after)
{
    if (after || (call != CALL_cuEventSynchronize && call != CALL_cuCtxSynchronize))
        return;
    stream_hold(&later);
    CU(cuStreamBeginCapture_v2(captured.handle, 0));
}

FAKE_TEST(device_syncs_last_call_meets_neither_later_work_nor_a_new_capture)
{
    struct stream stream = start();
    struct CUgraph_st *graph;

    later = stream_new();
    captured = stream_new();
    stream_run(&stream, 5 * MS);
    fake->set_hook(add_work_and_begin_a_capture);
    OK(gpuev_device_sync(0, 0, AMPLE_NS));
    EQUAL(later.launched, 0);
    OK(gpuev_device_sync(0, 0, GPUEV_FOREVER));
    EQUAL(later.launched, 1);
    CU(cuStreamEndCapture(captured.handle, &graph));
}

/* The reset waits for the kernel, as the helper does, and both then go on at once. */
TEST_CASES(ON_BOTH, reset_may_follow_an_old_drivers_device_sync_that_timed_out, CAN_HIDE)
{
    hide_from_gpuev("cuCtxRecordEvent");
    for (int round = 0; round < 5; round++) {
        struct stream stream = start();

        stream_run(&stream, (fake ? AMPLE_NS : 200 * MS));
        GIVES(gpuev_device_sync(0, 0, MS), GPUEV_PENDING);
        CU(cuDevicePrimaryCtxReset_v2(0));
        stream = start();
        stream_run(&stream, MS);
        OK(gpuev_device_sync(0, 0, GPUEV_FOREVER));
        EQUAL(stream_last(&stream), 1);
    }
}
