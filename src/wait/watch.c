/* SPDX-License-Identifier: MIT */
#include "watch.h"

#define LONGEST_CAPTURE_NS (10 * GPUEV__SECOND)

void gpuev__watch_begin(struct gpuev__watch *watch, gpuev_event *event, atomic_bool *superseded)
{
    gpuev__follow(&watch->record, event, superseded);
    watch->status =
        gpuev__load_relaxed(&watch->record.status) == GPUEV_OK ? GPUEV_OK : GPUEV_PENDING;
    watch->driver_code = 0;
    watch->snapshot = NULL;
    watch->stamp = NULL;
    if (watch->status == GPUEV_OK)
        return;

    /* A record under way has not yet said where it is, and a shared event's may be anyone's. */
    bool shared = gpuev__load_relaxed(&event->native.shared);
    bool known = !(gpuev__word(event) & GPUEV__RECORDING) && !shared;
    watch->stream = gpuev__load_relaxed(&event->native.stream);
    watch->stream_key = known ? gpuev__load_relaxed(&event->stream_key) : 0;
    watch->history_key = shared ? (uintptr_t)event->native.handle : watch->stream_key;
    /* A stream that is destroyed while busy leaves its handle, and its history, to the next. */
    if (known)
        watch->stream_key += gpuev__load_relaxed(&event->native.stream_id) << 44;
    watch->recorded_ns = known ? gpuev__load_relaxed(&event->recorded_ns) : 0;
    watch->start_ns = watch->unanswered_ns = 0;
    watch->frugal = event->native.flags & GPUEV_FRUGAL;
}

void gpuev__watch_end(struct gpuev__watch *watch)
{
    gpuev__unfollow(&watch->record);
    if (watch->snapshot)
        gpuev__snapshot_drop(watch);
}

bool gpuev__watch_keep_record(struct gpuev__watch *watch, const struct gpuev__watch *first)
{
    gpuev_event *event = watch->record.event;

    if (watch->snapshot || watch->stamp)
        return true;
    /* The driver puts each record of an interprocess event behind the one before. */
    if (watch->status != GPUEV_PENDING || !gpuev__load_relaxed(&event->native.shared) ||
        (event->native.flags & GPUEV_INTERPROCESS))
        return true;

    /* During a record of ours the driver has the one before it. A look tells of the other two. */
    uint64_t word = gpuev__word(event);
    if (word & (GPUEV__RECORDING | GPUEV__FAILED | GPUEV__CAPTURED))
        return !(word & GPUEV__RECORDING);

    gpuev__outcome outcome = gpuev__snapshot_take(watch, first);
    if (outcome.status < 0) {
        watch->status = outcome.status;
        watch->driver_code = outcome.code;
    }
    return outcome.status != GPUEV_PENDING;
}

/* The event tells of errors, and of a record of ours that has replaced the awaited one. */
static gpuev__outcome poll_watch(struct gpuev__watch *watch)
{
    gpuev__outcome outcome = gpuev__poll(&watch->record);

    if (outcome.status >= 0 && watch->stamp && atomic_load(watch->stamp) != watch->first_stamp)
        return gpuev__refuse_superseded();
    if (outcome.status < 0 || !watch->snapshot)
        return outcome;
    outcome = gpuev__snapshot_look(watch, outcome.status == GPUEV_OK);
    return outcome.status == GPUEV_OK ? gpuev__unless_superseded(&watch->record) : outcome;
}

static struct gpuev__moment last_seen_pending(const struct gpuev__watch *watch)
{
    return (struct gpuev__moment){watch->looked_ns - watch->start_ns, GPUEV__OVERSLEEP_NS,
                                  watch->frugal};
}

/*
 * A capture that the record is no part of can keep the driver from answering, until it ends. No
 * driver tells whose capture it is, and a thread's own never ends while it waits. So there is a
 * limit.
 */
static bool waits_out_capture(struct gpuev__watch *watch, gpuev__outcome outcome, int64_t now_ns)
{
    const gpuev_event *event = watch->record.event;
    bool passing = outcome.status == GPUEV_ERR_CAPTURED &&
                   !(gpuev__word(event) & (GPUEV__CAPTURED | GPUEV__FAILED)) &&
                   (outcome.code == 0 || !gpuev__load_relaxed(&event->native.shared));

    if (!passing || watch->unanswered_ns == 0)
        watch->unanswered_ns = passing ? now_ns : 0;
    return passing && now_ns - watch->unanswered_ns < LONGEST_CAPTURE_NS;
}

gpuev_status gpuev__watch_look(struct gpuev__watch *watch, int64_t now_ns)
{
    if (watch->status != GPUEV_PENDING)
        return watch->status;

    gpuev__outcome outcome = poll_watch(watch);
    if (waits_out_capture(watch, outcome, now_ns))
        outcome = gpuev__just(GPUEV_PENDING);
    watch->status = outcome.status;
    watch->driver_code = outcome.code;
    if (outcome.status == GPUEV_PENDING) {
        watch->looked_ns = now_ns;
        if (watch->recorded_ns == 0)
            watch->recorded_ns = now_ns;
    } else if (outcome.status == GPUEV_OK && watch->start_ns != 0 && watch->history_key != 0) {
        gpuev__learn(watch->history_key, watch->recorded_ns, watch->start_ns,
                     gpuev__measure_job(&watch->forecast, last_seen_pending(watch),
                                        now_ns - watch->start_ns));
    }
    return watch->status;
}

int64_t gpuev__watch_pace(struct gpuev__watch *watch)
{
    if (watch->start_ns == 0)
        watch->start_ns =
            gpuev__min(gpuev__recall(watch->history_key, watch->recorded_ns, &watch->forecast),
                       watch->looked_ns);
    return gpuev__max(gpuev__pace(&watch->forecast, last_seen_pending(watch)),
                      gpuev__load_relaxed(&watch->record.event->stalled_pause_us) * GPUEV__US);
}
