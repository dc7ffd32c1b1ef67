/* SPDX-License-Identifier: MIT */
#include "search.h"

#include <stdio.h>
#include <string.h>

struct search {
    const struct gpuev__vendor *vendor;
    struct gpuev__finding *found;
    const char *name; /* that is being tried */
};

enum { PATH_ROOM = 1024 };

/* Records why the search has found nothing so far. */
#define REJECT(search, why, ...)                                                                   \
    ((search)->found->state = (why), (search)->found->code = 0,                                    \
     gpuev__set_reason(&(search)->found->reason, __VA_ARGS__))

#define ADVISE(search, ...)                                                                        \
    snprintf((search)->found->reason.remedy, sizeof(search)->found->reason.remedy, __VA_ARGS__)

const char *gpuev__resolve(const struct gpuev__vendor *vendor, void *handle,
                           struct gpuev__functions *out)
{
    const char *missing = NULL;

    *out = (struct gpuev__functions){{NULL}};
    for (size_t i = 0; i < vendor->symbol_count; i++) {
        out->in_order[i] = gpuev__library_symbol(handle, vendor->symbols[i].name);
        if (!out->in_order[i] && vendor->symbols[i].required && !missing)
            missing = vendor->symbols[i].name;
    }
    return missing;
}

/* Judges an open library. Gives true for a real driver, usable or not, which ends the search. */
static bool examine(const struct search *search, void *handle)
{
    struct gpuev__finding *found = search->found;
    const char *missing = gpuev__resolve(search->vendor, handle, &found->functions);
    const char *path = gpuev__library_path(handle);
    int version = 0, stub_code = search->vendor->identify(&found->functions, &version);

    if (stub_code != 0) {
        if (found->state == GPUEV_STATE_NO_DRIVER) {
            found->state = search->vendor->diagnose(stub_code, &found->reason);
            found->code = stub_code;
            snprintf(found->reason.cause, sizeof found->reason.cause,
                     "%.300s is the %s toolkit's stub, which only serves the linker", path,
                     search->vendor->api);
        }
        /* Left open, it would answer every later request for the driver's soname. */
        gpuev__library_close(handle);
        return false;
    }

    bool genuine = search->vendor->marker && gpuev__library_symbol(handle, search->vendor->marker);
    found->library = (struct gpuev__library){handle,   path,    version,
                                             !missing, genuine, .finder = gpuev__generation()};
    if (missing) {
        REJECT(search, GPUEV_STATE_BAD_DRIVER, "", "%.300s lacks the required symbol %s", path,
               missing);
        ADVISE(search,
               "upgrade %s, or remove this file if it is not part of it; gpuev needs at least %s",
               search->vendor->product, search->vendor->oldest);
    }
    return true;
}

static bool is_in_use(const struct search *search, void *handle)
{
    struct gpuev__functions *functions = &search->found->functions;
    int version;

    gpuev__resolve(search->vendor, handle, functions);
    /* A layer over the driver may fill its table only in the calls that programs begin with. */
    return search->vendor->identify(functions, &version) == 0 && search->vendor->in_use(functions);
}

/* One with fewer only hooks some calls, and may have nothing to pass them to. */
static bool has_most_required(const struct gpuev__vendor *vendor, void *handle)
{
    int balance = 0;

    for (size_t i = 0; i < vendor->symbol_count; i++)
        if (vendor->symbols[i].required)
            balance += gpuev__library_symbol(handle, vendor->symbols[i].name) ? 1 : -1;
    return balance > 0;
}

void *gpuev__open_layer(const struct gpuev__vendor *vendor)
{
    for (size_t i = 0; i < vendor->symbol_count; i++) {
        const struct gpuev__symbol *symbol = &vendor->symbols[i];
        void *handle = symbol->required ? gpuev__library_defining(symbol->name) : NULL;

        if (handle && has_most_required(vendor, handle))
            return handle;
        if (handle)
            gpuev__library_close(handle);
    }
    return NULL;
}

static bool try_layer(const struct search *search, bool only_in_use)
{
    void *handle = gpuev__open_layer(search->vendor);

    if (handle && (!only_in_use || is_in_use(search, handle)))
        return search->found->library.was_loaded = examine(search, handle);
    if (handle)
        gpuev__library_close(handle);
    return false;
}

