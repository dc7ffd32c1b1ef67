/* SPDX-License-Identifier: MIT */
/* Default streams whose work gpuev cannot see: each has a kernel running, and is never ready. */
#include "../support/harness.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Longer than gpuev may take to notice a library, and shorter than a real driver takes to start. */
#define START_UP (20 * MS)

static struct stream work_in(const char *driver)
{
    HOLDS(gpu_open(driver) != NULL);
    sleep_ns(START_UP);
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    return stream;
}

static void expect_no_answer_for_default_streams(gpuev_status status)
{
    gpuev_event *event;
    gpuev_pool *pool;

    OK(gpuev_pool_new(&pool, GPUEV_PASSIVE));
    for (int i = 0; i < 3; i++) {
        gpuev__cu_stream stream = (gpuev__cu_stream)(uintptr_t)i;

        GIVES(gpuev_event_new_recorded(&event, stream, GPUEV_PASSIVE), status);
        GIVES(gpuev_pool_record(pool, stream, &event), status);
        GIVES(gpuev_event_record(NULL, stream), GPUEV_ERR_NULL_EVENT);
        GIVES(gpuev_stream_wait_stream(GPUEV_STREAM_HOST, stream), status);
        GIVES(gpuev_stream_sync(stream, GPUEV_ON_DEVICE(0), 0), status);
    }
    gpuev_pool_free(pool);
}

TEST(work_in_a_second_copy_of_the_driver_is_not_taken_for_none)
{
    enter_scratch();

    struct stream stream = work_in(copy_library(gpuev_driver_path(), "any-name.so", NULL));
    expect_no_answer_for_default_streams(GPUEV_ERR_NO_GPU);

    /* A real driver may refuse to start beside the other copy. Either way there is no answer. */
    bool started = gpuev_available(0);
    expect_no_answer_for_default_streams(started ? GPUEV_ERR_CONTEXT : GPUEV_ERR_NO_GPU);
    stream_finish(&stream);
}

FAKE_TEST(event_of_the_first_copy_refuses_default_streams_too)
{
    gpuev_event *event;

    gpu_start(0);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    enter_scratch();
    work_in(copy_library(FAKE_DRIVER, "any-name.so", NULL));
    expect_no_answer_for_default_streams(GPUEV_ERR_CONTEXT);
    GIVES(gpuev_stream_wait(NULL, event), GPUEV_ERR_CONTEXT);
    GIVES(gpuev_event_record(event, NULL), GPUEV_ERR_CONTEXT);
    SAYS("second copy");
    gpuev_event_free(event);
}

/* The variant has gpuev open a forwarder, as under WSL. Otherwise it opens the driver itself. */
TEST_CASES(ON_BOTH, library_that_forwards_is_the_same_driver, 2)
{
    char forwarder[PATH_MAX];
    unsigned mode = 1;
    gpuev_event *event;
    Dl_info driver;

    HOLDS(dladdr((void *)cu.cuInit, &driver) &&
          realpath(access(FORWARDER, R_OK) == 0 ? FORWARDER : "forwarder.so", forwarder));
    setenv("FORWARD_TO", driver.dli_fname, 1);
    setenv("GPUEV_DRIVER", driver.dli_fname, 1);
    enter_scratch();
    HOLDS(open_library(copy_library(forwarder, "libcuda.so", NULL)) != NULL);
    if (variant)
        setenv("GPUEV_DRIVER", forwarder, 1);

    struct stream stream = work_in(forwarder);
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    ck_assert_str_eq(gpuev_driver_path(), getenv("GPUEV_DRIVER"));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_PENDING);
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, 1);

    /* Telling that is done once. */
    long exchanges = fake ? fake->calls(CALL_cuThreadExchangeStreamCaptureMode) : 0;
    OK(gpuev_event_record(event, NULL));
    HOLDS(!fake || fake->calls(CALL_cuThreadExchangeStreamCaptureMode) == exchanges);
    stream_finish(&stream);
    gpuev_event_free(event);
}

