/* SPDX-License-Identifier: MIT */
/* Waiting on the host for an event that someone else owns. */
#include "../support/harness.h"

TEST_CASES(ON_BOTH, native_sync_waits_for_the_record_and_leaves_the_handle, 2)
{
    int64_t limit_ns = variant ? GPUEV_FOREVER : AMPLE_NS;
    struct stream stream = start();
    gpuev__cu_event native;

    OK(gpuev_native_sync(NULL, 0, limit_ns));
    CU(cuEventCreate(&native, 0));
    OK(gpuev_native_sync(native, 0, 0));
    for (int round = 0; round < 3; round++) {
        stream_hold(&stream);
        CU(cuEventRecord(native, stream.handle));
        GIVES(gpuev_native_sync(native, 0, 0), GPUEV_PENDING);
        GIVES(gpuev_native_sync(native, 0, 2 * MS), GPUEV_PENDING);
        SAYS("timeout of 2000000 ns");

        pthread_t releaser = release_soon(&stream);
        OK(gpuev_native_sync(native, round ? 0 : GPUEV_FRUGAL, limit_ns));
        EQUAL(stream_last(&stream), stream.launched);
        join(releaser);
    }
    GIVES(gpuev_native_sync(native, GPUEV_TIMING, 0), GPUEV_ERR_INVALID);
    SAYS("gpuev_native_sync");
    EVENTUALLY(gpuev_device_release(0) == GPUEV_OK && heap_blocks() == 0);
    HOLDS(!fake || (fake->calls(CALL_cuEventSynchronize) + fake->calls(CALL_cuStreamSynchronize)) ==
                       3L * variant);
    CU(cuEventDestroy_v2(native));
}

TEST(native_sync_leaves_another_streams_capture_intact)
{
    struct stream stream = start(), captured = stream_new();
    struct CUgraph_st *graph;
    gpuev__cu_event native;

    CU(cuEventCreate(&native, 0));
    stream_hold(&stream);
    CU(cuEventRecord(native, stream.handle));
    CU(cuStreamBeginCapture_v2(captured.handle, 0));
    GIVES(gpuev_native_sync(native, 0, MS), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_native_sync(native, 0, GPUEV_FOREVER));
    CU(cuStreamEndCapture(captured.handle, &graph));
}

#ifndef TEST_HIP
FAKE_TEST(native_sync_of_finished_work_brings_the_side_effects_unless_it_has_a_timeout)
{
    struct stream stream = start();
    gpuev__cu_event native;

    CU(cuEventCreate(&native, 0));
    CU(cuEventRecord(native, stream.handle));
    EVENTUALLY(cu.cuEventQuery(native) == 0);
    OK(gpuev_native_sync(native, 0, AMPLE_NS));
    EQUAL(fake->calls(CALL_cuEventSynchronize), 0);
    OK(gpuev_native_sync(native, 0, GPUEV_FOREVER));
    EQUAL(fake->calls(CALL_cuEventSynchronize), 1);
}

TEST(native_sync_reports_a_kernels_fault)
{
    struct stream stream = start();
    gpuev__cu_event native;

    CU(cuEventCreate(&native, 0));
    stream_fault(&stream);
    CU(cuEventRecord(native, stream.handle));

    pthread_t releaser = release_soon(&stream);
    GIVES(gpuev_native_sync(native, 0, AMPLE_NS), GPUEV_ERR_DRIVER);
    EQUAL(gpuev_last_driver_code(), 700);
    join(releaser);
}
#endif
