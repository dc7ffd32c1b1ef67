/* SPDX-License-Identifier: MIT */
/* Threads of our own. Windows cannot join one during an unload, so each is pinned from the start.
 */
#include "win32.h"

#ifdef GPUEV__WINDOWS
static HMODULE own_module(const void *address, DWORD flags)
{
    HMODULE module = NULL;

    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module);
    return module;
}

static DWORD WINAPI enter_thread(void *body)
{
    struct gpuev__thread thread = {
        .pin = own_module(body, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT),
        .bell = CreateSemaphoreW(NULL, 0, 1, NULL)};

    (*(gpuev__thread_body *const *)body)(&thread);
    CloseHandle(thread.bell);
    FreeLibraryAndExitThread(thread.pin, 0);
}

gpuev_status gpuev__thread_start(gpuev__thread_body *const *body)
{
    HMODULE pin = own_module(body, 0);
    HANDLE handle = CreateThread(NULL, 0, enter_thread, (void *)(uintptr_t)body, 0, NULL);
    char message[300];

    if (handle) {
        CloseHandle(handle);
        return GPUEV_OK;
    }
    gpuev__system_message(GetLastError(), message, sizeof message);
    FreeLibrary(pin);
    return GPUEV__FAIL(GPUEV_ERR_SYSTEM,
                       "starting the thread that a timeout needs failed (%s): free some memory",
                       message);
}

bool gpuev__thread_park(struct gpuev__thread *thread)
{
    return WaitForSingleObject(thread->bell, 1000) == WAIT_OBJECT_0;
}

void gpuev__thread_ring(struct gpuev__thread *thread)
{
    ReleaseSemaphore(thread->bell, 1, NULL);
}
#endif
