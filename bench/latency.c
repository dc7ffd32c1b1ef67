/* SPDX-License-Identifier: MIT */
/*
 * How late each way of waiting wakes, and what it costs. Latency runs from the kernel's last
 * store, as a spinning observer sees it; the observer's CPU time is left out.
 */
#include "bench.h"

#include "../tests/support/patterns.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_JOBS = 600, RING = 64 };

static struct stream stream; /* its kernels are numbered across all the waiters' streams */
static struct waiter waiters[WAYS];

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

static void begin_observing(void)
{
    stream = stream_new();
    seen_number = 0;
    stop = false;
    observer = spawn(observe, stream.last);
    pthread_getcpuclockid(observer, &observer_clock);
}

static void end_observing(void)
{
    stop = true;
    join(observer);
}

static int64_t cpu_ns(void)
{
    int64_t observer_ns = clock_ns(observer_clock); /* first: it brings the total up to date */

    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - observer_ns;
}

struct tally {
    double late_us[MOST_JOBS], whole_us[MOST_JOBS]; /* the second from the launch */
    int count;
    int64_t cpu_ns, wall_ns;
};

/* Runs the jobs from `first` up to `end`, out of `jobs` in all. */
static void run_jobs(struct waiter *waiter, const struct pattern *pattern, int first, int end,
                     int jobs, struct tally *tally)
{
    int64_t launch_ns[RING] = {0}, end_ns[RING] = {0}, last_end_ns = 0;
    uint32_t number = stream.launched;

    stream.handle = waiter->handle;
    tally->cpu_ns -= cpu_ns();
    tally->wall_ns -= now_ns();
    for (int job = first, launched = first; job < end; job++) {
        bool launching = !pattern->bursts || launched == job;

        for (; launching && launched < job + pattern->in_flight && launched < end; launched++) {
            int64_t work_ns = job_length_ns(pattern, launched, jobs);
            int64_t began_ns = launch_ns[launched % RING] = now_ns();

            last_end_ns = (last_end_ns > began_ns ? last_end_ns : began_ns) + work_ns;
            end_ns[launched % RING] = last_end_ns;
            stream_run(&stream, work_ns);
            waiter_mark(waiter);
        }
        waiter_await(waiter, end_ns[job % RING]);

        int64_t woke_ns = now_ns();
        for (number++; seen_number < number;)
            continue;
        last_end_ns += seen_ns[number % RING] - end_ns[job % RING];
        for (int later = job + 1; later < launched; later++)
            end_ns[later % RING] += seen_ns[number % RING] - end_ns[job % RING];
        tally->whole_us[tally->count] = (double)(woke_ns - launch_ns[job % RING]) / US;
        tally->late_us[tally->count++] = (double)(woke_ns - seen_ns[number % RING]) / US;
    }
    tally->wall_ns += now_ns();
    tally->cpu_ns += cpu_ns();
}

static struct tally tallies[WAYS];

/* The ways in `chosen` take turns at the same jobs, in blocks, after some to warm up. */
static void run_pattern(const struct pattern *pattern, unsigned chosen, int warm_up, int jobs,
                        struct row rows[WAYS])
{
    enum { BLOCKS = 2 };

    for (int turn = 0; turn < BLOCKS * WAYS; turn++) {
        enum way way = (enum way)(turn % WAYS);
        int block = turn / WAYS, first = warm_up + block * jobs / BLOCKS;

        if (!(chosen & 1u << way))
            continue;
        if (block == 0) {
            waiter_open(&waiters[way], way);
            tallies[way].count = 0;
            run_jobs(&waiters[way], pattern, 0, way <= ORACLE && warm_up ? 1 : warm_up,
                     warm_up + jobs, &tallies[way]);
            tallies[way] = (struct tally){.count = 0};
        }
        run_jobs(&waiters[way], pattern, first, warm_up + (block + 1) * jobs / BLOCKS,
                 warm_up + jobs, &tallies[way]);
        if (block < BLOCKS - 1)
            continue;
        waiter_close(&waiters[way]);
        rows[way] = summary(pattern->name, way_names[way], "us", tallies[way].late_us, jobs);
        rows[way].cpu_percent = 100.0 * (double)tallies[way].cpu_ns / (double)tallies[way].wall_ns;
    }
}

static void report_ways(const struct row rows[WAYS], unsigned chosen)
{
    for (int way = 0; way < WAYS; way++)
        if (chosen & 1u << way)
            report(rows[way]);
}

#define EVERY_WAY ((1u << WAYS) - 1)
#define EAGER_WAYS (1u << KEPT | 1u << NEW | 1u << POOLED)
#define FRUGAL_WAYS (1u << FRUGAL_KEPT | 1u << FRUGAL_NEW | 1u << FRUGAL_POOLED)

static void set_eager_targets(int which, const struct row rows[WAYS], struct row *row)
{
    static const double cpu_percent[] = {[IRREGULAR_1_MS] = 22,
                                         [STEADY_200_US] = 30,
                                         [STEADY_20_MS] = 3,
                                         [ROUGH_20_MS] = 6,
                                         [IRREGULAR_20_MS] = 8};
    double by_oracle = 1.5 * rows[ORACLE].median / rows[SPIN].median;
    bool irregular = which == IRREGULAR_1_MS || which == IRREGULAR_20_MS;

    row->baseline = rows[irregular ? BLOCK : SPIN].median;
    row->max_ratio = irregular ? 1 / 3.0 : which == STEADY_200_US ? 2 : 2.5;
    row->max_cpu_percent = which < PREDICTABLE_PATTERNS ? 20 : cpu_percent[which];
    if (which < PREDICTABLE_PATTERNS) {
        row->mean_baseline = rows[BLOCK].mean;
        row->max_mean_ratio = 0.1;
    }
    if ((which == STEADY_20_MS || which == ROUGH_20_MS) && by_oracle > row->max_ratio)
        row->max_ratio = by_oracle;
}

