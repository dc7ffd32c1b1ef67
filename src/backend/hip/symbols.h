/* SPDX-License-Identifier: MIT */
/* The part of HIP's ABI that gpuev uses. tests/hip/hip_h.cpp checks it against AMD's headers. */
#ifndef GPUEV_HIP_SYMBOLS_H
#define GPUEV_HIP_SYMBOLS_H

#include "gpuev.h"

/* The proof substitutes AMD's enumerations, having compared the sizes. */
#ifndef GPUEV__HIP_TYPES
typedef unsigned gpuev__hip_code, gpuev__hip_capture_status, gpuev__hip_capture_mode;
typedef unsigned gpuev__hsa_code, gpuev__hsa_system_question, gpuev__hsa_agent_question;
typedef struct {
    uint64_t handle;
} gpuev__hsa_agent;
typedef gpuev_ipc_handle gpuev__hip_ipc_handle;
#endif
typedef struct ihipEvent_t *gpuev__hip_event;
typedef struct ihipStream_t *gpuev__hip_stream;

enum {
    GPUEV__HIP_NO_DEVICE = 100,
    GPUEV__HIP_BAD_DEVICE = 101,
    GPUEV__HIP_BAD_HANDLE = 400,
    GPUEV__HIP_PENDING = 600,
    GPUEV__HIP_NOT_IN_CAPTURE = 900,

    GPUEV__HIP_EVENT_UNTIMED = 2,
    GPUEV__HIP_EVENT_INTERPROCESS = 4,
    GPUEV__HIP_STREAM_NON_BLOCKING = 1,
    GPUEV__HIP_LOW_PRIORITY = 1,
    GPUEV__HIP_NOT_CAPTURING = 0,
    GPUEV__HIP_MODE_RELAXED = 2,

    GPUEV__HSA_STOP = 1,             /* from a callback */
    GPUEV__HSA_MAJOR_VERSION = 0,    /* of the system */
    GPUEV__HSA_DEVICE_TYPE = 17,     /* of an agent */
    GPUEV__HSA_FREE_MEMORY = 0xa015, /* likewise */
    GPUEV__HSA_GPU = 1
};

/* X(exported name, result, parameters). All are required. HSA is the layer that HIP is built on. */
#define GPUEV__HIP_SYMBOLS(X)                                                                      \
    X(hipInit, gpuev__hip_code, (unsigned))                                                        \
    X(hipRuntimeGetVersion, gpuev__hip_code, (int *))                                              \
    X(hipGetDeviceCount, gpuev__hip_code, (int *))                                                 \
    X(hipDeviceGetName, gpuev__hip_code, (char *, int, int))                                       \
    X(hipGetDevice, gpuev__hip_code, (int *))                                                      \
    X(hipSetDevice, gpuev__hip_code, (int))                                                        \
    X(hipGetStreamDeviceId, int, (gpuev__hip_stream))                                              \
    X(hipEventCreateWithFlags, gpuev__hip_code, (gpuev__hip_event *, unsigned))                    \
    X(hipEventRecord, gpuev__hip_code, (gpuev__hip_event, gpuev__hip_stream))                      \
    X(hipEventQuery, gpuev__hip_code, (gpuev__hip_event))                                          \
    X(hipEventSynchronize, gpuev__hip_code, (gpuev__hip_event))                                    \
    X(hipEventDestroy, gpuev__hip_code, (gpuev__hip_event))                                        \
    X(hipEventElapsedTime, gpuev__hip_code, (float *, gpuev__hip_event, gpuev__hip_event))         \
    X(hipIpcGetEventHandle, gpuev__hip_code, (gpuev__hip_ipc_handle *, gpuev__hip_event))          \
    X(hipStreamCreateWithPriority, gpuev__hip_code, (gpuev__hip_stream *, unsigned, int))          \
    X(hipStreamDestroy, gpuev__hip_code, (gpuev__hip_stream))                                      \
    X(hipStreamQuery, gpuev__hip_code, (gpuev__hip_stream))                                        \
    X(hipStreamSynchronize, gpuev__hip_code, (gpuev__hip_stream))                                  \
    X(hipStreamGetFlags, gpuev__hip_code, (gpuev__hip_stream, unsigned *))                         \
    X(hipDeviceSynchronize, gpuev__hip_code, (void))                                               \
    X(hipStreamWaitEvent, gpuev__hip_code, (gpuev__hip_stream, gpuev__hip_event, unsigned))        \
    X(hipStreamIsCapturing, gpuev__hip_code, (gpuev__hip_stream, gpuev__hip_capture_status *))     \
    X(hipThreadExchangeStreamCaptureMode, gpuev__hip_code, (gpuev__hip_capture_mode *))            \
    X(hipPeekAtLastError, gpuev__hip_code, (void))                                                 \
    X(hipGetLastError, gpuev__hip_code, (void))                                                    \
    X(hipGetErrorName, const char *, (gpuev__hip_code))                                            \
    X(hsa_init, gpuev__hsa_code, (void))                                                           \
    X(hsa_system_get_info, gpuev__hsa_code, (gpuev__hsa_system_question, void *))                  \
    X(hsa_iterate_agents, gpuev__hsa_code, (gpuev__hsa_code(*)(gpuev__hsa_agent, void *), void *)) \
    X(hsa_amd_memory_lock, gpuev__hsa_code, (void *, size_t, gpuev__hsa_agent *, int, void **))    \
    X(hsa_amd_memory_unlock, gpuev__hsa_code, (void *))                                            \
    X(hsa_agent_get_info, gpuev__hsa_code, (gpuev__hsa_agent, gpuev__hsa_agent_question, void *))

#endif
