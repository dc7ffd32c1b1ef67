// SPDX-License-Identifier: MIT
//
// C++17 owners for gpuev. Each member is the call of gpuev.h with the like name, which documents
// it. A failure throws gpuev::error, or terminates where there are no exceptions; "not yet" is a
// return value. Destructors never throw. gpuev_coro.hpp adds co_await.
#ifndef GPUEV_HPP
#define GPUEV_HPP

#include "gpuev.h"

// The headers of the standard library would each fail in a way of their own.
#if __cplusplus < 201703L && (!defined(_MSVC_LANG) || _MSVC_LANG < 201703L)
#error "gpuev.hpp needs C++17: compile with -std=c++17 or later, or in CMake ask for cxx_std_17"
#else

#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

// The tags behind hipStream_t and hipEvent_t.
struct ihipStream_t;
struct ihipEvent_t;

template <> struct std::is_error_code_enum<gpuev_status> : std::true_type {
};

// gcc makes an inline variable, or a static in an inline function, a "unique" symbol unless it is
// hidden. A library that has one can never be unloaded.
#if (defined(__GNUC__) || defined(__clang__)) && !defined(_WIN32) && !defined(__CYGWIN__)
#define GPUEV__HIDDEN __attribute__((visibility("hidden")))
#define GPUEV__NOT_INLINED __attribute__((noinline))
// Inline functions that a plugin exported would serve other plugins, from the wrong copy.
#ifdef GPUEV_EMBED
#define GPUEV__HIDING
#pragma GCC visibility push(hidden)
#endif
#else
#define GPUEV__HIDDEN
#define GPUEV__NOT_INLINED
#endif

// These let a compiler warn of an event_ref that outlives its event.
#if __has_cpp_attribute(gsl::Owner) && __has_cpp_attribute(gsl::Pointer)
#define GPUEV__OWNS [[gsl::Owner]]
#define GPUEV__REFERS [[gsl::Pointer]]
#else
#define GPUEV__OWNS
#define GPUEV__REFERS
#endif
#if __has_cpp_attribute(clang::lifetimebound)
#define GPUEV__LENT [[clang::lifetimebound]]
#elif __has_cpp_attribute(msvc::lifetimebound)
#define GPUEV__LENT [[msvc::lifetimebound]]
#else
#define GPUEV__LENT
#endif

