/* SPDX-License-Identifier: MIT */
/* What the tests do differently on each system: posix.c or windows.c. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include "gpuev.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifdef _WIN32
#define REAL_DRIVER "nvcuda.dll"
#define FAKE_DRIVER fake_driver_path()
const char *fake_driver_path(void);
int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);
#define getpagesize() 4096
#else
#define REAL_DRIVER "libcuda.so.1"
#define FAKE_DRIVER BUILD_DIR "/tests/fake/.libs/libcuda.so.1"
#endif

/* Gives NULL if it does not load. */
void *open_library(const char *path);
gpuev_fn library_symbol(void *library, const char *name);

size_t block_size(void *block); /* of one from malloc */

/* Waits on the queue's descriptor or handle, as an event loop would. */
bool queue_is_ringing(const gpuev_queue *queue, int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif
