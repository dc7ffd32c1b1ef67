/* SPDX-License-Identifier: MIT */
/* Threads that record, query, wait and drain at once, each answer checked against the kernels. */
#include "../support/harness.h"

#include <stdatomic.h>

enum { THREADS = 8, NUMBER_BITS = 8 };

static struct worker {
    struct stream stream;
    gpuev_event *event;        /* its own, which every other thread also asks about */
    _Atomic uint32_t promised; /* the event's latest record covers at least this kernel */
} workers[THREADS];

static gpuev_pool *pool;
static gpuev_queue *queue;
static atomic_long added, delivered, checked;
static int64_t end_ns;

static void check_ready(const struct worker *worker, uint32_t number)
{
    HOLDS(stream_last(&worker->stream) >= number);
    checked++;
}

static void ask(gpuev_event *event, const struct worker *worker, uint32_t number, int way)
{
    uint64_t id = gpuev_event_record_id(event);
    gpuev_status status = way == 0   ? gpuev_event_query(event)
                          : way == 1 ? gpuev_event_sync(event)
                                     : gpuev_event_wait(event, way == 2 ? 50 * US : AMPLE_NS);

    if (status == GPUEV_OK)
        check_ready(worker, number);
    else if (status == GPUEV_ERR_SUPERSEDED)
        HOLDS(way > CUDA_ONLY(1) && gpuev_event_record_id(event) != id);
    else
        HOLDS(status == GPUEV_PENDING && way % 2 == 0);
}

static void drain(int64_t timeout_ns)
{
    gpuev_completion done[8];
    size_t count;

    HOLDS(gpuev_queue_drain(queue, done, 8, &count, timeout_ns) >= 0);
    for (size_t i = 0; i < count; i++) {
        uintptr_t tag = (uintptr_t)done[i].user;

        OK(done[i].status);
        check_ready(&workers[tag % (1 << NUMBER_BITS)], (uint32_t)(tag >> NUMBER_BITS));
    }
    delivered += (long)count;
}

static void work(int index)
{
    struct worker *self = &workers[index];
    unsigned random_state = (unsigned)index;

    gpu_start(0);
    do {
        int dice = next_random(&random_state) / 16;
        uint32_t number = stream_run(&self->stream, dice % 64 * US);
        struct worker *peer = &workers[dice / 64 % THREADS];
        gpuev_event *pooled;

        OK(gpuev_event_record(self->event, self->stream.handle));
        self->promised = number;
        OK(gpuev_pool_record(pool, self->stream.handle, &pooled));
        HOLDS(pooled != NULL);

        void *tag = (void *)((uintptr_t)number << NUMBER_BITS | (uintptr_t)index);
        OK(gpuev_queue_add(queue, pooled, tag));
        added++;
        /* Seen finished here, so it stays so, however many records pass before a drain. */
        if (dice / 8192 % 2) {
            OK(gpuev_queue_add(queue, self->event, tag));
            added++;
            OK(gpuev_event_sync(self->event));
        }
        ask(peer->event, peer, peer->promised, dice / 512 % 4);
        ask(pooled, self, number, dice / 2048 % 4);
        gpuev_event_free(pooled);
        if (dice / 16384 % 32 == 0)
            while (gpuev_queue_size(queue) > 64)
                drain(0);
    } while (now_ns() < end_ns);
}

static long resident_kib(void)
{
    char text[128] = "", *second;
    FILE *file = fopen("/proc/self/statm", "r");

    if (!file)
        return 0; /* only Linux has it */
    HOLDS(fgets(text, sizeof text, file) && fclose(file) == 0);
    strtol(text, &second, 10);
    return strtol(second, NULL, 10) * (getpagesize() / 1024);
}

static void run_for(int64_t duration_ns)
{
    end_ns = now_ns() + duration_ns;
    in_threads(THREADS, work);
    while (gpuev_queue_size(queue) > 0)
        drain(AMPLE_NS);
    EQUAL(delivered, added);
}

TEST(threads_never_see_a_false_ready)
{
    long seconds = setting("SOAK_SECONDS", 0);
    int64_t duration_ns = seconds ? seconds * SECONDS : SECONDS;

    for (int i = 0; i < THREADS; i++) {
        workers[i].stream = start();
        workers[i].event = new_event(0);
    }
    OK(gpuev_pool_new(&pool, 0));
    OK(gpuev_queue_new(&queue));
    run_for(duration_ns / 4);

    long warm_kib = resident_kib();
    run_for(duration_ns / 4 * 3);
    HOLDS(checked >= added && added > 0);
    if (seconds) {
        printf(
            "soak: %ld kernels, %ld answers checked; resident %ld KiB warm, %ld KiB at the end\n",
            (long)added, (long)checked, warm_kib, resident_kib());
    }
    /* Shorter runs are for sanitizers, whose own records grow. */
    if (seconds >= 60)
        HOLDS(resident_kib() - warm_kib < 4096);
    for (int i = 0; i < THREADS; i++)
        gpuev_event_free(workers[i].event);
    gpuev_queue_free(queue);
    gpuev_pool_free(pool);
    EQUAL(heap_blocks(), 0);
}