namespace gpuev {

// ---- Errors ----

namespace detail {

GPUEV__HIDDEN inline const std::error_category &own_category() noexcept
{
    struct statuses final : std::error_category {
        const char *name() const noexcept override { return "gpuev"; }
        std::string message(int status) const override
        {
            const bool known = status >= -16 && status < 16; // the range of the enumeration
            return known ? gpuev_status_name(static_cast<gpuev_status>(status)) : "unknown";
        }
    };
    // Never destroyed, so that it still works in static destructors.
    alignas(statuses) static unsigned char storage[sizeof(statuses)];
    static const statuses *const instance = new (storage) statuses;
    return *instance;
}

} // namespace detail

// Always called through its symbol, so that all libraries which export it share one object.
GPUEV__NOT_INLINED inline const std::error_category &category() noexcept
{
    return detail::own_category();
}

// code() compares equal to a gpuev_status; what() has the cause and the remedy.
class error : public std::system_error {
public:
    error(gpuev_status status, const char *message, int driver_code)
        : std::system_error(status, category(), message), driver_code_(driver_code)
    {
    }
    int driver_code() const noexcept { return driver_code_; }

private:
    int driver_code_;
};

namespace detail {

[[noreturn]] inline void fail([[maybe_unused]] gpuev_status status,
                              [[maybe_unused]] const char *message,
                              [[maybe_unused]] int driver_code)
{
#if defined(__cpp_exceptions) || defined(_CPPUNWIND)
    throw error(status, message, driver_code);
#else
    std::terminate();
#endif
}

// True for GPUEV_OK, false for GPUEV_PENDING.
inline bool check(gpuev_status status)
{
    if (status < 0)
        fail(status, gpuev_last_error(), gpuev_last_driver_code());
    return status == GPUEV_OK;
}

// Wide enough for any duration or time point without overflow.
using wide_ns = std::chrono::duration<long double, std::nano>;

// A negative duration has already passed, though to the C calls it would mean "for ever".
inline std::int64_t timeout_ns(wide_ns timeout) noexcept
{
    if (!(timeout.count() > 0))
        return 0;
    return timeout.count() < 9e18L ? std::chrono::ceil<std::chrono::nanoseconds>(timeout).count()
                                   : GPUEV_FOREVER;
}

template <class Clock, class Duration>
wide_ns time_left(std::chrono::time_point<Clock, Duration> deadline)
{
    return wide_ns(deadline.time_since_epoch()) - Clock::now().time_since_epoch();
}

template <class T, void (*Free)(T *)> struct deleter {
    void operator()(T *object) const noexcept { Free(object); }
};

// For a parameter that takes a Wanted *, and neither 0, nullptr nor {}.
template <class T, class Wanted> using if_same = std::enable_if_t<std::is_same_v<T, Wanted>, int>;

// The handle in someone else's class: what it converts to, or else what its get() gives.
template <class Handle, class T>
auto handle_in(T &&object, int) -> decltype(static_cast<Handle>(std::forward<T>(object)))
{
    return static_cast<Handle>(std::forward<T>(object));
}

template <class Handle, class T>
auto handle_in(T &&object, long)
    -> std::enable_if_t<std::is_convertible_v<decltype(object.get()), Handle>, Handle>
{
    return object.get();
}

template <class T, class Handle, class = Handle> struct has_handle : std::false_type {
};
template <class T, class Handle>
struct has_handle<T, Handle, decltype(detail::handle_in<Handle>(std::declval<T>(), 0))>
    : std::true_type {
};

// A Ref, or a class that makes its own, knows its vendor best.
template <class T, class Ref, class = void> struct makes_ref : std::is_base_of<Ref, T> {
};
template <class T, class Ref>
struct makes_ref<T, Ref, std::void_t<decltype(std::declval<T &>().operator Ref())>>
    : std::true_type {
};

// The type of the handle in a class that has one vendor's, and not both.
template <class T, class Ref, class Cuda, class Hip, class Plain = std::decay_t<T>,
          class = std::enable_if_t<std::is_class_v<Plain>>,
          class = std::enable_if_t<!makes_ref<Plain, Ref>::value>>
using handle_type = std::enable_if_t<has_handle<T, Cuda>::value != has_handle<T, Hip>::value,
                                     std::conditional_t<has_handle<T, Cuda>::value, Cuda, Hip>>;

} // namespace detail

// ---- Arguments ----

// The parentheses keep the macro of windows.h away.
GPUEV__HIDDEN inline constexpr auto forever = (std::chrono::nanoseconds::max)();

enum class flags : unsigned {
    none = 0,
    timing = GPUEV_TIMING,
    blocking_sync = GPUEV_BLOCKING_SYNC,
    interprocess = GPUEV_INTERPROCESS,
    external = GPUEV_EXTERNAL,
    require_gpu = GPUEV_REQUIRE_GPU,
    passive = GPUEV_PASSIVE,
    frugal = GPUEV_FRUGAL,
    host_clock = GPUEV_HOST_CLOCK,
    hip = GPUEV_HIP,
    cuda = GPUEV_CUDA,
    whole_device = GPUEV_WHOLE_DEVICE,
    prefer_current = GPUEV_PREFER_CURRENT
};

// A default stream is that of this device, whatever is current.
constexpr flags on_device(int ordinal) noexcept
{
    return static_cast<flags>(GPUEV_ON_DEVICE(ordinal));
}

constexpr flags operator|(flags a, flags b) noexcept
{
    return static_cast<flags>(static_cast<unsigned>(a) | static_cast<unsigned>(b));
}

constexpr flags operator&(flags a, flags b) noexcept
{
    return static_cast<flags>(static_cast<unsigned>(a) & static_cast<unsigned>(b));
}

// Write device{1} for an ordinal.
enum class device : int { host = GPUEV_DEVICE_HOST, current = GPUEV_DEVICE_CURRENT };

#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define GPUEV__CUDA_PER_THREAD true
#else
#define GPUEV__CUDA_PER_THREAD false
#endif
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
#define GPUEV__HIP_PER_THREAD true
#else
#define GPUEV__HIP_PER_THREAD false
#endif

// gpuev's own constants name no vendor, though cudaStreamLegacy and cudaStreamPerThread have their
// type and their values. As const temporaries, they reach a constructor of their own.
#undef GPUEV__STREAM
#define GPUEV__STREAM(number)                                                                      \
    (static_cast<CUstream_st *const &&>(GPUEV__CAST(CUstream_st *, static_cast<intptr_t>(number))))

// A cudaStream_t, a CUstream or a hipStream_t converts to this, and adds its vendor's flag to its
// call. So does any class that converts to one of those, or has get() for one. A literal 0 or
// nullptr does not: for a default stream, pass GPUEV_STREAM_LEGACY, GPUEV_STREAM_PER_THREAD,
// cudaStream_t{} or hipStream_t{}.
class stream_ref {
public:
    // The switches are parameters, so that files compiled with different ones can share a program.
    template <bool PerThread = GPUEV__CUDA_PER_THREAD>
    stream_ref(CUstream_st *const &handle) noexcept : stream_ref(handle, PerThread, false)
    {
    }
    template <bool PerThread = GPUEV__CUDA_PER_THREAD>
    stream_ref(CUstream_st *&&handle) noexcept : stream_ref(handle, PerThread, false)
    {
    }
    template <bool PerThread = GPUEV__CUDA_PER_THREAD>
    stream_ref(CUstream_st *const &&handle) noexcept : stream_ref(handle, PerThread, false)
    {
        if (handle == GPUEV_STREAM_LEGACY || handle == GPUEV_STREAM_PER_THREAD)
            vendor_ = 0;
    }
    template <bool PerThread = GPUEV__HIP_PER_THREAD>
    stream_ref(ihipStream_t *handle) noexcept : stream_ref(handle, false, PerThread)
    {
    }
    template <class T, bool Cuda = GPUEV__CUDA_PER_THREAD, bool Hip = GPUEV__HIP_PER_THREAD,
              class Handle = detail::handle_type<T, stream_ref, CUstream_st *, ihipStream_t *>>
    stream_ref(T &&stream) // NOLINT(bugprone-forwarding-reference-overload): it takes no stream_ref
        : stream_ref(detail::handle_in<Handle>(std::forward<T>(stream), 0), Cuda, Hip)
    {
    }
    stream_ref(int) = delete;
    stream_ref(std::nullptr_t) = delete;

