/* SPDX-License-Identifier: MIT */
#include "error.h"

#include <stdarg.h>
#include <stdio.h>

/* Plain thread-local storage: a key would need a destructor, which outlives an unloaded plugin. */
_Thread_local struct gpuev__error gpuev__last_error;

void gpuev__set_error(int code, const char *format, ...)
{
    va_list arguments;

    gpuev__last_error.code = code;
    gpuev__last_error.author = NULL;
    va_start(arguments, format);
    vsnprintf(gpuev__last_error.text, sizeof gpuev__last_error.text, format, arguments);
    va_end(arguments);
}

void gpuev__set_reason(struct gpuev__reason *reason, const char *remedy, const char *cause, ...)
{
    va_list arguments;

    snprintf(reason->remedy, sizeof reason->remedy, "%s", remedy);
    va_start(arguments, cause);
    vsnprintf(reason->cause, sizeof reason->cause, cause, arguments);
    va_end(arguments);
}

const char *gpuev_last_error(void)
{
    return gpuev__last_error.text;
}

int gpuev_last_driver_code(void)
{
    return gpuev__last_error.code;
}
