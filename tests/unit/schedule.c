/* SPDX-License-Identifier: MIT */
/* On a simulated clock: how late the waits and the queue are, at what cost, and what they learn. */
#include "../support/harness.h"

enum { MOST_STREAMS = 200, MOST_JOBS = 9000 };
enum way { ALL, ANY, QUEUE, WAYS };

/* Kernels are held, and a query first releases those whose time has come. */
static struct job {
    struct stream *stream;
    uint32_t number;
    int64_t start_ns, end_ns;
} jobs[MOST_JOBS];
static gpuev_event *events[MOST_JOBS];
static struct stream streams[MOST_STREAMS];
static int64_t busy_until_ns[MOST_STREAMS], next_end_ns, pause_at_ns;
static int job_count;
static unsigned flags;
static gpuev_queue *queue;

static void pass_time(enum fake_call call, bool after)
{
    if (call != CALL_cuEventQuery || after)
        return;
    simulation.now_ns += 250;
    if (pause_at_ns != 0 && simulation.now_ns >= pause_at_ns) {
        simulation.now_ns += SECONDS;
        pause_at_ns = 0;
    }
    if (simulation.now_ns < next_end_ns)
        return;
    next_end_ns = INT64_MAX;
    for (struct job *job = jobs; job < jobs + job_count; job++) {
        if (job->end_ns > simulation.now_ns) {
            next_end_ns = job->end_ns < next_end_ns ? job->end_ns : next_end_ns;
        } else if (job->number != 0) {
            stream_release_to(job->stream, job->number);
            job->number = 0;
        }
    }
}

static void begin(int stream_count)
{
    streams[0] = start();
    for (int i = 1; i < stream_count; i++)
        streams[i] = stream_new();
    OK(gpuev_queue_new(&queue));
    simulation.now_ns = 1000 * SECONDS;
    fake->set_hook(pass_time);
}

static struct job *launch(int stream, int64_t length_ns)
{
    struct job *job = &jobs[job_count];
    int64_t start_ns =
        busy_until_ns[stream] > simulation.now_ns ? busy_until_ns[stream] : simulation.now_ns;

    *job = (struct job){&streams[stream], stream_hold(&streams[stream]), start_ns,
                        busy_until_ns[stream] = start_ns + length_ns};
    events[job_count++] = recorded(job->stream, flags);
    next_end_ns = 0;
    return job;
}

/* As gpuev.h states it, with the time for the last look and for waking. */
static int64_t bound_ns(const struct job *job)
{
    int64_t eighth_ns = (job->end_ns - job->start_ns) / 8;

    return (eighth_ns > MS / 2 ? eighth_ns : MS / 2) * (flags ? 2 : 1) + 40 * US;
}

static int64_t worst_late_ns, worst_excess_ns;

static void note_seen(const struct job *job)
{
    int64_t late_ns = simulation.now_ns - job->end_ns;

    HOLDS(late_ns >= 0);
    if (late_ns > worst_late_ns)
        worst_late_ns = late_ns;
    if (late_ns - bound_ns(job) > worst_excess_ns)
        worst_excess_ns = late_ns - bound_ns(job);
}

static void finish_in_a_loop(void)
{
    gpuev_completion done[64];
    size_t count;

    for (int i = 0; i < job_count; i++)
        OK(gpuev_queue_add(queue, events[i], &jobs[i]));
    while (gpuev_queue_size(queue) > 0) {
        simulate_sleep(simulation.alarm_ns);
        HOLDS(gpuev_queue_drain(queue, done, COUNT(done), &count, 0) >= 0);
        for (size_t i = 0; i < count; i++)
            note_seen(done[i].user);
    }
}

static void finish_one_by_one(void)
{
    static gpuev_event *left[MOST_JOBS];
    static struct job *owners[MOST_JOBS];

    for (int i = 0; i < job_count; i++) {
        left[i] = events[i];
        owners[i] = &jobs[i];
    }
    for (size_t count = (size_t)job_count, index; count > 0; count--) {
        OK(gpuev_wait_any(left, count, GPUEV_FOREVER, &index));
        note_seen(owners[index]);
        left[index] = left[count - 1];
        owners[index] = owners[count - 1];
    }
}

