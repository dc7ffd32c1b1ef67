/* SPDX-License-Identifier: MIT */
/* Waiting. Taking the GIL back can cost milliseconds, so the syncs and the wait share a release. */
#include "core.h"

struct part {
    bool is_stream;
    struct stream stream;
};

/* Gives the signal handlers their turn, and stops the wait if one raises. */
static bool handler_raised(void *thread)
{
    PyEval_RestoreThread(*(PyThreadState **)thread);

    bool raised = PyErr_CheckSignals() != 0;
    *(PyThreadState **)thread = PyEval_SaveThread();
    return raised;
}

static int64_t time_left_ns(int64_t timeout_ns, int64_t began_ns)
{
    int64_t spent_ns = now_ns() - began_ns;

    return timeout_ns < 0 ? timeout_ns : timeout_ns > spent_ns ? timeout_ns - spent_ns : 0;
}

static PyObject *begin_and_wait(struct part *parts, gpuev_event **events, size_t count,
                                int64_t timeout_ns, bool any, unsigned kind)
{
    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = GPUEV_OK;
    int64_t began_ns = now_ns();
    size_t index = 0;

    for (size_t i = 0; i < count && status == GPUEV_OK; i++)
        if (parts[i].is_stream)
            status = gpuev_sync_begin(&events[i], parts[i].stream.handle,
                                      parts[i].stream.flags | kind, timeout_ns);
    if (status == GPUEV_OK)
        status = gpuev_wait_interruptible(events, count, time_left_ns(timeout_ns, began_ns),
                                          any ? &index : NULL, handler_raised, &thread);
    /* The sync of a whole device flushes device printf. */
    for (size_t i = 0; i < count && status == GPUEV_OK && !any; i++)
        if (parts[i].is_stream && (parts[i].stream.flags & GPUEV_WHOLE_DEVICE))
            status = gpuev_event_sync(events[i]);
    for (size_t i = 0; i < count; i++)
        if (parts[i].is_stream)
            gpuev_event_free(events[i]);
    PyEval_RestoreThread(thread);

    if (PyErr_Occurred())
        return NULL;
    if (status == GPUEV_PENDING)
        return Py_BuildValue("");
    return status == GPUEV_OK ? PyLong_FromSize_t(index) : raise_last(status);
}

static PyObject *wait_for_parts(PyObject *module, PyObject *arguments)
{
    PyObject *tuple, *result = NULL;
    long long timeout_ns;
    unsigned kind;
    int any;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O!LpI", &PyTuple_Type, &tuple, &timeout_ns, &any, &kind))
        return NULL;

    size_t count = (size_t)PyTuple_Size(tuple);
    struct part *parts = calloc(count + 1, sizeof *parts);
    gpuev_event **events = calloc(count + 1, sizeof(gpuev_event *));
    bool parsed = (parts && events) || PyErr_NoMemory();
    for (size_t i = 0; parts && events && parsed && i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, (Py_ssize_t)i);

        parts[i].is_stream = PyTuple_Check(item);
        parsed = parts[i].is_stream ? parse_stream(item, &parts[i].stream)
                                    : parse_event(item, &events[i]);
    }
    if (parts && events && parsed)
        result = begin_and_wait(parts, events, count, timeout_ns, any, kind);
    free(parts);
    free(events);
    return result;
}

PyMethodDef wait_functions[] = {{"wait", wait_for_parts, METH_VARARGS, NULL},
                                {NULL, NULL, 0, NULL}};
