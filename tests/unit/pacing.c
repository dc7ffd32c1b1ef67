/* SPDX-License-Identifier: MIT */
/* The pacing policy, on a simulated clock. */
#include "../support/harness.h"

#include "../../src/wait/pacing.h"

#define LATE_NS (20 * US)

struct outcome {
    int64_t delay_ns, spun_ns, sleeps;
};

static struct outcome simulate(const uint32_t history[GPUEV__HISTORY], int64_t work_ns)
{
    struct outcome outcome = {0};
    int64_t age_ns = 0;

    while (age_ns < work_ns) {
        int64_t sleep_ns = gpuev__pace(gpuev__forecast(history), age_ns, age_ns, LATE_NS);

        HOLDS(sleep_ns >= 0 && sleep_ns <= MS);
        age_ns += sleep_ns ? sleep_ns + LATE_NS : US;
        outcome.spun_ns += sleep_ns ? 0 : US;
        outcome.sleeps += sleep_ns > 0;
    }
    outcome.delay_ns = age_ns - work_ns;
    return outcome;
}

static const uint32_t no_history[GPUEV__HISTORY];
static const uint32_t steady_20ms[] = {20000, 19700, 20300, 19900, 20100};

FAKE_TEST(short_work_is_spun_for)
{
    EQUAL(simulate(no_history, 15 * US).sleeps, 0);
    EQUAL(simulate((uint32_t[]){14, 15, 15, 16, 15}, 15 * US).sleeps, 0);
}

FAKE_TEST(unknown_work_gets_growing_sleeps)
{
    HOLDS(simulate(no_history, MS).delay_ns < 100 * US);
    HOLDS(simulate(no_history, MS).sleeps < 35);
    HOLDS(simulate(no_history, 20 * MS).delay_ns < 125 * US);
    HOLDS(simulate(no_history, 5 * SECONDS).sleeps < 5600);
    HOLDS(simulate(no_history, 5 * SECONDS).spun_ns <= 30 * US);
    EQUAL(gpuev__pace(gpuev__forecast(no_history), INT64_MAX, INT64_MAX, 0), MS);
}

FAKE_TEST(end_of_steady_work_is_spun_across)
{
    for (int64_t work_ns = 19600 * US; work_ns <= 20400 * US; work_ns += 100 * US) {
        struct outcome outcome = simulate(steady_20ms, work_ns);

        HOLDS(outcome.delay_ns <= US && outcome.sleeps < 25 && outcome.spun_ns < MS);
    }
}

FAKE_TEST(one_outlier_does_not_spoil_a_forecast)
{
    HOLDS(simulate((uint32_t[]){1000, 9000, 1010, 990, 1000}, MS).delay_ns <= US);
}

FAKE_TEST(wrong_forecast_costs_little)
{
    HOLDS(simulate(steady_20ms, MS).delay_ns < 750 * US);
    HOLDS(simulate(steady_20ms, 10 * US).delay_ns < 300 * US);
    HOLDS(simulate(steady_20ms, SECONDS).spun_ns < 2 * MS);
}

FAKE_TEST(irregular_or_very_long_work_is_hardly_spun_for)
{
    static const uint32_t irregular[] = {12000, 28000, 19000, 15000, 24000};
    static const uint32_t seconds[] = {5000000, 4950000, 5050000, 5010000, 4990000};

    EQUAL(simulate(irregular, 20 * MS).spun_ns, 0);
    HOLDS(simulate(irregular, 20 * MS).sleeps < simulate(no_history, 20 * MS).sleeps);
    EQUAL(simulate(seconds, 5 * SECONDS).spun_ns, 0);
}

static struct stream stream;

static void release_at_third_query(enum fake_call call, bool after)
{
    if (call == CALL_cuEventQuery && after && fake->calls(call) == 3)
        stream_release(&stream);
}

FAKE_TEST(only_a_wait_that_saw_the_work_end_teaches_the_event)
{
    stream = start();

    gpuev_event *event = held(&stream, 0);
    fake->set_hook(release_at_third_query);
    OK(gpuev_event_wait(event, PATIENCE));
    HOLDS(event->took_us[0] > 0);

    OK(gpuev_event_record(event, stream.handle));
    HOLDS(event->recorded_ns > 0);
    OK(gpuev_event_wait(event, PATIENCE));
    EQUAL(event->took_us[1], 0);

    for (int i = 0; i < 2; i++)
        OK(gpuev_event_record(event, stream.handle));
    EQUAL(event->recorded_ns, 0); /* nobody waited for the one before */
    gpuev_event_free(event);
}
