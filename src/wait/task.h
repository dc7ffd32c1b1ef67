/* SPDX-License-Identifier: MIT */
/* A task is a few driver calls that can stall. A helper thread makes them, one in each step. */
#ifndef GPUEV_TASK_H
#define GPUEV_TASK_H

#include "../base/list.h"
#include "../event/event.h"

enum gpuev__step {
    GPUEV__ASK,   /* query the stream, and go on if it is busy */
    GPUEV__TAKE,  /* get an event */
    GPUEV__MARK,  /* record it behind the work */
    GPUEV__BLOCK, /* the device cannot be marked: wait in the driver */
    GPUEV__DROP,  /* destroy the event */
    /* No step follows these. */
    GPUEV__PUT_OFF, /* the stream was busy, or a record would delay it; the owner may try again */
    GPUEV__MADE,    /* the event is ready for use */
    GPUEV__ENDED    /* the outcome is final */
};

struct gpuev__plan {
    const struct gpuev__backend *backend;
    struct gpuev__work work;
    enum gpuev__step last_step; /* a task that stops at GPUEV__TAKE is for a snapshot */
};

struct gpuev__result {
    gpuev_event *event;
    bool exact; /* the event waits for nothing but the work */
    gpuev__outcome outcome;
};

/* It must not move. A helper works on a copy, and touches this only under the helpers' lock. */
struct gpuev__task {
    struct gpuev__plan plan;
    atomic_int step; /* the next one; publishes the result and the reason */
    struct gpuev__result result;
    char reason[400]; /* for a failure, which may come in another thread */

    /* For helpers.c. */
    struct gpuev__helper *helper;
    struct gpuev__link queued; /* zeroes unless it is */
    uint64_t scheduling;       /* of the helpers that may take it */
    atomic_uint wakeup;
    atomic_bool offered; /* orders nothing */
};

static inline enum gpuev__step gpuev__next_step(const struct gpuev__task *task)
{
    return (enum gpuev__step)atomic_load(&task->step);
}

/* task.c */

/* Takes a step in this thread, and gives the next. */
GPUEV__PRIVATE enum gpuev__step gpuev__take_step(const struct gpuev__plan *plan,
                                                 enum gpuev__step step,
                                                 struct gpuev__result *result);
/* For the thread that took the step. */
GPUEV__PRIVATE void gpuev__publish_step(struct gpuev__task *task, enum gpuev__step next,
                                        struct gpuev__result result);
/* Takes every step in this thread, which must be the only one that has the task. */
GPUEV__PRIVATE void gpuev__task_run_here(struct gpuev__task *task);
/* For a task with no step left. A failure becomes this thread's last error. */
GPUEV__PRIVATE gpuev__outcome gpuev__task_outcome(const struct gpuev__task *task);

/* helpers.c. The first two fail only if there is no helper, and none can be started. */

/* Gives the task to a helper, if one may take it now. Any thread may repeat this. */
GPUEV__PRIVATE gpuev_status gpuev__task_offer(struct gpuev__task *task);
/* Offers it, and sleeps until no step is left or the driver is seen to stall the next. */
GPUEV__PRIVATE gpuev_status gpuev__task_await(struct gpuev__task *task);
/* Gives its event back. Afterwards no driver call begins for it, and its memory is free. */
GPUEV__PRIVATE void gpuev__task_end(struct gpuev__task *task);

/* For an unload, it ends the helpers and waits for them. For an exit, it waits for nothing. */
GPUEV__PRIVATE void gpuev__end_helpers(bool unloading);

#endif
