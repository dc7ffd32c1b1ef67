/* SPDX-License-Identifier: MIT */
/*
 * The folders that the dynamic linker knows of. It stops at the first file of a name, be that a
 * stub or empty; it ignores the program's run path when a library asks; and it never looks again
 * in a folder that was missing once.
 */
#include "../os.h"

#ifdef GPUEV__LINUX
#include <dirent.h>
#include <dlfcn.h>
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

/* musl has no such list, and goes by the program's run path itself. */
static bool visit_programs_folders(gpuev__folder_visitor *visit, void *data)
{
    bool found = false;
#ifdef __GLIBC__
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes = {0};

    dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes);

    Dl_serinfo *list =
        mmap(NULL, sizes.dls_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (list != MAP_FAILED) {
        *list = sizes;
        dlinfo(program, RTLD_DI_SERINFO, list);
        for (const Dl_serpath *at = list->dls_serpath;
             at < list->dls_serpath + list->dls_cnt && !found; at++)
            found = *at->dls_name == '/' && visit(at->dls_name, data);
        munmap(list, sizes.dls_size);
    }
    dlclose(program);
#else
    (void)visit, (void)data;
#endif
    return found;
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

    return (folders && visit(folders, data)) || visit_programs_folders(visit, data) ||
           visit_cache(name, visit, data);
}

bool gpuev__next_older(const char *folder, const char *prefix, char name[GPUEV__NAME_ROOM])
{
    char best[GPUEV__NAME_ROOM] = "";
    DIR *entries = opendir(folder);

    if (!entries)
        return false;
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (strncmp(entry->d_name, prefix, strlen(prefix)) == 0 &&
            (!*name || strverscmp(entry->d_name, name) < 0) && strverscmp(entry->d_name, best) > 0)
            snprintf(best, sizeof best, "%s", entry->d_name);
    closedir(entries);
    memcpy(name, best, sizeof best);
    return *name != '\0';
}

bool gpuev__is_another_file(const char *path, const char *than)
{
    struct stat first, second;

    return stat(path, &first) == 0 && stat(than, &second) == 0 && first.st_size > 0 &&
           (first.st_dev != second.st_dev || first.st_ino != second.st_ino);
}
#endif
