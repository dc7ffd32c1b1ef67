/* SPDX-License-Identifier: MIT */
/* Another tool's injected library. Its result is 1, or 0 if TOOL_FAILS is set. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

int InitializeInjection(void);

int InitializeInjection(void)
{
    fputs("the tool has started\n", stderr);
    errno = ENOTTY;
    return !getenv("TOOL_FAILS");
}
