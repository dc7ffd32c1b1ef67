/* SPDX-License-Identifier: MIT */
/* The module: errors, probes and constants. */
#include "core.h"

static PyObject *error_type;

/* A path in a sentence may hold any bytes. */
static PyObject *decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *raise_error(gpuev_status status, int driver_code, const char *text)
{
    PyObject *error =
        PyObject_CallFunction(error_type, "Nii", decode(text), (int)status, driver_code);

    if (error)
        PyErr_SetObject(error_type, error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *raise_last(gpuev_status status)
{
    return raise_error(status, gpuev_last_driver_code(), gpuev_last_error());
}

void free_object(PyObject *self)
{
    PyTypeObject *type = Py_TYPE(self);

    ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(type);
}

static PyObject *probe(PyObject *module, PyObject *arguments)
{
    char text[2048];
    unsigned flags;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "I", &flags))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    int devices = gpuev_device_count(flags);
    gpuev_describe_for(flags & GPUEV_HIP, text, sizeof text);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("iN", devices, decode(text));
}

static PyMethodDef functions[] = {{"probe", probe, METH_VARARGS, NULL},
                                  {"wait", wait_for_events, METH_VARARGS, NULL},
                                  {"forget_pools", forget_pools, METH_NOARGS, NULL},
                                  {NULL, NULL, 0, NULL}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpuev._core", .m_size = -1,
                                 .m_methods = functions};

#define CONSTANT(name) PyModule_AddIntConstant(module, #name, GPUEV_##name)

PyMODINIT_FUNC PyInit__core(void)
{
    PyObject *errors = PyImport_ImportModule("gpuev._errors");

    error_type = errors ? PyObject_GetAttrString(errors, "Error") : NULL;
    Py_XDECREF(errors);
    event_type = error_type ? PyType_FromSpec(&event_spec) : NULL;

    PyObject *queue_type = event_type ? PyType_FromSpec(&queue_spec) : NULL;
    PyObject *module = queue_type ? PyModule_Create(&definition) : NULL;
    if (module &&
        (PyObject_SetAttrString(module, "Event", event_type) ||
         PyObject_SetAttrString(module, "Queue", queue_type) ||
         PyModule_AddStringConstant(module, "VERSION", gpuev_version()) || CONSTANT(TIMING) ||
         CONSTANT(INTERPROCESS) || CONSTANT(PASSIVE) || CONSTANT(FRUGAL) || CONSTANT(HOST_CLOCK) ||
         CONSTANT(HIP) || CONSTANT(DEVICE_CURRENT)))
        Py_CLEAR(module);
    Py_XDECREF(queue_type);
    return module;
}
