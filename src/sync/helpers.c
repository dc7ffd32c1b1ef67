/* SPDX-License-Identifier: MIT */
/*
 * The threads that take an errand's steps, so that its owner need not enter the driver.
 *
 * One helper serves everyone until it stalls. A step is not begun while its like is in the driver,
 * since it would only stall behind that one. So a hang costs a few threads, however long it lasts.
 */
#include "errand.h"

#include <limits.h>
#include <stdlib.h>

enum {
    STALLED_AFTER_NS = 250000,
    SPIN_FOR_HELPER_NS = 100000,
    /* The driver may hold the records of every stream at once, and asking does without them. */
    MOST_STALLED_MARKS = 16
};

struct gpuev__helper {
    struct gpuev__thread *thread;
    struct gpuev__link link;
    enum { AWAKE, PARKED, BUSY } state;

    /* The step that it is busy with. */
    struct gpuev__work work;
    enum gpuev__step step;
    int64_t since_ns;
};

static struct {
    gpuev__spinlock lock; /* covers the rest, and the helpers */
    unsigned generation;
    struct gpuev__link helpers, errands;
    unsigned starting;          /* helpers that are not in the list yet */
    struct gpuev__thread ended; /* the last to end, which has joined the one before it */
    bool unjoined, retiring, retired;
} crew;

#define FOR_EACH_HELPER(helper)                                                                    \
    for (struct gpuev__link *at = crew.helpers.next;                                               \
         at != &crew.helpers && ((helper) = GPUEV__ITEM_OF(at, struct gpuev__helper, link), true); \
         at = at->next)

/* A child has none of its parent's threads. */
static void lock_crew(void)
{
    gpuev__spin_lock(&crew.lock);
    if (crew.generation == gpuev__generation())
        return;
    crew.generation = gpuev__generation();
    gpuev__list_init(&crew.helpers);
    gpuev__list_init(&crew.errands);
    crew.starting = 0;
    crew.unjoined = false;
}

static void unlock_crew(void)
{
    gpuev__spin_unlock(&crew.lock);
}

static bool marks_a_stream(enum gpuev__step step, const struct gpuev__work *work)
{
    return (step == GPUEV__TAKE || step == GPUEV__MARK) && work->stream != GPUEV__EVERY_STREAM;
}

/* Whether the steps that began before some time keep this errand's next one from beginning. */
static bool must_stand_back(const struct gpuev__errand *errand, int64_t before_ns)
{
    enum gpuev__step step = gpuev__next_step(errand);
    struct gpuev__helper *helper;
    unsigned marks = 0;

    FOR_EACH_HELPER(helper) {
        if (helper->state != BUSY || helper->since_ns >= before_ns)
            continue;
        if (helper->step == step && step != GPUEV__DROP &&
            helper->work.stream == errand->work.stream &&
            helper->work.context.handle == errand->work.context.handle)
            return true;
        marks += marks_a_stream(helper->step, &helper->work);
    }
    return marks >= MOST_STALLED_MARKS && marks_a_stream(step, &errand->work);
}

/* While a mark is stalled, so is the destruction of any stream. */
static int64_t patience_now_ns(void)
{
    int64_t before_ns = gpuev__now_ns() - GPUEV__PATIENCE_NS;
    struct gpuev__helper *helper;

    FOR_EACH_HELPER(helper) {
        if (helper->state == BUSY && helper->since_ns < before_ns &&
            marks_a_stream(helper->step, &helper->work))
            return STALLED_AFTER_NS;
    }
    return GPUEV__PATIENCE_NS;
}

static void enqueue_errand(struct gpuev__errand *errand)
{
    errand->standing = GPUEV__QUEUED;
    gpuev__list_append(&crew.errands, &errand->waiting);
}

static void dequeue_errand(struct gpuev__errand *errand)
{
    if (errand->standing == GPUEV__QUEUED)
        gpuev__list_remove(&errand->waiting);
    errand->standing = GPUEV__AT_REST;
}

