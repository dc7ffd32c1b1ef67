/* SPDX-License-Identifier: MIT */
/* Opening DLLs, and finding those that are open. */
#include "win32.h"

#ifdef GPUEV__WINDOWS
#include <psapi.h>
#include <stdio.h>
#include <string.h>

bool gpuev__cannot_load(struct gpuev__reason *why)
{
    (void)why;
    return false;
}

/* A bare name means the system folder alone: anyone may be able to write to the usual others. */
static wchar_t *full_path(const char *name)
{
    wchar_t *path = gpuev__win_alloc(GPUEV__WIDE_ROOM * sizeof *path);
    int start = 0;

    if (!path)
        return NULL;
    if (!gpuev__is_absolute_path(name)) {
        start = (int)GetSystemDirectoryW(path, MAX_PATH);
        path[start++] = L'\\';
    }
    MultiByteToWideChar(CP_UTF8, 0, name, -1, path + start, GPUEV__WIDE_ROOM - 1 - start);
    for (wchar_t *at = path; *at; at++)
        if (*at == L'/')
            *at = L'\\';
    return path;
}

void *gpuev__library_open(const char *name, char *error, size_t size)
{
    wchar_t *path = full_path(name);
    DWORD mode;

    if (!path) {
        snprintf(error, size, "out of memory");
        return NULL;
    }
    /* Otherwise a broken file puts a dialog box on the screen. */
    SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
    HMODULE library =
        LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_SYSTEM32);
    DWORD failure = GetLastError();
    SetThreadErrorMode(mode, NULL);

    *error = '\0';
    if (!library && GetFileAttributesW(path) != INVALID_FILE_ATTRIBUTES)
        gpuev__system_message(failure, error, size);
    gpuev__win_free(path);
    return library;
}

void *gpuev__library_if_loaded(const char *path)
{
    wchar_t *wide = full_path(path);
    HMODULE library = NULL;

    if (wide)
        GetModuleHandleExW(0, wide, &library);
    gpuev__win_free(wide);
    return library;
}

/* Gives the loaded modules, with NULL after the last; or NULL. */
static HMODULE *list_modules(void)
{
    for (DWORD needed = 256 * sizeof(HMODULE);;) {
        DWORD room = needed;
        HMODULE *modules = gpuev__win_alloc(room + sizeof(HMODULE));

        if (!modules)
            return NULL;

        bool listed = K32EnumProcessModules(GetCurrentProcess(), modules, room, &needed);
        if (listed && needed <= room)
            return modules;
        gpuev__win_free(modules);
        if (!listed)
            return NULL;
    }
}

static bool has_stem(HMODULE module, const char *stem)
{
    wchar_t name[MAX_PATH] = L"";
    size_t i = 0;

    K32GetModuleBaseNameW(GetCurrentProcess(), module, name, MAX_PATH);
    while (stem[i] && (name[i] == stem[i] || name[i] == stem[i] - 'a' + 'A'))
        i++;
    return !stem[i] && (name[i] == L'.' || name[i] == L'-' ||
                        (name[i] == L'_' && name[i + 1] >= L'0' && name[i + 1] <= L'9'));
}

void *gpuev__library_next_loaded(const char *stem, unsigned *position)
{
    HMODULE *modules = list_modules(), library = NULL;
    unsigned matches = 0;

    for (HMODULE *module = modules; module && *module && !library; module++) {
        if (has_stem(*module, stem) && matches++ == *position) {
            ++*position;
            GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (const wchar_t *)*module,
                               &library);
        }
    }
    gpuev__win_free(modules);
    return library;
}

/* Windows keeps no count of loads, so this is a digest of where the modules lie. */
/* A program names the library of each function that it imports, so nothing else can give one. */
void *gpuev__library_defining(const char *symbol)
{
    (void)symbol;
    return NULL;
}

uint64_t gpuev__library_changes(void)
{
    HMODULE *modules = list_modules();
    uint64_t digest = modules ? 0 : (uint64_t)gpuev__now_ns();

    for (HMODULE *module = modules; module && *module; module++)
        digest = (digest ^ (uintptr_t)*module >> 16) * UINT64_C(0x100000001b3);
    gpuev__win_free(modules);
    return digest << 1 | 1;
}

gpuev_fn gpuev__library_symbol(void *library, const char *name)
{
    return (gpuev_fn)GetProcAddress(library, name);
}

/* Never freed, since it is promised for as long as the process lasts. */
const char *gpuev__library_path(void *library)
{
    wchar_t *wide = gpuev__win_alloc(GPUEV__WIDE_ROOM * sizeof *wide);
    const char *path =
        wide && GetModuleFileNameW(library, wide, GPUEV__WIDE_ROOM) ? gpuev__narrow(wide) : NULL;

    gpuev__win_free(wide);
    return path ? path : "the driver";
}

void gpuev__library_close(void *library)
{
    FreeLibrary(library);
}
#endif
