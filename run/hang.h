/* SPDX-License-Identifier: MIT */
/*
 * Naming a hang: the report on a wait that has lasted too long, and the abort. The injected library
 * and Python's extension both have this code.
 *
 * A report is written inside the driver, while other threads may hold any lock for ever. So it uses
 * neither malloc, stdio's streams, the GIL nor dladdr, and what it needs is looked up beforehand.
 */
#ifndef GPUEV_HANG_H
#define GPUEV_HANG_H

#include "run.h"

/* ---- hang.c ---- */

enum hang_action { HANG_WARN, HANG_ABORT };

/* Takes the action once a wait has lasted so long, or never for 0. It paces the driver. */
RUN_PRIVATE gpuev_status gpuev__run_on_hang(enum hang_action action, int64_t after_ns);

/* In five seconds this thread aborts, whatever it is doing and even if SIGABRT has a handler. */
RUN_PRIVATE void gpuev__run_abort_soon(void);

/* Writes the Python stack of every thread. It needs gpuev__run_find_python() beforehand. */
RUN_PRIVATE void gpuev__run_report_python_threads(void);

/* Writes a line to standard error. Gives false if that fails, or if it stays full for a second. */
RUN_PRIVATE bool gpuev__run_write_soon(char *line);

/* Writes a line of a report. After a failure, the rest of the report is dropped. */
struct hang_output {
    bool given_up;
};
RUN_PRIVATE void gpuev__run_tell(struct hang_output *output, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* ---- hang_native.c and hang_python.c. Only one thread at a time may tell a stack. ---- */

RUN_PRIVATE void gpuev__run_load_unwinder(void);

/* Leaves out the frames that the one with this return address has called. */
RUN_PRIVATE void gpuev__run_tell_native_stack(struct hang_output *output, const void *first);

/* This thread's stack, or if it is running no Python code, every thread's. */
RUN_PRIVATE void gpuev__run_tell_python_stack(struct hang_output *output);

/* ---- hang_frames.c ---- */

RUN_PRIVATE void gpuev__run_find_python(void);
RUN_PRIVATE bool gpuev__run_has_python(void);

/* These print to standard error: the caller's stack, and every thread's. They may crash. */
RUN_PRIVATE void gpuev__run_print_python_thread(void);
RUN_PRIVATE void gpuev__run_print_python_threads(void);

#endif
