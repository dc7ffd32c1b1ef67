/* SPDX-License-Identifier: MIT */
/* What is particular to HIP, through gpuev_hip.h and with nothing adapted. */
#define HIP_UNADAPTED 1
#include "gpuev_hip.h"

#include "../support/harness.h"

typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;

static hipStream_t typed(const struct stream *stream)
{
    return (hipStream_t)stream->handle;
}

static bool runtime_has_started(void)
{
    uint16_t major;

    return HIP(hsa_system_get_info, 0, &major) == 0;
}

static int hip_version(void)
{
    return gpuev_driver_version_for(GPUEV_HIP);
}

/* ---- The state ---- */

TEST(passive_calls_never_start_the_runtime)
{
    gpuev_event *event;
    char text[1024];

    EQUAL(gpuev_probe(GPUEV_HIP | GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    gpuev_describe_for(GPUEV_HIP, text, sizeof text);
    CONTAINS(text, "uses HIP");
    CONTAINS(gpuev_driver_path_for(GPUEV_HIP), "libamdhip64.so");
    HOLDS(gpuev_driver_symbol_for(GPUEV_HIP, "hipInit") == hip_function("hipInit"));
    OK(gpuev_event_new_recorded(&event, (hipStream_t)NULL, GPUEV_PASSIVE));
    OK(gpuev_event_record(event, (hipStream_t)NULL));
    OK(gpuev_stream_wait_stream((hipStream_t)NULL, (hipStream_t)2));
    EQUAL(gpuev_probe_isolated(GPUEV_HIP, PATIENCE), GPUEV_STATE_READY);
    HOLDS(!event && hip_version() == 0 && !runtime_has_started());

    CU(cuInit(0));
    GIVES(gpuev_event_record(event, (hipStream_t)NULL), GPUEV_ERR_NULL_EVENT);
    GIVES(gpuev_event_record(event, NULL), GPUEV_ERR_NULL_EVENT);
    EQUAL(gpuev_probe(GPUEV_HIP | GPUEV_PASSIVE), GPUEV_STATE_READY);
    HOLDS(hip_version() >= 60000000 && gpuev_device_count(GPUEV_HIP) >= 1);
    OK(gpuev_device_name(0, GPUEV_HIP, text, sizeof text));
    HOLDS(*text && !(gpuev_driver_features(GPUEV_HIP) & GPUEV_FEATURE_INTERPROCESS));
}

TEST(hidden_devices_give_null_events_for_good)
{
    gpuev_event *event;

    setenv("ROCR_VISIBLE_DEVICES", "", 1);
    setenv("HIP_VISIBLE_DEVICES", "-1", 1);
    OK(gpuev_event_new_recorded(&event, (hipStream_t)NULL, 0));
    HOLDS(!event);
    SAYS("no-device: the HIP runtime sees no AMD GPU");
    SAYS("HIP_VISIBLE_DEVICES");
    unsetenv("ROCR_VISIBLE_DEVICES");
    unsetenv("HIP_VISIBLE_DEVICES");
    EQUAL(gpuev_probe(GPUEV_HIP | GPUEV_RETRY), GPUEV_STATE_NO_DEVICE);
    OK(gpuev_event_record(event, (hipStream_t)NULL));
}

TEST(mode_off_still_refuses_a_live_default_stream)
{
    gpuev_event *event;

    setenv("GPUEV_MODE", "off", 1);
    OK(gpuev_event_new_recorded(&event, (hipStream_t)NULL, 0));
    start();
    GIVES(gpuev_event_new_recorded(&event, (hipStream_t)NULL, 0), GPUEV_ERR_NO_GPU);
}

/* ---- Types and kinds ---- */

TEST(hips_types_choose_the_backend)
{
    struct stream stream = start(), other = stream_new();
    gpuev_event *events[4];
    gpuev_pool *pool;
    gpuev_queue *queue;
    hipEvent_t native;

    CU(cuEventCreate((gpuev__cu_event *)&native, 0));
    OK(gpuev_pool_new(&pool, GPUEV_TIMING | GPUEV_BLOCKING_SYNC));
    OK(gpuev_queue_new(&queue));
    stream_hold(&stream);
    OK(gpuev_event_new_recorded(&events[0], typed(&stream), 0));
    OK(gpuev_event_adopt(&events[1], native, 0));
    OK(gpuev_event_record(events[1], typed(&stream)));
    OK(gpuev_event_borrow(&events[2], gpuev_hip_native(events[1]), 0));
    OK(gpuev_stream_wait(typed(&other), events[0]));
    OK(gpuev_stream_wait_stream(typed(&other), typed(&stream)));
    OK(gpuev_pool_record(pool, typed(&other), &events[3]));
    OK(gpuev_queue_add_stream(queue, typed(&other), 0, NULL));
    for (int i = 0; i < COUNT(events); i++) {
        EQUAL(gpuev_event_flags(events[i]),
              GPUEV_HIP | (i == 3 ? GPUEV_TIMING | GPUEV_BLOCKING_SYNC : 0));
        GIVES(gpuev_event_query(events[i]), GPUEV_PENDING);
    }
    stream_release(&stream);
    OK(drain_one(queue).status);
    OK(gpuev_wait_all(events, COUNT(events), PATIENCE));
    HOLDS(gpuev_hip_detach(events[2]) == native);
}

TEST(kinds_of_event_that_hip_lacks_are_refused_with_the_reason)
{
    gpuev_ipc_handle handle = {{0}};
    gpuev_event *event;

    GIVES(gpuev_event_new(&event, 0, GPUEV_HIP | GPUEV_INTERPROCESS), GPUEV_ERR_UNSUPPORTED);
    GIVES(gpuev_event_new(&event, 0, GPUEV_HIP | GPUEV_EXTERNAL), GPUEV_ERR_UNSUPPORTED);
    GIVES(gpuev_event_import(&event, &handle, 0, GPUEV_HIP), GPUEV_ERR_UNSUPPORTED);
    SAYS("use HIP's own calls");
    GIVES(gpuev_event_new_recorded(&event, (hipStream_t)&handle, 0), GPUEV_ERR_INVALID);
    SAYS("not HIP's");
}

/* ---- A good guest ---- */

static void use_everything(const struct stream *stream, int device)
{
    gpuev_event *event, *other;
    int64_t ns;

    OK(gpuev_event_new(&event, device, GPUEV_HIP | GPUEV_TIMING));
    OK(gpuev_event_record(event, typed(stream)));
    OK(gpuev_event_new_recorded(&other, typed(stream), GPUEV_TIMING));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    GIVES(gpuev_event_wait(other, MS), GPUEV_PENDING);
    GIVES(gpuev_event_elapsed(event, other, &ns), GPUEV_PENDING);
    GIVES(gpuev_event_new_recorded(&(gpuev_event *){NULL}, (hipStream_t)&ns, 0), GPUEV_ERR_INVALID);
    gpuev_event_free(event);
    gpuev_event_free(other);
}

TEST(threads_device_is_left_as_found)
{
    int last = gpuev_device_count(GPUEV_HIP) - 1, device = -1;

    gpu_start(last);

    struct stream stream = stream_new();
    stream_hold(&stream);
    gpu_start(0);
    use_everything(&stream, last);
    EQUAL(HIP(hipGetDevice, &device) + (unsigned)device, 0);
    stream_finish(&stream);
}

TEST_CASES(ON_BOTH, applications_last_error_is_neither_hidden_nor_made_up, 5)
{
    /* The last is out of memory, which cannot be provoked again. */
    static const unsigned codes[] = {0, 1, 101, 400, 2};
    struct stream stream = start();
    void *memory;

    stream_hold(&stream);
    EQUAL(variant == 0   ? HIP_BARE(hipGetLastError)
          : variant == 1 ? HIP(hipGetDeviceCount, NULL)
          : variant == 2 ? HIP(hipSetDevice, 1000)
          : variant == 3 ? HIP(hipEventDestroy, NULL)
                         : HIP(hipMalloc, &memory, (size_t)1 << 60),
          codes[variant]);
    use_everything(&stream, 0);

    unsigned left = HIP_BARE(hipGetLastError);
    EQUAL(left, variant == 4 && left == 1 ? 1 : codes[variant]);
    stream_finish(&stream);
}

static bool query_would_invalidate(void)
{
    return hip_version() >= 60200000 && hip_version() < 70300000;
}

/* The variant has gpuev meet the runtime through a library that says it is ROCm 7.2. */
TEST_CASES(ON_BOTH, capture_on_an_events_stream_survives_a_query, 2)
{
    const char *forwarder = getenv("TEST_FORWARDER");

    if (variant && forwarder) {
        setenv("GPUEV_HIP_RUNTIME", forwarder, 1);
        HOLDS(open_library(getenv("TEST_FORWARDER")) != NULL);
        HOLDS(gpuev_available(GPUEV_HIP) && hip_version() == 70226015);
    }

    struct stream stream = start(), other = stream_new();
    gpuev_event *event = held(&stream, 0);
    struct CUgraph_st *graph;

    OK(gpuev_stream_sync((hipStream_t)NULL, 0, 0));
    CU(cuStreamBeginCapture_v2(stream.handle, 0));
    stream_run(&stream, 0);
    GIVES(gpuev_event_query(event), query_would_invalidate() ? GPUEV_ERR_CAPTURED : GPUEV_PENDING);
    if (!variant)
        GIVES(gpuev_stream_wait(typed(&other), event),
              hip_version() < 70000000 ? GPUEV_ERR_CAPTURED : GPUEV_OK);
    CU(cuStreamEndCapture(stream.handle, &graph));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
}

static struct stream captured;

static bool end_capture_and_release(void *calls)
{
    struct CUgraph_st *graph;

    if (++*(int *)calls == 2) {
        CU(cuStreamEndCapture(captured.handle, &graph));
        stream_release(&captured);
    }
    return false;
}

TEST(waits_and_entries_stay_pending_through_a_capture)
{
    gpuev_completion done;
    gpuev_queue *queue;
    size_t count;
    int calls = 0;

    captured = start();
    OK(gpuev_queue_new(&queue));

    gpuev_event *event = held(&captured, 0);
    OK(gpuev_queue_add(queue, event, NULL));
    CU(cuStreamBeginCapture_v2(captured.handle, 0));
    OK(gpuev_queue_add(queue, event, NULL));
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 5 * MS), GPUEV_PENDING);
    GIVES(gpuev_event_wait(event, 5 * MS), GPUEV_PENDING);
    SAYS(query_would_invalidate() ? "until a graph capture ends" : "has been pending");
    OK(gpuev_wait_interruptible(&event, 1, PATIENCE, NULL, end_capture_and_release, &calls));
    HOLDS(calls >= 2 && stream_last(&captured) == 1);
    OK(drain_one(queue).status);
    OK(drain_one(queue).status);
}