static void free_errand(struct gpuev__errand *errand)
{
    gpuev__drop_mark(errand);
    free(errand);
}

/* ---- In a helper. All but the last are called with the lock, and drop it meanwhile. ---- */

static void run_step(struct gpuev__helper *self, struct gpuev__errand *errand)
{
    dequeue_errand(errand);
    if (must_stand_back(errand, GPUEV__NEVER))
        return;
    errand->runner = self;
    self->state = BUSY;
    self->work = errand->work;
    self->step = gpuev__next_step(errand);
    self->since_ns = gpuev__now_ns();
    unlock_crew();
    bool more = gpuev__take_step(errand);
    lock_crew();
    errand->runner = NULL;
    if (errand->standing == GPUEV__LEFT_BEHIND) {
        unlock_crew();
        free_errand(errand);
        lock_crew();
    } else if (more && errand->standing != GPUEV__WITHDRAWN) {
        enqueue_errand(errand);
    }
    self->state = AWAKE;
}

/* False if nobody wanted the helper. */
static bool park_helper(struct gpuev__helper *self)
{
    bool rung = false;

    self->state = PARKED;
    /* Whoever wakes it rings without the lock, so it must stay until that has happened. */
    do {
        unlock_crew();
        rung = gpuev__thread_park(self->thread);
        lock_crew();
    } while (!rung && self->state != PARKED);
    return rung;
}

/* Drops the lock for good. `next` is a thread that is ending, or NULL. */
static void join_last_ended(const struct gpuev__thread *next)
{
    struct gpuev__thread last = crew.ended;
    bool unjoined = crew.unjoined;

    crew.unjoined = next;
    if (next)
        crew.ended = *next;
    unlock_crew();
    if (unjoined)
        gpuev__thread_join(&last);
}

static void serve_errands(struct gpuev__thread *thread)
{
    struct gpuev__helper self = {.thread = thread, .state = AWAKE};

    lock_crew();
    crew.starting--;
    gpuev__list_append(&crew.helpers, &self.link);
    do {
        while (!gpuev__list_empty(&crew.errands))
            run_step(&self, GPUEV__ITEM_OF(crew.errands.next, struct gpuev__errand, waiting));
    } while (!crew.retiring && park_helper(&self));
    gpuev__list_remove(&self.link);

    /* A pin that a plugin's destructor has taken holds nothing, since the unload had begun. */
    if (gpuev__is_unloading())
        thread->pin = NULL;
    /* Until a thread has left our code, either its pin or someone's join keeps that in memory. */
    thread->detached = thread->pin || crew.retired;
    if (thread->detached)
        unlock_crew();
    else
        join_last_ended(thread);
}

/* ---- In an errand's owner ---- */

/* Both are called with the lock, and drop it. */
static gpuev_status start_helper(void)
{
    static gpuev__thread_body *const body = serve_errands;

    crew.starting++;
    unlock_crew();

    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    gpuev__watch_for_unload();
    gpuev_status status = gpuev__thread_start(&body);
    gpuev__no_cancel_end(saved);
    if (status != GPUEV_OK) {
        lock_crew();
        crew.starting--;
        unlock_crew();
    }
    return status;
}

static gpuev_status summon_helper(int64_t stalled_before_ns)
{
    struct gpuev__helper *helper, *parked = NULL;
    bool coming = crew.starting > 0;

    FOR_EACH_HELPER(helper) {
        coming |= helper->state == AWAKE ||
                  (helper->state == BUSY && helper->since_ns >= stalled_before_ns);
        if (!parked && helper->state == PARKED)
            parked = helper;
    }
    if (coming) {
        unlock_crew();
        return GPUEV_OK;
    }
    if (!parked)
        return start_helper();
    parked->state = AWAKE;
    unlock_crew();
    gpuev__thread_ring(parked->thread);
    return GPUEV_OK;
}

