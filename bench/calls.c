/* SPDX-License-Identifier: MIT */
/* The cost of single calls. The loops of a case take turns. */
#include "bench.h"

enum { ROUNDS = 101, THREADS = 8 };

static struct subject {
    _Alignas(128) struct stream stream;
    gpuev_event *event;
    gpuev__cu_event native;
    double ns;
} subjects[THREADS];

static gpuev__cu_context context;
static gpuev_pool *pool;
static gpuev__cu_stream null_stream;

/* Defines a loop whose body must give the expected value. The check is outside the loop. */
#define LOOP(name, expected, ...)                                                                  \
    __attribute__((aligned(64))) static void name(struct subject *s, int count)                    \
    {                                                                                              \
        int wrong = 0;                                                                             \
        (void)s;                                                                                   \
        for (int i = 0; i < count; i++)                                                            \
            wrong |= (int)(__VA_ARGS__) ^ (expected);                                              \
        gpu_require((unsigned)wrong, #name);                                                       \
    }

static unsigned raw_cycle(gpuev__cu_stream stream)
{
    gpuev__cu_event native;

    return cu.cuEventCreate(&native, GPUEV__CU_EVENT_UNTIMED) || cu.cuEventRecord(native, stream) ||
           cu.cuEventDestroy_v2(native);
}

/* The driver calls that gpuev adds to a record, with none of gpuev's own code. */
static unsigned guarded_record(const struct subject *subject)
{
    unsigned long long id;
    unsigned capturing;

    return cu.cuCtxGetId(context, &id) ||
           cu.cuStreamIsCapturing(subject->stream.handle, &capturing) ||
           cu.cuStreamGetId(subject->stream.handle, &id) ||
           cu.cuEventRecord(subject->native, subject->stream.handle);
}

static gpuev_status pool_cycle(gpuev__cu_stream stream)
{
    gpuev_event *event;
    gpuev_status status = gpuev_pool_record(pool, stream, &event);

    gpuev_event_free(event);
    return status;
}

/* The same two with many events in flight, which are then all freed. */
enum { MOST_KEPT = 10000 };
static gpuev__cu_event natives_in_flight[MOST_KEPT];
static gpuev_event *events_in_flight[MOST_KEPT];
static int in_flight;

static unsigned raw_batch(gpuev__cu_stream stream, int step)
{
    gpuev__cu_event *native = &natives_in_flight[step % in_flight];
    unsigned code =
        cu.cuEventCreate(native, GPUEV__CU_EVENT_UNTIMED) || cu.cuEventRecord(*native, stream);

    for (int i = 0; step % in_flight == in_flight - 1 && i < in_flight; i++)
        code |= cu.cuEventDestroy_v2(natives_in_flight[i]);
    return code;
}

static gpuev_status pool_batch(gpuev__cu_stream stream, int step)
{
    gpuev_status status = gpuev_pool_record(pool, stream, &events_in_flight[step % in_flight]);

    for (int i = 0; step % in_flight == in_flight - 1 && i < in_flight; i++)
        gpuev_event_free(events_in_flight[i]);
    return status;
}

LOOP(raw_batches, 0, raw_batch(s->stream.handle, i))
LOOP(our_batches, 0, pool_batch(s->stream.handle, i))
LOOP(empty_call, 0, !gpuev_version())
LOOP(null_query, 0, gpuev_event_query(NULL))
LOOP(null_sync, 0, gpuev_event_sync(NULL))
LOOP(null_record, 0, gpuev_event_record(NULL, null_stream))
LOOP(raw_finished, 0, cu.cuEventQuery(s->native))
LOOP(our_finished, 0, gpuev_event_query(s->event))
LOOP(raw_pending, GPUEV__CU_PENDING, cu.cuEventQuery(s->native))
LOOP(our_pending, GPUEV_PENDING, gpuev_event_query(s->event))
LOOP(raw_record, 0, cu.cuEventRecord(s->native, s->stream.handle))
LOOP(our_record, 0, gpuev_event_record(s->event, s->stream.handle))
LOOP(raw_launch, 0, stream_run(&s->stream, 0), cu.cuEventRecord(s->native, s->stream.handle))
LOOP(our_launch, 0, stream_run(&s->stream, 0), gpuev_event_record(s->event, s->stream.handle))
LOOP(guards_record, 0, guarded_record(s))
LOOP(guards_launch, 0, stream_run(&s->stream, 0), guarded_record(s))
LOOP(clock_read, 0, now_ns() < 0)
LOOP(raw_cycles, 0, raw_cycle(s->stream.handle))
LOOP(our_cycles, 0, pool_cycle(s->stream.handle))

struct contender {
    const char *name;
    void (*loop)(struct subject *, int);
    int count;
    double max_ratio; /* to the first contender */
};

static const struct contender *running;
static int thread_count = 1;
static bool drain_streams; /* between rounds */

static void time_loop(int index)
{
    if (thread_count > 1)
        gpu_start(0);

    int64_t began_ns = now_ns();
    running->loop(&subjects[index], running->count);
    subjects[index].ns = (double)(now_ns() - began_ns) / running->count;
}

static double time_round(const struct contender *contender)
{
    double ns = 0;

    running = contender;
    if (thread_count == 1)
        time_loop(0);
    else
        in_threads(thread_count, time_loop);
    for (int i = 0; i < thread_count; i++) {
        ns += subjects[i].ns / thread_count;
        if (drain_streams)
            stream_finish(&subjects[i].stream);
    }
    return ns;
}

static void compare(const char *name, const struct contender *contenders, int count)
{
    double ns[4][ROUNDS], ratios[4][ROUNDS];

    /* The order rotates, so that none always follows the same other. */
    for (int round = 0; round < ROUNDS; round++)
        for (int i = round; i < round + count; i++)
            ns[i % count][round] = time_round(&contenders[i % count]);
    /* A shared host's speed jumps about, so each round is compared with its own first loop. */
    for (int i = 0; i < count * ROUNDS; i++)
        ratios[i / ROUNDS][i % ROUNDS] = ns[i / ROUNDS][i % ROUNDS] / ns[0][i % ROUNDS];
    for (int i = 0; i < count; i++) {
        struct row row = summary(name, contenders[i].name, "ns", ns[i], ROUNDS);

        row.baseline = i ? row.median / quantile(ratios[i], ROUNDS, 0.5) : 0;
        row.max_ratio = contenders[i].max_ratio;
        report(row);
    }
}

#define COMPARE(name, ...)                                                                         \
    compare(name, (struct contender[]){__VA_ARGS__}, COUNT(((struct contender[]){__VA_ARGS__})))

void bench_null(void)
{
    /* With a driver, a default stream may hold work, and host code records on the host stream. */
    null_stream = gpuev_driver_path() ? GPUEV_STREAM_HOST : NULL;
    COMPARE(null_stream ? "null event, host stream" : "null event",
            {"empty call", empty_call, 20000, 0}, {"gpuev_event_query", null_query, 20000, 3},
            {"gpuev_event_sync", null_sync, 20000, 3},
            {"gpuev_event_record", null_record, 20000, 3});
}

static void record_both(struct subject *subject)
{
    CU(cuEventRecord(subject->native, subject->stream.handle));
    OK(gpuev_event_record(subject->event, subject->stream.handle));
}

void bench_calls(void)
{
    context = gpu_start(0);
    OK(gpuev_pool_new(&pool, GPUEV_REQUIRE_GPU));
    for (struct subject *subject = subjects; subject < subjects + THREADS; subject++) {
        subject->stream = stream_new();
        CU(cuEventCreate(&subject->native, GPUEV__CU_EVENT_UNTIMED));
        OK(gpuev_event_new(&subject->event, 0, GPUEV_REQUIRE_GPU));
        stream_run(&subject->stream, 0);
        record_both(subject);
        OK(gpuev_event_sync(subject->event));
    }
    COMPARE("finished query", {"cuEventQuery", raw_finished, 500, 0},
            {"gpuev_event_query", our_finished, 200000, 1 / 200.0});
    thread_count = THREADS;
    COMPARE("finished query, 8 threads", {"cuEventQuery", raw_finished, 500, 0},
            {"gpuev_event_query", our_finished, 1000000, 1 / 1000.0});
    drain_streams = true;
    COMPARE("short-lived event, 8 threads", {"record on a kept handle", raw_record, 2000, 0},
            {"gpuev_pool_record, free", our_cycles, 2000, 1.25},
            {"the guards' calls, raw", guards_record, 2000, 0},
            {"create, record, destroy", raw_cycles, 200, 0});
    thread_count = 1;
    for (in_flight = 100; in_flight <= MOST_KEPT; in_flight *= 100)
        COMPARE(in_flight == 100 ? "100 events in flight" : "10,000 events in flight",
                {"create, record, destroy", raw_batches, MOST_KEPT, 0},
                {"gpuev_pool_record, free", our_batches, MOST_KEPT, 1 / 1.2});
    COMPARE("short-lived event", {"create, record, destroy", raw_cycles, 2000, 0},
            {"gpuev_pool_record, free", our_cycles, 2000, 1 / 1.2});
    COMPARE("record", {"cuEventRecord", raw_record, 2000, 0},
            {"gpuev_event_record", our_record, 2000, 1.4},
            {"the guards' calls, raw", guards_record, 2000, 0},
            {"one clock read", clock_read, 2000, 0});
    COMPARE("launch and record", {"cuEventRecord", raw_launch, 200, 0},
            {"gpuev_event_record", our_launch, 200, 1.03},
            {"the guards' calls, raw", guards_launch, 200, 0});

    drain_streams = false;
    stream_hold(&subjects[0].stream);
    record_both(&subjects[0]);
    COMPARE("pending query", {"cuEventQuery", raw_pending, 2000, 0},
            {"gpuev_event_query", our_pending, 2000, 1.4});
    stream_finish(&subjects[0].stream);

    report((struct row){"memory per event", "gpuev_event_new", "bytes",
                        .median = (double)(block_size(subjects[0].event) + sizeof(size_t)),
                        .max_median = 192});
    gpuev_pool_free(pool);
}
