/* SPDX-License-Identifier: MIT */
/*
 * Loops of work and waits, in a program that knows nothing of gpuev. compare.py names a case on
 * each line of the input. The answer has the mean and the worst round in microseconds, and the
 * process's CPU use in percent of a core. The argument "blocking" sets CUDA's blocking flag.
 */
#include <cublas_v2.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

static void must(int code)
{
    if (code == 0)
        return;
    fprintf(stderr, "waits: error %d\n", code);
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

struct large_argument {
    char bytes[32000];
};

static __global__ void work_with(large_argument, int us)
{
    for (long long began = clock64(); clock64() - began < us * 1750LL;)
        continue;
}

static __global__ void scramble(unsigned *keys)
{
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;

    keys[index] = index * 2654435761u;
}

static double now_us(clockid_t clock)
{
    timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1e6 + now.tv_nsec * 1e-3;
}

/* Every way gets the same numbers. */
static thread_local std::minstd_rand dice;

static int between(int least, int most)
{
    return least + int(dice() % unsigned(most - least + 1));
}

static void job(int us, cudaStream_t stream = nullptr)
{
    work<<<1, 1, 0, stream>>>(us);
    must(cudaStreamSynchronize(stream));
}

static void jobs_in_threads(int count, int least_us, int most_us)
{
    static std::vector<cudaStream_t> streams;
    std::vector<std::thread> threads;

    while (int(streams.size()) < count)
        must(cudaStreamCreateWithFlags(&streams.emplace_back(), cudaStreamNonBlocking));
    for (int i = 0; i < count; i++)
        threads.emplace_back([=] {
            dice.seed(i + 1);
            for (int left = 400000 / (least_us + most_us); left > 0; left--)
                job(between(least_us, most_us), streams[i]);
        });
    for (std::thread &thread : threads)
        thread.join();
}

/* A launch into a full legacy stream holds up the launches of every other thread. */
static void jobs_beside_full_queue()
{
    static cudaStream_t stream;
    std::atomic<bool> done{false};

    if (!stream)
        must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    std::thread flood([&] {
        for (int i = 0; i < 8000 && !done; i++)
            work<<<1, 1>>>(50);
    });
    for (int i = 0; i < 500; i++)
        job(200, stream);
    done = true;
    flood.join();
}

struct loop {
    int rounds;
    std::function<void()> round;
};

static void measure(const loop &loop)
{
    dice.seed();
    for (int round = 0; round < loop.rounds / 3; round++)
        loop.round();

    double cpu_us = now_us(CLOCK_PROCESS_CPUTIME_ID), began_us = now_us(CLOCK_MONOTONIC);
    double last_us = began_us, worst_us = 0;
    for (int round = 0; round < loop.rounds; round++) {
        loop.round();

        double ended_us = now_us(CLOCK_MONOTONIC);
        worst_us = std::max(worst_us, ended_us - last_us);
        last_us = ended_us;
    }
    cpu_us = now_us(CLOCK_PROCESS_CPUTIME_ID) - cpu_us;
    must(cudaDeviceSynchronize());
    printf("%.2f %.1f %.1f\n", (last_us - began_us) / loop.rounds, worst_us,
           100 * cpu_us / (last_us - began_us));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    bool blocking = argc > 1 && std::string(argv[1]) == "blocking";
    if (blocking)
        must(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));

    cudaEvent_t event;
    cublasHandle_t blas;
    std::vector<char> pageable(16 << 20);
    thrust::device_vector<unsigned> keys(4 << 20);
    void *device = keys.data().get();
    must(cudaEventCreateWithFlags(&event,
                                  cudaEventDisableTiming | (blocking ? cudaEventBlockingSync : 0)));
    must(cublasCreate(&blas));

    auto after_job = [](std::function<int()> wait) {
        return loop{100, [=] {
                        work<<<1, 1>>>(1500);
                        must(wait());
                    }};
    };
    auto copies = [&](int rounds, size_t size) {
        return loop{rounds, [&, size] {
                        must(cudaMemcpy(device, pageable.data(), size, cudaMemcpyHostToDevice));
                        must(cudaMemcpy(pageable.data(), device, size, cudaMemcpyDeviceToHost));
                    }};
    };
    auto sorts = [&](int rounds, int count) {
        return loop{rounds, [&, count] {
                        scramble<<<count / 256, 256>>>(keys.data().get());
                        thrust::sort(keys.begin(), keys.begin() + count);
                    }};
    };
    float dot;
    const std::map<std::string, loop> loops = {
        {"stream sync, 1.5 ms", after_job([] { return cudaStreamSynchronize(nullptr); })},
        {"device sync, 1.5 ms", after_job([] { return cudaDeviceSynchronize(); })},
        {"event sync, 1.5 ms",
         after_job([&] { return cudaEventRecord(event) | cudaEventSynchronize(event); })},
        {"copy, 1.5 ms",
         after_job([&] { return cudaMemcpy(&dot, device, 4, cudaMemcpyDeviceToHost); })},
        {"cublasSdot, 1.5 ms", after_job([&] {
             return cublasSdot(blas, 1024, (float *)device, 1, (float *)device, 1, &dot);
         })},
        {"stream sync, 10 ms", {24, [] { job(10000); }}},
        {"stream sync, 200 us", {600, [] { job(200); }}},
        {"1 ms +-50%", {200, [] { job(between(500, 1500)); }}},
        {"full queue of 50 us",
         {8,
          [] {
              for (int i = 0; i < 600; i++)
                  work<<<1, 1>>>(50);
          }}},
        {"full queue, large arguments",
         {10,
          [] {
              for (int i = 0; i < 300; i++)
                  work_with<<<1, 1>>>({}, 30);
          }}},
        {"full queue, then a burst",
         {30,
          [] {
              work<<<1, 1>>>(2500);
              for (int i = 0; i < 300; i++)
                  work_with<<<1, 1>>>({}, 1);
              job(0);
          }}},
        {"stream sync, 5 us", {5000, [] { job(5); }}},
        {"stream sync, 50 us", {1500, [] { job(50); }}},
        {"20 to 200 us", {1000, [] { job(between(20, 200)); }}},
        {"1 ms, and 1 in 10 of 20 us", {150, [] { job(between(0, 9) ? 1000 : 20); }}},
        {"launches alone",
         {200,
          [] {
              for (int i = 0; i < 200; i++)
                  work<<<1, 1>>>(0);
              job(0);
          }}},
        {"pool allocations",
         {10000,
          [] {
              void *block;
              must(cudaMallocAsync(&block, size_t(between(1, 1000)) << 10, nullptr));
              work<<<1, 1>>>(0);
              must(cudaFreeAsync(block, nullptr));
          }}},
        {"pageable copies, 64 kB", copies(2000, 64 << 10)},
        {"pageable copies, 16 MB", copies(40, 16 << 20)},
        {"thrust::reduce", {200, [&] { thrust::reduce(keys.begin(), keys.end()); }}},
        {"thrust::sort, 1M keys", sorts(600, 1 << 20)},
        {"thrust::sort, 4M keys", sorts(150, 4 << 20)},
        {"200 us, beside a full queue", {1, jobs_beside_full_queue}},
        {"8 threads, 1 ms +-50%", {1, [] { jobs_in_threads(8, 500, 1500); }}},
        {"32 threads, 1 ms +-50%", {1, [] { jobs_in_threads(32, 500, 1500); }}},
        {"32 threads, 20 to 200 us", {1, [] { jobs_in_threads(32, 20, 200); }}},
    };
    for (std::string name; std::getline(std::cin, name);)
        measure(loops.at(name));
}
