/* SPDX-License-Identifier: MIT */
/* Sleeping, and learning how late sleeps end on this machine. */
#ifndef GPUEV_SLEEP_H
#define GPUEV_SLEEP_H

#include "../os/os.h"

/* Gives the time at which it woke. */
GPUEV__PRIVATE int64_t gpuev__sleep(struct gpuev__sleeper *sleeper, int64_t due_ns);

/* Three sleeps in four end less late than this. */
GPUEV__PRIVATE int64_t gpuev__oversleep_ns(void);

#endif