/* Waits for every job that was launched. Gives the part of the time that it was awake, in %. */
static int64_t finish(enum way way)
{
    int64_t began_ns = simulation.now_ns;
    struct job *last = jobs;

    simulation.asleep_ns = simulation.sleeps = worst_late_ns = worst_excess_ns = 0;
    if (way == QUEUE) {
        finish_in_a_loop();
    } else if (way == ANY) {
        finish_one_by_one();
    } else {
        OK(gpuev_wait_all(events, (size_t)job_count, GPUEV_FOREVER));
        for (struct job *job = jobs; job < jobs + job_count; job++)
            last = job->end_ns > last->end_ns ? job : last;
        note_seen(last);
    }
    while (job_count > 0)
        gpuev_event_free(events[--job_count]);
    return simulation.now_ns == began_ns
               ? 100
               : 100 - 100 * simulation.asleep_ns / (simulation.now_ns - began_ns);
}

static void end(void)
{
    gpuev_queue_free(queue);
    simulation.now_ns = 0;
}

static void teach(int stream_count, int64_t length_ns, int rounds, enum way way)
{
    while (rounds-- > 0) {
        for (int i = 0; i < stream_count; i++)
            launch(i, length_ns);
        finish(way);
    }
}

TEST_CASES(ON_FAKE, steady_jobs_are_met_at_once_and_mostly_asleep, WAYS)
{
    begin(1);
    teach(1, MS, 40, variant);
    launch(0, MS);
    HOLDS(finish(variant) <= 16 && worst_late_ns <= 2 * US && simulation.sleeps <= 6);
    end();
}

/* A job starts when the one before it ends, however long ago it was recorded. */
TEST_CASES(ON_FAKE, queued_jobs_are_met_as_promptly, WAYS)
{
    begin(1);
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < 6; i++)
            launch(0, MS);

        int64_t awake = finish(variant);
        HOLDS(round < 7 || (awake <= 16 && worst_late_ns <= 3 * US));
    }
    end();
}

TEST_CASES(ON_FAKE, job_that_belies_its_history_is_seen_within_the_bound, 2 * WAYS * 3)
{
    int stream_count = (int[]){1, 17, 64}[variant / 2 / WAYS];
    enum way way = variant / 2 % WAYS;
    unsigned dice = 1;

    flags = variant % 2 ? GPUEV_FRUGAL : 0;
    begin(stream_count);
    for (int round = 0; round < (stream_count > 1 ? 2 : 20); round++) {
        teach(stream_count, 20 * MS, stream_count > 1 ? 3 : 40, ALL);
        for (int i = 0; i < stream_count; i++)
            launch(i, next_random(&dice) % (18 * MS));
        finish(way);
        EQUAL(worst_excess_ns, 0);
    }
    end();
}

TEST_CASES(ON_FAKE, surprise_costs_one_late_job, WAYS)
{
    begin(1);
    teach(1, 20 * MS, 40, variant);
    teach(1, 10300 * US, 1, variant);
    HOLDS(worst_late_ns > 100 * US);
    for (int i = 0; i < 7; i++) {
        teach(1, 9 * MS - i * MS, 1, variant);
        HOLDS(worst_late_ns <= 80 * US);
    }
    end();
}

TEST_CASES(ON_FAKE, rest_of_a_long_list_feeds_neither_on_itself_nor_on_a_pause, 2)
{
    begin(30);
    for (int i = 0; i < MOST_JOBS; i++)
        launch(i % 30, 5 * MS);
    pause_at_ns = variant ? simulation.now_ns + 100 * MS : 0;
    finish(ALL);
    HOLDS(pause_at_ns == 0 && worst_late_ns <= MS);
    end();
}

/* Its events are all on one stream, so it need not look often, but it must look at the end. */
FAKE_TEST(long_list_on_one_stream_sleeps_between_batches)
{
    begin(1);
    for (int i = 0; i < FAKE_QUEUE_DEPTH; i++)
        launch(0, 50 * US);
    HOLDS(finish(ALL) <= 12 && worst_late_ns <= 100 * US);
    end();
}

/* As on a system whose clock is coarse. */
FAKE_TEST(records_of_one_instant_share_a_lane)
{
    begin(1);

    int64_t instant_ns = simulation.now_ns;
    for (int i = 0; i < 200; i++) {
        simulation.now_ns = instant_ns;
        launch(0, 10 * SECONDS);
    }

    /* The first round and the last look at each, and those between at a few. */
    GIVES(gpuev_wait_all(events, 200, 100 * MS), GPUEV_PENDING);
    HOLDS(fake->calls(CALL_cuEventQuery) <= 2L * 200 + 10 * simulation.sleeps);
}

