/* SPDX-License-Identifier: MIT */
/* Waiting on the host for a stream. */
#include "../support/harness.h"

#include <stdatomic.h>

static struct stream stream;

/* What a sync keeps must not outlive a test. */
static void release_and_expect_nothing_kept(void)
{
    OK(gpuev_device_release(0));
    EQUAL(heap_blocks(), 0);
    HOLDS(!fake || fake->live_events() == 0);
}

TEST_CASES(ON_BOTH, stream_sync_waits_for_the_work, 6)
{
    static const gpuev__cu_stream defaults[] = {NULL, GPUEV_STREAM_LEGACY, GPUEV_STREAM_PER_THREAD};
    unsigned flags = variant % 2 ? GPUEV_FRUGAL : 0;

    stream = start();
    if (variant >= 3)
        stream.handle = defaults[variant - 3];
    OK(gpuev_stream_sync(stream.handle, flags, 0));
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(stream.handle, flags, 0), GPUEV_PENDING);
    SAYS(variant < 3 ? "on stream 0x" : variant < 5 ? "the default stream" : "per-thread default");
    EQUAL(heap_allocations(), 0);

    int64_t began_ns = now_ns();
    GIVES(gpuev_stream_sync(stream.handle, flags, 3 * MS), GPUEV_PENDING);
    HOLDS(now_ns() - began_ns >= 3 * MS);
    SAYS("timeout of 3000000 ns");

    pthread_t releaser = release_soon(&stream);
    OK(gpuev_stream_sync(stream.handle, flags, variant == 2 ? AMPLE_NS : GPUEV_FOREVER));
    EQUAL(stream_last(&stream), 1);
    join(releaser);
    release_and_expect_nothing_kept();
}

TEST(legacy_streams_sync_covers_the_blocking_streams)
{
    stream = start();
    CU(cuStreamCreate(&stream.handle, 0));
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(NULL, 0, 5 * MS), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_stream_sync(NULL, 0, AMPLE_NS));
    EQUAL(stream_last(&stream), 1);
}

TEST(stream_sync_checks_its_flags)
{
    static const unsigned bad[] = {1, GPUEV_TIMING, GPUEV_WHOLE_DEVICE, GPUEV_RETRY};

    for (int i = 0; i < COUNT(bad); i++) {
        GIVES(gpuev_stream_sync(GPUEV_STREAM_HOST, bad[i], 0), GPUEV_ERR_INVALID);
        SAYS("gpuev_stream_sync");
    }
    OK(gpuev_stream_sync(GPUEV_STREAM_HOST, GPUEV_FRUGAL | GPUEV_PASSIVE | GPUEV_REQUIRE_GPU,
                         GPUEV_FOREVER));
}

TEST(stream_sync_starts_no_driver)
{
    OK(gpuev_stream_sync(NULL, 0, GPUEV_FOREVER));
    EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    GIVES(gpuev_stream_sync((gpuev__cu_stream)&stream, 0, 0), GPUEV_ERR_NO_GPU);
}

/* It holds each later kernel, and releases the first one once the sync has made its record. */
static atomic_int waits_begun;

static void count_waits(const gpuev_trace *notice, void *user)
{
    (void)user;
    waits_begun += notice->kind == GPUEV_TRACE_WAIT_BEGIN;
}

static void feed_or_sync(int index)
{
    gpu_start(0);
    if (index == 0) {
        OK(gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER));
        EQUAL(stream_last(&stream), 1);
        GIVES(gpuev_stream_sync(stream.handle, 0, 10 * MS), GPUEV_PENDING);
        return;
    }
    while (waits_begun == 0)
        sleep_ns(MS);
    stream_hold(&stream);
    stream_release_to(&stream, 1);
    for (int i = 0; i < 30; i++, sleep_ns(MS))
        stream_hold(&stream);
}

TEST(stream_sync_does_not_wait_for_what_another_thread_adds)
{
    stream = start();
    stream_hold(&stream);
    gpuev_trace_set(count_waits, NULL);
    in_threads(2, feed_or_sync);
    stream_finish(&stream);
}

enum { SYNCING_THREADS = 40 };

static void sync_or_release(int index)
{
    if (index < SYNCING_THREADS) {
        OK(gpuev_stream_sync(stream.handle, 0, index % 2 ? GPUEV_FOREVER : AMPLE_NS));
        EQUAL(stream_last(&stream), stream.launched);
        return;
    }
    while (waits_begun < SYNCING_THREADS)
        sleep_ns(MS);
    stream_release(&stream);
}

TEST(many_threads_sync_one_stream_and_a_warm_sync_makes_no_event)
{
    stream = start();
    gpuev_trace_set(count_waits, NULL);
    for (int round = 0; round < 3; round++) {
        waits_begun = 0;
        stream_hold(&stream);
        in_threads(SYNCING_THREADS + 1, sync_or_release);
        HOLDS(heap_blocks() > 0 && heap_allocations() <= SYNCING_THREADS);
    }
    release_and_expect_nothing_kept();
}

