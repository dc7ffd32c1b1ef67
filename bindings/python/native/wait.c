/* SPDX-License-Identifier: MIT */
/* Waiting without the GIL, in slices, so that signal handlers get their turn. */
#include "core.h"

#include <time.h>

enum { SLICE_NS = 50000000 };

struct list {
    gpuev_event **events;
    uint64_t *ids; /* of the records that the wait began with */
    size_t count;
};

static int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A slice covers the records that are current as it begins, which need not be the first ones. */
static bool any_replaced(const struct list *list, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        if (gpuev_event_record_id(list->events[i]) != list->ids[i])
            return true;
    return false;
}

static PyObject *wait_in_slices(const struct list *list, int64_t timeout_ns, bool any)
{
    int64_t began_ns = now_ns(), left_ns = timeout_ns;

    for (bool first = true;; first = false) {
        int64_t slice_ns = left_ns < SLICE_NS ? left_ns : SLICE_NS;
        size_t index = 0;

        PyThreadState *thread = PyEval_SaveThread();
        gpuev_status status = any ? gpuev_wait_any(list->events, list->count, slice_ns, &index)
                                  : gpuev_wait_all(list->events, list->count, slice_ns);
        PyEval_RestoreThread(thread);

        if (status < 0)
            return raise_last(status);
        if (status == GPUEV_OK && !first &&
            any_replaced(list, index, any ? index + 1 : list->count))
            return raise_error(GPUEV_ERR_SUPERSEDED, 0,
                               "the event was recorded again during the wait: use an event for "
                               "each piece of work");
        if (status == GPUEV_OK)
            return PyLong_FromSize_t(index);
        if (PyErr_CheckSignals() != 0)
            return NULL;
        if (slice_ns == left_ns)
            Py_RETURN_NONE;
        left_ns = timeout_ns - (now_ns() - began_ns);
        left_ns = left_ns > 0 ? left_ns : 0;
    }
}

PyObject *wait_for_events(PyObject *module, PyObject *arguments)
{
    PyObject *tuple, *result = NULL;
    long long timeout_ns;
    int any;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O!Lp", &PyTuple_Type, &tuple, &timeout_ns, &any))
        return NULL;

    size_t count = (size_t)PyTuple_Size(tuple);
    struct list list = {calloc(count + 1, sizeof(gpuev_event *)),
                        calloc(count + 1, sizeof(uint64_t)), 0};
    if (!list.events || !list.ids)
        PyErr_NoMemory();
    for (; list.events && list.ids && list.count < count; list.count++) {
        PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)list.count);

        if (!PyObject_TypeCheck(item, (PyTypeObject *)event_type)) {
            PyErr_SetString(PyExc_TypeError, "expected a gpuev.Event");
            break;
        }
        list.events[list.count] = ((struct event *)item)->event;
        list.ids[list.count] = gpuev_event_record_id(list.events[list.count]);
    }
    if (!PyErr_Occurred())
        result = wait_in_slices(&list, timeout_ns, any);
    free(list.events);
    free(list.ids);
    return result;
}
