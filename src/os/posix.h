/* SPDX-License-Identifier: MIT */
/* What the Linux layer and the portable one share. */
#ifndef GPUEV_POSIX_H
#define GPUEV_POSIX_H

#include "os.h"

#ifndef GPUEV__WINDOWS
#include <time.h>

static inline int64_t gpuev__read_clock_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * GPUEV__SECOND + now.tv_nsec;
}

static inline struct timespec gpuev__timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / GPUEV__SECOND),
                             .tv_nsec = (long)(ns % GPUEV__SECOND)};
}

/* For a thread that cannot wait on an alarm, and must neither spin nor miss it for long. */
static inline void gpuev__sleep_unwatched(struct gpuev__sleeper *sleeper, int64_t deadline_ns)
{
    gpuev__sleep_until(sleeper, gpuev__min(deadline_ns, gpuev__now_ns() + GPUEV__MS / 2));
}

/* Sets the last error from errno, and gives GPUEV_ERR_SYSTEM. */
GPUEV__PRIVATE gpuev_status gpuev__system_failure(const char *call);

/* Linux's process.c. Reads the start of a file; or finds a field of a thread's stat, in proc(5). */
enum { GPUEV__STAT_ROOM = 256 };
GPUEV__PRIVATE bool gpuev__read_text(const char *path, char text[GPUEV__STAT_ROOM]);
GPUEV__PRIVATE const char *gpuev__thread_field(int id, int number, char text[GPUEV__STAT_ROOM]);
#endif

#endif
