/* SPDX-License-Identifier: MIT */
/* The slots behind gpuev.Event. Dropping one never calls the driver, since that can stall. */
#include "core.h"

#include <stdatomic.h>

#define SLOT "gpuev.Event"

/* An Event is made at its first record, for that stream's device. All sequentially consistent. */
struct slot {
    _Atomic(gpuev_event *) made;     /* set once, so a call without the GIL can rely on it */
    _Atomic(gpuev_event *) stand_in; /* until then: the null event, or a failed one */
    atomic_bool owns_handle;
    gpuev_pool *pool; /* only in a slot that carries one to the list below */
    struct slot *next_dropped;
};

static _Atomic(struct slot *) dropped;

static void free_later(struct slot *slot)
{
    slot->next_dropped = dropped;
    while (!atomic_compare_exchange_weak(&dropped, &slot->next_dropped, slot))
        continue;
}

void free_pool_later(gpuev_pool *pool)
{
    struct slot *slot = calloc(1, sizeof *slot);

    if (slot) {
        slot->pool = pool;
        free_later(slot);
    } else {
        gpuev_pool_free(pool);
    }
}

void free_what_was_dropped(void)
{
    for (struct slot *slot = atomic_exchange(&dropped, NULL), *next; slot; slot = next) {
        next = slot->next_dropped;
        gpuev_event_free(slot->made);
        gpuev_pool_free(slot->pool);
        free(slot);
    }
}

static void drop_slot(PyObject *capsule)
{
    struct slot *slot = PyCapsule_GetPointer(capsule, SLOT);

    if (slot->owns_handle) {
        free_later(slot);
    } else {
        gpuev_event_free(slot->made);
        free(slot);
    }
}

PyObject *slot_with(gpuev_event *event)
{
    struct slot *slot = calloc(1, sizeof *slot);
    PyObject *capsule = slot ? PyCapsule_New(slot, SLOT, drop_slot) : PyErr_NoMemory();

    if (slot && capsule) {
        slot->made = event;
    } else {
        gpuev_event_free(event);
        free(slot);
    }
    return capsule;
}

static PyObject *new_slot(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return slot_with(NULL);
}

static int parse_slot(PyObject *capsule, void *slot)
{
    return (*(struct slot **)slot = PyCapsule_GetPointer(capsule, SLOT)) != NULL;
}

static gpuev_event *event_in(const struct slot *slot)
{
    /* In this order, a failure is not missed just as the event is made. */
    gpuev_event *stand_in = slot->stand_in, *made = slot->made;

    return made ? made : stand_in;
}

int parse_event(PyObject *capsule, void *event)
{
    struct slot *slot;

    if (!parse_slot(capsule, &slot))
        return 0;
    *(gpuev_event **)event = event_in(slot);
    return 1;
}

/* Takes what a constructor left. False if another thread was quicker to make the slot's event. */
static bool install(struct slot *slot, gpuev_event *made, gpuev_status status)
{
    gpuev_event *none = NULL;

    if (status != GPUEV_OK || !made) {
        slot->stand_in = made;
        return !slot->made;
    }
    slot->owns_handle = true;
    if (atomic_compare_exchange_strong(&slot->made, &none, made))
        return true;
    gpuev_event_free(made);
    return false;
}

static gpuev_status record_slot(struct slot *slot, struct stream stream, unsigned kind)
{
    gpuev_event *made;
    gpuev_status status;

    if (!slot->made) {
        free_what_was_dropped();
        status = gpuev_event_new_recorded(&made, stream.handle, kind | stream.flags);
        if (install(slot, made, status))
            return status;
    }
    return gpuev_event_record_for(stream.flags, slot->made, stream.handle);
}

