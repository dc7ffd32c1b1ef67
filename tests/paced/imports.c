/* SPDX-License-Identifier: MIT */
/* Finding the driver and redirecting its imports, beside other tools and other copies of gpuev. */
#include "paced.h"

#include "../../src/os/linux/objects.h"

#include <dlfcn.h>

BARE_TEST(with_no_driver_there_is_nothing_to_pace)
{
    OK(gpuev_pace_driver(GPUEV_FRUGAL));
    GIVES(gpuev_pace_driver(GPUEV_REQUIRE_GPU), GPUEV_ERR_NO_GPU);
    SAYS("no-driver");
    GIVES(gpuev_pace_driver(GPUEV_HIP), GPUEV_ERR_INVALID);
    GIVES(gpuev_pace_totals(NULL), GPUEV_ERR_INVALID);

    gpuev_totals none = {1, 1, 1};
    OK(gpuev_pace_totals(&none));
    HOLDS(none.waits == 0 && none.waited_ns == 0 && none.slept_ns == 0);
}

/* gVisor's vDSO is linked at the top of the address space, and glibc leaves its entries alone. */
TEST_CASES(ON_NO_DRIVER, object_may_be_linked_at_any_address, 12)
{
    static struct {
        char strings[16];
        ElfW(Dyn) dynamic[3];
    } image = {"\0libodd.so", {{DT_SONAME, {1}}, {DT_STRTAB, {0}}, {DT_NULL, {0}}}};
    uintptr_t linked =
        (uintptr_t[]){0x1000, (uintptr_t)-0x900000, (uintptr_t)&image + 0x100000}[variant % 3];
    ElfW(Phdr) segment = {.p_type = PT_LOAD, .p_vaddr = linked, .p_memsz = sizeof image};
    bool relocated = variant / 3 % 2, has_segments = variant / 6;
    struct gpuev__object object = {.base = (uintptr_t)&image - linked,
                                   .dynamic = image.dynamic,
                                   .segments = has_segments ? &segment : NULL,
                                   .segment_count = has_segments};

    image.dynamic[1].d_un.d_ptr = relocated ? (uintptr_t)&image : linked;
    HOLDS(gpuev__object_text(&object, DT_SONAME) == image.strings + 1);
    EQUAL(*gpuev__object_text(&object, DT_NEEDED), '\0');
}

#if !CAN_PACE
FAKE_TEST(driver_cannot_be_paced_on_this_processor)
{
    GIVES(gpuev_pace_driver(0), GPUEV_ERR_UNSUPPORTED);
    SAYS("x86-64 or aarch64");
}
#else
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define BOUND_DRIVER BUILD_DIR "/tests/paced/.libs/libcuda.so.1"
#define LATE_PLUGIN BUILD_DIR "/tests/paced/.libs/late.so"
#define SHARED_GPUEV BUILD_DIR "/.libs/libgpuev.so.0"

static const char *const imports[] = {"clock_gettime", "sched_yield", "pthread_mutex_unlock"};

struct wanted_slot {
    const void *inside;
    const char *name;
    void **slot;
};

static bool find_slot(const struct gpuev__object *object, void *data)
{
    struct wanted_slot *wanted = data;

    if (!gpuev__object_segment(object, (uintptr_t)wanted->inside))
        return false;

    const Elf64_Sym *symbols = gpuev__object_table(object, DT_SYMTAB);
    const char *names = gpuev__object_table(object, DT_STRTAB);
    for (int plt = 0; plt < 2; plt++) {
        const Elf64_Rela *entries = gpuev__object_table(object, plt ? DT_JMPREL : DT_RELA);
        size_t size = gpuev__object_value(object, plt ? DT_PLTRELSZ : DT_RELASZ);

        for (size_t i = 0; i < size / sizeof *entries; i++) {
            uint64_t type = ELF64_R_TYPE(entries[i].r_info);

            if (type != R_X86_64_64 && type != R_AARCH64_ABS64 &&
                strcmp(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, wanted->name) == 0)
                wanted->slot = (void **)(object->base + entries[i].r_offset);
        }
    }
    return true;
}

/* The word through which the library that holds an address calls a function, as a tool finds it. */
static void **slot_of(const void *inside, const char *name)
{
    struct wanted_slot wanted = {inside, name, NULL};

    HOLDS(gpuev__visit_objects(find_slot, &wanted) && wanted.slot);
    return wanted.slot;
}

