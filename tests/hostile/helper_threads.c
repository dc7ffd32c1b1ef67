/* SPDX-License-Identifier: MIT */
/* The threads that the syncs use: when there are none, and what they may not harm. */
#include "../support/stall.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>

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

TEST(no_helper_starts_for_a_poll_an_idle_stream_or_a_per_thread_one)
{
    struct stream stream = start(), own = stream_wrap(GPUEV_STREAM_PER_THREAD);
    gpuev__cu_event native;
    gpuev_event *begun;

    OK(gpuev_stream_sync(stream.handle, 0, GPUEV_FOREVER));
    OK(gpuev_sync_begin(&begun, stream.handle, 0, GPUEV_FOREVER));
    HOLDS(!begun);
    CU(cuEventCreate(&native, 0));
    OK(gpuev_native_sync(native, 0, AMPLE_NS));

    stream_hold(&own);
    stream_hold(&stream);
    CU(cuEventRecord(native, stream.handle));
    GIVES(gpuev_native_sync(native, 0, 0), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(stream.handle, 0, 0), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(own.handle, 0, MS), GPUEV_PENDING);
    OK(gpuev_sync_begin(&begun, own.handle, 0, AMPLE_NS));
    GIVES(gpuev_event_wait(begun, MS), GPUEV_PENDING);
    gpuev_event_free(begun);
    expect_sync_to_wait(&own, own.handle, AMPLE_NS);
    expect_sync_to_wait(&own, own.handle, GPUEV_FOREVER);
    HOLDS(!fake || fake->calls(CALL_cuEventCreate) + fake->calls(CALL_cuEventRecord) == 2);
    expect_sync_to_wait(&stream, EVERY_STREAM, GPUEV_FOREVER);
    EQUAL(helpers_started(), 0);

    expect_sync_to_wait(&stream, stream.handle, AMPLE_NS);
    HOLDS(helpers_started() > 0);
}

static struct stream shared_stream;

static void sync_and_end(int index)
{
    sigset_t mask;

    gpu_start(0);
    OK(sync_on(index % 2 ? EVERY_STREAM : shared_stream.handle, AMPLE_NS));
    HOLDS(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGINT));
}

/* One that nobody joins keeps its stack. The last to end waits for the next, or for the exit. */
TEST(helpers_block_signals_and_are_joined_after_their_callers_have_ended)
{
    shared_stream = start();
    for (int round = 0; round < 2; round++) {
        in_threads(2, sync_and_end);
        EVENTUALLY(helpers_alive() == 0);
        EQUAL(helpers_joined(), helpers_started() - 1);
    }
    HOLDS(helpers_started() >= 2);
    EQUAL(helpers_open_to_signals(), 0);
}

/* So that a health check, however rare, need not start a thread while another loads a library. */
FAKE_TEST(one_idle_helper_stays_for_as_long_as_its_caller)
{
    struct stream stream = start();

    pause_next(CALL_cuStreamQuery, true);
    GIVES(sync_on(stream.handle, MS), GPUEV_PENDING);
    OK(sync_on(NULL, AMPLE_NS));
    resume();
    EQUAL(helpers_started(), 2);
    EVENTUALLY(helpers_alive() == 1);
    sleep_ns(1200 * MS);
    OK(sync_on(stream.handle, AMPLE_NS));
    EQUAL(helpers_started(), 2);
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && defined(__GLIBC__)
/* The helper then runs the exit. musl cannot end a forked child so; linking.sh has its test. */
FAKE_TEST(process_ends_when_its_own_last_thread_does)
{
    IN_CHILD
    {
        shared_stream = start();
        sync_and_end(0);
        if (!getenv("TEST_WRAPPER"))
            pthread_exit(NULL);
    }
}
#endif

static void end_well(int number)
{
    _exit(number != SIGSEGV);
}

static void fault_in_a_query(enum fake_call call, bool after)
{
    if (call == CALL_cuStreamQuery && !after)
        raise(SIGSEGV);
}

FAKE_TEST(fault_in_a_helper_reaches_the_hosts_handler)
{
    IN_CHILD
    {
        struct stream stream = start();

        signal(SIGSEGV, end_well);
        fake->set_hook(fault_in_a_query);
        _exit(sync_on(stream.handle, AMPLE_NS) + 100);
    }
}

static struct scheduling {
    int niceness, policy;
    cpu_set_t processors;
} helpers_scheduling;

static struct scheduling own_scheduling(void)
{
    struct scheduling own = {.niceness = getpriority(PRIO_PROCESS, 0),
                             .policy = (int)syscall(SYS_sched_getscheduler, 0L)};

    EQUAL(sched_getaffinity(0, sizeof own.processors, &own.processors), 0);
    return own;
}

static void note_scheduling(enum fake_call call, bool after)
{
    if (call == CALL_cuStreamQuery && after)
        helpers_scheduling = own_scheduling();
}

static void expect_a_helper_like_this_thread(void)
{
    struct scheduling own = own_scheduling();

    OK(sync_on(shared_stream.handle, AMPLE_NS));
    EQUAL(helpers_scheduling.niceness, own.niceness);
    EQUAL(helpers_scheduling.policy, own.policy);
    HOLDS(CPU_EQUAL(&helpers_scheduling.processors, &own.processors));
}

static void *sync_from_the_background(void *variant)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    if (*(int *)variant == 0)
        EQUAL(setpriority(PRIO_PROCESS, 0, 19), 0);
    else if (*(int *)variant == 1)
        EQUAL(syscall(SYS_sched_setscheduler, 0L, (long)SCHED_BATCH, &(struct sched_param){0}), 0);
    else
        EQUAL(sched_setaffinity(0, sizeof one, &one), 0);
    expect_a_helper_like_this_thread();
    return NULL;
}

