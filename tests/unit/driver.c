/* SPDX-License-Identifier: MIT */
/* States, settings and explanations. */
#include "../support/harness.h"

#include <dlfcn.h>

TEST(probe_creates_no_context)
{
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
    HOLDS(gpuev_available(0) && gpuev_device_count(0) > 0);
    HOLDS(!current_context() && !primary_is_active(0));
    CONTAINS(description(), "ready: ");
    HOLDS(!strstr(description(), "Remedy"));
}

TEST(passive_calls_never_initialise)
{
    gpuev__cu_context context;
    gpuev_event *event;

    EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    SAYS("uninitialized: ");
    CONTAINS(description(), "nobody has initialised");
    CONTAINS(gpuev_driver_path(), "cuda.");
    HOLDS(gpuev_driver_version() >= 11000);
    HOLDS(gpuev_driver_symbol("cuInit") == (gpuev_fn)cu.cuInit);
    OK(gpuev_event_new(&event, 0, GPUEV_PASSIVE));
    HOLDS(!event);
    OK(gpuev_stream_wait_stream(NULL, GPUEV_STREAM_PER_THREAD));
    EQUAL(cu.cuCtxGetCurrent(&context), 3);

    CU(cuInit(0));
    EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_READY);
}

TEST(description_as_a_first_call_gives_advice_that_works)
{
    CONTAINS(description(), "uninitialized: ");
    CONTAINS(description(), "ask whether a GPU is available");
    HOLDS(!strstr(description(), "PASSIVE"));
    HOLDS(gpuev_available(0));
    CONTAINS(description(), "ready: ");
}

TEST(unknown_symbol_is_named)
{
    HOLDS(!gpuev_driver_symbol("cuNoSuchCall") && !dlerror());
    SAYS("cuNoSuchCall");
    HOLDS(!gpuev_driver_symbol(NULL));
    SAYS("name is NULL");
}

