/* SPDX-License-Identifier: MIT */
#include "history.h"

enum { SET_BITS = 6, WAYS = 4, TRIAL_JOBS = 12, JOBS_BETWEEN_TRIALS = 400 };

#define LONGEST_JOB_NS (1000 * GPUEV__SECOND)

/* A stream can be in one set alone, so a search is short. */
static struct history_set {
    _Alignas(64) gpuev__spinlock lock;
    struct history {
        uint64_t stream_key;
        int64_t recorded_ns, end_ns; /* of the last job */
        unsigned jobs;
        unsigned regular_run;    /* how many in a row had a forecast */
        unsigned irregular_jobs; /* since the last such run that was no fluke */
        unsigned vague; /* a bit for each job that ended during a long sleep, the newest lowest */
        uint32_t took_us[GPUEV__HISTORY]; /* a ring */
    } ways[WAYS];
} history_sets[1 << SET_BITS];

static struct history *find_history(struct history_set *set, uint64_t stream_key)
{
    for (struct history *history = set->ways; history < set->ways + WAYS; history++)
        if (history->stream_key == stream_key)
            return history;
    return NULL;
}

/* A long history outlasts any number of short-lived streams, and fades once its own is idle. */
static unsigned worth(const struct history *history, int64_t now_ns)
{
    int64_t last_job_ns = history->took_us[(history->jobs - 1) % GPUEV__HISTORY] * GPUEV__US;
    int64_t halvings = (now_ns - history->end_ns) / gpuev__max(4 * last_job_ns, GPUEV__SECOND / 2);

    return (unsigned)gpuev__min(history->jobs, GPUEV__HISTORY) >>
           gpuev__min(gpuev__max(halvings, 0), 8);
}

static struct history *begin_history(struct history_set *set, uint64_t stream_key, int64_t now_ns)
{
    struct history *least = set->ways;

    for (struct history *history = set->ways + 1; history < set->ways + WAYS; history++)
        if (worth(history, now_ns) < worth(least, now_ns) ||
            (worth(history, now_ns) == worth(least, now_ns) && history->end_ns < least->end_ns))
            least = history;
    *least = (struct history){.stream_key = stream_key};
    return least;
}

struct gpuev__job_outlook gpuev__look_ahead(uint64_t stream_key, int64_t recorded_ns)
{
    struct history_set *set = &history_sets[gpuev__hash(stream_key, SET_BITS)];
    struct gpuev__job_outlook outlook = {.start_ns = recorded_ns, .on_trial = true};
    uint32_t took_us[GPUEV__HISTORY];
    unsigned count = 0;

    gpuev__spin_lock(&set->lock);
    const struct history *history = find_history(set, stream_key);
    if (history) {
        for (; count < history->jobs && count < GPUEV__HISTORY; count++)
            took_us[count] = history->took_us[(history->jobs - 1 - count) % GPUEV__HISTORY];
        if (history->recorded_ns < recorded_ns)
            outlook.start_ns = gpuev__max(recorded_ns, history->end_ns);
        outlook.on_trial = history->irregular_jobs % JOBS_BETWEEN_TRIALS < TRIAL_JOBS;
    }
    gpuev__spin_unlock(&set->lock);
    outlook.forecast = gpuev__forecast(took_us, count);
    return outlook;
}

static uint32_t age_us(const struct gpuev__job_outlook *outlook, int64_t time_ns)
{
    return (uint32_t)(gpuev__min(gpuev__max(time_ns - outlook->start_ns, 0), LONGEST_JOB_NS) /
                      GPUEV__US);
}

void gpuev__learn(uint64_t stream_key, int64_t recorded_ns,
                  const struct gpuev__job_outlook *outlook, int64_t pending_ns, int64_t done_ns)
{
    struct history_set *set = &history_sets[gpuev__hash(stream_key, SET_BITS)];
    uint32_t done_us = age_us(outlook, done_ns);
    uint32_t pending_us = age_us(outlook, gpuev__min(pending_ns, done_ns));

    gpuev__spin_lock(&set->lock);
    struct history *history = find_history(set, stream_key);
    if (!history)
        history = begin_history(set, stream_key, done_ns);

    /* Several threads may wait for one job, and it counts once. */
    if (recorded_ns > history->recorded_ns) {
        unsigned lately_vague = history->vague & 0x3fu;
        bool at_most_one = (lately_vague & (lately_vague - 1)) == 0;
        bool vague = done_us - pending_us > 3 * gpuev__tolerance_us(done_us);
        bool regular = outlook->forecast.window_count > 0;
        uint32_t took_us =
            gpuev__likely_length_us(&outlook->forecast, pending_us, done_us, at_most_one || !vague);

        history->end_ns = outlook->start_ns + took_us * GPUEV__US;
        /* The middles of evenly spaced polls would pass for kinds of job, so they are scattered. */
        if (outlook->work_behind && outlook->forecast.typical_us > 0 &&
            done_us - pending_us > gpuev__tolerance_us(done_us))
            took_us =
                pending_us +
                (uint32_t)((done_us - pending_us) * (uint64_t)gpuev__hash(history->jobs, 8) >> 8);
        history->took_us[history->jobs++ % GPUEV__HISTORY] = took_us;
        history->vague = history->vague << 1 | vague;
        history->regular_run = regular ? history->regular_run + 1 : 0;
        history->irregular_jobs =
            history->regular_run >= TRIAL_JOBS ? 0 : history->irregular_jobs + !regular;
        history->recorded_ns = recorded_ns;
    }
    gpuev__spin_unlock(&set->lock);
}
