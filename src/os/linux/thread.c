/* SPDX-License-Identifier: MIT */
/* Threads of our own, and keeping their code in memory for as long as they run it. */
#include "../posix.h"
#include "objects.h"

#ifdef GPUEV__LINUX
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* ---- Telling an unload from an exit ---- */

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
GPUEV__PRIVATE void *__dso_handle;
int __cxa_atexit(void (*handler)(void *), void *data, void *owner);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* ThreadSanitizer's atexit() would keep a plugin's handler after the plugin has gone. */
bool gpuev__at_exit(void (*handler)(void))
{
    return __cxa_atexit((void (*)(void *))handler, NULL, &__dso_handle) == 0;
}

/* An exit runs the exit handlers and then the destructors. An unload runs them the other way. */
enum { UNWATCHED, WATCHED, EXITING, UNLOADING, TOO_LATE_TO_TELL };
static atomic_int shutdown_stage;

/* Found once, since a scan takes a lock of the dynamic linker's. The last publishes the rest. */
static _Atomic(const char *) unloadable_path; /* of this code, unless it is sure to stay */
static atomic_size_t thread_storage_size;
static atomic_uint scanned_generation;

struct scan {
    bool past_the_linker; /* the objects before it came with the program, and stay */
    size_t thread_storage_size;
};

static bool scan_object(const struct gpuev__object *object, void *data)
{
    struct scan *scan = data;

    for (size_t i = 0; i < object->segment_count; i++)
        if (object->segments[i].p_type == PT_TLS)
            scan->thread_storage_size += object->segments[i].p_memsz;
    if (scan->past_the_linker && gpuev__object_segment(object, (uintptr_t)&shutdown_stage))
        gpuev__store_relaxed(&unloadable_path, object->path);
    scan->past_the_linker |= object->base == getauxval(AT_BASE) || getauxval(AT_BASE) == 0;
    return false;
}

static void scan_objects(void)
{
    struct scan scan = {false, 0};

    if (atomic_load(&scanned_generation) != 0)
        return;
    gpuev__visit_objects(scan_object, &scan);
    gpuev__store_relaxed(&thread_storage_size, scan.thread_storage_size);
    atomic_store(&scanned_generation, gpuev__generation());
}

/* A reference that is never dropped. RTLD_NODELETE would abort glibc in the midst of an unload. */
static void open_own_code(void)
{
    static atomic_bool opened;
    const char *path = gpuev__load_relaxed(&unloadable_path);

    if (path && !atomic_load(&opened) && gpuev__library_if_loaded(path))
        atomic_store(&opened, true);
}

static bool advance_shutdown(int from, int to)
{
    return atomic_compare_exchange_strong(&shutdown_stage, &from, to);
}

/* A later handler's dlclose() would pass for the exit. A child may have the linker half changed. */
static void on_exit_handlers(void)
{
    if (advance_shutdown(WATCHED, EXITING) &&
        atomic_load(&scanned_generation) == gpuev__generation())
        open_own_code();
}

GPUEV__DESTRUCTOR static void on_destructors(void)
{
    advance_shutdown(WATCHED, UNLOADING);
    advance_shutdown(UNWATCHED, TOO_LATE_TO_TELL);
}

/* A first use among the destructors counts as an unload, since at an exit the driver has gone. */
void gpuev__watch_for_unload(void)
{
    int seen = gpuev__load_relaxed(&shutdown_stage);

    scan_objects();
    if (seen == TOO_LATE_TO_TELL)
        atomic_store(&shutdown_stage, UNLOADING);
    if (seen == UNWATCHED && advance_shutdown(UNWATCHED, WATCHED) &&
        !gpuev__at_exit(on_exit_handlers))
        atomic_store(&shutdown_stage, UNWATCHED);
}

bool gpuev__is_unloading(void)
{
    return atomic_load(&shutdown_stage) == UNLOADING;
}

void gpuev__pin_own_code(void)
{
    static atomic_int renewals;

    scan_objects();
    open_own_code();
    /* A handler from before main() runs after the destructors, too late to tell of the exit. */
    if (atomic_load(&shutdown_stage) == WATCHED && atomic_load(&renewals) < 16 &&
        gpuev__at_exit(on_exit_handlers))
        atomic_fetch_add(&renewals, 1);
}

