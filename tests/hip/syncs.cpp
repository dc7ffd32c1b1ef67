// SPDX-License-Identifier: MIT
// The syncs of gpuev.hpp, given HIP's types, in a program that is linked with the runtime.
#include "gpuev.hpp"

#include <atomic>
#include <cstdio>
#include <thread>

extern "C" {
int hipStreamCreate(ihipStream_t **stream);
int hipStreamAddCallback(ihipStream_t *stream, void (*callback)(ihipStream_t *, int, void *),
                         void *user, unsigned flags);
int hipEventCreate(ihipEvent_t **event);
int hipEventRecord(ihipEvent_t *event, ihipStream_t *stream);
}

namespace {

using namespace std::chrono_literals;

std::atomic<bool> released;

void hold(ihipStream_t *, int, void *)
{
    while (!released)
        std::this_thread::sleep_for(1ms);
}

int count_finished(ihipStream_t *stream, ihipEvent_t *native, std::chrono::nanoseconds timeout)
{
    ihipStream_t *const null = nullptr;

    return gpuev::stream_sync(stream, timeout) + gpuev::stream_sync(null, timeout) +
           gpuev::device_sync(gpuev::device::current, timeout, gpuev::flags::hip) +
           gpuev::native_ref(native).wait_for(timeout) +
           gpuev::event::begin_sync(stream).wait_for(timeout) +
           gpuev::event::begin_sync(null, gpuev::flags::whole_device).wait_for(timeout);
}

} // namespace

int main()
try {
    ihipStream_t *stream = nullptr;
    ihipEvent_t *native = nullptr;

    if (hipStreamCreate(&stream) || hipEventCreate(&native) ||
        hipStreamAddCallback(stream, hold, nullptr, 0) || hipEventRecord(native, stream))
        return 1;

    const int early = count_finished(stream, native, 20ms);
    released = true;
    std::printf("%d finished early, and %d in the end\n", early,
                count_finished(stream, native, 30s));
    return 0;
} catch (const std::exception &error) {
    std::puts(error.what());
    return 1;
}
