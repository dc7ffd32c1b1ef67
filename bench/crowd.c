/* SPDX-License-Identifier: MIT */
/* Threads that each launch a job on a stream of their own and sync it: the time added to a job. */
#include "bench.h"

enum { MOST_THREADS = 32, WARM_UP_JOBS = 32, JOBS = 150 };

static const struct pattern *const pattern = &patterns[IRREGULAR_1_MS];
static struct stream streams[MOST_THREADS];
static double added_us[MOST_THREADS * JOBS];
static enum way chosen_way;
static int jobs;

static void work(int index)
{
    gpu_start(0);
    for (int job = 0; job < jobs; job++) {
        int64_t work_ns = job_length_ns(pattern, index * 1000 + jobs + job, 1), began_ns = now_ns();

        stream_run(&streams[index], work_ns);
        sync_stream(chosen_way, streams[index].handle);
        added_us[index * JOBS + job] = (double)(now_ns() - began_ns - work_ns) / US;
    }
}

static struct row measure(const char *name, int threads, enum way way)
{
    choose_way(chosen_way = way);
    jobs = WARM_UP_JOBS;
    in_threads(threads, work);

    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), wall_ns = now_ns();
    jobs = JOBS;
    in_threads(threads, work);
    cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns;
    wall_ns = now_ns() - wall_ns;
    choose_way(SPIN);

    struct row row = summary(name, way_names[way], "us", added_us, threads * JOBS);
    row.cpu_percent = 100 * (double)cpu_ns / (double)wall_ns;
    return row;
}

static void compare_syncs(const char *name, int threads)
{
    double spinning_us = 0;

    EACH_WAY(way, 1u << SPIN | 1u << POLL | 1u << STREAM_SYNC | 1u << BLOCKING_FLAG |
                      1u << TIMED_SYNC | 1u << FRUGAL_SYNC) {
        struct row row = measure(name, threads, way);

        row.mean_baseline = spinning_us;
        if (way == SPIN)
            spinning_us = row.mean;
        report(row);
    }
}

void bench_crowd(void)
{
    for (int i = 0; i < MOST_THREADS; i++)
        if (!streams[i].kernel)
            streams[i] = stream_new();
    compare_syncs("8 threads that sync", 8);
    compare_syncs("32 threads that sync", MOST_THREADS);
}
