/* SPDX-License-Identifier: MIT */
/* The command line, the jobs, and what is observed of a wait. */
#include "twin.h"

#include <cerrno>
#include <cstdlib>
#include <dirent.h>
#include <dlfcn.h>
#include <string>
#include <unistd.h>

void must(cudaError_t code, const char *call)
{
    if (code == cudaSuccess)
        return;
    printf("broken: %s gives %s\n", call, cudaGetErrorName(code));
    _exit(1);
}

void sleep_ms(int ms)
{
    usleep(ms * 1000);
}

static __device__ long long now_ns()
{
    long long ns;

    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
    return ns;
}

static __global__ void run_job(job::shared *words, int ms, bool then_fault)
{
    for (long long end_ns = now_ns() + ms * 1000000LL; !words->released && now_ns() < end_ns;) {
    }
    if (then_fault)
        __trap();
    words->done = 1;
    __threadfence_system();
}

job::job()
{
    MUST(cudaMallocHost(&words, sizeof *words));
    start(0, 0); /* A kernel's first launch loads it, which may wait for the device. */
    finish();
}

void job::start(cudaStream_t stream, int ms, bool then_fault)
{
    words->released = words->done = 0;
    run_job<<<1, 1, 0, stream>>>(words, ms, then_fault);
}

void job::finish()
{
    release();
    MUST(cudaDeviceSynchronize());
    cudaGetLastError();
}

cudaStream_t new_stream(unsigned flags)
{
    cudaStream_t stream;

    MUST(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

std::vector<named_stream> each_kind_of_stream()
{
    return {{"default", 0},
            {"legacy", cudaStreamLegacy},
            {"per-thread", cudaStreamPerThread},
            {"blocking", new_stream(cudaStreamDefault)},
            {"non-blocking", new_stream()}};
}

void occupy(const target &at, job &work, int ms, bool then_fault)
{
    work.start(at.stream, ms, then_fault);
    MUST(cudaEventRecord(at.event, at.stream));
}

/* Asks the driver, if it is loaded, since asking the runtime would make a context. */
static const char *context_of_thread()
{
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *context = nullptr;
    unsigned long long id;

    if (!driver)
        return "no driver";
    auto current = reinterpret_cast<int (*)(void **)>(dlsym(driver, "cuCtxGetCurrent"));
    auto identify = reinterpret_cast<int (*)(void *, void *)>(dlsym(driver, "cuCtxGetId"));
    if (current(&context) != 0 || !context)
        return "no context";
    return identify && identify(context, &id) != 0 ? "a dead context" : "a context";
}

void observe(const char *situation, const way &how, const target &at, const job *work)
{
    errno = EDOM;
    cudaError_t code = how.wait(at);
    int number = errno;
    const char *state = !work ? "no work" : work->done() ? "done" : "running";
    const char *context = context_of_thread();

    printf("%s, %s: code %d, %s, %s, errno %s, last error %d\n", situation, how.name, code, state,
           context, number == EDOM ? "kept" : "changed", cudaGetLastError());
}

static int count_threads()
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;

    while (dirent *task = readdir(tasks))
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

int main(int argc, char **argv)
{
    std::string name = argc > 1 ? argv[1] : "";
    size_t number = argc > 2 ? strtoul(argv[2], nullptr, 10) : ways.size();
    bool has_way = number < ways.size();

    setvbuf(stdout, nullptr, _IOLBF, 0);
    if (name == "ways")
        return printf("%zu\n", ways.size()) < 0;
    if (name == "gpu")
        return cudaFree(nullptr) != cudaSuccess;

    if (name == "first" && has_way)
        nothing_made(ways[number]);
    else if (name == "reset" && has_way)
        after_reset(ways[number]);
    else if (name == "fault" && has_way)
        after_fault(ways[number]);
    else if (name == "alone")
        in_one_thread();
    else if (name == "captures")
        in_captures();
    else if (name == "threads")
        beside_threads();
    else if (name == "stuck")
        beside_stuck_threads();
    else if (name == "copies")
        each_copy();
    else if (name == "odd-copies")
        odd_copies();
    else if (name == "cpu")
        cpu_use();
    else
        return fputs("usage: twin SCENARIO [WAY]\n", stderr), 64;
    sleep_ms(10); /* A thread that has been joined is still listed for a moment. */
    printf("the end, with %d threads\n", count_threads());
    return 0;
}
