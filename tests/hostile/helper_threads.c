/* SPDX-License-Identifier: MIT */
/* The threads that a sync with a timeout uses: when there are none, and what they may not harm. */
#include "../support/stall.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>

static void sync_every_way_on_no_gpu(void)
{
    gpuev_event *begun;

    OK(gpuev_stream_sync(NULL, 0, SECONDS));
    OK(gpuev_stream_sync(GPUEV_STREAM_HOST, 0, SECONDS));
    OK(gpuev_device_sync(GPUEV_DEVICE_CURRENT, 0, SECONDS));
    OK(gpuev_native_sync(NULL, 0, SECONDS));
    OK(gpuev_sync_begin(&begun, NULL, 0, SECONDS));
    HOLDS(!begun);
    OK(begin_on(&begun, EVERY_STREAM, SECONDS));
    HOLDS(!begun);
    EQUAL(helpers_started() + heap_allocations(), 0);
}

BARE_TEST(no_helper_starts_with_no_driver)
{
    sync_every_way_on_no_gpu();
}

TEST_CASES(ON_FAKE, no_helper_starts_with_no_gpu_in_use, 3)
{
    if (variant == 1) {
        setenv("CUDA_VISIBLE_DEVICES", "", 1);
        EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    }
    if (variant == 2)
        CU(cuInit(0));
    sync_every_way_on_no_gpu();
}

static void expect_sync_to_wait(struct stream *stream, gpuev__cu_stream subject, int64_t timeout_ns)
{
    stream_hold(stream);

    pthread_t releaser = release_soon(stream);
    OK(sync_on(subject, timeout_ns));
    EQUAL(stream_last(stream), stream->launched);
    join(releaser);
}

TEST(no_helper_starts_unless_a_call_could_stall_past_a_timeout)
{
    struct stream stream = start(), own = stream_wrap(GPUEV_STREAM_PER_THREAD);
    gpuev__cu_event native;
    gpuev_event *begun;

    stream_hold(&own);
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(stream.handle, 0, 0), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(own.handle, 0, MS), GPUEV_PENDING);
    OK(gpuev_sync_begin(&begun, own.handle, 0, PATIENCE));
    GIVES(gpuev_event_wait(begun, MS), GPUEV_PENDING);
    gpuev_event_free(begun);
    expect_sync_to_wait(&own, own.handle, PATIENCE);
    expect_sync_to_wait(&own, own.handle, GPUEV_FOREVER);
    HOLDS(!fake || fake->calls(CALL_cuEventCreate) + fake->calls(CALL_cuEventRecord) == 0);

    CU(cuEventCreate(&native, 0));
    CU(cuEventRecord(native, stream.handle));
    GIVES(gpuev_native_sync(native, 0, MS), GPUEV_PENDING);
    OK(gpuev_sync_begin(&begun, stream.handle, 0, GPUEV_FOREVER));
    GIVES(gpuev_event_wait(begun, MS), GPUEV_PENDING);
    gpuev_event_free(begun);
    expect_sync_to_wait(&stream, stream.handle, GPUEV_FOREVER);
    expect_sync_to_wait(&stream, EVERY_STREAM, GPUEV_FOREVER);
    EQUAL(helpers_started(), 0);

    expect_sync_to_wait(&stream, stream.handle, PATIENCE);
    HOLDS(helpers_started() > 0);
}

TEST(helpers_block_signals_and_end_after_their_last_use)
{
    struct stream stream = start();
    sigset_t mask;

    expect_sync_to_wait(&stream, stream.handle, PATIENCE);
    expect_sync_to_wait(&stream, EVERY_STREAM, PATIENCE);
    HOLDS(helpers_started() > 0);
    HOLDS(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGINT));

    /* They have two seconds. These sleeps last three, and longer when the machine is slow. */
    for (int i = 0; i < 3000 && helpers_alive() > 0; i++)
        sleep_ns(MS);
    EQUAL(helpers_alive(), 0);
    EQUAL(helpers_open_to_signals(), 0);
    expect_sync_to_wait(&stream, stream.handle, PATIENCE);
}

