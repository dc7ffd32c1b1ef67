/* SPDX-License-Identifier: MIT */
/* The syncs, where HIP differs from CUDA or must be shown not to. */
#include "typed.h"

#include <dlfcn.h>
#include <stdatomic.h>

static struct stream stream;

/* ---- Each way to sync ---- */

enum way { STREAM, DEVICE, NATIVE, BEGUN, BEGUN_DEVICE, WAYS };

static hipEvent_t native;

static gpuev_status sync_by(enum way way, int64_t timeout_ns)
{
    gpuev_event *event;

    if (way == STREAM)
        return gpuev_stream_sync(typed(&stream), 0, timeout_ns);
    if (way == DEVICE)
        return gpuev_device_sync(GPUEV_DEVICE_CURRENT, GPUEV_HIP, timeout_ns);
    if (way == NATIVE)
        return gpuev_native_sync(native, 0, timeout_ns);
    if (way == BEGUN)
        OK(gpuev_sync_begin(&event, typed(&stream), 0, timeout_ns));
    else
        OK(gpuev_sync_begin(&event, (hipStream_t)NULL, GPUEV_WHOLE_DEVICE, timeout_ns));

    gpuev_status status =
        timeout_ns < 0 ? gpuev_event_sync(event) : gpuev_event_wait(event, timeout_ns);
    gpuev_event_free(event);
    return status;
}

static void record_native(void)
{
    if (!native)
        CU(cuEventCreate((gpuev__cu_event *)&native, GPUEV__CU_EVENT_UNTIMED));
    CU(cuEventRecord((gpuev__cu_event)native, stream.handle));
}

static void *record_again_soon(void *other)
{
    sleep_ns(300 * MS);
    CU(cuEventRecord((gpuev__cu_event)native, ((struct stream *)other)->handle));
    return NULL;
}

/* The new record finishes at once on another stream, or never on the same one. */
TEST_CASES(ON_BOTH, wait_for_a_handle_that_is_recorded_again_is_superseded, 8)
{
    struct stream other = start();
    gpuev_event *event;
    gpuev_queue *queue;

    stream = stream_new();
    stream_hold(&stream);
    if (variant & 4)
        CU(cuEventCreate((gpuev__cu_event *)&native, 0));
    record_native();
    OK(gpuev_event_borrow(&event, native, 0));
    OK(gpuev_queue_new(&queue));
    OK(gpuev_queue_add(queue, event, NULL));

    pthread_t owner = spawn(record_again_soon, variant & 1 ? &stream : &other);
    GIVES(variant & 2 ? gpuev_event_sync(event) : gpuev_native_sync(native, 0, AMPLE_NS),
          GPUEV_ERR_SUPERSEDED);
    SAYS("recorded again");
    EQUAL(drain_one(queue).status, GPUEV_ERR_SUPERSEDED);
    EQUAL(HIP_BARE(hipGetLastError), 0);
    join(owner);
    stream_release(&stream);
    OK(gpuev_event_wait(event, AMPLE_NS));
    gpuev_queue_free(queue);
    gpuev_event_free(event);
}

static void *use_the_handle(void *other)
{
    for (int i = 0; i < 50; i++, sleep_ns(MS)) {
        EQUAL(cu.cuEventQuery((gpuev__cu_event)native), GPUEV__CU_PENDING);
        CU(cuStreamWaitEvent(((struct stream *)other)->handle, (gpuev__cu_event)native, 0));
    }
    stream_release(&stream);
    return NULL;
}

/* The first such wait uses a stream, and every hardware queue of the usual priority is held. */
TEST(other_uses_of_a_handle_are_not_taken_for_a_new_record)
{
    struct stream others[6];

    stream = start();
    for (int i = 0; i < COUNT(others); i++)
        others[i] = stream_new();
    stream_hold(&stream);
    record_native();
    for (int i = 0; i < COUNT(others); i++)
        CU(cuStreamWaitEvent(others[i].handle, (gpuev__cu_event)native, 0));
    GIVES(gpuev_native_sync(native, 0, MS), GPUEV_PENDING);

    pthread_t user = spawn(use_the_handle, &others[0]);
    OK(gpuev_native_sync(native, 0, AMPLE_NS));
    EQUAL(stream_last(&stream), 1);
    join(user);
}

