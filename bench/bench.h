/* SPDX-License-Identifier: MIT */
/* gpuev beside the raw driver. docs/performance.md describes the method. */
#ifndef BENCH_H
#define BENCH_H

#include "../tests/support/gpu.h"
#include "../tests/support/patterns.h"

#include <stdio.h>
#include <stdlib.h>

/* One method's result in one case. A figure of 0 was not measured, or is no target. */
struct row {
    const char *name, *method, *unit;
    double median, mean, p99, worst, cpu_percent;
    double added_percent, max_added_percent;      /* to the jobs' time, by waking late */
    double baseline, mean_baseline, cpu_baseline; /* what each ratio is to */
    double max_ratio, min_ratio, max_mean_ratio, max_cpu_ratio, max_median, max_cpu_percent;
    double max_worst;
};

/* report.c. Each figure that is printed is the median of its runs. */
enum { MOST_RUNS = 9 };
void begin_report(bool json, const char *device);
void begin_run(bool last);
void report(struct row row);
void end_report(const char *not_run);
/* Both sort the samples. */
double quantile(double *samples, int count, double fraction);
struct row summary(const char *name, const char *method, const char *unit, double *samples,
                   int count);

/* main.c. Anything but the status that is expected spoils the figures, and ends the run. */
void expect(gpuev_status status, gpuev_status expected);
#define OK(call) expect(call, GPUEV_OK)

/* ways.c: the ways of waiting for a stream's work. */

enum way {
    SPIN,
    BLOCK,
    POLL, /* a query and usleep(50): the two lines that a user would write */
    HOST_FUNCTION,
    ORACLE, /* no program can be: it knows when each job ends, and shows what any sleep costs */
    KEPT,
    NEW,
    POOLED,
    FRUGAL,
    STREAM_SYNC,
    QUEUE,
    /* These are run only where they are named. */
    BLOCKING_FLAG, /* the driver's stream sync, under cudaDeviceScheduleBlockingSync */
    TIMED_SYNC,
    FRUGAL_SYNC,
    CONTEXT_SPIN, /* the driver's device sync */
    DEVICE_SYNC,
    NATIVE_SYNC,
    BORROWED_EVENT,
    WAYS
};
extern const char *const way_names[WAYS];

/* A set of ways has a bit for each. Only those in this one are run. */
extern unsigned allowed_ways;
#define EVERY_WAY ((1u << WAYS) - 1)
#define USUAL_WAYS ((1u << BLOCKING_FLAG) - 1)
#define EACH_WAY(way, ways)                                                                        \
    for (enum way way = 0; way < WAYS; way++)                                                      \
        if ((ways)&allowed_ways & 1u << way)

enum { MOST_IN_FLIGHT = 8 };

/* One thread's way of waiting, with a stream of its own. */
struct waiter {
    enum way way;
    gpuev__cu_stream handle;
    gpuev__cu_event natives[MOST_IN_FLIGHT];
    gpuev_event *events[MOST_IN_FLIGHT];
    gpuev_event *second; /* recorded behind each awaited one, if the pattern says so */
    gpuev_queue *queue;
    int loop_fd, signal_fd;
    unsigned marked, awaited;
};

void waiter_open(struct waiter *waiter, enum way way);
void waiter_mark(struct waiter *waiter);       /* after a job has been launched on `handle` */
void waiter_mark_again(struct waiter *waiter); /* with a record that nobody waits for */
void waiter_await(struct waiter *waiter, int64_t end_ns); /* the oldest; the oracle needs its end */
void waiter_close(struct waiter *waiter);

/* The ways that need no event. The blocking flag is the context's, so choose_way() comes first. */
void choose_way(enum way way);
void sync_stream(enum way way, gpuev__cu_stream stream);

/* Keeps this thread, and those that it makes later, to so many cores; or for 0, to all again. */
void hold_to_cores(int count);

/* jobs.c: running jobs, and timing their ends with a thread that spins. */

enum { MOST_JOBS = 600 };

struct results {
    double late_us[MOST_JOBS], whole_us[MOST_JOBS]; /* the second from the launch */
    int count;
    int64_t cpu_ns, wall_ns, work_ns;
};

struct stream *begin_observing(void);
void end_observing(void);
/* Runs the jobs from `first` up to `end`, out of `jobs` in all, and adds to the results. */
void run_jobs(struct waiter *waiter, const struct pattern *pattern, int first, int end, int jobs,
              struct results *results);
struct row lateness(const char *name, enum way way, struct results *results);

/* latency.c. The ways in `chosen` take turns at the same jobs, in blocks, after some to warm up. */
void run_pattern(const struct pattern *pattern, unsigned chosen, int warm_up, int jobs,
                 struct row rows[WAYS]);

void bench_null(void);
void bench_calls(void);
void bench_latency(void);
void bench_long(void);
void bench_worst(void);
void bench_decoder(void);
void bench_syncs(void);
void bench_device(void);
void bench_stalls(void);
void bench_crowd(void);
void bench_lists(void);
void bench_queue(void);
void bench_lanes(void);
void bench_threads(void);
void bench_pipeline(void);

#endif
