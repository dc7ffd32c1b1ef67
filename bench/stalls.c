/* SPDX-License-Identifier: MIT */
/* A health check's timeouts, while a kernel hangs and another thread is stuck in the driver. */
#include "bench.h"

#include <stdatomic.h>

enum blocker { FREE, PAGEABLE_COPY, FULL_QUEUE };
enum { BYTES = 1 << 20, LAUNCHES = 2000, CHECKS = 2 };
#define TIMEOUT_NS (100 * MS)

static const struct stall {
    const char *name;
    enum blocker blocker;
    bool on_legacy;
} stalls[] = {{"timeout, free, legacy", FREE, true},
              {"timeout, free, other stream", FREE, false},
              {"timeout, copy, legacy", PAGEABLE_COPY, true},
              {"timeout, copy, other stream", PAGEABLE_COPY, false},
              {"timeout, full queue, legacy", FULL_QUEUE, true},
              {"timeout, full queue, other", FULL_QUEUE, false}};

static const struct stall *stall;
static struct stream hung;
static unsigned long long memory;
static atomic_bool blocker_returned, checked, released;
static double stream_late_ms[CHECKS], device_late_ms[CHECKS];

static void *block(void *unused)
{
    static char pageable[BYTES];

    gpu_start(0);
    if (stall->blocker == FREE)
        CU(cuMemFree_v2(memory));
    if (stall->blocker == PAGEABLE_COPY)
        CU(cuMemcpyDtoHAsync_v2(pageable, memory, BYTES, hung.handle));
    for (int i = 0; stall->blocker == FULL_QUEUE && i < LAUNCHES; i++)
        stream_run(&hung, 0);
    blocker_returned = true;
    return unused;
}

static double late_ms(bool whole_device)
{
    int64_t began_ns = now_ns();
    gpuev_status status = whole_device ? gpuev_device_sync(0, 0, TIMEOUT_NS)
                                       : gpuev_stream_sync(hung.handle, 0, TIMEOUT_NS);
    double ms = (double)(now_ns() - began_ns - TIMEOUT_NS) / MS;

    if (!released)
        expect(status, GPUEV_PENDING);
    return ms;
}

static void *check_health(void *unused)
{
    gpu_start(0);
    for (int i = 0; i < CHECKS; i++) {
        stream_late_ms[i] = late_ms(false);
        device_late_ms[i] = late_ms(true);
    }
    checked = true;
    return unused;
}

static void report_lateness(enum way way, double *samples)
{
    struct row row = summary(stall->name, way_names[way], "ms late", samples, CHECKS);

    row.max_worst = 25;
    report(row);
}

static void hang(void)
{
    blocker_returned = checked = released = false;
    CU(cuMemAlloc_v2(&memory, BYTES));

    uint32_t kernel = stream_hold(&hung);
    pthread_t blocker = spawn(block, NULL);
    sleep_ns(50 * MS);

    /* The hang ends by itself, so a timeout that does not hold gives a figure too. */
    pthread_t checker = spawn(check_health, NULL);
    for (int64_t end_ns = now_ns() + 2 * SECONDS; !checked && now_ns() < end_ns;)
        sleep_ns(5 * MS);
    gpu_require(blocker_returned, "keeping a thread stuck in the driver");
    released = true;
    stream_release_to(&hung, kernel);
    join(checker);
    join(blocker);
    stream_finish(&hung);
    if (stall->blocker != FREE)
        CU(cuMemFree_v2(memory));
}

void bench_stalls(void)
{
    hung = stream_new();

    gpuev__cu_stream other = hung.handle;
    for (stall = stalls; stall < stalls + COUNT(stalls); stall++) {
        hung.handle = stall->on_legacy ? GPUEV_STREAM_LEGACY : other;
        hang();
        report_lateness(TIMED_SYNC, stream_late_ms);
        report_lateness(DEVICE_SYNC, device_late_ms);
    }
}