/* One that nobody joins keeps its stack. The last to end waits for the next, or for the exit. */
FAKE_TEST(helpers_stay_for_the_next_sync_and_are_joined_when_they_end)
{
    struct stream stream = start();

    /* Two rounds do, unless the machine is so slow that a helper is taken for stalled. */
    for (int round = 0; helpers_joined() == 0; round++) {
        int64_t began_ns = now_ns();

        HOLDS(round < 5);
        OK(gpuev_stream_sync(stream.handle, 0, PATIENCE));
        EVENTUALLY(helpers_alive() == 0);
        HOLDS(now_ns() - began_ns >= 500 * MS);
    }
}

static gpuev__cu_stream hung_handle;
static gpuev__cu_context context;

static void keep_timing_out(int index)
{
    gpuev__cu_stream subject = index % 2 ? EVERY_STREAM : hung_handle;

    CU(cuCtxSetCurrent(context));
    for (int i = 0; i < 6; i++) {
        gpuev_event *begun;

        GIVES(sync_on(subject, MS), GPUEV_PENDING);
        OK(begin_on(&begun, subject, 0));
        GIVES(gpuev_event_query(begun), GPUEV_PENDING);
        gpuev_event_free(begun);
    }
}

/* A query, a record and a context's record can each be stalled. Other helpers may be idle. */
TEST_CASES(ON_BOTH, helpers_do_not_pile_up_on_a_held_driver, 3)
{
    enum { CALLERS = 8 };

    if (variant == 2)
        hide_from_gpuev("cuCtxRecordEvent");
    context = gpu_start(0);
    hung_handle = stall_prepare(variant ? FULL_ON_LEGACY : FREE_ON_OTHER)->handle;
    stall_begin();
    in_threads(CALLERS, keep_timing_out);

    long blocks = heap_blocks();
    in_threads(CALLERS, keep_timing_out);
    HOLDS(helpers_alive() >= 2 && helpers_alive() <= 10);
    HOLDS(!fake || fake->stalled_calls() <= 3);
    HOLDS(heap_blocks() <= blocks + CALLERS);
    stall_end();
    OK(sync_on(hung_handle, PATIENCE));
}

FAKE_TEST(helpers_do_not_grow_with_the_streams_of_a_held_driver)
{
    struct stream streams[60] = {start()};
    gpuev_event *begun[COUNT(streams)];

    for (int i = 1; i < COUNT(streams); i++)
        streams[i] = stream_new();
    stall_prepare(FREE_ON_OTHER);
    for (int i = 0; i < COUNT(streams); i++)
        stream_hold(&streams[i]);
    stall_begin();
    for (int i = 0; i < COUNT(streams); i++)
        OK(begin_on(&begun[i], streams[i].handle, 0));
    GIVES(gpuev_wait_all(begun, COUNT(begun), 20 * MS), GPUEV_PENDING);
    HOLDS(fake->stalled_calls() <= 16);
    for (int i = 0; i < COUNT(streams); i++)
        stream_release(&streams[i]);
    OK(gpuev_wait_all(begun, COUNT(begun), PATIENCE));
    for (int i = 0; i < COUNT(streams); i++)
        gpuev_event_free(begun[i]);
    stall_end();
}

TEST_CASES(ON_FAKE, sync_gives_an_error_if_no_helper_can_start, 2)
{
    struct stream stream = start();
    gpuev__cu_stream subject = variant ? EVERY_STREAM : stream.handle;
    gpuev_event *begun;

    stream_hold(&stream);
    simulation.thread_error = EAGAIN;
    GIVES(sync_on(subject, PATIENCE), GPUEV_ERR_SYSTEM);
    SAYS("thread");
    GIVES(begin_on(&begun, subject, PATIENCE), GPUEV_ERR_SYSTEM);
    GIVES(gpuev_event_query(begun), GPUEV_ERR_SYSTEM);
    gpuev_event_free(begun);
    expect_nothing_kept();
    expect_sync_to_wait(&stream, subject, GPUEV_FOREVER);
    simulation.thread_error = 0;
    expect_sync_to_wait(&stream, subject, PATIENCE);
}

