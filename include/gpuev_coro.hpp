// SPDX-License-Identifier: MIT
//
// C++20: co_await an event or a stream, in any coroutine type and any event loop. Since 0.2.0.
#ifndef GPUEV_CORO_HPP
#define GPUEV_CORO_HPP

#if __cplusplus <= 201703L && (!defined(_MSVC_LANG) || _MSVC_LANG <= 201703L)
#error                                                                                             \
    "gpuev_coro.hpp needs C++20: compile with -std=c++20 or later, or in CMake ask for cxx_std_20"
#else

#include "gpuev.hpp"

#include <atomic>
#include <coroutine>

#ifdef GPUEV__HIDING
#pragma GCC visibility push(hidden)
#endif

namespace gpuev {

class await_queue;

namespace detail {

// Not std::shared_ptr, parts of which gcc exports even from a plugin that hides its own gpuev.
class shared_queue_ptr {
public:
    explicit shared_queue_ptr(queue entries) : shared_(new shared{std::move(entries)}) {}
    shared_queue_ptr(const shared_queue_ptr &other) noexcept : shared_(other.shared_)
    {
        shared_->owners++;
    }
    shared_queue_ptr &operator=(const shared_queue_ptr &) = delete;

    ~shared_queue_ptr()
    {
        if (--shared_->owners == 0)
            delete shared_;
    }

    queue *operator->() const noexcept { return &shared_->entries; }

private:
    struct shared {
        queue entries;
        std::atomic<std::size_t> owners{1}; // orders all use before the delete
    };
    shared *shared_;
};

// Lives in the coroutine's frame. Once suspended, its address is its queue entry's user pointer.
class waiter {
public:
    waiter(const shared_queue_ptr &entries, event_ref event) noexcept
        : entries_(entries), event_(event)
    {
    }
    waiter(const shared_queue_ptr &entries, stream_ref stream, flags kind) noexcept
        : entries_(entries), stream_(stream), kind_(kind)
    {
    }
    waiter(const waiter &) = default;
    waiter &operator=(const waiter &) = delete;

    ~waiter()
    {
        if (coroutine_)
            entries_->forget(this);
    }

    // Finished work goes through the queue too, so that a host with no GPU runs in the same order.
    bool await_ready() const noexcept { return false; }

    bool await_suspend(std::coroutine_handle<> coroutine) noexcept
    {
        const shared_queue_ptr entries = entries_; // for as long as the add takes

        coroutine_ = coroutine;
        const gpuev_status status = stream_
                                        ? (gpuev_queue_add_stream)(entries->get(), stream_->get(),
                                                                   stream_->with(kind_), this)
                                        : gpuev_queue_add(entries->get(), event_.get(), this);
        if (status == GPUEV_OK)
            return true; // another thread may have resumed it already, so `this` is out of bounds
        coroutine_ = nullptr;
        outcome_ = {nullptr, status, gpuev_last_driver_code()};
        return false;
    }

    gpuev_completion await_resume() const noexcept { return outcome_; }

private:
    friend class gpuev::await_queue;

    shared_queue_ptr entries_;
    event_ref event_;
    std::optional<stream_ref> stream_;
    flags kind_ = flags::none;
    std::coroutine_handle<> coroutine_;                   // while it is suspended
    gpuev_completion outcome_{nullptr, GPUEV_PENDING, 0}; // `user` is null unless it was queued
};

struct checking_waiter : waiter {
    using waiter::waiter;

    void await_resume() const
    {
        const gpuev_completion outcome = waiter::await_resume();

        if (outcome.status == GPUEV_OK)
            return;
        // A completion has no sentence, and the thread's last one may be another entry's.
        fail(outcome.status,
             !outcome.user ? gpuev_last_error()
             : outcome.status == GPUEV_ERR_SUPERSEDED
                 ? "the awaited event was recorded again: use one for each piece of work"
                 : "the awaited work failed: driver_code() has the driver's reason, if it gave one",
             outcome.driver_code);
    }
};

} // namespace detail

// A queue whose entries are suspended coroutines. Destroying one of those drops its entry.
class await_queue {
public:
    await_queue() : await_queue(queue()) {}

    // The queue must be empty.
    explicit await_queue(queue entries) : entries_(std::move(entries)) {}

    await_queue(const await_queue &) = delete;
    await_queue &operator=(const await_queue &) = delete;

    int fd() const noexcept { return entries_->fd(); }
    void *handle() const noexcept { return entries_->handle(); }
    std::size_t size() const noexcept { return entries_->size(); }

    // To co_await. It covers the record, or the stream's work, as of the co_await.
    [[nodiscard]] detail::checking_waiter finished(event_ref event) const noexcept
    {
        return {entries_, event};
    }
    [[nodiscard]] detail::checking_waiter finished(stream_ref stream,
                                                   flags kind = flags::none) const noexcept
    {
        return {entries_, stream, kind};
    }

    // As finished(), but the co_await never fails, and gives a gpuev_completion.
    [[nodiscard]] detail::waiter outcome(event_ref event) const noexcept
    {
        return {entries_, event};
    }
    [[nodiscard]] detail::waiter outcome(stream_ref stream, flags kind = flags::none) const noexcept
    {
        return {entries_, stream, kind};
    }

    // Resumes, in this thread, the coroutines whose work has ended, and gives their number. It
    // waits up to the timeout for the first. Call it whenever fd() is readable.
    std::size_t resume(detail::wide_ns timeout = detail::wide_ns::zero()) const
    {
        const detail::shared_queue_ptr entries = entries_; // a coroutine may destroy *this
        const std::size_t most = entries->size(); // or one that awaits again could starve the loop
        std::size_t count = 0;
        gpuev_completion done;

        // One at a time, since any coroutine may destroy the next.
        while (entries->drain(&done, 1, timeout) == 1) {
            auto *const waiter = static_cast<detail::waiter *>(done.user);

            waiter->outcome_ = done;
            std::exchange(waiter->coroutine_, nullptr).resume();
            if (++count >= most)
                break;
            timeout = detail::wide_ns::zero();
        }
        return count;
    }

private:
    detail::shared_queue_ptr entries_; // shared with the waiters, which may be destroyed last
};

} // namespace gpuev

#ifdef GPUEV__HIDING
#pragma GCC visibility pop
#endif

#endif
#endif
