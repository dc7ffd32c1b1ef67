/* SPDX-License-Identifier: MIT */
/*
 * A loop shaped like a token decoder's. Each part of a token syncs an idle stream, uploads 4 KiB on
 * a second stream and syncs that, runs a kernel, downloads 16 KiB, and syncs twice.
 */
#include "bench.h"

#include <stdatomic.h>

enum { UPLOAD_BYTES = 4096, DOWNLOAD_BYTES = 16384, BUSY_THREADS = 4 };
enum { WARM_UP_TOKENS = 12, MOST_TOKENS = 200 };

static struct stream compute;
static gpuev__cu_stream upload;
static void *host;
static unsigned long long device;

static void decode_token(enum way way, int64_t work_ns, int parts)
{
    for (int part = 0; part < parts; part++) {
        sync_stream(way, compute.handle);
        CU(cuMemcpyAsync(device, (uintptr_t)host, UPLOAD_BYTES, upload));
        sync_stream(way, upload);
        stream_run(&compute, work_ns / parts);
        CU(cuMemcpyAsync((uintptr_t)host, device, DOWNLOAD_BYTES, compute.handle));
        sync_stream(way, compute.handle);
        sync_stream(way, compute.handle);
    }
}

/* A token's time varies little, and its mean is what a user gets. */
static struct row decode(const char *name, enum way way, int64_t work_ns, int parts)
{
    int tokens = (int)(300 * MS / work_ns);
    double samples[MOST_TOKENS];

    choose_way(way);
    CU(cuStreamCreate(&compute.handle, 1));
    CU(cuStreamCreate(&upload, 1));
    for (int i = 0; i < WARM_UP_TOKENS; i++)
        decode_token(way, work_ns, parts);

    int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), began_ns = now_ns(), last_ns = began_ns;
    for (int i = 0; i < tokens; i++) {
        decode_token(way, work_ns, parts);
        samples[i] = (double)(now_ns() - last_ns) / US;
        last_ns = now_ns();
    }

    struct row row = summary(name, way_names[way], "us", samples, tokens);
    row.cpu_percent =
        100.0 * (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) / (double)(last_ns - began_ns);
    choose_way(SPIN);
    return row;
}

static void compare_syncs(const char *name, int64_t work_ns, int parts, double max_ratio,
                          double max_cpu_percent)
{
    double spinning_us = 0;

    EACH_WAY(way, 1u << SPIN | 1u << POLL | 1u << STREAM_SYNC | 1u << BLOCKING_FLAG |
                      1u << FRUGAL_SYNC) {
        struct row row = decode(name, way, work_ns, parts);

        row.mean_baseline = spinning_us;
        if (way == SPIN)
            spinning_us = row.mean;
        if (way == STREAM_SYNC) {
            row.max_mean_ratio = max_ratio;
            row.max_cpu_percent = max_cpu_percent;
        }
        if (way == FRUGAL_SYNC && parts > 1)
            row.max_mean_ratio = 1.5;
        report(row);
    }
}

static atomic_bool busy;

static void *keep_busy(void *unused)
{
    while (busy)
        continue;
    return unused;
}

static void on_a_crowded_core(void)
{
    pthread_t threads[BUSY_THREADS];

    hold_to_cores(1);
    busy = true;
    for (int i = 0; i < BUSY_THREADS; i++)
        threads[i] = spawn(keep_busy, NULL);
    compare_syncs("decoder, 5 ms, on a busy core", 5 * MS, 1, 0, 0);
    busy = false;
    for (int i = 0; i < BUSY_THREADS; i++)
        join(threads[i]);
    hold_to_cores(0);
}

void bench_decoder(void)
{
    if (!host) {
        compute = stream_new();
        CU(cuMemHostAlloc(&host, DOWNLOAD_BYTES, 0));
        CU(cuMemAlloc_v2(&device, DOWNLOAD_BYTES));
    }
    compare_syncs("decoder, 1.5 ms", 1500 * US, 1, 1.025, 12);
    compare_syncs("decoder, 5 ms", 5 * MS, 1, 1.025, 12);
    compare_syncs("decoder, 5 ms in 32 parts", 5 * MS, 32, 1.06, 30);
    if (allowed_ways == EVERY_WAY)
        on_a_crowded_core();
}
