/* SPDX-License-Identifier: MIT */
/* Clocks, threads and the heap, for the tests and the benchmark. */
#ifndef HOST_H
#define HOST_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define SECONDS INT64_C(1000000000)
int64_t clock_ns(clockid_t clock);
int64_t now_ns(void);
void sleep_ns(int64_t ns);

/* From 0 to 2^31 - 1, and the same on every system. */
int next_random(unsigned *state);

/* By the C library's own count, which only a recent glibc offers; 0 elsewhere. */
size_t heap_in_use(void);

pthread_t spawn(void *(*function)(void *), void *data);
void join(pthread_t thread);
/* Runs the function in `count` threads at once, passing each its index. */
void in_threads(int count, void (*function)(int index));

#ifdef __cplusplus
}
#endif

#endif