/* A helper is left in the device's sync, behind which no stream can be made. */
TEST(timeout_holds_in_the_first_wait_for_a_handle)
{
    stream = start();
    stream_hold(&stream);
    record_native();
    GIVES(sync_by(DEVICE, 30 * MS), GPUEV_PENDING);
    GIVES(sync_by(NATIVE, 30 * MS), GPUEV_PENDING);

    pthread_t releaser = release_soon(&stream);
    OK(sync_by(NATIVE, GPUEV_FOREVER));
    EQUAL(stream_last(&stream), 1);
    join(releaser);
}

TEST(each_sync_waits_for_the_work_and_leaves_no_error)
{
    stream = start();
    for (int round = 0; round < 2 * WAYS; round++) {
        enum way way = round % WAYS;

        stream_hold(&stream);
        record_native();
        GIVES(sync_by(way, 0), GPUEV_PENDING);
        GIVES(sync_by(way, 5 * MS), GPUEV_PENDING);

        pthread_t releaser = release_soon(&stream);
        OK(sync_by(way, round < WAYS ? AMPLE_NS : GPUEV_FOREVER));
        EQUAL(stream_last(&stream), stream.launched);
        OK(sync_by(way, AMPLE_NS));
        EQUAL(HIP_BARE(hipGetLastError), 0);
        join(releaser);
    }
}

static uint64_t reserved_bytes(void)
{
    enum { RESERVED_NOW = 5 };
    uint64_t bytes = 0;
    void *pool;

    EQUAL(HIP(hipDeviceGetDefaultMemPool, &pool, 0), 0);
    EQUAL(HIP(hipMemPoolGetAttribute, pool, RESERVED_NOW, &bytes), 0);
    return bytes;
}

static void allocate_and_free(void)
{
    void *memory;

    EQUAL(HIP(hipMallocAsync, &memory, (size_t)1 << 20, stream.handle), 0);
    stream_hold(&stream);
    EQUAL(HIP(hipFreeAsync, memory, stream.handle), 0);
    record_native();
    HOLDS(reserved_bytes() > 0);
}

/* As much as the runtime's own sync does, which in ROCm 6.0 is none. */
static uint64_t bytes_left_by_the_runtime(void)
{
    allocate_and_free();
    stream_finish(&stream);
    HOLDS(reserved_bytes() == 0 || hip_version() < 60100000);
    return reserved_bytes();
}

/* In the later rounds the work has finished before the sync. */
TEST(sync_with_no_timeout_gives_freed_memory_back)
{
    stream = start();
    HOLDS(gpuev_available(GPUEV_HIP));

    uint64_t left = bytes_left_by_the_runtime();
    for (int round = 0; round < 2 * WAYS; round++) {
        allocate_and_free();

        pthread_t releaser = release_soon(&stream);
        if (round >= WAYS)
            OK(gpuev_native_sync(native, 0, AMPLE_NS));
        OK(sync_by(round % WAYS, GPUEV_FOREVER));
        HOLDS(reserved_bytes() <= left);
        join(releaser);
    }
}

TEST(freed_memory_goes_back_though_later_work_keeps_the_stream_busy)
{
    gpuev_event *event;

    stream = start();
    HOLDS(gpuev_available(GPUEV_HIP));

    uint64_t left = bytes_left_by_the_runtime();
    for (int round = 0; round < 2; round++) {
        allocate_and_free();
        if (round)
            event = recorded(&stream, 0);
        else
            OK(gpuev_sync_begin(&event, typed(&stream), 0, GPUEV_FOREVER));
        stream_release_to(&stream, stream_hold(&stream) - 1);
        OK(gpuev_event_sync(event));
        HOLDS(reserved_bytes() <= left);
        stream_finish(&stream);
        gpuev_event_free(event);
    }
}

/* ---- Which work ---- */

