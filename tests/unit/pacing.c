/* SPDX-License-Identifier: MIT */
/* History and pacing together, on a simulated clock and a simulated stream. */
#include "../support/harness.h"
#include "../support/patterns.h"

#include "../../src/wait/history.h"

/* A sleep ends 8 to 16 us late, and costs 10 us of CPU time. A launch takes 5 us. */
#define OVERSLEEP_NS (16 * US)
#define SLEEP_COST_NS (10 * US)
#define LAUNCH_NS (5 * US)

static int64_t clock_now_ns = SECONDS, cpu_ns;
static unsigned dice;
static uint64_t stream_key = 4096;
static bool frugal;
static int noise_permille; /* of the sleeps, which end up to 700 us later still */

/* As gpuev.h states it. */
static int64_t promised_bound_ns(int64_t age_ns)
{
    return frugal ? gpuev__max(age_ns / 4, MS) : gpuev__max(age_ns / 8, MS / 2);
}

static struct gpuev__moment at_age(int64_t age_ns)
{
    return (struct gpuev__moment){age_ns, OVERSLEEP_NS, frugal};
}

/* Gives how late the wait ended. */
static int64_t simulate_wait(int64_t recorded_ns, int64_t end_ns)
{
    struct gpuev__forecast forecast;
    int64_t start_ns = gpuev__min(gpuev__recall(stream_key, recorded_ns, &forecast), clock_now_ns);
    int64_t pending_ns = -1;

    while (clock_now_ns < end_ns) {
        pending_ns = clock_now_ns - start_ns;

        int64_t sleep_ns = gpuev__pace(&forecast, at_age(pending_ns));
        HOLDS(sleep_ns >= (frugal ? 100 * US : 0));
        clock_now_ns +=
            sleep_ns ? sleep_ns + OVERSLEEP_NS - next_random(&dice) % (OVERSLEEP_NS / 2) : US;
        if (sleep_ns && noise_permille > next_random(&dice) % 1000)
            clock_now_ns += next_random(&dice) % (700 * US);
        cpu_ns += sleep_ns ? SLEEP_COST_NS : US;
    }
    if (pending_ns >= 0)
        gpuev__learn(stream_key, recorded_ns, start_ns,
                     gpuev__measure_job(&forecast, at_age(pending_ns), clock_now_ns - start_ns));
    return clock_now_ns - end_ns;
}

static int64_t simulate_job(int64_t work_ns)
{
    clock_now_ns += LAUNCH_NS;
    return simulate_wait(clock_now_ns, clock_now_ns + work_ns);
}

/* ---- What holds for any history. TEST_SEED starts another search. ---- */

/* From 1 ns to `bits` bits, as likely to be short as long. */
static int64_t any_time_ns(int bits)
{
    int64_t scale_ns = INT64_C(1) << next_random(&dice) % bits;

    return scale_ns + (int64_t)((double)scale_ns * next_random(&dice) / INT32_MAX);
}

/* A history that threads have torn need not even be in order. */
TEST_CASES(ON_FAKE, no_history_makes_a_sleep_longer_than_the_bound, 2)
{
    long trials = setting("TEST_OPERATIONS", 20000), at_the_bound = 0;

    frugal = variant;
    dice = (unsigned)setting("TEST_SEED", 1);
    for (long trial = 0; trial < trials; trial++) {
        struct gpuev__forecast forecast = {.count = (unsigned)next_random(&dice) % 33,
                                           .surprised = trial % 8 == 0};
        struct gpuev__moment now = {any_time_ns(trial % 2 ? 62 : 34), any_time_ns(16), frugal};

        for (unsigned i = 0; i < forecast.count; i++)
            forecast.lengths_us[i] = (uint32_t)any_time_ns(32);

        int64_t gap_ns = gpuev__pace(&forecast, now) + now.oversleep_ns;
        HOLDS(gap_ns >= now.oversleep_ns && gap_ns <= promised_bound_ns(now.age_ns));
        at_the_bound += gap_ns >= promised_bound_ns(now.age_ns) - 1;
    }
    HOLDS(at_the_bound > 0);
}

enum { SEARCHED_JOBS = 48 };

/* Gives the sum of each job's lateness in thousandths of its bound, and counts the late ones. */
static int64_t run_sequence(const int64_t *lengths_ns, int *late_jobs)
{
    int last_late = -SEARCHED_JOBS;
    int64_t score = 0;

    stream_key += 16;
    for (int job = 0; job < SEARCHED_JOBS; job++) {
        int64_t late_ns = simulate_job(lengths_ns[job]);

        HOLDS(late_ns <= promised_bound_ns(lengths_ns[job]));
        score += 1000 * late_ns / promised_bound_ns(lengths_ns[job]);
        if (late_ns > 2 * (gpuev__step_ns(at_age(lengths_ns[job])) + OVERSLEEP_NS)) {
            HOLDS(job - last_late > 8);
            last_late = job;
            ++*late_jobs;
        }
    }
    return score;
}

/* It climbs towards the worst sequence, by changing a run of jobs and keeping what does harm. */
TEST_CASES(ON_FAKE, worst_history_makes_at_most_one_job_in_nine_late, 2)
{
    int64_t worst_ns[SEARCHED_JOBS], tried_ns[SEARCHED_JOBS], worst_score = 0;
    int late_jobs = 0;

    frugal = variant;
    dice = (unsigned)setting("TEST_SEED", 1);
    for (int job = 0; job < SEARCHED_JOBS; job++)
        worst_ns[job] = 20 * MS * (SEARCHED_JOBS - job) / SEARCHED_JOBS;
    for (long trial = setting("TEST_OPERATIONS", 20000) / 20; trial > 0; trial--) {
        int first = next_random(&dice) % SEARCHED_JOBS, end = first + 1 + next_random(&dice) % 12;
        int64_t length_ns = 10 * US + any_time_ns(26), percent = 60 + next_random(&dice) % 41;

        memcpy(tried_ns, worst_ns, sizeof tried_ns);
        for (int job = first; job < end && job < SEARCHED_JOBS; job++)
            tried_ns[job] = length_ns = length_ns * percent / 100;

        int64_t score = run_sequence(tried_ns, &late_jobs);
        if (score >= worst_score) {
            worst_score = score;
            memcpy(worst_ns, tried_ns, sizeof worst_ns);
        }
    }
    HOLDS(late_jobs > 0);
}

