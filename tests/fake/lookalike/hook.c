/* SPDX-License-Identifier: MIT */
/* An imitation of a tracer that hooks two of the driver's calls, and has no driver behind it. */
#include <stdlib.h>

unsigned cuInit(unsigned flags)
{
    (void)flags;
    abort();
}

unsigned cuDriverGetVersion(const int *version)
{
    (void)version;
    abort();
}
