/* SPDX-License-Identifier: MIT */
/* Programs with eight threads, each with a stream of its own and several jobs in flight. */
#include "bench.h"

enum { WORKERS = 8, CORES = 2, WORDS = 64 * 1024, BYTES = WORDS * 4 };

static struct worker {
    _Alignas(128) struct stream stream;
    struct waiter waiter;
    struct buffer {
        uint32_t *in, *out, stamp;
        unsigned long long device;
    } buffers[2];
    int launched;
    long items;
} workers[WORKERS];

static const struct pattern *pattern;
static bool copying; /* each job fills a buffer, has it copied there and back, and checks it */
static int64_t start_ns, end_ns;

static void submit(struct worker *worker)
{
    struct buffer *buffer = &worker->buffers[worker->launched % 2];
    gpuev__cu_stream stream = worker->stream.handle;

    if (copying) {
        buffer->stamp++;
        for (uint32_t i = 0; i < WORDS; i++)
            buffer->in[i] = buffer->stamp * i;
        CU(cuMemcpyAsync(buffer->device, (uintptr_t)buffer->in, BYTES, stream));
    }
    stream_run(&worker->stream, job_length_ns(pattern, worker->launched++, 1));
    if (copying)
        CU(cuMemcpyAsync((uintptr_t)buffer->out, buffer->device, BYTES, stream));
    waiter_mark(&worker->waiter);
}

static void collect(struct worker *worker, int job)
{
    const struct buffer *buffer = &worker->buffers[job % 2];

    waiter_await(&worker->waiter, 0);
    for (uint32_t i = 0; copying && i < WORDS; i++) {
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
    int job = worker->launched;

    gpu_start(0);
    while (now_ns() < end_ns) {
        while (worker->launched < job + pattern->in_flight)
            submit(worker);
        collect(worker, job++);
    }
    while (job < worker->launched)
        collect(worker, job++);
}

static struct row run_workers(enum way way, int64_t duration_ns)
{
    int64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    long items = 0;

    start_ns = now_ns();
    end_ns = start_ns + duration_ns;
    in_threads(WORKERS, work);
    for (int i = 0; i < WORKERS; i++) {
        items += workers[i].items;
        workers[i].items = 0;
    }

    double wall_ns = (double)(now_ns() - start_ns);
    return (struct row){
        pattern->name, way_names[way], "items/s", .median = (double)items * SECONDS / wall_ns,
        .cpu_percent = 100 * (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / wall_ns};
}

/* Every way has the same streams, since those that share a hardware queue hold each other up. */
static struct row measure(enum way way)
{
    for (int i = 0; i < WORKERS; i++) {
        waiter_open(&workers[i].waiter, way);
        workers[i].waiter.handle = workers[i].stream.handle;
        workers[i].launched = i * 10000;
    }
    run_workers(way, 40 * pattern->work_ns);

    struct row row = run_workers(way, 500 * MS);
    for (int i = 0; i < WORKERS; i++)
        waiter_close(&workers[i].waiter);
    return row;
}

static void compare_with_blocking(const struct pattern *jobs)
{
    pattern = jobs;

    struct row blocking = measure(BLOCK);
    report(blocking);
    EACH_WAY(way, (copying ? 1u << SPIN : 0) | 1u << POLL | 1u << NEW | 1u << FRUGAL) {
        struct row row = measure(way);

        row.baseline = blocking.median;
        row.cpu_baseline = blocking.cpu_percent;
        row.min_ratio = copying || way < NEW ? 0 : 0.98; /* the same, but for noise */
        row.max_cpu_ratio = way != FRUGAL ? 0 : copying ? 1.2 : 2.5;
        report(row);
    }
}

static void set_up(void)
{
    for (struct worker *worker = workers; worker < workers + WORKERS && !worker->stream.kernel;
         worker++) {
        worker->stream = stream_new();
        for (struct buffer *buffer = worker->buffers; buffer < worker->buffers + 2; buffer++) {
            CU(cuMemHostAlloc((void **)&buffer->in, BYTES, 0));
            CU(cuMemHostAlloc((void **)&buffer->out, BYTES, 0));
            CU(cuMemAlloc_v2(&buffer->device, BYTES));
        }
    }
}

void bench_threads(void)
{
    static const struct pattern jobs[] = {
        {"8 threads, 1 ms +-50%", STEADY, MS, 500, .in_flight = 4},
        {"8 threads, 5 ms +-50%", STEADY, 5 * MS, 500, .in_flight = 4}};

    set_up();
    copying = false;
    for (int i = 0; i < COUNT(jobs); i++)
        compare_with_blocking(&jobs[i]);
}

/* A whole program, with more threads than cores. With two buffers each, its steps overlap. */
void bench_pipeline(void)
{
    static const struct pattern jobs = {"pipeline, 8 threads, 2 cores", STEADY, MS, 0,
                                        .in_flight = 2};

    set_up();
    hold_to_cores(CORES);
    copying = true;
    compare_with_blocking(&jobs);
    hold_to_cores(0);
}
