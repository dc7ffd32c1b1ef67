/* SPDX-License-Identifier: MIT */
/* Whether one slow job in a queue delays the others, and whether forgetting does. */
#include "bench.h"

enum company { SEPARATE, BORROWED, PER_THREAD, MANY_STREAMS, COMPANIES };
enum { FINISHED = 20000, FORGOTTEN = 30000, CROWD = 40, JOBS = 300 };

static struct stream slow, quick;
static gpuev_queue *queue;
static gpuev__cu_event natives[FINISHED + JOBS + 1];
static int natives_used;
static pthread_barrier_t meeting;

static void add(enum company company, gpuev__cu_stream stream, void *user)
{
    gpuev_event *event;

    if (company != BORROWED) {
        OK(gpuev_queue_add_stream(queue, stream, GPUEV_REQUIRE_GPU, user));
        return;
    }
    CU(cuEventRecord(natives[natives_used], stream));
    OK(gpuev_event_borrow(&event, natives[natives_used++], 0));
    OK(gpuev_queue_add(queue, event, user));
    gpuev_event_free(event);
}

static void deliver(size_t wanted)
{
    gpuev_completion done[64];

    for (size_t count; wanted > 0; wanted -= count)
        OK(gpuev_queue_drain(queue, done, COUNT(done), &count, 10 * SECONDS));
}

/* It stays, since its stream would end with it. */
static void *block_own_stream(void *unused)
{
    gpu_start(0);
    slow.handle = GPUEV_STREAM_PER_THREAD;
    stream_hold(&slow);
    add(PER_THREAD, slow.handle, &slow);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    stream_finish(&slow);
    return unused;
}

/* The crowd's streams only wait for the slow one, so that they take no hardware queue. */
static void block_streams(enum company company)
{
    gpuev__cu_stream crowd[CROWD];
    int count = company == MANY_STREAMS ? CROWD : 0;

    for (int i = 0; i < count; i++)
        CU(cuStreamCreate(&crowd[i], 1));
    stream_hold(&slow);
    add(company, slow.handle, &slow);
    for (int i = 0; i < count; i++) {
        OK(gpuev_stream_wait_stream(crowd[i], slow.handle));
        add(company, crowd[i], &slow);
    }
}

static void beside_a_slow_job(enum company company, struct row *job, struct row *flood)
{
    static const char *const names[] = {"separate streams", "borrowed events", "per-thread streams",
                                        "41 more streams"};
    double samples[JOBS];
    pthread_t thread = pthread_self();

    slow = stream_new();
    quick = stream_new();
    natives_used = 0;
    OK(gpuev_queue_new(&queue));
    if (company == PER_THREAD) {
        quick.handle = GPUEV_STREAM_PER_THREAD;
        stream_run(&quick, 0);
        thread = spawn(block_own_stream, NULL);
        pthread_barrier_wait(&meeting);
    } else {
        stream_run(&quick, 0);
        block_streams(company);
    }
    sleep_ns(200 * MS);

    for (int i = 0; i < JOBS; i++) {
        int64_t began_ns = now_ns();

        stream_run(&quick, 100 * US);
        add(company, quick.handle, NULL);
        deliver(1);
        samples[i] = (double)(now_ns() - began_ns) / US;
    }
    *job = summary("queue: 100 us job by a slow one", names[company], "us", samples, JOBS);

    for (int i = 0; i < FINISHED; i++)
        add(company, quick.handle, NULL);

    int64_t began_ns = now_ns();
    deliver(FINISHED);
    *flood = (struct row){"queue: 20,000 done by a slow one", names[company], "ms",
                          .median = (double)(now_ns() - began_ns) / MS};

    if (company == PER_THREAD) {
        pthread_barrier_wait(&meeting);
        join(thread);
    } else {
        stream_finish(&slow);
    }
    gpuev_queue_free(queue);
}

/* A finished entry waits to be noticed while the others are forgotten one by one. */
static void forgetting(void)
{
    static char users[FORGOTTEN];
    int64_t noticed_ns = 0;

    slow = stream_new();
    quick = stream_new();
    OK(gpuev_queue_new(&queue));
    stream_hold(&slow);
    for (int i = 0; i < FORGOTTEN; i++)
        add(SEPARATE, slow.handle, &users[i]);
    expect(gpuev_queue_drain(queue, &(gpuev_completion){0}, 1, &(size_t){0}, 0), GPUEV_PENDING);
    add(SEPARATE, quick.handle, NULL);

    int64_t began_ns = now_ns();
    for (int i = FORGOTTEN; i-- > 0;) {
        gpu_require(gpuev_queue_forget(queue, &users[i]) != 1, "gpuev_queue_forget");
        if (!noticed_ns && queue_is_ringing(queue, 0))
            noticed_ns = now_ns();
    }
    report((struct row){"queue: forget 30,000", "in all", "ms",
                        .median = (double)(now_ns() - began_ns) / MS});
    report((struct row){"queue: forget 30,000", "until it rings meanwhile", "us",
                        .median = (double)((noticed_ns ? noticed_ns : now_ns()) - began_ns) / US,
                        .max_median = 1000});
    stream_finish(&slow);
    gpuev_queue_free(queue);
}

void bench_lanes(void)
{
    struct row jobs[COMPANIES], floods[COMPANIES];

    pthread_barrier_init(&meeting, NULL, 2);
    for (int i = 0; i < COUNT(natives) && !natives[i]; i++)
        CU(cuEventCreate(&natives[i], GPUEV__CU_EVENT_UNTIMED));
    for (enum company company = 0; company < COMPANIES; company++)
        beside_a_slow_job(company, &jobs[company], &floods[company]);
    for (int i = 0; i < 2 * COMPANIES; i++) {
        struct row *rows = i < COMPANIES ? jobs : floods, row = rows[i % COMPANIES];

        if (i % COMPANIES != SEPARATE) {
            row.baseline = rows[SEPARATE].median;
            row.max_ratio = i < COMPANIES ? 1.25 : 2;
        }
        report(row);
    }
    forgetting();
    pthread_barrier_destroy(&meeting);
}
