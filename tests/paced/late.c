/* SPDX-License-Identifier: MIT */
/* A plugin that asks for pacing only as it is being unloaded. */
#include "gpuev.h"

#include <stdlib.h>

__attribute__((destructor)) static void unload(void)
{
    if (gpuev_pace_driver(GPUEV_REQUIRE_GPU) != GPUEV_OK)
        abort();
}
