/* SPDX-License-Identifier: MIT */
/* The calls behind gpuev.Watchdog. A step's capsule keeps its watch's capsule, as its context. */
#include "watch.h"

#define WATCH "gpuev.Watchdog"
#define STEP "gpuev.Step"

/* A forked child has no native thread, and may have the lock as another thread left it. */
static bool lock_if_ours(struct watch *watch)
{
    if (watch->process != getpid())
        return false;
    pthread_mutex_lock(&watch->lock);
    return true;
}

/* Needs the GIL. Dropping a label can run any code, so that comes after the lock is let go. */
static void unlock_and_tidy(struct watch *watch)
{
    struct step *step = watch->spent;

    watch->spent = NULL;
    pthread_mutex_unlock(&watch->lock);
    for (struct step *next; step; step = next) {
        next = step->next;
        Py_DecRef(step->about);
        free(step->failure.text);
        free(step);
    }
}

static int parse_watch(PyObject *capsule, void *watch)
{
    return (*(struct watch **)watch = PyCapsule_GetPointer(capsule, WATCH)) != NULL;
}

static void destroy_watch(struct watch *watch)
{
    pthread_cond_destroy(&watch->changed);
    pthread_mutex_destroy(&watch->lock);
    free_pool_later(watch->pool);
    free(watch);
}

/* Nobody is left to take a report, and the native thread is ending or about to. */
static void close_watch(struct watch *watch)
{
    if (!lock_if_ours(watch))
        return;
    watch->stopped = true;
    unwatch_all_steps(watch);
    while (watch->reports)
        drop_report(watch, &watch->reports);
    pthread_cond_broadcast(&watch->changed);
    unlock_and_tidy(watch);
    pthread_join(watch->thread, NULL);
    destroy_watch(watch);
}

static void drop_watch(PyObject *capsule)
{
    close_watch(PyCapsule_GetPointer(capsule, WATCH));
}

static PyObject *new_watch(PyObject *module, PyObject *arguments)
{
    pthread_condattr_t monotonic;
    long long timeout_ns;
    int aborts;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "Lp", &timeout_ns, &aborts))
        return NULL;

    struct watch *watch = malloc(sizeof *watch);
    if (!watch)
        return PyErr_NoMemory();
    *watch = (struct watch){.process = getpid(), .timeout_ns = timeout_ns, .abort = aborts};
    watch->reports_end = &watch->reports;
    watch->looked_ns = now_ns();
    pthread_mutex_init(&watch->lock, NULL);
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&watch->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);

    gpuev_status status = gpuev_pool_new(&watch->pool, GPUEV_PASSIVE);
    int error = status == GPUEV_OK ? start_alarm(watch) : 0;
    if (status != GPUEV_OK || error) {
        destroy_watch(watch);
        return error ? PyErr_Format(PyExc_RuntimeError, "the watchdog cannot start its thread: %s",
                                    strerror(error))
                     : raise_last(status);
    }

    PyObject *capsule = PyCapsule_New(watch, WATCH, drop_watch);
    if (!capsule)
        close_watch(watch);
    return capsule;
}

static struct watch *watch_of(PyObject *step)
{
    return PyCapsule_GetPointer(PyCapsule_GetContext(step), WATCH);
}

/* A step that is dropped while open, as when Ctrl-C cuts its start or end short, is no hang. */
static void abandon_step(struct watch *watch, struct step *step)
{
    if (!lock_if_ours(watch))
        return;
    if (step->lane && step->ended == STILL_OPEN)
        unwatch_step(watch, step);
    release_step(watch, step);
    unlock_and_tidy(watch);
}

static void drop_step(PyObject *capsule)
{
    abandon_step(watch_of(capsule), PyCapsule_GetPointer(capsule, STEP));
    Py_DecRef(PyCapsule_GetContext(capsule));
}

static int parse_outer(PyObject *capsule, void *step)
{
    *(struct step **)step = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, STEP);
    return !PyErr_Occurred();
}

