/* SPDX-License-Identifier: MIT */
/* The objects that the dynamic linker has loaded. */
#ifndef GPUEV_OBJECTS_H
#define GPUEV_OBJECTS_H

#include "../spinlock.h"

#ifdef GPUEV__LINUX
#include <link.h>

struct gpuev__object {
    const char *path; /* perhaps "" for the program */
    uintptr_t base;
    const ElfW(Dyn) * dynamic; /* NULL if it has no such section */
    uint64_t loads;            /* by the whole process so far */
    const ElfW(Phdr) * segments;
    size_t segment_count; /* 0 if they are not to be had */
};

/* Visits each object until `visit` gives true, which must not call the dynamic linker. */
GPUEV__PRIVATE bool gpuev__visit_objects(bool (*visit)(const struct gpuev__object *, void *),
                                         void *data);

/* The loaded segment that holds an address, or NULL. */
GPUEV__PRIVATE const ElfW(Phdr) *
    gpuev__object_segment(const struct gpuev__object *object, uintptr_t address);

/* The value of a dynamic entry, or 0; and the table that one such as DT_STRTAB names, or NULL. */
GPUEV__PRIVATE uintptr_t gpuev__object_value(const struct gpuev__object *object, long tag);
GPUEV__PRIVATE const void *gpuev__object_table(const struct gpuev__object *object, long tag);

/* The text of a dynamic entry such as DT_SONAME, or "". */
GPUEV__PRIVATE const char *gpuev__object_text(const struct gpuev__object *object, long tag);
#endif

#endif
