/* SPDX-License-Identifier: MIT */
/* The constructors. Each is a request for the same steps: a backend, a context, an event. */
#include "event.h"

struct request {
    const char *call;
    unsigned flags;
    enum { FOR_DEVICE, FOR_STREAM, FOR_HANDLE } purpose;
    int device;
    const gpuev_ipc_handle *import; /* may go with a device */
    gpuev__stream stream;
    gpuev_pool *pool; /* may go with a stream */
    gpuev__handle handle;
    bool owned;
};

GPUEV__INLINE bool is_host_work(const struct request *request)
{
    if (request->purpose == FOR_HANDLE)
        return !request->handle;
    return request->purpose == FOR_STREAM ? request->stream == GPUEV_STREAM_HOST
                                          : request->device == GPUEV_DEVICE_HOST;
}

static gpuev_status wrap_handle(gpuev_event **out, const struct gpuev__backend *backend,
                                const struct request *request)
{
    gpuev_event *event = gpuev__allocate(backend, &GPUEV__NO_CONTEXT, request->flags);

    if (!event)
        return GPUEV__OUT_OF_MEMORY("an event");

    gpuev_status status = gpuev__wrap(event, request->handle, request->flags, request->owned);
    if (status != GPUEV_OK) {
        gpuev__destroy(event);
        return status;
    }
    /* Its maker has just paid for a handle, and a program may get all of its events this way. */
    if (request->owned)
        gpuev__destroy_leftovers(backend);
    *out = event;
    return GPUEV_OK;
}

/* With no backend, it makes a host event. */
GPUEV__INLINE gpuev_status make_event(gpuev_event **out, const struct gpuev__backend *backend,
                                      const struct request *request)
{
    struct gpuev__context context = {0};
    gpuev__outcome found = gpuev__just(GPUEV_OK);

    if (backend && (request->flags & backend->refused_flags))
        return GPUEV__FAIL(GPUEV_ERR_UNSUPPORTED, "%s", backend->refusal);
    if (backend && request->purpose == FOR_HANDLE)
        return wrap_handle(out, backend, request);
    if (backend)
        found = request->purpose == FOR_STREAM
                    ? backend->stream_context(request->stream, request->flags, &context)
                    : backend->device_context(request->device, request->flags, &context);
    if (found.status != GPUEV_OK)
        return found.status;
    return request->pool ? gpuev__pool_take(request->pool, out, backend, &context, request->flags)
                         : gpuev__create(out, backend, &context, request->flags, request->import);
}

/* *out is NULL, and stays so if the null event is the answer. */
GPUEV__INLINE gpuev_status fulfil(gpuev_event **out, const struct request *request)
{
    const struct gpuev__backend *backend = NULL;
    bool for_stream = request->purpose == FOR_STREAM;
    /* Behind another's handle there is GPU work, whatever we find. */
    unsigned demand = request->handle || request->import ? GPUEV_REQUIRE_GPU : 0u;

    if (request->device < GPUEV_DEVICE_CURRENT)
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s: %d is no device; pass an ordinal, GPUEV_DEVICE_CURRENT or "
                           "GPUEV_DEVICE_HOST",
                           request->call, request->device);

    bool names_device = for_stream || request->purpose == FOR_HANDLE;
    gpuev_status status = gpuev__accept_flags(
        request->call, request->flags, GPUEV__NEW_FLAGS | (names_device ? GPUEV__DEVICE_FLAGS : 0));
    if (status == GPUEV_OK && !is_host_work(request))
        status = gpuev__choose_backend(request->flags | demand,
                                       for_stream ? request->stream : GPUEV_STREAM_HOST, &backend);
    if (status == GPUEV_OK && (backend || (request->flags & GPUEV_HOST_CLOCK)))
        status = make_event(out, backend, request);
    if (!*out)
        return status;
    gpuev__trace_event(GPUEV_TRACE_NEW, GPUEV_OK, *out, 0, NULL);
    if (!for_stream)
        return GPUEV_OK;
    /* With no backend, the caller's stream has just been found to hold no GPU work. */
    return backend ? gpuev__record_on_gpu(*out, request->stream, request->flags, GPUEV_OK)
                   : gpuev__record_on_host(*out, GPUEV_STREAM_HOST, 0, GPUEV_OK);
}