static bool try_loaded_copies(const struct search *search, bool only_in_use)
{
    unsigned position = 0;

    for (void *handle; (handle = gpuev__library_next_loaded(search->vendor->stem, &position));) {
        if (only_in_use && !is_in_use(search, handle))
            gpuev__library_close(handle);
        else if (examine(search, handle))
            return true;
    }
    return false;
}

/* Of the copies in the process, the one that the user named comes first, and then one in use. */
static bool try_loaded(const struct search *search, const char *chosen_file)
{
    void *chosen = *chosen_file ? gpuev__library_if_loaded(chosen_file) : NULL;

    search->found->library.was_loaded = (chosen && examine(search, chosen)) ||
                                        try_loaded_copies(search, true) ||
                                        try_layer(search, true) || try_loaded_copies(search, false);
    return search->found->library.was_loaded;
}

/* The label names the file if it is there and does not load. With none, that goes unreported. */
static bool try_file(const struct search *search, const char *name, const char *label)
{
    char error[320];
    void *handle = gpuev__library_open(name, error, sizeof error);

    if (handle)
        return examine(search, handle);
    if (*error && label && search->found->state != GPUEV_STATE_BAD_DRIVER) {
        REJECT(search, GPUEV_STATE_BAD_DRIVER, "", "%s does not load (%s)", label, error);
        ADVISE(search, "cure that error or reinstall %s; " GPUEV__WHY_LOADS_FAIL,
               search->vendor->product);
    }
    return false;
}

static void try_chosen_file(const struct search *search, const char *path)
{
    const char *variable = search->vendor->variable;
    char label[64];

    /* Whatever was seen before, this file is the one to report. */
    search->found->state = GPUEV_STATE_NO_DRIVER;
    snprintf(label, sizeof label, "the file that %s names", variable);
    if (!try_file(search, path, label) && search->found->state == GPUEV_STATE_NO_DRIVER) {
        REJECT(search, GPUEV_STATE_BAD_DRIVER, "", "%s names %.300s, which does not exist",
               variable, path);
        ADVISE(search, "correct %s, or unset it", variable);
    }
}

/* Takes the next folder off a list, and writes the path of the name there. False at the end. */
static bool next_path(const char **folders, const char *name, char path[PATH_ROOM])
{
    while (**folders) {
        size_t length = strcspn(*folders, ":");
        int needed = snprintf(path, PATH_ROOM, "%.*s/%s", (int)length, *folders, name);

        *folders += length + ((*folders)[length] == ':');
        if (length > 0 && needed < PATH_ROOM)
            return true;
    }
    return false;
}

static bool try_folders(const struct search *search, const char *folders, const char *label)
{
    char path[PATH_ROOM];

    while (next_path(&folders, search->name, path))
        if (try_file(search, path, label))
            return true;
    return false;
}

/* These also hold libraries for other word sizes, whose failure to load is no news. */
static bool try_system_folders(const char *folders, void *search)
{
    return try_folders(search, folders, NULL);
}

static bool try_system(struct search *search)
{
    return try_file(search, search->name, search->name) ||
           gpuev__visit_library_folders(search->name, try_system_folders, search);
}

/* False unless the vendor's variable names a folder, with room left for "/lib". */
static bool find_root(const struct gpuev__vendor *vendor, char folder[PATH_ROOM])
{
    const char *variable = vendor->root_variable;
    size_t length = variable ? gpuev__variable(variable, folder, PATH_ROOM) : 0;

    return length > 0 && length + sizeof "/lib" <= PATH_ROOM && gpuev__is_absolute_path(folder);
}

GPUEV__OUT_OF_LINE static bool try_root(struct search *search)
{
    char folder[PATH_ROOM];

    if (!find_root(search->vendor, folder))
        return false;
    memcpy(folder + strlen(folder), "/lib", sizeof "/lib");
    return try_folders(search, folder, search->name);
}