    CUstream_st *get() const noexcept { return handle_; }

    // The flags for a C call on this stream.
    unsigned with(flags given = flags::none) const noexcept { return unsigned(given) | vendor_; }

private:
    stream_ref(CUstream_st *handle, bool per_thread, bool) noexcept
        : handle_(per_thread && !handle ? GPUEV_STREAM_PER_THREAD : handle),
          vendor_(handle == GPUEV_STREAM_HOST ? 0 : GPUEV_CUDA)
    {
    }
    stream_ref(ihipStream_t *handle, bool, bool per_thread) noexcept
        : stream_ref(reinterpret_cast<CUstream_st *>(handle), per_thread, false)
    {
        vendor_ = GPUEV_HIP;
    }

    CUstream_st *handle_;
    unsigned vendor_;
};

// Refers to a cudaEvent_t, a CUevent or a hipEvent_t, and converts as stream_ref does. Each call
// borrows the handle for its own length, so nothing is remembered, not even a failed record.
class native_ref {
public:
    native_ref(CUevent_st *handle) noexcept : handle_(handle) {}
    native_ref(ihipEvent_t *handle) noexcept
        : handle_(reinterpret_cast<CUevent_st *>(handle)), vendor_(GPUEV_HIP)
    {
    }
    template <class T,
              class Handle = detail::handle_type<T, native_ref, CUevent_st *, ihipEvent_t *>>
    native_ref(T &&event) // NOLINT(bugprone-forwarding-reference-overload): it takes no native_ref
        : native_ref(detail::handle_in<Handle>(std::forward<T>(event), 0))
    {
    }
    native_ref(int) = delete;
    native_ref(std::nullptr_t) = delete;

