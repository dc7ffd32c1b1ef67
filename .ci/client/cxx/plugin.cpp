// SPDX-License-Identifier: MIT
// A plugin that uses every part of the C++ headers which could leave a symbol behind.
#include <gpuev_coro.hpp>

#include <unordered_set>

extern "C" __attribute__((visibility("default"))) void plugin_fail()
{
    const gpuev::event none(gpuev::device::host);
    const gpuev::await_queue queue;

    gpuev::wait_all({none, gpuev::pool().record(GPUEV_STREAM_HOST)});
    if (none.wait_for(gpuev::forever) && std::hash<gpuev::event>()(none) == 0 &&
        !queue.finished(none).await_ready() && queue.resume() == 0)
        static_cast<void>(gpuev::event(gpuev::device{0}, gpuev::flags::require_gpu));
}
