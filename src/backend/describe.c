/* SPDX-License-Identifier: MIT */
/* Putting a driver's state into words. */
#include "state.h"

#include <stdio.h>
#include <string.h>

void gpuev__find_reason(const struct gpuev__backend *backend, gpuev__state_word word,
                        struct gpuev__reason *out)
{
    gpuev_state state = gpuev__state_in(word);

    if (state == GPUEV_STATE_READY) {
        gpuev__set_reason(out, "", "the driver is initialised and has a GPU");
    } else if (state == GPUEV_STATE_UNINITIALIZED) {
        gpuev__set_reason(out, "",
                          "the driver is loaded, and nobody has initialised it, so whether there "
                          "is a GPU is not known yet");
        /* Many calls are passive by nature, so this cannot blame the caller's flags. */
        snprintf(out->remedy, sizeof out->remedy,
                 "to start it, ask whether a GPU is available, with no options; or wait until the "
                 "program uses %s",
                 backend->vendor->api);
    } else if (state == GPUEV_STATE_FORKED) {
        gpuev__set_reason(
            out,
            "exec in the child, or fork before the first use; passive calls are safe before it",
            "the parent of this process used the driver before the fork");
    } else {
        gpuev__spin_lock(&backend->driver->lock);
        *out = backend->driver->reason;
        gpuev__spin_unlock(&backend->driver->lock);
    }
    if (gpuev__code_in(word) != 0) {
        char suffix[40];
        size_t room = sizeof out->cause - 1 -
                      (size_t)snprintf(suffix, sizeof suffix, " (%.8s error %d)",
                                       backend->vendor->api, gpuev__code_in(word));
        size_t length = strlen(out->cause);

        memcpy(out->cause + (length < room ? length : room), suffix, strlen(suffix) + 1);
    }
}

size_t gpuev__describe(const struct gpuev__backend *backend, gpuev__state_word word, char *buf,
                       size_t size)
{
    struct gpuev__reason reason;

    gpuev__find_reason(backend, word, &reason);
    return (size_t)snprintf(buf, size, "%s: %s%s%s.", gpuev_state_name(gpuev__state_in(word)),
                            reason.cause, *reason.remedy ? ". Remedy: " : "", reason.remedy);
}

gpuev_state gpuev__report(const struct gpuev__backend *backend, gpuev__state_word word)
{
    if (gpuev__state_in(word) != GPUEV_STATE_READY) {
        struct gpuev__error *last = &gpuev__last_error;

        if (last->author != backend || last->edition != word) {
            gpuev__describe(backend, word, last->text, sizeof last->text);
            last->code = gpuev__code_in(word);
            last->author = backend;
            last->edition = word;
        }
    }
    return gpuev__state_in(word);
}

gpuev_state gpuev__probe(const struct gpuev__backend *backend, unsigned flags)
{
    return gpuev__report(backend, gpuev__decide(backend, flags));
}
