/* SPDX-License-Identifier: MIT */
#include "harness.h"

#include <dirent.h>
#include <dlfcn.h>
#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>

static char scratch[PATH_MAX];

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *enter_scratch(void)
{
    char name[] = "scratch-XXXXXX";

    HOLDS(mkdtemp(name) && realpath(name, scratch) && chdir(scratch) == 0);
    atexit(remove_scratch);
    return scratch;
}

const char *copy_library(const char *from, const char *to, const char *hidden_symbol)
{
    static char path[PATH_MAX];
    FILE *in = fopen(from, "rb"), *out = fopen(to, "wb");
    struct stat file = {0};

    HOLDS(in && out && stat(from, &file) == 0);

    size_t size = (size_t)file.st_size;
    char *bytes = malloc(size + 1);
    EQUAL(fread(bytes, 1, size, in), size);
    /* A misspelt name in the string table is one that dlsym cannot find. */
    for (char *at = bytes;
         hidden_symbol &&
         (at = memmem(at, size - (size_t)(at - bytes), hidden_symbol, strlen(hidden_symbol) + 1));)
        *at = '_';
    EQUAL(fwrite(bytes, 1, size, out), size);
    free(bytes);
    HOLDS(fclose(in) == 0 && fclose(out) == 0 && realpath(to, path));
    return path;
}

void hide_from_gpuev(const char *symbol)
{
    char forwarder[PATH_MAX];
    Dl_info driver = {0};

    HOLDS(dladdr((void *)cu.cuInit, &driver) &&
          realpath(access(FORWARDER, R_OK) == 0 ? FORWARDER : "forwarder.so", forwarder));
    setenv("FORWARD_TO", driver.dli_fname, 1);
    enter_scratch();

    const char *copy = copy_library(forwarder, "old.so", symbol);
    setenv("GPUEV_DRIVER", copy, 1);
    HOLDS(open_library(copy) != NULL); /* or gpuev would prefer the driver, which is loaded */
}

int count_entries(const char *folder)
{
    DIR *dir = opendir(folder);
    int count = 0;

    if (!dir)
        ck_abort_msg("cannot open %s", folder);
    while (readdir(dir))
        count++;
    closedir(dir);
    return count;
}
