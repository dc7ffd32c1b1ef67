/* SPDX-License-Identifier: MIT */
/* This compiles only if cudart/runtime.h, and the wrappers' parameters, agree with the toolkit. */
#include "../../cudart/runtime.h"

#include <cuda_runtime_api.h>
#include <type_traits>

#define SAME(ours, theirs) static_assert(int(ours) == int(theirs), #ours)
SAME(RT_SUCCESS, cudaSuccess);
SAME(RT_NOT_READY, cudaErrorNotReady);
SAME(RT_HOST_TO_HOST, cudaMemcpyHostToHost);
SAME(RT_HOST_TO_DEVICE, cudaMemcpyHostToDevice);
SAME(RT_DEVICE_TO_HOST, cudaMemcpyDeviceToHost);
SAME(RT_DEVICE_TO_DEVICE, cudaMemcpyDeviceToDevice);
SAME(RT_INFERRED, cudaMemcpyDefault);
SAME(RT_PAGEABLE, cudaMemoryTypeUnregistered);
SAME(RT_PINNED, cudaMemoryTypeHost);
SAME(RT_DEVICE, cudaMemoryTypeDevice);
SAME(RT_MANAGED, cudaMemoryTypeManaged);
SAME(RT_NOT_CAPTURING, cudaStreamCaptureStatusNone);
SAME(RT_CAPTURE_RELAXED, cudaStreamCaptureModeRelaxed);

SAME(sizeof(int), sizeof(cudaError_t));
SAME(sizeof(int), sizeof(cudaMemcpyKind));
SAME(sizeof(int), sizeof(cudaMemoryType));
SAME(sizeof(int), sizeof(cudaStreamCaptureStatus));
SAME(sizeof(int), sizeof(cudaStreamCaptureMode));
SAME(offsetof(rt_pointer_facts, memory), offsetof(cudaPointerAttributes, type));
static_assert(sizeof(rt_pointer_facts) >= sizeof(cudaPointerAttributes), "its size");
static_assert(alignof(rt_pointer_facts) >= alignof(cudaPointerAttributes), "its alignment");

#define TAKES(name, ...)                                                                           \
    static_assert(std::is_same<decltype(static_cast<cudaError_t (*)(__VA_ARGS__)>(name)),          \
                               cudaError_t (*)(__VA_ARGS__)>::value,                               \
                  #name)
using in = const void *;
using kind = cudaMemcpyKind;
TAKES(cudaStreamSynchronize, rt_stream);
TAKES(cudaEventSynchronize, rt_event);
TAKES(cudaMemcpy, void *, in, size_t, kind);
TAKES(cudaMemcpy2D, void *, size_t, in, size_t, size_t, size_t, kind);
TAKES(cudaMemcpyToSymbol, in, in, size_t, size_t, kind);
TAKES(cudaMemcpyFromSymbol, void *, in, size_t, size_t, kind);
TAKES(cudaMemcpyAsync, void *, in, size_t, kind, rt_stream);
TAKES(cudaMemcpy2DAsync, void *, size_t, in, size_t, size_t, size_t, kind, rt_stream);
TAKES(cudaMemcpyFromSymbolAsync, void *, in, size_t, size_t, kind, rt_stream);
TAKES(cudaGetSymbolSize, size_t *, in);
TAKES(cudaPointerGetAttributes, cudaPointerAttributes *, in);
TAKES(cudaStreamIsCapturing, rt_stream, cudaStreamCaptureStatus *);
