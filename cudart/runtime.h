/* SPDX-License-Identifier: MIT */
/*
 * As much of the CUDA runtime's binary interface as the wrappers use, so that they build with no
 * toolkit. tests/cudart/abi.cu holds it against the toolkit's headers.
 */
#ifndef GPUEV_CUDART_RUNTIME_H
#define GPUEV_CUDART_RUNTIME_H

#include <stddef.h>

typedef struct CUstream_st *rt_stream;
typedef struct CUevent_st *rt_event;

enum { RT_SUCCESS = 0, RT_NOT_READY = 600 };
enum { RT_HOST_TO_HOST, RT_HOST_TO_DEVICE, RT_DEVICE_TO_HOST, RT_DEVICE_TO_DEVICE, RT_INFERRED };
enum { RT_PAGEABLE, RT_PINNED, RT_DEVICE, RT_MANAGED };
enum { RT_NOT_CAPTURING = 0 };
enum { RT_CAPTURE_RELAXED = 2 };

/* The runtime fills 24 bytes in CUDA 11 and 12, and 88 in CUDA 13. */
struct rt_pointer_facts {
    int memory;
    long long rest[31];
};

#ifndef __CUDACC__
int cudaRuntimeGetVersion(int *version);
int cudaStreamQuery(rt_stream stream);
int cudaEventQuery(rt_event event);
int cudaStreamIsCapturing(rt_stream stream, int *capture);
int cudaThreadExchangeStreamCaptureMode(int *mode);
int cudaPointerGetAttributes(struct rt_pointer_facts *facts, const void *pointer);
int cudaGetSymbolSize(size_t *size, const void *symbol);
#endif

#endif
