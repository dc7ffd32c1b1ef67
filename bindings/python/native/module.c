/* SPDX-License-Identifier: MIT */
/* The module: errors, probes and constants. */
#include "core.h"

/* A path in a sentence may hold any bytes. */
static PyObject *decode(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

/* The class is looked up each time, since each interpreter has its own. */
PyObject *new_error(gpuev_status status, int driver_code, const char *text)
{
    PyObject *sentence = decode(text);
    PyObject *errors = sentence ? PyImport_ImportModule("gpuev._errors") : NULL;
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "Error", "Oii", sentence, (int)status, driver_code)
               : NULL;

    Py_DecRef(errors);
    Py_DecRef(sentence);
    return error;
}

PyObject *raise_error(gpuev_status status, int driver_code, const char *text)
{
    PyObject *error = new_error(status, driver_code, text);

    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_DecRef(error);
    return NULL;
}

PyObject *raise_last(gpuev_status status)
{
    return raise_error(status, gpuev_last_driver_code(), gpuev_last_error());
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
    gpuev_describe_for(flags & (GPUEV_CUDA | GPUEV_HIP), text, sizeof text);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("iN", devices, decode(text));
}

static PyObject *probe_isolated(PyObject *module, PyObject *arguments)
{
    long long timeout_ns;
    unsigned flags;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "IL", &flags, &timeout_ns))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    gpuev_state state = gpuev_probe_isolated(flags, timeout_ns);
    PyEval_RestoreThread(thread);
    return PyBool_FromLong(state == GPUEV_STATE_READY);
}

/* The count of devices, or 0 if the program has not initialised the driver. */
static PyObject *devices_in_use(PyObject *module, PyObject *vendor)
{
    unsigned flags = (unsigned)PyLong_AsUnsignedLongMask(vendor);

    (void)module;
    return PyErr_Occurred() ? NULL : PyLong_FromLong(gpuev_device_count(flags | GPUEV_PASSIVE));
}

static PyObject *in_main_interpreter(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return PyBool_FromLong(PyInterpreterState_GetID(PyInterpreterState_Get()) == 0);
}

static PyObject *last_error(PyObject *module, PyObject *unused)
{
    (void)module, (void)unused;
    return decode(gpuev_last_error());
}

static PyMethodDef functions[] = {{"probe", probe, METH_VARARGS, NULL},
                                  {"devices_in_use", devices_in_use, METH_O, NULL},
                                  {"probe_isolated", probe_isolated, METH_VARARGS, NULL},
                                  {"in_main_interpreter", in_main_interpreter, METH_NOARGS, NULL},
                                  {"last_error", last_error, METH_NOARGS, NULL},
                                  {NULL, NULL, 0, NULL}};

#define CONSTANT(name) PyModule_AddIntConstant(module, #name, GPUEV_##name)

static int fill_module(PyObject *module)
{
    return -(PyModule_AddFunctions(module, stream_functions) ||
             PyModule_AddFunctions(module, event_functions) ||
             PyModule_AddFunctions(module, watchdog_functions) ||
             PyModule_AddFunctions(module, wait_functions) ||
             PyModule_AddFunctions(module, queue_functions) ||
             PyModule_AddFunctions(module, pace_functions) ||
             PyModule_AddStringConstant(module, "VERSION", gpuev_version()) || CONSTANT(TIMING) ||
             CONSTANT(INTERPROCESS) || CONSTANT(EXTERNAL) || CONSTANT(PASSIVE) || CONSTANT(RETRY) ||
             CONSTANT(FRUGAL) || CONSTANT(HOST_CLOCK) || CONSTANT(CUDA) || CONSTANT(HIP) ||
             CONSTANT(DEVICE_CURRENT) || CONSTANT(WHOLE_DEVICE));
}

/* Python 3.12 brought this slot, by which an interpreter with a GIL of its own may import us. */
enum { MULTIPLE_INTERPRETERS = 3, EACH_WITH_ITS_OWN_GIL = 2 };

static PyModuleDef_Slot slots[] = {{MULTIPLE_INTERPRETERS, (void *)EACH_WITH_ITS_OWN_GIL},
#ifdef Py_GIL_DISABLED
                                   {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
                                   {Py_mod_exec, (void *)fill_module},
                                   {0, NULL}};

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef recent = {PyModuleDef_HEAD_INIT, "gpuev._core", .m_methods = functions,
                                 .m_slots = slots};
    static PyModuleDef old = {PyModuleDef_HEAD_INIT, "gpuev._core", .m_methods = functions,
                              .m_slots = slots + 1};

    return PyModuleDef_Init(strtol(Py_GetVersion() + strlen("3."), NULL, 10) >= 12 ? &recent
                                                                                   : &old);
}
