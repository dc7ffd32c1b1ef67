/* SPDX-License-Identifier: MIT */
/*
 * How the real driver spins, as seen through its imports from the C library; and the library that
 * it injects. The rest of the fake stays out of that sight, since the real one's GPU is no code.
 */
#include "fake.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static enum { SLEEP, SPIN, YIELD } habit;
static _Thread_local int64_t loop_began_ns; /* 0 outside a wait */

/* A call through a pointer in the data does not pass through the import table. */
static int (*volatile unseen_clock)(clockid_t, struct timespec *) = clock_gettime;

int64_t fake_clock_ns(void)
{
    struct timespec now;

    unseen_clock(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

void fake_end_wait(void)
{
    loop_began_ns = 0;
}

void fake_wait(enum hold until, long pause_ns)
{
    struct timespec ignored;

    if (habit == SLEEP) {
        fake_pause(pause_ns);
        return;
    }
    fake_unlock_unseen();
    if (until == UNTIL_IDLE && fake_clock_ns() - loop_began_ns > 1000000000) {
        clock_gettime(CLOCK_MONOTONIC, &ignored);
        loop_began_ns = fake_clock_ns();
    }
    /* A look at the work costs far more here than in the real one, so not every turn has one. */
    for (int64_t began_ns = fake_clock_ns(); fake_clock_ns() - began_ns < PAUSE_NS;) {
        if (until == UNTIL_ROOM || habit == YIELD)
            sched_yield();
        if (until == UNTIL_IDLE)
            clock_gettime(CLOCK_MONOTONIC, &ignored);
    }
    fake_relock();
}

void fake_manage_memory(void)
{
    struct timespec ignored;

    /* Like the real one's memory pool, this reads the clock again and again, and waits for nothing.
     */
    for (int block = 0; habit != SLEEP && block < 100; block++) {
        clock_gettime(CLOCK_MONOTONIC, &ignored);
        for (int64_t began_ns = fake_clock_ns(); fake_clock_ns() - began_ns < 5000;)
            continue;
    }
}

#ifdef __linux__
#include <dlfcn.h>

/* Of the debugger's interface, which only the real driver has. */
EXPORTED int cudbgGetAPIVersion(void);
int cudbgGetAPIVersion(void)
{
    return 0;
}

void fake_start_habits(void)
{
    static bool started;
    const char *chosen = getenv("FAKE_CUDA_WAITS"), *injected = getenv("CUDA_INJECTION64_PATH");
    int (*initialise)(void) = NULL;

    if (started)
        return;
    started = true;
    habit = !chosen ? SLEEP : strcmp(chosen, "yield") == 0 ? YIELD : SPIN;
    if (!injected || !*injected)
        return;
    fake_unlock_unseen();
    void *library = dlopen(injected, RTLD_NOW);
    if (library)
        initialise = (int (*)(void))dlsym(library, "InitializeInjection");
    if (initialise)
        initialise();
    fake_relock();
}
#else
void fake_start_habits(void) {}
#endif
