/* SPDX-License-Identifier: MIT */
/*
 * A process can hold this code several times: injected, in the program, and in any of its
 * libraries. The copies export nothing, so they know each other by an ELF note.
 */
#include "run.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

enum { NOTE_OF_A_COPY = 1 };

__attribute__((used, section(".note.gpuev"), aligned(4))) static const struct {
    ElfW(Nhdr) header;
    char owner[8];
} copy_note = {{sizeof "gpuev", 0, NOTE_OF_A_COPY}, "gpuev"};

/* A tool that edits a library can leave its notes outside the parts that are loaded. */
static bool is_readable(const struct dl_phdr_info *object, const ElfW(Phdr) * notes)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];

        if (part->p_type == PT_LOAD && (part->p_flags & PF_R) && part->p_vaddr <= notes->p_vaddr &&
            notes->p_vaddr + notes->p_memsz <= part->p_vaddr + part->p_memsz)
            return true;
    }
    return false;
}

struct ends {
    const void *first, *last;
};

static int find_note(struct dl_phdr_info *object, size_t size, void *data)
{
    struct ends *ends = data;

    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *notes = &object->dlpi_phdr[i];

        if (notes->p_type != PT_NOTE || !is_readable(object, notes))
            continue;

        const void *found = memmem((const void *)(object->dlpi_addr + notes->p_vaddr),
                                   notes->p_memsz, &copy_note, sizeof copy_note);
        if (found)
            *ends = (struct ends){ends->first ? ends->first : found, found};
    }
    return 0;
}

static struct ends find_copies(void)
{
    struct ends ends = {NULL, NULL};

    dl_iterate_phdr(find_note, &ends);
    return ends.first ? ends : (struct ends){&copy_note, &copy_note};
}

bool gpuev__run_is_first_copy(void)
{
    return find_copies().first == &copy_note;
}

bool gpuev__run_is_last_copy(void)
{
    return find_copies().last == &copy_note;
}

/* The call fails for a copy in the program itself, which stays anyway. */
void gpuev__run_stay_loaded(void)
{
    Dl_info self;

    if (dladdr(&copy_note, &self) &&
        !dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror();
}
