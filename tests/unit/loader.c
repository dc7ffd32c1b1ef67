/* SPDX-License-Identifier: MIT */
/* The search. The tests' library looks in the folders first/ and second/ of a scratch folder. */
#include "../support/harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

static void make_folders(void)
{
    enter_scratch();
    HOLDS(mkdir("first", 0700) == 0 && mkdir("second", 0700) == 0);
}

static void make_empty(const char *path)
{
    FILE *file = fopen(path, "w");

    HOLDS(file && fclose(file) == 0);
}

static bool driver_is_loaded(void)
{
    return dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD) != NULL;
}

BARE_TEST(no_driver_is_reported_with_a_remedy)
{
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DRIVER);
    HOLDS(dlerror() == NULL);
    SAYS("no-driver: the NVIDIA driver's library, libcuda.so.1, was not found");
    SAYS("Remedy: install the NVIDIA driver");
    SAYS("set GPUEV_DRIVER");
    HOLDS(!gpuev_driver_path() && !gpuev_driver_version() && !gpuev_driver_symbol("cuInit"));
    EQUAL(gpuev_device_count(0), 0);
    blank_last_error();
    HOLDS(!gpuev_driver_symbol("cuInit"));
    SAYS("no-driver: ");
}

BARE_TEST(chosen_file_is_loaded)
{
    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
    CONTAINS(gpuev_driver_path(), FAKE_DRIVER);
    HOLDS(dlsym(RTLD_DEFAULT, "cuInit") == NULL);
}

TEST_CASES(ON_NO_DRIVER, bad_chosen_file_ends_the_search, 4)
{
    static const char *const causes[] = {"does not exist. Remedy: correct GPUEV_DRIVER",
                                         "). Remedy: cure that error", "stub", "does not exist"};
    char path[4200];

    make_folders();
    copy_library(FAKE_DRIVER, "first/libcuda.so.1", NULL);
    if (variant == 1)
        make_empty("chosen.so");
    if (variant == 2)
        copy_library(STUB_DRIVER, "chosen.so", NULL);
    if (variant == 3)
        HOLDS(open_library(STUB_DRIVER) != NULL);
    HOLDS(getcwd(path, 4096) != NULL);
    strncat(path, "/chosen.so", 16);
    setenv("GPUEV_DRIVER", path, 1);
    EQUAL(gpuev_probe(0), variant == 2 ? GPUEV_STATE_STUB : GPUEV_STATE_BAD_DRIVER);
    SAYS("GPUEV_DRIVER");
    SAYS(causes[variant]);
    HOLDS(!dlerror());
    HOLDS(variant == 3 ? dlopen(STUB_DRIVER, RTLD_NOW | RTLD_NOLOAD) != NULL : !driver_is_loaded());
}

FAKE_TEST(driver_in_the_process_comes_first)
{
    setenv("GPUEV_DRIVER", "/no/such/file", 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
    EQUAL(fake->calls(CALL_cuInit), 1);
    HOLDS(!dlerror());
}

TEST_CASES(ON_NO_DRIVER, search_goes_on_past_a_stub_or_an_empty_file, 2)
{
    make_folders();
    if (variant)
        copy_library(STUB_DRIVER, "first/libcuda.so.1", NULL);
    else
        make_empty("first/libcuda.so.1");
    EQUAL(gpuev_probe(0), variant ? GPUEV_STATE_STUB : GPUEV_STATE_BAD_DRIVER);
    EQUAL(gpuev_last_driver_code(), variant ? 34 : 0);
    SAYS("first/libcuda.so.1");
    HOLDS(!driver_is_loaded() && !gpuev_driver_path());

    copy_library(FAKE_DRIVER, "second/libcuda.so.1", NULL);
    HOLDS(!gpuev_available(0));
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
    CONTAINS(gpuev_driver_path(), "second/libcuda.so.1");
}

BARE_TEST(retry_that_fails_for_a_new_reason_gives_that_reason)
{
    make_folders();
    make_empty("first/libcuda.so.1");
    EQUAL(gpuev_probe(0), GPUEV_STATE_BAD_DRIVER);
    copy_library(FAKE_DRIVER, "second/libcuda.so.1", "cuInit");
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_BAD_DRIVER);
    SAYS("lacks the required symbol cuInit");
}