    explicit operator bool() const noexcept { return handle_ != nullptr; }
    CUevent_st *get() const noexcept { return handle_; }

    bool operator==(const native_ref &other) const noexcept { return handle_ == other.handle_; }
    bool operator!=(const native_ref &other) const noexcept { return handle_ != other.handle_; }
    bool operator<(const native_ref &other) const noexcept
    {
        return std::less<>()(handle_, other.handle_);
    }

    void record(stream_ref stream) const;
    [[nodiscard]] bool ready() const;
    void sync() const;

    // on_device() names the handle's device; see gpuev_event_adopt().
    void wait(flags kind = flags::none) const;
    [[nodiscard]] bool wait_for(detail::wide_ns timeout, flags kind = flags::none) const;

    template <class Clock, class Duration>
    [[nodiscard]] bool wait_until(std::chrono::time_point<Clock, Duration> deadline,
                                  flags kind = flags::none) const
    {
        return wait_for(detail::time_left(deadline), kind);
    }

private:
    friend class event;

    CUevent_st *handle_;
    unsigned vendor_ = 0;
};

// ---- Events ----

namespace detail {

// What event and event_ref share. The parentheses around a call's name keep the macros of the
// per-thread mode away, since stream_ref has done their work.
class event_base {
public:
    // False for the null event, which is always ready.
    explicit operator bool() const noexcept { return event_ != nullptr; }
    gpuev_event *get() const noexcept { return event_; }
    CUevent_st *native() const noexcept { return gpuev_event_native(event_); }
    ihipEvent_t *hip_native() const noexcept { return reinterpret_cast<ihipEvent_t *>(native()); }
    std::uint64_t record_id() const noexcept { return gpuev_event_record_id(event_); }
    gpuev::flags flags() const noexcept { return gpuev::flags{gpuev_event_flags(event_)}; }

    // By identity, which says nothing of the order of their work.
    bool operator==(const event_base &other) const noexcept { return event_ == other.event_; }
    bool operator!=(const event_base &other) const noexcept { return event_ != other.event_; }
    bool operator<(const event_base &other) const noexcept
    {
        return std::less<>()(event_, other.event_);
    }
    bool operator>(const event_base &other) const noexcept { return other < *this; }
    bool operator<=(const event_base &other) const noexcept { return !(other < *this); }
    bool operator>=(const event_base &other) const noexcept { return !(*this < other); }

    void record(stream_ref stream, gpuev::flags where = gpuev::flags::none) const
    {
        check(gpuev_event_record_for(stream.with(where), event_, stream.get()));
    }
    [[nodiscard]] bool ready() const { return check(gpuev_event_query(event_)); }
    void sync() const { check(gpuev_event_sync(event_)); }
    void wait() const { check(gpuev_event_wait(event_, GPUEV_FOREVER)); }

    // False if the time ran out.
    [[nodiscard]] bool wait_for(wide_ns timeout) const
    {
        return check(gpuev_event_wait(event_, timeout_ns(timeout)));
    }

    template <class Clock, class Duration>
    [[nodiscard]] bool wait_until(std::chrono::time_point<Clock, Duration> deadline) const
    {
        return wait_for(time_left(deadline));
    }