static PyObject *arm(PyObject *module, PyObject *arguments)
{
    unsigned long long key[2];
    PyObject *owner, *about;
    struct watch *watch;
    struct step *outer;
    const char *name, *thread;
    long long timeout_ns;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO&(KK)LyyO", &owner, parse_outer, &outer, &key[0], &key[1],
                          &timeout_ns, &name, &thread, &about) ||
        !parse_watch(owner, &watch))
        return NULL;

    size_t name_size = strlen(name) + 1, thread_size = strlen(thread) + 1;
    struct step *step = calloc(1, sizeof *step + name_size + thread_size);
    if (!step)
        return PyErr_NoMemory();
    memcpy(step->name, name, name_size);
    step->thread = memcpy(step->name + name_size, thread, thread_size);
    step->timeout_ns = timeout_ns;
    step->references = 1;

    bool ours = lock_if_ours(watch), open = ours && !watch->stopped;
    bool begun = open && begin_step(watch, step, outer, key);
    if (begun)
        Py_IncRef(step->about = about);
    if (ours)
        unlock_and_tidy(watch);
    if (!begun) {
        free(step);
        return open ? PyErr_NoMemory()
                    : PyErr_Format(PyExc_RuntimeError,
                                   "the watchdog is closed, or belongs to the parent process");
    }

    PyObject *capsule = PyCapsule_New(step, STEP, drop_step);
    if (!capsule) {
        abandon_step(watch, step);
        return NULL;
    }
    Py_IncRef(owner);
    PyCapsule_SetContext(capsule, owner);
    return capsule;
}

/*
 * A plain record, and no sync of the library's: the native thread then never touches the stream,
 * which the program is free to capture or destroy. An idle stream needs no record, and a capturing
 * one runs no work.
 */
static gpuev_status record_if_busy(struct watch *watch, struct stream stream, gpuev_event **out)
{
    gpuev_status status = gpuev_stream_sync(stream.handle, stream.flags, 0);

    if (status == GPUEV_PENDING) {
        if (!atomic_flag_test_and_set(&watch->has_recorded))
            free_what_was_dropped();
        status = gpuev_pool_record_for(stream.flags, watch->pool, stream.handle, out);
    }
    return status == GPUEV_ERR_CAPTURED ? GPUEV_OK : status;
}

/* The step stays open during its records, so one that stalls is watched too. */
static void record_and_end(struct watch *watch, struct step *step, const struct stream *streams,
                           size_t count)
{
    gpuev_event *events[MOST_STREAMS] = {NULL};
    gpuev_status status = GPUEV_OK;

    for (size_t i = 0; i < count && status == GPUEV_OK; i++)
        status = record_if_busy(watch, streams[i], &events[i]);

    bool ours = lock_if_ours(watch), watched = ours && step->lane && step->ended == STILL_OPEN;
    if (watched) {
        memcpy(step->events, events, sizeof events);
        memcpy(step->streams, streams, count * sizeof *streams);
        end_step(watch, step);
        if (status != GPUEV_OK)
            step->failure = last_failure(status);
    }
    if (ours)
        pthread_mutex_unlock(&watch->lock);
    for (size_t i = 0; i < count && !watched; i++)
        gpuev_event_free(events[i]);
}

static PyObject *end_block(PyObject *module, PyObject *arguments)
{
    struct stream streams[MOST_STREAMS];
    PyObject *capsule, *tuple;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "OO!", &capsule, &PyTuple_Type, &tuple))
        return NULL;

    struct step *step = PyCapsule_GetPointer(capsule, STEP);
    size_t count = (size_t)PyTuple_Size(tuple);
    if (!step)
        return NULL;
    if (count > MOST_STREAMS)
        return PyErr_Format(PyExc_ValueError, "a step has at most %d streams", MOST_STREAMS);
    for (size_t i = 0; i < count; i++)
        if (!parse_stream(PyTuple_GetItem(tuple, (Py_ssize_t)i), &streams[i]))
            return NULL;

    struct watch *watch = watch_of(capsule);
    PyThreadState *thread = PyEval_SaveThread();
    record_and_end(watch, step, streams, count);
    PyEval_RestoreThread(thread);
    return Py_BuildValue("");
}

