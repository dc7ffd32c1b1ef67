/* SPDX-License-Identifier: MIT */
/* The entry point of gpuev-cudart: a constructor, which the link flags name with --undefined. */
#include "run.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { CU_SUCCESS = 0, CU_DEINITIALIZED = 4 };

RUN_PRIVATE void gpuev__run_constructor(void);

static unsigned (*get_context)(void **context);
static pid_t first_process;
static _Atomic pid_t starter; /* the process that had started CUDA when it forked, or 0 */

/* A child inherits the driver's exit handler, after which it cannot be told from its parent. */
static void before_fork(void)
{
    void *context;

    if (get_context(&context) == CU_SUCCESS)
        atomic_store(&starter, getpid());
}

static bool has_used_cuda(void)
{
    void *context;

    if (atomic_load(&starter) != 0)
        return atomic_load(&starter) == getpid();
    if (get_context) {
        unsigned code = get_context(&context);

        return code == CU_SUCCESS || code == CU_DEINITIALIZED;
    }
    if (getpid() != first_process)
        return false;

    /* There may be a driver that gpuev did not load, and the report then says why it did not. */
    gpuev_state state = gpuev_probe(GPUEV_PASSIVE);
    return state != GPUEV_STATE_NO_DRIVER && state != GPUEV_STATE_STUB;
}

__attribute__((constructor)) void gpuev__run_constructor(void)
{
    int error = errno;

    first_process = getpid();
    if (gpuev__run_pace(has_used_cuda)) {
        get_context = (unsigned (*)(void **))gpuev_driver_symbol("cuCtxGetCurrent");
        if (get_context)
            pthread_atfork(before_fork, NULL, NULL);
    }
    errno = error;
}