TEST_CASES(ON_FAKE, crowd_of_streams_costs_a_modest_part_of_a_core, 2)
{
    begin(MOST_STREAMS);
    for (int i = 0; i < MOST_STREAMS; i++)
        launch(i, 100 * MS + i * US);
    HOLDS(finish(variant ? QUEUE : ALL) <= 8);
    HOLDS(worst_late_ns <= 15 * US * (MOST_STREAMS - 32) + 200 * US);
    end();
}

FAKE_TEST(young_job_in_a_crowded_queue_is_seen_soon)
{
    gpuev_completion done;
    size_t count = 0;

    begin(MOST_STREAMS);
    for (int i = 1; i < MOST_STREAMS; i++)
        OK(gpuev_queue_add(queue, events[launch(i, SECONDS) - jobs], NULL));
    while (simulation.now_ns < jobs[0].start_ns + 100 * MS) {
        simulate_sleep(simulation.alarm_ns);
        GIVES(gpuev_queue_drain(queue, &done, 1, &count, 0), GPUEV_PENDING);
    }

    struct job *young = launch(0, 100 * US);
    OK(gpuev_queue_add(queue, events[young - jobs], young));
    while (count == 0) {
        simulate_sleep(simulation.alarm_ns);
        HOLDS(gpuev_queue_drain(queue, &done, 1, &count, 0) >= 0);
    }
    HOLDS(done.user == young && simulation.now_ns - young->end_ns <= 60 * US);
    finish(ALL);
    end();
}

/* Its caller has learned in some other way that the work is done, and need not await the alarm. */
TEST_CASES(ON_FAKE, early_drain_finds_the_stream_that_has_finished, 3)
{
    gpuev_completion done;
    size_t count;

    begin(40);
    for (int i = 0; i < 40; i++)
        OK(gpuev_queue_add(queue, events[launch(i, SECONDS) - jobs], &jobs[i]));
    while (simulation.now_ns < jobs[0].start_ns + 100 * MS ||
           simulation.alarm_ns < simulation.now_ns + 2 * US) {
        simulate_sleep(simulation.alarm_ns);
        GIVES(gpuev_queue_drain(queue, &done, 1, &count, 0), GPUEV_PENDING);
    }

    struct job *early = &jobs[(size_t)variant * 19];
    early->end_ns = next_end_ns = 0;
    OK(gpuev_queue_drain(queue, &done, 1, &count, 0));
    HOLDS(done.user == early);
    finish(ALL);
    end();
}

/* Each pair is on one stream, with the frugal event first. */
FAKE_TEST(frugal_event_does_not_set_the_pace_for_another)
{
    begin(1);
    for (int round = 0; round < 20; round++) {
        flags = GPUEV_FRUGAL;
        launch(0, 2 * MS + 37 * US * round);
        flags = 0;
        launch(0, 0);
        finish(ANY);
        HOLDS(worst_late_ns <= 60 * US);
    }
    end();
}

static bool count_stops(void *stops)
{
    ++*(int *)stops;
    return false;
}

TEST_CASES(ON_FAKE, timeout_is_exact_however_long_the_sleeps, 4)
{
    int stops = 0;

    flags = variant % 2 ? GPUEV_FRUGAL : 0;
    begin(1);
    /* It needs no helper, which could not share the simulated clock. */
    streams[0] = stream_wrap(GPUEV_STREAM_PER_THREAD);
    launch(0, 10 * SECONDS);

    int64_t began_ns = simulation.now_ns;
    GIVES(variant < 2 ? gpuev_wait_interruptible(events, 1, 3 * SECONDS, NULL, count_stops, &stops)
                      : gpuev_stream_sync(streams[0].handle, flags, 3 * SECONDS),
          GPUEV_PENDING);
    SAYS(variant < 2 ? "pending for 3000 ms" : "pending for at least 3000 ms");
    HOLDS(simulation.now_ns - began_ns >= 3 * SECONDS);
    HOLDS(simulation.now_ns - began_ns <= 3 * SECONDS + 2 * SIMULATED_WAKE_NS);
    EQUAL(stops, variant < 2 ? 149 : 0);
    finish(ALL);
    end();
}

