/* SPDX-License-Identifier: MIT */
/* Waits in a process where other threads use CUDA too. */
#include "twin.h"

#include <atomic>
#include <pthread.h>
#include <string>
#include <thread>

static void in_new_threads(job &work, target at)
{
    for (cudaStream_t stream : {cudaStreamLegacy, new_stream()})
        for (const way &how : ways) {
            at.stream = stream;
            occupy(at, work, 20);
            std::thread([&] { observe("a new thread", how, at, &work); }).join();
            work.finish();
        }
}

static void cancelled(job &work, target at)
{
    at.stream = cudaStreamLegacy;
    for (size_t i = 0; i <= FIRST_COPY; i++) {
        std::atomic<bool> returned{false};

        occupy(at, work, 30);
        std::thread waiter([&] { returned = ways[i].wait(at) == cudaSuccess; });
        sleep_ms(10);
        pthread_cancel(waiter.native_handle());
        waiter.join();
        printf("cancelled, %s: %s\n", ways[i].name, returned ? "returns" : "does not return");
        work.finish();
    }
}

static void later_work(job &work, target at)
{
    job later;

    for (cudaStream_t stream : {cudaStreamLegacy, new_stream(cudaStreamDefault), new_stream()})
        for (size_t i = 0; i < FIRST_COPY; i++) {
            std::atomic<bool> raced{false};

            at.stream = stream;
            occupy(at, work, 40);
            std::thread other([&] {
                sleep_ms(15);
                later.start(stream, 200);
                raced = !work.done();
            });
            observe("work is added meanwhile", ways[i], at, &work);
            other.join();
            printf("that work came %s, and is %s\n", raced ? "in time" : "too late",
                   later.done() ? "done" : "running");
            later.finish();
        }
}

/*
 * Does a wait hold up one blocking stream behind another? A sync of the legacy stream is left out,
 * since gpuev's record there does.
 */
static void orders_streams(job &work, target at)
{
    cudaStream_t first = new_stream(cudaStreamDefault), second = new_stream(cudaStreamDefault);
    job quick;

    at.stream = first;
    for (size_t i : {STREAM_SYNC, DEVICE_SYNC}) {
        bool overtook = false;

        work.start(first, 60);
        std::thread other([&] {
            sleep_ms(15);
            quick.start(second, 0);
            sleep_ms(15);
            overtook = quick.done() && !work.done();
        });
        observe("two blocking streams", ways[i], at, &work);
        other.join();
        printf("the second %s the first\n", overtook ? "overtakes" : "waits for");
        work.finish();
    }
}

/* gpuev follows the new record. On the same stream, that covers the old one's work too. */
static void recorded_again(job &work, target at)
{
    occupy(at, work, 50);
    std::thread other([&] {
        sleep_ms(15);
        MUST(cudaEventRecord(at.event, at.stream));
    });
    observe("the event is recorded again", ways[EVENT_SYNC], at, &work);
    other.join();
    work.finish();
}

void beside_threads()
{
    job work;
    target at = make_target(new_stream());

    in_new_threads(work, at);
    cancelled(work, at);
    later_work(work, at);
    orders_streams(work, at);
    recorded_again(work, at);
}

/* Another thread sits in the driver behind a long job, which the wait does not cover. */
void beside_stuck_threads()
{
    job work, long_work;
    target at = make_target(new_stream()), far = make_target(new_stream());
    void *pinned;

    MUST(cudaMallocHost(&pinned, 256));
    std::vector<way> tried = {ways[STREAM_SYNC], ways[EVENT_SYNC], ways[FIRST_ASYNC]};
    static void *to;
    to = pinned;
    tried.push_back({"cudaMemcpyAsync to pinned memory", [](const target &at) {
                         return cudaMemcpyAsync(to, at.device, 4, cudaMemcpyDefault, at.stream);
                     }});
    for (std::string stuck_in : {"cudaFree", "a pageable copy", "cudaStreamSynchronize"})
        for (const way &how : tried) {
            static char host[256];
            cudaChannelFormatDesc bytes = cudaCreateChannelDesc<char>();
            cudaArray_t array;
            void *memory;

            MUST(cudaMalloc(&memory, 8 << 20));
            MUST(cudaMallocArray(&array, &bytes, sizeof host, 1));
            long_work.start(far.stream, 100);
            occupy(at, work, 30);
            std::thread other([&] {
                if (stuck_in == "cudaFree")
                    MUST(cudaFree(memory));
                else if (stuck_in == "cudaStreamSynchronize")
                    MUST(cudaStreamSynchronize(far.stream));
                else
                    MUST(cudaMemcpy2DFromArrayAsync(host, sizeof host, array, 0, 0, sizeof host, 1,
                                                    cudaMemcpyDeviceToHost, far.stream));
            });
            sleep_ms(10);
            /* A stream sync's record stalls as a launch would: it may be late, but not early. */
            bool records = &how == &tried[0] && stuck_in != "cudaStreamSynchronize";
            observe(("a thread in " + stuck_in).c_str(), how, at, records ? &work : &long_work);
            long_work.release();
            other.join();
            work.finish();
        }
}
