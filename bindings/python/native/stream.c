/* SPDX-License-Identifier: MIT */
/* Streams: which one Python means, and the library's sync of one. */
#include "core.h"

int parse_stream(PyObject *tuple, void *out)
{
    struct stream *stream = out;
    long long handle;

    if (!PyArg_ParseTuple(tuple, "LI", &handle, &stream->flags))
        return 0;
    stream->handle = (struct CUstream_st *)(intptr_t)handle;
    return 1;
}

/* A framework launches into the thread's context, which may be a green or a created one. */
static PyObject *on_device(PyObject *module, PyObject *ordinal)
{
    long long device = PyLong_AsLongLong(ordinal);

    (void)module;
    if (PyErr_Occurred())
        return NULL;
    return PyLong_FromUnsignedLong(GPUEV_ON_DEVICE(device) | GPUEV_PREFER_CURRENT);
}

static PyObject *is_idle(PyObject *module, PyObject *tuple)
{
    struct stream stream;

    (void)module;
    if (!parse_stream(tuple, &stream))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_stream_sync(stream.handle, stream.flags, 0);
    PyEval_RestoreThread(thread);
    return status < 0 ? raise_last(status) : PyBool_FromLong(status == GPUEV_OK);
}

static PyObject *begin_sync(PyObject *module, PyObject *arguments)
{
    struct stream stream;
    long long timeout_ns;
    gpuev_event *event;
    unsigned kind;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&IL", parse_stream, &stream, &kind, &timeout_ns))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_sync_begin(&event, stream.handle, stream.flags | kind, timeout_ns);
    PyEval_RestoreThread(thread);
    return status == GPUEV_OK ? slot_with(event) : raise_last(status);
}

PyMethodDef stream_functions[] = {{"on_device", on_device, METH_O, NULL},
                                  {"is_idle", is_idle, METH_O, NULL},
                                  {"begin_sync", begin_sync, METH_VARARGS, NULL},
                                  {NULL, NULL, 0, NULL}};
