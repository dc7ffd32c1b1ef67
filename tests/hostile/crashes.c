/* SPDX-License-Identifier: MIT */
/* The fake is as dangerous as the real driver, so that a missing guard fails a test. */
#include "../support/harness.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

TEST_CASES(ON_FAKE, fake_crashes_where_the_real_driver_does, 2)
{
    gpuev__cu_event event = NULL;
    int status;

    setenv("FAKE_CUDA_QUIET", "1", 1);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (variant) {
        fake->fail_all(CALL_cuInit, 100);
        EQUAL(cu.cuInit(0), 100);
    }

    pid_t child = fork();
    if (child == 0) {
        gpu_start(0);
        CU(cuEventCreate(&event, 0));
        CU(cuDevicePrimaryCtxReset_v2(0));
        gpu_start(0);
        _exit((int)cu.cuEventQuery(event));
    }
    EQUAL(waitpid(child, &status, 0), child);
    HOLDS(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
}
