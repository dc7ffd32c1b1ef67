/* SPDX-License-Identifier: MIT */
/*
 * gpuev._core: the library's calls, for the package above it. _core.pyi has the signatures.
 *
 * The module keeps no Python object of its own, so it serves any number of interpreters, with a GIL
 * or without. Any call that can stall in the driver lets go of the GIL.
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
#include <time.h>

#define SECOND_NS INT64_C(1000000000)

static inline int64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

/* A stream, which Python passes as (handle, flags). The flags name its vendor and its device. */
struct stream {
    struct CUstream_st *handle;
    unsigned flags;
};

/* stream.c. This is a converter for "O&". */
int parse_stream(PyObject *tuple, void *stream);

/* module.c. An error is a gpuev.Error, and the two that raise one give NULL. */
PyObject *new_error(gpuev_status status, int driver_code, const char *text);
PyObject *raise_error(gpuev_status status, int driver_code, const char *text);
PyObject *raise_last(gpuev_status status); /* takes this thread's last error */

static inline PyObject *none_or_raise(gpuev_status status)
{
    return status == GPUEV_OK ? Py_BuildValue("") : raise_last(status);
}

/* event.c. A slot is a capsule that holds an event, and the first is a converter for one. */
int parse_event(PyObject *slot, void *event);

/* Takes an event whose free cannot stall, even if it fails. */
PyObject *slot_with(gpuev_event *event);

/* A free can stall, so it is left to the next thread that is about to make a native event. */
void free_pool_later(gpuev_pool *pool);
void free_what_was_dropped(void);

/* Each table ends with an empty row. */
extern PyMethodDef stream_functions[], event_functions[], wait_functions[], queue_functions[],
    watchdog_functions[], pace_functions[];

#endif
