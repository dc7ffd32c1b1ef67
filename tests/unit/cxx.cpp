// SPDX-License-Identifier: MIT
// gpuev.hpp, over the shared library.
#include "gpuev.hpp"

#include "../support/harness.h"

#include <list>
#include <thread>

using namespace std::chrono_literals;
using gpuev::device;
using gpuev::event;
using gpuev::event_ref;
using gpuev::flags;

static_assert(!std::is_copy_constructible_v<event> && !std::is_copy_assignable_v<event>);
static_assert(std::is_nothrow_move_constructible_v<event> && std::is_nothrow_destructible_v<event>);
static_assert(std::is_trivially_copyable_v<event_ref> && !std::is_convertible_v<event, bool>);
static_assert(!std::is_constructible_v<event, int> &&
              !std::is_constructible_v<event, std::nullptr_t>);
static_assert(!std::is_constructible_v<event, event_ref>);
static_assert(!std::is_constructible_v<event, device, unsigned>);
static_assert(!std::is_copy_constructible_v<gpuev::pool> &&
              !std::is_copy_constructible_v<gpuev::queue>);

// A literal 0 converts to pointers where other ints do not, so these try the expressions.
#define REFUSED(expression) static_assert(!compiles([](auto e) -> decltype(void(expression)) {}))
template <class F> constexpr bool compiles(F)
{
    return std::is_invocable_v<F, event>;
}
REFUSED(e.record(0));
REFUSED(e.record(nullptr));
REFUSED(e.adopt(0));
REFUSED(e.borrow(nullptr));
REFUSED(decltype(e)(0));
REFUSED(gpuev::stream_wait(0, e));
REFUSED(e.wait_for(5));

template <class F> static gpuev::error thrown_by(F call)
{
    try {
        call();
    } catch (const gpuev::error &error) {
        return error;
    }
    ck_abort_msg("nothing was thrown");
}

TEST(without_a_device_only_the_null_state_exists)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    for (const event &null : {event(), event(device{0}), event(GPUEV_STREAM_LEGACY)}) {
        HOLDS(!null && null.ready() && null.wait_for(0s));
        null.record(GPUEV_STREAM_HOST);
        null.sync();
    }

    const gpuev::error error = thrown_by([] { return event(device{0}, flags::require_gpu); });
    HOLDS(error.code() == GPUEV_ERR_NO_GPU && error.code().category() == gpuev::category());
    EQUAL(error.driver_code(), 100);
    CONTAINS(error.what(), "CUDA_VISIBLE_DEVICES");
    CONTAINS(error.what(), "GPUEV_ERR_NO_GPU");
}

static void count_frees(const gpuev_trace *notice, void *count)
{
    *static_cast<int *>(count) += notice->kind == GPUEV_TRACE_FREE;
}

TEST(moves_transfer_ownership)
{
    int frees = 0;
    event first(device::current), second(device::current), &alias = second;
    gpuev_event *const handle = first.get();

    gpuev_trace_set(count_frees, &frees);
    second = std::move(first);
    // NOLINTNEXTLINE(bugprone-use-after-move, clang-analyzer-cplusplus.Move)
    HOLDS(!first && first.ready() && second.get() == handle && frees == 1);
    second = std::move(alias);
    HOLDS(handle && second.get() == handle && frees == 1);
    {
        const event third(std::move(second));
    }
    EQUAL(frees, 2);
}