/* An install of the runtime alone makes no lib/ in the root, only one in its release's folder. */
GPUEV__OUT_OF_LINE static bool try_releases(const struct search *search, const char *root)
{
    char release[GPUEV__NAME_ROOM] = "", path[PATH_ROOM];

    while (root && gpuev__next_older(root, search->vendor->release_stem, release))
        if (snprintf(path, sizeof path, "%s/%s/lib/%s", root, release, search->name) < PATH_ROOM &&
            try_file(search, path, search->name))
            return true;
    return false;
}

GPUEV__OUT_OF_LINE static bool try_roots_releases(struct search *search)
{
    char folder[PATH_ROOM];

    return find_root(search->vendor, folder) && try_releases(search, folder);
}

static bool try_usual_releases(struct search *search)
{
    return try_releases(search, search->vendor->usual_root);
}

static bool try_vendors_folders(struct search *search)
{
    return try_folders(search, search->vendor->folders, search->name);
}

static bool try_each_name(struct search *search, bool (*try_place)(struct search *))
{
    for (const char *const *name = search->vendor->names; *name; name++) {
        search->name = *name;
        if (try_place(search))
            return true;
    }
    return false;
}

void gpuev__name_hidden_driver(const struct gpuev__vendor *vendor, const char *loaded_path,
                               struct gpuev__reason *reason)
{
    const char *folders = vendor->folders;
    size_t length = strlen(reason->remedy);
    char path[PATH_ROOM];

    while (next_path(&folders, vendor->names[0], path)) {
        if (gpuev__is_another_file(path, loaded_path)) {
            snprintf(reason->remedy + length, sizeof reason->remedy - length,
                     "; this driver also hides %.100s, as a distribution's hides WSL's, so %s%s",
                     path, gpuev__trusts_environment() ? "name that in " : "remove this one",
                     gpuev__trusts_environment() ? vendor->variable : "");
            return;
        }
    }
}

static void try_everything(struct search *search, const char *chosen_file)
{
    const struct gpuev__vendor *vendor = search->vendor;

    REJECT(search, GPUEV_STATE_NO_DRIVER, "", "%s's library, %s%s%s, was not found",
           vendor->product, vendor->names[0], vendor->names[1] ? " or " : "",
           vendor->names[1] ? vendor->names[1] : "");
    if (gpuev__trusts_environment())
        ADVISE(search,
               "install %s, " GPUEV__OPEN_THE_CONTAINER "or set %s to the library's absolute path",
               vendor->product, vendor->variable);
    else
        ADVISE(search,
               "install %s, " GPUEV__OPEN_THE_CONTAINER "or have ldconfig list the "
               "library's folder; a setuid or setgid program ignores the environment",
               vendor->product);
    if (try_loaded(search, chosen_file))
        return;
    if (*chosen_file) {
        try_chosen_file(search, chosen_file);
    } else if (!try_each_name(search, try_system) && !try_each_name(search, try_root) &&
               !try_each_name(search, try_roots_releases) &&
               !try_each_name(search, try_vendors_folders) &&
               !try_each_name(search, try_usual_releases) && vendor->last_resort) {
        search->name = vendor->last_resort;
        (void)(try_file(search, search->name, search->name) || try_root(search) ||
               (vendor->root_variable && try_vendors_folders(search)));
    }
    if (!*chosen_file && !search->found->library.handle)
        try_layer(search, false);
}

void gpuev__search(const struct gpuev__vendor *vendor, const struct gpuev__settings *settings,
                   struct gpuev__finding *out)
{
    struct search search = {vendor, out, NULL};

    memset(out, 0, sizeof *out); /* an initialiser would put a second copy on a small stack */
    out->state = GPUEV_STATE_NO_DRIVER;
    if (settings->off)
        REJECT(&search, GPUEV_STATE_DISABLED, "unset GPUEV_MODE, or set it to auto",
               "GPUEV_MODE is off");
    else if (*settings->problem)
        REJECT(&search, GPUEV_STATE_MISCONFIGURED, "correct the variable, or unset it", "%s",
               settings->problem);
    else if (vendor->unsupported)
        REJECT(&search, GPUEV_STATE_NO_DRIVER, "run the program on Linux to use this kind of GPU",
               "gpuev supports %s on Linux alone", vendor->product);
    else if (!gpuev__cannot_load(&out->reason))
        try_everything(&search, settings->file);
}