    gpuev_ipc_handle export_handle() const
    {
        gpuev_ipc_handle handle;
        check(gpuev_event_export(event_, &handle));
        return handle;
    }

protected:
    explicit event_base(gpuev_event *event = nullptr) noexcept : event_(event) {}
    event_base(const event_base &) = default;
    event_base &operator=(const event_base &) = default;
    ~event_base() = default;

    gpuev_event *event_;
};

} // namespace detail

// Owns an event. Default-made and moved-from ones are null.
class GPUEV__OWNS event : public detail::event_base {
public:
    event() noexcept = default;

    explicit event(device where, gpuev::flags kind = flags::none)
    {
        detail::check(gpuev_event_new(&event_, int(where), unsigned(kind)));
    }

    // Covers the work that is on the stream now.
    explicit event(stream_ref stream, gpuev::flags kind = flags::none)
    {
        detail::check((gpuev_event_new_recorded)(&event_, stream.get(), stream.with(kind)));
    }

    // Owns what a C call made, even if that failed.
    template <class T, detail::if_same<T, gpuev_event> = 0>
    explicit event(T *made) noexcept : event_base(made)
    {
    }

    // Stands for a sync of the stream, or with flags::whole_device of its device, which a helper
    // begins.
    [[nodiscard]] static event begin_sync(stream_ref stream, gpuev::flags kind = flags::none)
    {
        event made;
        detail::check((gpuev_sync_begin)(&made.event_, stream.get(), stream.with(kind), 0));
        return made;
    }

    [[nodiscard]] static event adopt(native_ref native, gpuev::flags kind = flags::none)
    {
        event made;
        detail::check(
            gpuev_event_adopt(&made.event_, native.get(), unsigned(kind) | native.vendor_));
        return made;
    }

    [[nodiscard]] static event borrow(native_ref native, gpuev::flags kind = flags::none)
    {
        event made;
        detail::check(
            gpuev_event_borrow(&made.event_, native.get(), unsigned(kind) | native.vendor_));
        return made;
    }

    [[nodiscard]] static event import_handle(const gpuev_ipc_handle &handle,
                                             device where = device::current,
                                             gpuev::flags kind = flags::none)
    {
        event made;
        detail::check(gpuev_event_import(&made.event_, &handle, int(where), unsigned(kind)));
        return made;
    }

    event(event &&other) noexcept : event_base(std::exchange(other.event_, nullptr)) {}

    event &operator=(event &&other) noexcept
    {
        gpuev_event_free(std::exchange(event_, std::exchange(other.event_, nullptr)));
        return *this;
    }

    ~event() { gpuev_event_free(event_); }

    // Gives up the native handle, if it has one, and becomes null. Fails if a queue still holds it.
    [[nodiscard]] CUevent_st *release()
    {
        if ((flags() & flags::host_clock) != flags::none)
            *this = event();

        CUevent_st *native = gpuev_event_detach(event_);
        if (event_ && !native)
            detail::fail(GPUEV_ERR_INVALID,
                         "a queue still holds the event, or making it failed: drain or forget its "
                         "entry first, or make another",
                         0);
        event_ = nullptr;
        return native;
    }