TEST(endless_wait_inside_ones_own_capture_gets_an_error)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    struct CUgraph_st *graph;

    stream_release(&stream);
    CU(cuStreamBeginCapture_v2(stream.handle, 0));
    GIVES(gpuev_event_wait(event, GPUEV_FOREVER),
          query_would_invalidate() ? GPUEV_ERR_CAPTURED : GPUEV_OK);
    CU(cuStreamEndCapture(stream.handle, &graph));
    OK(gpuev_event_wait(event, PATIENCE));
}

static gpuev_event *timed[2];

static void time_both_ways(int index)
{
    int64_t ns = 0;

    for (long i = setting("TEST_OPERATIONS", 20000) * 5; i > 0; i--) {
        OK(gpuev_event_elapsed(timed[index % 2], timed[!(index % 2)], &ns));
        HOLDS(index % 2 ? ns < 0 : ns > 0);
    }
}

TEST(two_threads_time_one_pair_in_opposite_orders)
{
    struct stream stream = start();

    for (int i = 0; i < 2; i++) {
        stream_run(&stream, MS);
        timed[i] = recorded(&stream, GPUEV_TIMING);
    }
    OK(gpuev_wait_all(timed, 2, PATIENCE));
    in_threads(4, time_both_ways);
}

TEST(someone_elses_interprocess_event_is_refused)
{
    hipEvent_t native;
    gpuev_event *event;

    start();
    CU(cuEventCreate((gpuev__cu_event *)&native,
                     GPUEV__CU_EVENT_UNTIMED | GPUEV__CU_EVENT_INTERPROCESS));
    GIVES(gpuev_event_borrow(&event, native, 0), GPUEV_ERR_UNSUPPORTED);
    GIVES(gpuev_event_adopt(&event, native, 0), GPUEV_ERR_UNSUPPORTED);
    SAYS("interprocess");
    EQUAL(HIP_BARE(hipGetLastError), 0);
    CU(cuEventDestroy_v2((gpuev__cu_event)native));
}

