/* SPDX-License-Identifier: MIT */
/* A plugin with the library inside, which syncs on HIP. */
#include "gpuev.h"

gpuev_status guest_sync(struct CUstream_st *stream, int64_t timeout_ns);

/* A null stream stands for the device. */
gpuev_status guest_sync(struct CUstream_st *stream, int64_t timeout_ns)
{
    return stream ? gpuev_stream_sync(stream, GPUEV_HIP, timeout_ns)
                  : gpuev_device_sync(0, GPUEV_HIP, timeout_ns);
}
