/* SPDX-License-Identifier: MIT */
/* Threads of our own. Windows cannot join one during an unload, so each holds our module open. */
#include "win32.h"

#ifdef GPUEV__WINDOWS
/* WaitOnAddress() would need another library to link with. */
static SRWLOCK sleep_lock = SRWLOCK_INIT;
static CONDITION_VARIABLE any_change = CONDITION_VARIABLE_INIT;

static DWORD WINAPI enter_thread(void *data)
{
    struct gpuev__thread *thread = data;
    HMODULE module = (HMODULE)thread->handle;

    thread->body(thread);
    FreeLibraryAndExitThread(module, 0);
}

gpuev_status gpuev__thread_start(struct gpuev__thread *thread)
{
    DWORD id = 0;
    HANDLE handle = CreateThread(NULL, 0, enter_thread, thread, CREATE_SUSPENDED, &id);
    HMODULE module = NULL;
    char message[300];

    if (!handle) {
        gpuev__system_message(GetLastError(), message, sizeof message);
        return GPUEV__FAIL(GPUEV_ERR_SYSTEM,
                           "starting a helper thread failed (%s): free some memory", message);
    }
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (void *)&sleep_lock, &module);
    thread->handle = (uintptr_t)module;
    atomic_store(&thread->id, (int)id);
    ResumeThread(handle);
    CloseHandle(handle);
    return GPUEV_OK;
}

/* Every wait is a call of ntdll.dll, so a thread that stands there is asleep, or about to be. */
enum gpuev__activity gpuev__thread_activity(const struct gpuev__thread *thread, int64_t *cpu_ns)
{
    HANDLE handle = OpenThread(THREAD_ALL_ACCESS, FALSE, (DWORD)atomic_load(&thread->id));
    CONTEXT registers = {.ContextFlags = CONTEXT_CONTROL};
    MEMORY_BASIC_INFORMATION place;
    FILETIME times[4] = {{0, 0}};

    if (!handle)
        return GPUEV__UNTOLD;
    GetThreadTimes(handle, &times[0], &times[1], &times[2], &times[3]);
    *cpu_ns = 0;
    for (size_t i = 2; i < GPUEV__COUNT(times); i++)
        *cpu_ns += ((int64_t)times[i].dwHighDateTime << 32 | times[i].dwLowDateTime) * 100;

    bool told = SuspendThread(handle) != (DWORD)-1 && GetThreadContext(handle, &registers);
    ResumeThread(handle);
    CloseHandle(handle);
    if (!told || !VirtualQuery((void *)registers.GPUEV__NEXT_INSTRUCTION, &place, sizeof place))
        return GPUEV__UNTOLD;
    return place.AllocationBase == GetModuleHandleW(L"ntdll.dll") ? GPUEV__ASLEEP : GPUEV__AWAKE;
}

void gpuev__sleep_on(atomic_uint *word, unsigned seen, int64_t due_ns)
{
    DWORD left_ms = (DWORD)(gpuev__max(due_ns - gpuev__now_ns(), 0) / GPUEV__MS + 1);

    AcquireSRWLockExclusive(&sleep_lock);
    if (atomic_load(word) == seen)
        SleepConditionVariableSRW(&any_change, &sleep_lock, left_ms, 0);
    ReleaseSRWLockExclusive(&sleep_lock);
}

void gpuev__wake_all(atomic_uint *word)
{
    (void)word;
    AcquireSRWLockExclusive(&sleep_lock);
    WakeAllConditionVariable(&any_change);
    ReleaseSRWLockExclusive(&sleep_lock);
}
#endif
