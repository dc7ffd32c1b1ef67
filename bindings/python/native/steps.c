/* SPDX-License-Identifier: MIT */
/*
 * Which step is overdue. Nothing here needs the GIL or can stall.
 *
 * A step is before another on its stream if it both began and ended first. While it is unfinished
 * the other is queued, and when it finishes the other's time starts again. No step that begins
 * later can do either, so a busy stream cannot hide a step that is stuck.
 */
#include "watch.h"

/* For each stream. Behind a hang, each further step replaces the last, if it covers its work. */
enum { MOST_ENDED_STEPS = 1024 };

/* A stream with no unfinished step is remembered for the sake of its last finished one. */
enum { MOST_IDLE_LANES = 64 };

/* The most that the time between two looks counts for. It is well above the longest pause. */
#define LONGEST_GAP_NS (SECOND_NS / 4)

struct failure last_failure(gpuev_status status)
{
    return (struct failure){status, gpuev_last_driver_code(), strdup(gpuev_last_error())};
}

struct step *retain_step(struct step *step)
{
    if (step)
        step->references++;
    return step;
}

void release_step(struct watch *watch, struct step *step)
{
    if (step && --step->references == 0) {
        step->next = watch->spent;
        watch->spent = step;
    }
}

/* Puts the lane first, so that those that have long been idle come last. */
static struct lane *use_lane(struct watch *watch, const unsigned long long key[2])
{
    struct lane **link = &watch->lanes, *lane;

    while ((lane = *link) && memcmp(lane->key, key, sizeof lane->key) != 0)
        link = &lane->next;
    if (lane)
        *link = lane->next;
    else if ((lane = malloc(sizeof *lane)))
        *lane = (struct lane){.key = {key[0], key[1]}};
    else
        return NULL;
    lane->next = watch->lanes;
    watch->lanes = lane;
    return lane;
}

bool begin_step(struct watch *watch, struct step *step, struct step *outer,
                const unsigned long long key[2])
{
    struct lane *lane = use_lane(watch, key);

    if (!lane)
        return false;
    /* A task inherits the step in which it was made, and may outlive it. */
    if (outer && outer->lane && outer->ended == STILL_OPEN) {
        step->outer = retain_step(outer);
        outer->inner_steps++;
    }
    if (step->timeout_ns == 0)
        step->timeout_ns = step->outer ? step->outer->timeout_ns : watch->timeout_ns;
    step->allowed_ns = step->longest_ns = step->timeout_ns;
    step->began = ++watch->order;
    step->ended = STILL_OPEN;
    step->since_ns = now_ns();
    step->lane = lane;
    step->previous = lane->last;
    *(lane->last ? &lane->last->next : &lane->first) = retain_step(step);
    lane->last = step;
    return true;
}

void unwatch_step(struct watch *watch, struct step *step)
{
    struct lane *lane = step->lane;

    *(step->previous ? &step->previous->next : &lane->first) = step->next;
    *(step->next ? &step->next->previous : &lane->last) = step->previous;
    lane->ended_steps -= step->ended != STILL_OPEN;
    if (lane->last_ended == step)
        lane->last_ended = NULL;
    for (size_t i = 0; i < MOST_STREAMS; i++)
        gpuev_event_free(step->events[i]);
    if (step->outer)
        step->outer->inner_steps--;
    release_step(watch, step->outer);
    step->outer = NULL;
    step->lane = NULL;
    release_step(watch, step);
}

static bool has_finished(struct step *step)
{
    if (step->ended == STILL_OPEN || step->failure.status != GPUEV_OK)
        return false;
    for (size_t i = 0; i < MOST_STREAMS; i++) {
        /* A queued step's work is behind work that is known to be pending. */
        gpuev_status status =
            step->queued && step->events[i] ? GPUEV_PENDING : gpuev_event_query(step->events[i]);

        /* HIP gives no answer while the event's stream is being captured. */
        if (status < 0 && status != GPUEV_ERR_CAPTURED)
            step->failure = last_failure(status);
        if (status != GPUEV_OK)
            return false;
    }
    return true;
}

/* A step that may take longer than those around it must not make them overdue. */
static void restart_shorter_outer_steps(const struct step *step)
{
    for (struct step *outer = step->outer; outer; outer = outer->outer)
        if (outer->timeout_ns < step->longest_ns)
            outer->since_ns = now_ns();
}

/* Drops the steps that have finished. */
static void advance(struct watch *watch, struct lane *lane)
{
    uint64_t first_end = STILL_OPEN, newest_end = 0;
    int64_t progress_ns = 0;

    for (struct step *step = lane->first, *next; step; step = next) {
        next = step->next;
        step->queued = first_end < step->ended;
        restart_shorter_outer_steps(step);
        if (has_finished(step)) {
            if (step->ended > newest_end) {
                newest_end = step->ended;
                release_step(watch, lane->last_finished);
                lane->last_finished = retain_step(step);
            }
            progress_ns = progress_ns ? progress_ns : now_ns();
            unwatch_step(watch, step);
            continue;
        }
        if (progress_ns)
            step->since_ns = progress_ns;
        if (step->ended < first_end)
            first_end = step->ended;
    }
}

static void allow_more(struct step *step, int64_t ns)
{
    step->allowed_ns = ns < INT64_MAX - step->allowed_ns ? step->allowed_ns + ns : INT64_MAX;
}

static bool is_within(const struct step *step, const struct step *outer)
{
    while (step && step != outer)
        step = step->outer;
    return step != NULL;
}

