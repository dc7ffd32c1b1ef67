/* SPDX-License-Identifier: MIT */
/* Finding and opening a vendor's library. This keeps no state and takes no lock. */
#ifndef GPUEV_SEARCH_H
#define GPUEV_SEARCH_H

#include "settings.h"

struct gpuev__library {
    void *handle; /* never closed; NULL unless a real driver is open, usable or not */
    const char *path;
    int version;
    bool usable;
    bool genuine;    /* the vendor's own, and no layer */
    bool was_loaded; /* before the search */
    unsigned finder; /* the generation that searched */
};

struct gpuev__finding {
    struct gpuev__library library;
    struct gpuev__functions functions;
    /* If the library is not usable: */
    gpuev_state state;
    int code;
    struct gpuev__reason reason;
};

GPUEV__PRIVATE void gpuev__search(const struct gpuev__vendor *vendor,
                                  const struct gpuev__settings *settings,
                                  struct gpuev__finding *out);

/* For a driver that sees no device: adds to the remedy if the vendor's folders hold another. */
GPUEV__PRIVATE void gpuev__name_hidden_driver(const struct gpuev__vendor *vendor,
                                              const char *loaded_path,
                                              struct gpuev__reason *reason);

/*
 * Opens the library, of any name, that the program's own calls to the driver reach, as a preloaded
 * client of a remote GPU. NULL unless it has most of the required functions. Loads nothing.
 */
GPUEV__PRIVATE void *gpuev__open_layer(const struct gpuev__vendor *vendor);

/* Looks up a vendor's functions, and gives the first required one that is missing, or NULL. */
GPUEV__PRIVATE const char *gpuev__resolve(const struct gpuev__vendor *vendor, void *handle,
                                          struct gpuev__functions *out);

#endif
