/* SPDX-License-Identifier: MIT */
/* The library again, with its one backend known to the compiler: what the seam is measured by. */
#define GPUEV_EMBED 1
#define GPUEV__BACKEND_OF(event) (&gpuev__cuda)
#include "../src/gpuev.c" /* NOLINT(bugprone-suspicious-include) */

#include "seamless.h"

const struct event_calls seamless_calls = {gpuev_event_new, gpuev_event_record, gpuev_event_query};
