/* SPDX-License-Identifier: MIT */
/*
 * The folders that the dynamic linker knows of. It stops at the first file of a name, be that a
 * stub or empty; it ignores the program's run path when a library asks; and it never looks again
 * in a folder that was missing once.
 */
#include "objects.h"

#ifdef GPUEV__LINUX
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef GPUEV__LINKER_CACHE
#define GPUEV__LINKER_CACHE "/etc/ld.so.cache"
#endif

enum { FOLDER_ROOM = 1024 };

/* The first object is the program. */
static bool note_run_path(const struct gpuev__object *object, void *data)
{
    const char **run_path = data;

    *run_path = gpuev__object_text(object, DT_RUNPATH);
    if (!**run_path)
        *run_path = gpuev__object_text(object, DT_RPATH);
    return true;
}

/* Writes the program's folder, and gives its length or 0. */
static size_t write_origin(char *folder)
{
    ssize_t length = readlink("/proc/self/exe", folder, FOLDER_ROOM);
    const char *slash = length > 0 ? memrchr(folder, '/', (size_t)length) : NULL;

    /* Whoever starts a privileged program can choose its folder, with a hard link. */
    return slash && gpuev__trusts_environment() ? (size_t)(slash - folder) : 0;
}

static bool visit_run_path(gpuev__folder_visitor *visit, void *data)
{
    const char *rest = "";

    gpuev__visit_objects(note_run_path, &rest);
    for (size_t length; *rest; rest += length + (rest[length] == ':')) {
        char folder[FOLDER_ROOM];
        size_t token = !strncmp(rest, "$ORIGIN", 7) ? 7 : !strncmp(rest, "${ORIGIN}", 9) ? 9 : 0;
        size_t origin = token ? write_origin(folder) : 0;

        length = strcspn(rest, ":");
        snprintf(folder + origin, sizeof folder - origin, "%.*s", (int)(length - token),
                 rest + token);
        if ((!token || origin) && *folder == '/' && visit(folder, data))
            return true;
    }
    return false;
}

/* Every format of the cache holds whole paths as C strings, and that is all that we rely on. */
static bool visit_cache(const char *name, gpuev__folder_visitor *visit, void *data)
{
    int fd = open(GPUEV__LINKER_CACHE, O_RDONLY | O_CLOEXEC);
    struct stat file;
    bool found = false;

    if (fd < 0)
        return false;

    size_t size = fstat(fd, &file) == 0 ? (size_t)file.st_size : 0, name_size = strlen(name) + 1;
    char *cache = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    if (cache == MAP_FAILED)
        return false;
    for (const char *at = cache;
         !found && (at = memmem(at, size - (size_t)(at - cache), name, name_size)); at++) {
        const char *end_of_last = memrchr(cache, '\0', (size_t)(at - cache));
        char folder[FOLDER_ROOM];

        if (!end_of_last || end_of_last[1] != '/' || at[-1] != '/')
            continue;
        snprintf(folder, sizeof folder, "%.*s", (int)(at - end_of_last - 2), end_of_last + 1);
        found = visit(folder, data);
    }
    munmap(cache, size);
    return found;
}

bool gpuev__visit_library_folders(const char *name, gpuev__folder_visitor *visit, void *data)
{
    const char *folders = gpuev__trusts_environment() ? getenv("LD_LIBRARY_PATH") : NULL;

    return (folders && visit(folders, data)) || visit_run_path(visit, data) ||
           visit_cache(name, visit, data);
}

bool gpuev__is_another_file(const char *path, const char *than)
{
    struct stat first, second;

    return stat(path, &first) == 0 && stat(than, &second) == 0 && first.st_size > 0 &&
           (first.st_dev != second.st_dev || first.st_ino != second.st_ino);
}
#endif
