/* SPDX-License-Identifier: MIT */
/* An ordinary program on the CUDA runtime, which waits for five kernels of some milliseconds. */
#include <cstdio>

__device__ int finished;

__global__ void work(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
    finished++;
}

int main()
{
    cudaError_t error = cudaSuccess;
    int count = 0;

    for (int i = 0; i < 5 && error == cudaSuccess; i++) {
        work<<<1, 1>>>(20000000);
        error = cudaDeviceSynchronize();
    }
    if (error == cudaSuccess)
        error = cudaMemcpyFromSymbol(&count, finished, sizeof count);
    printf("%d kernels finished: %s\n", count, cudaGetErrorName(error));
}
