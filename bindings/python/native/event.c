/* SPDX-License-Identifier: MIT */
/* The base class of gpuev.Event. Any call that can stall in the driver lets go of the GIL. */
#include "core.h"

PyObject *event_type;
static gpuev_pool *pools[2]; /* the second is frugal */

PyObject *forget_pools(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    for (int i = 0; i < 2; i++) {
        gpuev_pool_free(pools[i]);
        pools[i] = NULL;
    }
    Py_RETURN_NONE;
}

/* Takes what a constructor left, unless another thread was quicker to make a real event. */
static bool install(struct event *self, gpuev_event *made, gpuev_status status)
{
    if (self->real) {
        gpuev_event_free(made);
        return false;
    }
    if (made || status == GPUEV_OK)
        self->event = made;
    self->real = status == GPUEV_OK && made;
    return true;
}

static PyObject *event_record(struct event *self, PyObject *arguments)
{
    struct stream stream;
    unsigned flags;
    int pooled;

    if (!PyArg_ParseTuple(arguments, "O&Ip", parse_stream, &stream, &flags, &pooled))
        return NULL;

    gpuev_pool **pool = &pools[flags == GPUEV_FRUGAL];
    gpuev_status status = pooled && !*pool ? gpuev_pool_new(pool, flags) : GPUEV_OK;
    if (status != GPUEV_OK)
        return raise_last(status);

    gpuev_event *existing = self->real ? self->event : NULL, *made = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    status = enter_device(&stream);
    if (status == GPUEV_OK && existing)
        status = gpuev_event_record_for(stream.vendor, existing, stream.handle);
    else if (status == GPUEV_OK && pooled)
        status = gpuev_pool_record_for(stream.vendor, *pool, stream.handle, &made);
    else if (status == GPUEV_OK)
        status = gpuev_event_new_recorded(&made, stream.handle, flags | stream.vendor);
    leave_device(&stream);
    PyEval_RestoreThread(thread);

    if (!existing && !install(self, made, status))
        return PyObject_CallMethod(&self->base, "_record", "O", arguments);
    return outcome_on(&stream, status);
}

/* A record with bad flags fails, and sticks. So does a constructor for no device. */
static PyObject *event_spoil(struct event *self, PyObject *unused)
{
    (void)unused;
    gpuev_status status = gpuev_event_query(self->event);

    if (status >= 0 && self->real)
        status = gpuev_event_record_for(GPUEV_RETRY, self->event, GPUEV_STREAM_HOST);
    else if (status >= 0)
        status = gpuev_event_new(&self->event, INT_MIN, 0);
    return PyLong_FromLong(status);
}

static PyObject *event_ready(struct event *self, PyObject *unused)
{
    gpuev_status status = gpuev_event_query(self->event);

    (void)unused;
    return status < 0 ? raise_last(status) : PyBool_FromLong(status == GPUEV_OK);
}

/* With no bytes, a new event; otherwise an import. */
static PyObject *event_create(struct event *self, PyObject *arguments)
{
    gpuev_ipc_handle handle;
    const char *bytes;
    Py_ssize_t size;
    gpuev_event *made;
    unsigned flags;
    int device;

    if (!PyArg_ParseTuple(arguments, "z#iI", &bytes, &size, &device, &flags))
        return NULL;
    if (bytes && size != sizeof handle)
        return PyErr_Format(PyExc_ValueError, "an exported event is 64 bytes, not %zd", size);
    if (bytes)
        memcpy(&handle, bytes, sizeof handle);

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = bytes ? gpuev_event_import(&made, &handle, device, flags)
                                : gpuev_event_new(&made, device, flags);
    PyEval_RestoreThread(thread);
    install(self, made, status);
    return none_or_raise(status);
}

static PyObject *event_borrow(struct event *self, PyObject *arguments)
{
    unsigned long long handle;
    gpuev_event *made;
    unsigned flags;

    if (!PyArg_ParseTuple(arguments, "KI", &handle, &flags))
        return NULL;

    gpuev_status status = gpuev_event_borrow(&made, (struct CUevent_st *)(uintptr_t)handle, flags);
    install(self, made, status);
    return none_or_raise(status);
}

static PyObject *event_export(struct event *self, PyObject *unused)
{
    gpuev_ipc_handle handle;
    gpuev_status status = gpuev_event_export(self->event, &handle);

    (void)unused;
    if (status != GPUEV_OK)
        return raise_last(status);
    return PyBytes_FromStringAndSize((const char *)handle.bytes, sizeof handle.bytes);
}

static PyObject *event_elapsed(struct event *self, PyObject *arguments)
{
    struct event *end;
    int64_t ns;

    if (!PyArg_ParseTuple(arguments, "O!", event_type, &end))
        return NULL;

    gpuev_status status = gpuev_event_elapsed(self->event, end->event, &ns);
    if (status == GPUEV_PENDING)
        return raise_error(status, 0, "the work has not finished: wait for both events first");
    return status == GPUEV_OK ? PyLong_FromLongLong(ns) : raise_last(status);
}

static PyObject *event_hold(struct event *self, PyObject *tuple)
{
    gpuev_event *event = self->event;
    struct stream stream;

    if (!parse_stream(tuple, &stream))
        return NULL;
    unsigned kind = gpuev_event_flags(event);
    if (self->real && !(kind & GPUEV_HOST_CLOCK) && (kind & GPUEV_HIP) != stream.vendor)
        return raise_error(GPUEV_ERR_INVALID, 0,
                           "the stream and the event are of different vendors: wait on the host");

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = enter_device(&stream);
    if (status == GPUEV_OK)
        status = gpuev_stream_wait(stream.handle, event);
    leave_device(&stream);
    PyEval_RestoreThread(thread);
    return outcome_on(&stream, status);
}

static PyObject *event_kind(struct event *self, PyObject *unused)
{
    (void)unused;
    return PyLong_FromLong(self->real ? (long)gpuev_event_flags(self->event) : -1);
}

static void event_free(struct event *self)
{
    /* Destroying a native event can stall. */
    PyThreadState *thread = self->real ? PyEval_SaveThread() : NULL;

    gpuev_event_free(self->event);
    if (thread)
        PyEval_RestoreThread(thread);
    free_object(&self->base);
}

static PyMethodDef methods[] = {
    {"ready", (PyCFunction)event_ready, METH_NOARGS,
     "ready($self, /)\n--\n\nTell, without blocking, whether the recorded work has finished."},
    {"_record", (PyCFunction)event_record, METH_VARARGS, NULL},
    {"_spoil", (PyCFunction)event_spoil, METH_NOARGS, NULL},
    {"_create", (PyCFunction)event_create, METH_VARARGS, NULL},
    {"_borrow", (PyCFunction)event_borrow, METH_VARARGS, NULL},
    {"_export", (PyCFunction)event_export, METH_NOARGS, NULL},
    {"_elapsed_ns", (PyCFunction)event_elapsed, METH_VARARGS, NULL},
    {"_hold", (PyCFunction)event_hold, METH_O, NULL},
    {"_kind", (PyCFunction)event_kind, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL}};

PyType_Spec event_spec = {
    "gpuev._core.Event", sizeof(struct event), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){{Py_tp_methods, methods}, {Py_tp_dealloc, event_free}, {0, NULL}}};