TEST(hidden_devices_are_remembered_until_a_retry)
{
    gpuev_event *event;

    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    EQUAL(gpuev_last_driver_code(), 100);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    HOLDS(!event);
    unsetenv("CUDA_VISIBLE_DEVICES");
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    EQUAL(gpuev_probe(GPUEV_RETRY | GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
    gpuev_event_free(new_event(0));
}

TEST_CASES(ON_FAKE, zero_devices_is_no_device, 2)
{
    fake->set_devices(0);
    EQUAL(variant ? gpuev_probe_isolated(0, AMPLE_NS) : gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    SAYS("sees no GPU");
    OK(gpuev_event_record(NULL, NULL));
}

static const struct {
    const char *variable, *value;
    gpuev_state state;
} settings[] = {
    {"GPUEV_MODE", "", GPUEV_STATE_READY},
    {"GPUEV_MODE", "Auto", GPUEV_STATE_READY},
    {"GPUEV_MODE", "REQUIRED", GPUEV_STATE_READY},
    {"GPUEV_MODE", "OFF", GPUEV_STATE_DISABLED},
    {"GPUEV_MODE", "of", GPUEV_STATE_MISCONFIGURED},
    {"GPUEV_MODE", "offline", GPUEV_STATE_MISCONFIGURED},
    {"GPUEV_DRIVER", "", GPUEV_STATE_READY},
    {"GPUEV_DRIVER", "libcuda.so.1", GPUEV_STATE_MISCONFIGURED},
};

TEST_CASES(ON_FAKE, variables_are_read_once, COUNT(settings))
{
    setenv(settings[variant].variable, settings[variant].value, 1);
    EQUAL(gpuev_probe(0), settings[variant].state);
    if (settings[variant].state != GPUEV_STATE_READY)
        SAYS(settings[variant].variable);
    unsetenv(settings[variant].variable);
    EQUAL(gpuev_probe(GPUEV_RETRY), settings[variant].state);
}

/* A path that was cut short could name another file. */
TEST_CASES(ON_FAKE, path_that_does_not_fit_is_refused, 2)
{
    char path[4097] = "";

    memset(path, '/', sizeof path - 1 - (size_t)variant);
    setenv("GPUEV_DRIVER", path, 1);
    EQUAL(gpuev_probe(0), variant ? GPUEV_STATE_READY : GPUEV_STATE_MISCONFIGURED);
    CONTAINS(description(), variant ? "ready" : "too long");
}

FAKE_TEST(bad_probe_flags_spoil_that_probe_alone)
{
    EQUAL(gpuev_probe(GPUEV_TIMING), GPUEV_STATE_MISCONFIGURED);
    SAYS("misconfigured: a probe was given the flags 0x10. Remedy: ");
    EQUAL(gpuev_device_count(1), 0);
    EQUAL(gpuev_device_count(0), 2);
}

TEST_CASES(ON_BOTH, cause_and_remedy_are_the_parts_of_the_description, 2)
{
    unsigned flags = variant ? GPUEV_PASSIVE : 0;
    char cause[512], remedy[512], whole[1100];

    EQUAL(gpuev_driver_cause(flags, cause, sizeof cause), gpuev_driver_cause(flags, NULL, 0));
    EQUAL(gpuev_driver_remedy(flags, remedy, sizeof remedy) > 0, variant);
    snprintf(whole, sizeof whole, variant ? "uninitialized: %s. Remedy: %s." : "ready: %s%s.",
             cause, remedy);
    ck_assert_str_eq(description(), whole);
    gpuev_driver_cause(GPUEV_TIMING, cause, sizeof cause);
    CONTAINS(cause, "flags 0x10");
}

TEST(devices_have_names_and_features)
{
    char name[256], start_of_name[3];
    unsigned features, mode = 0;

    GIVES(gpuev_device_name(0, GPUEV_PASSIVE, name, sizeof name), GPUEV_ERR_NO_GPU);
    EQUAL(gpuev_driver_features(GPUEV_PASSIVE), 0x7f);
    OK(gpuev_device_name(0, 0, name, sizeof name));
    OK(gpuev_device_name(0, 0, start_of_name, sizeof start_of_name));
    HOLDS(strlen(name) > 2 && strlen(start_of_name) == 2 && !memcmp(name, start_of_name, 2));
    HOLDS(!primary_is_active(0));
    start();
    OK(gpuev_device_features(0, 0, &features));
    EQUAL(features, 0x7f);
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    EQUAL(mode, 0);

    GIVES(gpuev_device_name(gpuev_device_count(0), 0, name, sizeof name), GPUEV_ERR_INVALID);
    SAYS("pass an ordinal below");
    GIVES(gpuev_device_name(0, 0, NULL, 0), GPUEV_ERR_INVALID);
    GIVES(gpuev_device_features(GPUEV_DEVICE_HOST, 0, &features), GPUEV_ERR_INVALID);
    GIVES(gpuev_device_features(0, GPUEV_TIMING, &features), GPUEV_ERR_INVALID);
    GIVES(gpuev_device_features(0, 0, NULL), GPUEV_ERR_INVALID);
    HOLDS(!*name && !features && !gpuev_feature_name(3) && !gpuev_feature_name(0x80));
    ck_assert_str_eq(gpuev_feature_name(GPUEV_FEATURE_TIMING), "timing");
}

FAKE_TEST(device_is_asked_for_its_own_name_and_features)
{
    char name[256];
    unsigned features;

    setenv("FAKE_CUDA_ONE_SHARES", "1", 1);
    OK(gpuev_device_name(1, 0, name, sizeof name));
    ck_assert_str_eq(name, "Fake GPU");
    OK(gpuev_device_features(1, 0, &features));
    EQUAL(features, 0x7f & ~GPUEV_FEATURE_INTERPROCESS);
}

FAKE_TEST(describe_behaves_as_snprintf)
{
    char small[6];
    size_t length = strlen(description());

    EQUAL(gpuev_describe(NULL, 0), length);
    EQUAL(gpuev_describe(small, sizeof small), length);
    ck_assert_str_eq(small, "unini");
}

FAKE_TEST(names_and_values_are_fixed)
{
    static const char *const states[] = {"ready",  "uninitialized", "disabled",   "no-driver",
                                         "stub",   "no-device",     "bad-driver", "init-failed",
                                         "forked", "misconfigured", "unknown"};
    static const char *const errors[] = {
        "INVALID",  "NO_MEMORY", "NO_GPU",       "NULL_EVENT",  "CONTEXT", "LOST",   "FORKED",
        "CAPTURED", "NOT_TIMED", "NOT_RECORDED", "UNSUPPORTED", "DRIVER",  "SYSTEM", "SUPERSEDED"};

    for (int i = 0; i < COUNT(states); i++)
        ck_assert_str_eq(gpuev_state_name((gpuev_state)i), states[i]);
    for (int i = 0; i < COUNT(errors); i++)
        ck_assert_str_eq(gpuev_status_name((gpuev_status)(-1 - i)) + strlen("GPUEV_ERR_"),
                         errors[i]);
    ck_assert_str_eq(gpuev_status_name((gpuev_status)0), "GPUEV_OK");
    ck_assert_str_eq(gpuev_status_name((gpuev_status)1), "GPUEV_PENDING");
    ck_assert_str_eq(gpuev_status_name((gpuev_status)2), "unknown");
    ck_assert_str_eq(gpuev_version(), PACKAGE_VERSION);
    EQUAL(GPUEV_TIMING, 16);
    EQUAL(GPUEV_BLOCKING_SYNC, 32);
    EQUAL(GPUEV_INTERPROCESS, 64);
    EQUAL(GPUEV_EXTERNAL, 128);
    EQUAL(GPUEV_REQUIRE_GPU, 256);
    EQUAL(GPUEV_PASSIVE, 512);
    EQUAL(GPUEV_RETRY, 1024);
    EQUAL(GPUEV_FRUGAL, 2048);
    EQUAL(GPUEV_HIP, 8192);
}

FAKE_TEST(each_vendor_has_a_state_of_its_own)
{
    gpuev_event *event = new_event(0), *null;
    gpuev_pool *pool;
    char text[1024];

    setenv("GPUEV_HIP_RUNTIME", "/no/such/runtime", 1);
    EQUAL(gpuev_probe(GPUEV_HIP), GPUEV_STATE_BAD_DRIVER);
    gpuev_describe_for(GPUEV_HIP, text, sizeof text);
    CONTAINS(text, "GPUEV_HIP_RUNTIME names /no/such/runtime");
    HOLDS(!gpuev_driver_path_for(GPUEV_HIP) && !gpuev_driver_symbol_for(GPUEV_HIP, "cuInit"));
    OK(gpuev_event_new_recorded(&null, NULL, GPUEV_HIP));
    OK(gpuev_event_record_for(GPUEV_HIP, null, NULL));
    OK(gpuev_stream_wait_stream_for(GPUEV_HIP, NULL, NULL));
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_pool_record_for(GPUEV_HIP, pool, NULL, &null));
    HOLDS(!null && gpuev_available(0) && gpuev_driver_version_for(0) == 13000);

    gpuev_describe_for(GPUEV_PASSIVE, text, sizeof text);
    CONTAINS(text, "does not take the flags 0x200");
    HOLDS(!gpuev_driver_path_for(1) && !gpuev_driver_symbol_for(1, "cuInit"));
    GIVES(gpuev_stream_wait_stream_for(1, NULL, NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_pool_record_for(GPUEV_TIMING, pool, NULL, &null), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_record_for(1, NULL, NULL), GPUEV_ERR_INVALID);
    GIVES(gpuev_event_record_for(GPUEV_HIP, event, NULL), GPUEV_ERR_INVALID);
    expect_failure(event, GPUEV_ERR_INVALID, 0);
    gpuev_event_free(event);
    gpuev_pool_free(pool);
}

static bool is_mapped(const char *part_of_path)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4200];
    bool found = false;

    while (fgets(line, sizeof line, maps))
        found |= strstr(line, part_of_path) != NULL;
    fclose(maps);
    return found;
}

/* The stub stands in for a runtime here: loading it would show. */
FAKE_TEST(program_that_never_names_hip_never_loads_it)
{
    gpuev_event *event;

    setenv("GPUEV_HIP_RUNTIME", STUB_DRIVER, 1);
    fake->fail_all(CALL_cuInit, 100);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    OK(gpuev_event_record(event, NULL));
    OK(gpuev_stream_wait_stream(NULL, NULL));
    OK(gpuev_stream_sync(NULL, 0, 0));
    OK(gpuev_device_sync(0, 0, 0));
    HOLDS(!strstr(gpuev_last_error(), "HIP") && !is_mapped("/stub/"));
    EQUAL(gpuev_probe(GPUEV_HIP), GPUEV_STATE_BAD_DRIVER);
    SAYS("lacks the required symbol hipInit");
    HOLDS(is_mapped("/stub/"));
}

/* A runtime that cannot be asked whether it is in use is taken to be. */
FAKE_TEST(null_event_considers_a_vendor_that_the_program_never_named)
{
    enter_scratch();
    HOLDS(open_library(copy_library(STUB_DRIVER, "libamdhip64.so.6", NULL)) != NULL);
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_NO_GPU);
    SAYS("HIP is in use");
    EQUAL(gpuev_probe(GPUEV_HIP), GPUEV_STATE_BAD_DRIVER);
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
    OK(gpuev_event_record_for(GPUEV_CUDA, NULL, NULL));
}

