/* SPDX-License-Identifier: MIT */
/* What a queue costs the stream, and how it scales. */
#include "bench.h"

static struct stream stream;
static gpuev_queue *queue;

static void drain(int64_t timeout_ns)
{
    gpuev_completion done[64];
    size_t count;
    gpuev_status status = gpuev_queue_drain(queue, done, COUNT(done), &count, timeout_ns);

    expect(status, count ? GPUEV_OK : GPUEV_PENDING);
    for (size_t i = 0; i < count; i++)
        OK(done[i].status);
}

static void drain_all(void)
{
    while (gpuev_queue_size(queue) > 0)
        drain(GPUEV_FOREVER);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

enum marker { NONE, CALLED, QUEUED, MARKERS };

/* Microseconds for each kernel, until the last completion has been delivered. */
static double run_kernels(enum marker marker)
{
    enum { KERNELS = 4000 };
    int64_t began_ns = now_ns();

    for (int i = 0; i < KERNELS; i++) {
        stream_run(&stream, 20 * US);
        if (marker == CALLED)
            CU(cuLaunchHostFunc(stream.handle, do_nothing, NULL));
        if (marker != QUEUED)
            continue;
        OK(gpuev_queue_add_stream(queue, stream.handle, GPUEV_REQUIRE_GPU, NULL));
        if (i % 16 == 15)
            drain(0);
    }
    drain_all();
    stream_finish(&stream);
    return (double)(now_ns() - began_ns) / US / KERNELS;
}

static void markers(void)
{
    static const char *const names[] = {"no marker", "host function", "gpuev_queue"};
    enum { ROUNDS = 5 };
    double samples[MARKERS][ROUNDS];

    for (int i = 0; i < MARKERS * ROUNDS; i++)
        samples[i % MARKERS][i / MARKERS] = run_kernels((enum marker)(i % MARKERS));
    for (int i = 0; i < MARKERS; i++)
        report((struct row){"stream of 20 us kernels", names[i], "us",
                            .median = quantile(samples[i], ROUNDS, 0.5),
                            .baseline = i == NONE ? 0 : quantile(samples[NONE], ROUNDS, 0.5),
                            .max_ratio = i == QUEUED ? 1.03 : 0});
}

enum { ADD, EMPTY_POLL, DELIVER, MEMORY, COSTS };

static void fill_and_empty(int size, double costs[COSTS])
{
    enum { POLLS = 7000 }; /* enough to go round the longest queue */
    static gpuev_event *events[100000];

    stream_hold(&stream);
    for (int i = 0; i < size; i++)
        OK(gpuev_event_new_recorded(&events[i], stream.handle, GPUEV_REQUIRE_GPU));

    size_t heap = heap_in_use();
    int64_t began_ns = now_ns();
    for (int i = 0; i < size; i++)
        OK(gpuev_queue_add(queue, events[i], NULL));
    costs[ADD] = (double)(now_ns() - began_ns) / size;
    costs[MEMORY] = (double)(heap_in_use() - heap) / size;

    began_ns = now_ns();
    for (int i = 0; i < POLLS; i++)
        drain(0);
    costs[EMPTY_POLL] = (double)(now_ns() - began_ns) / POLLS;

    stream_finish(&stream);
    began_ns = now_ns();
    drain_all();
    costs[DELIVER] = (double)(now_ns() - began_ns) / size;
    for (int i = 0; i < size; i++)
        gpuev_event_free(events[i]);
}

static void scaling(void)
{
    static const int sizes[] = {100, 10000, 100000};
    static const char *const size_names[] = {"100 pending", "10,000 pending", "100,000 pending"};
    static const char *const cost_names[] = {"queue: add", "queue: empty poll", "queue: delivery",
                                             "queue: memory per entry"};
    enum { ROUNDS = 3 };
    double samples[COSTS][COUNT(sizes)][ROUNDS], costs[COSTS];

    for (int i = 0; i < ROUNDS * COUNT(sizes); i++) {
        fill_and_empty(sizes[i % COUNT(sizes)], costs);
        for (int cost = 0; cost < COSTS; cost++)
            samples[cost][i % COUNT(sizes)][i / COUNT(sizes)] = costs[cost];
    }
    for (int cost = 0; cost < COSTS; cost++)
        for (int size = 0; size < COUNT(sizes); size++)
            report((struct row){cost_names[cost], size_names[size], cost == MEMORY ? "bytes" : "ns",
                                .median = quantile(samples[cost][size], ROUNDS, 0.5),
                                .baseline = size ? quantile(samples[cost][0], ROUNDS, 0.5) : 0,
                                .max_ratio = size ? 2 : 0});
}

void bench_queue(void)
{
    stream = stream_new();
    OK(gpuev_queue_new(&queue));
    markers();
    scaling();
    gpuev_queue_free(queue);
}
