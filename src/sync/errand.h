/* SPDX-License-Identifier: MIT */
/* An errand is the part of a sync that can stall, in steps of one such driver call each. */
#ifndef GPUEV_ERRAND_H
#define GPUEV_ERRAND_H

#include "../base/list.h"
#include "../event/event.h"

enum gpuev__step {
    GPUEV__ASK,       /* query the stream, and go on if it is busy */
    GPUEV__ASK_AGAIN, /* query it, and stay at this step unless it is idle */
    GPUEV__TAKE,      /* get an event */
    GPUEV__MARK,      /* record it behind the work */
    GPUEV__BLOCK,     /* the device cannot be marked: wait in the driver */
    GPUEV__DROP,      /* let the event go */
    /* No step follows these. */
    GPUEV__MARKED,  /* `event` stands for the work */
    GPUEV__PUT_OFF, /* a record would delay the stream; the owner may go back to GPUEV__MARK */
    GPUEV__ENDED    /* `outcome` is final */
};

struct gpuev__errand {
    const struct gpuev__backend *backend;
    struct gpuev__work work;

    atomic_int step; /* publishes what the steps before it have stored */
    gpuev_event *event;
    bool exact;               /* the event waits for nothing but the work */
    atomic_bool finished;     /* it has been seen to */
    atomic_uint busy_answers; /* how often asking again has not ended it */
    gpuev__outcome outcome;
    char reason[400]; /* for a failure, since it may have come in another thread */

    /* For helpers.c, under its lock. */
    struct gpuev__helper *runner;
    struct gpuev__link waiting;
    enum { GPUEV__AT_REST, GPUEV__QUEUED, GPUEV__WITHDRAWN, GPUEV__LEFT_BEHIND } standing;
};

static inline enum gpuev__step gpuev__next_step(const struct gpuev__errand *errand)
{
    return (enum gpuev__step)atomic_load_explicit(&errand->step, memory_order_acquire);
}

/* errand.c */

/* Gives true if there is another step to take now. */
GPUEV__PRIVATE bool gpuev__take_step(struct gpuev__errand *errand);

/* What the errand has shown of its work so far. It cannot stall, and any thread may ask. */
GPUEV__PRIVATE gpuev__outcome gpuev__errand_answer(struct gpuev__errand *errand);

/* Gives the event back, if there is one. */
GPUEV__PRIVATE void gpuev__drop_mark(struct gpuev__errand *errand);

/* helpers.c, for an errand from malloc(). */

/* The longest that a caller waits for a step, which leaves room within the promised 20 ms. */
#define GPUEV__PATIENCE_NS (18 * GPUEV__MS)

/* Has a helper take the errand's steps if one may. Its owner repeats this until they are taken. */
GPUEV__PRIVATE gpuev_status gpuev__send(struct gpuev__errand *errand);

/* Whether a step like its next one has been stalled for longer than patience lasts. */
GPUEV__PRIVATE bool gpuev__is_hopeless(const struct gpuev__errand *errand);

/* How long to wait for a step that has begun: briefly, if the driver is known to be held. */
GPUEV__PRIVATE int64_t gpuev__patience_ns(void);

/* Spins at first, and then sleeps. */
GPUEV__PRIVATE void gpuev__pause_for_helper(int64_t since_ns);

/* No step begins after this. It frees the errand, or leaves that to a helper that is stalled. */
GPUEV__PRIVATE void gpuev__end_errand(struct gpuev__errand *errand);

/* Ends the helpers. With `even_stalled`, it waits for those that are in the driver too. */
GPUEV__PRIVATE void gpuev__retire_helpers(bool even_stalled);

#endif
