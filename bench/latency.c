/* SPDX-License-Identifier: MIT */
/*
 * How late each way of waiting wakes, and what it costs. Latency runs from the kernel's last
 * store, as a spinning observer sees it; the observer's CPU time is left out.
 */
#include "bench.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>

/* No program can be the oracle, which knows when each job ends. It shows what any sleep costs. */
enum method { SPIN, BLOCK, HOST_FUNCTION, ORACLE, WAIT, QUEUE, METHODS };
static const char *const method_names[] = {"spinning sync",          "blocking sync",
                                           "host function, eventfd", "oracle: sleep, then spin",
                                           "gpuev_event_wait",       "gpuev_queue, epoll"};

static struct stream stream;
static gpuev__cu_event natives[2];
static gpuev_event *events[METHODS];
static gpuev_queue *queue;
static int signal_fd, loop_fd;

static _Atomic int64_t seen_ns; /* published by seen_number */
static _Atomic uint32_t seen_number;
static atomic_bool stop;
static clockid_t observer_clock;

static void *observe(void *last)
{
    while (!stop) {
        uint32_t number = __atomic_load_n((uint32_t *)last, __ATOMIC_ACQUIRE);

        if (number != seen_number) {
            seen_ns = now_ns();
            seen_number = number;
        }
    }
    return NULL;
}

static int64_t cpu_ns(void)
{
    int64_t observer_ns = clock_ns(observer_clock); /* first: it brings the total up to date */

    return clock_ns(CLOCK_PROCESS_CPUTIME_ID) - observer_ns;
}

static void signal_done(void *unused)
{
    (void)unused;
    eventfd_write(signal_fd, 1);
}

static void wait_by(enum method method, int64_t work_ns)
{
    struct epoll_event ready;
    gpuev_completion done = {0};
    size_t count = 0;
    eventfd_t value;

    if (method == SPIN || method == BLOCK) {
        CU(cuEventRecord(natives[method], stream.handle));
        CU(cuEventSynchronize(natives[method]));
    } else if (method == ORACLE) {
        CU(cuEventRecord(natives[SPIN], stream.handle));
        sleep_ns(work_ns > MS / 2 ? work_ns - MS * 3 / 10 : work_ns / 4);
        CU(cuEventSynchronize(natives[SPIN]));
    } else if (method == HOST_FUNCTION) {
        CU(cuLaunchHostFunc(stream.handle, signal_done, NULL));
        epoll_wait(loop_fd, &ready, 1, -1);
        eventfd_read(signal_fd, &value);
    } else if (method == WAIT) {
        OK(gpuev_event_record(events[method], stream.handle));
        OK(gpuev_event_wait(events[method], GPUEV_FOREVER));
    } else {
        OK(gpuev_event_record(events[method], stream.handle));
        OK(gpuev_queue_add(queue, events[method], NULL));
        do
            epoll_wait(loop_fd, &ready, 1, -1);
        while (gpuev_queue_drain(queue, &done, 1, &count, 0) == GPUEV_PENDING);
        OK(count ? done.status : GPUEV_ERR_INVALID);
    }
}

/* Runs one job, and gives the wake latency in microseconds. */
static double run_job(enum method method, int64_t work_ns)
{
    uint32_t number = stream_run(&stream, work_ns);

    wait_by(method, work_ns);

    int64_t woke_ns = now_ns();
    while (seen_number != number)
        continue;
    return (double)(woke_ns - seen_ns) / US;
}

static struct row summary(const char *name, enum method method, double *samples, int count)
{
    return (struct row){name, method_names[method], "us", .median = quantile(samples, count, 0.5),
                        .p99 = quantile(samples, count, 0.99)};
}

static const struct workload {
    const char *name;
    int64_t work_ns;
    int spread_percent, jobs_per_block;
    double max_cpu_percent;
} workloads[] = {{"wake, 200 us +-2%", 200 * US, 2, 250, 30},
                 {"wake, 1 ms +-2%", MS, 2, 100, 15},
                 {"wake, 20 ms +-2%", 20 * MS, 2, 25, 6},
                 {"wake, 1 ms +-50%", MS, 50, 100, 22},
                 {"wake, 20 ms +-50%", 20 * MS, 50, 25, 8}};

static int64_t draw_work(const struct workload *load, unsigned *seed)
{
    return load->work_ns +
           load->work_ns * load->spread_percent * (rand_r(seed) % 2001 - 1000) / 100000;
}