/* ---- Where the runtime crashes ---- */

static gpuev_event *survivor;

static void expect_refusal(gpuev_status status)
{
    gpuev_event *event;

    GIVES(gpuev_event_new_recorded(&event, (hipStream_t)NULL, 0), status);
    if (survivor) {
        expect_failure(survivor, status, 0);
        GIVES(gpuev_event_record(survivor, (hipStream_t)NULL), status);
        gpuev_event_free(survivor);
    }
}

TEST_CASES(ON_BOTH, forked_child_gets_errors_whoever_started_the_runtime, 2)
{
    struct stream stream = start();

    if (variant)
        survivor = held(&stream, 0);
    IN_CHILD
    {
        EQUAL(gpuev_probe_isolated(GPUEV_HIP, PATIENCE), GPUEV_STATE_FORKED);
        expect_refusal(GPUEV_ERR_FORKED);
    }
    stream_finish(&stream);
}

TEST_CASES(ON_BOTH, old_kernel_driver_does_not_make_a_child_look_forked, 2)
{
    setenv("KFD_OLD", "1", 1);
    start(); /* Check has forked this process */
    if (variant == 0)
        EQUAL(gpuev_probe(GPUEV_HIP), GPUEV_STATE_READY);
    IN_CHILD
    {
        EQUAL(gpuev_probe(GPUEV_HIP), GPUEV_STATE_FORKED);
    }
}

