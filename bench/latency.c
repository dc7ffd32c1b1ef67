/* SPDX-License-Identifier: MIT */
/* How late each way of waiting wakes in regular and irregular work, and what it costs. */
#include "bench.h"

static struct waiter waiters[WAYS];
static struct results results[WAYS];

void run_pattern(const struct pattern *pattern, unsigned chosen, int warm_up, int jobs,
                 struct row rows[WAYS])
{
    int half = warm_up + jobs / 2, all = warm_up + jobs;

    EACH_WAY(way, chosen) {
        waiter_open(&waiters[way], way);
        results[way].count = 0;
        run_jobs(&waiters[way], pattern, 0, way <= ORACLE && warm_up ? 1 : warm_up, all,
                 &results[way]);
        results[way] = (struct results){.count = 0};
        run_jobs(&waiters[way], pattern, warm_up, half, all, &results[way]);
    }
    EACH_WAY(way, chosen) {
        run_jobs(&waiters[way], pattern, half, all, all, &results[way]);
        waiter_close(&waiters[way]);
        rows[way] = lateness(pattern->name, way, &results[way]);
    }
}

#define EAGER_WAYS (1u << KEPT | 1u << NEW | 1u << POOLED | 1u << STREAM_SYNC)

static void set_eager_targets(int which, const struct row rows[WAYS], struct row *row)
{
    static const double cpu_percent[] = {[IRREGULAR_1_MS] = 22,
                                         [STEADY_200_US] = 20,
                                         [STEADY_20_MS] = 4.5,
                                         [ROUGH_20_MS] = 20,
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
        row->max_ratio = 1;
        row->max_cpu_ratio = 1.1;
    } else if (which >= STEADY_20_MS) {
        row->max_median = 0.03 * (double)patterns[which].work_ns / US;
        row->max_cpu_percent = 3.5;
    }
}

static void compare_ways(int which, unsigned chosen, int warm_up, int jobs)
{
    struct row rows[WAYS] = {{0}};

    /* A stream's sync would wait for all that are in flight. */
    if (patterns[which].in_flight > 1)
        chosen &= ~(1u << STREAM_SYNC);
    run_pattern(&patterns[which], chosen, warm_up, jobs, rows);
    /* A stream's sync ends with a second call, for its side effects, and has targets of its own. */
    EACH_WAY(way, EAGER_WAYS & ~(1u << STREAM_SYNC))
        set_eager_targets(which, rows, &rows[way]);
    set_frugal_targets(which, rows, &rows[FRUGAL]);
    rows[QUEUE].baseline = rows[HOST_FUNCTION].median;
    rows[QUEUE].max_ratio = which == 0 || which == IRREGULAR_1_MS ? 1 / 3.0 : 0;
    EACH_WAY(way, chosen)
        report(rows[way]);
}

/* Reports the time from launch to wake of each `stride`th job, against that of the first way. */
static void end_to_end(const struct pattern *pattern, enum way first, int jobs, int stride,
                       double max_ratio)
{
    unsigned chosen = 1u << first | 1u << POLL | 1u << NEW;
    struct row rows[WAYS] = {{0}};

    run_pattern(pattern, chosen, 40, jobs, rows);
    EACH_WAY(way, chosen) {
        double *samples = results[way].whole_us;

        for (int i = 0; i < jobs / stride; i++)
            samples[i] = samples[i * stride + stride - 1];
        rows[way] = summary(pattern->name, way_names[way], "us", samples, jobs / stride);
        rows[way].baseline = way == first ? 0 : rows[first].median;
        rows[way].max_ratio = way == NEW ? max_ratio : 0;
        report(rows[way]);
    }
}

static void timeouts(struct stream *stream, enum way way)
{
    double samples[200];
    gpuev_event *event;

    stream_hold(stream);
    OK(gpuev_event_new_recorded(&event, stream->handle, way == NEW ? 0 : GPUEV_FRUGAL));
    for (int i = 0; i < COUNT(samples); i++) {
        int64_t began_ns = now_ns();

        expect(gpuev_event_wait(event, MS), GPUEV_PENDING);
        samples[i] = (double)(now_ns() - began_ns - MS) / US;
    }
    stream_finish(stream);
    gpuev_event_free(event);

    struct row row =
        summary("1 ms timeout, lateness", way_names[way], "us", samples, COUNT(samples));
    row.max_median = 100;
    report(row);
    report((struct row){"1 ms timeout, least lateness", row.method, "us", .median = samples[0]});
}

void bench_latency(void)
{
    struct stream *stream = begin_observing();

    for (int which = 0; which <= STEADY_200_US; which++)
        compare_ways(which,
                     which == 0 || which == IRREGULAR_1_MS || which == STEADY_200_US
                         ? USUAL_WAYS
                         : USUAL_WAYS & ~(1u << HOST_FUNCTION | 1u << ORACLE | 1u << KEPT),
                     32, 240);
    end_to_end(&(struct pattern){"10 us job, end to end", STEADY, 10 * US, .in_flight = 1}, SPIN,
               MOST_JOBS, 1, 1.2);
    end_to_end(&patterns[SHORT_AMONG_LONG], BLOCK, 80, 10, 1.25);
    timeouts(stream, NEW);
    timeouts(stream, FRUGAL);
    end_observing();
}

void bench_long(void)
{
    static const struct pattern very_long = {"5 s", STEADY, 5 * SECONDS, 20, .in_flight = 1};
    const unsigned usual =
        1u << SPIN | 1u << BLOCK | 1u << POLL | 1u << NEW | 1u << FRUGAL | 1u << QUEUE;
    struct row rows[WAYS];

    begin_observing();
    compare_ways(STEADY_20_MS, usual | 1u << ORACLE | 1u << HOST_FUNCTION, 10, 24);
    compare_ways(ROUGH_20_MS, 1u << SPIN | 1u << ORACLE | 1u << NEW, 16, 24);
    compare_ways(IRREGULAR_20_MS, usual, 18, 30);
    if (allowed_ways == EVERY_WAY) {
        run_pattern(&very_long, 1u << FRUGAL, 0, 1, rows);
        rows[FRUGAL].max_median = 0.03 * (double)very_long.work_ns / US;
        rows[FRUGAL].max_cpu_percent = 0.5;
        report(rows[FRUGAL]);
    }
    end_observing();
}
