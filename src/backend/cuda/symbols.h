/* SPDX-License-Identifier: MIT */
/* The part of the driver's ABI that gpuev uses. tests/cuda_h.c proves it against cuda.h. */
#ifndef GPUEV_SYMBOLS_H
#define GPUEV_SYMBOLS_H

#include "gpuev.h"

struct CUgreenCtx_st;
typedef unsigned gpuev__cu_code;
typedef struct CUctx_st *gpuev__cu_context;
typedef struct CUevent_st *gpuev__cu_event;
typedef struct CUstream_st *gpuev__cu_stream;

/* Passed by value, so the proof substitutes the driver's type, having compared the layouts. */
#ifndef GPUEV__IPC_HANDLE
#define GPUEV__IPC_HANDLE gpuev_ipc_handle
#endif

enum {
    GPUEV__CU_OLD_STUB = -1,
    GPUEV__CU_NO_MEMORY = 2,
    GPUEV__CU_NOT_INITIALIZED = 3,
    GPUEV__CU_STUB = 34,
    GPUEV__CU_NO_DEVICE = 100,
    GPUEV__CU_BAD_CONTEXT = 201,
    GPUEV__CU_BAD_HANDLE = 400,
    GPUEV__CU_PENDING = 600,
    GPUEV__CU_DEAD_CONTEXT = 709,
    GPUEV__CU_NOT_PERMITTED = 800,
    GPUEV__CU_UNSUPPORTED = 801,
    GPUEV__CU_CAPTURED_EVENT = 907,

    GPUEV__CU_EVENT_BLOCKING = 1,
    GPUEV__CU_EVENT_UNTIMED = 2,
    GPUEV__CU_EVENT_INTERPROCESS = 4,
    GPUEV__CU_EXTERNAL_NODE = 1, /* for a record and for a stream-wait */
    GPUEV__CU_STREAM_NON_BLOCKING = 1,
    GPUEV__CU_NOT_CAPTURING = 0,
    GPUEV__CU_MODE_RELAXED = 2,
    GPUEV__CU_IPC_EVENT_SUPPORTED = 125 /* a device's attribute */
};

/*
 * X(exported name, required, parameters). The names are exact: a "_v2" twin may take other
 * arguments, so guessing a suffix breaks the ABI.
 */
#define GPUEV__CU_SYMBOLS(X)                                                                       \
    X(cuInit, true, (unsigned))                                                                    \
    X(cuDriverGetVersion, true, (int *))                                                           \
    X(cuDeviceGetCount, true, (int *))                                                             \
    X(cuDeviceGet, true, (int *, int))                                                             \
    X(cuDevicePrimaryCtxRetain, true, (gpuev__cu_context *, int))                                  \
    X(cuDevicePrimaryCtxGetState, true, (int, unsigned *, int *))                                  \
    X(cuCtxGetCurrent, true, (gpuev__cu_context *))                                                \
    X(cuCtxPushCurrent_v2, true, (gpuev__cu_context))                                              \
    X(cuCtxPopCurrent_v2, true, (gpuev__cu_context *))                                             \
    X(cuEventCreate, true, (gpuev__cu_event *, unsigned))                                          \
    X(cuEventRecord, true, (gpuev__cu_event, gpuev__cu_stream))                                    \
    X(cuEventQuery, true, (gpuev__cu_event))                                                       \
    X(cuEventSynchronize, true, (gpuev__cu_event))                                                 \
    X(cuEventDestroy_v2, true, (gpuev__cu_event))                                                  \
    X(cuStreamWaitEvent, true, (gpuev__cu_stream, gpuev__cu_event, unsigned))                      \
    X(cuDevicePrimaryCtxRelease_v2, false, (int))                                                  \
    X(cuCtxGetId, false, (gpuev__cu_context, unsigned long long *))                                \
    X(cuCtxGetDevice, false, (int *))                                                              \
    X(cuStreamCreate, false, (gpuev__cu_stream *, unsigned))                                       \
    X(cuStreamDestroy_v2, false, (gpuev__cu_stream))                                               \
    X(cuStreamQuery, false, (gpuev__cu_stream))                                                    \
    X(cuStreamSynchronize, false, (gpuev__cu_stream))                                              \
    X(cuStreamGetFlags, false, (gpuev__cu_stream, unsigned *))                                     \
    X(cuCtxSynchronize, false, (void))                                                             \
    X(cuCtxRecordEvent, false, (gpuev__cu_context, gpuev__cu_event))                               \
    X(cuStreamGetCtx, false, (gpuev__cu_stream, gpuev__cu_context *))                              \
    X(cuStreamGetCtx_v2, false, (gpuev__cu_stream, gpuev__cu_context *, struct CUgreenCtx_st **))  \
    X(cuStreamGetId, false, (gpuev__cu_stream, unsigned long long *))                              \
    X(cuStreamIsCapturing, false, (gpuev__cu_stream, unsigned *))                                  \
    X(cuThreadExchangeStreamCaptureMode, false, (unsigned *))                                      \
    X(cuEventRecordWithFlags, false, (gpuev__cu_event, gpuev__cu_stream, unsigned))                \
    X(cuEventElapsedTime, false, (float *, gpuev__cu_event, gpuev__cu_event))                      \
    X(cuEventElapsedTime_v2, false, (float *, gpuev__cu_event, gpuev__cu_event))                   \
    X(cuIpcGetEventHandle, false, (GPUEV__IPC_HANDLE *, gpuev__cu_event))                          \
    X(cuIpcOpenEventHandle, false, (gpuev__cu_event *, GPUEV__IPC_HANDLE))                         \
    X(cuDeviceGetName, false, (char *, int, int))                                                  \
    X(cuDeviceGetAttribute, false, (int *, unsigned, int))                                         \
    X(cuGetErrorName, false, (gpuev__cu_code, const char **))

#endif
