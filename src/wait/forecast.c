/* SPDX-License-Identifier: MIT */
#include "forecast.h"

enum {
    LONGEST_CYCLE = 6,       /* jobs */
    PEERS = 8,               /* how many like jobs make a window */
    WIDEST_SPREAD_US = 1200, /* the most that is worth spinning across */
    LAUNCH_JITTER_US = 4
};

static bool alike(uint32_t a_us, uint32_t b_us)
{
    return a_us < b_us ? b_us - a_us <= gpuev__tolerance_us(a_us)
                       : a_us - b_us <= gpuev__tolerance_us(b_us);
}

/* Gives how many it took. */
static unsigned sort_every(unsigned stride, const uint32_t *took_us, unsigned count, unsigned most,
                           uint32_t *sorted)
{
    unsigned taken = 0;

    for (unsigned i = stride - 1; i < count && taken < most; i += stride) {
        unsigned at = taken++;

        for (; at > 0 && sorted[at - 1] > took_us[i]; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = took_us[i];
    }
    return taken;
}

/* False if the jobs vary too much, or there are too many kinds. */
static bool add_window(struct gpuev__forecast *forecast, uint32_t shortest_us, uint32_t longest_us)
{
    uint32_t spread_us = longest_us - shortest_us;
    uint32_t margin_us =
        LAUNCH_JITTER_US +
        (uint32_t)gpuev__min(shortest_us / 128, spread_us / 3 + shortest_us / 1024);

    if (spread_us >
            gpuev__min(WIDEST_SPREAD_US, gpuev__tolerance_us(longest_us) * INT64_C(3) / 2) ||
        margin_us > WIDEST_SPREAD_US / 2 || forecast->window_count == GPUEV__WINDOWS_AHEAD)
        return false;
    forecast->windows[forecast->window_count++] = (struct gpuev__window){
        shortest_us > margin_us ? shortest_us - margin_us : 0, longest_us + margin_us};
    return true;
}

/* Whether jobs `cycle` apart are alike. Being preempted once spoils two pairs, and is forgiven. */
static bool repeats(unsigned cycle, const uint32_t *took_us, unsigned count)
{
    unsigned unlike = 0;

    if (count < 2 * cycle + 1)
        return false;
    for (unsigned i = cycle; i < count; i++)
        unlike += !alike(took_us[i], took_us[i - cycle]);
    /* A job that nobody saw end shifts the cycle, so the last job must have been on time. */
    return unlike <= (count - cycle) / 8 && (cycle == 1 || alike(took_us[0], took_us[cycle]));
}

/* Expects the job to be like those a whole number of cycles ago, if most of them agree. */
static bool follow_cycle(unsigned cycle, const uint32_t *took_us, unsigned count,
                         struct gpuev__forecast *forecast)
{
    uint32_t peers[PEERS] = {0};
    unsigned first = 0, end = sort_every(cycle, took_us, count, PEERS, peers);
    unsigned least = end - (count > PEERS ? end / 4 : end / 8);
    uint32_t median_us = peers[end / 2];

    while (!alike(peers[first], median_us))
        first++;
    while (!alike(peers[end - 1], median_us))
        end--;
    return end - first >= least && add_window(forecast, peers[first], peers[end - 1]);
}

/* Expects the job to be like the median one, if half of all are. Noise spoils the rest. */
static bool follow_majority(const uint32_t *sorted, unsigned count,
                            struct gpuev__forecast *forecast)
{
    uint32_t median_us = sorted[count / 2], reach_us = gpuev__tolerance_us(median_us) * 2 / 3;
    unsigned first = count / 2, last = first;

    while (first > 0 && median_us - sorted[first - 1] <= reach_us)
        first--;
    while (last + 1 < count && sorted[last + 1] - median_us <= reach_us)
        last++;
    return last - first >= PEERS && last - first >= count / 2 &&
           add_window(forecast, sorted[first], sorted[last]);
}

/* Expects the job to be of one of a few kinds, if they account for most of the history. */
static bool find_kinds(const uint32_t *sorted, unsigned count, struct gpuev__forecast *forecast)
{
    unsigned explained = 0;

    for (unsigned first = 0, end = 1; first < count; first = end++) {
        while (end < count && sorted[end] - sorted[end - 1] <= gpuev__tolerance_us(sorted[end]) / 2)
            end++;
        if (end - first >= 2 && add_window(forecast, sorted[first], sorted[end - 1]))
            explained += end - first;
    }
    if (explained >= 3 * forecast->window_count + 3 && explained >= count * 3 / 4)
        return true;
    forecast->window_count = 0;
    return false;
}

struct gpuev__forecast gpuev__forecast(const uint32_t *took_us, unsigned count)
{
    struct gpuev__forecast forecast = {.window_count = 0};
    uint32_t sorted[GPUEV__HISTORY] = {0};
    unsigned cycle = 1;

    if (count < 3)
        return forecast;
    while (cycle <= LONGEST_CYCLE && !repeats(cycle, took_us, count))
        cycle++;
    if (cycle > LONGEST_CYCLE || !follow_cycle(cycle, took_us, count, &forecast)) {
        sort_every(1, took_us, count, GPUEV__HISTORY, sorted);
        /* Failing that, the work may have turned steady only of late. */
        if (!find_kinds(sorted, count, &forecast) &&
            !(count >= PEERS && follow_cycle(1, took_us, PEERS, &forecast)) &&
            !follow_majority(sorted, count, &forecast)) {
            forecast.quiet_us = count < GPUEV__HISTORY / 2 ? sorted[0] / 3 * 2 : sorted[1] / 8 * 7;
            forecast.typical_us = sorted[count / 2];
        }
    }

    /* Only a job that overruns pays for a longer last window. */
    if (forecast.window_count > 0) {
        struct gpuev__window *last = &forecast.windows[forecast.window_count - 1];

        last->to_us += (last->to_us - last->from_us) / 2 + 4 * LAUNCH_JITTER_US;
    }
    return forecast;
}

/*
 * Learning the time of a late poll would make every later poll later. So the answer is never the
 * end of the span, and is its middle unless the forecast knows better.
 */
uint32_t gpuev__likely_length_us(const struct gpuev__forecast *forecast, uint32_t pending_us,
                                 uint32_t done_us, bool trusted)
{
    uint32_t span_us = done_us - pending_us;

    for (unsigned i = forecast->window_count; trusted && i-- > 0;) {
        const struct gpuev__window *window = &forecast->windows[i];
        uint32_t expected_us = window->from_us + (window->to_us - window->from_us) / 4;

        uint32_t slack_us = gpuev__tolerance_us(done_us);

        if (window->from_us <= done_us + slack_us && pending_us < window->to_us)
            return (uint32_t)gpuev__max(
                pending_us,
                gpuev__min(expected_us, done_us - gpuev__min(span_us / 16, slack_us / 4)));
    }
    return pending_us + span_us / 2;
}
