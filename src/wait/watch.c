/* SPDX-License-Identifier: MIT */
#include "watch.h"

#include "sleep.h"

void gpuev__watch_begin(struct gpuev__watch *watch, gpuev_event *event)
{
    *watch = (struct gpuev__watch){.status = GPUEV_PENDING};
    gpuev__follow(&watch->record, event);
    if (gpuev__load_relaxed(&watch->record.fate) == GPUEV_OK)
        watch->status = GPUEV_OK;
    if (gpuev__is_real(event) && !gpuev__load_relaxed(&event->awaited))
        gpuev__store_relaxed(&event->awaited, true);
}

/*
 * Uses the time at which the poll was due, not the later one at which it ran. Otherwise each late
 * wake-up would lengthen the history and so delay the next wake-up further.
 */
static void learn_duration(gpuev_event *event, int64_t due_ns)
{
    int64_t recorded_ns = gpuev__load_relaxed(&event->recorded_ns);

    if (recorded_ns == 0 || due_ns < recorded_ns)
        return;
    for (int i = GPUEV__HISTORY - 1; i > 0; i--)
        gpuev__store_relaxed(&event->took_us[i], gpuev__load_relaxed(&event->took_us[i - 1]));
    gpuev__store_relaxed(&event->took_us[0],
                         (uint32_t)gpuev__min((due_ns - recorded_ns) / 1000 + 1, UINT32_MAX));
}

gpuev_status gpuev__watch_poll(struct gpuev__watch *watch, int64_t due_ns)
{
    if (watch->status != GPUEV_PENDING)
        return watch->status;

    gpuev__outcome outcome = gpuev__poll(&watch->record);
    watch->status = outcome.status;
    watch->driver_code = outcome.code;
    if (watch->status == GPUEV_PENDING)
        watch->seen_pending = true;
    else if (watch->status == GPUEV_OK && watch->seen_pending)
        learn_duration(watch->record.event, due_ns);
    return watch->status;
}

int64_t gpuev__watch_pace(const struct gpuev__watch *watch, int64_t began_ns, int64_t now_ns)
{
    gpuev_event *event = watch->record.event;
    int64_t recorded_ns = gpuev__load_relaxed(&event->recorded_ns);
    uint32_t took_us[GPUEV__HISTORY] = {0};

    /* If the record did not note its time, the start of the first wait for it stands in. */
    if (recorded_ns == 0) {
        recorded_ns = began_ns;
        gpuev__store_relaxed(&event->recorded_ns, recorded_ns);
    }
    /* A shared event's latest record may be someone else's, made at a time that we never saw. */
    if (gpuev__load_relaxed(&event->native.shared))
        recorded_ns = began_ns;
    else
        for (int i = 0; i < GPUEV__HISTORY; i++)
            took_us[i] = gpuev__load_relaxed(&event->took_us[i]);
    return gpuev__pace(gpuev__forecast(took_us), gpuev__max(now_ns - recorded_ns, 0),
                       now_ns - began_ns, gpuev__lateness_ns());
}

gpuev_status gpuev__timed_out(int64_t timeout_ns)
{
    return GPUEV__FAIL(GPUEV_PENDING,
                       "the timeout of %lld ns passed with the work unfinished: it goes on, so "
                       "wait again, or treat the GPU as hung",
                       (long long)timeout_ns);
}
