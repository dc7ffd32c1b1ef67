// SPDX-License-Identifier: MIT
// Other people's streams and events, as arguments.
#include "../support/cxx.hpp"

#include <set>
#include <unordered_set>

#ifdef TEST_CCCL
#include <cuda/stream_ref>
#if __has_include(<cuda/stream>)
#include <cuda/stream>
#endif
#endif

using gpuev::native_ref;
using gpuev::stream_ref;

template <class Handle> struct converting {
    Handle handle;
    operator Handle() const { return handle; }
};

template <class Handle> struct getting {
    Handle handle;
    Handle get() const { return handle; }
};

struct unshareable {
    CUstream_st *handle;
    unshareable(CUstream_st *stream) : handle(stream) {}
    unshareable(const unshareable &) = delete;
    explicit operator CUstream_st *() { return handle; }
};

// Its own conversion stands, whatever else it has.
struct adapted {
    CUstream_st *handle;
    operator stream_ref() const { return handle; }
    CUstream_st *get() const { return nullptr; }
};

struct undecided : converting<CUstream_st *>, getting<ihipStream_t *> {};

template <class T> constexpr bool is_stream = std::is_convertible_v<T, stream_ref>;
static_assert(is_stream<std::shared_ptr<CUstream_st>> &&
              is_stream<const getting<ihipStream_t *> &>);
static_assert(!is_stream<converting<int>> && !is_stream<converting<std::nullptr_t>>);
static_assert(!is_stream<getting<void *>> && !is_stream<getting<CUevent_st *>>);
static_assert(!is_stream<undecided> && !is_stream<event> && !is_stream<void *> && !is_stream<bool>);
static_assert(std::is_trivially_copyable_v<stream_ref> && std::is_trivially_copyable_v<native_ref>);
static_assert(!std::is_convertible_v<event, native_ref> &&
              !std::is_convertible_v<stream_ref, native_ref>);

// Each call that takes a stream must reach this one, whose work is held.
template <class Wrapper> static void use_as_a_stream()
{
    struct stream held = start(), other = stream_new();
    gpuev::queue queue;
    gpuev_completion done;
    Wrapper wrapper{held.handle};

    stream_hold(&held);
    const event made(wrapper), pooled = gpuev::pool().record(Wrapper{held.handle});
    const event again(device::current);
    again.record(wrapper);
    gpuev::stream_wait(Wrapper{other.handle}, wrapper);
    gpuev::stream_wait(Wrapper{other.handle}, made);
    queue.add_stream(wrapper, nullptr);
    HOLDS(!gpuev::wait_any({made, pooled, again, event(other.handle)}, 5ms));
    EQUAL(queue.drain(&done, 1), 0);
    HOLDS(!gpuev::stream_sync(wrapper, 2ms) && !gpuev::stream_sync(wrapper, -1s, flags::frugal));
    const pthread_t releaser = release_soon(&held);
    gpuev::stream_sync(wrapper);
    EQUAL(stream_last(&held), 1);
    join(releaser);
    HOLDS(gpuev::wait_all({made, pooled, again}, 30s) && queue.drain(&done, 1, 30s) == 1);
}

TEST_CASES(ON_BOTH, classes_pass_as_streams, 4)
{
    void (*const uses[])() = {use_as_a_stream<converting<CUstream_st *>>,
                              use_as_a_stream<getting<CUstream_st *>>, use_as_a_stream<unshareable>,
                              use_as_a_stream<adapted>};
    uses[variant]();
}

#ifdef TEST_CCCL
TEST(stream_ref_of_cccl_passes_as_a_stream)
{
    use_as_a_stream<cuda::stream_ref>();
}
#if __has_include(<cuda/stream>)
static_assert(is_stream<cuda::stream &> && std::is_convertible_v<cuda::timed_event &, native_ref>);
#endif
#endif

FAKE_TEST(vendor_survives_every_conversion)
{
    struct derived : stream_ref {
        using stream_ref::stream_ref;
    };
    stream_ref hip = getting<ihipStream_t *>{};
    native_ref native = converting<ihipEvent_t *>{};

    for (stream_ref copy :
         {stream_ref(hip), stream_ref(derived(static_cast<ihipStream_t *>(nullptr))),
          stream_ref(converting<ihipStream_t *>{})})
        EQUAL(copy.with(), GPUEV_HIP);
    CONTAINS(thrown_by([&] { return event::borrow(native_ref(native), flags::cuda); }).what(),
             "different vendors");
    EQUAL(stream_ref(getting<CUstream_st *>{}).with(), GPUEV_CUDA);
}

