/* SPDX-License-Identifier: MIT */
#include "vendors.h"

#include "cuda/cuda_backend.h"
#include "hip/hip_backend.h"

const struct gpuev__backend *const gpuev__backends[GPUEV__BACKENDS] = {&gpuev__cuda, &gpuev__hip};