TEST(helper_asks_about_the_callers_device)
{
    int last = gpuev_device_count(GPUEV_HIP) - 1, device = -1;

    gpu_start(last);
    stream = stream_wrap(NULL);
    stream_hold(&stream);
    for (enum way way = 0; way < WAYS; way++)
        if (way != NATIVE)
            GIVES(sync_by(way, 30 * MS), GPUEV_PENDING);

    gpu_start(0);
    if (last > 0) {
        OK(sync_by(STREAM, AMPLE_NS));
        OK(sync_by(DEVICE, AMPLE_NS));
    }
    GIVES(gpuev_stream_sync(typed(&stream), GPUEV_ON_DEVICE(last), 30 * MS), GPUEV_PENDING);
    GIVES(gpuev_device_sync(last, GPUEV_HIP, 30 * MS), GPUEV_PENDING);
    GIVES(gpuev_device_sync(last + 1, GPUEV_HIP, MS), GPUEV_ERR_INVALID);

    pthread_t releaser = release_soon(&stream);
    OK(gpuev_device_sync(last, GPUEV_HIP, GPUEV_FOREVER));
    EQUAL(stream_last(&stream), 1);
    EQUAL(HIP(hipGetDevice, &device) + (unsigned)device, 0);
    join(releaser);
}

static struct stream start_blocking(void)
{
    struct stream blocking = start();

    CU(cuStreamCreate(&blocking.handle, 0));
    return blocking;
}

static struct stream null;

/* Before ROCm 6.3 nothing tells whether a record would wait for the null stream. */
static bool can_ask_about_the_null_stream(void)
{
    return gpuev_available(GPUEV_HIP) && hip_version() >= 60300000;
}

/* The stream is idle in the first two rounds, and busy in the others. */
TEST(blocking_streams_sync_ignores_later_work_on_the_null_stream)
{
    stream = start_blocking();
    null = stream_wrap(NULL);
    for (int round = 0; round < (can_ask_about_the_null_stream() ? 4 : 2); round++) {
        stream_hold(&stream);
        if (round < 2)
            stream_finish(&stream);
        stream_hold(&null);
        if (round == 2)
            GIVES(sync_by(STREAM, 30 * MS), GPUEV_PENDING);

        pthread_t releaser = release_soon(&stream);
        OK(sync_by(STREAM, round % 2 ? GPUEV_FOREVER : AMPLE_NS));
        HOLDS(stream_last(&stream) == stream.launched && stream_last(&null) < null.launched);
        join(releaser);
        stream_finish(&null);
    }
}

/* Once the null stream is idle the record is made, so a stream that is never idle ends its sync. */
TEST(blocking_streams_sync_that_met_the_null_streams_work_still_ignores_its_own_later_work)
{
    gpuev_event *event;

    stream = start_blocking();
    null = stream_wrap(NULL);
    for (int round = 0; round < 2; round++) {
        stream_hold(&null);

        uint32_t awaited = stream_hold(&stream);
        OK(gpuev_sync_begin(&event, typed(&stream), 0, round ? GPUEV_FOREVER : 0));
        GIVES(gpuev_event_wait(event, 5 * MS), GPUEV_PENDING);
        stream_release(&null);
        while (gpuev_event_wait(event, 20 * MS) == GPUEV_PENDING)
            stream_release_to(&stream, stream_hold(&stream) - 1);
        OK(gpuev_event_query(event));
        HOLDS(stream_last(&stream) >= awaited && stream_last(&stream) < stream.launched);
        gpuev_event_free(event);
        stream_finish(&stream);
    }
}

/* The runtime's query adds a marker to the null stream, and blocks once its queue is full. */
TEST_CASES(ON_BOTH, null_stream_can_be_polled_without_end, 2)
{
    setenv("ROC_AQL_QUEUE_SIZE", "256", 1);
    stream = variant ? start_blocking() : (gpu_start(0), stream_wrap(NULL));
    stream_hold(&stream);
    for (int i = 0; i < 2000; i++)
        GIVES(gpuev_stream_sync((hipStream_t)NULL, 0, 0), GPUEV_PENDING);
    stream_release(&stream);
    EVENTUALLY(gpuev_stream_sync((hipStream_t)NULL, 0, 0) == GPUEV_OK);
    EQUAL(stream_last(&stream), 1);
}

