/* SPDX-License-Identifier: MIT */
/*
 * The waiting thread's native stack. dladdr takes a lock that a thread holds while it runs a
 * library's constructors, so the names come from /proc/self/maps and the files' own symbol tables.
 */
#include "hang.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define UNWINDER "libgcc_s.so.1"

enum { MOST_FRAMES = 64, PATH_ROOM = 512, NAME_ROOM = 200, SYMBOLS_AT_ONCE = 1024 };

static struct frame {
    uintptr_t address;    /* inside the call */
    uintptr_t offset;     /* in the file */
    uintptr_t linked;     /* the address that addr2line takes; 0 until the file has been read */
    char path[PATH_ROOM]; /* empty for code that is in no file */
    char name[NAME_ROOM];
} frames[MOST_FRAMES];
static size_t frame_count;

/* ---- The addresses ---- */

enum { UNWIND_GO_ON = 0, UNWIND_STOP = 4 }; /* of _Unwind_Reason_Code */

typedef int visit_fn(void *context, void *argument);
typedef int backtrace_fn(visit_fn *visit, void *argument);
typedef uintptr_t get_ip_fn(void *context);

static _Atomic(backtrace_fn *) unwind; /* publishes the other */
static _Atomic(get_ip_fn *) get_ip;

static int skip_frame(void *context, void *unused)
{
    (void)unused;
    return atomic_load(&get_ip)(context) ? UNWIND_GO_ON : UNWIND_STOP;
}

void gpuev__run_load_unwinder(void)
{
    backtrace_fn *walk;
    get_ip_fn *read_ip;

    if (atomic_load(&unwind))
        return;

    void *library = dlopen(UNWINDER, RTLD_NOW | RTLD_LOCAL);
    void *first = library ? dlsym(library, "_Unwind_Backtrace") : NULL;
    void *second = first ? dlsym(library, "_Unwind_GetIP") : NULL;
    if (!second) {
        dlerror(); /* or the host would take our error for its own */
        return;
    }
    memcpy(&walk, &first, sizeof walk);
    memcpy(&read_ip, &second, sizeof read_ip);
    atomic_store(&get_ip, read_ip);
    walk(skip_frame, NULL); /* its first use sets up its tables */
    atomic_store(&unwind, walk);
}

static int add_frame(void *context, void *first)
{
    uintptr_t return_address = atomic_load(&get_ip)(context);

    if (return_address == 0 || frame_count == MOST_FRAMES)
        return UNWIND_STOP;
    if (return_address == *(const uintptr_t *)first)
        frame_count = 0;
    frames[frame_count++] = (struct frame){.address = return_address - 1};
    return UNWIND_GO_ON;
}

/* ---- The files ---- */

static char *skip_field(char *text)
{
    text += strspn(text, " ");
    return text + strcspn(text, " ");
}

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static void match_mapping(char *line)
{
    uintptr_t start = strtoul(line, &line, 16);
    uintptr_t end = *line ? strtoul(line + 1, &line, 16) : 0;
    uintptr_t offset = strtoul(skip_field(line), &line, 16);

    line = skip_field(skip_field(line));
    for (struct frame *frame = frames; frame < frames + frame_count; frame++) {
        if (start <= frame->address && frame->address < end) {
            frame->offset = frame->address - start + offset;
            snprintf(frame->path, PATH_ROOM, "%s", line + strspn(line, " "));
        }
    }
}

static void find_files(void)
{
    static char text[2 * PATH_MAX];
    int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    size_t kept = 0;
    ssize_t got;

    if (maps < 0)
        return;
    while ((got = read(maps, text + kept, sizeof text - kept)) > 0) {
        char *line = text, *end = text + kept + got, *newline;

        for (; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
            *newline = '\0';
            match_mapping(line);
        }
        kept = (size_t)(end - line);
        memmove(text, line, kept);
    }
    close(maps);
}

/* ---- The names ---- */

struct object {
    int file;
    ElfW(Ehdr) header;
    struct frame *frames[MOST_FRAMES];
    size_t frame_count;
};

