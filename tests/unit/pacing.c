/* SPDX-License-Identifier: MIT */
/* History, forecast and pacing together, on a simulated clock and a simulated stream. */
#include "../support/harness.h"
#include "../support/patterns.h"

#include "../../src/wait/history.h"
#include "../../src/wait/pacing.h"

/* A sleep overshoots by 8 to 16 us, and costs 10 us of CPU time. A launch takes 5 us. */
#define LATE_NS (16 * US)
#define SLEEP_COST_NS (10 * US)
#define LAUNCH_NS (5 * US)

static int64_t clock_now_ns = SECONDS, cpu_ns;
static unsigned dice;
static uint64_t stream_key = 4096;
static bool frugal;
static int noise_permille; /* of the sleeps, which end up to 700 us later still */

/* Gives how late the wait ended. */
static int64_t simulate_wait(int64_t recorded_ns, int64_t end_ns, bool work_behind)
{
    struct gpuev__job_outlook outlook = gpuev__look_ahead(stream_key, recorded_ns);
    int64_t began_ns = clock_now_ns, pending_ns = clock_now_ns;

    outlook.work_behind = work_behind;
    while (clock_now_ns < end_ns) {
        int64_t sleep_ns =
            gpuev__pace(&outlook.forecast,
                        (struct gpuev__moment){gpuev__max(clock_now_ns - outlook.start_ns, 0),
                                               clock_now_ns - began_ns, LATE_NS, frugal,
                                               work_behind, outlook.on_trial});

        HOLDS(sleep_ns >= (frugal ? 10 * US : 0));
        pending_ns = clock_now_ns;
        clock_now_ns += sleep_ns ? sleep_ns + LATE_NS - next_random(&dice) % (LATE_NS / 2) : US;
        if (sleep_ns && noise_permille > next_random(&dice) % 1000)
            clock_now_ns += next_random(&dice) % (700 * US);
        cpu_ns += sleep_ns ? SLEEP_COST_NS : US;
    }
    if (began_ns < end_ns)
        gpuev__learn(stream_key, recorded_ns, &outlook, pending_ns, clock_now_ns);
    return clock_now_ns - end_ns;
}

static int64_t simulate_job(int64_t work_ns)
{
    clock_now_ns += LAUNCH_NS;
    return simulate_wait(clock_now_ns, clock_now_ns + work_ns, false);
}

struct figures {
    int64_t median_ns, mean_ns;
    double cpu_percent;
};

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static struct figures simulate(const struct pattern *pattern)
{
    enum { WARM_UP = 430, JOBS = 1000 };
    int64_t recorded_ns[JOBS], end_ns[JOBS], late_ns[JOBS], began_ns = 0, sum_ns = 0;

    for (int job = 0, launched = 0; job < JOBS; job++) {
        bool launching = !pattern->bursts || launched == job;

        if (job == WARM_UP) {
            began_ns = clock_now_ns;
            cpu_ns = sum_ns = 0;
        }
        for (; launching && launched < job + pattern->in_flight && launched < JOBS; launched++) {
            recorded_ns[launched] = clock_now_ns += LAUNCH_NS;
            end_ns[launched] = gpuev__max(clock_now_ns, launched ? end_ns[launched - 1] : 0) +
                               job_length_ns(pattern, launched, JOBS);
        }
        sum_ns += late_ns[job] = simulate_wait(recorded_ns[job], end_ns[job], launched > job + 1);
    }
    qsort(late_ns + WARM_UP, JOBS - WARM_UP, sizeof *late_ns, compare_times);

    struct figures figures = {late_ns[(JOBS + WARM_UP) / 2], sum_ns / (JOBS - WARM_UP),
                              100.0 * (double)cpu_ns / (double)(clock_now_ns - began_ns)};
    if (setting("TEST_VERBOSE", 0))
        fprintf(stderr, "%-26s %d: median %4d us, mean %4d us, CPU %.1f%%\n", pattern->name, frugal,
                (int)(figures.median_ns / US), (int)(figures.mean_ns / US), figures.cpu_percent);
    return figures;
}

/* Each follows irregular work on the same stream, which it must leave behind. */
TEST_CASES(ON_FAKE, predictable_work_is_met_by_a_short_spin, PREDICTABLE_PATTERNS)
{
    simulate(&(struct pattern){"before", STEADY, 3 * MS, 500, 4, false});

    struct figures figures = simulate(&patterns[variant]);
    HOLDS(figures.median_ns <= US && figures.mean_ns <= 4 * US && figures.cpu_percent <= 17);
}

TEST_CASES(ON_FAKE, noisy_host_does_not_make_predictable_work_look_irregular, PREDICTABLE_PATTERNS)
{
    noise_permille = 40;
    for (int round = 0; round < 8; round++, stream_key += 16) {
        struct figures figures = simulate(&patterns[variant]);

        HOLDS(figures.median_ns <= US && figures.mean_ns <= 60 * US && figures.cpu_percent <= 20);
    }
}