/* The report that was taken last has been handled. Gives the next, or NULL after the stop. */
static struct report *await_report(struct watch *watch)
{
    if (watch->reports && watch->reports->taken) {
        watch->must_abort = watch->abort;
        if (!watch->abort)
            drop_report(watch, &watch->reports);
        pthread_cond_broadcast(&watch->changed);
    }
    while (watch->must_abort || (!watch->reports && !watch->stopped))
        pthread_cond_wait(&watch->changed, &watch->lock);
    return watch->reports;
}

/* Takes both. Gives the list, or NULL after a failure. */
static PyObject *appended(PyObject *list, PyObject *item)
{
    bool failed = !item || PyList_Append(list, item) != 0;

    Py_DecRef(item);
    if (failed)
        Py_DecRef(list);
    return failed ? NULL : list;
}

static PyObject *tuple_of_finding(const struct finding *finding)
{
    static const char *const late[] = {
        [LATE_WORK] = "work", [LATE_BLOCK] = "block", [LATE_QUEUED] = "queued"};
    PyObject *steps = PyList_New(0);

    for (size_t i = 0; steps && i < finding->depth; i++)
        steps = appended(steps, Py_BuildValue("O", finding->steps[i]->about));
    return Py_BuildValue("NdsO", steps, (double)finding->age_ns / 1e9, late[finding->late],
                         finding->last_finished ? finding->last_finished->about : Py_None);
}

static PyObject *list_of_findings(const struct report *report)
{
    PyObject *list = PyList_New(0);

    for (const struct finding *finding = report->findings; list && finding; finding = finding->next)
        list = appended(list, tuple_of_finding(finding));
    return list;
}

/* Only one thread calls this, and no other drops the first report. */
static PyObject *next_report(PyObject *module, PyObject *capsule)
{
    struct report *report = NULL;
    struct watch *watch;

    (void)module;
    if (!parse_watch(capsule, &watch))
        return NULL;

    PyThreadState *thread = PyEval_SaveThread();
    if (lock_if_ours(watch)) {
        report = await_report(watch);
        pthread_mutex_unlock(&watch->lock);
    }
    PyEval_RestoreThread(thread);
    if (lock_if_ours(watch)) {
        if (report)
            report->taken = true;
        unlock_and_tidy(watch);
    }
    if (!report)
        return Py_BuildValue("");

    const struct failure *failure = &report->cause->failure;
    PyObject *error = report->failed
                          ? new_error(failure->status, failure->driver_code, failure_text(report))
                          : Py_BuildValue("");
    return error ? Py_BuildValue("NN", error, list_of_findings(report)) : NULL;
}

static PyObject *last_unfinished(PyObject *module, PyObject *arguments)
{
    unsigned long long limit = STILL_OPEN - 1, last = 0;
    struct watch *watch;

    (void)module;
    if (!PyArg_ParseTuple(arguments, "O&|K", parse_watch, &watch, &limit))
        return NULL;
    if (lock_if_ours(watch)) {
        look_at_steps(watch);
        last = last_unfinished_end(watch, limit);
        unlock_and_tidy(watch);
    }
    return PyLong_FromUnsignedLongLong(last);
}

static PyObject *stop_watch(PyObject *module, PyObject *capsule)
{
    struct watch *watch;

    (void)module;
    if (!parse_watch(capsule, &watch))
        return NULL;
    if (lock_if_ours(watch)) {
        look_at_steps(watch);
        unwatch_all_steps(watch);
        watch->stopped = true;
        pthread_cond_broadcast(&watch->changed);
        unlock_and_tidy(watch);
    }
    return Py_BuildValue("");
}

PyMethodDef watchdog_functions[] = {{"new_watch", new_watch, METH_VARARGS, NULL},
                                    {"arm", arm, METH_VARARGS, NULL},
                                    {"end_step", end_block, METH_VARARGS, NULL},
                                    {"next_report", next_report, METH_O, NULL},
                                    {"last_unfinished", last_unfinished, METH_VARARGS, NULL},
                                    {"stop_watch", stop_watch, METH_O, NULL},
                                    {NULL, NULL, 0, NULL}};