static void use_after_the_runtime_has_gone(void)
{
    expect_refusal(GPUEV_ERR_LOST);
    _exit(0);
}

TEST(late_exit_handler_gets_errors)
{
    IN_CHILD
    {
        atexit(use_after_the_runtime_has_gone);

        struct stream stream = start();
        survivor = recorded(&stream, 0);
        stream_finish(&stream);
        exit(1);
    }
}

TEST(events_outlast_a_device_reset)
{
    gpuev_event *event;

    OK(gpuev_event_new_recorded(&event, (hipStream_t)NULL, 0));
    OK(gpuev_event_sync(event));
    EQUAL(HIP_BARE(hipDeviceReset), 0);
    OK(gpuev_event_record(event, GPUEV_STREAM_LEGACY));
    OK(gpuev_event_sync(event));
    gpuev_event_free(event);
}

/* ---- Beside CUDA ---- */

TEST(one_wait_pool_and_queue_hold_both_vendors)
{
    struct stream amd = start();
    gpuev_event *events[2];
    gpuev_pool *pool;
    gpuev_queue *queue;
    size_t index;
    int64_t ns;

    stream_hold(&amd);
    open_fake(FAKE_DRIVER); /* `cu` is CUDA's from here on */

    struct stream nvidia = start();
    stream_hold(&nvidia);
    OK(gpuev_pool_new(&pool, GPUEV_TIMING));
    OK(gpuev_queue_new(&queue));
    for (int round = 0; round < 2; round++) {
        OK(gpuev_pool_record(pool, nvidia.handle, &events[0]));
        OK(gpuev_pool_record(pool, typed(&amd), &events[1]));
        for (int i = 0; round == 0 && i < 2; i++)
            gpuev_event_free(events[i]);
    }
    for (int i = 0; i < 2; i++)
        OK(gpuev_queue_add(queue, events[i], &events[i]));
    GIVES(gpuev_wait_any(events, 2, 5 * MS, &index), GPUEV_PENDING);

    stream_release(&amd);
    OK(gpuev_wait_any(events, 2, PATIENCE, &index));
    HOLDS(index == 1 && drain_one(queue).user == &events[1]);
    GIVES(gpuev_wait_all(events, 2, MS), GPUEV_PENDING);
    stream_release(&nvidia);
    OK(gpuev_wait_all(events, 2, PATIENCE));
    HOLDS(drain_one(queue).user == &events[0]);

    GIVES(gpuev_event_elapsed(events[0], events[1], &ns), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_stream_wait((hipStream_t)NULL, events[0]), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_wait((gpuev__cu_stream)NULL, events[1]), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_wait_stream((hipStream_t)NULL, (gpuev__cu_stream)NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_sync((gpuev__cu_stream)2, GPUEV_HIP, 0), GPUEV_ERR_INVALID);
    OK(gpuev_stream_sync(amd.handle, GPUEV_HIP, PATIENCE));
    OK(gpuev_event_record(events[1], GPUEV_STREAM_PER_THREAD));
    GIVES(gpuev_event_record(events[1], (gpuev__cu_stream)NULL), GPUEV_ERR_INVALID);
    SAYS("the stream is CUDA's and the event HIP's");
    GIVES(gpuev_event_query(events[1]), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_record(events[0], typed(&amd)), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_query(events[0]), GPUEV_ERR_INVALID);
    for (int i = 0; i < 2; i++)
        gpuev_event_free(events[i]);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    OK(gpuev_device_release(0));
    EQUAL(heap_blocks() + fake->live_events(), 0);
}
