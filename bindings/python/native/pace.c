/* SPDX-License-Identifier: MIT */
/* The paced driver, and its alarms. */
#include "core.h"

#include "../core/run/hang.h"

static PyObject *pace_driver(PyObject *module, PyObject *arguments)
{
    unsigned flags;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "I", &flags))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev_pace_driver(flags);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

static PyObject *on_hang(PyObject *module, PyObject *arguments)
{
    long long after_ns;
    int aborts;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "pL", &aborts, &after_ns))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_status status = gpuev__run_on_hang(aborts ? HANG_ABORT : HANG_WARN, after_ns);
    PyEval_RestoreThread(thread);
    return none_or_raise(status);
}

PyMethodDef pace_functions[] = {{"pace_driver", pace_driver, METH_VARARGS, NULL},
                                {"on_hang", on_hang, METH_VARARGS, NULL},
                                {NULL, NULL, 0, NULL}};
