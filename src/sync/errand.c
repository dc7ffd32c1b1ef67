/* SPDX-License-Identifier: MIT */
#include "errand.h"

#include <stdio.h>

static bool go_to(struct gpuev__errand *errand, enum gpuev__step step)
{
    atomic_store_explicit(&errand->step, (int)step, memory_order_release);
    return step < GPUEV__MARKED;
}

static bool end_with(struct gpuev__errand *errand, gpuev__outcome outcome)
{
    errand->outcome = outcome;
    if (outcome.status != GPUEV_OK)
        snprintf(errand->reason, sizeof errand->reason, "%.399s", gpuev__last_error.text);
    return go_to(errand, GPUEV__ENDED);
}

static bool take_mark(struct gpuev__errand *errand)
{
    gpuev_status status = gpuev__pool_take(gpuev__kept_pool(errand->backend), &errand->event,
                                           errand->backend, &errand->work.context, 0);

    if (status != GPUEV_OK)
        return end_with(errand, (gpuev__outcome){status, gpuev_last_driver_code()});
    return go_to(errand, GPUEV__MARK);
}

static bool make_mark(struct gpuev__errand *errand)
{
    struct gpuev__native *native = &errand->event->native;
    gpuev__outcome outcome = errand->backend->mark(&errand->work, native, &errand->exact);

    if (outcome.status == GPUEV_ERR_UNSUPPORTED && errand->work.stream == GPUEV__EVERY_STREAM)
        return go_to(errand, GPUEV__BLOCK);
    if (outcome.status == GPUEV_PENDING)
        return go_to(errand, GPUEV__PUT_OFF);
    if (outcome.status != GPUEV_OK)
        return end_with(errand, outcome);
    return go_to(errand, GPUEV__MARKED);
}

bool gpuev__take_step(struct gpuev__errand *errand)
{
    const struct gpuev__backend *backend = errand->backend;
    gpuev__outcome outcome;

    switch (gpuev__next_step(errand)) {
    case GPUEV__ASK:
        outcome = backend->query_stream(&errand->work, false);
        return outcome.status == GPUEV_PENDING ? go_to(errand, GPUEV__TAKE)
                                               : end_with(errand, outcome);
    case GPUEV__ASK_AGAIN:
        /* The record tells of any failure that concerns the work. */
        outcome = backend->query_stream(&errand->work, false);
        if (outcome.status == GPUEV_OK)
            return end_with(errand, outcome);
        atomic_fetch_add(&errand->busy_answers, 1);
        break;
    case GPUEV__TAKE:
        return take_mark(errand);
    case GPUEV__MARK:
        return make_mark(errand);
    case GPUEV__BLOCK:
        return end_with(errand, backend->sync_device(&errand->work.context));
    case GPUEV__DROP:
        gpuev__drop_mark(errand);
        return end_with(errand, gpuev__just(GPUEV_OK));
    case GPUEV__MARKED:
    case GPUEV__PUT_OFF:
    case GPUEV__ENDED:
        break;
    }
    return false;
}

gpuev__outcome gpuev__errand_answer(struct gpuev__errand *errand)
{
    enum gpuev__step step = gpuev__next_step(errand);

    if (atomic_load(&errand->finished))
        return gpuev__just(GPUEV_OK);
    if (step == GPUEV__MARKED) {
        gpuev__outcome outcome = errand->backend->query(&errand->event->native);

        if (outcome.status == GPUEV_OK)
            atomic_store(&errand->finished, true);
        return outcome;
    }
    if (step != GPUEV__ENDED)
        return gpuev__just(GPUEV_PENDING);
    if (errand->outcome.status != GPUEV_OK)
        gpuev__set_error(errand->outcome.code, "%s", errand->reason);
    return errand->outcome;
}

void gpuev__drop_mark(struct gpuev__errand *errand)
{
    if (errand->event)
        gpuev__release(errand->event, false);
    errand->event = NULL;
}
