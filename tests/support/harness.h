/* SPDX-License-Identifier: MIT */
/* Declaring tests, and what they have in common. Check runs each in a process of its own. */
#ifndef HARNESS_H
#define HARNESS_H

#include "../fake/control.h"
#include "gpu.h"
#ifdef TEST_HIP
#include "../hip/adapter.h"
#endif

#include <check.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

#define STUB_DRIVER BUILD_DIR "/tests/fake/stub/.libs/libcuda.so.1"
#define FORWARDER BUILD_DIR "/tests/fake/forwarder/.libs/libcuda.so.1"
#define HOOK BUILD_DIR "/tests/fake/lookalike/.libs/hook.so"
#define POINTERS BUILD_DIR "/tests/fake/lookalike/.libs/pointers.so"
#define GUEST_PLUGIN BUILD_DIR "/tests/hostile/.libs/guest.so"

/* Adds the flags that only CUDA takes. */
#ifdef TEST_HIP
#define CUDA_ONLY(flags) 0
#else
#define CUDA_ONLY(flags) (flags)
#endif

/* ---- runner.c ---- */

enum test_place {
    ON_BOTH,     /* the fake driver and the real one, which is open but not initialised */
    ON_FAKE,     /* the fake alone, likewise */
    ON_GPU,      /* the real driver alone, likewise */
    ON_NO_DRIVER /* a host where the search finds nothing; nothing is open */
};

void enrol(const TTest *test, enum test_place place, int cases);

/* The body runs once for each `variant` below `cases`. */
#define TEST_CASES(place, name, cases)                                                             \
    static void name##_body(int variant);                                                          \
    START_TEST(name)                                                                               \
    {                                                                                              \
        name##_body(_i);                                                                           \
    }                                                                                              \
    END_TEST                                                                                       \
    __attribute__((constructor)) static void name##_enrol(void)                                    \
    {                                                                                              \
        enrol(name, place, cases);                                                                 \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) int variant)
#define TEST(name) TEST_CASES(ON_BOTH, name, 1)
#define FAKE_TEST(name) TEST_CASES(ON_FAKE, name, 1)
#define BARE_TEST(name) TEST_CASES(ON_NO_DRIVER, name, 1)

extern const struct fake_control *fake; /* NULL on the real driver */
void open_fake(const char *path);

/* A number from the environment, which the long forms of the tests raise. */
long setting(const char *name, long fallback);

/* ---- helpers.c ---- */

/* These write nothing while they hold, unlike Check's own, so threads and loops can use them. */
#define HOLDS(condition) check_that((condition), #condition, __FILE__, __LINE__)
#define EQUAL(actual, expected)                                                                    \
    check_equal((long long)(actual), (long long)(expected), #actual, __FILE__, __LINE__)
/* A call that is to fail must also say why. For a status that was stored earlier, use EQUAL. */
#define GIVES(call, status)                                                                        \
    check_status(((status) < 0 ? blank_last_error() : (void)0, (call)), (status), #call, __FILE__, \
                 __LINE__)
#define OK(call) GIVES(call, GPUEV_OK)
#define CONTAINS(text, part) check_contains((text), (part), __FILE__, __LINE__)
#define SAYS(part) CONTAINS(gpuev_last_error(), part)

/* Nothing clears the last error, so this replaces it with one that the other recognises. */
void blank_last_error(void);
bool said_why(void);

void check_that(bool holds, const char *text, const char *file, int line);
void check_equal(long long actual, long long expected, const char *text, const char *file,
                 int line);
void check_status(gpuev_status actual, gpuev_status expected, const char *text, const char *file,
                  int line);
void check_contains(const char *text, const char *part, const char *file, int line);

/* A timeout that a correct library never reaches. */
#define AMPLE_NS (30 * SECONDS)

/* Waits for something that another thread brings about. */
#define EVENTUALLY(condition)                                                                      \
    for (int64_t end_ns_ = now_ns() + AMPLE_NS; !(condition); sleep_ns(200 * US))                  \
    check_that(now_ns() < end_ns_, #condition, __FILE__, __LINE__)

/* Starts device 0, and gives a stream there. */
struct stream start(void);

/* Each fails the test on a null event, so no GPU test can pass without a GPU. */
gpuev_event *new_event(unsigned flags);
gpuev_event *recorded(const struct stream *stream, unsigned flags);
gpuev_event *held(struct stream *stream, unsigned flags); /* behind a held kernel */

/* Every call that could answer "ready" gives this failure instead. */
void expect_failure(gpuev_event *event, gpuev_status status, int driver_code);

/* Gives the one completion that the queue delivers next. */
gpuev_completion drain_one(gpuev_queue *queue);

bool is_readable(const gpuev_queue *queue);
gpuev__cu_context current_context(void);
bool primary_is_active(int device);
const char *description(void);

/* Releases the stream from another thread, once the caller has had time to block. */
pthread_t release_soon(struct stream *stream);

/* Runs the block in a forked child, which must reach its end. */
#define IN_CHILD for (pid_t pid_ = fork(); child_or_reap(pid_, __FILE__, __LINE__); _exit(0))
bool child_or_reap(pid_t pid, const char *file, int line);

/* ---- files.c ---- */

/* Enters a fresh folder, which is removed when the test ends, and gives its path. */
const char *enter_scratch(void);
/* Copies a library, hiding a symbol if one is named, and gives the copy's absolute path. */
const char *copy_library(const char *from, const char *to, const char *hidden_symbol);
/* Gives gpuev the tests' own driver, less one call. */
#if defined(TEST_HIP) || defined(_WIN32)
#define CAN_HIDE 0 /* so a test leaves out its cases that would */
#define hide_from_gpuev(symbol) abort()
#else
#define CAN_HIDE 1
void hide_from_gpuev(const char *symbol);
#endif
int count_entries(const char *folder);

/* ---- simulation.c, on Linux ---- */

/* What becomes of madvise(). An old kernel refuses it, and an emulator may ignore it. */
enum advice { ADVICE_TAKEN, ADVICE_REFUSED, ADVICE_IGNORED };

/* While now_ns is not 0, it is the library's time, for a test with one thread. */
extern struct simulation {
    int64_t now_ns, asleep_ns;
    int64_t alarm_ns; /* for which a queue last set its timer */
    long sleeps;
    int alarm_error; /* with which setting that timer fails, even in real time */
    enum advice advice;
    long getpid_calls, walks_of_libraries;
    void (*in_getpid)(void);
    int thread_error; /* with which pthread_create() fails */

    /* What /proc says of a helper: that it can run, though a test has put it to sleep; or nothing.
     */
    bool helpers_look_awake, helpers_are_hidden;
    /* Its CPU clock stands still, since a sanitizer or a busy host can charge it milliseconds. */
    bool helpers_use_no_time;
    void (*in_thread_probe)(void);
} simulation;

/* The library's own threads. */
int helpers_started(void);
int helpers_alive(void);
int helpers_joined(void);
int helpers_open_to_signals(void); /* those that began with any unblocked but those of faults */
long helper_probes(void);          /* how often it has asked /proc about one */

#define SIMULATED_WAKE_NS (10 * US) /* by which a sleep ends late, as CPU time */
void simulate_sleep(int64_t due_ns);

/* ---- heap.c: the library under test allocates through it ---- */

long heap_allocations(void);
long heap_blocks(void);
long heap_bytes(void);
void heap_fail_nth(long nth); /* 0 cancels */

#ifdef __cplusplus
}
#endif

#endif
