/* SPDX-License-Identifier: MIT */
/*
 * Running a pattern of jobs. Lateness runs from the kernel's last store, as a spinning observer
 * sees it; the observer's CPU time is left out.
 */
#include "bench.h"

#include <pthread.h>
#include <stdatomic.h>

enum { RING = 64 };

static struct stream stream; /* its kernels are numbered across all the waiters' streams */

static _Atomic int64_t seen_ns[RING]; /* published by seen_number */
static _Atomic uint32_t seen_number;
static atomic_bool stop;
static pthread_t observer;
static clockid_t observer_clock;

static void *observe(void *last)
{
    while (!stop) {
        uint32_t number = __atomic_load_n((uint32_t *)last, __ATOMIC_ACQUIRE);

        while (seen_number < number) {
            seen_ns[(seen_number + 1) % RING] = now_ns();
            seen_number++;
        }
    }
    return NULL;
}

struct stream *begin_observing(void)
{
    stream = stream_new();
    seen_number = 0;
    stop = false;
    observer = spawn(observe, stream.last);
    pthread_getcpuclockid(observer, &observer_clock);
    return &stream;
}

void end_observing(void)
{
    stop = true;
    join(observer);
}

static int64_t cpu_ns(void)
{
    int64_t observer_ns = clock_ns(observer_clock); /* first: it brings the total up to date */

    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - observer_ns;
}

void run_jobs(struct waiter *waiter, const struct pattern *pattern, int first, int end, int jobs,
              struct results *results)
{
    int64_t launch_ns[RING] = {0}, end_ns[RING] = {0}, last_end_ns = 0;
    uint32_t number = stream.launched;

    stream.handle = waiter->handle;
    results->cpu_ns -= cpu_ns();
    results->wall_ns -= now_ns();
    for (int job = first, launched = first; job < end; job++) {
        bool launching = !pattern->bursts || launched == job;

        for (; launching && launched < job + pattern->in_flight && launched < end; launched++) {
            int64_t work_ns = job_length_ns(pattern, launched, jobs);
            int64_t began_ns = launch_ns[launched % RING] = now_ns();

            last_end_ns = (last_end_ns > began_ns ? last_end_ns : began_ns) + work_ns;
            end_ns[launched % RING] = last_end_ns;
            stream_run(&stream, work_ns);
            waiter_mark(waiter);
            if (pattern->second_record)
                waiter_mark_again(waiter);
            results->work_ns += work_ns;
        }
        waiter_await(waiter, end_ns[job % RING]);

        int64_t woke_ns = now_ns();
        for (number++; seen_number < number;)
            continue;
        last_end_ns += seen_ns[number % RING] - end_ns[job % RING];
        for (int later = job + 1; later < launched; later++)
            end_ns[later % RING] += seen_ns[number % RING] - end_ns[job % RING];
        results->whole_us[results->count] = (double)(woke_ns - launch_ns[job % RING]) / US;
        results->late_us[results->count++] = (double)(woke_ns - seen_ns[number % RING]) / US;
    }
    results->wall_ns += now_ns();
    results->cpu_ns += cpu_ns();
}

struct row lateness(const char *name, enum way way, struct results *results)
{
    struct row row = summary(name, way_names[way], "us", results->late_us, results->count);

    row.cpu_percent = 100.0 * (double)results->cpu_ns / (double)results->wall_ns;
    row.added_percent = 100 * row.mean * US * results->count / (double)results->work_ns;
    return row;
}
