/* SPDX-License-Identifier: MIT */
#include "../support/harness.h"
