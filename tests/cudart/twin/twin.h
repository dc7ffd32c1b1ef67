/* SPDX-License-Identifier: MIT */
/*
 * A CUDA program that knows nothing of gpuev, and prints all that it can tell of its waits. It is
 * linked plainly and with gpuev-cudart, and twins.sh compares what the two print.
 */
#ifndef TWIN_H
#define TWIN_H

#include <cuda_runtime.h>

#include <cstdio>
#include <vector>

#define MUST(call) must(call, #call)
void must(cudaError_t code, const char *call);

/* A kernel that runs until its time is up or the host lets it go. */
class job {
public:
    job();
    void start(cudaStream_t stream, int ms, bool then_fault = false);
    bool done() const { return words->done; }
    void release() { words->released = 1; }
    void finish(); /* releases it, and waits for the whole device */

    struct shared {
        volatile int released, done;
    };

private:
    shared *words;
};

/* What a wait is given. The copies that take no stream use the default one. */
struct target {
    cudaStream_t stream;
    cudaEvent_t event;
    void *device;
};
target make_target(cudaStream_t stream);

struct way {
    const char *name;
    cudaError_t (*wait)(const target &);
};
/* One for each call that is wrapped. */
extern const std::vector<way> ways;
enum { STREAM_SYNC, DEVICE_SYNC, EVENT_SYNC, FIRST_COPY, FIRST_ASYNC = FIRST_COPY + 4 };

struct named_stream {
    const char *name;
    cudaStream_t stream;
};
std::vector<named_stream> each_kind_of_stream();
cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking);

/* Starts a job on the target's stream, and records the target's event behind it. */
void occupy(const target &at, job &work, int ms, bool then_fault = false);

/* Waits, and prints a line with the code and all that the thread can see afterwards. */
void observe(const char *situation, const way &how, const target &at, const job *work = nullptr);
void sleep_ms(int ms);

/* The scenarios. Those that take a way spoil the process, and so try only that one. */
void nothing_made(const way &how);
void after_reset(const way &how);
void after_fault(const way &how);
void in_one_thread();
void in_captures();
void beside_threads();
void beside_stuck_threads();
void each_copy();
void odd_copies();
void cpu_use();

#endif
