/* SPDX-License-Identifier: MIT */
/* Compiles only if every prototype and constant that we declare agrees with the toolkit's. */

/* Has cuda.h declare each version of a call under its exported name. */
#define __CUDA_API_VERSION_INTERNAL 1
#include <cuda.h>

#define GPUEV__IPC_HANDLE CUipcEventHandle
#include "support/codes.h"
#include "support/driver_api.h"

#define SAME_TYPE(name, required, parameters)                                                      \
    _Static_assert(                                                                                \
        __builtin_types_compatible_p(__typeof__(&(name)), gpuev__cu_code(*) parameters), #name);
ALL_SYMBOLS(SAME_TYPE)

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
SAME(sizeof(gpuev_ipc_handle), sizeof(CUipcEventHandle));
SAME(_Alignof(gpuev_ipc_handle), _Alignof(CUipcEventHandle));
SAME(GPUEV_STREAM_LEGACY, CU_STREAM_LEGACY);
SAME(GPUEV_STREAM_PER_THREAD, CU_STREAM_PER_THREAD);
SAME(GPUEV__CU_NO_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME(GPUEV__CU_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME(GPUEV__CU_STUB, CUDA_ERROR_STUB_LIBRARY);
SAME(GPUEV__CU_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME(GPUEV__CU_BAD_CONTEXT, CUDA_ERROR_INVALID_CONTEXT);
SAME(GPUEV__CU_BAD_HANDLE, CUDA_ERROR_INVALID_HANDLE);
SAME(GPUEV__CU_PENDING, CUDA_ERROR_NOT_READY);
SAME(GPUEV__CU_DEAD_CONTEXT, CUDA_ERROR_CONTEXT_IS_DESTROYED);
SAME(GPUEV__CU_UNSUPPORTED, CUDA_ERROR_NOT_SUPPORTED);
SAME(GPUEV__CU_CAPTURED_EVENT, CUDA_ERROR_CAPTURED_EVENT);
SAME(GPUEV__CU_EVENT_BLOCKING, CU_EVENT_BLOCKING_SYNC);
SAME(GPUEV__CU_EVENT_UNTIMED, CU_EVENT_DISABLE_TIMING);
SAME(GPUEV__CU_EVENT_INTERPROCESS, CU_EVENT_INTERPROCESS);
SAME(GPUEV__CU_EXTERNAL_NODE, CU_EVENT_RECORD_EXTERNAL);
SAME(GPUEV__CU_EXTERNAL_NODE, CU_EVENT_WAIT_EXTERNAL);
SAME(GPUEV__CU_NOT_CAPTURING, CU_STREAM_CAPTURE_STATUS_NONE);
SAME(GPUEV__CU_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_RELAXED);
SAME(GPUEV__CU_IPC_EVENT_SUPPORTED, CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED);

#define SAME_CODE(name, code, status, words) SAME(code, CUDA_ERROR_##name);
KNOWN_CODES(SAME_CODE)
