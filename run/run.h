/* SPDX-License-Identifier: MIT */
/* What gpuev-run, the library that it injects and gpuev-cudart share. It comes before any header.
 */
#ifndef GPUEV_RUN_H
#define GPUEV_RUN_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif

#include <gpuev.h>

/* The options: a name for the code, the launcher's word, the variable it sets, and its help. */
#define RUN_OPTIONS(X)                                                                             \
    X(FRUGAL, "--frugal", "GPUEV_FRUGAL", "use less CPU time, and let the waits end later")        \
    X(REPORT, "--report", "GPUEV_REPORT", "have each process that used CUDA print a line at exit")

/* Likewise, the options that take a number of seconds. Their names are those of hang.h. */
#define RUN_TIMES(X)                                                                               \
    X(HANG_WARN, "--warn-after", "GPUEV_WARN_AFTER", "report a wait that has lasted so long")      \
    X(HANG_ABORT, "--abort-after", "GPUEV_ABORT_AFTER", "report such a wait, and abort its process")

/* The driver loads one library. If another tool had that place, this variable has its path. */
#define OTHER_TOOL_VARIABLE "GPUEV_NEXT_INJECTION"

/* These names end up inside other people's libraries, which must not export them. */
#define RUN_PRIVATE __attribute__((visibility("hidden")))

/* Writes one line of plain text to standard error. A failure is ignored, and raises no signal. */
RUN_PRIVATE void gpuev__run_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, to any file. It replaces the line's control characters. Gives 0 or an errno. */
RUN_PRIVATE int gpuev__run_write_line(int file, char *line);

/* Takes digits with at most one point, and gives false for anything else. */
RUN_PRIVATE bool gpuev__run_parse_seconds(const char *text, int64_t *ns);

/*
 * Paces the driver as the variables say. Gives true if there will be something to print at exit,
 * where the function then decides whether this process does.
 */
RUN_PRIVATE bool gpuev__run_pace(bool (*used_cuda)(void));

/* Keeps this copy of the code in memory until the process exits. */
RUN_PRIVATE void gpuev__run_stay_loaded(void);

/* Of all the copies in a process, these are true for the ones that were loaded first and last. */
RUN_PRIVATE bool gpuev__run_is_first_copy(void);
RUN_PRIVATE bool gpuev__run_is_last_copy(void);

#endif
