/* SPDX-License-Identifier: MIT */
/* GPUEV_MODE, and the variable that names a vendor's library. */
#ifndef GPUEV_SETTINGS_H
#define GPUEV_SETTINGS_H

#include "backend.h"

struct gpuev__settings {
    atomic_bool known; /* publishes the rest */
    bool off;
    bool required;
    char file[4096];   /* or empty */
    char problem[160]; /* what makes no sense, or empty */
};

/* Reads the environment into `settings` at the first call. The result never changes. */
GPUEV__PRIVATE const struct gpuev__settings *gpuev__read_settings(struct gpuev__settings *settings,
                                                                  const char *file_variable);

#endif
