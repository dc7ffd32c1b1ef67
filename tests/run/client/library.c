/* SPDX-License-Identifier: MIT */
/* Starts CUDA, as the runtime would, if there is a driver. */
#include <dlfcn.h>
#include <stdio.h>

int start_cuda(void);

int start_cuda(void)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*init)(unsigned) = driver ? (int (*)(unsigned))dlsym(driver, "cuInit") : NULL;

    return puts(init && init(0) == 0 ? "CUDA has started" : "there is no GPU") < 0;
}
