/* SPDX-License-Identifier: MIT */
#include "copies.h"

/* With the rough clock's tick, that makes a lag of 10 ms at the most. */
#define COPIES_FRESH_NS (5 * GPUEV__MS)

static bool is_listed(struct gpuev__copies *copies, const void *handle)
{
    for (unsigned i = atomic_load(&copies->count); i > 0; i--)
        if (copies->list[i - 1].handle == handle)
            return true;
    return false;
}

/* True if the list keeps this reference to the library. */
static bool list_copy(const struct gpuev__vendor *vendor, struct gpuev__copies *copies,
                      void *handle)
{
    struct gpuev__functions functions;
    int version = 0;

    if (is_listed(copies, handle))
        return false;
    gpuev__resolve(vendor, handle, &functions);
    if (vendor->identify(&functions, &version) != 0)
        return false;

    gpuev__spin_lock(&copies->lock);
    unsigned count = atomic_load(&copies->count);
    bool is_new = !is_listed(copies, handle), fits = count < GPUEV__COUNT(copies->list);
    if (is_new && fits) {
        copies->list[count].handle = handle;
        copies->list[count].functions = functions;
        atomic_store(&copies->count, count + 1);
    } else if (is_new) {
        atomic_store(&copies->too_many, true);
    }
    gpuev__spin_unlock(&copies->lock);
    return is_new && fits;
}

static void list_copies(const struct gpuev__vendor *vendor, struct gpuev__copies *copies)
{
    unsigned position = 0;

    for (void *handle; (handle = gpuev__library_next_loaded(vendor->stem, &position));)
        if (!list_copy(vendor, copies, handle))
            gpuev__library_close(handle);

    void *layer = gpuev__open_layer(vendor);
    if (layer && !list_copy(vendor, copies, layer))
        gpuev__library_close(layer);
}

/*
 * Racing threads each do all of this, so that none answers before the list is whole. Listing waits
 * for any load that is under way. So once a driver is bound, only a load of its name calls for it.
 */
GPUEV__OUT_OF_LINE static void look_for_copies(const struct gpuev__vendor *vendor,
                                               struct gpuev__copies *copies, bool bound,
                                               int64_t now_ns)
{
    struct gpuev__no_cancel saved = gpuev__no_cancel_begin();
    uint64_t changes = gpuev__library_changes();

    if (changes != atomic_load(&copies->changes_seen)) {
        uint64_t stem_changes = gpuev__stem_changes(vendor->stem);

        if (!bound || stem_changes != atomic_load(&copies->stem_changes_seen))
            list_copies(vendor, copies);
        atomic_store(&copies->stem_changes_seen, stem_changes);
        atomic_store(&copies->changes_seen, changes);
    }
    atomic_store(&copies->fresh_until_ns, now_ns + COPIES_FRESH_NS);
    gpuev__no_cancel_end(saved);
}

/*
 * Whether a capture mode that is set through the bound library shows through another. A second real
 * driver has a mode of its own, which can equal only one of two that are tried.
 */
static bool shows_mode(const struct gpuev__vendor *vendor, const struct gpuev__functions *other,
                       unsigned mode)
{
    unsigned in_bound = mode, in_other = mode;

    if (!vendor->exchange_mode(NULL, &in_bound))
        return false;

    bool asked = vendor->exchange_mode(other, &in_other), shows = asked && in_other == mode;
    if (asked)
        vendor->exchange_mode(other, &in_other);
    vendor->exchange_mode(NULL, &in_bound);
    return shows;
}

bool gpuev__copy_in_use(const struct gpuev__vendor *vendor, struct gpuev__copies *copies,
                        const void *bound)
{
    int64_t now_ns = gpuev__rough_now_ns();

    if (now_ns >= atomic_load(&copies->fresh_until_ns))
        look_for_copies(vendor, copies, bound != NULL, now_ns);
    for (unsigned i = atomic_load(&copies->count); i > 0; i--) {
        struct gpuev__copy *copy = &copies->list[i - 1];

        if (bound && (copy->handle == bound || gpuev__load_relaxed(&copy->is_bound)))
            continue;
        if (!gpuev__load_relaxed(&copy->seen_in_use) && !vendor->in_use(&copy->functions))
            continue;
        gpuev__store_relaxed(&copy->seen_in_use, true);
        if (!bound || !shows_mode(vendor, &copy->functions, 0) ||
            !shows_mode(vendor, &copy->functions, 1))
            return true;
        gpuev__store_relaxed(&copy->is_bound, true);
    }
    return gpuev__load_relaxed(&copies->too_many);
}
