/* SPDX-License-Identifier: MIT */
#include "cuda_backend.h"

struct gpuev__cu_functions gpuev__cu;
struct gpuev__driver gpuev__cu_driver;
