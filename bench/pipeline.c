/* SPDX-License-Identifier: MIT */
/*
 * A whole program with more threads than cores. Each worker fills a buffer, has it copied to the
 * GPU, worked on for 1 ms and copied back, and checks it; with two buffers, these steps overlap.
 */
#include "bench.h"

#include <sched.h>

enum { WORKERS = 8, CORES = 2, WORDS = 64 * 1024, BYTES = WORDS * 4, ROUNDS = 3 };
enum method { SPIN, BLOCK, WAIT, METHODS };

static struct worker {
    struct stream stream;
    struct buffer {
        uint32_t *in, *out, stamp;
        unsigned long long device;
        gpuev__cu_event natives[2];
        gpuev_event *event;
    } buffers[2];
    long items;
} workers[WORKERS];

static enum method method;
static int64_t end_ns;

static void submit(struct worker *worker, struct buffer *buffer)
{
    gpuev__cu_stream stream = worker->stream.handle;

    buffer->stamp++;
    for (uint32_t i = 0; i < WORDS; i++)
        buffer->in[i] = buffer->stamp * i;
    CU(cuMemcpyAsync(buffer->device, (uintptr_t)buffer->in, BYTES, stream));
    stream_run(&worker->stream, MS);
    CU(cuMemcpyAsync((uintptr_t)buffer->out, buffer->device, BYTES, stream));
    if (method == WAIT)
        OK(gpuev_event_record(buffer->event, stream));
    else
        CU(cuEventRecord(buffer->natives[method], stream));
}

static void collect(struct worker *worker, const struct buffer *buffer)
{
    if (method == WAIT)
        OK(gpuev_event_wait(buffer->event, GPUEV_FOREVER));
    else
        CU(cuEventSynchronize(buffer->natives[method]));
    for (uint32_t i = 0; i < WORDS; i++) {
        if (buffer->out[i] != buffer->stamp * i) {
            fputs("gpuev-bench: a buffer came back wrong\n", stderr);
            exit(2);
        }
    }
    worker->items++;
}

static void work(int index)
{
    struct worker *worker = &workers[index];
    int turn = 0;

    gpu_start(0);
    submit(worker, &worker->buffers[turn]);
    for (; now_ns() < end_ns; turn = !turn) {
        submit(worker, &worker->buffers[!turn]);
        collect(worker, &worker->buffers[turn]);
    }
    collect(worker, &worker->buffers[turn]);
}

static void set_up(struct worker *worker)
{
    worker->stream = stream_new();
    for (struct buffer *buffer = worker->buffers; buffer < worker->buffers + 2; buffer++) {
        CU(cuMemHostAlloc((void **)&buffer->in, BYTES, 0));
        CU(cuMemHostAlloc((void **)&buffer->out, BYTES, 0));
        CU(cuMemAlloc_v2(&buffer->device, BYTES));
        CU(cuEventCreate(&buffer->natives[SPIN], GPUEV__CU_EVENT_UNTIMED));
        CU(cuEventCreate(&buffer->natives[BLOCK],
                         GPUEV__CU_EVENT_UNTIMED | GPUEV__CU_EVENT_BLOCKING));
        OK(gpuev_event_new(&buffer->event, 0, GPUEV_REQUIRE_GPU));
    }
}

/* Threads that are made after this inherit the limit. */
static void hold_to_few_cores(void)
{
    cpu_set_t cores;
    int kept = 0;

    sched_getaffinity(0, sizeof cores, &cores);
    for (size_t i = 0; i < CPU_SETSIZE; i++)
        if (CPU_ISSET(i, &cores) && ++kept > CORES)
            CPU_CLR(i, &cores);
    if (sched_setaffinity(0, sizeof cores, &cores) != 0) {
        perror("gpuev-bench: sched_setaffinity");
        exit(2);
    }
}

void bench_pipeline(void)
{
    static const char *const names[] = {"spinning sync", "blocking sync", "gpuev_event_wait"};
    double rates[METHODS][ROUNDS], loads[METHODS][ROUNDS];

    for (int i = 0; i < WORKERS; i++)
        set_up(&workers[i]);
    hold_to_few_cores();
    for (int turn = 0; turn < METHODS * ROUNDS; turn++) {
        int64_t began_ns = now_ns(), cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        long items = 0;

        method = (enum method)(turn % METHODS);
        end_ns = began_ns + SECONDS;
        in_threads(WORKERS, work);
        for (int i = 0; i < WORKERS; i++) {
            items += workers[i].items;
            workers[i].items = 0;
        }

        double wall_ns = (double)(now_ns() - began_ns);
        rates[method][turn / METHODS] = (double)items * SECONDS / wall_ns;
        loads[method][turn / METHODS] =
            100 * (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / wall_ns;
    }
    for (int i = 0; i < METHODS; i++)
        report((struct row){"pipeline, 8 threads, 2 cores", names[i], "items/s",
                            .median = quantile(rates[i], ROUNDS, 0.5),
                            .cpu_percent = quantile(loads[i], ROUNDS, 0.5),
                            .baseline = i == SPIN ? 0 : quantile(rates[SPIN], ROUNDS, 0.5)});
}
