/* SPDX-License-Identifier: MIT */
/* gpuev._core: the library's calls as they are. _core.pyi has the signatures. */
#ifndef CORE_H
#define CORE_H

#define Py_LIMITED_API 0x03090000
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <gpuev.h>

/* Once `event` is real it stays the same, so a call that has let go of the GIL can rely on it. */
struct event {
    PyObject base;
    gpuev_event *event;
    bool real;
};

extern PyObject *event_type;
extern PyType_Spec event_spec, queue_spec;

PyObject *wait_for_events(PyObject *module, PyObject *arguments);
PyObject *forget_pools(PyObject *module, PyObject *unused);

/* Both raise gpuev.Error and give NULL. The second takes this thread's last error. */
PyObject *raise_error(gpuev_status status, int driver_code, const char *text);
PyObject *raise_last(gpuev_status status);

static inline PyObject *none_or_raise(gpuev_status status)
{
    return status == GPUEV_OK ? Py_BuildValue("") : raise_last(status);
}

void free_object(PyObject *self);

/* A stream, as Python passes it: (handle, device, GPUEV_HIP or 0). */
struct stream {
    struct CUstream_st *handle;
    int device;
    unsigned vendor;
    enum { STAYED, PUSHED, SWITCHED, STUCK } moved;
    int earlier_device;
};

int parse_stream(PyObject *tuple, struct stream *stream);

/* Between these, a default stream is that of `device`. Neither needs the GIL. */
gpuev_status enter_device(struct stream *stream);
void leave_device(const struct stream *stream);

/* As none_or_raise(), for a status that may be enter_device()'s. */
PyObject *outcome_on(const struct stream *stream, gpuev_status status);

#endif