BARE_TEST(stub_in_the_process_does_not_shadow_the_driver)
{
    make_folders();
    HOLDS(dlopen(STUB_DRIVER, RTLD_NOW) != NULL);
    copy_library(FAKE_DRIVER, "second/libcuda.so.1", NULL);
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
}

static const char *const required_symbols[] = {"cuEventCreate",
                                               "cuEventRecord",
                                               "cuEventQuery",
                                               "cuEventSynchronize",
                                               "cuEventDestroy_v2",
                                               "cuStreamWaitEvent",
                                               "cuInit",
                                               "cuDriverGetVersion",
                                               "cuDeviceGetCount",
                                               "cuDeviceGet",
                                               "cuDevicePrimaryCtxRetain",
                                               "cuDevicePrimaryCtxGetState",
                                               "cuCtxGetCurrent",
                                               "cuCtxPushCurrent_v2",
                                               "cuCtxPopCurrent_v2"};

TEST_CASES(ON_NO_DRIVER, missing_required_symbol_is_named, COUNT(required_symbols))
{
    enter_scratch();
    setenv("GPUEV_DRIVER", copy_library(FAKE_DRIVER, "old.so", required_symbols[variant]), 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_BAD_DRIVER);
    SAYS(required_symbols[variant]);
    SAYS("upgrade");
    HOLDS(!gpuev_driver_symbol("cuStreamCreate"));
}

TEST_CASES(ON_NO_DRIVER, host_work_and_mode_off_load_nothing, 2)
{
    gpuev_event *event;

    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    setenv("GPUEV_MODE", variant ? "oFF" : "required", 1);
    OK(gpuev_event_new(&event, GPUEV_DEVICE_HOST, GPUEV_REQUIRE_GPU));
    OK(gpuev_event_new_recorded(&event, GPUEV_STREAM_HOST, GPUEV_REQUIRE_GPU));
    OK(gpuev_event_record(event, GPUEV_STREAM_HOST));
    OK(gpuev_event_wait(event, GPUEV_FOREVER));
    OK(gpuev_stream_wait(NULL, event));
    OK(gpuev_stream_wait_stream(NULL, GPUEV_STREAM_HOST));
    if (variant) {
        EQUAL(gpuev_probe(0), GPUEV_STATE_DISABLED);
        OK(gpuev_event_record(NULL, NULL));
        CONTAINS(description(), "GPUEV_MODE");
    }
    HOLDS(!event && !driver_is_loaded());
}

BARE_TEST(folder_that_appears_later_is_found_by_a_retry)
{
    char folder[4200];

    snprintf(folder, sizeof folder, "%s/later", enter_scratch());
    setenv("LD_LIBRARY_PATH", folder, 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DRIVER);
    EQUAL(mkdir("later", 0700), 0);
    copy_library(FAKE_DRIVER, "later/libcuda.so.1", NULL);
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
}

/* Where the system allows it, the working folder is the root folder as well. */
BARE_TEST(empty_entry_of_a_path_names_no_folder)
{
    enter_scratch();
    copy_library(FAKE_DRIVER, "libcuda.so.1", NULL);
    setenv("LD_LIBRARY_PATH", "::", 1);
    IN_CHILD
    {
        HOLDS(unshare(CLONE_NEWUSER) != 0 || chroot(".") == 0 || errno == EPERM);
        EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DRIVER);
    }
}

BARE_TEST(linkers_cache_is_searched_past_a_stub)
{
    const char *scratch = enter_scratch();
    FILE *cache = fopen("ld.so.cache", "wb");

    HOLDS(cache && mkdir("stubs", 0700) == 0 && mkdir("cached", 0700) == 0);
    fprintf(cache, "libcuda.so.1%c%s/not-libcuda.so.1%c%s/stubs/libcuda.so.1%c", 0, scratch, 0,
            scratch, 0);
    fprintf(cache, "%s/cached/libcuda.so.1%c/cut/short/libcuda.so", scratch, 0);
    EQUAL(fclose(cache), 0);
    copy_library(STUB_DRIVER, "stubs/libcuda.so.1", NULL);

    int descriptors = count_entries("/proc/self/fd");
    EQUAL(gpuev_probe(0), GPUEV_STATE_STUB);
    EQUAL(count_entries("/proc/self/fd"), descriptors);
    copy_library(FAKE_DRIVER, "cached/libcuda.so.1", NULL);
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
}

