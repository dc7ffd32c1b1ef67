/* SPDX-License-Identifier: MIT */
/*
 * Turns the tests that were written for CUDA into tests of HIP: the raw calls of `cu` become HIP's,
 * and every gpuev call that can name a vendor names AMD.
 */
#ifndef ADAPTER_H
#define ADAPTER_H

#include "../support/call.h"
#include "../support/gpu.h"

#ifdef __cplusplus
extern "C" {
#endif

#define HIP_PLUGIN BUILD_DIR "/tests/hip/.libs/guest.so"

/* Any function of the runtime that gives an error code, called with these arguments or none. */
#define HIP(name, ...) UNDECLARED(hip_function(#name), __VA_ARGS__)
#define HIP_BARE(name) ((unsigned (*)(void))hip_function(#name))()
gpuev_fn hip_function(const char *name);

/* Opens the runtime and fills `cu`. False if there is none. */
bool hip_open(void);

/* Leaves the tests' kernel in the file that TEST_KERNEL names, unless it is there already. */
void hip_compile_kernel(void);

/* Why a test cannot apply to HIP, or NULL. */
const char *hip_obstacle(const char *test);

#ifdef __cplusplus
}
#endif

#ifndef HIP_UNADAPTED
#undef gpuev_event_new_recorded
#undef gpuev_stream_wait_stream
#undef gpuev_queue_add_stream
#undef gpuev_stream_sync
#undef gpuev_sync_begin
#define gpuev_probe(flags) gpuev_probe((flags) | GPUEV_HIP)
#define gpuev_probe_isolated(flags, timeout) gpuev_probe_isolated((flags) | GPUEV_HIP, timeout)
#define gpuev_available(flags) gpuev_available((flags) | GPUEV_HIP)
#define gpuev_describe(buf, size) gpuev_describe_for(GPUEV_HIP, buf, size)
#define gpuev_event_new(out, device, flags) gpuev_event_new(out, device, (flags) | GPUEV_HIP)
#define gpuev_event_new_recorded(out, stream, flags)                                               \
    gpuev_event_new_recorded(out, stream, (flags) | GPUEV_HIP)
#define gpuev_event_adopt(out, native, flags) gpuev_event_adopt(out, native, (flags) | GPUEV_HIP)
#define gpuev_event_borrow(out, native, flags) gpuev_event_borrow(out, native, (flags) | GPUEV_HIP)
#define gpuev_event_flags(event) (gpuev_event_flags(event) & ~GPUEV_HIP)
#define gpuev_stream_wait_stream(stream, other)                                                    \
    gpuev_stream_wait_stream_for(GPUEV_HIP, stream, other)
#define gpuev_stream_sync(stream, flags, timeout)                                                  \
    gpuev_stream_sync(stream, (flags) | GPUEV_HIP, timeout)
#define gpuev_device_sync(device, flags, timeout)                                                  \
    gpuev_device_sync(device, (flags) | GPUEV_HIP, timeout)
#define gpuev_native_sync(native, flags, timeout)                                                  \
    gpuev_native_sync(native, (flags) | GPUEV_HIP, timeout)
#define gpuev_sync_begin(out, stream, flags, timeout)                                              \
    gpuev_sync_begin(out, stream, (flags) | GPUEV_HIP, timeout)
#define gpuev_stream_wait_stream_for(flags, stream, other)                                         \
    gpuev_stream_wait_stream_for((flags) | GPUEV_HIP, stream, other)
#define gpuev_pool_new(out, flags) gpuev_pool_new(out, (flags) | GPUEV_HIP)
#define gpuev_queue_add_stream(queue, stream, flags, user)                                         \
    gpuev_queue_add_stream(queue, stream, (flags) | GPUEV_HIP, user)
#endif

#endif