static void set_frugal_targets(int which, const struct row rows[WAYS], struct row *row)
{
    row->baseline = rows[BLOCK].median;
    row->cpu_baseline = rows[BLOCK].cpu_percent;
    if (which <= IRREGULAR_1_MS) {
        row->max_ratio = 1.25;
        row->max_cpu_ratio = 1;
    } else if (which >= STEADY_20_MS) {
        row->max_median = 0.03 * (double)patterns[which].work_ns / US;
        row->max_cpu_ratio = 1.2;
    }
}

static void compare_ways(int which, unsigned chosen, int warm_up, int jobs)
{
    struct row rows[WAYS] = {{0}};

    run_pattern(&patterns[which], chosen, warm_up, jobs, rows);
    for (int way = KEPT; way <= POOLED; way++)
        set_eager_targets(which, rows, &rows[way]);
    for (int way = FRUGAL_KEPT; way <= FRUGAL_POOLED; way++)
        set_frugal_targets(which, rows, &rows[way]);
    rows[QUEUE].baseline = rows[HOST_FUNCTION].median;
    rows[QUEUE].max_ratio = which == 0 || which == IRREGULAR_1_MS ? 1 / 3.0 : 0;
    report_ways(rows, chosen);
}

/* Reports the time from launch to wake of each `stride`th job, against that of the first way. */
static void end_to_end(const struct pattern *pattern, enum way first, int jobs, int stride,
                       double max_ratio)
{
    unsigned chosen = 1u << first | EAGER_WAYS;
    struct row rows[WAYS];

    run_pattern(pattern, chosen, 30, jobs, rows);
    for (enum way way = 0; way < WAYS; way++) {
        double *samples = tallies[way].whole_us;

        if (!(chosen & 1u << way))
            continue;
        for (int i = 0; i < jobs / stride; i++)
            samples[i] = samples[i * stride + stride - 1];
        rows[way] = summary(pattern->name, way_names[way], "us", samples, jobs / stride);
        rows[way].baseline = way == first ? 0 : rows[first].median;
        rows[way].max_ratio = way == first ? 0 : max_ratio;
    }
    report_ways(rows, chosen);
}

static void timeouts(enum way way)
{
    double samples[200];
    gpuev_event *event;

    stream_hold(&stream);
    OK(gpuev_event_new_recorded(&event, stream.handle, way == NEW ? 0 : GPUEV_FRUGAL));
    for (int i = 0; i < COUNT(samples); i++) {
        int64_t began_ns = now_ns();

        expect(gpuev_event_wait(event, MS), GPUEV_PENDING);
        samples[i] = (double)(now_ns() - began_ns - MS) / US;
    }
    stream_finish(&stream);
    gpuev_event_free(event);

    struct row row =
        summary("1 ms timeout, lateness", way_names[way], "us", samples, COUNT(samples));
    row.max_median = 100;
    report(row);
    report((struct row){"1 ms timeout, least lateness", row.method, "us", .median = samples[0]});
}

void bench_latency(void)
{
    begin_observing();
    for (int which = 0; which <= STEADY_200_US; which++)
        compare_ways(which, EVERY_WAY, 24, 240);
    end_to_end(&(struct pattern){"10 us job, end to end", STEADY, 10 * US, 0, 1, false}, SPIN,
               MOST_JOBS, 1, 1.2);
    end_to_end(&patterns[SHORT_AMONG_LONG], BLOCK, 120, 10, 1.25);
    timeouts(NEW);
    timeouts(FRUGAL_NEW);
    end_observing();
}

/* One job of 1 ms after each few of 20 ms, too rarely to be foreseen. */
static void surprise(enum way way)
{
    static const struct pattern brief = {"1 ms after 20 ms jobs", STEADY, MS, 500, 1, false};
    struct tally *tally = &tallies[0], *ignored = &tallies[1];

    tally->count = ignored->count = 0;
    for (int i = 0; i < 7; i++) {
        waiter_open(&waiters[way], way);
        run_jobs(&waiters[way], &patterns[STEADY_20_MS], 0, 4, 4, ignored);
        run_jobs(&waiters[way], &brief, i, i + 1, 7, tally);
        waiter_close(&waiters[way]);
    }

    struct row row = summary(brief.name, way_names[way], "us", tally->late_us, tally->count);
    row.max_median = 1000;
    report(row);
}

void bench_long(void)
{
    static const struct pattern very_long = {"5 s", STEADY, 5 * SECONDS, 20, 1, false};
    struct row rows[WAYS];

    begin_observing();
    compare_ways(STEADY_20_MS, EVERY_WAY, 6, 24);
    compare_ways(ROUGH_20_MS, 1u << SPIN | 1u << ORACLE | 1u << NEW, 8, 24);
    compare_ways(IRREGULAR_20_MS, EVERY_WAY & ~(1u << ORACLE), 18, 30);
    for (enum way way = KEPT; way <= POOLED; way++)
        surprise(way);

    run_pattern(&very_long, FRUGAL_WAYS, 0, 1, rows);
    for (int way = FRUGAL_KEPT; way <= FRUGAL_POOLED; way++) {
        rows[way].max_median = 0.03 * (double)very_long.work_ns / US;
        rows[way].max_cpu_percent = 0.5;
    }
    report_ways(rows, FRUGAL_WAYS);
    end_observing();
}
