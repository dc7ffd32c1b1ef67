// SPDX-License-Identifier: MIT
// Coroutines that await GPU work in a libuv loop, with no thread.
//
//     c++ -std=c++20 coroutine.cpp $(pkg-config --cflags --libs gpuev libuv)
#include <gpuev_coro.hpp>

#include "busy.h"

#include <uv.h>

// The least that a coroutine type needs. Your framework's will do instead.
struct detached {
    struct promise_type {
        detached get_return_object() { return {}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
};

static detached serve(const gpuev::await_queue &queue, const char *name, int ms)
{
    CUstream_st *const stream = busy_stream();

    for (int step = 1; step <= 2; step++) {
        busy(stream, ms);
        co_await queue.finished(stream); // the loop serves the others meanwhile
        std::printf("%s: step %d is done\n", name, step);
    }
}

static void on_readable(uv_poll_t *watcher, int, int)
{
    const auto &queue = *static_cast<gpuev::await_queue *>(watcher->data);

    queue.resume();
    if (queue.size() == 0)
        uv_close(reinterpret_cast<uv_handle_t *>(watcher), nullptr);
}

int main()
try {
    gpuev::await_queue queue;
    uv_poll_t watcher;

    serve(queue, "slow", 100);
    serve(queue, "quick", 10);

    int error = uv_poll_init(uv_default_loop(), &watcher, queue.fd());
    watcher.data = &queue;
    if (error == 0)
        error = uv_poll_start(&watcher, UV_READABLE, on_readable);
    if (error != 0)
        throw std::runtime_error(uv_strerror(error));
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    return uv_loop_close(uv_default_loop()) != 0;
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
