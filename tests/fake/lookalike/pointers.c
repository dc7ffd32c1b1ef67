/* SPDX-License-Identifier: MIT */
/* An imitation of a loader whose pointers have the names of the driver's functions. */
#include "../../support/driver_api.h"

#define POINTER(name, required, parameters) void (*(name))(void);
ALL_SYMBOLS(POINTER)
