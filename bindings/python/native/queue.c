/* SPDX-License-Identifier: MIT */
/* The queue behind gpuev.finished(). None of its calls can stall, so they keep the GIL. */
#include "core.h"

struct queue {
    PyObject base;
    gpuev_queue *queue;
};

static PyObject *queue_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    struct queue *self = (struct queue *)PyType_GenericNew(type, arguments, keywords);
    gpuev_status status = self ? gpuev_queue_new(&self->queue) : GPUEV_OK;

    if (status == GPUEV_OK)
        return (PyObject *)self;
    Py_DECREF(self);
    return raise_last(status);
}

static PyObject *queue_fileno(struct queue *self, PyObject *unused)
{
    (void)unused;
    return PyLong_FromLong(gpuev_queue_fd(self->queue));
}

static PyObject *queue_add(struct queue *self, PyObject *arguments)
{
    struct event *event;
    Py_ssize_t key;

    if (!PyArg_ParseTuple(arguments, "O!n", event_type, &event, &key))
        return NULL;
    return none_or_raise(gpuev_queue_add(self->queue, event->event, (void *)key));
}

static PyObject *queue_forget(struct queue *self, PyObject *key)
{
    void *user = PyLong_AsVoidPtr(key);

    return PyErr_Occurred() ? NULL : PyLong_FromSize_t(gpuev_queue_forget(self->queue, user));
}

/* The loop calls this directly. An exception, such as Ctrl-C's, is raised after the last entry. */
static PyObject *queue_drain(struct queue *self, PyObject *deliver)
{
    enum { BATCH = 64 };
    gpuev_completion done[BATCH];
    size_t count = 0;
    gpuev_status status = gpuev_queue_drain(self->queue, done, BATCH, &count, 0);
    PyObject *type = NULL, *value = NULL, *traceback = NULL;

    if (status < 0)
        return raise_last(status);
    for (size_t i = 0; i < count; i++) {
        PyObject *result = PyObject_CallFunction(deliver, "nii", (Py_ssize_t)done[i].user,
                                                 (int)done[i].status, done[i].driver_code);
        if (!result && !type)
            PyErr_Fetch(&type, &value, &traceback);
        PyErr_Clear();
        Py_XDECREF(result);
    }
    PyErr_Restore(type, value, traceback);
    return type ? NULL : Py_BuildValue("");
}

static void queue_free(struct queue *self)
{
    PyThreadState *thread = PyEval_SaveThread();

    gpuev_queue_free(self->queue);
    PyEval_RestoreThread(thread);
    free_object(&self->base);
}

static PyMethodDef methods[] = {{"fileno", (PyCFunction)queue_fileno, METH_NOARGS, NULL},
                                {"add", (PyCFunction)queue_add, METH_VARARGS, NULL},
                                {"forget", (PyCFunction)queue_forget, METH_O, NULL},
                                {"drain", (PyCFunction)queue_drain, METH_O, NULL},
                                {NULL, NULL, 0, NULL}};

PyType_Spec queue_spec = {
    "gpuev._core.Queue", sizeof(struct queue), 0, Py_TPFLAGS_DEFAULT,
    (PyType_Slot[]){
        {Py_tp_new, queue_new}, {Py_tp_methods, methods}, {Py_tp_dealloc, queue_free}, {0, NULL}}};
