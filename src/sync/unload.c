/* SPDX-License-Identifier: MIT */
/* What the library gives back when it is unloaded. */
#include "../wait/task.h"

/* An exit leaves the driver alone, since it may stall, and the system takes everything back. */
GPUEV__LAST_DESTRUCTOR static void leave_nothing_behind(void)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    bool unloading = gpuev__is_unloading();

    gpuev__end_helpers(unloading);
    for (size_t i = 0; unloading && i < GPUEV__BACKENDS; i++) {
        const struct gpuev__backend *backend = gpuev__backends[i];
        int devices = atomic_load(&backend->driver->device_count);

        for (int device = 0; device < devices && !gpuev__driver_inherited(backend->driver);
             device++) {
            gpuev__drop_kept_events(device);
            backend->release_device(device);
        }
    }
    gpuev__no_cancel_end(saved);
}