TEST(waits_take_any_duration_or_time_point)
{
    struct stream stream = start();
    stream_hold(&stream);

    const event done(stream.handle, flags::timing | flags::blocking_sync);
    const event_ref view = done;
    HOLDS(view && view.flags() == (flags::timing | flags::blocking_sync) && view.record_id());
    HOLDS(view == done && view != event_ref());
    HOLDS(!view.ready() && !view.wait_for(1.5ms) && !view.wait_for(-1ns));
    HOLDS(!view.wait_for(std::chrono::hours::min()));
    HOLDS(!view.wait_until(std::chrono::system_clock::time_point::min()));

    const auto deadline = std::chrono::steady_clock::now() + 3ms;
    HOLDS(!view.wait_until(deadline) && std::chrono::steady_clock::now() >= deadline);
    HOLDS(thrown_by([&] { return gpuev::elapsed(view, view); }).code() == GPUEV_PENDING);

    const pthread_t releaser = release_soon(&stream);
    HOLDS(view.wait_for(std::chrono::hours::max()));
    join(releaser);
    stream_run(&stream, 2 * MS);

    const event later(stream.handle, flags::timing);
    HOLDS(later.wait_until(std::chrono::steady_clock::time_point::max()));
    HOLDS(gpuev::elapsed(done, later) > 1ms);
}

TEST(native_handles_are_adopted_borrowed_and_released)
{
    struct stream stream = start();
    CUevent_st *const native = event(device::current).release();
    {
        const event borrowed = event::borrow(native);
        borrowed.record(stream.handle);
        borrowed.sync();
    }
    event owner = event::adopt(native);
    gpuev::queue queue;
    queue.add(owner, nullptr);
    CONTAINS(thrown_by([&] { return owner.release(); }).what(), "a queue still holds");
    HOLDS(queue.forget(nullptr) == 1 && owner.native() == native);
    owner = event();
    HOLDS(!fake || fake->live_events() == 0);

    const event exported(device::current, flags::interprocess);
    HOLDS(thrown_by([&] { return event::import_handle(exported.export_handle()); }).code() ==
          GPUEV_ERR_CONTEXT);
}

TEST(ranges_pools_and_queues_work_together)
{
    struct stream slow = start(), behind = stream_new(), quick = stream_new();
    gpuev::pool pool;
    gpuev::queue queue;
    std::list<event> events;
    gpuev_completion done;

    stream_hold(&slow);
    events.push_back(pool.record(slow.handle));
    gpuev::stream_wait(behind.handle, events.front());
    gpuev::stream_wait(behind.handle, slow.handle);
    events.push_back(pool.record(behind.handle));
    HOLDS(!gpuev::wait_any(events, 5ms));
    events.push_back(pool.record(quick.handle));
    HOLDS(gpuev::wait_any(events) == 2u && !gpuev::wait_all({events.front(), events.back()}, 1ms));

    queue.add(pool.record(slow.handle), &slow);
    HOLDS(queue.size() == 1 && queue.fd() >= 0 && queue.drain(&done, 1) == 0);
    stream_release(&slow);
    gpuev::wait_all(events);
    HOLDS(queue.drain(&done, 1, gpuev::forever) == 1 && done.user == &slow);
    queue.add_stream(quick.handle, &quick, flags::frugal);
    HOLDS(queue.drain(&done, 1, gpuev::forever) == 1 && done.user == &quick);
}

// Uses its event as it is destroyed, and expects that to give this status.
struct last_user {
    event owned;
    gpuev_status expected;
    int *witness;

    ~last_user()
    {
        std::error_code outcome = GPUEV_OK;
        try {
            owned.record(GPUEV_STREAM_LEGACY);
            owned.sync();
        } catch (const std::system_error &error) {
            outcome = error.code();
        }
        HOLDS(owned && outcome == expected && !outcome.message().empty());
        EQUAL(write(witness[1], "", 1), 1);
    }
};

TEST(static_and_thread_local_destructors_may_use_events)
{
    static int witness[2];
    char bytes[8];

    EQUAL(pipe(witness), 0);
    IN_CHILD
    {
        static last_user made_before{{}, GPUEV_ERR_LOST, witness};
        std::thread([] {
            thread_local last_user before{{}, GPUEV_OK, witness};
            before.owned = event(device{0});
            thread_local const last_user after{event(device{0}), GPUEV_OK, witness};
        }).join();
        made_before.owned = event(device{0});
        static const last_user made_after{event(device{0}), GPUEV_OK, witness};
        exit(0);
    }
    EQUAL(read(witness[0], bytes, sizeof bytes), 4);
}
