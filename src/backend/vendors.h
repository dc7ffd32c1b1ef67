/* SPDX-License-Identifier: MIT */
/* The vendors. Outside their folders, only this file and vendors.c name one. */
#ifndef GPUEV_VENDORS_H
#define GPUEV_VENDORS_H

#include "backend.h"

#define GPUEV__VENDOR_FLAGS (GPUEV_CUDA | GPUEV_HIP)
enum { GPUEV__BACKENDS = 2 };

/* A call that names no vendor is about the first. */
GPUEV__PRIVATE const struct gpuev__backend *const gpuev__backends[GPUEV__BACKENDS];

#endif
