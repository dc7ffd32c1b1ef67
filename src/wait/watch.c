/* SPDX-License-Identifier: MIT */
#include "watch.h"

#include "pacing.h"
#include "sleep.h"

/* A poll that is later than this says more about the caller than about the job. */
#define TIMELY_NS (300 * GPUEV__US)

void gpuev__watch_begin(struct gpuev__watch *watch, gpuev_event *event, atomic_bool *replaced)
{
    gpuev__follow(&watch->record, event, replaced);
    watch->status = gpuev__load_relaxed(&watch->record.fate) == GPUEV_OK ? GPUEV_OK : GPUEV_PENDING;
    watch->driver_code = 0;
    watch->paced_ns = 0;
    if (watch->status == GPUEV_OK)
        return;

    /* A shared event's latest record may be someone else's, on any stream and at any time. */
    uint64_t stream_key = gpuev__load_relaxed(&event->place.stream_key);
    watch->has_history = stream_key != 0 && !gpuev__load_relaxed(&event->native.shared);
    watch->lane = watch->has_history ? stream_key : (uintptr_t)event;
    watch->sequence = gpuev__load_relaxed(&event->place.sequence);
    watch->recorded_ns = watch->has_history ? gpuev__load_relaxed(&event->place.recorded_ns) : 0;
    watch->frugal = event->native.flags & GPUEV_FRUGAL;
}

gpuev_status gpuev__watch_poll(struct gpuev__watch *watch, int64_t now_ns)
{
    if (watch->status != GPUEV_PENDING)
        return watch->status;

    gpuev__outcome outcome = gpuev__poll(&watch->record);
    watch->status = outcome.status;
    watch->driver_code = outcome.code;
    if (outcome.status == GPUEV_PENDING)
        watch->pending_ns = now_ns;
    else if (outcome.status == GPUEV_OK && watch->paced_ns != 0 && watch->has_history)
        gpuev__learn(watch->lane, watch->recorded_ns, &watch->outlook, watch->pending_ns,
                     gpuev__min(now_ns, gpuev__max(watch->due_ns, watch->pending_ns) + TIMELY_NS));
    return watch->status;
}

static void begin_pacing(struct gpuev__watch *watch, int64_t now_ns)
{
    watch->paced_ns = watch->pending_ns = now_ns;
    watch->outlook = (struct gpuev__job_outlook){.start_ns = now_ns};
    if (!watch->has_history)
        return;
    /* If the record did not note its time, the start of the first wait for it stands in. */
    if (watch->recorded_ns == 0) {
        watch->recorded_ns = now_ns;
        gpuev__store_relaxed(&watch->record.event->place.recorded_ns, now_ns);
    }
    gpuev__want_stamps(watch->lane);
    watch->outlook = gpuev__look_ahead(watch->lane, watch->recorded_ns);
}

int64_t gpuev__watch_pace(struct gpuev__watch *watch, bool frugal, int64_t now_ns)
{
    if (watch->paced_ns == 0)
        begin_pacing(watch, now_ns);
    watch->outlook.work_behind =
        watch->has_history && gpuev__has_work_behind(watch->lane, watch->sequence);

    int64_t sleep_ns =
        gpuev__pace(&watch->outlook.forecast,
                    (struct gpuev__moment){gpuev__max(now_ns - watch->outlook.start_ns, 0),
                                           now_ns - watch->paced_ns, gpuev__lateness_ns(), frugal,
                                           watch->outlook.work_behind, watch->outlook.on_trial});
    watch->due_ns = now_ns + sleep_ns;
    return sleep_ns;
}

gpuev_status gpuev__timed_out(int64_t timeout_ns)
{
    return GPUEV__FAIL(GPUEV_PENDING,
                       "the timeout of %lld ns passed with the work unfinished: it goes on, so "
                       "wait again, or treat the GPU as hung",
                       (long long)timeout_ns);
}
