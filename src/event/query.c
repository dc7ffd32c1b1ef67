/* SPDX-License-Identifier: MIT */
/* Finding out whether a record has finished, and remembering it. */
#include "event.h"

GPUEV__INLINE gpuev__outcome answer_for(gpuev_event *event, uint64_t word, bool block)
{
    if (gpuev__known_done(event, word))
        return gpuev__just(GPUEV_OK);
    if (word & (GPUEV__FAILED | GPUEV__CAPTURED))
        return gpuev__word_error(event, word);
    if ((word & GPUEV__RECORDING) && !gpuev__is_inherited(event))
        return gpuev__just(GPUEV_PENDING);

    const struct gpuev__backend *backend = event->backend;
    gpuev__outcome outcome = (block ? backend->sync : backend->query)(&event->native);
    /* This fails if a record has begun meanwhile, and then the answer is not kept. */
    if (outcome.status == GPUEV_OK)
        atomic_compare_exchange_strong(&event->word, &word, word | GPUEV__DONE);
    return outcome;
}

gpuev__outcome gpuev__answer(gpuev_event *event, uint64_t word, bool block)
{
    return answer_for(event, word, block);
}

GPUEV__OUT_OF_LINE static gpuev_status query_word(gpuev_event *event, uint64_t word)
{
    return answer_for(event, word, false).status;
}

gpuev_status gpuev_event_query(gpuev_event *event)
{
    if (!event)
        return GPUEV_OK;

    uint64_t word = gpuev__word(event);
    return gpuev__known_done(event, word) ? GPUEV_OK : query_word(event, word);
}

gpuev__outcome gpuev__refuse_superseded(void)
{
    return GPUEV__REFUSAL(GPUEV_ERR_SUPERSEDED,
                          "the event was recorded again before the awaited record was seen "
                          "finished: use one event for each piece of work in flight, or a pool");
}

gpuev__outcome gpuev__unless_superseded(const struct gpuev__follower *follower)
{
    return gpuev__followed_status(follower) == GPUEV_ERR_SUPERSEDED ? gpuev__refuse_superseded()
                                                                    : gpuev__just(GPUEV_OK);
}

gpuev__outcome gpuev__poll(const struct gpuev__follower *follower)
{
    gpuev_event *event = follower->event;
    uint64_t word = gpuev__word(event);
    gpuev__outcome outcome = gpuev__just(GPUEV_OK);

    if (gpuev__id(word) == follower->id)
        outcome = gpuev__answer(event, word, false);
    return outcome.status == GPUEV_OK ? gpuev__unless_superseded(follower) : outcome;
}
