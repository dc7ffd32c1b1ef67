/* SPDX-License-Identifier: MIT */
/* The driver calls that the tests and the benchmark need beyond the library's own. */
#ifndef DRIVER_API_H
#define DRIVER_API_H

#include "../../src/backend/cuda/symbols.h"

struct CUmod_st;
struct CUfunc_st;
struct CUgraph_st;
struct CUgraphNode_st;
struct CUgraphExec_st;
struct CUgreenCtx_st;
struct CUdevResource_st;
struct CUdevResourceDesc_st;

#define TEST_SYMBOLS(X)                                                                            \
    X(cuCtxSetCurrent, true, (gpuev__cu_context))                                                  \
    X(cuCtxCreate_v2, true, (gpuev__cu_context *, unsigned, int))                                  \
    X(cuCtxDestroy_v2, true, (gpuev__cu_context))                                                  \
    X(cuDevicePrimaryCtxReset_v2, true, (int))                                                     \
    X(cuModuleLoadData, true, (struct CUmod_st **, const void *))                                  \
    X(cuModuleGetFunction, true, (struct CUfunc_st **, struct CUmod_st *, const char *))           \
    X(cuLaunchKernel, true,                                                                        \
      (struct CUfunc_st *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
       gpuev__cu_stream, void **, void **))                                                        \
    X(cuLaunchHostFunc, true, (gpuev__cu_stream, void (*)(void *), void *))                        \
    X(cuMemHostAlloc, true, (void **, size_t, unsigned))                                           \
    X(cuMemAlloc_v2, true, (unsigned long long *, size_t))                                         \
    X(cuMemFree_v2, true, (unsigned long long))                                                    \
    X(cuMemFreeHost, true, (void *))                                                               \
    X(cuMemcpyDtoHAsync_v2, true, (void *, unsigned long long, size_t, gpuev__cu_stream))          \
    X(cuMemcpyAsync, true, (unsigned long long, unsigned long long, size_t, gpuev__cu_stream))     \
    X(cuStreamBeginCapture_v2, true, (gpuev__cu_stream, unsigned))                                 \
    X(cuStreamEndCapture, true, (gpuev__cu_stream, struct CUgraph_st **))                          \
    X(cuGraphGetNodes, true, (struct CUgraph_st *, struct CUgraphNode_st **, size_t *))            \
    X(cuGraphInstantiateWithFlags, true,                                                           \
      (struct CUgraphExec_st **, struct CUgraph_st *, unsigned long long))                         \
    X(cuGraphLaunch, true, (struct CUgraphExec_st *, gpuev__cu_stream))                            \
    X(cuDeviceGetDevResource, true, (int, struct CUdevResource_st *, unsigned))                    \
    X(cuDevResourceGenerateDesc, true,                                                             \
      (struct CUdevResourceDesc_st **, struct CUdevResource_st *, unsigned))                       \
    X(cuGreenCtxCreate, true,                                                                      \
      (struct CUgreenCtx_st **, struct CUdevResourceDesc_st *, int, unsigned))                     \
    X(cuGreenCtxStreamCreate, true, (gpuev__cu_stream *, struct CUgreenCtx_st *, unsigned, int))

#define ALL_SYMBOLS(X) GPUEV__CU_SYMBOLS(X) TEST_SYMBOLS(X)

#endif
