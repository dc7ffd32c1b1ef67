// SPDX-License-Identifier: MIT
// Compiles only if what we declare agrees with AMD's headers, and their types pass to ours.
#define __HIP_PLATFORM_AMD__ 1
#include <hip/hip_runtime_api.h>
#include <hsa/hsa_ext_amd.h>

#include "gpuev.hpp"

#define GPUEV__HIP_TYPES 1
using gpuev__hip_code = hipError_t;
using gpuev__hip_capture_status = hipStreamCaptureStatus;
using gpuev__hip_capture_mode = hipStreamCaptureMode;
using gpuev__hip_ipc_handle = hipIpcEventHandle_t;
using gpuev__hsa_code = hsa_status_t;
using gpuev__hsa_system_question = hsa_system_info_t;
using gpuev__hsa_agent_question = hsa_agent_info_t;
using gpuev__hsa_agent = hsa_agent_t;
#include "../../src/backend/hip/symbols.h"

#define SAME_TYPE(name, result, parameters)                                                        \
    [[maybe_unused]] static result(*name##_) parameters = name;
GPUEV__HIP_SYMBOLS(SAME_TYPE)

#define SAME(ours, theirs) static_assert(long(ours) == long(theirs), #ours)
SAME(sizeof(unsigned), sizeof(hipError_t));
SAME(sizeof(unsigned), sizeof(hipStreamCaptureStatus));
SAME(sizeof(unsigned), sizeof(hipStreamCaptureMode));
SAME(sizeof(unsigned), sizeof(hsa_status_t));
SAME(sizeof(uint64_t), sizeof(hsa_agent_t));
SAME(sizeof(gpuev_ipc_handle), sizeof(hipIpcEventHandle_t));
SAME(GPUEV__HIP_NO_DEVICE, hipErrorNoDevice);
SAME(GPUEV__HIP_BAD_DEVICE, hipErrorInvalidDevice);
SAME(GPUEV__HIP_BAD_HANDLE, hipErrorInvalidHandle);
SAME(GPUEV__HIP_PENDING, hipErrorNotReady);
SAME(GPUEV__HIP_NOT_IN_CAPTURE, hipErrorStreamCaptureUnsupported);
SAME(GPUEV__HIP_EVENT_UNTIMED, hipEventDisableTiming);
SAME(GPUEV__HIP_EVENT_INTERPROCESS, hipEventInterprocess);
SAME(GPUEV__HIP_STREAM_NON_BLOCKING, hipStreamNonBlocking);
SAME(GPUEV__HIP_NOT_CAPTURING, hipStreamCaptureStatusNone);
SAME(GPUEV__HIP_MODE_RELAXED, hipStreamCaptureModeRelaxed);
SAME(GPUEV__HSA_STOP, HSA_STATUS_INFO_BREAK);
SAME(GPUEV__HSA_MAJOR_VERSION, HSA_SYSTEM_INFO_VERSION_MAJOR);
SAME(GPUEV__HSA_DEVICE_TYPE, HSA_AGENT_INFO_DEVICE);
SAME(GPUEV__HSA_GPU, HSA_DEVICE_TYPE_GPU);
// GPUEV__HSA_FREE_MEMORY is newer than Debian's headers. The test of a forked child proves it.

// The rows of codes.c.
SAME(2, hipErrorOutOfMemory);
SAME(4, hipErrorDeinitialized);
SAME(304, hipErrorOperatingSystem);
SAME(709, hipErrorContextIsDestroyed);
SAME(801, hipErrorNotSupported);
SAME(900, hipErrorStreamCaptureUnsupported);
SAME(908, hipErrorStreamCaptureWrongThread);

// With no GPU, each of these is refused, by a sentence that shows which backend was asked.
int main()
{
    char not_null;
    const auto stream = reinterpret_cast<hipStream_t>(&not_null);
    const auto asks_hip = [](auto call) {
        try {
            call();
        } catch (const gpuev::error &error) {
            return std::string(error.what()).find("HIP") != std::string::npos;
        }
        return false;
    };
    [[maybe_unused]] const hipEvent_t none = gpuev::event().hip_native(),
                                      released = gpuev::event().hip_release();

    gpuev::event(hipStream_t{}).record(hipStreamPerThread);
    return !(
        asks_hip([&] { return gpuev::event(stream); }) &&
        asks_hip([&] { return gpuev::pool().record(stream); }) &&
        asks_hip([&] { gpuev::queue().add_stream(stream, nullptr); }) &&
        asks_hip([&] { gpuev::stream_wait(stream, hipStream_t{}); }) &&
        asks_hip([&] { gpuev::stream_sync(stream); }) &&
        asks_hip([&] { return gpuev::event::begin_sync(stream); }) && asks_hip([&] {
            return gpuev::native_ref(reinterpret_cast<hipEvent_t>(&not_null))
                .wait_for(gpuev::forever);
        }) &&
        asks_hip([&] {
            gpuev::device_sync(gpuev::device::current,
                               gpuev::flags::hip | gpuev::flags::require_gpu);
        }) &&
        asks_hip([&] { return gpuev::event::adopt(reinterpret_cast<hipEvent_t>(&not_null)); }) &&
        asks_hip([&] { return gpuev::event::borrow(reinterpret_cast<hipEvent_t>(&not_null)); }));
}
