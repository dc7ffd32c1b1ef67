/* SPDX-License-Identifier: MIT */
/*
 * The private streams of the waits for shared events. Each is the handle of an event structure.
 *
 * They are kept, busy or not. Making one now and then waits for the running kernels, and destroying
 * a busy one can make the program's next new stream wait for its work.
 */
#include "event.h"

/* The list has a reference to each. Only one that nobody else holds is taken or unlinked. */
static gpuev_event *kept_streams;
static gpuev__spinlock kept_streams_lock;

gpuev_event *gpuev__next_stream(gpuev_event *previous)
{
    gpuev__spin_lock(&kept_streams_lock);

    gpuev_event *stream = previous ? previous->next_list : kept_streams;
    while (stream && !atomic_compare_exchange_strong(&stream->refs, &(unsigned){1}, 2))
        stream = stream->next_list;
    gpuev__spin_unlock(&kept_streams_lock);
    return stream;
}

int gpuev__count_streams(const struct gpuev__context *context)
{
    int count = 0;

    gpuev__spin_lock(&kept_streams_lock);
    for (const gpuev_event *stream = kept_streams; stream; stream = stream->next_list)
        count += stream->native.context.id == context->id;
    gpuev__spin_unlock(&kept_streams_lock);
    return count;
}

void gpuev__drop_streams(int device)
{
    for (gpuev_event *stream = gpuev__next_stream(NULL), *next; stream; stream = next) {
        next = gpuev__next_stream(stream);
        if (gpuev__is_of_device(stream, device) ||
            stream->backend->is_lost(&stream->native.context)) {
            gpuev_event **place = &kept_streams;

            gpuev__spin_lock(&kept_streams_lock);
            while (*place != stream)
                place = &(*place)->next_list;
            *place = stream->next_list;
            gpuev__spin_unlock(&kept_streams_lock);
            gpuev__destroy(stream);
        } else {
            atomic_fetch_sub(&stream->refs, 1);
        }
    }
}

gpuev_status gpuev__make_stream(gpuev_event **out, const struct gpuev__backend *backend,
                                const struct gpuev__context *context)
{
    gpuev__drop_streams(-1);

    gpuev_status status = gpuev__create(out, backend, context, GPUEV__SNAPSHOT, NULL);
    /* Without an id, a stream from before a reset could not be told from a live one. */
    if (status != GPUEV_OK || context->id == GPUEV__NO_ID)
        return status;
    gpuev__watch_for_unload();
    gpuev__store_relaxed(&(*out)->refs, 2);
    gpuev__spin_lock(&kept_streams_lock);
    (*out)->next_list = kept_streams;
    kept_streams = *out;
    gpuev__spin_unlock(&kept_streams_lock);
    return GPUEV_OK;
}
