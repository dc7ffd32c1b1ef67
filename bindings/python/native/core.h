/* SPDX-License-Identifier: MIT */
/*
 * gpuev._core: the library's calls, for the package above it. _core.pyi has the signatures.
 *
 * The module holds no Python object and takes no lock, so it serves any number of interpreters,
 * with a GIL or without. Any call that can stall in the driver lets go of the GIL.
 */
#ifndef CORE_H
#define CORE_H

/* The stable ABI is promised for calls, and not for macros such as Py_RETURN_NONE or for "z#". */
#include <pyconfig.h>
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x03090000
#endif
#include <Python.h>
#include <gpuev.h>

/* A stream, which Python passes as (handle, flags). The flags name its vendor and its device. */
struct stream {
    struct CUstream_st *handle;
    unsigned flags;
};

/* module.c. The first is a converter for "O&". The others raise gpuev.Error and give NULL. */
int parse_stream(PyObject *tuple, void *stream);
PyObject *raise_error(gpuev_status status, int driver_code, const char *text);
PyObject *raise_last(gpuev_status status); /* takes this thread's last error */

static inline PyObject *none_or_raise(gpuev_status status)
{
    return status == GPUEV_OK ? Py_BuildValue("") : raise_last(status);
}

/* event.c. A slot is a capsule that holds an event, and the first is a converter for one. */
int parse_event(PyObject *slot, void *event);

/*
 * Gives a recycled event for the work on a stream, or the null event if there is none. Needs no
 * GIL. On an idle stream it makes no record, so it cannot stall there, and it creates no context.
 */
gpuev_status mark_stream(struct stream stream, unsigned kind, gpuev_event **out);

/* Each table ends with an empty row. */
extern PyMethodDef event_functions[], wait_functions[], queue_functions[];

#endif
