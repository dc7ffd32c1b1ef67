/* SPDX-License-Identifier: MIT */
/* Waits that have the process to themselves. */
#include "twin.h"

#include <ctime>
#include <string>

static void idle_and_busy(job &work, target at)
{
    for (const named_stream &kind : each_kind_of_stream()) {
        at.stream = kind.stream;
        for (const way &how : ways) {
            observe((std::string("idle, ") + kind.name).c_str(), how, at);
            occupy(at, work, 10);
            observe((std::string("busy, ") + kind.name).c_str(), how, at, &work);
            work.finish();
        }
    }
}

/* Which streams does a wait cover, beside its own? */
static void other_streams(job &work, target at)
{
    std::vector<named_stream> own_kinds = each_kind_of_stream(), others = each_kind_of_stream();
    job other_work;

    for (const named_stream &own : own_kinds)
        for (const named_stream &other : others)
            for (size_t i : {STREAM_SYNC, DEVICE_SYNC, FIRST_COPY, FIRST_ASYNC}) {
                at.stream = own.stream;
                occupy(at, work, 1);
                other_work.start(other.stream, 15);
                observe((std::string(own.name) + " before work on " + other.name).c_str(), ways[i],
                        at, &other_work);
                other_work.finish();
            }
}

static void earlier_error(job &work, const target &at)
{
    for (const way &how : ways) {
        occupy(at, work, 5);
        cudaSetDevice(-1);
        observe("with an error that nobody has fetched", how, at, &work);
        work.finish();
    }
}

static __global__ void speak()
{
    printf("the device speaks\n");
}

static void side_effects(job &work, const target &at)
{
    cudaMemPool_t pool;

    MUST(cudaDeviceGetDefaultMemPool(&pool, 0));
    speak<<<1, 1>>>();
    work.finish();
    for (bool busy : {false, true})
        for (size_t i = 0; i < ways.size(); i++) {
            unsigned long long reserved;
            void *memory;

            MUST(cudaMallocAsync(&memory, 64 << 20, at.stream));
            if (i < FIRST_ASYNC) /* The others flush it only now and then. */
                speak<<<1, 1, 0, at.stream>>>();
            work.start(at.stream, busy ? 10 : 0);
            MUST(cudaFreeAsync(memory, at.stream));
            MUST(cudaEventRecord(at.event, at.stream));
            while (!busy && cudaEventQuery(at.event) == cudaErrorNotReady) {
            }
            observe(busy ? "side effects, busy" : "side effects, idle", ways[i], at, &work);
            MUST(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReservedMemCurrent, &reserved));
            printf("the pool holds %llu MiB\n", reserved >> 20);
            work.finish();
        }
}

static void in_host_function(job &work, target at)
{
    auto observe_syncs = [](void *data) {
        for (size_t i = 0; i <= FIRST_COPY; i++)
            observe("in a host function", ways[i], *static_cast<target *>(data));
    };

    occupy(at, work, 0);
    MUST(cudaLaunchHostFunc(new_stream(), observe_syncs, &at));
    work.finish();
}

void in_one_thread()
{
    job work;
    target at = make_target(0);

    idle_and_busy(work, at);
    other_streams(work, at);
    earlier_error(work, at);
    side_effects(work, at);
    in_host_function(work, at);
}

static double seconds(clockid_t clock)
{
    timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

/* The one thing that the twins must not agree on. */
void cpu_use()
{
    job work;
    target at = make_target(0);

    for (const way &how : ways) {
        occupy(at, work, 60);
        double wall = seconds(CLOCK_MONOTONIC), cpu = seconds(CLOCK_THREAD_CPUTIME_ID);
        MUST(how.wait(at));
        wall = seconds(CLOCK_MONOTONIC) - wall, cpu = seconds(CLOCK_THREAD_CPUTIME_ID) - cpu;
        printf("%s %s\n", how.name,
               !work.done()     ? "is early"
               : cpu < wall / 2 ? "sleeps"
                                : "spins");
        work.finish();
    }
}
