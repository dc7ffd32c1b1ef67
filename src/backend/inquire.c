/* SPDX-License-Identifier: MIT */
/* The public calls that ask about a driver. */
#include "choice.h"

#include <stdio.h>

/* False, with the reason and the last error set, if these are no flags for a probe. */
static bool check_probe_flags(unsigned flags, struct gpuev__reason *why)
{
    if (gpuev__accept_flags("a probe", flags, GPUEV_PASSIVE | GPUEV_RETRY | GPUEV__VENDOR_FLAGS) ==
        GPUEV_OK)
        return true;
    gpuev__set_reason(why, "pass only GPUEV_PASSIVE, GPUEV_RETRY and one vendor's flag",
                      "a probe was given the flags 0x%x", flags);
    gpuev__set_error(0, "misconfigured: %s. Remedy: %s.", why->cause, why->remedy);
    return false;
}

gpuev_state gpuev_probe(unsigned flags)
{
    struct gpuev__reason ignored;

    if (!check_probe_flags(flags, &ignored))
        return GPUEV_STATE_MISCONFIGURED;
    return gpuev__probe(gpuev__backend_for(flags), flags);
}

gpuev_state gpuev_probe_isolated(unsigned flags, int64_t timeout_ns)
{
    struct gpuev__reason ignored;

    if (!check_probe_flags(flags, &ignored))
        return GPUEV_STATE_MISCONFIGURED;
    return gpuev__probe_isolated(gpuev__backend_for(flags), flags, timeout_ns);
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
    return gpuev_describe_for(0, buf, size);
}

size_t gpuev_describe_for(unsigned flags, char *buf, size_t size)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);

    if (gpuev__accept_flags(__func__, flags, GPUEV__VENDOR_FLAGS) != GPUEV_OK)
        return (size_t)snprintf(buf, buf ? size : 0, "misconfigured: %s.", gpuev_last_error());

    return gpuev__describe(backend, gpuev__decide(backend, GPUEV_PASSIVE), buf, buf ? size : 0);
}

static size_t write_reason(unsigned flags, bool remedy, char *buf, size_t size)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);
    struct gpuev__reason reason;

    if (check_probe_flags(flags, &reason))
        gpuev__find_reason(backend, gpuev__decide(backend, flags), &reason);
    return (size_t)snprintf(buf, buf ? size : 0, "%s", remedy ? reason.remedy : reason.cause);
}

size_t gpuev_driver_cause(unsigned flags, char *buf, size_t size)
{
    return write_reason(flags, false, buf, size);
}

size_t gpuev_driver_remedy(unsigned flags, char *buf, size_t size)
{
    return write_reason(flags, true, buf, size);
}

unsigned gpuev_driver_features(unsigned flags)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);
    gpuev_state state = gpuev_probe(flags);

    if (state == GPUEV_STATE_MISCONFIGURED || gpuev__driver_inherited(backend->driver) ||
        !gpuev__copy_library(backend->driver).usable)
        return 0;
    return backend->features();
}

static gpuev_status find_device_info(const char *call, int device, unsigned flags,
                                     struct gpuev__device_info *out)
{
    const struct gpuev__backend *backend = NULL;

    *out = (struct gpuev__device_info){"unnamed", 0};
    if (device < 0)
        return GPUEV__FAIL(GPUEV_ERR_INVALID, "%s: %d is no device; pass an ordinal", call, device);

    gpuev_status status = gpuev__accept_flags(call, flags, GPUEV_PASSIVE | GPUEV__VENDOR_FLAGS);
    if (status == GPUEV_OK)
        status = gpuev__choose_backend(flags | GPUEV_REQUIRE_GPU, GPUEV_STREAM_HOST, &backend);
    if (status == GPUEV_OK)
        status = gpuev__check_ordinal(backend->driver, device).status;
    return status == GPUEV_OK ? backend->device_info(device, out).status : status;
}

gpuev_status gpuev_device_name(int device, unsigned flags, char *buf, size_t size)
{
    struct gpuev__device_info info;

    if (!buf)
        return GPUEV__NULL_ARGUMENT(__func__, "buf");

    gpuev_status status = find_device_info(__func__, device, flags, &info);
    snprintf(buf, size, "%s", status == GPUEV_OK ? info.name : "");
    return status;
}

gpuev_status gpuev_device_features(int device, unsigned flags, unsigned *features)
{
    struct gpuev__device_info info;

    if (!features)
        return GPUEV__NULL_ARGUMENT(__func__, "features");

    gpuev_status status = find_device_info(__func__, device, flags, &info);
    *features = status == GPUEV_OK ? gpuev__backend_for(flags)->features() & ~info.lacks : 0;
    return status;
}

/* False if the flags are bad, and then the library is none. */
static bool load_library(const char *call, unsigned flags, struct gpuev__library *out)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);

    *out = (struct gpuev__library){.usable = false};
    if (gpuev__accept_flags(call, flags, GPUEV__VENDOR_FLAGS) != GPUEV_OK)
        return false;
    gpuev__decide(backend, GPUEV_PASSIVE);
    *out = gpuev__copy_library(backend->driver);
    return true;
}

const char *gpuev_driver_path(void)
{
    return gpuev_driver_path_for(0);
}

const char *gpuev_driver_path_for(unsigned flags)
{
    struct gpuev__library library;

    load_library(__func__, flags, &library);
    return library.path;
}

int gpuev_driver_version(void)
{
    return gpuev_driver_version_for(0);
}

int gpuev_driver_version_for(unsigned flags)
{
    struct gpuev__library library;

    load_library(__func__, flags, &library);
    return library.version;
}

gpuev_fn gpuev_driver_symbol(const char *name)
{
    return gpuev_driver_symbol_for(0, name);
}

gpuev_fn gpuev_driver_symbol_for(unsigned flags, const char *name)
{
    if (!name) {
        (void)GPUEV__NULL_ARGUMENT("gpuev_driver_symbol", "name");
        return NULL;
    }

    struct gpuev__library library;
    if (!load_library(__func__, flags, &library))
        return NULL;
    if (!library.usable) {
        gpuev_probe(flags | GPUEV_PASSIVE); /* says why */
        return NULL;
    }

    gpuev_fn function = gpuev__library_symbol(library.handle, name);
    if (!function)
        gpuev__set_error(0, "the driver exports no %.200s: check its suffix, or upgrade the driver",
                         name);
    return function;
}
