/* SPDX-License-Identifier: MIT */
/* The contexts that gpuev knows of. The driver has no list of those that are not primary. */
#include "cuda_backend.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_KNOWN = 256 };

/* Filled from the front. A place is given to another context only once its own has ended. */
static _Atomic(gpuev__cu_context) known_contexts[MOST_KNOWN];
static atomic_bool too_many_contexts;

static bool cu_is_alive(gpuev__cu_context handle, struct gpuev__context *out)
{
    return gpuev__cu_identify(handle, out) == 0;
}

void gpuev__cu_note_context(const struct gpuev__context *context)
{
    for (size_t i = 0; i < MOST_KNOWN; i++) {
        gpuev__cu_context seen = atomic_load(&known_contexts[i]);

        if ((!seen && atomic_compare_exchange_strong(&known_contexts[i], &seen, context->handle)) ||
            seen == context->handle)
            return;
    }
    for (size_t i = 0; i < MOST_KNOWN; i++) {
        gpuev__cu_context seen = atomic_load(&known_contexts[i]);
        struct gpuev__context ignored;

        if (cu_is_alive(seen, &ignored) ||
            !atomic_compare_exchange_strong(&known_contexts[i], &seen, context->handle))
            continue;
        /* Its handle may have been given to a new context meanwhile, whose note found it here. */
        if (!cu_is_alive(seen, &ignored))
            return;
        break;
    }
    atomic_store(&too_many_contexts, true);
}

bool gpuev__cu_knows_another(const struct gpuev__context *than)
{
    gpuev__cu_context handle;
    struct gpuev__context ignored;

    for (size_t i = 0; i < MOST_KNOWN && (handle = atomic_load(&known_contexts[i])); i++)
        if (handle != than->handle && cu_is_alive(handle, &ignored))
            return true;
    return atomic_load(&too_many_contexts);
}

/*
 * No call tells an event's context, but NVIDIA's own driver keeps that in the event's first word.
 * That is not documented, so the word is only compared with the contexts that gpuev knows.
 */
static bool cu_shows_its_context(struct gpuev__native *wrapped)
{
    gpuev__cu_context shown = NULL, known;
    struct gpuev__context context;

    if (gpuev__cu_driver.library.genuine)
        memcpy(&shown, wrapped->handle, sizeof(gpuev__cu_context));
    for (size_t i = 0; i < MOST_KNOWN && (known = atomic_load(&known_contexts[i])); i++) {
        if (known == shown && cu_is_alive(known, &context)) {
            wrapped->context = context;
            return true;
        }
    }
    return false;
}

/* Notes the thread's context and then the primary ones, until the handle shows one of them. */
static gpuev__outcome cu_look_for_context(struct gpuev__native *wrapped)
{
    gpuev__cu_context current = NULL;
    gpuev__outcome outcome =
        gpuev__cu_outcome(gpuev__cu.cuCtxGetCurrent(&current), "cuCtxGetCurrent");
    struct gpuev__context context = {.handle = current};

    for (int ordinal = atomic_load(&gpuev__cu_driver.device_count); outcome.status == GPUEV_OK;) {
        if (context.handle)
            gpuev__cu_note_context(&context);
        if (cu_shows_its_context(wrapped) || ordinal-- == 0)
            break;
        outcome = gpuev__cu_primary_context(ordinal, GPUEV_PASSIVE, &context);
    }
    return outcome;
}

/* A context that will not tell its device may be on any. */
static bool cu_may_be_on(int named, const struct gpuev__context *context)
{
    gpuev__cu_code code = 0;
    int device = named;

    if (named >= 0)
        GPUEV__CU_GUARDED(code, context, GPUEV__CU_OWN_CONTEXT,
                          GPUEV__CU_TRY(gpuev__cu.cuCtxGetDevice, &device));
    return code != 0 || device == named;
}

/* If the handle shows no context, any that is alive now may be its own. */
gpuev__outcome gpuev__cu_find_owners(struct gpuev__native *wrapped)
{
    gpuev__outcome outcome = cu_look_for_context(wrapped);
    size_t known = 0, count = 0;

    if (wrapped->context.handle && !cu_may_be_on(wrapped->device, &wrapped->context))
        return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                              "the handle is not of device %d: name its own device, or none",
                              wrapped->device);
    if (outcome.status != GPUEV_OK || wrapped->context.handle)
        return outcome;
    while (known < MOST_KNOWN && atomic_load(&known_contexts[known]))
        known++;

    struct gpuev__context *owners = calloc(known + 1, sizeof *owners);
    if (!owners)
        return gpuev__just(GPUEV__OUT_OF_MEMORY("an event"));
    for (size_t i = 0; i < known; i++)
        count += cu_is_alive(atomic_load(&known_contexts[i]), &owners[count]) &&
                 cu_may_be_on(wrapped->device, &owners[count]);
    if (count == 0 && wrapped->device >= 0) {
        free(owners);
        return GPUEV__REFUSAL(GPUEV_ERR_CONTEXT,
                              "gpuev sees no context on device %d: name the handle's own device, "
                              "and if its context is not the primary one, make that current",
                              wrapped->device);
    }
    owners[count].handle = NULL;
    wrapped->context.owners = owners;
    return outcome;
}
