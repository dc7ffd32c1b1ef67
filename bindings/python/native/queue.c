/* SPDX-License-Identifier: MIT */
/* The queue behind gpuev.finished(). None of its calls but the free can stall. */
#include "core.h"

#define QUEUE "gpuev.Queue"

static void free_queue(PyObject *capsule)
{
    gpuev_queue *queue = PyCapsule_GetPointer(capsule, QUEUE);
    PyThreadState *thread = PyEval_SaveThread();

    gpuev_queue_free(queue);
    PyEval_RestoreThread(thread);
}

static int parse_queue(PyObject *capsule, void *queue)
{
    return (*(gpuev_queue **)queue = PyCapsule_GetPointer(capsule, QUEUE)) != NULL;
}

static PyObject *new_queue(PyObject *module, PyObject *unused)
{
    gpuev_queue *queue;
    gpuev_status status = gpuev_queue_new(&queue);

    (void)module, (void)unused;
    if (status != GPUEV_OK)
        return raise_last(status);

    PyObject *capsule = PyCapsule_New(queue, QUEUE, free_queue);
    if (capsule)
        return Py_BuildValue("Ni", capsule, gpuev_queue_fd(queue));
    gpuev_queue_free(queue);
    return NULL;
}

static PyObject *add(PyObject *module, PyObject *arguments)
{
    gpuev_queue *queue;
    gpuev_event *event;
    Py_ssize_t key;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O&n", parse_queue, &queue, parse_event, &event, &key))
        return NULL;
    return none_or_raise(gpuev_queue_add(queue, event, (void *)key));
}

static PyObject *forget(PyObject *module, PyObject *arguments)
{
    gpuev_queue *queue;
    Py_ssize_t key;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&n", parse_queue, &queue, &key))
        return NULL;
    return PyLong_FromSize_t(gpuev_queue_forget(queue, (void *)key));
}

/* The loop calls this directly. An exception, such as Ctrl-C's, is raised after the last entry. */
static PyObject *drain(PyObject *module, PyObject *arguments)
{
    enum { BATCH = 64 };
    PyObject *deliver, *type = NULL, *value = NULL, *traceback = NULL;
    gpuev_completion done[BATCH];
    gpuev_queue *queue;
    size_t count = 0;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&O", parse_queue, &queue, &deliver))
        return NULL;

    gpuev_status status = gpuev_queue_drain(queue, done, BATCH, &count, 0);
    if (status < 0)
        return raise_last(status);
    for (size_t i = 0; i < count; i++) {
        PyObject *result = PyObject_CallFunction(deliver, "nii", (Py_ssize_t)done[i].user,
                                                 (int)done[i].status, done[i].driver_code);
        if (!result && !type)
            PyErr_Fetch(&type, &value, &traceback);
        PyErr_Clear();
        Py_DecRef(result);
    }
    PyErr_Restore(type, value, traceback);
    return type ? NULL : Py_BuildValue("");
}

PyMethodDef queue_functions[] = {{"new_queue", new_queue, METH_NOARGS, NULL},
                                 {"add", add, METH_VARARGS, NULL},
                                 {"forget", forget, METH_VARARGS, NULL},
                                 {"drain", drain, METH_VARARGS, NULL},
                                 {NULL, NULL, 0, NULL}};
