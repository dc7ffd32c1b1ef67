/* SPDX-License-Identifier: MIT */
/* Life in a plugin, and the race for the first use. */
#include "../support/harness.h"

#include <dlfcn.h>
#include <stdatomic.h>

static void visit_guest(void)
{
    void *guest = dlopen(GUEST_PLUGIN, RTLD_NOW | RTLD_LOCAL);

    ck_assert_msg(guest, "%s", dlerror());
    HOLDS(((bool (*)(void))dlsym(guest, "guest_run"))());
    EQUAL(dlclose(guest), 0);
}

/* ThreadSanitizer maps more for each load, and after thousands the process cannot fork. */
#ifdef __SANITIZE_THREAD__
enum { OPERATIONS_PER_LOAD = 100 };
#else
enum { OPERATIONS_PER_LOAD = 10 };
#endif

static void load_and_unload(int index)
{
    unsigned flags;
    int active = 0;

    (void)index;
    visit_guest();
    CU(cuDevicePrimaryCtxGetState(0, &flags, &active));
#ifdef __GLIBC__ /* musl never unloads */
    HOLDS(!active);
#endif
    gpu_start(0);
    for (int i = 0; i < 100; i++) /* until the allocator's own caches are full */
        visit_guest();

    size_t heap = heap_in_use();
    int descriptors = count_entries("/proc/self/fd");
    for (long i = setting("TEST_OPERATIONS", 20000) / OPERATIONS_PER_LOAD; i > 0; i--)
        visit_guest();
    HOLDS(heap_in_use() <= heap + 4096);
    EQUAL(count_entries("/proc/self/fd"), descriptors);
    EQUAL(fake->live_events(), 0);
#ifdef __GLIBC__ /* musl never unloads */
    HOLDS(!dlopen(GUEST_PLUGIN, RTLD_NOW | RTLD_NOLOAD));
#endif
}

FAKE_TEST(unloaded_plugin_leaves_nothing_behind)
{
    in_threads(1, load_and_unload); /* the thread ends after the last unload */
    IN_CHILD
    {
        exit(0);
    }
}

static atomic_int inside_init;

/* Holds every cuInit until all 64 threads are in one, which no lock or once-guard would allow. */
static void slow_init(enum fake_call call, bool after)
{
    if (call != CALL_cuInit || after)
        return;
    inside_init++;
    while (inside_init < 64)
        sleep_ns(MS);
}

static void race_for_first_use(int index)
{
    /* The plugin's constructor runs with the dynamic linker locked, so it must come last. */
    if (index == 0) {
        while (inside_init < 63)
            sleep_ns(MS);
        visit_guest();
    } else {
        gpuev_event_free(new_event(0));
    }
}

FAKE_TEST(sixty_four_threads_race_for_the_first_use)
{
    fake->set_hook(slow_init);
    in_threads(64, race_for_first_use);
    EQUAL(gpuev_device_count(0), 2);
    EQUAL(fake->live_events(), 0);
}

static void load_guest_or_driver(int index)
{
    if (index == 0)
        visit_guest();
    else
        gpuev_event_free(new_event(0));
}

static void slow_call(enum fake_call call, bool after)
{
    if ((call == CALL_cuInit || call == CALL_cuDriverGetVersion) && !after)
        sleep_ns(20 * MS);
}

TEST_CASES(ON_FAKE, plugins_constructor_races_with_the_search, 4)
{
    fake->set_hook(slow_call);
    in_threads(64, load_guest_or_driver);
    EQUAL(fake->live_events(), 0);
}
