/* SPDX-License-Identifier: MIT */
/* Two clocks for the examples. Include it before any system header. */
#ifndef CLOCKS_H
#define CLOCKS_H

#ifdef _WIN32
#include <windows.h>

static inline double wall_seconds(void)
{
    LARGE_INTEGER ticks, ticks_per_second;

    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_second);
    return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

static inline double seconds_of(FILETIME time)
{
    return (double)((ULONGLONG)time.dwHighDateTime << 32 | time.dwLowDateTime) / 1e7;
}

/* Microsoft's clock() gives the wall time. */
static inline double cpu_seconds(void)
{
    FILETIME created, ended, kernel, user;

    GetProcessTimes(GetCurrentProcess(), &created, &ended, &kernel, &user);
    return seconds_of(kernel) + seconds_of(user);
}
#else
#define _POSIX_C_SOURCE 200809L
#include <time.h>

static inline double wall_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double cpu_seconds(void)
{
    return (double)clock() / CLOCKS_PER_SEC;
}
#endif

#endif
