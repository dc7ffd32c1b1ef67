/* SPDX-License-Identifier: MIT */
/* Making a stream wait. */
#include "../event/event.h"

static gpuev_status wait_for_word(gpuev__stream stream, gpuev_event *event, uint64_t word)
{
    const struct gpuev__backend *backend = event->backend;

    if (word & GPUEV__FAILED)
        return gpuev__word_error(event, word).status;
    if (gpuev__driver_inherited(backend->driver))
        return GPUEV__FAIL(GPUEV_ERR_FORKED, "the event belongs to the parent process: use it "
                                             "there, or exec in the child");

    gpuev_status status =
        gpuev__is_default_stream(stream) ? backend->check_default_stream().status : GPUEV_OK;
    if (status != GPUEV_OK || gpuev__known_done(event, word))
        return status;
    return backend->stream_wait(&event->native, stream, word & GPUEV__CAPTURED).status;
}

gpuev_status gpuev_stream_wait(gpuev__stream stream, gpuev_event *event)
{
    if (!gpuev__is_real(event))
        return gpuev__check_made(event);
    if (stream == GPUEV_STREAM_HOST)
        return gpuev_event_wait(event, GPUEV_FOREVER);

    uint64_t word = gpuev__settled_word(event);
    gpuev_status status = wait_for_word(stream, event, word);
    gpuev__trace(GPUEV_TRACE_STREAM_WAIT, status, event, gpuev__id(word), stream);
    return status;
}

gpuev_status gpuev_stream_wait_stream(gpuev__stream stream, gpuev__stream other)
{
    return gpuev_stream_wait_stream_for(0, stream, other);
}

gpuev_status gpuev_stream_wait_stream_for(unsigned flags, gpuev__stream stream, gpuev__stream other)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);
    gpuev_status status = gpuev__check_vendor_flags(__func__, flags);
    gpuev_event *event = NULL;

    if (status != GPUEV_OK || other == GPUEV_STREAM_HOST)
        return status;
    if (!gpuev__may_hold_work(backend, stream) && !gpuev__may_hold_work(backend, other))
        return GPUEV_OK;

    status = gpuev__choose_backend(flags | GPUEV_PASSIVE | GPUEV_REQUIRE_GPU, other, &backend);
    if (status == GPUEV_OK && gpuev__is_default_stream(other))
        status = backend->check_default_stream().status;
    if (status == GPUEV_OK)
        status = gpuev_event_new_recorded(&event, other, flags | GPUEV_PASSIVE);
    if (status == GPUEV_OK)
        status = gpuev_stream_wait(stream, event);
    gpuev_event_free(event);
    return status;
}
