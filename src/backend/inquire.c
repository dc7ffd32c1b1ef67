/* SPDX-License-Identifier: MIT */
/* The public calls that ask about a driver. */
#include "choice.h"

gpuev_state gpuev_probe(unsigned flags)
{
    if (flags & ~(GPUEV_PASSIVE | GPUEV_RETRY))
        return GPUEV__FAIL(GPUEV_STATE_MISCONFIGURED,
                           "misconfigured: a probe was given the flags 0x%x. Remedy: pass only "
                           "GPUEV_PASSIVE and GPUEV_RETRY.",
                           flags);
    return gpuev__probe(gpuev__backend_for(flags), flags);
}

bool gpuev_available(unsigned flags)
{
    return gpuev_probe(flags) == GPUEV_STATE_READY;
}

int gpuev_device_count(unsigned flags)
{
    return gpuev_available(flags) ? atomic_load(&gpuev__backend_for(flags)->driver->device_count)
                                  : 0;
}

size_t gpuev_describe(char *buf, size_t size)
{
    const struct gpuev__backend *backend = gpuev__backend_for(0);

    return gpuev__describe(backend, gpuev__decide(backend, GPUEV_PASSIVE), buf, buf ? size : 0);
}

static struct gpuev__library loaded_library(const struct gpuev__backend *backend)
{
    gpuev__decide(backend, GPUEV_PASSIVE);
    return gpuev__copy_library(backend->driver);
}

const char *gpuev_driver_path(void)
{
    return loaded_library(gpuev__backend_for(0)).path;
}

int gpuev_driver_version(void)
{
    return loaded_library(gpuev__backend_for(0)).version;
}

gpuev_fn gpuev_driver_symbol(const char *name)
{
    if (!name) {
        (void)GPUEV__NULL_ARGUMENT(__func__, "name");
        return NULL;
    }

    struct gpuev__library library = loaded_library(gpuev__backend_for(0));
    if (!library.usable) {
        gpuev_probe(GPUEV_PASSIVE); /* says why */
        return NULL;
    }

    gpuev_fn function = gpuev__library_symbol(library.handle, name);
    if (!function)
        gpuev__set_error(0, "the driver exports no %.200s: check its suffix, or upgrade the driver",
                         name);
    return function;
}
