/* SPDX-License-Identifier: MIT */
/* The steps of a task. */
#include "task.h"

#include <stdio.h>

enum gpuev__step gpuev__take_step(const struct gpuev__plan *plan, enum gpuev__step step,
                                  struct gpuev__result *result)
{
    const struct gpuev__backend *backend = plan->backend;
    bool last = step == plan->last_step;
    gpuev_status status;

    switch (step) {
    case GPUEV__ASK:
        result->outcome = backend->query_stream(&plan->work, false);
        status = result->outcome.status;
        /* Beside a task that only asks, another's record tells of any failure of the work. */
        if (last && status != GPUEV_OK)
            return GPUEV__PUT_OFF;
        return status == GPUEV_PENDING ? GPUEV__TAKE : GPUEV__ENDED;
    case GPUEV__TAKE:
        if (!last)
            status = gpuev__pool_take(gpuev__kept_pool(backend), &result->event, backend,
                                      &plan->work.context, 0);
        else
            status = backend->learn_stamp
                         ? backend->learn_stamp().status
                         : gpuev__make_stream(&result->event, backend, &plan->work.context);
        result->outcome = (gpuev__outcome){status, gpuev_last_driver_code()};
        return status != GPUEV_OK ? GPUEV__ENDED : last ? GPUEV__MADE : GPUEV__MARK;
    case GPUEV__MARK:
        result->outcome = backend->mark(&plan->work, &result->event->native, &result->exact);
        status = result->outcome.status;
        if (status == GPUEV_ERR_UNSUPPORTED && !last)
            return GPUEV__BLOCK;
        return status < 0 ? GPUEV__ENDED : status == GPUEV_OK ? GPUEV__MADE : GPUEV__PUT_OFF;
    case GPUEV__BLOCK:
        result->outcome = backend->sync_device(&plan->work);
        return GPUEV__ENDED;
    default:
        gpuev__release(result->event, false);
        result->event = NULL;
        return GPUEV__ENDED;
    }
}

void gpuev__publish_step(struct gpuev__task *task, enum gpuev__step next,
                         struct gpuev__result result)
{
    task->result = result;
    if (result.outcome.status < 0)
        snprintf(task->reason, sizeof task->reason, "%.399s", gpuev__last_error.text);
    atomic_store(&task->step, (int)next);
}

void gpuev__task_run_here(struct gpuev__task *task)
{
    for (enum gpuev__step step; (step = gpuev__next_step(task)) < GPUEV__PUT_OFF;) {
        struct gpuev__result result = task->result;

        step = gpuev__take_step(&task->plan, step, &result);
        gpuev__publish_step(task, step, result);
    }
}

gpuev__outcome gpuev__task_outcome(const struct gpuev__task *task)
{
    if (task->result.outcome.status != GPUEV_OK)
        gpuev__set_error(task->result.outcome.code, "%s", task->reason);
    return task->result.outcome;
}
