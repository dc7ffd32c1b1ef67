/* SPDX-License-Identifier: MIT */
/*
 * All that gpuev asks of an operating system. There are three answers: linux/, windows/, and
 * portable.c for plain POSIX, where no driver exists. The first and the last share posix.c.
 */
#ifndef GPUEV_OS_H
#define GPUEV_OS_H

#include "../base/error.h"

#ifdef GPUEV__LINUX
#define GPUEV__ON_LINUX true
#else
#define GPUEV__ON_LINUX false
#endif

#ifdef GPUEV__WINDOWS
#define GPUEV__PER_SYSTEM(on_linux, on_windows) on_windows
typedef struct {
    void *slim_lock;
} gpuev__mutex;
#else
#include <pthread.h>
#define GPUEV__PER_SYSTEM(on_linux, on_windows) on_linux
typedef pthread_mutex_t gpuev__mutex;
#endif

/* Parts of remedies, so that none names another system's things. */
#define GPUEV__SYSTEM_LOG GPUEV__PER_SYSTEM("the kernel's log", "the System log in Event Viewer")
#define GPUEV__OPEN_THE_CONTAINER GPUEV__PER_SYSTEM("give the container access to the GPU, ", "")
#define GPUEV__WHY_LOADS_FAIL                                                                      \
    GPUEV__PER_SYSTEM("an empty file is usually a container image's placeholder, so start the "    \
                      "container with GPU access",                                                 \
                      "error 126 means that a DLL which it needs is missing")

/* ---- The clock, and sleeping ---- */

GPUEV__PRIVATE int64_t gpuev__now_ns(void);

/* A cheaper monotonic clock, with an origin of its own, that may tick as rarely as each 10 ms. */
GPUEV__PRIVATE int64_t gpuev__rough_now_ns(void);

/* What a thread borrows from the system in order to sleep accurately. It starts as zeroes. */
struct gpuev__sleeper {
    intptr_t borrowed;
};

/* By how much a short sleep may end late. Windows rounds even its precise timers up to 0.5 ms. */
enum { GPUEV__OVERSLEEP_NS = GPUEV__PER_SYSTEM(15000, 500000) };

/* A signal can cut it short, and a thread can be cancelled here. */
GPUEV__PRIVATE void gpuev__sleep_until(struct gpuev__sleeper *sleeper, int64_t due_ns);

/* Leaves the thread as it was found. The sleeper can then be used again. */
GPUEV__PRIVATE void gpuev__sleeper_end(struct gpuev__sleeper *sleeper);

/* Lets another thread finish something brief; for longer, once `tries` has grown. */
GPUEV__PRIVATE void gpuev__back_off(unsigned tries);

/* ---- Threads and locks ---- */

GPUEV__PRIVATE void gpuev__mutex_init(gpuev__mutex *mutex);
GPUEV__PRIVATE void gpuev__mutex_lock(gpuev__mutex *mutex);
GPUEV__PRIVATE bool gpuev__mutex_try_lock(gpuev__mutex *mutex);
GPUEV__PRIVATE void gpuev__mutex_unlock(gpuev__mutex *mutex);
GPUEV__PRIVATE void gpuev__mutex_destroy(gpuev__mutex *mutex);

/* Between these two the thread is not cancelled, and afterwards errno is as it was. */
struct gpuev__no_cancel {
    int error, other;
};
GPUEV__PRIVATE struct gpuev__no_cancel gpuev__no_cancel_begin(void);
GPUEV__PRIVATE void gpuev__no_cancel_end(struct gpuev__no_cancel saved);

/* Calls body and then finish; or just finish, if the thread is cancelled inside body. */
GPUEV__PRIVATE void gpuev__run_then(void (*body)(void *), void (*finish)(void *), void *data);

/* Sleeps while the word is as it was seen, until someone wakes it or the time comes; or for less.
 */
GPUEV__PRIVATE void gpuev__sleep_on(atomic_uint *word, unsigned seen, int64_t due_ns);
GPUEV__PRIVATE void gpuev__wake_all(atomic_uint *word);

/* A thread of our own, which gets only the signals of its own faults. It must not move. */
struct gpuev__thread {
    void (*body)(struct gpuev__thread *self); /* the rest starts as zeroes */
    atomic_int id;                            /* 0 until it is known; orders nothing */
    int starter;
    uintptr_t handle; /* for the body to read, and to have reaped once it returns */
};

