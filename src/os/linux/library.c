/* SPDX-License-Identifier: MIT */
/* Opening libraries, and finding those that are open. */
#include "../posix.h"
#include "objects.h"

#ifdef GPUEV__LINUX
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first object is the program. */
static bool note_linkage(const struct gpuev__object *object, void *dynamically_linked)
{
    *(bool *)dynamically_linked = *gpuev__object_text(object, DT_NEEDED) != '\0';
    return true;
}

bool gpuev__cannot_load(struct gpuev__reason *why)
{
    bool dynamically_linked = false;

    /* glibc would load the driver there, onto a second C library that cannot run threads. */
    gpuev__visit_objects(note_linkage, &dynamically_linked);
    if (!dynamically_linked)
        gpuev__set_reason(why, "link the program dynamically against the C library",
                          "a statically linked program cannot load a GPU driver");
    return !dynamically_linked;
}

/* dlopen sets no errno. Its text names the file that is absent, which may be a dependency. */
static bool is_absent(const char *name, const char *error)
{
    if (strchr(name, '/'))
        return access(name, F_OK) != 0;

    const char *named = strstr(error, name);
    const char *reason = strerror(ENOENT);
    const char *said = strstr(error, reason);
    return named && named[strlen(name)] == ':' && said && strcmp(said, reason) == 0;
}

void *gpuev__library_open(const char *name, char *error, size_t size)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);

    if (!library) {
        snprintf(error, size, "%s", dlerror());
        if (is_absent(name, error))
            *error = '\0';
    }
    return library;
}

struct wanted_library {
    const char *stem;
    unsigned to_skip;
    char path[PATH_MAX];
};

static bool has_stem(const char *name, const char *stem)
{
    size_t length = strlen(stem);

    return strncmp(name, stem, length) == 0 && (name[length] == '.' || name[length] == '-');
}

/* By soname as well as by file name, since a copy can be called anything. */
static bool goes_by(const struct gpuev__object *object, const char *stem)
{
    const char *slash = strrchr(object->path, '/');

    return has_stem(slash ? slash + 1 : object->path, stem) ||
           has_stem(gpuev__object_text(object, DT_SONAME), stem);
}

static bool is_wanted_library(const struct gpuev__object *object, void *data)
{
    struct wanted_library *wanted = data;

    if (!goes_by(object, wanted->stem) || wanted->to_skip-- > 0)
        return false;
    snprintf(wanted->path, sizeof wanted->path, "%s", object->path);
    return true;
}

void *gpuev__library_next_loaded(const char *stem, unsigned *position)
{
    struct wanted_library wanted;
    void *library = NULL;

    wanted.stem = stem;
    while (!library) {
        wanted.to_skip = (*position)++;
        if (!gpuev__visit_objects(is_wanted_library, &wanted))
            return NULL;
        library = gpuev__library_if_loaded(wanted.path);
    }
    return library;
}

static bool note_loads(const struct gpuev__object *object, void *loads)
{
    *(uint64_t *)loads = object->loads;
    return true;
}

/* The size of all mappings but the data and the stack, or 0. A load changes it, as a start does. */
static unsigned long code_pages(void)
{
    char text[GPUEV__STAT_ROOM], *next = text;
    unsigned long fields[6] = {0};

    if (gpuev__read_text("/proc/self/statm", text))
        for (size_t i = 0; i < GPUEV__COUNT(fields); i++)
            fields[i] = strtoul(next, &next, 10);
    return fields[0] - fields[5];
}

/* A child that is forked during a visit can never load a library, so visits are kept rare. */
uint64_t gpuev__library_changes(void)
{
    static _Atomic uint64_t last; /* the pages at the last visit, above the loads that it found */
    uint64_t pages = code_pages() & UINT32_MAX, seen = gpuev__load_relaxed(&last), loads = 0;

    if (pages != 0 && pages == seen >> 32)
        return (seen & UINT32_MAX) + 1;
    gpuev__visit_objects(note_loads, &loads);
    gpuev__store_relaxed(&last, pages << 32 | (loads & UINT32_MAX));
    return (loads & UINT32_MAX) + 1;
}

struct digest {
    const char *stem;
    uint64_t value;
};

static bool add_to_digest(const struct gpuev__object *object, void *data)
{
    struct digest *digest = data;

    if (goes_by(object, digest->stem))
        digest->value = digest->value * 31 + (uintptr_t)object->dynamic;
    return false;
}

uint64_t gpuev__stem_changes(const char *stem)
{
    struct digest digest = {stem, 0};

    gpuev__visit_objects(add_to_digest, &digest);
    return digest.value | 1;
}

/* Loaders such as cuew keep their pointers in variables that have the functions' names. */
static bool has_variable_at(const struct gpuev__object *object, void *address)
{
    const ElfW(Phdr) *segment = gpuev__object_segment(object, (uintptr_t)address);

    return segment && !(segment->p_flags & PF_X);
}

void *gpuev__library_defining(const char *symbol)
{
    void *program = gpuev__library_if_loaded(NULL), *address = NULL;
    gpuev_fn function = program ? gpuev__library_symbol(program, symbol) : NULL;
    Dl_info owner;

    if (program)
        gpuev__library_close(program);
    memcpy(&address, &function, sizeof address);
    if (!address || gpuev__visit_objects(has_variable_at, address) || !dladdr(address, &owner))
        return NULL;

    void *library = gpuev__library_if_loaded(owner.dli_fname);
    if (!library || library != program)
        return library;
    /* A program's own definitions only pass calls on, and some abort if there is no driver. */
    gpuev__library_close(library);
    return NULL;
}

void gpuev__keep_loaded(gpuev_fn function)
{
    Dl_info owner;

    if (dladdr((void *)(uintptr_t)function, &owner))
        gpuev__library_if_loaded(owner.dli_fname);
}

const char *gpuev__library_path(void *library)
{
    struct link_map *map = NULL;

    return dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 ? map->l_name : "the driver";
}
#endif
