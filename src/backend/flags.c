/* SPDX-License-Identifier: MIT */
/* The flags of public calls. */
#include "choice.h"

static const char *objection_to(unsigned flags)
{
    unsigned vendors = flags & GPUEV__VENDOR_FLAGS;

    if (vendors & (vendors - 1))
        return "the flags, the streams or the pool are of different vendors; keep to one";
    if (flags & GPUEV__BAD_DEVICE)
        return "the device (GPUEV_ON_DEVICE() in C) is out of range; pass an ordinal from 0 to 254";
    if ((flags & GPUEV_TIMING) && (flags & GPUEV_INTERPROCESS))
        return "an interprocess event cannot be timed; drop the timing (GPUEV_TIMING in C)";
    if ((flags & GPUEV_HOST_CLOCK) && !(flags & GPUEV_TIMING))
        return "the host's clock is a fallback for timing; add timing (GPUEV_TIMING in C)";
    return NULL;
}

gpuev_status gpuev__accept_flags(const char *call, unsigned flags, unsigned allowed)
{
    unsigned unknown = flags & ~allowed & ~GPUEV__BAD_DEVICE;

    if (unknown)
        return GPUEV__FAIL(GPUEV_ERR_INVALID,
                           "%s does not take the flags 0x%x: pass only the GPUEV_ flags that it "
                           "documents, and none of the driver's own",
                           call, unknown);
    if (objection_to(flags))
        return GPUEV__FAIL(GPUEV_ERR_INVALID, "%s: %s", call, objection_to(flags));
    return GPUEV_OK;
}
