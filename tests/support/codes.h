/* SPDX-License-Identifier: MIT */
/* X(name in cuda.h, code, status, words of the advice), for every code that gpuev knows. */
#ifndef CODES_H
#define CODES_H

#define KNOWN_CODES(X)                                                                             \
    X(INVALID_VALUE, 1, INVALID, "check the handles")                                              \
    X(OUT_OF_MEMORY, 2, NO_MEMORY, "free events")                                                  \
    X(NOT_INITIALIZED, 3, DRIVER, "not initialised")                                               \
    X(DEINITIALIZED, 4, LOST, "before the process exits")                                          \
    X(STUB_LIBRARY, 34, NO_GPU, "stubs folder")                                                    \
    X(CALL_REQUIRES_NEWER_DRIVER, 36, UNSUPPORTED, "upgrade")                                      \
    X(DEVICE_UNAVAILABLE, 46, NO_GPU, "compute mode")                                              \
    X(NO_DEVICE, 100, NO_GPU, "CUDA_VISIBLE_DEVICES")                                              \
    X(INVALID_DEVICE, 101, INVALID, "ordinal")                                                     \
    X(DEVICE_NOT_LICENSED, 102, NO_GPU, "licence")                                                 \
    X(INVALID_CONTEXT, 201, CONTEXT, "make one current")                                           \
    X(MAP_FAILED, 205, DRIVER, "exporting process")                                                \
    X(ECC_UNCORRECTABLE, 214, DRIVER, "ECC")                                                       \
    X(PEER_ACCESS_UNSUPPORTED, 217, UNSUPPORTED, "peer access")                                    \
    X(NVLINK_UNCORRECTABLE, 220, DRIVER, "NVLink")                                                 \
    X(CONTAINED, 226, DRIVER, "nvidia-smi")                                                        \
    X(OPERATING_SYSTEM, 304, SYSTEM, "seccomp")                                                    \
    X(INVALID_HANDLE, 400, INVALID, "alive")                                                       \
    X(ILLEGAL_ADDRESS, 700, DRIVER, "compute-sanitizer")                                           \
    X(LAUNCH_TIMEOUT, 702, DRIVER, "watchdog")                                                     \
    X(CONTEXT_IS_DESTROYED, 709, LOST, "make a live context current")                              \
    X(ASSERT, 710, DRIVER, "assertion")                                                            \
    X(HARDWARE_STACK_ERROR, 714, DRIVER, "compute-sanitizer")                                      \
    X(MISALIGNED_ADDRESS, 716, DRIVER, "compute-sanitizer")                                        \
    X(LAUNCH_FAILED, 719, DRIVER, "compute-sanitizer")                                             \
    X(TENSOR_MEMORY_LEAK, 721, DRIVER, "tensor memory")                                            \
    X(NOT_PERMITTED, 800, DRIVER, "host function")                                                 \
    X(NOT_SUPPORTED, 801, UNSUPPORTED, "gpuev-info")                                               \
    X(SYSTEM_NOT_READY, 802, NO_GPU, "fabricmanager")                                              \
    X(SYSTEM_DRIVER_MISMATCH, 803, NO_GPU, "reboot after")                                         \
    X(COMPAT_NOT_SUPPORTED_ON_DEVICE, 804, NO_GPU, "cuda-compat")                                  \
    X(MPS_CONNECTION_FAILED, 805, NO_GPU, "mps-control")                                           \
    X(MPS_RPC_FAILURE, 806, DRIVER, "server's log")                                                \
    X(MPS_SERVER_NOT_READY, 807, NO_GPU, "try again")                                              \
    X(MPS_MAX_CLIENTS_REACHED, 808, NO_GPU, "another client")                                      \
    X(MPS_MAX_CONNECTIONS_REACHED, 809, NO_GPU, "MAX_CONNECTIONS")                                 \
    X(MPS_CLIENT_TERMINATED, 810, LOST, "terminated")                                              \
    X(STREAM_CAPTURE_UNSUPPORTED, 900, CAPTURED, "before or after")                                \
    X(STREAM_CAPTURE_INVALIDATED, 901, CAPTURED, "begin again")                                    \
    X(STREAM_CAPTURE_MERGE, 902, CAPTURED, "merge")                                                \
    X(STREAM_CAPTURE_UNMATCHED, 903, CAPTURED, "another stream")                                   \
    X(STREAM_CAPTURE_UNJOINED, 904, CAPTURED, "never came back")                                   \
    X(STREAM_CAPTURE_ISOLATION, 905, CAPTURED, "edge")                                             \
    X(STREAM_CAPTURE_IMPLICIT, 906, CAPTURED, "edge")                                              \
    X(CAPTURED_EVENT, 907, CAPTURED, "edge")                                                       \
    X(STREAM_CAPTURE_WRONG_THREAD, 908, CAPTURED, "another thread")                                \
    X(EXTERNAL_DEVICE, 911, DRIVER, "outside CUDA")                                                \
    X(UNKNOWN, 999, DRIVER, "nvidia_uvm")

/* Those that came after CUDA 12.8, or never had a name. */
#define OTHER_CODES(X)                                                                             \
    X(STREAM_DETACHED, 917, LOST, "green context")                                                 \
    X(none, 12345, DRIVER, "does not know this code")                                              \
    X(none, -1, DRIVER, "CUDA error -1 ")

#endif
