/* SPDX-License-Identifier: MIT */
/* One binary that picks NVIDIA, AMD or the CPU at run time, and then waits in the same way. */
#include <gpuev.h>

#include <stdio.h>
#include <threads.h>

/* A stand-in for your kernels: a function that the stream runs in its turn. */
static void work(void *result)
{
    thrd_sleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    *(int *)result = 42;
}

static void hip_work(void *stream, unsigned error, void *result)
{
    (void)stream, (void)error;
    work(result);
}

/* Calls a vendor's function by name, and gives its error code. */
#define CALL(vendor, name, parameters, ...)                                                        \
    ((unsigned(*) parameters)gpuev_driver_symbol_for(vendor, #name))(__VA_ARGS__)

static unsigned launch_on_nvidia(struct CUstream_st **stream, int *result)
{
    void *context;

    return CALL(0, cuDevicePrimaryCtxRetain, (void **, int), &context, 0) ||
           CALL(0, cuCtxSetCurrent, (void *), context) ||
           CALL(0, cuStreamCreate, (struct CUstream_st **, unsigned), stream, 0) ||
           CALL(0, cuLaunchHostFunc, (void *, void (*)(void *), void *), *stream, work, result);
}

static unsigned launch_on_amd(struct CUstream_st **stream, int *result)
{
    return CALL(GPUEV_HIP, hipStreamCreate, (struct CUstream_st **), stream) ||
           CALL(GPUEV_HIP, hipStreamAddCallback,
                (void *, void (*)(void *, unsigned, void *), void *, unsigned), *stream, hip_work,
                result, 0);
}

int main(void)
{
    struct CUstream_st *stream = GPUEV_STREAM_HOST;
    const char *where = "the CPU";
    unsigned vendor = 0, error = 0;
    int result = 0;
    gpuev_event *done;

    if (gpuev_available(0)) {
        where = "an NVIDIA GPU";
        error = launch_on_nvidia(&stream, &result);
    } else if (gpuev_available(GPUEV_HIP)) {
        where = "an AMD GPU";
        vendor = GPUEV_HIP;
        error = launch_on_amd(&stream, &result);
    } else {
        work(&result);
    }
    if (error) {
        fprintf(stderr, "the launch on %s failed\n", where);
        return 1;
    }

    gpuev_status status = gpuev_event_new_recorded(&done, stream, vendor);
    if (status == GPUEV_OK)
        status = gpuev_event_wait(done, 5000000000);
    gpuev_event_free(done);
    if (status != GPUEV_OK) {
        fprintf(stderr, "%s\n", gpuev_last_error());
        return 1;
    }
    printf("%s: done, with the result %d\n", where, result);
    return result != 42;
}