static void compare_methods(const struct workload *load)
{
    enum { BLOCKS = 4, WARM_UP = 8 };
    static double samples[METHODS][BLOCKS * 250];
    int64_t cpu[METHODS] = {0}, wall[METHODS] = {0};
    struct row rows[METHODS];

    for (int turn = 0; turn < BLOCKS * METHODS; turn++) {
        enum method method = (enum method)(turn % METHODS);
        int block = turn / METHODS;
        unsigned seed = (unsigned)block; /* every method gets the same jobs */

        for (int i = 0; block == 0 && i < WARM_UP; i++)
            run_job(method, draw_work(load, &seed));
        cpu[method] -= cpu_ns();
        wall[method] -= now_ns();
        for (int i = 0; i < load->jobs_per_block; i++)
            samples[method][block * load->jobs_per_block + i] =
                run_job(method, draw_work(load, &seed));
        wall[method] += now_ns();
        cpu[method] += cpu_ns();
    }
    for (enum method method = 0; method < METHODS; method++) {
        rows[method] = summary(load->name, method, samples[method], BLOCKS * load->jobs_per_block);
        rows[method].cpu_percent = 100.0 * (double)cpu[method] / (double)wall[method];
    }

    bool steady = load->spread_percent < 10;
    rows[WAIT].baseline = rows[steady ? SPIN : BLOCK].median;
    rows[WAIT].max_ratio = steady ? 2 : 1 / 3.0;
    rows[WAIT].max_cpu_percent = load->max_cpu_percent;
    rows[QUEUE].baseline = rows[HOST_FUNCTION].median;
    rows[QUEUE].max_ratio = load->work_ns == MS ? 1 / 3.0 : 0;
    for (int i = 0; i < METHODS; i++)
        report(rows[i]);
}

static void short_work(void)
{
    enum { JOBS = 2000 };
    static double samples[2][JOBS];

    for (int i = 0; i < 2 * JOBS; i++) {
        int64_t began_ns = now_ns();

        stream_run(&stream, 10 * US);
        wait_by(i % 2 ? WAIT : SPIN, 10 * US);
        samples[i % 2][i / 2] = (double)(now_ns() - began_ns) / US;
    }

    struct row spin = summary("10 us job, end to end", SPIN, samples[0], JOBS);
    struct row wait = summary(spin.name, WAIT, samples[1], JOBS);
    wait.baseline = spin.median;
    wait.max_ratio = 1.2;
    report(spin);
    report(wait);
}

/* Beside the wait, the least that any could cost which looks once a millisecond. */
static void long_work(void)
{
    static const char *const names[] = {"gpuev_event_wait", "1 ms sleeps, cuEventQuery",
                                        "1 ms sleeps alone"};

    for (int i = 0; i < COUNT(names); i++) {
        struct row row = {"wake, 5 s", names[i], "us", .max_cpu_percent = i == 0 ? 2 : 0};
        int64_t cpu = cpu_ns(), began_ns = now_ns();

        if (i == 0) {
            row.median = run_job(WAIT, 5 * SECONDS);
        } else {
            uint32_t number = stream_run(&stream, 5 * SECONDS);

            CU(cuEventRecord(natives[SPIN], stream.handle));
            while (i == 1 ? cu.cuEventQuery(natives[SPIN]) == GPUEV__CU_PENDING
                          : seen_number != number)
                sleep_ns(MS);
        }
        row.cpu_percent = 100.0 * (double)(cpu_ns() - cpu) / (double)(now_ns() - began_ns);
        report(row);
    }
}

static void surprise(void)
{
    double samples[15];

    for (int i = 0; i < COUNT(samples); i++) {
        for (int j = 0; j < 8; j++)
            run_job(WAIT, 20 * MS);
        samples[i] = run_job(WAIT, MS);
    }

    struct row row = summary("wake, 1 ms after 20 ms jobs", WAIT, samples, COUNT(samples));
    row.max_median = 1000;
    report(row);
}

static void timeouts(void)
{
    double samples[500];

    stream_hold(&stream);
    OK(gpuev_event_record(events[WAIT], stream.handle));
    for (int i = 0; i < COUNT(samples); i++) {
        int64_t began_ns = now_ns();

        expect(gpuev_event_wait(events[WAIT], MS), GPUEV_PENDING);
        samples[i] = (double)(now_ns() - began_ns - MS) / US;
    }
    stream_finish(&stream);

    struct row row = summary("1 ms timeout, lateness", WAIT, samples, COUNT(samples));
    row.max_median = 100;
    report(row);
    report((struct row){"1 ms timeout, least lateness", row.method, "us", .median = samples[0]});
}

void bench_latency(void)
{
    struct epoll_event readable = {.events = EPOLLIN};
    pthread_t observer;

    stream = stream_new();
    CU(cuEventCreate(&natives[SPIN], GPUEV__CU_EVENT_UNTIMED));
    CU(cuEventCreate(&natives[BLOCK], GPUEV__CU_EVENT_UNTIMED | GPUEV__CU_EVENT_BLOCKING));
    OK(gpuev_event_new(&events[WAIT], 0, GPUEV_REQUIRE_GPU));
    OK(gpuev_event_new(&events[QUEUE], 0, GPUEV_REQUIRE_GPU));
    OK(gpuev_queue_new(&queue));
    signal_fd = eventfd(0, 0);
    loop_fd = epoll_create1(0);
    if (epoll_ctl(loop_fd, EPOLL_CTL_ADD, signal_fd, &readable) != 0 ||
        epoll_ctl(loop_fd, EPOLL_CTL_ADD, gpuev_queue_fd(queue), &readable) != 0) {
        perror("gpuev-bench: epoll");
        exit(2);
    }
    observer = spawn(observe, stream.last);
    pthread_getcpuclockid(observer, &observer_clock);

    short_work();
    for (int i = 0; i < COUNT(workloads); i++)
        compare_methods(&workloads[i]);
    long_work();
    surprise();
    timeouts();
    stop = true;
    join(observer);
}