/* ---- What history is for ---- */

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
    enum { WARM_UP = 50, JOBS = 600 };
    int64_t recorded_ns[JOBS] = {0}, end_ns[JOBS] = {0}, late_ns[JOBS], began_ns = 0, sum_ns = 0;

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
        sum_ns += late_ns[job] = simulate_wait(recorded_ns[job], end_ns[job]);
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
    simulate(&(struct pattern){"before", STEADY, 3 * MS, 500, .in_flight = 4});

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
    HOLDS(figures.median_ns <= 130 * US && figures.mean_ns <= 160 * US && figures.cpu_percent <= 6);
}

FAKE_TEST(long_and_irregular_work_costs_little)
{
    struct figures steady = simulate(&patterns[STEADY_20_MS]);
    struct figures irregular = simulate(&patterns[IRREGULAR_1_MS]);

    HOLDS(steady.median_ns <= US && steady.cpu_percent <= 3);
    HOLDS(irregular.median_ns <= 30 * US && irregular.cpu_percent <= 17);
    irregular = simulate(&patterns[IRREGULAR_20_MS]);
    HOLDS(irregular.median_ns <= 70 * US && irregular.cpu_percent <= 8);

    frugal = true;
    for (int i = STEADY_20_MS; i <= IRREGULAR_20_MS; i++) {
        struct figures figures = simulate(&patterns[i]);

        HOLDS(figures.median_ns <= 600 * US && figures.cpu_percent <= 2);
    }
}

TEST_CASES(ON_FAKE, very_long_work_needs_no_history, 2)
{
    frugal = variant;
    for (int64_t work_ns = 4 * SECONDS; work_ns < 6 * SECONDS; work_ns += 170 * MS, stream_key++) {
        cpu_ns = 0;
        HOLDS(simulate_job(work_ns) <= work_ns / (frugal ? 31 : 250));
        HOLDS(cpu_ns <= work_ns / (frugal ? 1000 : 200));
    }
    for (int i = 0; i < 3; i++)
        HOLDS(simulate_job(5000 * SECONDS) <= 160 * SECONDS);
}

/* As on Windows, where no sleep ends before the next half millisecond. */
FAKE_TEST(coarse_timers_do_not_sleep_through_an_expected_end)
{
    struct gpuev__forecast forecast = {.count = GPUEV__HISTORY};

    for (int i = 0; i < GPUEV__HISTORY; i++)
        forecast.lengths_us[i] = 5000;
    for (int64_t age_ns = 0; age_ns <= 5 * MS; age_ns += 7 * US) {
        int64_t sleep_ns = gpuev__pace(&forecast, (struct gpuev__moment){age_ns, MS / 2, false});

        HOLDS(sleep_ns == 0 ? age_ns > 4 * MS : age_ns + sleep_ns + MS / 2 < 5 * MS);
    }
}

FAKE_TEST(short_work_is_spun_for)
{
    for (int i = 0; i < 40; i++)
        HOLDS(simulate_job(15 * US) < US || i < 5);
}

FAKE_TEST(recurring_short_job_is_noticed_soon)
{
    for (int job = 1; job < 500; job++) {
        bool is_short = job % 10 == 0;

        HOLDS(simulate_job(is_short ? 50 * US : 5 * MS) <= 70 * US || (is_short && job <= 30));
    }
}

FAKE_TEST(each_of_many_streams_keeps_its_history)
{
    for (int job = 0; job < 40; job++)
        for (stream_key = 4096; stream_key < 4096 + 64 * 256; stream_key += 256)
            HOLDS(simulate_job(MS + (int64_t)stream_key * 10) <= US || job < 39);
}

BARE_TEST(job_counts_once_however_many_wait_for_it)
{
    struct gpuev__forecast forecast;

    for (int waiter = 0; waiter < 3; waiter++)
        gpuev__learn(stream_key, SECONDS, SECONDS,
                     (struct gpuev__measurement){GPUEV__MEASURED, MS, 0});
    gpuev__recall(stream_key, 2 * SECONDS, &forecast);
    EQUAL(forecast.count, 1);
}

/* ---- The library itself, on the fake driver: the count of queries shows what it expects ---- */

TEST_CASES(ON_FAKE, new_events_inherit_their_streams_history, 2)
{
    struct stream stream = start();
    long fewest = 1000;

    for (int job = 0; job < 14; job++) {
        stream_run(&stream, 30 * MS);

        gpuev_event *event = recorded(&stream, GPUEV_FRUGAL);
        EQUAL(gpuev_event_flags(event), GPUEV_FRUGAL);

        long queries = fake->calls(CALL_cuEventQuery);
        if (variant)
            OK(gpuev_wait_all((gpuev_event *[]){NULL, event}, 2, AMPLE_NS));
        else
            OK(gpuev_event_wait(event, AMPLE_NS));
        queries = fake->calls(CALL_cuEventQuery) - queries;
        HOLDS(queries <= 80);
        fewest = queries < fewest ? queries : fewest;
        gpuev_event_free(event);
    }
    HOLDS(fewest <= 25);
}
