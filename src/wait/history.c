/* SPDX-License-Identifier: MIT */
#include "history.h"

/* A stream can be in one set alone, so a search is short. */
enum { SET_BITS = 6, WAYS = 4 };

/*
 * No answer depends on a history, and the bound on a sleep holds for any. So there is no lock:
 * every access is relaxed, and threads that race may leave a wrong length behind.
 */
static struct history {
    _Alignas(64) _Atomic uint64_t stream_key;
    _Atomic int64_t recorded_ns, end_ns, budget_ns; /* of the last job */
    atomic_uint jobs, close_jobs_left;
    _Atomic uint32_t lengths_us[GPUEV__HISTORY]; /* a ring */
} histories[1 << SET_BITS][WAYS];

/* Gives the stream's own history, or else the one of its set that has been idle for longest. */
static struct history *find_history(uint64_t stream_key)
{
    struct history *set = histories[gpuev__hash(stream_key, SET_BITS)], *idlest = set;

    for (struct history *history = set; history < set + WAYS; history++) {
        if (gpuev__load_relaxed(&history->stream_key) == stream_key)
            return history;
        if (gpuev__load_relaxed(&history->end_ns) < gpuev__load_relaxed(&idlest->end_ns))
            idlest = history;
    }
    return idlest;
}

int64_t gpuev__recall(uint64_t stream_key, int64_t recorded_ns, struct gpuev__forecast *forecast)
{
    const struct history *history = find_history(stream_key);

    *forecast = (struct gpuev__forecast){.count = 0};
    if (gpuev__load_relaxed(&history->stream_key) != stream_key)
        return recorded_ns;

    unsigned count = (unsigned)gpuev__min(gpuev__load_relaxed(&history->jobs), GPUEV__HISTORY);
    while (forecast->count < count) {
        uint32_t length_us = gpuev__load_relaxed(&history->lengths_us[forecast->count]);
        unsigned at = forecast->count++;

        for (; at > 0 && forecast->lengths_us[at - 1] > length_us; at--)
            forecast->lengths_us[at] = forecast->lengths_us[at - 1];
        forecast->lengths_us[at] = length_us;
    }
    forecast->surprised = gpuev__load_relaxed(&history->close_jobs_left) > 0;
    forecast->budget_ns = gpuev__load_relaxed(&history->budget_ns);
    if (gpuev__load_relaxed(&history->recorded_ns) >= recorded_ns)
        return recorded_ns;
    return gpuev__max(recorded_ns, gpuev__load_relaxed(&history->end_ns));
}

void gpuev__learn(uint64_t stream_key, int64_t recorded_ns, int64_t start_ns,
                  struct gpuev__measurement measurement)
{
    struct history *history = find_history(stream_key);
    bool known = gpuev__load_relaxed(&history->stream_key) == stream_key;
    unsigned jobs = known ? gpuev__load_relaxed(&history->jobs) : 0;
    unsigned close_jobs = known ? gpuev__load_relaxed(&history->close_jobs_left) : 0;

    /* Several threads may wait for one job, and it counts once. */
    if (known && recorded_ns <= gpuev__load_relaxed(&history->recorded_ns))
        return;
    if (measurement.kind != GPUEV__NO_NEWS)
        gpuev__store_relaxed(&history->lengths_us[jobs++ % GPUEV__HISTORY],
                             (uint32_t)gpuev__min(measurement.length_ns / GPUEV__US, UINT32_MAX));
    gpuev__store_relaxed(&history->jobs, jobs);
    gpuev__store_relaxed(&history->close_jobs_left, measurement.kind == GPUEV__SURPRISE
                                                        ? GPUEV__JOBS_AFTER_SURPRISE
                                                        : close_jobs - (close_jobs > 0));
    gpuev__store_relaxed(&history->recorded_ns, recorded_ns);
    gpuev__store_relaxed(&history->end_ns, start_ns + measurement.length_ns);
    gpuev__store_relaxed(&history->budget_ns, measurement.budget_ns);
    gpuev__store_relaxed(&history->stream_key, stream_key);
}
