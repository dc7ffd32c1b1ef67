/* SPDX-License-Identifier: MIT */
/* The slots behind gpuev.Event. Dropping one never calls the driver, since that can stall. */
#include "core.h"

#include <stdatomic.h>

#define SLOT "gpuev.Event"

/* An Event is made at its first record, for that stream's device. All sequentially consistent. */
struct slot {
    _Atomic(gpuev_event *) made;     /* set once, so a call without the GIL can rely on it */
    _Atomic(gpuev_event *) stand_in; /* until then: the null event, or a failed one */
    struct slot *next_dropped;
};

/* No pool takes these kinds. Their events wait here until another is made, which stalls anyway. */
#define UNPOOLED (GPUEV_INTERPROCESS | GPUEV_EXTERNAL)
static _Atomic(struct slot *) dropped;

static _Atomic(gpuev_pool *) pools[8];

static gpuev_status record_pooled(struct stream stream, unsigned kind, gpuev_event **out)
{
    _Atomic(gpuev_pool *) *shared = &pools[!!(kind & GPUEV_FRUGAL) + 2 * !!(kind & GPUEV_TIMING) +
                                           4 * !!(kind & GPUEV_HOST_CLOCK)];
    gpuev_pool *pool = *shared, *none = NULL;
    gpuev_status status = pool ? GPUEV_OK : gpuev_pool_new(&pool, kind);

    *out = NULL;
    if (status != GPUEV_OK)
        return status;
    if (pool != *shared && !atomic_compare_exchange_strong(shared, &none, pool))
        gpuev_pool_free(pool);
    return gpuev_pool_record_for(stream.flags, *shared, stream.handle, out);
}

static PyObject *forget_pools(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    for (size_t i = 0; i < sizeof pools / sizeof *pools; i++)
        gpuev_pool_free(atomic_exchange(&pools[i], NULL));
    return Py_BuildValue("");
}

static void free_dropped_slots(void)
{
    for (struct slot *slot = atomic_exchange(&dropped, NULL), *next; slot; slot = next) {
        next = slot->next_dropped;
        gpuev_event_free(slot->made);
        free(slot);
    }
}

static void drop_slot(PyObject *capsule)
{
    struct slot *slot = PyCapsule_GetPointer(capsule, SLOT);

    if (gpuev_event_flags(slot->made) & UNPOOLED) {
        slot->next_dropped = dropped;
        while (!atomic_compare_exchange_weak(&dropped, &slot->next_dropped, slot))
            continue;
    } else {
        gpuev_event_free(slot->made);
        free(slot);
    }
}

/* Takes the event, even if it fails. */
static PyObject *slot_with(gpuev_event *made)
{
    struct slot *slot = calloc(1, sizeof *slot);
    PyObject *capsule = slot ? PyCapsule_New(slot, SLOT, drop_slot) : PyErr_NoMemory();

    if (slot && capsule) {
        slot->made = made;
    } else {
        gpuev_event_free(made);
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
        if (kind & UNPOOLED) {
            free_dropped_slots();
            status = gpuev_event_new_recorded(&made, stream.handle, kind | stream.flags);
        } else {
            status = record_pooled(stream, kind, &made);
        }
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

gpuev_status mark_stream(struct stream stream, unsigned kind, gpuev_event **out)
{
    gpuev_status status = gpuev_stream_sync(stream.handle, stream.flags, 0);

    *out = NULL;
    if (status == GPUEV_OK && stream.handle != GPUEV_STREAM_HOST) {
        gpuev_state state = gpuev_probe((stream.flags & (GPUEV_CUDA | GPUEV_HIP)) | GPUEV_PASSIVE);

        /* With no GPU a record is free, and it is what fails under GPUEV_MODE=required. */
        if (state != GPUEV_STATE_READY && state != GPUEV_STATE_UNINITIALIZED)
            status = GPUEV_PENDING;
    }
    return status == GPUEV_PENDING ? record_pooled(stream, kind, out) : status;
}

static PyObject *mark(PyObject *module, PyObject *arguments)
{
    struct stream stream;
    gpuev_event *made;
    unsigned kind;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&I", parse_stream, &stream, &kind))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = mark_stream(stream, kind, &made);
    PyEval_RestoreThread(thread);
    return status == GPUEV_OK && made ? slot_with(made) : none_or_raise(status);
}

static PyObject *is_capturing(PyObject *module, PyObject *tuple)
{
    struct stream stream;

    (void)module;
    if (!parse_stream(tuple, &stream))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_stream_sync(stream.handle, stream.flags, 0);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(status == GPUEV_ERR_CAPTURED);
}

/* A record with bad flags fails, and sticks. So does a constructor for no device. */
static PyObject *spoil(PyObject *module, PyObject *capsule)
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
    free_dropped_slots();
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
                                 {"mark", mark, METH_VARARGS, NULL},
                                 {"is_capturing", is_capturing, METH_O, NULL},
                                 {"spoil", spoil, METH_O, NULL},
                                 {"ready", ready, METH_O, NULL},
                                 {"record_id", record_id, METH_O, NULL},
                                 {"create", create, METH_VARARGS, NULL},
                                 {"borrow", borrow, METH_VARARGS, NULL},
                                 {"export", export, METH_O, NULL},
                                 {"elapsed_ns", elapsed_ns, METH_VARARGS, NULL},
                                 {"hold", hold, METH_VARARGS, NULL},
                                 {"forget_pools", forget_pools, METH_NOARGS, NULL},
                                 {NULL, NULL, 0, NULL}};