/* Gives what a timeout on that stream says of its usual job, in ms, or 0 if it says nothing. */
static long usual_ms(int stream)
{
    const char *lead = "usually take ";

    launch(stream, SECONDS);
    GIVES(gpuev_event_wait(events[0], 1), GPUEV_PENDING);

    const char *usual = strstr(gpuev_last_error(), lead);
    stream_finish(&streams[stream]);
    gpuev_event_free(events[--job_count]);
    busy_until_ns[stream] = 0;
    return usual ? strtol(usual + strlen(lead), NULL, 10) : 0;
}

FAKE_TEST(usual_length_is_the_median_of_three_jobs_or_more)
{
    begin(1);
    teach(1, 30500 * US, 1, ALL);
    teach(1, 90500 * US, 1, ALL);
    EQUAL(usual_ms(0), 0);
    teach(1, 60500 * US, 1, ALL);
    HOLDS(labs(usual_ms(0) - 60) <= 4);
    end();
}

FAKE_TEST(job_that_is_awaited_three_times_counts_once)
{
    begin(1);
    launch(0, 20 * MS);
    for (int i = 0; i < 3; i++)
        OK(gpuev_queue_add(queue, events[0], jobs));
    finish(QUEUE);
    EQUAL(usual_ms(0), 0);
    end();
}

/* More streams pass than there is room to remember. */
FAKE_TEST(busy_stream_is_remembered_while_others_come_and_go)
{
    begin(2);
    for (int i = 0; i < 900; i++) {
        if (i % 5 == 0)
            teach(1, 200 * US, 1, ALL);
        streams[1] = stream_new();
        launch(1, 50 * US);
        finish(ALL);
        HOLDS(i < 20 || i % 5 != 4 || usual_ms(0) != 0);
    }
    end();
}

static void use_per_thread_stream(int index)
{
    (void)index;
    gpu_start(0);
    streams[0] = stream_wrap(GPUEV_STREAM_PER_THREAD);
    EQUAL(usual_ms(0), 0);
    SAYS("on a per-thread default stream");
    teach(1, 20 * MS, 3, ALL);
    HOLDS(usual_ms(0) != 0);
}

FAKE_TEST(per_thread_streams_have_a_history_each)
{
    begin(1);
    in_threads(1, use_per_thread_stream);
    in_threads(1, use_per_thread_stream);
    end();
}

FAKE_TEST(anothers_capture_is_outwaited_for_ten_seconds_at_a_time)
{
    enum { CAPTURED_EVENT = 907 };
    gpuev_completion done;
    size_t count;

    begin(1);
    launch(0, 100 * SECONDS);
    fake->fail_all(CALL_cuEventQuery, CAPTURED_EVENT);
    GIVES(gpuev_event_wait(events[0], 9 * SECONDS), GPUEV_PENDING);
    SAYS("cannot be asked about until a graph capture ends");

    OK(gpuev_queue_add(queue, events[0], NULL));
    fake->fail_all(CALL_cuEventQuery, 0);
    simulate_sleep(simulation.now_ns + 9 * SECONDS);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 0), GPUEV_PENDING);
    fake->fail_all(CALL_cuEventQuery, CAPTURED_EVENT);

    int64_t began_ns = simulation.now_ns;
    while (gpuev_queue_drain(queue, &done, 1, &count, 0) == GPUEV_PENDING) {
        HOLDS(simulation.now_ns - began_ns < 13 * SECONDS);
        simulate_sleep(simulation.alarm_ns);
    }
    HOLDS(simulation.now_ns - began_ns >= 10 * SECONDS);
    HOLDS(done.status == GPUEV_ERR_CAPTURED && done.driver_code == CAPTURED_EVENT);
    fake->fail_all(CALL_cuEventQuery, 0);
    finish(ALL);
    end();
}

TEST_CASES(ON_FAKE, new_stream_does_not_wait_in_the_lane_of_the_one_whose_handle_it_has, WAYS - 1)
{
    flags = GPUEV_FRUGAL;
    begin(2);

    gpuev__cu_stream handle = streams[0].handle;
    launch(0, 10 * SECONDS);
    CU(cuStreamDestroy_v2(handle));
    CU(cuStreamCreate(&streams[1].handle, GPUEV__CU_STREAM_NON_BLOCKING));
    HOLDS(streams[1].handle == handle);
    simulation.now_ns += 5 * SECONDS;
    launch(1, MS);
    finish(variant ? QUEUE : ANY);
    HOLDS(worst_excess_ns <= 0);
}
