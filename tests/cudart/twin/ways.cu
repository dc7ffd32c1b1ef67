/* SPDX-License-Identifier: MIT */
/* The ways to wait. */
#include "twin.h"

enum { ROW = 64, ROWS = 4, BYTES = ROW * ROWS };
static __device__ char symbol[BYTES];
static thread_local char host[BYTES];
static const cudaMemcpyKind down = cudaMemcpyDeviceToHost;

target make_target(cudaStream_t stream)
{
    target at = {stream, nullptr, nullptr};

    MUST(cudaEventCreate(&at.event));
    MUST(cudaMalloc(&at.device, BYTES));
    MUST(cudaMemcpyToSymbol(symbol, host, BYTES)); /* loads it */
    return at;
}

#define WAY(function, ...)                                                                         \
    way                                                                                            \
    {                                                                                              \
        __STRING(function), [](const target &at) { return function(__VA_ARGS__); }                 \
    }

const std::vector<way> ways = {
    WAY(cudaStreamSynchronize, at.stream),
    WAY(cudaDeviceSynchronize),
    WAY(cudaEventSynchronize, at.event),
    WAY(cudaMemcpy, host, at.device, BYTES, down),
    WAY(cudaMemcpy2D, host, ROW, at.device, ROW, ROW, ROWS, down),
    WAY(cudaMemcpyToSymbol, symbol, host, BYTES),
    WAY(cudaMemcpyFromSymbol, host, symbol, BYTES),
    WAY(cudaMemcpyAsync, host, at.device, BYTES, down, at.stream),
    WAY(cudaMemcpy2DAsync, host, ROW, at.device, ROW, ROW, ROWS, down, at.stream),
    WAY(cudaMemcpyFromSymbolAsync, host, symbol, BYTES, 0, down, at.stream),
};
