/* SPDX-License-Identifier: MIT */
/* A default stream has the same handle on every device, so its device has to be made current. */
#include "core.h"

#include <stdatomic.h>

/* Both vendors' functions give 0 for success. */
#define CALL(vendor, name, parameters, ...)                                                        \
    __extension__({                                                                                \
        static _Atomic gpuev_fn function;                                                          \
        if (!function)                                                                             \
            function = gpuev_driver_symbol_for(vendor, name);                                      \
        function && ((int(*) parameters)function)(__VA_ARGS__) == 0;                               \
    })

int parse_stream(PyObject *tuple, struct stream *stream)
{
    PyObject *handle;

    *stream = (struct stream){.moved = STAYED};
    if (!PyArg_ParseTuple(tuple, "OiI", &handle, &stream->device, &stream->vendor))
        return 0;
    stream->handle = PyLong_AsVoidPtr(handle);
    return !PyErr_Occurred();
}

static bool is_current(struct stream *stream)
{
    int *current = &stream->earlier_device;
    bool known = stream->vendor ? CALL(GPUEV_HIP, "hipGetDevice", (int *), current)
                                : CALL(0, "cuCtxGetDevice", (int *), current);

    return known && *current == stream->device;
}

static bool push_primary_context(int device)
{
    void *context = NULL;

    return CALL(0, "cuDevicePrimaryCtxRetain", (void **, int), &context, device) &&
           CALL(0, "cuDevicePrimaryCtxRelease_v2", (int), device) &&
           CALL(0, "cuCtxPushCurrent_v2", (void *), context);
}

gpuev_status enter_device(struct stream *stream)
{
    bool is_default = (uintptr_t)stream->handle <= (uintptr_t)GPUEV_STREAM_PER_THREAD;

    if (!is_default || stream->device < 0 || !gpuev_available(stream->vendor) || is_current(stream))
        return GPUEV_OK;

    /* This checks the ordinal, and has gpuev hold the context. */
    gpuev_event *trial;
    gpuev_status status = gpuev_event_new(&trial, stream->device, stream->vendor);
    if (status != GPUEV_OK)
        return status;
    gpuev_event_free(trial);
    if (stream->vendor)
        stream->moved = CALL(GPUEV_HIP, "hipSetDevice", (int), stream->device) ? SWITCHED : STUCK;
    else
        stream->moved = push_primary_context(stream->device) ? PUSHED : STUCK;
    return stream->moved == STUCK ? GPUEV_ERR_CONTEXT : GPUEV_OK;
}

PyObject *outcome_on(const struct stream *stream, gpuev_status status)
{
    if (stream->moved != STUCK)
        return none_or_raise(status);
    return raise_error(status, 0, "the stream's device cannot be made current: do so first");
}

void leave_device(const struct stream *stream)
{
    void *context;

    if (stream->moved == PUSHED)
        (void)CALL(0, "cuCtxPopCurrent_v2", (void **), &context);
    else if (stream->moved == SWITCHED)
        (void)CALL(GPUEV_HIP, "hipSetDevice", (int), stream->earlier_device);
}