static void take_time(struct step *step, const struct step *from)
{
    allow_more(step, from->allowed_ns);
    if (step->longest_ns < from->longest_ns)
        step->longest_ns = from->longest_ns;
}

/* Once a step is gone, those inside it keep neither it nor the steps around it at zero. */
static void take_time_of_longer_inner_steps(const struct watch *watch, struct step *outer)
{
    for (struct lane *lane = watch->lanes; lane && outer->inner_steps; lane = lane->next)
        for (struct step *step = lane->first; step; step = step->next)
            if (outer->timeout_ns < step->longest_ns && is_within(step->outer, outer))
                take_time(outer, step);
}

/* The time passes to the successor, and to each outer step that only `old` kept at zero. */
static void replace_step(struct watch *watch, struct step *old, struct step *successor)
{
    take_time_of_longer_inner_steps(watch, old);
    for (struct step *outer = old->outer; outer && !is_within(successor, outer);
         outer = outer->outer)
        if (outer->timeout_ns < old->longest_ns)
            allow_more(outer, old->allowed_ns);
    take_time(successor, old);
    unwatch_step(watch, old);
}

static bool has_record_on(const struct step *step, struct stream stream)
{
    for (size_t i = 0; i < MOST_STREAMS; i++)
        if (step->events[i] && step->streams[i].handle == stream.handle &&
            step->streams[i].flags == stream.flags)
            return true;
    return false;
}

static bool covers(const struct step *successor, const struct step *old)
{
    for (size_t i = 0; i < MOST_STREAMS; i++)
        if (!has_record_on(successor, old->streams[i]) &&
            gpuev_event_query(old->events[i]) != GPUEV_OK)
            return false;
    return true;
}

void end_step(struct watch *watch, struct step *step)
{
    struct lane *lane = step->lane;

    if (lane->ended_steps >= MOST_ENDED_STEPS)
        advance(watch, lane);
    if (lane->ended_steps >= MOST_ENDED_STEPS && lane->last_ended && covers(step, lane->last_ended))
        replace_step(watch, lane->last_ended, step);
    step->ended = ++watch->order;
    lane->last_ended = step;
    lane->ended_steps++;
}

/* A failure is the context's, and the stream's other records would only repeat it. */
static void unwatch_ended_steps(struct watch *watch, struct lane *lane)
{
    for (struct step *step = lane->first, *next; step; step = next) {
        next = step->next;
        if (step->ended != STILL_OPEN)
            unwatch_step(watch, step);
    }
}

static void judge(struct watch *watch, struct lane *lane, int64_t looked_ns)
{
    for (struct step *step = lane->first; step; step = step->next) {
        if (step->failure.status != GPUEV_OK) {
            if (step->failure_reported || add_report(watch, step, true))
                unwatch_ended_steps(watch, lane);
            return;
        }
        if (!step->queued && !step->hang_reported && looked_ns - step->since_ns > step->allowed_ns)
            add_report(watch, step, false);
    }
}

static void free_idle_lanes(struct watch *watch, size_t kept)
{
    size_t idle = 0;

    for (struct lane **link = &watch->lanes, *lane; (lane = *link);) {
        if (lane->first || idle++ < kept) {
            link = &lane->next;
        } else {
            *link = lane->next;
            release_step(watch, lane->last_finished);
            free(lane);
        }
    }
}

/* A process that was stopped, as by Ctrl-Z or a scheduler, could not have ended its steps. */
static void forgive_a_stop(struct watch *watch, int64_t looked_ns)
{
    int64_t lost_ns = looked_ns - watch->looked_ns - LONGEST_GAP_NS;

    for (struct lane *lane = watch->lanes; lane && lost_ns > 0; lane = lane->next)
        for (struct step *step = lane->first; step; step = step->next)
            step->since_ns =
                step->since_ns + lost_ns < looked_ns ? step->since_ns + lost_ns : looked_ns;
    watch->looked_ns = looked_ns;
}

void look_at_steps(struct watch *watch)
{
    int64_t looked_ns = now_ns(); /* before the queries, so that a delay here is never a hang */

    forgive_a_stop(watch, looked_ns);
    for (struct lane *lane = watch->lanes; lane; lane = lane->next)
        advance(watch, lane);
    for (struct lane *lane = watch->lanes; lane; lane = lane->next)
        judge(watch, lane, looked_ns);
    free_idle_lanes(watch, MOST_IDLE_LANES);
}

static bool is_behind_a_known_hang(const struct lane *lane)
{
    for (const struct step *step = lane->first; step; step = step->next)
        if (step->ended != STILL_OPEN && step->hang_reported)
            return true;
    return false;
}

/* The latest end, up to `limit`, of a step that has yet to finish or to be reported; or 0. */
uint64_t last_unfinished_end(const struct watch *watch, uint64_t limit)
{
    uint64_t last = 0;

    for (const struct lane *lane = watch->lanes; lane; lane = lane->next) {
        if (is_behind_a_known_hang(lane))
            continue;
        for (const struct step *step = lane->first; step; step = step->next)
            if (step->ended <= limit && step->ended > last)
                last = step->ended;
    }
    return last;
}

void unwatch_all_steps(struct watch *watch)
{
    for (struct lane *lane = watch->lanes; lane; lane = lane->next)
        while (lane->first)
            unwatch_step(watch, lane->first);
    free_idle_lanes(watch, 0);
}
