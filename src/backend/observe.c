/* SPDX-License-Identifier: MIT */
/* Finding the driver itself, behind any loader or layer, in order to observe its calls. */
#include "choice.h"

/* Gives GPUEV_PENDING if no such driver is loaded. */
static gpuev_status observe_loaded(const struct gpuev__vendor *vendor,
                                   struct gpuev__observer *observer)
{
    gpuev_status status = GPUEV_PENDING;
    unsigned position = 0;

    for (void *library;
         status >= 0 && (library = gpuev__library_next_loaded(vendor->stem, &position));) {
        gpuev_status own = gpuev__observe(library, vendor->marker, observer);

        gpuev__library_close(library);
        if (own != GPUEV_PENDING)
            status = own;
    }
    return status;
}

gpuev_status gpuev__observe_driver(unsigned flags, struct gpuev__observer *observer, bool *found)
{
    const struct gpuev__backend *backend = gpuev__backend_for(flags);
    const struct gpuev__vendor *vendor = backend->vendor;
    const struct gpuev__settings *settings =
        gpuev__read_settings(&backend->driver->settings, vendor->variable);
    gpuev_status status = GPUEV_PENDING;

    /* This may be running inside the driver's start, where a call to a layer could deadlock. */
    if (!settings->off && !*settings->problem)
        status = observe_loaded(vendor, observer);
    if (status == GPUEV_PENDING) {
        gpuev__decide(backend, GPUEV_PASSIVE);
        if (!gpuev__copy_library(backend->driver).usable)
            return gpuev__choose_backend(flags | GPUEV_PASSIVE, GPUEV_STREAM_HOST, &backend);
        status = observe_loaded(vendor, observer);
    }
    *found = status == GPUEV_OK;
    if (status != GPUEV_PENDING)
        return status;
    return GPUEV__FAIL(GPUEV_ERR_UNSUPPORTED,
                       "%.300s is not %s as gpuev knows it, and has not loaded that, so its waits "
                       "stay as they are: if it is a layer that loads the driver late, try again "
                       "after the program's first use of the GPU",
                       gpuev__copy_library(backend->driver).path, vendor->product);
}