static bool read_at(const struct object *object, void *to, size_t size, uint64_t offset)
{
    return pread(object->file, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(const struct object *object, size_t index, ElfW(Shdr) * section)
{
    return read_at(object, section, sizeof *section,
                   object->header.e_shoff + index * sizeof *section);
}

static void find_linked_addresses(const struct object *object)
{
    ElfW(Phdr) part;

    for (size_t i = 0; i < object->header.e_phnum; i++) {
        if (!read_at(object, &part, sizeof part, object->header.e_phoff + i * sizeof part))
            return;
        for (size_t j = 0; part.p_type == PT_LOAD && j < object->frame_count; j++)
            if (object->frames[j]->offset - part.p_offset < part.p_filesz)
                object->frames[j]->linked =
                    object->frames[j]->offset - part.p_offset + part.p_vaddr;
    }
}

/* The full table if the file has one, and otherwise that of its exports. */
static bool find_symbol_table(const struct object *object, ElfW(Shdr) * table)
{
    ElfW(Shdr) section;

    *table = (ElfW(Shdr)){.sh_type = SHT_NULL};
    for (size_t i = 0; i < object->header.e_shnum && read_section(object, i, &section); i++)
        if (section.sh_type == SHT_SYMTAB ||
            (section.sh_type == SHT_DYNSYM && table->sh_type == SHT_NULL))
            *table = section;
    return table->sh_type != SHT_NULL;
}

static void match_symbol(const struct object *object, const ElfW(Sym) * symbol, uint64_t names)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF)
        return;
    for (size_t i = 0; i < object->frame_count; i++) {
        struct frame *frame = object->frames[i];

        if (frame->linked - symbol->st_value < symbol->st_size && !*frame->name &&
            pread(object->file, frame->name, NAME_ROOM - 1, (off_t)(names + symbol->st_name)) < 0)
            *frame->name = '\0';
    }
}

static void find_names_in(const struct object *object)
{
    static ElfW(Sym) symbols[SYMBOLS_AT_ONCE];
    ElfW(Shdr) table, names;

    if (!find_symbol_table(object, &table) || !read_section(object, table.sh_link, &names))
        return;
    for (size_t done = 0; done < table.sh_size; done += sizeof symbols) {
        size_t size = table.sh_size - done < sizeof symbols ? table.sh_size - done : sizeof symbols;

        if (!read_at(object, symbols, size, table.sh_offset + done))
            return;
        for (size_t i = 0; i < size / sizeof symbols[0]; i++)
            match_symbol(object, &symbols[i], names.sh_offset);
    }
}

/* It reads the file once for all its frames. The path of one that was replaced does not open. */
static void read_file_of(struct frame *first)
{
    struct object object = {.file = open(first->path, O_RDONLY | O_CLOEXEC)};

    for (struct frame *frame = first; frame < frames + frame_count; frame++) {
        if (strcmp(frame->path, first->path) == 0) {
            frame->linked = frame->offset;
            object.frames[object.frame_count++] = frame;
        }
    }
    if (object.file < 0)
        return;
    if (read_at(&object, &object.header, sizeof object.header, 0) &&
        memcmp(object.header.e_ident, ELFMAG, SELFMAG) == 0) {
        find_linked_addresses(&object);
        find_names_in(&object);
    }
    close(object.file);
}

void gpuev__run_tell_native_stack(struct hang_output *output, const void *first)
{
    backtrace_fn *walk = atomic_load(&unwind);
    uintptr_t first_address = (uintptr_t)first;

    if (!walk) {
        gpuev__run_tell(output, "there is no native stack, as " UNWINDER " did not load");
        return;
    }
    frame_count = 0;
    walk(add_frame, &first_address);
    find_files();
    gpuev__run_tell(output, "the native stack of thread %ld:", syscall(SYS_gettid));
    for (struct frame *frame = frames; frame < frames + frame_count && !output->given_up; frame++) {
        if (*frame->path == '/' && !frame->linked)
            read_file_of(frame);
        gpuev__run_tell(output, "  %s (%s%s0x%" PRIxPTR ")", *frame->name ? frame->name : "?",
                        frame->linked ? frame->path : "", frame->linked ? "+" : "",
                        frame->linked ? frame->linked : frame->address);
    }
}
