/* SPDX-License-Identifier: MIT */
/* What is particular to HIP, through gpuev_hip.h and with nothing adapted. */
#include "typed.h"

#include "kernel.h"

#include <sys/mman.h>

static bool runtime_has_started(void)
{
    uint16_t major;

    return HIP(hsa_system_get_info, 0, &major) == 0;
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
    EQUAL(gpuev_probe_isolated(GPUEV_HIP, AMPLE_NS), GPUEV_STATE_READY);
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

/* ---- A call that names no vendor ---- */

/* Each call that can fall back, with the flags, on each default stream. */
static void expect_without_cuda(unsigned flags, gpuev_status status)
{
    void *const streams[] = {NULL, GPUEV_STREAM_LEGACY, GPUEV_STREAM_PER_THREAD};
    gpuev_status recorded = status == GPUEV_OK ? GPUEV_OK : GPUEV_ERR_NULL_EVENT;
    gpuev_event *event, *host;
    gpuev_pool *pool;
    gpuev_queue *queue;

    OK(gpuev_pool_new(&pool, flags));
    OK(gpuev_queue_new(&queue));
    OK(gpuev_event_new(&host, GPUEV_DEVICE_HOST, GPUEV_TIMING | GPUEV_HOST_CLOCK));
    for (int i = 0; i < COUNT(streams); i++) {
        GIVES(gpuev_event_record_for(flags, NULL, streams[i]), recorded);
        GIVES(gpuev_event_record_for(flags, host, streams[i]), recorded);
        for (int64_t timeout_ns = -1; timeout_ns <= 1; timeout_ns++)
            GIVES(gpuev_stream_sync(streams[i], flags, timeout_ns), status);
        GIVES(gpuev_stream_wait_stream_for(flags, GPUEV_STREAM_HOST, streams[i]), status);
        GIVES(gpuev_queue_add_stream(queue, streams[i], flags, NULL), status);
        GIVES(gpuev_pool_record(pool, streams[i], &event), status);
        GIVES(gpuev_sync_begin(&event, streams[i], flags, 0), status);
        GIVES(gpuev_event_new_recorded(&event, streams[i], flags), status);
        GIVES(gpuev_event_query(event), status);
    }
    GIVES(gpuev_sync_begin(&event, NULL, flags | GPUEV_WHOLE_DEVICE, 0), status);
    GIVES(gpuev_device_sync(0, flags, GPUEV_FOREVER), status);
    GIVES(gpuev_device_sync(GPUEV_DEVICE_CURRENT, flags, MS), status);
    if (status != GPUEV_OK)
        SAYS("HIP is in use");
    OK(gpuev_stream_sync(GPUEV_STREAM_HOST, flags, 0));
    OK(gpuev_device_sync(GPUEV_DEVICE_HOST, flags, 0));
}

/* It is the same whether or not the program has named HIP before. */
TEST_CASES(ON_BOTH, no_flag_is_never_ready_for_want_of_cuda_while_hip_is_in_use, 2)
{
    setenv("GPUEV_DRIVER", "/nowhere/libcuda.so.1", 1);
    if (variant)
        EQUAL(gpuev_probe(GPUEV_HIP | GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    expect_without_cuda(0, GPUEV_OK);
    HOLDS(!runtime_has_started());

    CU(cuInit(0));
    EQUAL(HIP(hipSetDevice, 1000), 101);
    expect_without_cuda(0, GPUEV_ERR_NO_GPU);
    expect_without_cuda(GPUEV_CUDA, GPUEV_OK);
    EQUAL(HIP_BARE(hipGetLastError), 101);
    IN_CHILD
    {
        EQUAL(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_NO_GPU);
    }
}

TEST(no_flag_is_refused_beside_a_cuda_that_nobody_started_for_both_vendors)
{
    CU(cuInit(0));
    open_fake(FAKE_DRIVER);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_NO_GPU);
    SAYS("GPUEV_HIP");
    OK(gpuev_stream_sync(NULL, GPUEV_CUDA, 0));
    gpu_start(0);
    OK(gpuev_stream_sync(NULL, 0, 0));
}

TEST(no_flag_falls_back_beside_a_runtime_that_found_no_device)
{
    setenv("GPUEV_DRIVER", "/nowhere/libcuda.so.1", 1);
    setenv("HIP_VISIBLE_DEVICES", "-1", 1);
    HOLDS(cu.cuInit(0) != 0);
    expect_without_cuda(0, GPUEV_OK);
}

static void sync_with_no_flag_and_leave(void)
{
    gpuev_status status = gpuev_stream_sync(NULL, 0, 0);

    _exit(status == GPUEV_OK || status == GPUEV_ERR_NO_GPU ? 0 : 1);
}

TEST(no_flag_does_not_crash_after_the_runtimes_exit_handlers)
{
    setenv("GPUEV_DRIVER", "/nowhere/libcuda.so.1", 1);
    IN_CHILD
    {
        atexit(sync_with_no_flag_and_leave);
        CU(cuInit(0));
        exit(1);
    }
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
    OK(gpuev_wait_all(events, COUNT(events), AMPLE_NS));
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

/* The one kind of event that only the runtime's own query can be asked about. */
static gpuev_event *untimed_and_held(struct stream *stream)
{
    gpuev_event *event;
    hipEvent_t native;

    CU(cuEventCreate((gpuev__cu_event *)&native, GPUEV__CU_EVENT_UNTIMED));
    OK(gpuev_event_adopt(&event, native, 0));
    stream_hold(stream);
    OK(gpuev_event_record(event, typed(stream)));
    return event;
}

TEST(events_answer_while_their_stream_captures)
{
    struct stream stream = start(), other = stream_new();
    gpuev_event *first = held(&stream, GPUEV_TIMING), *second = recorded(&stream, GPUEV_TIMING);
    gpuev_event *untimed = recorded(&stream, 0), *unseen = recorded(&stream, 0);
    gpuev_event *last = recorded(&stream, 0);
    struct CUgraph_st *graph;
    int64_t ns = -1;

    CU(cuStreamBeginCapture_v2(stream.handle, 0));
    stream_run(&stream, 0);
    GIVES(gpuev_event_query(untimed), GPUEV_PENDING);
    GIVES(gpuev_event_elapsed(first, second, &ns), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_event_wait(untimed, GPUEV_FOREVER));
    OK(gpuev_event_sync(last));
    OK(gpuev_event_elapsed(first, second, &ns));
    HOLDS(ns >= 0);
    OK(gpuev_stream_wait(typed(&other), unseen));
    CU(cuStreamEndCapture(stream.handle, &graph));
}

/* The host gets the stream's memory, and fills it with what reads as an active capture. */
TEST(events_leave_the_memory_of_a_destroyed_stream_alone)
{
    struct stream other = start(), stream = stream_new();
    gpuev_event *events[] = {recorded(&stream, GPUEV_TIMING), recorded(&stream, GPUEV_TIMING),
                             recorded(&stream, 0), recorded(&stream, 0), recorded(&stream, 0)};
    size_t size = block_size(stream.handle);
    int *array = NULL;
    int64_t ns;

    OK(gpuev_wait_all(events, 2, AMPLE_NS));
    HOLDS(gpuev_hip_native(events[3]) != NULL);
    EQUAL(HIP(hipStreamDestroy, stream.handle), 0);
    for (int tries = 0; !array || (void *)array != stream.handle; tries++) {
        HOLDS(tries < 10000);
        array = malloc(size);
    }
    for (size_t i = 0; i < size / sizeof *array; i++)
        array[i] = 1;

    OK(gpuev_event_elapsed(events[0], events[1], &ns));
    OK(gpuev_stream_wait(typed(&other), events[4]));
    for (int i = 0; i < COUNT(events); i++) {
        OK(gpuev_event_sync(events[i]));
        gpuev_event_free(events[i]);
    }
    for (size_t i = 0; i < size / sizeof *array; i++)
        EQUAL(array[i], 1);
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
    gpuev_event *event = untimed_and_held(&stream);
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

    gpuev_event *event = untimed_and_held(&captured);
    OK(gpuev_queue_add(queue, event, NULL));
    CU(cuStreamBeginCapture_v2(captured.handle, 0));
    OK(gpuev_queue_add(queue, event, NULL));
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 5 * MS), GPUEV_PENDING);
    GIVES(gpuev_event_wait(event, 5 * MS), GPUEV_PENDING);
    SAYS(query_would_invalidate() ? "until a graph capture ends" : "has been pending");
    OK(gpuev_wait_interruptible(&event, 1, AMPLE_NS, NULL, end_capture_and_release, &calls));
    HOLDS(calls >= 2 && stream_last(&captured) == 1);
    OK(drain_one(queue).status);
    OK(drain_one(queue).status);
}

TEST(endless_wait_inside_ones_own_capture_gets_an_error)
{
    struct stream stream = start();
    gpuev_event *event = untimed_and_held(&stream);
    struct CUgraph_st *graph;

    stream_release(&stream);
    CU(cuStreamBeginCapture_v2(stream.handle, 0));
    GIVES(gpuev_event_wait(event, GPUEV_FOREVER),
          query_would_invalidate() ? GPUEV_ERR_CAPTURED : GPUEV_OK);
    CU(cuStreamEndCapture(stream.handle, &graph));
    OK(gpuev_event_wait(event, AMPLE_NS));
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
    OK(gpuev_wait_all(timed, 2, AMPLE_NS));
    in_threads(4, time_both_ways);
}

/* ROCm 6.0 has it only under its name in C++. */
#define EXTENDED_LAUNCH                                                                            \
    "_Z24hipExtModuleLaunchKernelP18ihipModuleSymbol_tjjjjjjmP12ihipStream_tPPvS4_P11ihipEvent_"   \
    "tS6_j"
typedef unsigned extended_launch(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 size_t, void *, void **, void **, hipEvent_t, hipEvent_t,
                                 unsigned);

/* The runtime times such a pair by the kernel of the second alone, so the order matters. */
TEST(events_of_an_extended_launch_give_the_runtimes_time)
{
    struct stream stream = start();
    gpuev_event *events[] = {new_event(GPUEV_TIMING), new_event(GPUEV_TIMING)};
    extended_launch *launch = (extended_launch *)hip_function(EXTENDED_LAUNCH);
    struct work_arguments work = {NULL, stream.last, 1, 2 * MS, WORK_SIGNATURE};
    void *arguments[] = {&work.gate, &work.last, &work.number, &work.duration_ns, &work.signature};

    for (int first = 0; first < 2; first++) {
        hipEvent_t begin = gpuev_hip_native(events[first]), end = gpuev_hip_native(events[!first]);
        int64_t ns = 0;
        float ms = 0;

        EQUAL(launch(stream.kernel, 1, 1, 1, 1, 1, 1, 0, stream.handle, arguments, NULL, begin, end,
                     0),
              0);
        stream_finish(&stream);
        EQUAL(HIP(hipEventElapsedTime, &ms, begin, end), 0);
        OK(gpuev_event_elapsed(events[first], events[!first], &ns));
        HOLDS(ns >= MS && llabs(ns - (int64_t)((double)ms * 1e6)) < US);
    }
}

static void expect_refusal_of(hipEvent_t interprocess)
{
    gpuev_event *event;

    GIVES(gpuev_event_borrow(&event, interprocess, 0), GPUEV_ERR_UNSUPPORTED);
    GIVES(gpuev_event_adopt(&event, interprocess, 0), GPUEV_ERR_UNSUPPORTED);
    GIVES(gpuev_native_sync(interprocess, 0, 0), GPUEV_ERR_UNSUPPORTED);
    SAYS("interprocess");
    EQUAL(HIP_BARE(hipGetLastError), 0);
}

TEST(someone_elses_interprocess_event_is_refused_and_stays_its_owners)
{
    unsigned (*open_handle)(hipEvent_t *, gpuev_ipc_handle) =
        (unsigned (*)(hipEvent_t *, gpuev_ipc_handle))hip_function("hipIpcOpenEventHandle");
    gpuev_ipc_handle handle;
    hipEvent_t native;
    int ends[2];

    EQUAL(pipe(ends), 0);
    IN_CHILD
    {
        CU(cuInit(0));
        CU(cuEventCreate((gpuev__cu_event *)&native,
                         GPUEV__CU_EVENT_UNTIMED | GPUEV__CU_EVENT_INTERPROCESS));
        expect_refusal_of(native);
        EQUAL(HIP(hipIpcGetEventHandle, &handle, native), 0);
        EQUAL(write(ends[1], &handle, sizeof handle), sizeof handle);
    }
    EQUAL(read(ends[0], &handle, sizeof handle), sizeof handle);
    for (int round = 0; round < 2; round++) {
        EQUAL(open_handle(&native, handle), 0);
        expect_refusal_of(native);
    }
    shm_unlink((const char *)&handle); /* the runtime leaves that file behind */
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
        EQUAL(gpuev_probe_isolated(GPUEV_HIP, AMPLE_NS), GPUEV_STATE_FORKED);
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
    OK(gpuev_wait_any(events, 2, AMPLE_NS, &index));
    HOLDS(index == 1 && drain_one(queue).user == &events[1]);
    GIVES(gpuev_wait_all(events, 2, MS), GPUEV_PENDING);
    stream_release(&nvidia);
    OK(gpuev_wait_all(events, 2, AMPLE_NS));
    HOLDS(drain_one(queue).user == &events[0]);

    GIVES(gpuev_event_elapsed(events[0], events[1], &ns), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_stream_wait((hipStream_t)NULL, events[0]), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_wait((gpuev__cu_stream)NULL, events[1]), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_wait_stream((hipStream_t)NULL, (gpuev__cu_stream)NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_stream_sync((gpuev__cu_stream)2, GPUEV_HIP, 0), GPUEV_ERR_INVALID);
    OK(gpuev_stream_sync((hipStream_t)amd.handle, GPUEV_HIP, AMPLE_NS));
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