    [[nodiscard]] ihipEvent_t *hip_release() { return reinterpret_cast<ihipEvent_t *>(release()); }
};

// Refers to an event that something else owns. A temporary owner will do for an argument, but a
// variable that is made from one dangles at once, and only on a host that has a GPU.
class GPUEV__REFERS event_ref : public detail::event_base {
public:
    event_ref() noexcept = default;
    event_ref(const event_base &other) noexcept : event_base(other) {}
    event_ref(const event &owner GPUEV__LENT) noexcept : event_base(owner) {}
    explicit event_ref(gpuev_event *event) noexcept : event_base(event) {}
    event_ref(int) = delete;
    event_ref(std::nullptr_t) = delete;
};

inline void native_ref::record(stream_ref stream) const
{
    event::borrow(*this).record(stream);
}

inline bool native_ref::ready() const
{
    return event::borrow(*this).ready();
}

inline void native_ref::sync() const
{
    wait();
}

inline void native_ref::wait(flags kind) const
{
    static_cast<void>(wait_for(forever, kind));
}

inline bool native_ref::wait_for(detail::wide_ns timeout, flags kind) const
{
    return detail::check(
        gpuev_native_sync(handle_, unsigned(kind) | vendor_, detail::timeout_ns(timeout)));
}

// Fails, with the code GPUEV_PENDING, unless both have finished.
inline std::chrono::nanoseconds elapsed(event_ref start, event_ref end)
{
    std::int64_t ns = 0;
    if (!detail::check(gpuev_event_elapsed(start.get(), end.get(), &ns)))
        detail::fail(GPUEV_PENDING, "the events have not both finished: wait for them first", 0);
    return std::chrono::nanoseconds(ns);
}

inline void stream_wait(stream_ref stream, event_ref event, flags where = flags::none)
{
    detail::check(gpuev_stream_wait_for(stream.with(where), stream.get(), event.get()));
}

// These two are templates so that they lose a tie, as for a class that also gives an event_ref.
template <class = void> std::chrono::nanoseconds elapsed(native_ref start, native_ref end)
{
    return elapsed(event::borrow(start, flags::timing), event::borrow(end, flags::timing));
}

template <class = void>
void stream_wait(stream_ref stream, native_ref native, flags where = flags::none)
{
    stream_wait(stream, event::borrow(native), where);
}

inline void stream_wait(stream_ref stream, stream_ref other, flags where = flags::none)
{
    detail::check(gpuev_stream_wait_stream_for(stream.with(where) | other.with(where), stream.get(),
                                               other.get()));
}

// From now on the driver's own waits sleep instead of spinning, in every thread of the process.
inline void pace_driver(flags kind = flags::none)
{
    detail::check(gpuev_pace_driver(unsigned(kind)));
}

// Waits for the work that is on the stream now. False if the time ran out.
[[nodiscard]] inline bool stream_sync(stream_ref stream, detail::wide_ns timeout,
                                      flags kind = flags::none)
{
    return detail::check(
        (gpuev_stream_sync)(stream.get(), stream.with(kind), detail::timeout_ns(timeout)));
}

inline void stream_sync(stream_ref stream, flags kind = flags::none)
{
    static_cast<void>(stream_sync(stream, forever, kind));
}

// Waits for the work that is on every stream of the device now. False if the time ran out.
[[nodiscard]] inline bool device_sync(device which, detail::wide_ns timeout,
                                      flags kind = flags::none)
{
    return detail::check(
        gpuev_device_sync(int(which), unsigned(kind), detail::timeout_ns(timeout)));
}

inline void device_sync(device which = device::current, flags kind = flags::none)
{
    static_cast<void>(device_sync(which, forever, kind));
}

namespace detail {

template <class Range> std::vector<gpuev_event *> handles(const Range &events)
{
    std::vector<gpuev_event *> list;
    for (const event_base &event : events)
        list.push_back(event.get());
    return list;
}

} // namespace detail

// Both take a range of event or event_ref, or a braced list.
template <class Range = std::initializer_list<event_ref>>
[[nodiscard]] bool wait_all(const Range &events, detail::wide_ns timeout)
{
    const auto list = detail::handles(events);
    return detail::check(gpuev_wait_all(list.data(), list.size(), detail::timeout_ns(timeout)));
}

template <class Range = std::initializer_list<event_ref>> void wait_all(const Range &events)
{
    static_cast<void>(wait_all(events, forever));
}

// The index of the first ready event, or nothing if the time ran out.
template <class Range = std::initializer_list<event_ref>>
[[nodiscard]] std::optional<std::size_t> wait_any(const Range &events,
                                                  detail::wide_ns timeout = forever)
{
    const auto list = detail::handles(events);
    std::size_t index = 0;
    if (detail::check(
            gpuev_wait_any(list.data(), list.size(), detail::timeout_ns(timeout), &index)))
        return index;
    return std::nullopt;
}

// ---- Pool and queue ----

class pool {
public:
    explicit pool(flags kind = flags::none)
    {
        gpuev_pool *made = nullptr;
        detail::check(gpuev_pool_new(&made, unsigned(kind)));
        pool_.reset(made);
    }

