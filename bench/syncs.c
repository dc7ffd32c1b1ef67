/* SPDX-License-Identifier: MIT */
/* The three syncs, with and without a timeout: on an idle stream, and on steady jobs. */
#include "bench.h"

#define STREAM_WAYS (1u << SPIN | 1u << STREAM_SYNC | 1u << TIMED_SYNC)
#define DEVICE_WAYS (1u << CONTEXT_SPIN | 1u << DEVICE_SYNC)

/* After a pause, as a health check makes its calls, the caches are cold and a helper is asleep. */
static void idle(const char *name, unsigned chosen, struct stream *stream, int64_t pause_ns)
{
    double samples[300], spinning_us = 0;

    EACH_WAY(way, chosen) {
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
        if (way == SPIN || way == CONTEXT_SPIN)
            spinning_us = row.median;
        report(row);
    }
}

static void steady_1_ms(void)
{
    static const struct pattern jobs = {"syncs, steady 1 ms", STEADY, MS, 20, .in_flight = 1};
    struct row rows[WAYS] = {{0}};

    run_pattern(&jobs, STREAM_WAYS, 32, 240, rows);
    rows[TIMED_SYNC].max_cpu_percent = rows[STREAM_SYNC].cpu_percent + 5;
    EACH_WAY(way, STREAM_WAYS) {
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

    idle("idle stream", STREAM_WAYS, &stream, 0);
    idle("idle stream, after 0.5 ms", STREAM_WAYS, &stream, MS / 2);
    begin_observing();
    steady_1_ms();
    steady_5_ms();
    end_observing();
}

/* A device sync costs more for each stream that has had work, so it gets a context of its own. */
static void among_streams(const char *idle_name, const char *busy_name, int streams)
{
    const struct pattern jobs = {busy_name, STEADY, MS, 20, .in_flight = 1};
    struct row rows[WAYS] = {{0}};
    gpuev__cu_context context;

    CU(cuCtxCreate_v2(&context, 0, 0));

    struct stream stream = stream_new();
    for (int i = 0; i < streams; i++) {
        CU(cuStreamCreate(&stream.handle, 1));
        stream_run(&stream, 0);
    }
    idle(idle_name, DEVICE_WAYS, &stream, 0);
    begin_observing();
    run_pattern(&jobs, DEVICE_WAYS, 32, 240, rows);
    end_observing();
    rows[DEVICE_SYNC].baseline = rows[CONTEXT_SPIN].median;
    EACH_WAY(way, DEVICE_WAYS)
        report(rows[way]);
    CU(cuCtxDestroy_v2(context));
}

void bench_device(void)
{
    among_streams("idle device", "device, steady 1 ms", 1);
    among_streams("idle device, 256 streams", "device, 1 ms, 256 streams", 256);
}
