// SPDX-License-Identifier: MIT
// Built with -fno-exceptions: takes one failure as a status, and lets the next one terminate.
#include <gpuev_coro.hpp>

#include <cstdio>
#include <cstdlib>

int main() // NOLINT(bugprone-exception-escape)
{
    gpuev_event *made = nullptr;
    const gpuev_status status = gpuev_event_new(&made, 0, GPUEV_REQUIRE_GPU);
    const gpuev::event owner(made);

    if (status != GPUEV_ERR_NO_GPU || !gpuev::event(GPUEV_STREAM_HOST).ready())
        return 1;
    std::set_terminate([] {
        std::printf("terminated: %s\n", gpuev_last_error());
        std::exit(0);
    });
    return 2 + owner.ready();
}