    template <class T, detail::if_same<T, gpuev_pool> = 0>
    explicit pool(T *made) noexcept : pool_(made)
    {
    }

    gpuev_pool *get() const noexcept { return pool_.get(); }

    [[nodiscard]] event record(stream_ref stream, flags where = flags::none)
    {
        gpuev_event *made = nullptr;
        detail::check(gpuev_pool_record_for(stream.with(where), get(), stream.get(), &made));
        return event(made);
    }

private:
    std::unique_ptr<gpuev_pool, detail::deleter<gpuev_pool, gpuev_pool_free>> pool_;
};

class queue {
public:
    queue()
    {
        gpuev_queue *made = nullptr;
        detail::check(gpuev_queue_new(&made));
        queue_.reset(made);
    }

    template <class T, detail::if_same<T, gpuev_queue> = 0>
    explicit queue(T *made) noexcept : queue_(made)
    {
    }

    gpuev_queue *get() const noexcept { return queue_.get(); }
    int fd() const noexcept { return gpuev_queue_fd(get()); }
    void *handle() const noexcept { return gpuev_queue_handle(get()); }
    std::size_t size() const noexcept { return gpuev_queue_size(get()); }

    void add(event_ref event, void *user)
    {
        detail::check(gpuev_queue_add(get(), event.get(), user));
    }

    void add_stream(stream_ref stream, void *user, flags kind = flags::none)
    {
        detail::check((gpuev_queue_add_stream)(get(), stream.get(), stream.with(kind), user));
    }

    std::size_t forget(void *user) noexcept { return gpuev_queue_forget(get(), user); }

    // Gives the count, 0 if the time ran out. An entry's own error is in its completion.
    [[nodiscard]] std::size_t drain(gpuev_completion *out, std::size_t capacity,
                                    detail::wide_ns timeout = detail::wide_ns::zero())
    {
        std::size_t count = 0;
        detail::check(gpuev_queue_drain(get(), out, capacity, &count, detail::timeout_ns(timeout)));
        return count;
    }

private:
    std::unique_ptr<gpuev_queue, detail::deleter<gpuev_queue, gpuev_queue_free>> queue_;
};

} // namespace gpuev

// Beside the enumeration, where std::error_code looks for it.
inline std::error_code make_error_code(gpuev_status status) noexcept
{
    return {status, gpuev::category()};
}

// A library with hidden symbols has a category object of its own, so these go by the name.
inline bool operator==(const std::error_code &code, gpuev_status status) noexcept
{
    return code.value() == status && std::string_view(code.category().name()) == "gpuev";
}

inline bool operator==(gpuev_status status, const std::error_code &code) noexcept
{
    return operator==(code, status);
}

inline bool operator!=(const std::error_code &code, gpuev_status status) noexcept
{
    return !operator==(code, status);
}

inline bool operator!=(gpuev_status status, const std::error_code &code) noexcept
{
    return !operator==(code, status);
}

#ifdef GPUEV__HIDING
#pragma GCC visibility pop
#endif

template <> struct std::hash<gpuev::event_ref> {
    std::size_t operator()(gpuev::event_ref event) const noexcept
    {
        return std::hash<gpuev_event *>()(event.get());
    }
};

template <> struct std::hash<gpuev::event> : std::hash<gpuev::event_ref> {
};

template <> struct std::hash<gpuev::native_ref> {
    std::size_t operator()(gpuev::native_ref native) const noexcept
    {
        return std::hash<CUevent_st *>()(native.get());
    }
};

#endif
#endif