TEST_CASES(ON_FAKE, helper_has_its_callers_priority_policy_and_processors, 3)
{
    shared_stream = start();
    fake->set_hook(note_scheduling);
    join(spawn(sync_from_the_background, &variant));
    expect_a_helper_like_this_thread();
    sync_from_the_background(&variant);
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

/* The first calls may all stall at once. Later ones add none. */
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
    int stalled = fake ? fake->stalled_calls() : 0;
    in_threads(CALLERS, keep_timing_out);
    HOLDS(helpers_alive() >= 2 && helpers_alive() <= 3 * CALLERS);
    HOLDS(!fake || (stalled <= 2 * CALLERS && fake->stalled_calls() == stalled));
    HOLDS(heap_blocks() <= blocks + CALLERS);
    stall_end();
    OK(sync_on(hung_handle, AMPLE_NS));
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
    EQUAL(fake->stalled_calls(), 16);
    for (int i = 0; i < COUNT(streams); i++)
        stream_release(&streams[i]);
    OK(gpuev_wait_all(begun, COUNT(begun), AMPLE_NS));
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
    errno = 0;
    GIVES(sync_on(subject, AMPLE_NS), GPUEV_ERR_SYSTEM);
    SAYS("thread");
    SAYS(strerror(EAGAIN));
    GIVES(begin_on(&begun, subject, 0), GPUEV_ERR_SYSTEM);
    GIVES(begin_on(&begun, subject, AMPLE_NS), GPUEV_ERR_SYSTEM);
    GIVES(gpuev_event_query(begun), GPUEV_ERR_SYSTEM);
    gpuev_event_free(begun);
    expect_nothing_kept();
    expect_sync_to_wait(&stream, subject, GPUEV_FOREVER);

    /* The record is made at once, so it does not cover what comes next. */
    stream_hold(&stream);
    OK(begin_on(&begun, subject, GPUEV_FOREVER));
    stream_release_to(&stream, stream_hold(&stream) - 1);
    OK(gpuev_event_wait(begun, AMPLE_NS));
    gpuev_event_free(begun);
    simulation.thread_error = 0;
    expect_sync_to_wait(&stream, subject, AMPLE_NS);
}

static void *add_work_once_it_is_recorded(void *unused)
{
    EVENTUALLY(fake->calls(CALL_cuEventRecord) == 1);
    sleep_ns(20 * MS);
    stream_release_to(&shared_stream, stream_hold(&shared_stream) - 1);
    return unused;
}

FAKE_TEST(sync_with_no_timeout_and_no_helper_does_not_wait_for_later_work)
{
    shared_stream = start();
    stream_hold(&shared_stream);
    simulation.thread_error = EAGAIN;

    pthread_t feeder = spawn(add_work_once_it_is_recorded, NULL);
    OK(sync_on(shared_stream.handle, GPUEV_FOREVER));
    EQUAL(stream_last(&shared_stream), 1);
    join(feeder);
}

static gpuev_event *begun_elsewhere;

static void begin_and_end(int index)
{
    (void)index;
    OK(begin_on(&begun_elsewhere, shared_stream.handle, AMPLE_NS));
}

/* The stream is a blocking one, so the wait would also like to ask it. */
FAKE_TEST(thread_limit_does_not_fail_a_wait_whose_record_is_made)
{
    gpuev__cu_event native;

    shared_stream = start();
    CU(cuStreamCreate(&shared_stream.handle, 0));
    stream_hold(&shared_stream);
    do {
        gpuev_event_free(begun_elsewhere);
        in_threads(1, begin_and_end);
        EVENTUALLY(helpers_alive() == 0);
    } while (fake->calls(CALL_cuEventRecord) == 0);
    simulation.thread_error = EAGAIN;
    GIVES(gpuev_event_wait(begun_elsewhere, 10 * MS), GPUEV_PENDING);
    CU(cuEventCreate(&native, 0));
    CU(cuEventRecord(native, shared_stream.handle));
    GIVES(gpuev_native_sync(native, 0, MS), GPUEV_PENDING);
    stream_release(&shared_stream);
    OK(gpuev_event_wait(begun_elsewhere, AMPLE_NS));
    gpuev_event_free(begun_elsewhere);
}

