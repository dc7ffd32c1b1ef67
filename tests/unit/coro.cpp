// SPDX-License-Identifier: MIT
// gpuev_coro.hpp.
#include "gpuev_coro.hpp"

#include "../support/cxx.hpp"

#include <atomic>
#include <poll.h>
#include <thread>

using gpuev::await_queue;

// Starts at once, and destroys its coroutine, finished or not.
struct task {
    struct promise_type {
        task get_return_object() { return task{frame::from_promise(*this)}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
    using frame = std::coroutine_handle<promise_type>;

    explicit task(frame coroutine) : coroutine(coroutine) {}
    task(task &&other) noexcept : coroutine(std::exchange(other.coroutine, nullptr)) {}
    ~task() { cancel(); }
    void cancel()
    {
        if (coroutine)
            std::exchange(coroutine, nullptr).destroy();
    }
    bool done() const { return coroutine.done(); }

    frame coroutine;
};

template <class Work, class Then> static task after(const await_queue &queue, Work work, Then then)
{
    co_await queue.finished(work);
    then();
}

static bool readable(const await_queue &queue, int timeout_ms)
{
    pollfd watched{queue.fd(), POLLIN, 0};
    return poll(&watched, 1, timeout_ms) == 1;
}

TEST(coroutines_resume_as_their_work_ends)
{
    struct stream first = start(), second = stream_new();
    await_queue queue;

    stream_hold(&first);
    stream_hold(&second);
    const event marked(second.handle);
    const task a = after(queue, first.handle, [&] { EQUAL(stream_last(&first), 1); });
    const task b = after(queue, event_ref(marked), [&] { EQUAL(stream_last(&second), 1); });
    HOLDS(queue.size() == 2 && queue.resume(5ms) == 0);
    stream_release(&second);
    while (!b.done()) {
        HOLDS(readable(queue, 30000));
        queue.resume();
    }
    HOLDS(!a.done());
    stream_release(&first);
    HOLDS(queue.resume(30s) == 1 && a.done() && !readable(queue, 0));
}

static task count_for_ever(const await_queue &queue, int &turns)
{
    for (;; turns++)
        co_await queue.finished(event(GPUEV_STREAM_HOST));
}

FAKE_TEST(coroutine_that_is_always_ready_does_not_starve_the_loop)
{
    await_queue queue;
    int turns = 0;
    const task counter = count_for_ever(queue, turns);

    for (int i = 0; i < 3; i++)
        HOLDS(turns == i && readable(queue, 0) && queue.resume() == 1);
}

FAKE_TEST(coroutines_and_their_queue_are_destroyed_in_any_order)
{
    auto queue = std::make_unique<await_queue>();
    std::vector<task> tasks;
    int resumed = 0;

    tasks.reserve(4);
    for (int i = 0; i < 4; i++)
        tasks.push_back(after(*queue, event_ref(), [&] {
            resumed++;
            tasks[1].cancel(); // whose work has finished as well
            queue.reset();
        }));
    tasks[3].cancel();
    EQUAL(queue->size(), 3);
    HOLDS(queue->resume() == 2 && resumed == 2);

    queue = std::make_unique<await_queue>();
    const task outliving = after(*queue, event_ref(), [&] { resumed++; });
    queue.reset();
    EQUAL(resumed, 2);
}

template <class Work>
static task expect_error(const await_queue &queue, Work work, gpuev_status status, int driver_code,
                         const char *cause)
{
    try {
        co_await queue.finished(work);
        HOLDS(!"the co_await returned");
    } catch (const gpuev::error &error) {
        HOLDS(error.code() == status && error.driver_code() == driver_code);
        CONTAINS(error.what(), cause);
    }
}

static task note_outcome(const await_queue &queue, CUstream_st *stream, flags kind,
                         gpuev_completion &outcome)
{
    outcome = co_await queue.outcome(stream, kind);
}

TEST(failures_reach_the_coroutine)
{
    struct stream stream = start();
    await_queue queue;
    gpuev_completion refused{}, faulted{};

    const task a = note_outcome(queue, stream.handle, flags::interprocess, refused);
    HOLDS(a.done() && refused.status == GPUEV_ERR_INVALID && queue.size() == 0);

    stream_fault(&stream);
    const event marked(stream.handle);
    const task b =
        expect_error(queue, event_ref(marked), GPUEV_ERR_SUPERSEDED, 0, "recorded again");
    marked.record(stream.handle);
    HOLDS(queue.resume(30s) == 1 && b.done());

    const task c = expect_error(queue, stream.handle, GPUEV_ERR_DRIVER, 700, "work failed");
    const task d = note_outcome(queue, stream.handle, flags::frugal, faulted);
    stream_release(&stream);
    while (queue.size() > 0)
        HOLDS(queue.resume(30s) > 0);
    HOLDS(c.done() && faulted.status == GPUEV_ERR_DRIVER && faulted.driver_code == 700);
    HOLDS(expect_error(queue, stream.handle, GPUEV_ERR_DRIVER, 700, "error 700").done());
}

FAKE_TEST(another_thread_resumes_while_this_one_suspends)
{
    await_queue queue;
    std::vector<task> tasks;
    int resumed = 0;
    std::thread loop([&] {
        while (resumed < 2000)
            HOLDS(queue.resume(30s) > 0);
    });

    tasks.reserve(2000);
    for (int i = 0; i < 2000; i++)
        tasks.push_back(after(queue, event_ref(), [&] { resumed++; }));
    loop.join();
    HOLDS(resumed == 2000 && queue.size() == 0);
}