/* `status` is what the constructor found of its own arguments. A failure never leaves NULL. */
GPUEV__INLINE gpuev_status make(gpuev_event **out, gpuev_status status,
                                const struct request *request)
{
    if (!out)
        return GPUEV__NULL_ARGUMENT(request->call, "out");
    *out = NULL;
    if (status == GPUEV_OK)
        status = fulfil(out, request);
    if (status != GPUEV_OK) {
        gpuev_event_free(*out);
        *out = gpuev__failed_event(status);
    }
    return status;
}

/* Only a pool's record is fast enough for a copy of the steps of its own to pay. */
static gpuev_status make_any(gpuev_event **out, gpuev_status status, struct request request)
{
    return make(out, status, &request);
}

gpuev_status gpuev_event_new(gpuev_event **out, int device, unsigned flags)
{
    return make_any(out, GPUEV_OK, (struct request){__func__, flags, FOR_DEVICE, .device = device});
}

gpuev_status gpuev_event_new_recorded(gpuev_event **out, gpuev__stream stream, unsigned flags)
{
    return make_any(out, GPUEV_OK, (struct request){__func__, flags, FOR_STREAM, .stream = stream});
}

gpuev_status gpuev_event_adopt(gpuev_event **out, gpuev__handle native, unsigned flags)
{
    return make_any(out, GPUEV_OK,
                    (struct request){__func__, flags, FOR_HANDLE, .handle = native, .owned = true});
}

gpuev_status gpuev_event_borrow(gpuev_event **out, gpuev__handle native, unsigned flags)
{
    return make_any(out, GPUEV_OK, (struct request){__func__, flags, FOR_HANDLE, .handle = native});
}

gpuev_status gpuev_event_import(gpuev_event **out, const gpuev_ipc_handle *handle, int device,
                                unsigned flags)
{
    gpuev_status status = GPUEV_OK;

    if (!handle)
        status = GPUEV__NULL_ARGUMENT(__func__, "handle");
    else if (device == GPUEV_DEVICE_HOST)
        status = GPUEV__FAIL(GPUEV_ERR_INVALID,
                             "an exported event is a GPU's: import it for a device, not the host");
    return make_any(out, status,
                    (struct request){__func__, flags | GPUEV_INTERPROCESS, FOR_DEVICE,
                                     .device = device, .import = handle});
}

gpuev_status gpuev_pool_record(gpuev_pool *pool, gpuev__stream stream, gpuev_event **out)
{
    return gpuev_pool_record_for(0, pool, stream, out);
}

gpuev_status gpuev_pool_record_for(unsigned flags, gpuev_pool *pool, gpuev__stream stream,
                                   gpuev_event **out)
{
    gpuev_status status =
        flags ? gpuev__accept_flags(__func__, flags, GPUEV__STREAM_FLAGS) : GPUEV_OK;
    unsigned pools = 0;

    if (status == GPUEV_OK)
        status = gpuev__check_pool(pool, &pools);
    if (flags & GPUEV__DEVICE_FLAGS)
        pools &= ~GPUEV__DEVICE_FLAGS;
    return make(out, status,
                &(struct request){"gpuev_pool_record", flags | pools, FOR_STREAM, .stream = stream,
                                  .pool = pool});
}

gpuev_status gpuev__record_pooled(gpuev_pool *pool, gpuev__stream stream, unsigned flags,
                                  gpuev_event **out)
{
    return make_any(out, GPUEV_OK,
                    (struct request){__func__, flags, FOR_STREAM, .stream = stream, .pool = pool});
}
