/* SPDX-License-Identifier: MIT */
/* An nvcuda.dll for Wine, which passes each call on to the Linux driver. */
#include "../support/driver_api.h"

#include <dlfcn.h>

/* Every argument is a word, and no call has more than eleven. Those beyond its own are ignored. */
#define WORDS(T) T a, T b, T c, T d, T e, T f, T g, T h, T i, T j, T k

static void *find(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

#define RELAY(name, required, parameters)                                                          \
    __attribute__((ms_abi)) unsigned relay_##name(WORDS(uintptr_t))                                \
    {                                                                                              \
        return ((unsigned (*)(WORDS(uintptr_t)))find(#name))(a, b, c, d, e, f, g, h, i, j, k);     \
    }
ALL_SYMBOLS(RELAY)

/* The exception: Windows passes a large structure by its address, and Linux by value. */
__attribute__((ms_abi)) unsigned relay_import(gpuev__cu_event *out, const gpuev_ipc_handle *handle)
{
    return ((unsigned (*)(gpuev__cu_event *, gpuev_ipc_handle))find("cuIpcOpenEventHandle"))(
        out, *handle);
}