TEST_CASES(ON_FAKE, device_past_the_last_that_flags_can_name_has_events, 2)
{
    gpuev_event *event;

    fake->set_devices(257);

    struct stream stream = start();
    stream_hold(&stream);
    OK(gpuev_event_new(&event, 255 + variant, 0));
    OK(gpuev_event_record(event, stream.handle));
    GIVES(gpuev_event_query(event), GPUEV_PENDING);
    stream_finish(&stream);
    OK(gpuev_event_query(event));
    gpuev_event_free(event);
    OK(gpuev_device_release(255 + variant));
}

static void start_elsewhere(int index)
{
    (void)index;
    HOLDS(gpuev_available(0));
}

static void let_another_thread_start_it(enum fake_call call, bool after)
{
    if (call != CALL_cuInit || after)
        return;
    fake->set_hook(NULL);
    fake->fail_all(CALL_cuInit, 0);
    in_threads(1, start_elsewhere);
}

FAKE_TEST(start_that_fails_beside_one_that_succeeds_has_a_gpu)
{
    fake->fail_all(CALL_cuInit, 100);
    fake->set_hook(let_another_thread_start_it);
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
}

static void see_no_error(int index)
{
    (void)index;
    HOLDS(!*gpuev_last_error() && !gpuev_last_driver_code());
}

FAKE_TEST(last_error_belongs_to_its_thread)
{
    fake->fail_all(CALL_cuInit, 999);
    HOLDS(!gpuev_available(0));
    in_threads(1, see_no_error);
    SAYS("999");
}
