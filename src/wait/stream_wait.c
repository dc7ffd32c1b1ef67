/* SPDX-License-Identifier: MIT */
/* Making a stream wait. */
#include "../event/event.h"

static gpuev_status wait_for_word(gpuev__stream stream, unsigned flags, gpuev_event *event,
                                  uint64_t word)
{
    const struct gpuev__backend *backend = event->backend;

    if (word & GPUEV__FAILED)
        return gpuev__word_error(event, word).status;
    if (!backend)
        return GPUEV_OK;
    if (gpuev__is_inherited(event))
        return gpuev__refuse_inherited().status;

    gpuev_status status = gpuev__check_vendor(flags, event);
    if (status == GPUEV_OK && !gpuev__known_done(event, word))
        status = gpuev__check_not_a_sync(event);
    if (status == GPUEV_OK && gpuev__is_default_stream(stream) && event->native.handle)
        status = backend->check_default_stream(flags).status;
    if (status != GPUEV_OK || gpuev__known_done(event, word))
        return status;
    return backend->stream_wait(&event->native, stream, flags, word & GPUEV__CAPTURED).status;
}

static gpuev_status make_stream_wait(gpuev__stream stream, unsigned flags, gpuev_event *event)
{
    if (!gpuev__is_allocated(event))
        return gpuev__check_made(event);
    if (stream == GPUEV_STREAM_HOST)
        return gpuev_event_wait(event, GPUEV_FOREVER);

    /* Until a record that is under way is made, the driver would wait for the one before it. */
    uint64_t word = gpuev__word_between_records(event);
    gpuev_status status = wait_for_word(stream, flags, event, word);
    gpuev__trace_event(GPUEV_TRACE_STREAM_WAIT, status, event, gpuev__id(word), stream);
    return status;
}

gpuev_status gpuev_stream_wait(gpuev__stream stream, gpuev_event *event)
{
    return make_stream_wait(stream, 0, event);
}

gpuev_status gpuev_stream_wait_for(unsigned flags, gpuev__stream stream, gpuev_event *event)
{
    gpuev_status status = gpuev__accept_flags(__func__, flags, GPUEV__STREAM_FLAGS);

    return status == GPUEV_OK ? make_stream_wait(stream, flags, event) : status;
}

gpuev_status gpuev_stream_wait_stream(gpuev__stream stream, gpuev__stream other)
{
    return gpuev_stream_wait_stream_for(0, stream, other);
}

gpuev_status gpuev_stream_wait_stream_for(unsigned flags, gpuev__stream stream, gpuev__stream other)
{
    const struct gpuev__backend *backend = NULL;
    gpuev_status status = gpuev__accept_flags(
        __func__, flags, GPUEV__STREAM_FLAGS | GPUEV_REQUIRE_GPU | GPUEV_PASSIVE);
    gpuev_event *event = NULL;

    if (status != GPUEV_OK || other == GPUEV_STREAM_HOST)
        return status;
    status = gpuev__choose_started(flags, other, &backend);
    if (status == GPUEV_OK && !backend)
        status = gpuev__choose_started(flags, stream, &backend);
    if (!backend)
        return status;

    flags |= GPUEV_PASSIVE;
    if (gpuev__is_default_stream(other)) {
        struct gpuev__context contexts[2] = {{0}};

        status = backend->find_work(other, flags, contexts).status;
        if (status != GPUEV_OK || !contexts[0].handle)
            return status;
    }
    status = gpuev_event_new_recorded(&event, other, flags);
    if (status == GPUEV_OK)
        status = make_stream_wait(stream, flags, event);
    gpuev_event_free(event);
    return status;
}