FAKE_TEST(typed_stream_names_its_vendor_and_gpuevs_constants_name_none)
{
    struct stream stream = start();
    CUstream_st *const per_thread = GPUEV_STREAM_PER_THREAD, *host = GPUEV_STREAM_HOST;
    const auto refused = [](auto call) {
        const gpuev::error error = thrown_by(call);
        CONTAINS(error.what(), "different vendors");
        return error.code() == GPUEV_ERR_INVALID;
    };

    for (stream_ref typed :
         {stream_ref(static_cast<CUstream_st *>(nullptr)), stream_ref(per_thread),
          stream_ref(reinterpret_cast<CUstream_st *>(2)), stream_ref(getting<CUstream_st *>{})}) {
        EQUAL(typed.with(), GPUEV_CUDA);
        HOLDS(refused([&] { return event(typed, flags::hip); }));
        HOLDS(refused([&] { return gpuev::pool(flags::hip).record(typed); }));
        HOLDS(refused([&] { gpuev::queue().add_stream(typed, nullptr, flags::hip); }));
        HOLDS(refused([&] { gpuev::stream_sync(typed, flags::hip); }));
        HOLDS(refused([&] { gpuev::stream_wait(static_cast<ihipStream_t *>(nullptr), typed); }));
    }
    EQUAL(stream_ref(GPUEV_STREAM_LEGACY).with() | stream_ref(GPUEV_STREAM_PER_THREAD).with() |
              stream_ref(host).with(),
          0);
    HOLDS(refused([&] { gpuev::stream_sync(stream.handle, flags::hip); }));

    const event cuda(stream.handle);
    HOLDS(refused([&] { gpuev::stream_wait(static_cast<ihipStream_t *>(nullptr), cuda); }));
    HOLDS(refused([&] { cuda.record(static_cast<ihipStream_t *>(nullptr)); }));
}

FAKE_TEST(flag_names_a_default_streams_device)
{
    constexpr flags second = gpuev::on_device(1);
    gpu_start(1);
    struct stream stream = stream_wrap(nullptr);
    stream_hold(&stream);
    gpu_start(0);

    const event own(device{1}), pooled = gpuev::pool().record(GPUEV_STREAM_LEGACY, second);
    own.record(GPUEV_STREAM_LEGACY, second);
    gpuev::stream_wait(GPUEV_STREAM_LEGACY, own, second);
    HOLDS(gpuev::stream_sync(GPUEV_STREAM_LEGACY, 0s) &&
          !gpuev::stream_sync(GPUEV_STREAM_LEGACY, 0s, second));
    HOLDS(!gpuev::wait_any({own, pooled}, 1ms));
}

FAKE_TEST(waits_for_a_native_handle_can_name_its_device)
{
    struct stream stream = start();
    const gpuev::flags own = gpuev::on_device(0), other = gpuev::on_device(1);
    const auto later = std::chrono::steady_clock::now() + 1h;
    CUevent_st *handle;

    CU(cuEventCreate(&handle, 0));
    stream_hold(&stream);
    CU(cuEventRecord(handle, stream.handle));

    const native_ref native = handle;
    HOLDS(!native.wait_for(1ms, own));
    stream_finish(&stream);
    CONTAINS(thrown_by([&] { native.wait(other); }).what(), "device 1");
    CONTAINS(thrown_by([&] { return native.wait_until(later, other); }).what(), "device 1");
    CU(cuEventDestroy_v2(handle));
}

TEST(native_handle_is_used_in_one_expression)
{
    struct stream stream = start(), behind = stream_new();
    CUevent_st *first, *second;

    CU(cuEventCreate(&first, 0));
    CU(cuEventCreate(&second, 0));
    native_ref(first).record(stream.handle);
    stream_hold(&stream);
    CU(cuEventRecord(second, stream.handle));

    const native_ref kept = getting<CUevent_st *>{second};
    gpuev::stream_wait(behind.handle, second);
    HOLDS(!kept.ready() && !native_ref(second).wait_for(2ms) &&
          !event(behind.handle).wait_for(2ms));
    HOLDS(!kept.wait_until(std::chrono::steady_clock::now()));
    const pthread_t releaser = release_soon(&stream);
    kept.wait();
    EQUAL(stream_last(&stream), 1);
    join(releaser);
    kept.sync();
    HOLDS(gpuev::elapsed(first, kept) > 1ms);

    HOLDS(kept && kept == second && kept != first);
    EQUAL((std::set<native_ref>{first, second, kept}.size()), 2);
    EQUAL((std::unordered_set<native_ref>{first, second, kept}.size()), 2);
    CU(cuEventDestroy_v2(first));
    CU(cuEventDestroy_v2(second));
}