/* After the timeout the sync would ask the stream once more, and its only helper is stalled. */
FAKE_TEST(thread_limit_does_not_replace_a_timeouts_sentence)
{
    gpu_start(0);
    hung_handle = stall_prepare(FREE_ON_OTHER)->handle;
    OK(sync_on(hung_handle, AMPLE_NS));
    stall_begin();
    simulation.thread_error = EAGAIN;
    GIVES(sync_on(hung_handle, 30 * MS), GPUEV_PENDING);
    SAYS("the timeout of");
    stall_end();
}

static void sync_often(int index)
{
    if (index % 2)
        EQUAL(setpriority(PRIO_PROCESS, 0, 19), 0);
    for (int i = 0; i < 50; i++)
        OK(sync_on(shared_stream.handle, AMPLE_NS));
}

FAKE_TEST(callers_share_a_helper_if_no_other_can_start)
{
    shared_stream = start();
    simulation.helpers_look_awake = true;
    sync_often(0);
    simulation.thread_error = EAGAIN;
    in_threads(4, sync_often);
    EQUAL(helpers_started(), 1);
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

        GIVES(sync_on(hung_handle, AMPLE_NS), GPUEV_ERR_FORKED);
        GIVES(sync_on(EVERY_STREAM, AMPLE_NS), GPUEV_ERR_FORKED);
        GIVES(gpuev_event_wait(begun, AMPLE_NS), GPUEV_ERR_FORKED);
        gpuev_event_free(begun);
        EQUAL(helpers_started(), started);
        end_child();
    }
    stall_end();
    OK(gpuev_event_wait(begun, AMPLE_NS));
    gpuev_event_free(begun);
    OK(sync_on(hung_handle, AMPLE_NS));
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
    OK(sync_on(subject, 2 * AMPLE_NS));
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
    OK(sync_on(subject, AMPLE_NS));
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
    (void)before;
#ifdef __GLIBC__ /* musl never unloads */
    EVENTUALLY(count_entries("/proc/self/task") <= before.threads);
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

TEST(plugin_that_left_a_helper_behind_can_be_closed_and_stays)
{
    gpu_start(0);
    hung_handle = stall_prepare(FULL_ON_LEGACY)->handle;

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
    OK(sync_on(hung_handle, GPUEV_FOREVER));
    HOLDS(!guest_is_gone());
}

TEST_CASES(ON_FAKE, plugin_that_never_releases_a_device_leaks_no_event, 2)
{
    struct stream stream = start();
    struct footprint before = take_footprint();

    for (int i = 0; i < 20; i++) {
        void *guest = load_guest();

        stream_run(&stream, 3 * MS);
        EQUAL(guest_sync(stream.handle, i % 2, variant ? AMPLE_NS : -1), GPUEV_OK);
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

static void *guest_to_unload;

/* The helper comes out of the driver after the dlclose(), and the exit gives it time to crash. */
static void unload_and_linger(void)
{
    EQUAL(dlclose(guest_to_unload), 0);
    stall_end();
    sleep_ns(1200 * MS);
}

/* The helper is left behind before the exit, or by a destructor; or else it is idle. */
TEST_CASES(ON_FAKE, plugin_may_be_closed_by_an_exit_handler, 3)
{
    IN_CHILD
    {
        gpu_start(0);
        hung_handle = stall_prepare(FREE_ON_OTHER)->handle;
        atexit(unload_and_linger);
        guest_to_unload = load_guest();
        EQUAL(guest_sync(NULL, false, AMPLE_NS), GPUEV_OK);
        stall_begin();
        if (variant == 0)
            EQUAL(guest_sync(NULL, true, MS), GPUEV_PENDING);
        if (variant == 1)
            ((void (*)(bool))library_symbol(guest_to_unload, "guest_sync_at_unload"))(false);
        exit(0);
    }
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
    hung_handle = stall_prepare(COPY_ON_OTHER)->handle;
    OK(gpuev_stream_sync(NULL, 0, 0));
    OK(gpuev_stream_sync(NULL, 0, AMPLE_NS));
    stall_begin();
    fake->set_hook(stay_in_constructor);

    pthread_t loader = spawn(load_guest_slowly, NULL);
    EVENTUALLY(in_constructor);
    sleep_ns(20 * MS);
    OK(gpuev_stream_sync(NULL, 0, 0));
    get_stalled_on(hung_handle);
    in_constructor = false;
    join(loader);
    stall_end();
}

static void *load_copy_of_guest(void *path)
{
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

FAKE_TEST(plugin_needs_the_linker_only_for_the_first_helper_that_it_leaves_behind)
{
    gpu_start(0);
    hung_handle = stall_prepare(FULL_ON_LEGACY)->handle;
    load_guest();
    enter_scratch();

    const char *copy = copy_library(GUEST_PLUGIN, "copy.so", NULL);
    stall_begin();
    while (fake->stalled_calls() < 1)
        EQUAL(guest_sync(hung_handle, false, 30 * MS), GPUEV_PENDING);
    fake->set_hook(stay_in_constructor);

    pthread_t loader = spawn(load_copy_of_guest, (void *)copy);
    EVENTUALLY(in_constructor);
    while (fake->stalled_calls() < 2)
        EQUAL(guest_sync(NULL, true, 30 * MS), GPUEV_PENDING);
    in_constructor = false;
    join(loader);
    stall_end();
}