static PyObject *record(PyObject *module, PyObject *arguments)
{
    struct stream stream;
    struct slot *slot;
    unsigned kind;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O&I", parse_slot, &slot, parse_stream, &stream, &kind))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = record_slot(slot, stream, kind);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

/* A record with bad flags fails, and sticks. So does a constructor for no device. */
static PyObject *mark_failed(PyObject *module, PyObject *capsule)
{
    gpuev_event *failed;
    struct slot *slot;

    (void)module;
    if (!parse_slot(capsule, &slot))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_event_query(event_in(slot));
    if (status >= 0 && slot->made) {
        status = gpuev_event_record_for(GPUEV_RETRY, slot->made, GPUEV_STREAM_HOST);
    } else if (status >= 0) {
        status = gpuev_event_new(&failed, INT_MIN, 0);
        slot->stand_in = failed;
    }
    PyEval_RestoreThread(thread);
    return PyLong_FromLong(status);
}

static PyObject *ready(PyObject *module, PyObject *capsule)
{
    gpuev_event *event;

    (void)module;
    if (!parse_event(capsule, &event))
        return NULL;

    gpuev_status status = gpuev_event_query(event);
    return status < 0 ? raise_last(status) : PyBool_FromLong(status == GPUEV_OK);
}

static PyObject *record_id(PyObject *module, PyObject *capsule)
{
    gpuev_event *event;

    (void)module;
    return parse_event(capsule, &event) ? PyLong_FromUnsignedLongLong(gpuev_event_record_id(event))
                                        : NULL;
}

/* With None for the bytes it makes a new event, unless the slot has one; otherwise an import. */
static PyObject *create(PyObject *module, PyObject *arguments)
{
    gpuev_ipc_handle handle;
    gpuev_event *made;
    struct slot *slot;
    PyObject *bytes;
    unsigned flags;
    int device;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&OiI", parse_slot, &slot, &bytes, &device, &flags))
        return NULL;

    bool importing = PyBytes_Check(bytes);
    if (importing && PyBytes_Size(bytes) != sizeof handle)
        return PyErr_Format(PyExc_ValueError, "an exported event is 64 bytes, not %zd",
                            PyBytes_Size(bytes));
    if (importing)
        memcpy(&handle, PyBytes_AsString(bytes), sizeof handle);
    if (event_in(slot))
        return Py_BuildValue("");

    PyThreadState *thread = PyEval_SaveThread();
    free_what_was_dropped();
    gpuev_status status = importing ? gpuev_event_import(&made, &handle, device, flags)
                                    : gpuev_event_new(&made, device, flags);
    install(slot, made, status);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static PyObject *borrow(PyObject *module, PyObject *arguments)
{
    unsigned long long handle;
    gpuev_event *made;
    unsigned flags;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "KI", &handle, &flags))
        return NULL;

    gpuev_status status = gpuev_event_borrow(&made, (struct CUevent_st *)(uintptr_t)handle, flags);
    return status == GPUEV_OK ? slot_with(made) : raise_last(status);
}

static PyObject *export(PyObject *module, PyObject *capsule)
{
    gpuev_ipc_handle handle;
    gpuev_event *event;

    (void)module;
    if (!parse_event(capsule, &event))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_event_export(event, &handle);
    PyEval_RestoreThread(thread);
    if (status != GPUEV_OK)
        return raise_last(status);
    return PyBytes_FromStringAndSize((const char *)handle.bytes, sizeof handle.bytes);
}

static PyObject *elapsed_ns(PyObject *module, PyObject *arguments)
{
    gpuev_event *start, *end;
    int64_t ns;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O&", parse_event, &start, parse_event, &end))
        return NULL;

    gpuev_status status = gpuev_event_elapsed(start, end, &ns);
    if (status == GPUEV_PENDING)
        return raise_error(status, 0, "the work has not finished: wait for both events first");
    return status == GPUEV_OK ? PyLong_FromLongLong(ns) : raise_last(status);
}

static PyObject *hold(PyObject *module, PyObject *arguments)
{
    struct stream stream;
    gpuev_event *event;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O&", parse_event, &event, parse_stream, &stream))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_stream_wait_for(stream.flags, stream.handle, event);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

PyMethodDef event_functions[] = {{"new_slot", new_slot, METH_NOARGS, NULL},
                                 {"record", record, METH_VARARGS, NULL},
                                 {"mark_failed", mark_failed, METH_O, NULL},
                                 {"ready", ready, METH_O, NULL},
                                 {"record_id", record_id, METH_O, NULL},
                                 {"create", create, METH_VARARGS, NULL},
                                 {"borrow", borrow, METH_VARARGS, NULL},
                                 {"export", export, METH_O, NULL},
                                 {"elapsed_ns", elapsed_ns, METH_VARARGS, NULL},
                                 {"hold", hold, METH_VARARGS, NULL},
                                 {NULL, NULL, 0, NULL}};
