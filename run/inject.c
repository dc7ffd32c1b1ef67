/* SPDX-License-Identifier: MIT */
/* The entry point of libgpuev-run.so, which cuInit calls if CUDA_INJECTION64_PATH names that file.
 */
#include "run.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INJECTED = 1 }; /* what the driver takes for success */

__attribute__((visibility("default"))) int InitializeInjection(void);

static _Atomic pid_t injected_process;

static bool was_injected_here(void)
{
    return atomic_load(&injected_process) == getpid();
}

/* A path that leads to no tool is passed over, so that it cannot make cuInit fail. */
static int start_other_tool(void)
{
    const char *path = secure_getenv(OTHER_TOOL_VARIABLE);
    int (*initialize)(void);

    if (!path || !*path)
        return INJECTED;

    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    void *address = library ? dlsym(library, "InitializeInjection") : NULL;
    if (!address) {
        dlerror(); /* or the host would take our error for its own */
        return INJECTED;
    }
    memcpy(&initialize, &address, sizeof initialize);
    return initialize();
}

int InitializeInjection(void)
{
    static atomic_int result = INJECTED;
    int error = errno;

    /* Only the first call acts, which also ends a chain of tools that leads back here. */
    if (atomic_exchange(&injected_process, getpid()) == 0) {
        /* The other tool goes first, since pacing keeps whatever it finds in the driver's imports.
         */
        atomic_store(&result, start_other_tool());
        gpuev__run_pace(was_injected_here);
    }
    errno = error;
    return atomic_load(&result);
}
