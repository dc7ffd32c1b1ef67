/* SPDX-License-Identifier: MIT */
/*
 * Rounds of a kernel and a wait, in a program that knows nothing of gpuev. With the argument
 * "blocking" it sets CUDA's blocking flag. Each line has a case, its mean and its worst round in
 * microseconds, and the process's CPU use in percent of a core.
 */
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>

static void must(cudaError_t code)
{
    if (code == cudaSuccess)
        return;
    fprintf(stderr, "rounds: %s\n", cudaGetErrorString(code));
    exit(1);
}

static __global__ void work(int us)
{
    long long began_ns, now_ns;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(began_ns));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now_ns));
    while (now_ns - began_ns < us * 1000LL);
}

static double now_us(clockid_t clock)
{
    timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

static void measure(const char *name, int kernel_us, const std::function<cudaError_t()> &wait)
{
    const int rounds = kernel_us >= 1000 ? 150 : 1000, warm_up = 20;
    double began_us = 0, cpu_us = 0, last_us = 0, worst_us = 0;

    for (int round = -warm_up; round < rounds; round++) {
        if (round == 0) {
            cpu_us = now_us(CLOCK_PROCESS_CPUTIME_ID);
            began_us = last_us = now_us(CLOCK_MONOTONIC);
            worst_us = 0;
        }
        if (kernel_us > 0)
            work<<<1, 1>>>(kernel_us);
        must(wait());
        double ended_us = now_us(CLOCK_MONOTONIC);
        worst_us = std::max(worst_us, ended_us - last_us);
        last_us = ended_us;
    }
    cpu_us = now_us(CLOCK_PROCESS_CPUTIME_ID) - cpu_us;
    printf("%d\t%s\t%.2f\t%.1f\t%.1f\n", kernel_us, name, (last_us - began_us) / rounds, worst_us,
           100 * cpu_us / (last_us - began_us));
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "blocking") == 0)
        must(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));

    cudaEvent_t event;
    must(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    static int host[1024];
    thrust::device_vector<int> numbers(1024, 1);
    const int *device = numbers.data().get();

    for (int us : {2000, 10, 0}) {
        measure("cudaStreamSynchronize", us, [] { return cudaStreamSynchronize(0); });
        measure("cudaDeviceSynchronize", us, [] { return cudaDeviceSynchronize(); });
        measure("cudaEventSynchronize", us, [&] {
            must(cudaEventRecord(event));
            return cudaEventSynchronize(event);
        });
        measure("cudaMemcpy", us,
                [&] { return cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost); });
        measure("cudaMemcpyAsync", us,
                [&] { return cudaMemcpyAsync(host, device, sizeof host, cudaMemcpyDeviceToHost); });
        measure("thrust::reduce", us, [&] {
            return thrust::reduce(numbers.begin(), numbers.end()) == 1024 ? cudaSuccess
                                                                          : cudaErrorUnknown;
        });
    }
}