TEST(stream_sync_leaves_a_capture_intact)
{
    struct stream other = start();
    struct CUgraph_st *graph;

    stream = stream_new();
    CU(cuStreamCreate(&stream.handle, 0));
    stream_hold(&other);
    CU(cuStreamBeginCapture_v2(stream.handle, 0));
    stream_run(&stream, 0);
    for (int64_t timeout_ns = -AMPLE_NS; timeout_ns <= AMPLE_NS; timeout_ns += AMPLE_NS) {
        GIVES(gpuev_stream_sync(stream.handle, 0, timeout_ns), GPUEV_ERR_CAPTURED);
        SAYS("capture");
        GIVES(gpuev_stream_sync(NULL, 0, timeout_ns), GPUEV_ERR_CAPTURED);
    }
    GIVES(gpuev_stream_sync(other.handle, 0, MS), GPUEV_PENDING);

    pthread_t releaser = release_soon(&other);
    for (int i = 0; i < 2; i++)
        OK(gpuev_stream_sync(other.handle, 0, GPUEV_FOREVER));
    join(releaser);
    CU(cuStreamEndCapture(stream.handle, &graph));
}

/* ---- Contexts, which HIP does not have ---- */
#ifndef TEST_HIP

static gpuev_status expected;

static void sync_default_streams(int index)
{
    (void)index;
    GIVES(gpuev_stream_sync(NULL, 0, MS), expected);
    GIVES(gpuev_stream_sync(GPUEV_STREAM_LEGACY, 0, 0), expected);
    HOLDS(!current_context());
}

TEST(default_stream_in_a_thread_with_no_context_is_idle_or_device_0s_or_in_doubt)
{
    gpuev__cu_context other;

    CU(cuInit(0));
    expected = GPUEV_OK;
    in_threads(1, sync_default_streams);
    OK(gpuev_stream_sync(NULL, 0, GPUEV_FOREVER));
    HOLDS(!primary_is_active(0));

    gpu_start(0);
    stream = stream_wrap(NULL);
    stream_hold(&stream);
    expected = GPUEV_PENDING;
    in_threads(1, sync_default_streams);
    stream_finish(&stream);

    CU(cuCtxCreate_v2(&other, 0, 0));
    OK(gpuev_stream_sync(NULL, 0, 0));
    expected = GPUEV_ERR_CONTEXT;
    in_threads(1, sync_default_streams);
    CU(cuDevicePrimaryCtxReset_v2(0));
    in_threads(1, sync_default_streams);
}

TEST(stream_sync_survives_resets_and_keeps_nothing_of_them)
{
    for (int round = 0; round < 3; round++) {
        stream = start();
        stream_hold(&stream);
        /* A sync that is short beside its helper's start may end before it has made an event. */
        do
            GIVES(gpuev_stream_sync(stream.handle, 0, 50 * MS), GPUEV_PENDING);
        while (heap_blocks() == 0);
        stream_release(&stream);
        OK(gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER));
        EVENTUALLY(heap_blocks() == 1);
        CU(cuDevicePrimaryCtxReset_v2(0));
        GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_LOST);
    }
    release_and_expect_nothing_kept();
}

TEST(stream_sync_reports_a_kernels_fault)
{
    stream = start();
    stream_fault(&stream);

    pthread_t releaser = release_soon(&stream);
    for (int i = 0; i < 2; i++) {
        GIVES(gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER), GPUEV_ERR_DRIVER);
        EQUAL(gpuev_last_driver_code(), 700);
    }
    join(releaser);
}

FAKE_TEST(releasing_one_device_keeps_anothers_events)
{
    for (int device = 0; device < 2; device++) {
        gpu_start(device);
        stream = stream_new();
        stream_hold(&stream);
        do
            GIVES(gpuev_stream_sync(stream.handle, 0, 50 * MS), GPUEV_PENDING);
        while (fake->live_events() <= device || heap_blocks() != device + 1);
    }
    OK(gpuev_device_release(GPUEV_DEVICE_HOST));
    EQUAL(fake->live_events(), 2);
    OK(gpuev_device_release(1));
    EQUAL(fake->live_events(), 1);
    release_and_expect_nothing_kept();
}

/* tests/unit/side_effects.c shows on a GPU what these calls are for. */
TEST_CASES(ON_FAKE, only_a_sync_with_no_timeout_ends_in_the_drivers_sync, 2)
{
    int64_t timeout_ns = variant ? GPUEV_FOREVER : AMPLE_NS;

    stream = start();
    OK(gpuev_stream_sync(stream.handle, 0, timeout_ns));
    EQUAL(fake->calls(CALL_cuStreamSynchronize), variant);
    EQUAL(fake->calls(CALL_cuEventRecord), 0);
    gpuev_trace_set(count_waits, NULL);
    while (waits_begun == 0) {
        stream_run(&stream, 20 * MS);
        OK(gpuev_stream_sync(stream.handle, 0, timeout_ns));
    }
    EQUAL(fake->calls(CALL_cuEventSynchronize), variant);
}
#endif