GPUEV__PRIVATE gpuev_status gpuev__thread_start(struct gpuev__thread *thread);
/* Joins a thread, or else detaches it. Does nothing for 0. */
GPUEV__PRIVATE void gpuev__thread_reap(uintptr_t handle, bool wait);
/* False also where an unload could not end the thread. */
GPUEV__PRIVATE bool gpuev__thread_starter_lives(const struct gpuev__thread *thread);

/* A digest of what a new thread would inherit from this one: priority, policy and processors. */
GPUEV__PRIVATE uint64_t gpuev__thread_scheduling(void);

/* A thread that waits for a processor is awake. *cpu_ns gets its CPU time, if that is known. */
enum gpuev__activity { GPUEV__AWAKE, GPUEV__ASLEEP, GPUEV__UNTOLD };
GPUEV__PRIVATE enum gpuev__activity gpuev__thread_activity(const struct gpuev__thread *thread,
                                                           int64_t *cpu_ns);

/* ---- Unloading ---- */

/*
 * Keeps the library or plugin that holds this code in memory for good, unless its unload has begun.
 * If it was loaded by dlopen(), the first call waits for any load that is under way.
 */
GPUEV__PRIVATE void gpuev__pin_own_code(void);

/* The handler runs at an exit or at an unload, whichever comes first. False if memory ran out. */
GPUEV__PRIVATE bool gpuev__at_exit(void (*handler)(void));

/* For whoever keeps something. After it, a last destructor can tell an unload from an exit. */
GPUEV__PRIVATE void gpuev__watch_for_unload(void);
GPUEV__PRIVATE bool gpuev__is_unloading(void);

/* ---- Forks ---- */

GPUEV__PRIVATE unsigned gpuev__find_generation(void);

#ifdef GPUEV__LINUX
/* Holds one whole page, of any size that Linux uses, which the kernel clears in a child. */
enum { GPUEV__LARGEST_PAGE = 65536 };
GPUEV__PRIVATE atomic_uint gpuev__wiped_area[GPUEV__LARGEST_PAGE / sizeof(atomic_uint) * 2];

static inline atomic_uint *gpuev__wiped_page(void)
{
    return gpuev__wiped_area +
           (0 - (uintptr_t)gpuev__wiped_area) % GPUEV__LARGEST_PAGE / sizeof(atomic_uint);
}
#endif

/* Never 0, and different in a forked child. No fork handler is involved, so it never waits. */
static inline unsigned gpuev__generation(void)
{
#ifdef GPUEV__LINUX
    unsigned known = gpuev__load_relaxed(gpuev__wiped_page());

    if (known != 0)
        return known;
#endif
    return gpuev__find_generation();
}

/* Whether this process came from a fork and has not run exec since. False if that is unknown. */
GPUEV__PRIVATE bool gpuev__was_forked(void);

/* ---- A job in a process of its own ---- */

typedef void gpuev__job(const void *input, void *result);

enum gpuev__ending {
    GPUEV__JOB_FINISHED,
    GPUEV__JOB_HUNG,
    GPUEV__JOB_CRASHED,     /* `how` says how */
    GPUEV__JOB_NOT_STARTED, /* `how` says why */
    GPUEV__CANNOT_ISOLATE   /* on this system */
};
enum { GPUEV__HOW_ROOM = 100 };

/* The job's result starts as `size` zeroes, and is copied back if it finishes. */
GPUEV__PRIVATE enum gpuev__ending gpuev__run_isolated(gpuev__job *job, const void *input,
                                                      void *result, size_t size, int64_t timeout_ns,
                                                      char how[GPUEV__HOW_ROOM]);

/* ---- The environment ---- */

/* False in a program that runs with privileges which its user lacks. */
GPUEV__PRIVATE bool gpuev__trusts_environment(void);

/* As snprintf, with the variable's value; "" if it is unset or not to be trusted. */
GPUEV__PRIVATE size_t gpuev__variable(const char *name, char *buf, size_t size);

GPUEV__PRIVATE bool gpuev__is_absolute_path(const char *path);

/* ---- Libraries ---- */

/* Tells packaging tools, in JSON, of a dependency that the dynamic section does not show. */
#ifdef GPUEV__LINUX
#define GPUEV__DLOPEN_NOTE(name, json)                                                             \
    GPUEV__ELF_NOTE(".note.dlopen")                                                                \
    static const struct {                                                                          \
        uint32_t owner_size, text_size, type;                                                      \
        char owner[4], text[sizeof json];                                                          \
    } name = {4, sizeof json, 0x407c0c0a, "FDO", json}
#else
#define GPUEV__DLOPEN_NOTE(name, json) enum { name }
#endif

/* If this process can load no driver, says why. */
GPUEV__PRIVATE bool gpuev__cannot_load(struct gpuev__reason *why);

