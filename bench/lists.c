/* SPDX-License-Identifier: MIT */
/* What it costs to wait for a long list. */
#include "bench.h"

enum { EVENTS = 10000 };
enum source { OWN, POOL, BORROWED, SOURCES };

static struct stream stream;
static gpuev_event *events[EVENTS];
static gpuev__cu_event natives[EVENTS];

static void record_all(enum source source, gpuev_pool *pool)
{
    for (int i = 0; i < EVENTS; i++) {
        if (source == BORROWED) {
            CU(cuEventCreate(&natives[i], GPUEV__CU_EVENT_UNTIMED));
            CU(cuEventRecord(natives[i], stream.handle));
            OK(gpuev_event_borrow(&events[i], natives[i], 0));
        } else {
            OK(source == POOL ? gpuev_pool_record(pool, stream.handle, &events[i])
                              : gpuev_event_new_recorded(&events[i], stream.handle, 0));
        }
    }
}

static void wait_for_list(enum source source, bool any, gpuev_pool *pool)
{
    static const char *const sources[] = {"new events", "pooled events", "borrowed events"};
    int64_t work_ns = 400 * MS, end_ns = now_ns() + work_ns;
    size_t index;

    stream_run(&stream, work_ns);
    record_all(source, pool);

    int64_t began_ns = now_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    OK(any ? gpuev_wait_any(events, EVENTS, GPUEV_FOREVER, &index)
           : gpuev_wait_all(events, EVENTS, GPUEV_FOREVER));
    report(
        (struct row){any ? "wait_any, 10,000 pending" : "wait_all, 10,000 pending", sources[source],
                     "ms late", .median = (double)(now_ns() - end_ns) / MS,
                     .cpu_percent = 100.0 * (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) /
                                    (double)(now_ns() - began_ns),
                     .max_cpu_percent = 15});
    for (int i = 0; i < EVENTS; i++) {
        gpuev_event_free(events[i]);
        if (source == BORROWED)
            CU(cuEventDestroy_v2(natives[i]));
    }
}

enum { MOST_STREAMS = 30 };
static struct stream streams[MOST_STREAMS];
static int stream_count;
static int64_t all_ended_ns;

static void *observe_streams(void *unused)
{
    for (int i = 0; i < stream_count; i++)
        while (stream_last(&streams[i]) != streams[i].launched)
            continue;
    all_ended_ns = now_ns();
    return unused;
}

/* Each job has an event, and the wait is for them all. */
static void wait_for_streams(const char *name, int count, int jobs, int64_t work_ns,
                             gpuev_pool *pool)
{
    stream_count = count;
    for (int i = 0; i < count * jobs; i++) {
        stream_run(&streams[i % count], work_ns);
        OK(gpuev_pool_record(pool, streams[i % count].handle, &events[i]));
    }

    pthread_t observer = spawn(observe_streams, NULL);
    int64_t began_ns = now_ns(), cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    OK(gpuev_wait_all(events, (size_t)count * (size_t)jobs, GPUEV_FOREVER));

    int64_t woke_ns = now_ns();
    cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
    join(observer);
    report((struct row){
        name, "pooled events", "us late", .median = (double)(woke_ns - all_ended_ns) / US,
        .cpu_percent = 100.0 * (double)cpu_ns / (double)(woke_ns - began_ns), .max_median = 1000});
    for (int i = 0; i < count * jobs; i++)
        gpuev_event_free(events[i]);
}

void bench_lists(void)
{
    gpuev_pool *pool;

    stream = stream_new();
    OK(gpuev_pool_new(&pool, GPUEV_REQUIRE_GPU));
    for (int i = 0; i < 2 * SOURCES; i++)
        wait_for_list((enum source)(i % SOURCES), i < SOURCES, pool);
    for (int i = 0; i < MOST_STREAMS && !streams[i].kernel; i++)
        streams[i] = stream_new();
    wait_for_streams("wait_all, 17 streams of 300 jobs", 17, 300, MS, pool);
    wait_for_streams("wait_all, 30 streams of 300 jobs", 30, 300, MS, pool);
    wait_for_streams("wait_all, 400 jobs of 50 us", 1, 400, 50 * US, pool);
    gpuev_pool_free(pool);
}