static void **driver_slot(const char *name)
{
    return slot_of(fake, name);
}

static void *original(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

static bool is_writable(void **slot)
{
    char line[512], *rest;
    FILE *maps = fopen("/proc/self/maps", "r");
    bool writable = false;

    while (fgets(line, sizeof line, maps))
        if (strtoull(line, &rest, 16) <= (uintptr_t)slot &&
            (uintptr_t)slot < strtoull(rest + 1, &rest, 16))
            writable = rest[2] == 'w';
    fclose(maps);
    return writable;
}

static void make_writable(void **slot)
{
    uintptr_t size = (uintptr_t)getpagesize();

    EQUAL(mprotect((void *)((uintptr_t)slot / size * size), size, PROT_READ | PROT_WRITE), 0);
}

static void put_in_slot(void **slot, void *function)
{
    make_writable(slot);
    *slot = function;
}

static void expect_untouched(void)
{
    for (int i = 0; i < COUNT(imports); i++)
        HOLDS(*driver_slot(imports[i]) == original(imports[i]));
}

enum { LAZY, READ_ONLY, LEFT_WRITABLE };

TEST_CASES(ON_NO_DRIVER, any_kind_of_import_table_is_redirected_and_keeps_its_protection, 3)
{
    const char *path = variant == LAZY ? FAKE_DRIVER : BOUND_DRIVER;

    HOLDS(dlopen(path, RTLD_LAZY) != NULL);
    open_fake(path);

    void **slot = driver_slot("clock_gettime");
    if (variant == LEFT_WRITABLE)
        make_writable(slot);

    bool writable = is_writable(slot);
    HOLDS(variant == LAZY || writable == (variant == LEFT_WRITABLE));
    errno = EDOM;
    OK(gpuev_pace_driver(0));
    EQUAL(errno, EDOM);
    EQUAL(is_writable(slot), writable);
    EQUAL(fake->calls(ANY_CALL), 0);

    struct stream stream = start_spinning();
    expect_paced_sync(&stream);
}

BARE_TEST(driver_is_loaded_and_not_initialised)
{
    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    OK(gpuev_pace_driver(GPUEV_REQUIRE_GPU));
    open_fake(FAKE_DRIVER);
    EQUAL(fake->calls(CALL_cuInit), 0);
    for (int i = 0; i < COUNT(imports); i++)
        HOLDS(*driver_slot(imports[i]) != original(imports[i]));
}

TEST_CASES(ON_FAKE, gpuev_mode_is_obeyed, 2)
{
    setenv("GPUEV_MODE", variant ? "nonsense" : "off", 1);
    GIVES(gpuev_pace_driver(0), variant ? GPUEV_ERR_NO_GPU : GPUEV_OK);
    GIVES(gpuev_pace_driver(GPUEV_REQUIRE_GPU), GPUEV_ERR_NO_GPU);
    SAYS("GPUEV_MODE");
    expect_untouched();
}

BARE_TEST(stub_is_no_driver_to_pace)
{
    setenv("GPUEV_DRIVER", STUB_DRIVER, 1);
    HOLDS(dlopen(STUB_DRIVER, RTLD_NOW) != NULL);
    OK(gpuev_pace_driver(0));
    GIVES(gpuev_pace_driver(GPUEV_REQUIRE_GPU), GPUEV_ERR_NO_GPU);
    SAYS("stub");
}

TEST_CASES(ON_NO_DRIVER, unknown_driver_is_left_alone, 2)
{
    enter_scratch();

    const char *path =
        copy_library(FAKE_DRIVER, "libcuda.so.1", variant ? "sched_yield" : "cudbgGetAPIVersion");
    if (!dlopen(path, RTLD_LAZY))
        return; /* a linker that binds at once does not load a library with a missing import */
    open_fake(path);

    void *before = *driver_slot("clock_gettime");
    GIVES(gpuev_pace_driver(0), GPUEV_ERR_UNSUPPORTED);
    SAYS(path);
    HOLDS(*driver_slot("clock_gettime") == before);
}

/* As under WSL2, where the library of the usual name only loads the driver and passes calls on. */
TEST_CASES(ON_NO_DRIVER, driver_behind_a_loader_or_a_layer_is_paced, 3)
{
    enter_scratch();
    setenv("FORWARD_TO", copy_library(FAKE_DRIVER, "libcuda.so.1.1", NULL), 1);
    if (variant == 2)
        HOLDS(dlopen(copy_library(FORWARDER, "share.so", "libcuda.so.1"), RTLD_NOW | RTLD_GLOBAL));
    else
        setenv("GPUEV_DRIVER", FORWARDER, 1);
    if (variant == 1)
        HOLDS(gpuev_available(0));
    OK(gpuev_pace_driver(GPUEV_REQUIRE_GPU));
    open_fake(getenv("FORWARD_TO"));
    for (int i = 0; i < COUNT(imports); i++)
        HOLDS(*driver_slot(imports[i]) != original(imports[i]));
}

BARE_TEST(no_other_library_is_touched)
{
    enter_scratch();

    /* The first has the driver's name and its imports, as a sharing layer may. */
    void *layer = open_library(copy_library(FAKE_DRIVER, "libcuda.so", "cudbgGetAPIVersion"));
    void *other = open_library(copy_library(FAKE_DRIVER, "other.so", "libcuda.so.1"));
    open_fake(copy_library(FAKE_DRIVER, "libcuda.so.1", NULL));
    OK(gpuev_pace_driver(0));
    for (int i = 0; i < COUNT(imports); i++) {
        HOLDS(*slot_of(dlsym(layer, "cuInit"), imports[i]) == original(imports[i]));
        HOLDS(*slot_of(dlsym(other, "cuInit"), imports[i]) == original(imports[i]));
        HOLDS(*driver_slot(imports[i]) != original(imports[i]));
    }
}

static int (*next_clock)(clockid_t, struct timespec *);
static int (*next_unlock)(pthread_mutex_t *);
static atomic_long clock_calls, unlock_calls;

static int tools_clock(clockid_t clock, struct timespec *out)
{
    clock_calls++;
    return next_clock(clock, out);
}

static int tools_unlock(pthread_mutex_t *mutex)
{
    unlock_calls++;
    return next_unlock(mutex);
}

static void start_tool(void)
{
    next_clock = *driver_slot("clock_gettime");
    next_unlock = *driver_slot("pthread_mutex_unlock");
    put_in_slot(driver_slot("clock_gettime"), tools_clock);
    put_in_slot(driver_slot("pthread_mutex_unlock"), tools_unlock);
}

TEST_CASES(ON_FAKE, another_tool_keeps_its_calls, 2)
{
    struct stream stream = start_spinning();

    if (variant)
        OK(gpuev_pace_driver(0));
    start_tool();
    OK(gpuev_pace_driver(0));
    clock_calls = unlock_calls = 0;
    expect_paced_sync(&stream);
    HOLDS(clock_calls > 10 && unlock_calls > 0);
    EQUAL(*driver_slot("clock_gettime") == tools_clock, variant);
}

/* This is what a thread does that began to bind the slot lazily before it was redirected. */
TEST_CASES(ON_FAKE, late_lazy_binding_does_not_undo_it, 2 * COUNT(imports))
{
    struct stream stream = start_spinning();

    OK(gpuev_pace_driver(0));

    void **slot = driver_slot(imports[variant / 2]), *hook = *slot;
    put_in_slot(slot, original(imports[variant / 2]));
    if (variant % 2) {
        OK(gpuev_pace_driver(0));
    } else {
        stream_run(&stream, 200 * MS);
        CU(cuStreamSynchronize(stream.handle));
    }
    HOLDS(*slot == hook);
}

static void *call_the_driver(void *unused)
{
    current_context();
    return unused;
}

static int yield_to_another_thread(void)
{
    static int yields;

    if (++yields % 1000 == 0)
        join(spawn(call_the_driver, NULL));
    return 0;
}

FAKE_TEST(full_queue_is_not_slept_on_while_other_threads_call_the_driver)
{
    struct stream stream = start_spinning();

    put_in_slot(driver_slot("sched_yield"), yield_to_another_thread);
    simulation.now_ns = SECONDS;
    stream_hold(&stream);
    OK(gpuev_pace_alarm(3 * MS, release_stream, &stream));
    while (stream_last(&stream) == 0)
        stream_run(&stream, 0);
    HOLDS(totals().waited_ns >= 3 * MS);
    EQUAL(totals().slept_ns, 0);
}

TEST_CASES(ON_NO_DRIVER, second_copy_of_the_driver_is_paced_unless_it_calls_others, 2)
{
    enter_scratch();
    open_fake(copy_library(FAKE_DRIVER, "first.so", NULL));
    OK(gpuev_pace_driver(0));
    open_fake(copy_library(FAKE_DRIVER, "second.so", NULL));
    if (variant)
        start_tool();
    GIVES(gpuev_pace_driver(0), variant ? GPUEV_ERR_UNSUPPORTED : GPUEV_OK);
    EQUAL(*driver_slot("sched_yield") == original("sched_yield"), variant);
    EQUAL(*driver_slot("clock_gettime") == tools_clock, variant);
}

static struct copy {
    void *library;
    __typeof__(gpuev_pace_driver) *pace;
    __typeof__(gpuev_pace_totals) *totals;
} copies[4];

static struct copy open_copy(const char *name)
{
    void *library = open_library(copy_library(SHARED_GPUEV, name, NULL));

    ck_assert_ptr_nonnull(library);
    return (struct copy){library, dlsym(library, "gpuev_pace_driver"),
                         dlsym(library, "gpuev_pace_totals")};
}

static bool is_loaded(const char *path)
{
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

    return library && dlclose(library) == 0;
}

TEST_CASES(ON_FAKE, two_copies_pace_once_and_share_their_totals, 2)
{
    struct stream stream = start_spinning();
    gpuev_totals theirs;

    enter_scratch();
    OK(gpuev_pace_driver(0));
    if (variant)
        start_tool();

    struct copy second = open_copy("second.so");
    void *before = *driver_slot("clock_gettime");
    EQUAL(second.pace(0), GPUEV_OK);
    HOLDS(*driver_slot("clock_gettime") == before);
    expect_paced_sync(&stream);
    EQUAL(second.totals(&theirs), GPUEV_OK);
    HOLDS(theirs.waits == 1 && theirs.slept_ns == totals().slept_ns);
    dlclose(second.library);
#ifdef __GLIBC__
    HOLDS(!is_loaded("./second.so"));
#endif
    expect_paced_sync(&stream);
}

static void pace_from_copy(int index)
{
    EQUAL(copies[index].pace(0), GPUEV_OK);
}

BARE_TEST(plugins_may_race_to_pace_and_then_be_closed)
{
    static const char *const names[] = {"./a.so", "./b.so", "./c.so", "./d.so"};
    int kept = 0;

    enter_scratch();
    open_fake(BOUND_DRIVER);
    for (int i = 0; i < COUNT(copies); i++)
        copies[i] = open_copy(names[i]);
#ifdef __GLIBC__
    in_threads(COUNT(copies), pace_from_copy);
#else
    pace_from_copy(0); /* only glibc has a lock that they share, and a real driver needs it */
#endif
    for (int i = 0; i < COUNT(copies); i++) {
        dlclose(copies[i].library);
        kept += is_loaded(names[i]);
    }
    HOLDS(kept >= 1 && !is_writable(driver_slot("clock_gettime")));

    struct stream stream = start_spinning();
    stream_run(&stream, 10 * MS);
    CU(cuStreamSynchronize(stream.handle));
    if (!is_slowed_down()) {
        OK(gpuev_pace_driver(0));
        expect_paced_sync(&stream);
    }
}

FAKE_TEST(driver_stays_loaded_once_it_is_paced)
{
    enter_scratch();

    void *driver = open_library(copy_library(FAKE_DRIVER, "libcuda.so.1", NULL));
    OK(gpuev_pace_driver(0));
    dlclose(driver);
    HOLDS(is_loaded("./libcuda.so.1"));
}

#ifdef __GLIBC__
FAKE_TEST(plugin_that_asks_as_it_is_unloaded_leaves_no_hook)
{
    void *plugin = open_library(LATE_PLUGIN);

    HOLDS(plugin && dlclose(plugin) == 0 && !is_loaded(SHARED_GPUEV));
    expect_untouched();
    start_spinning();
}
#endif
#endif