TEST_CASES(ON_FAKE, frugal_wait_sleeps_a_few_times_for_each_job, PREDICTABLE_PATTERNS + 1)
{
    frugal = true;

    struct figures figures = simulate(&patterns[variant]);
    HOLDS(figures.median_ns <= 130 * US && figures.mean_ns <= 160 * US &&
          figures.cpu_percent <= 4.5);
}

FAKE_TEST(long_and_irregular_work_costs_little)
{
    struct figures steady = simulate(&patterns[STEADY_20_MS]);
    struct figures irregular = simulate(&patterns[IRREGULAR_1_MS]);

    HOLDS(steady.median_ns <= US && steady.cpu_percent <= 2);
    HOLDS(irregular.median_ns <= 30 * US && irregular.cpu_percent <= 16);
    irregular = simulate(&patterns[IRREGULAR_20_MS]);
    HOLDS(irregular.median_ns <= 70 * US && irregular.cpu_percent <= 6);

    frugal = true;
    for (int i = STEADY_20_MS; i <= IRREGULAR_20_MS; i++) {
        struct figures figures = simulate(&patterns[i]);

        HOLDS(figures.median_ns <= 600 * US && figures.cpu_percent <= 1);
    }
}

TEST_CASES(ON_FAKE, there_is_no_hurry_with_more_work_behind, 2)
{
    int64_t work_ns = variant ? 5 * MS : MS;
    struct figures figures = simulate(&(struct pattern){"queued", STEADY, work_ns, 500, 4, false});

    HOLDS(figures.mean_ns <= work_ns / 4 && figures.cpu_percent <= (variant ? 1.4 : 4.2));
}

TEST_CASES(ON_FAKE, very_long_work_needs_no_history, 2)
{
    frugal = variant;
    for (int64_t work_ns = 4 * SECONDS; work_ns < 6 * SECONDS; work_ns += 170 * MS, stream_key++) {
        cpu_ns = 0;
        HOLDS(simulate_job(work_ns) <= work_ns / (frugal ? 34 : 500));
        HOLDS(cpu_ns <= work_ns / (frugal ? 1000 : 100));
    }
    HOLDS(simulate_job(2000 * SECONDS) <= 60 * SECONDS);
}

FAKE_TEST(short_work_is_spun_for)
{
    for (int i = 0; i < 40; i++)
        HOLDS(simulate_job(15 * US) < US);
}

FAKE_TEST(job_far_shorter_than_history_says_is_noticed_within_its_length_or_1_ms)
{
    for (int64_t work_ns = 10 * US; work_ns < 100 * MS; work_ns += work_ns / 7) {
        for (int i = 0; i < GPUEV__HISTORY; i++)
            simulate_job(100 * MS);
        HOLDS(simulate_job(work_ns) <= gpuev__max(work_ns, MS));
    }
}

TEST_CASES(ON_FAKE, recurring_short_job_is_noticed_soon, 3)
{
    static const int periods[] = {4, 10, 50};

    for (int job = 1; job < 500; job++) {
        bool is_short = job % periods[variant] == 0;
        int64_t late_ns = simulate_job(is_short ? 50 * US : 5 * MS);

        HOLDS(!is_short || late_ns <= (job > 200 && variant < 2 ? 30 * US : 70 * US));
    }
}

TEST_CASES(ON_FAKE, estimate_follows_work_that_gets_shorter, 2)
{
    frugal = variant;
    for (int i = 0; i < 50; i++)
        simulate_job(8 * MS);
    for (int i = 0; i < 60; i++)
        HOLDS(simulate_job(3 * MS) <= 200 * US || i < 32);
}

FAKE_TEST(history_survives_any_number_of_passing_streams)
{
    for (int job = 0; job < 2 * GPUEV__HISTORY; job++) {
        for (stream_key = 8192 + 16000 * (uint64_t)job; stream_key % 16000 != 8176;
             stream_key += 16)
            simulate_job(10 * US);
        stream_key = 4096;
        HOLDS(simulate_job(MS) <= US || job < GPUEV__HISTORY);
        for (int i = 0; job == 0 && i < 4; i++)
            simulate_job(MS);
    }
}

/* ---- The library itself, on the fake driver: the count of queries shows what it expects ---- */

TEST_CASES(ON_FAKE, new_events_inherit_their_streams_history, 2)
{
    struct stream stream = start();
    long queries = 0;

    for (int job = 0; job < 8; job++) {
        stream_run(&stream, 30 * MS);

        gpuev_event *event = recorded(&stream, GPUEV_FRUGAL);
        EQUAL(gpuev_event_flags(event), GPUEV_FRUGAL);
        queries = fake->calls(CALL_cuEventQuery);
        if (variant)
            OK(gpuev_wait_all((gpuev_event *[]){NULL, event}, 2, PATIENCE));
        else
            OK(gpuev_event_wait(event, PATIENCE));
        queries = fake->calls(CALL_cuEventQuery) - queries;
        HOLDS(queries <= 70);
        gpuev_event_free(event);
    }
    HOLDS(queries <= 25);
}