/* ---- While a helper is stalled ---- */

static void stall_a_helper(void)
{
    context = gpu_start(0);
    hung_handle = stall_prepare(COPY_ON_LEGACY)->handle;
    stall_begin();
    get_stalled_on(hung_handle);
    get_stalled_on(EVERY_STREAM);
}

/*
 * By exit() where that tests us alone. NVIDIA's driver has exit handlers too, and a leak checker
 * would blame a child for all that its parent's other threads had in hand.
 */
static void end_child(void)
{
#ifndef __SANITIZE_ADDRESS__
    if (fake && !getenv("TEST_WRAPPER"))
        exit(0);
#endif
    EQUAL(execlp("true", "true", (char *)NULL), 0);
}

TEST(fork_is_safe_while_a_helper_is_stalled)
{
    gpuev_event *begun;

    stall_a_helper();
    OK(gpuev_sync_begin(&begun, hung_handle, 0, 0));
    IN_CHILD
    {
        int started = helpers_started();

        GIVES(sync_on(hung_handle, PATIENCE), GPUEV_ERR_FORKED);
        GIVES(sync_on(EVERY_STREAM, PATIENCE), GPUEV_ERR_FORKED);
        GIVES(gpuev_event_wait(begun, PATIENCE), GPUEV_ERR_FORKED);
        gpuev_event_free(begun);
        EQUAL(helpers_started(), started);
        end_child();
    }
    stall_end();
    OK(gpuev_event_wait(begun, PATIENCE));
    gpuev_event_free(begun);
    OK(sync_on(hung_handle, PATIENCE));
}

TEST(exit_does_not_wait_for_a_stalled_helper)
{
    IN_CHILD
    {
        stall_a_helper();
        exit(0);
    }
}

/* The sanitizers lose track of a thread that is unwound. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
static void *sync_until_cancelled(void *subject)
{
    CU(cuCtxSetCurrent(context));
    OK(sync_on(subject, 2 * PATIENCE));
    return NULL;
}

TEST_CASES(ON_BOTH, sync_can_be_cancelled_while_its_helper_is_stalled, 2)
{
    void *result = NULL;

    context = gpu_start(0);
    hung_handle = stall_prepare(FREE_ON_OTHER)->handle;
    stall_begin();

    gpuev__cu_stream subject = variant ? EVERY_STREAM : hung_handle;
    pthread_t thread = spawn(sync_until_cancelled, subject);
    EVENTUALLY(fake ? fake->stalled_calls() > 0 : helpers_started() > 0);
    HOLDS(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    HOLDS(result == PTHREAD_CANCELED);
    get_stalled_on(subject);
    stall_end();
    OK(sync_on(subject, PATIENCE));
    expect_nothing_kept();
}
#endif

/* ---- In a plugin ---- */

static gpuev_status (*guest_sync)(gpuev__cu_stream stream, bool whole_device, int64_t timeout_ns);

static const char *guest_path(void)
{
    return access(GUEST_PLUGIN, R_OK) == 0 ? GUEST_PLUGIN : "./guest.so";
}

static void *load_guest(void)
{
    void *guest = dlopen(guest_path(), RTLD_NOW | RTLD_LOCAL);

    ck_assert_msg(guest, "%s", dlerror());
    guest_sync = (__typeof__(guest_sync))library_symbol(guest, "guest_sync");
    return guest;
}

static bool guest_is_gone(void)
{
    void *guest = dlopen(guest_path(), RTLD_NOW | RTLD_NOLOAD);

    return !guest || dlclose(guest) != 0;
}

static pthread_key_t lowest_free_key(void)
{
    pthread_key_t key;

    HOLDS(pthread_key_create(&key, NULL) == 0 && pthread_key_delete(key) == 0);
    return key;
}