/* ---- Threads ---- */

static void *enter_thread(void *data)
{
    struct gpuev__thread *thread = data;

    prctl(PR_SET_NAME, "gpuev-helper", 0L, 0L, 0L);
    thread->handle = (uintptr_t)pthread_self();
    atomic_store(&thread->id, (int)syscall(SYS_gettid));
    thread->body(thread);
    return NULL;
}

gpuev_status gpuev__thread_start(struct gpuev__thread *thread)
{
    /* A fault whose signal is blocked would skip the host's crash handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    enum { STACK_SIZE = 2 << 20 };
    pthread_attr_t attributes;
    sigset_t blocked, before;
    pthread_t handle;

    gpuev__watch_for_unload();
    thread->starter = (int)syscall(SYS_gettid);
    sigfillset(&blocked);
    for (size_t i = 0; i < GPUEV__COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    /* glibc takes a thread's static storage out of its stack. */
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE + gpuev__load_relaxed(&thread_storage_size));
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&handle, &attributes, enter_thread, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    errno = error;
    return error == 0 ? GPUEV_OK : gpuev__system_failure("starting a helper thread");
}

void gpuev__thread_reap(uintptr_t handle, bool wait)
{
    if (handle != 0)
        (void)(wait ? pthread_join((pthread_t)handle, NULL) : pthread_detach((pthread_t)handle));
}

/* By system calls, since musl has only stubs for some. Those that fail leave zeroes. */
uint64_t gpuev__thread_scheduling(void)
{
    unsigned long processors[128] = {0};
    int priority = 0;

    syscall(SYS_sched_getparam, 0L, &priority);

    long size = syscall(SYS_sched_getaffinity, 0L, sizeof processors, processors);
    uint64_t digest = (uint64_t)syscall(SYS_sched_getscheduler, 0L) << 16 ^
                      (uint64_t)priority << 8 ^ (uint64_t)(getpriority(PRIO_PROCESS, 0) + 20);
    for (long i = 0; i < size / (long)sizeof *processors; i++)
        digest = digest * UINT64_C(0x9e3779b97f4a7c15) + processors[i];
    return digest;
}

/* A page fault has a state of its own, so "S" means a system call. See proc(5). */
enum gpuev__activity gpuev__thread_activity(const struct gpuev__thread *thread, int64_t *cpu_ns)
{
    enum { CPU_CLOCK_OF_A_THREAD = 6 }; /* the kernel's encoding, which needs no live pthread_t */
    int id = atomic_load(&thread->id);
    char text[GPUEV__STAT_ROOM];

    if (id == 0)
        return GPUEV__AWAKE;
    *cpu_ns = gpuev__read_clock_ns((clockid_t)(~(unsigned)id << 3 | CPU_CLOCK_OF_A_THREAD));

    const char *state = gpuev__thread_field(id, 3, text);
    return !state ? GPUEV__UNTOLD : *state == 'S' ? GPUEV__ASLEEP : GPUEV__AWAKE;
}

/* A main thread that has ended keeps its id, but has no root folder. This needs no descriptor. */
bool gpuev__thread_starter_lives(const struct gpuev__thread *thread)
{
    char path[64];

    snprintf(path, sizeof path, "/proc/self/task/%d/root", thread->starter);
    return readlink(path, (char[1]){0}, 1) > 0;
}

/* A futex measures on the monotonic clock. Its timeout is two longs, whatever time_t is. */
enum { FUTEX_SLEEP = 128, FUTEX_WAKE_UP = 129 };

void gpuev__sleep_on(atomic_uint *word, unsigned seen, int64_t due_ns)
{
    struct timespec left = gpuev__timespec(gpuev__max(due_ns - gpuev__now_ns(), 0));

    syscall(SYS_futex, word, (long)FUTEX_SLEEP, (long)seen,
            (long[]){(long)left.tv_sec, left.tv_nsec}, 0L, 0L);
}

void gpuev__wake_all(atomic_uint *word)
{
    syscall(SYS_futex, word, (long)FUTEX_WAKE_UP, (long)INT_MAX, 0L, 0L, 0L);
}
#endif