TEST_CASES(ON_FAKE, second_copy_is_refused_whatever_its_capture_mode, 3)
{
    unsigned mode = (unsigned)variant, first_mode = 2;
    struct raw_driver first = cu;

    HOLDS(gpuev_available(0));
    CU(cuThreadExchangeStreamCaptureMode(&first_mode));
    enter_scratch();
    work_in(copy_library(FAKE_DRIVER, "any-name.so", NULL));
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_CONTEXT);
    SAYS("second copy");
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, variant);
    HOLDS(first.cuThreadExchangeStreamCaptureMode(&first_mode) == 0 && first_mode == 2);
}

/* gpuev goes on asking a real copy, so that one it keeps. musl unloads nothing. */
TEST_CASES(ON_NO_DRIVER, host_may_close_the_libraries_that_gpuev_has_looked_at, 2)
{
    void *stub = open_library(STUB_DRIVER), *copy = open_library(FAKE_DRIVER);

    setenv("GPUEV_MODE", variant ? "off" : "auto", 1);
    OK(gpuev_event_record(NULL, NULL));
    HOLDS(stub && copy && dlclose(stub) == 0 && dlclose(copy) == 0);
#ifdef __GLIBC__
    HOLDS(!dlopen(STUB_DRIVER, RTLD_NOW | RTLD_NOLOAD));
#endif
    OK(gpuev_event_record(NULL, NULL));
}

/* The fake is loaded first, and stays idle. The second copy is named, or in use, or both. */
TEST_CASES(ON_FAKE, named_copy_comes_first_and_then_one_in_use, 4)
{
    enter_scratch();

    const char *second = copy_library(FAKE_DRIVER, "second.so", NULL);
    if (variant != 3)
        setenv("GPUEV_DRIVER", variant == 0 ? "" : second, 1);
    if (variant == 1)
        HOLDS(open_library(second) != NULL);
    else
        work_in(second);
    ck_assert_str_eq(gpuev_driver_path(), variant == 3 ? FAKE_DRIVER : second);
    if (variant == 0 || variant == 2)
        GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_PENDING);
}

TEST_CASES(ON_NO_DRIVER, driver_that_someone_else_loads_later_is_noticed, 5)
{
    static const char *const settings[][2] = {{"GPUEV_MODE", "auto"},
                                              {"GPUEV_DRIVER", STUB_DRIVER},
                                              {"GPUEV_MODE", "off"},
                                              {"GPUEV_MODE", "nonsense"},
                                              {"GPUEV_DRIVER", "/no/such/file"}};

    setenv(settings[variant][0], settings[variant][1], 1);
    OK(gpuev_event_record(NULL, NULL));
    HOLDS(gpu_open(FAKE_DRIVER) != NULL);
    sleep_ns(START_UP);
    OK(gpuev_event_record(NULL, NULL));
    work_in(FAKE_DRIVER);
    expect_no_answer_for_default_streams(GPUEV_ERR_NO_GPU);
    if (variant == 2 || variant == 3)
        return;

    gpuev_event *event;
    GIVES(gpuev_event_new_recorded(&event, NULL, 0), GPUEV_ERR_NO_GPU);
    SAYS("probe it anew (GPUEV_RETRY in C)");
    HOLDS(!gpuev_available(0));
    ck_assert_str_eq(gpuev_last_error(), description());
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    gpuev_event_free(event);
}

BARE_TEST(more_copies_than_gpuev_can_list_count_as_in_use)
{
    char name[32];

    enter_scratch();
    setenv("GPUEV_MODE", "off", 1);
    for (int i = 0; i < 9; i++) {
        OK(gpuev_event_record(NULL, NULL));
        snprintf(name, sizeof name, "copy-%d.so", i);
        HOLDS(gpu_open(copy_library(FAKE_DRIVER, name, NULL)) != NULL);
        sleep_ns(START_UP);
    }
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
}

