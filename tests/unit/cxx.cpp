// SPDX-License-Identifier: MIT
// gpuev.hpp, over the shared library.
#include "../support/cxx.hpp"

#include <list>
#include <set>
#include <thread>
#include <unordered_set>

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

TEST(host_events_time_a_host_with_no_device)
{
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    const flags clocked = flags::timing | flags::host_clock;
    event first(GPUEV_STREAM_LEGACY, clocked);

    std::this_thread::sleep_for(5ms);
    HOLDS(gpuev::elapsed(first, gpuev::pool(clocked).record(GPUEV_STREAM_LEGACY)) >= 5ms);
    HOLDS(first && first.flags() == clocked && !first.native());
    HOLDS(!first.release() && !first);
}

TEST(events_are_keys_of_sets)
{
    std::unordered_set<event> owners;
    std::unordered_set<event_ref> hashed;
    std::set<event_ref> ordered{event_ref()};

    for (int i = 0; i < 100; i++)
        owners.emplace(device::current);
    for (int round = 0; round < 2; round++) {
        hashed.insert(owners.begin(), owners.end());
        ordered.insert(owners.begin(), owners.end());
    }
    HOLDS(owners.size() == 100 && hashed.size() == 100 && ordered.size() == 101);

    const event_ref low = *std::next(ordered.begin()), high = *ordered.rbegin();
    HOLDS(low < high && high > low && low <= low && low >= low && !(high <= low) && !(low >= high));
    HOLDS(std::hash<event_ref>()(low) != std::hash<event_ref>()(high));
    HOLDS(std::hash<event>()(*owners.begin()) == std::hash<event_ref>()(*owners.begin()));
}

TEST(owners_take_what_the_c_calls_made)
{
    struct stream stream = start();
    gpuev_event *made;
    gpuev_pool *made_pool;
    gpuev_queue *made_queue;

    OK(gpuev_pool_new(&made_pool, 0));
    OK(gpuev_queue_new(&made_queue));
    OK(gpuev_pool_record(made_pool, stream.handle, &made));
    {
        const gpuev::pool pool(made_pool);
        const gpuev::queue queue(made_queue);
        const event owner(made);
        HOLDS(owner.get() == made && pool.get() == made_pool && queue.get() == made_queue);
    }
    HOLDS(!fake || fake->live_events() == 0);

    GIVES(gpuev_event_new(&made, 1000, 0), GPUEV_ERR_INVALID);
    event failed(made);
    HOLDS(thrown_by([&] { return failed.ready(); }).code() == GPUEV_ERR_INVALID);
    HOLDS(gpuev::pool({}).get() && event({}));
}

TEST(statuses_equal_no_code_of_another_category)
{
    const std::error_code ours = GPUEV_PENDING, theirs(GPUEV_PENDING, std::generic_category());

    HOLDS(ours == GPUEV_PENDING && GPUEV_PENDING == ours && ours != GPUEV_OK && GPUEV_OK != ours);
    HOLDS(theirs != GPUEV_PENDING && !(GPUEV_PENDING == theirs));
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

TEST(pace_driver_passes_its_flags_on)
{
    setenv("GPUEV_MODE", "off", 1);
    gpuev::pace_driver();
    gpuev::pace_driver(flags::frugal);
    HOLDS(thrown_by([] { gpuev::pace_driver(flags::require_gpu); }).code() == GPUEV_ERR_NO_GPU);
    HOLDS(thrown_by([] { gpuev::pace_driver(flags::timing); }).code() == GPUEV_ERR_INVALID);
}
