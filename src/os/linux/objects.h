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

/* The text of a dynamic entry such as DT_SONAME, or "". */
GPUEV__PRIVATE const char *gpuev__object_text(const struct gpuev__object *object, long tag);
#endif

#endif
