// SPDX-License-Identifier: MIT
//
// C++17 owners for gpuev. Each member is the call of gpuev.h with the like name, which documents
// it. A failure throws gpuev::error; "not yet" is a return value. Destructors never throw.
#ifndef GPUEV_HPP
#define GPUEV_HPP

#include "gpuev.h"

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <vector>

// The tags behind hipStream_t and hipEvent_t.
struct ihipStream_t;
struct ihipEvent_t;

// Inline functions that a plugin exported would serve other plugins, from the wrong copy.
#if defined(GPUEV_EMBED) && (defined(__GNUC__) || defined(__clang__)) && !defined(_WIN32)
#define GPUEV__HIDING
#pragma GCC visibility push(hidden)
#endif

namespace gpuev {

// ---- Errors ----

inline const std::error_category &category() noexcept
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

// True for GPUEV_OK, false for GPUEV_PENDING.
inline bool check(gpuev_status status)
{
    if (status < 0)
        throw error(status, gpuev_last_error(), gpuev_last_driver_code());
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

template <class T, void (*Free)(T *)> struct deleter {
    void operator()(T *object) const noexcept { Free(object); }
};

} // namespace detail

// ---- Arguments ----

// The parentheses keep the macro of windows.h away.
inline constexpr auto forever = (std::chrono::nanoseconds::max)();

enum class flags : unsigned {
    none = 0,
    timing = GPUEV_TIMING,
    blocking_sync = GPUEV_BLOCKING_SYNC,
    interprocess = GPUEV_INTERPROCESS,
    external = GPUEV_EXTERNAL,
    require_gpu = GPUEV_REQUIRE_GPU,
    passive = GPUEV_PASSIVE,
    frugal = GPUEV_FRUGAL,
    hip = GPUEV_HIP
};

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

// A cudaStream_t, a CUstream or a hipStream_t converts to this, and the last adds flags::hip to its
// call. A literal 0 or nullptr does not: for a default stream, pass GPUEV_STREAM_LEGACY,
// GPUEV_STREAM_PER_THREAD, cudaStream_t{} or hipStream_t{}.
class stream_ref {
public:
    // A template, so that files compiled for different default streams can share a program.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    template <bool PerThread = true>
#else
    template <bool PerThread = false>
#endif
    stream_ref(CUstream_st *handle) noexcept
        : handle_(PerThread && !handle ? GPUEV_STREAM_PER_THREAD : handle)
    {
    }
#ifdef HIP_API_PER_THREAD_DEFAULT_STREAM
    template <bool PerThread = true>
#else
    template <bool PerThread = false>
#endif
    stream_ref(ihipStream_t *handle) noexcept
        : handle_(PerThread && !handle ? GPUEV_STREAM_PER_THREAD
                                       : reinterpret_cast<CUstream_st *>(handle)),
          vendor_(GPUEV_HIP)
    {
    }
    stream_ref(int) = delete;
    stream_ref(std::nullptr_t) = delete;

    CUstream_st *get() const noexcept
    {
        return handle_;
    }

    unsigned vendor() const noexcept
    {
        return vendor_;
    } // GPUEV_HIP, or 0

private:
    CUstream_st *handle_;
    unsigned vendor_ = 0;
};

// Likewise for a cudaEvent_t, a CUevent or a hipEvent_t.
class native_ref {
public:
    native_ref(CUevent_st *handle) noexcept : handle_(handle) {}
    native_ref(ihipEvent_t *handle) noexcept
        : handle_(reinterpret_cast<CUevent_st *>(handle)), vendor_(GPUEV_HIP)
    {
    }
    native_ref(int) = delete;
    native_ref(std::nullptr_t) = delete;

    CUevent_st *get() const noexcept { return handle_; }

    unsigned vendor() const noexcept { return vendor_; }

private:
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

    bool operator==(const event_base &other) const noexcept { return event_ == other.event_; }
    bool operator!=(const event_base &other) const noexcept { return event_ != other.event_; }

    void record(stream_ref stream) const
    {
        check(gpuev_event_record_for(stream.vendor(), event_, stream.get()));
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
        return wait_for(wide_ns(deadline.time_since_epoch()) - Clock::now().time_since_epoch());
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

// Refers to an event that something else owns.
class event_ref : public detail::event_base {
public:
    event_ref() noexcept = default;
    event_ref(const event_base &other) noexcept : event_base(other) {}
    explicit event_ref(gpuev_event *event) noexcept : event_base(event) {}
    event_ref(int) = delete;
    event_ref(std::nullptr_t) = delete;
};

// Owns an event. Default-made and moved-from ones are null.
class event : public detail::event_base {
public:
    event() noexcept = default;

    explicit event(device where, gpuev::flags kind = flags::none)
    {
        detail::check(gpuev_event_new(&event_, int(where), unsigned(kind)));
    }

    // Covers the work that is on the stream now.
    explicit event(stream_ref stream, gpuev::flags kind = flags::none)
    {
        detail::check(
            (gpuev_event_new_recorded)(&event_, stream.get(), unsigned(kind) | stream.vendor()));
    }

    [[nodiscard]] static event adopt(native_ref native, gpuev::flags kind = flags::none)
    {
        event made;
        detail::check(
            gpuev_event_adopt(&made.event_, native.get(), unsigned(kind) | native.vendor()));
        return made;
    }

    [[nodiscard]] static event borrow(native_ref native, gpuev::flags kind = flags::none)
    {
        event made;
        detail::check(
            gpuev_event_borrow(&made.event_, native.get(), unsigned(kind) | native.vendor()));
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

    // Gives up the native handle and becomes null. Throws if a queue still holds the event.
    [[nodiscard]] CUevent_st *release()
    {
        CUevent_st *native = gpuev_event_detach(event_);
        if (event_ && !native)
            detail::check(GPUEV_ERR_INVALID);
        event_ = nullptr;
        return native;
    }

    [[nodiscard]] ihipEvent_t *hip_release() { return reinterpret_cast<ihipEvent_t *>(release()); }

private:
    friend class pool;
};

// Throws, with the code GPUEV_PENDING, unless both have finished.
inline std::chrono::nanoseconds elapsed(event_ref start, event_ref end)
{
    std::int64_t ns = 0;
    if (!detail::check(gpuev_event_elapsed(start.get(), end.get(), &ns)))
        throw error(GPUEV_PENDING, "the events have not both finished: wait for them first", 0);
    return std::chrono::nanoseconds(ns);
}

inline void stream_wait(stream_ref stream, event_ref event)
{
    detail::check((gpuev_stream_wait)(stream.get(), event.get()));
}

inline void stream_wait(stream_ref stream, stream_ref other)
{
    detail::check(
        gpuev_stream_wait_stream_for(stream.vendor() | other.vendor(), stream.get(), other.get()));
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

    gpuev_pool *get() const noexcept { return pool_.get(); }

    [[nodiscard]] event record(stream_ref stream)
    {
        event made;
        detail::check(gpuev_pool_record_for(stream.vendor(), get(), stream.get(), &made.event_));
        return made;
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
        detail::check(
            (gpuev_queue_add_stream)(get(), stream.get(), unsigned(kind) | stream.vendor(), user));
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

#ifdef GPUEV__HIDING
#pragma GCC visibility pop
#endif

template <> struct std::is_error_code_enum<gpuev_status> : std::true_type {
};

#endif