/* ---- While another thread is stuck in the runtime ---- */

static atomic_uint launches;
static atomic_bool enough;

static void *launch_until_told(void *unused)
{
    for (struct stream copy = stream; !enough; launches++)
        stream_run(&copy, 0);
    return unused;
}

static void *free_memory(void *memory)
{
    EQUAL(HIP(hipFree, memory), 0);
    launches++;
    return NULL;
}

/* The thread launches until the stream's queue is full, or else frees memory. */
static pthread_t get_a_thread_stuck(bool launching)
{
    void *memory;

    EQUAL(HIP(hipMalloc, &memory, (size_t)4096), 0);
    stream_hold(&stream);
    record_native();

    pthread_t thread = spawn(launching ? launch_until_told : free_memory, memory);
    for (unsigned seen = ~0u; seen != launches || (launching && seen == 0); sleep_ns(200 * MS))
        seen = launches;
    return thread;
}

TEST_CASES(ON_BOTH, timeouts_hold_while_another_thread_is_stuck, 4)
{
    bool launching = variant % 2;

    setenv("ROC_AQL_QUEUE_SIZE", "256", 1);
    stream = start();

    struct stream idle = stream_new();
    if (variant >= 2)
        stream.handle = NULL;

    pthread_t stuck = get_a_thread_stuck(launching);
    unsigned before = launches;
    for (int round = 0; round < 3; round++)
        for (enum way way = 0; way < WAYS; way++)
            GIVES(sync_by(way, 5 * MS), GPUEV_PENDING);
    OK(gpuev_stream_sync(typed(&idle), 0, AMPLE_NS));
    HOLDS(launches == before && (before > 0) == launching);

    enough = true;
    stream_release(&stream);
    join(stuck);
    for (enum way way = 0; way < WAYS; way++)
        OK(sync_by(way, AMPLE_NS));
}

/* ---- Ending ---- */

static bool lingering;

/* Runs after the runtime's exit handlers, and gives a thread that is left in it time to crash. */
__attribute__((destructor)) static void linger(void)
{
    if (lingering)
        sleep_ns(200 * MS);
}

static void *poll_for_ever(void *event)
{
    for (;;)
        HOLDS(gpuev_event_query(event) != GPUEV_OK);
    return NULL;
}

/* A helper's device sync ends as the exit begins, or never; or the application's thread polls. */
TEST_CASES(ON_BOTH, process_exits_while_another_thread_is_in_the_runtime, 3)
{
    IN_CHILD
    {
        stream = start();

        gpuev_event *event = held(&stream, 0);
        GIVES(sync_by(variant < 2 ? DEVICE : STREAM, 30 * MS), GPUEV_PENDING);
        if (variant == 0)
            stream_release(&stream);
        if (variant == 2)
            spawn(poll_for_ever, event);
        lingering = true;
        exit(0);
    }
}

static bool plugin_is_loaded(void)
{
    void *plugin = dlopen(HIP_PLUGIN, RTLD_NOW | RTLD_NOLOAD);

    if (plugin)
        dlclose(plugin);
    return plugin;
}

/* After a device sync, a helper is still in the runtime, so the plugin stays for good. */
TEST_CASES(ON_BOTH, plugin_that_synced_unloads, 2)
{
    stream = start();
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen(HIP_PLUGIN, RTLD_NOW | RTLD_LOCAL);

        ck_assert_msg(plugin, "%s", dlerror());
        stream_hold(&stream);
        EQUAL(((gpuev_status(*)(void *, int64_t))dlsym(plugin, "guest_sync"))(
                  variant ? NULL : stream.handle, 100 * MS),
              GPUEV_PENDING);
        EQUAL(dlclose(plugin), 0);
        stream_finish(&stream);
        HOLDS(!variant || plugin_is_loaded());
    }
    stream_run(&stream, MS);
    OK(sync_by(STREAM, AMPLE_NS));
    EQUAL(stream_last(&stream), 4);
}