static void record_with_no_context(int index)
{
    gpuev_event *event;
    gpuev_pool *pool;

    (void)index;
    GIVES(gpuev_event_new_recorded(&event, NULL, 0), GPUEV_ERR_CONTEXT);
    SAYS("could be any one's");
    OK(gpuev_event_new(&event, GPUEV_DEVICE_CURRENT, 0));
    GIVES(gpuev_event_record(event, GPUEV_STREAM_LEGACY), GPUEV_ERR_CONTEXT);
    gpuev_event_free(event);
    OK(gpuev_pool_new(&pool, 0));
    GIVES(gpuev_pool_record(pool, NULL, &event), GPUEV_ERR_CONTEXT);
    gpuev_pool_free(pool);

    /* Naming the device says which stream is meant. */
    OK(gpuev_event_new(&event, 0, 0));
    OK(gpuev_event_record(event, NULL));
    gpuev_event_free(event);
    OK(gpuev_event_new_recorded(&event, NULL, GPUEV_ON_DEVICE(0)));
    gpuev_event_free(event);

    /* A recycled event is a guess again when its new user names none. */
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record_for(GPUEV_ON_DEVICE(0), pool, NULL, &event));
    gpuev_event_free(event);
    GIVES(gpuev_pool_record(pool, NULL, &event), GPUEV_ERR_CONTEXT);
    gpuev_pool_free(pool);
}

FAKE_TEST(thread_with_no_context_does_not_guess_between_devices)
{
    gpu_start(1);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    in_threads(1, record_with_no_context);
}

TEST(thread_with_no_context_does_not_guess_between_contexts)
{
    gpuev__cu_context own;
    gpuev_event *event;

    CU(cuInit(0));
    CU(cuCtxCreate_v2(&own, 0, 0));
    gpuev_event_free(new_event(0));
    in_threads(1, record_with_no_context);
    CU(cuCtxDestroy_v2(own));
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    gpuev_event_free(event);
}

/* ---- What watching for a driver costs, and what a fork in the midst of it does ---- */

/* The sanitizers need this function before they are ready to run ours. */
#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
typedef int visitor(struct dl_phdr_info *, size_t, void *);
static atomic_long walks;
static atomic_bool park, parked;

static int stay_inside(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)object, (void)size, (void)unused;
    for (parked = true; park;)
        sleep_ns(MS);
    return 1;
}

int dl_iterate_phdr(visitor *visit, void *data)
{
    static int (*_Atomic real)(visitor *, void *);

    if (!real)
        real = (int (*)(visitor *, void *))dlsym(RTLD_NEXT, __func__);
    walks++;
    if (park && !parked)
        real(stay_inside, NULL);
    return real(visit, data);
}

/* As a load does. */
static void map_something(void)
{
    HOLDS(mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
}

/* A child that is forked while another thread has that lock hangs when it loads a library. */
FAKE_TEST(polling_a_default_stream_takes_the_linkers_lock_only_after_a_change)
{
    gpu_start(0);
    for (long before = -1; before != walks;) {
        before = walks;
        for (int i = 0; i < 5; i++, sleep_ns(START_UP))
            OK(gpuev_stream_sync(NULL, 0, 0));
    }
}

TEST_CASES(ON_NO_DRIVER, host_with_no_gpu_rarely_takes_the_linkers_lock, 2)
{
    gpuev_event *event;

    setenv("GPUEV_MODE", variant ? "off" : "auto", 1);
    OK(gpuev_event_record(NULL, NULL));

    long before = walks;
    int64_t began_ns = now_ns();
    while (now_ns() - began_ns < 100 * MS) {
        OK(gpuev_event_new_recorded(&event, NULL, 0));
        OK(gpuev_event_record(event, NULL));
    }
    /* Once in 5 ms for each of the two vendors. */
    HOLDS(before > 0 && walks - before <= 2 * ((now_ns() - began_ns) / (5 * MS) + 3));
}

static void *record_null(void *unused)
{
    OK(gpuev_event_record(NULL, NULL));
    return unused;
}

BARE_TEST(child_forked_inside_that_lock_does_not_wait_for_it)
{
    record_null(NULL);
    sleep_ns(START_UP);
    map_something();
    park = true;

    pthread_t thread = spawn(record_null, NULL);
    while (!parked)
        sleep_ns(MS);
    IN_CHILD
    {
        record_null(NULL);
    }
    park = false;
    join(thread);
}

/* Without it, another thread of the child could unload a library that gpuev is reading. */
BARE_TEST(child_forked_outside_that_lock_takes_it)
{
    record_null(NULL);
    sleep_ns(START_UP);
    IN_CHILD
    {
        long before = walks;

        map_something();
        record_null(NULL);
        HOLDS(walks > before);
    }
}
#endif
