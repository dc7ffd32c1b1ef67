/* SPDX-License-Identifier: MIT */
/*
 * The backend of host events, which have a timestamp and no driver. Their words always say "done"
 * or "failed", so no query or stream-wait gets this far, and they own no handle.
 */
#include "choice.h"

static struct gpuev__driver never_started; /* and so never a parent's */

static bool host_is_lost(const struct gpuev__context *context)
{
    (void)context;
    return false;
}

static gpuev__outcome host_check_default_stream(void)
{
    return gpuev__just(GPUEV_OK);
}

static gpuev__outcome host_create(struct gpuev__native *native, const gpuev_ipc_handle *import)
{
    (void)native, (void)import;
    return gpuev__just(GPUEV_OK);
}

const struct gpuev__backend gpuev__host = {
    .driver = &never_started,
    .is_lost = host_is_lost,
    .check_default_stream = host_check_default_stream,
    .create = host_create,
};