gpuev_status gpuev__send(struct gpuev__errand *errand)
{
    int64_t stalled_before_ns = gpuev__now_ns() - STALLED_AFTER_NS;

    lock_crew();
    if (errand->runner || gpuev__next_step(errand) >= GPUEV__MARKED ||
        must_stand_back(errand, stalled_before_ns)) {
        unlock_crew();
        return GPUEV_OK;
    }
    if (errand->standing != GPUEV__QUEUED)
        enqueue_errand(errand);
    return summon_helper(stalled_before_ns);
}

bool gpuev__is_hopeless(const struct gpuev__errand *errand)
{
    lock_crew();
    bool hopeless = must_stand_back(errand, gpuev__now_ns() - GPUEV__PATIENCE_NS);
    unlock_crew();
    return hopeless;
}

int64_t gpuev__patience_ns(void)
{
    lock_crew();
    int64_t patience_ns = patience_now_ns();
    unlock_crew();
    return patience_ns;
}

void gpuev__pause_for_helper(int64_t since_ns)
{
    gpuev__back_off(gpuev__now_ns() - since_ns < SPIN_FOR_HELPER_NS ? 0 : UINT_MAX);
}

/*
 * Gives false if a helper keeps the errand. A step that is merely under way is waited for, since
 * the owner may go on to destroy the stream. The driver orders that after one that it has stalled.
 */
static bool withdraw_errand(struct gpuev__errand *errand)
{
    lock_crew();
    dequeue_errand(errand);
    errand->standing = GPUEV__WITHDRAWN;
    int64_t since_ns = errand->runner ? errand->runner->since_ns : 0;
    while (errand->runner && gpuev__now_ns() - since_ns < patience_now_ns()) {
        unlock_crew();
        gpuev__pause_for_helper(since_ns);
        lock_crew();
    }
    bool stalled = errand->runner;
    unlock_crew();
    if (!stalled)
        return true;

    void *pin = gpuev__pin_own_code();
    lock_crew();
    struct gpuev__helper *runner = errand->runner;
    if (runner)
        errand->standing = GPUEV__LEFT_BEHIND;
    if (runner && !runner->thread->pin) {
        runner->thread->pin = pin;
        pin = NULL;
    }
    unlock_crew();
    if (pin)
        gpuev__library_close(pin);
    return !runner;
}

/* An event whose context has no id cannot be kept, and destroying it is a step that can stall. */
static bool withdraw_with_mark(struct gpuev__errand *errand)
{
    if (!withdraw_errand(errand))
        return false;
    if (!errand->event || errand->work.context.id != GPUEV__NO_ID)
        return true;

    int64_t since_ns = gpuev__now_ns();
    atomic_store(&errand->step, GPUEV__DROP);
    while (gpuev__next_step(errand) == GPUEV__DROP && gpuev__send(errand) == GPUEV_OK &&
           gpuev__now_ns() - since_ns < GPUEV__PATIENCE_NS)
        gpuev__pause_for_helper(since_ns);
    return withdraw_errand(errand);
}

void gpuev__end_errand(struct gpuev__errand *errand)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();

    if (gpuev__driver_inherited(errand->backend->driver))
        free(errand);
    else if (withdraw_with_mark(errand))
        free_errand(errand);
    gpuev__no_cancel_end(saved);
}

void gpuev__retire_helpers(bool even_stalled)
{
    struct gpuev__helper *helper;

    lock_crew();
    crew.retiring = true;
    for (unsigned tries = 0;; tries++) {
        bool remain = crew.starting > 0;

        FOR_EACH_HELPER(helper) {
            remain |= helper->state != BUSY || even_stalled;
            if (helper->state == PARKED) {
                helper->state = AWAKE;
                gpuev__thread_ring(helper->thread);
            }
        }
        if (!remain)
            break;
        unlock_crew();
        gpuev__back_off(tries);
        lock_crew();
    }
    crew.retired = true;
    join_last_ended(NULL);
}
