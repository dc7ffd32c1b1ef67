/* SPDX-License-Identifier: MIT */
/* For the tests that go through gpuev_hip.h, with nothing adapted. */
#ifndef TYPED_H
#define TYPED_H

#define HIP_UNADAPTED 1
#include "gpuev_hip.h"

#include "../support/harness.h"

typedef struct ihipStream_t *hipStream_t;
typedef struct ihipEvent_t *hipEvent_t;

static inline hipStream_t typed(const struct stream *stream)
{
    return (hipStream_t)stream->handle;
}

static inline int hip_version(void)
{
    return gpuev_driver_version_for(GPUEV_HIP);
}

#endif
