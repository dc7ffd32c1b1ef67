/* SPDX-License-Identifier: MIT */
/* The three syncs, with and without a timeout: on an idle stream, and on steady jobs. */
#include "bench.h"

/* After a pause, as a health check makes its calls, the caches are cold and a helper is asleep. */
static void idle(const char *name, struct stream *stream, int64_t pause_ns)
{
    double samples[300], spinning_us = 0;

    EACH_WAY(way, 1u << SPIN | 1u << STREAM_SYNC | 1u << TIMED_SYNC | 1u << DEVICE_SYNC) {
        stream_run(stream, 0);
        sync_stream(way, stream->handle);
        for (int i = 0; i < COUNT(samples); i++) {
            if (pause_ns > 0)
                sleep_ns(pause_ns);

            int64_t began_ns = now_ns();
            sync_stream(way, stream->handle);
            samples[i] = (double)(now_ns() - began_ns) / US;
        }

        struct row row = summary(name, way_names[way], "us", samples, COUNT(samples));
        row.baseline = spinning_us;
        row.max_median = way == TIMED_SYNC ? 20 : 0;
        if (way == SPIN)
            spinning_us = row.median;
        report(row);
    }
}

static void steady_1_ms(void)
{
    static const struct pattern jobs = {"syncs, steady 1 ms", STEADY, MS, 20, .in_flight = 1};
    const unsigned chosen = 1u << SPIN | 1u << STREAM_SYNC | 1u << TIMED_SYNC | 1u << DEVICE_SYNC;
    struct row rows[WAYS] = {{0}};

    run_pattern(&jobs, chosen, 32, 240, rows);
    rows[TIMED_SYNC].max_cpu_percent = rows[STREAM_SYNC].cpu_percent + 5;
    EACH_WAY(way, chosen) {
        rows[way].baseline = way == SPIN ? 0 : rows[SPIN].median;
        report(rows[way]);
    }
}

static void steady_5_ms(void)
{
    static const struct pattern jobs = {"syncs, steady 5 ms", STEADY, 5 * MS, 20, .in_flight = 1};
    const unsigned chosen = 1u << SPIN | 1u << NEW | 1u << NATIVE_SYNC | 1u << BORROWED_EVENT;
    struct row rows[WAYS] = {{0}};

    run_pattern(&jobs, chosen, 16, 60, rows);
    rows[NATIVE_SYNC].max_cpu_percent = rows[BORROWED_EVENT].max_cpu_percent =
        rows[NEW].cpu_percent + 2;
    EACH_WAY(way, chosen) {
        rows[way].baseline = way == SPIN ? 0 : rows[SPIN].median;
        report(rows[way]);
    }
}

void bench_syncs(void)
{
    struct stream stream = stream_new();

    idle("idle stream", &stream, 0);
    idle("idle stream, after 0.5 ms", &stream, MS / 2);
    begin_observing();
    steady_1_ms();
    steady_5_ms();
    end_observing();
}