struct footprint {
    int threads;
    pthread_key_t free_key;
};

static void expect_nothing_left_of_the_guest(struct footprint before)
{
    EVENTUALLY(count_entries("/proc/self/task") <= before.threads);
#ifdef __GLIBC__ /* musl never unloads */
    EVENTUALLY(guest_is_gone());
    HOLDS(!fake || fake->live_events() == 0);
    HOLDS(!fake || lowest_free_key() == before.free_key);
#endif
}

static void *do_nothing(void *unused)
{
    return unused;
}

/* A sanitizer adds a thread of its own to the first. */
static struct footprint take_footprint(void)
{
    join(spawn(do_nothing, NULL));
    sleep_ns(10 * MS);
    return (struct footprint){count_entries("/proc/self/task"), lowest_free_key()};
}

TEST(plugin_can_be_unloaded_while_its_helper_is_stalled)
{
    gpu_start(0);
    hung_handle = stall_prepare(FULL_ON_LEGACY)->handle;

    struct footprint before = take_footprint();
    stall_begin();
    for (int i = 0; i < 2; i++) {
        void *guest = load_guest();

        do {
            EQUAL(guest_sync(hung_handle, false, 30 * MS), GPUEV_PENDING);
            EQUAL(guest_sync(NULL, true, 30 * MS), GPUEV_PENDING);
        } while (fake && fake->stalled_calls() < 2);
        EQUAL(dlclose(guest), 0);
    }
    stall_end();
    expect_nothing_left_of_the_guest(before);
}

TEST_CASES(ON_FAKE, plugin_that_never_releases_a_device_leaks_no_event, 2)
{
    struct stream stream = start();
    struct footprint before = take_footprint();

    for (int i = 0; i < 20; i++) {
        void *guest = load_guest();

        stream_run(&stream, 3 * MS);
        EQUAL(guest_sync(stream.handle, i % 2, variant ? PATIENCE : -1), GPUEV_OK);
        EQUAL(stream_last(&stream), stream.launched);
        EQUAL(dlclose(guest), 0);
    }
    HOLDS(fake->calls(CALL_cuEventCreate) > 0);
    expect_nothing_left_of_the_guest(before);
}

#ifdef __GLIBC__ /* musl never unloads */
static void *end_stall_soon(void *unused)
{
    sleep_ns(800 * MS);
    stall_end();
    return unused;
}

/* From a destructor, or from an exit handler as a C++ static would. */
TEST_CASES(ON_FAKE, plugins_first_sync_may_come_during_its_unload, 2)
{
    gpu_start(0);
    hung_handle = stall_prepare(FULL_ON_LEGACY)->handle;

    struct footprint before = take_footprint();
    void *guest = load_guest();
    ((void (*)(bool))library_symbol(guest, "guest_sync_at_unload"))(variant);
    stall_begin();

    pthread_t ender = spawn(end_stall_soon, NULL);
    EQUAL(dlclose(guest), 0);
    join(ender);
    HOLDS(fake->calls(CALL_cuEventCreate) > 0);
    expect_nothing_left_of_the_guest(before);
}
#endif

static _Atomic bool in_constructor;

static void stay_in_constructor(enum fake_call call, bool after)
{
    if (call != CALL_cuInit || after)
        return;
    in_constructor = true;
    while (in_constructor)
        sleep_ns(MS);
}

static void *load_guest_slowly(void *unused)
{
    (void)unused;
    return load_guest();
}

FAKE_TEST(sync_does_not_wait_for_another_threads_load)
{
    gpu_start(0);
    OK(gpuev_stream_sync(NULL, 0, 0));
    fake->set_hook(stay_in_constructor);

    pthread_t loader = spawn(load_guest_slowly, NULL);
    EVENTUALLY(in_constructor);
    sleep_ns(20 * MS);
    OK(gpuev_stream_sync(NULL, 0, 0));
    in_constructor = false;
    join(loader);
}