/*
 * Opens a path, or a bare name in the system's safe places. On failure, `error` is "" if there is
 * no such file, and otherwise the loader's complaint.
 */
GPUEV__PRIVATE void *gpuev__library_open(const char *name, char *error, size_t size);

/* Opens the file at a path if it is in the process already. Loads nothing. */
GPUEV__PRIVATE void *gpuev__library_if_loaded(const char *path);

/*
 * Opens the next library, from *position on, that is in the process already and whose name is the
 * stem followed by a dot, a dash or a version. Loads nothing. *position starts at 0.
 */
GPUEV__PRIVATE void *gpuev__library_next_loaded(const char *stem, unsigned *position);

/* Opens the library that gives the program this function, or gives NULL. Loads nothing. */
GPUEV__PRIVATE void *gpuev__library_defining(const char *symbol);

/*
 * Visits the folders where the system would look for a library, and may have missed it, until
 * `visit` gives true. Each visit has one or more, with colons between.
 */
typedef bool gpuev__folder_visitor(const char *folders, void *data);
GPUEV__PRIVATE bool gpuev__visit_library_folders(const char *name, gpuev__folder_visitor *visit,
                                                 void *data);

/*
 * Replaces `name` with the next lower version among the entries of a folder that begin with a
 * prefix. It starts as "", which gives the highest. False if there is no other.
 */
enum { GPUEV__NAME_ROOM = 256 };
GPUEV__PRIVATE bool gpuev__next_older(const char *folder, const char *prefix,
                                      char name[GPUEV__NAME_ROOM]);

/* Whether `path` is a file with something in it, and not the same one as `than`. */
GPUEV__PRIVATE bool gpuev__is_another_file(const char *path, const char *than);

/* A number, never 0, that changes when a library is loaded. */
GPUEV__PRIVATE uint64_t gpuev__library_changes(void);

/* The same for libraries of one stem. Neither waits for a load that is under way. */
GPUEV__PRIVATE uint64_t gpuev__stem_changes(const char *stem);

GPUEV__PRIVATE gpuev_fn gpuev__library_symbol(void *library, const char *name);

/* Lasts as long as the library is open. */
GPUEV__PRIVATE const char *gpuev__library_path(void *library);

GPUEV__PRIVATE void gpuev__library_close(void *library);

/* Keeps the library or plugin that holds a function in memory for good. */
GPUEV__PRIVATE void gpuev__keep_loaded(gpuev_fn function);

/* ---- Observing another library's calls to the C library ---- */

enum gpuev__call { GPUEV__CLOCK, GPUEV__YIELD, GPUEV__UNLOCK };

/* Its functions run in the thread that calls, for which `thread` stands. They must keep errno. */
struct gpuev__observer {
    /* Before the clock is read, or after a yield. `place` stands for the code and stack that call.
     */
    void (*called)(enum gpuev__call call, uintptr_t thread, uintptr_t place, int64_t called_ns);
    void (*unlocked)(uintptr_t thread); /* after a mutex is released */
    _Atomic(void *) shared; /* is replaced by another copy of gpuev's, if that one came first */
};

/*
 * Observes for good the library that gives `library` the function `marker`, unless a copy of gpuev
 * does so already. Gives GPUEV_PENDING if there is none, or if it lacks one of the three imports.
 */
GPUEV__PRIVATE gpuev_status gpuev__observe(void *library, const char *marker,
                                           struct gpuev__observer *observer);

/* ---- The queue's alarm: something that an event loop can wait on ---- */

struct gpuev__alarm {
    int fd;         /* -1 where there are no descriptors */
    void *handle;   /* NULL where there are */
    int writing_fd; /* if `fd` is a pipe's */
};

/* Those that give a status set the last error. */
GPUEV__PRIVATE gpuev_status gpuev__alarm_open(struct gpuev__alarm *alarm);

/* Silences it until due_ns, which may be GPUEV__NEVER. From then on it rings. */
GPUEV__PRIVATE gpuev_status gpuev__alarm_set(struct gpuev__alarm *alarm, int64_t due_ns);

/* Returns only once it is ringing. */
GPUEV__PRIVATE gpuev_status gpuev__alarm_ring(struct gpuev__alarm *alarm);

/* Sleeps until it rings or the deadline passes, or less. A thread can be cancelled here. */
GPUEV__PRIVATE void gpuev__alarm_await(const struct gpuev__alarm *alarm,
                                       struct gpuev__sleeper *sleeper, int64_t deadline_ns);

GPUEV__PRIVATE void gpuev__alarm_close(struct gpuev__alarm *alarm);

#endif