/*
 * The driver hides nothing, an empty file, the second folder's driver, or both folders' drivers, of
 * which the first is named.
 */
TEST_CASES(ON_NO_DRIVER, driver_with_no_device_names_one_that_it_hides, 2 * 4)
{
    int hidden = variant / 2 - 1;

    make_folders();
    copy_library(FAKE_DRIVER, "first/libcuda.so.1", NULL);
    if (hidden > 0)
        copy_library(FAKE_DRIVER, "second/libcuda.so.1", NULL);
    if (hidden == 0)
        make_empty("second/libcuda.so.1");
    if (hidden > 1)
        setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    EQUAL(variant % 2 ? gpuev_probe_isolated(0, AMPLE_NS) : gpuev_probe(0), GPUEV_STATE_NO_DEVICE);
    EQUAL(strstr(gpuev_last_error(), "hides") != NULL, hidden > 0);
    if (hidden > 0)
        SAYS(hidden == 1 ? "second/libcuda.so.1, as a distribution's hides WSL's, so name that in "
                           "GPUEV_DRIVER"
                         : "hides first/libcuda.so.1");
}

/* The stub stands in for a runtime. One that the system has would come first. */
TEST_CASES(ON_NO_DRIVER, runtime_is_found_under_an_absolute_rocm_path, 3)
{
    const char *scratch = enter_scratch();

    if (gpuev_probe(GPUEV_HIP | GPUEV_PASSIVE) != GPUEV_STATE_NO_DRIVER)
        return;
    EQUAL(mkdir("lib", 0700), 0);
    copy_library(STUB_DRIVER, variant == 1 ? "lib/libamdhip64.so.5" : "lib/libamdhip64.so.6", NULL);
    setenv("ROCM_PATH", variant == 2 ? "." : scratch, 1);
    EQUAL(gpuev_probe(GPUEV_HIP | GPUEV_RETRY),
          variant == 2 ? GPUEV_STATE_NO_DRIVER : GPUEV_STATE_BAD_DRIVER);
    SAYS(variant == 2 ? "was not found" : scratch);
}

/* The tests' library has rocm/ for /opt/rocm. Each runtime that is added comes before the last. */
TEST_CASES(ON_NO_DRIVER, runtime_is_found_in_the_newest_releases_folder, 2)
{
    static const char *const folders[] = {"core-7.9", "core-7.14", "core-10.0", "."};
    const char *scratch = enter_scratch(), *root = variant ? "named" : "rocm";
    char path[1024];

    if (gpuev_probe(GPUEV_HIP | GPUEV_PASSIVE) != GPUEV_STATE_NO_DRIVER)
        return;
    EQUAL(mkdir(root, 0700), 0);
    snprintf(path, sizeof path, "%s/named", scratch);
    setenv("ROCM_PATH", path, 1);
    snprintf(path, sizeof path, "%s/core-11.0", root); /* which has no runtime */
    EQUAL(mkdir(path, 0700), 0);
    for (int i = 0; i < COUNT(folders); i++) {
        snprintf(path, sizeof path, "%s/%s", root, folders[i]);
        HOLDS(mkdir(path, 0700) == 0 || errno == EEXIST);
        snprintf(path, sizeof path, "%s/%s/lib", root, folders[i]);
        EQUAL(mkdir(path, 0700), 0);
        snprintf(path, sizeof path, "%s/%s/lib/libamdhip64.so.7", root, folders[i]);
        copy_library(STUB_DRIVER, path, NULL);
        IN_CHILD
        {
            int descriptors = count_entries("/proc/self/fd");

            EQUAL(gpuev_probe(GPUEV_HIP | GPUEV_RETRY), GPUEV_STATE_BAD_DRIVER);
            SAYS(root);
            SAYS(folders[i]);
            HOLDS(i < 3 || !strstr(gpuev_last_error(), "core-"));
            EQUAL(count_entries("/proc/self/fd"), descriptors);
        }
    }
}

BARE_TEST(driver_in_the_process_is_found_behind_a_stub)
{
    setenv("GPUEV_MODE", "off", 1);
    HOLDS(dlopen(STUB_DRIVER, RTLD_NOW) && gpu_open(FAKE_DRIVER));
    CU(cuInit(0));
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
}
