/* SPDX-License-Identifier: MIT */
/* Waiting on the host for a stream. */
#include "wait.h"

struct stream_sync {
    gpuev_event *event;
    int64_t began_ns, timeout_ns;
    gpuev_status status;
};

static void wait_for_record(void *data)
{
    struct stream_sync *sync = data;
    gpuev_event *event = sync->event;

    sync->status = gpuev__wait_since(event, sync->began_ns, sync->timeout_ns);
    /* This returns at once, and has the side effects that no query has. */
    if (sync->status == GPUEV_OK && sync->timeout_ns < 0 && event->backend->sync)
        sync->status = event->backend->sync(&event->native).status;
}

static void give_event_back(void *data)
{
    gpuev_event_free(((struct stream_sync *)data)->event);
}

gpuev_status gpuev_stream_sync(gpuev__stream stream, unsigned flags, int64_t timeout_ns)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);
    gpuev_status status = gpuev__accept_flags(__func__, flags, GPUEV__STREAM_FLAGS | GPUEV_FRUGAL);

    if (status != GPUEV_OK || !gpuev__may_hold_work(backend->flag, stream))
        return status;

    struct stream_sync sync = {NULL, timeout_ns > 0 ? gpuev__now_ns() : 0, timeout_ns, GPUEV_OK};
    flags |= GPUEV_PASSIVE | GPUEV_REQUIRE_GPU;
    status = gpuev__choose_backend(flags, stream, &backend);
    if (status == GPUEV_OK)
        status = backend->query_stream(stream, flags, timeout_ns < 0).status;
    if (status != GPUEV_PENDING)
        return status;
    if (timeout_ns == 0)
        return gpuev__stream_is_busy(stream);

    /* The stream would stay pending for work that others add later. A record does not. */
    status = gpuev__record_pooled(gpuev__kept_pool(backend), stream, flags, &sync.event);
    if (status != GPUEV_OK)
        return status;
    gpuev__run_then(wait_for_record, give_event_back, &sync);
    return sync.status;
}
