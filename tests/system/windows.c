/* SPDX-License-Identifier: MIT */
/* What is particular to Windows: the search, and handles. */
#include "../support/harness.h"

#include <windows.h>

static void expect_nothing_of_linux(void)
{
    static const char *const words[] = {
        "/dev",         "uvm",           "container", "seccomp",       "ulimit",
        "kernel's log", "kernel module", "libcuda",   "fabricmanager", "cuda-compat",
        "mps-control",  "namespace",     "fork",      "ldconfig",      "shadow_gap"};

    for (int i = 0; i < COUNT(words); i++)
        ck_assert_msg(!strstr(gpuev_last_error(), words[i]), "%s", gpuev_last_error());
}

FAKE_TEST(no_remedy_names_another_systems_things)
{
    gpuev_event *event;

    for (unsigned code = 1; code < 1000; code++) {
        fake->fail_all(CALL_cuInit, code);
        HOLDS(gpuev_probe(GPUEV_RETRY) != GPUEV_STATE_READY);
        expect_nothing_of_linux();
    }
    fake->fail_all(CALL_cuInit, 0);
    EQUAL(gpuev_probe(GPUEV_RETRY), GPUEV_STATE_READY);
    for (unsigned code = 1; code < 1000; code++) {
        fake->fail_all(CALL_cuEventCreate, code);
        HOLDS(gpuev_event_new(&event, 0, 0) < 0);
        expect_nothing_of_linux();
    }
    SAYS("(TDR)");
}

FAKE_TEST(named_copy_comes_before_one_that_was_loaded_earlier)
{
    char second[MAX_PATH];

    HOLDS(_fullpath(second, "tests\\nvcuda-2.dll", sizeof second) &&
          CopyFileA(FAKE_DRIVER, second, FALSE));
    open_fake(second);
    CONTAINS(gpuev_driver_path(), "nvcuda-2.dll");
}

BARE_TEST(driver_is_not_taken_from_an_unsafe_folder)
{
    char folder[MAX_PATH];

    snprintf(folder, sizeof folder, "%s", FAKE_DRIVER);
    *strrchr(folder, '\\') = '\0';
    HOLDS(SetCurrentDirectoryA(folder) && SetDllDirectoryA(folder));
    setenv("PATH", folder, 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DRIVER);
    SAYS("nvcuda.dll, was not found");
    expect_nothing_of_linux();
    HOLDS(LoadLibraryA("nvcuda.dll") != NULL); /* the usual search does take it */
}

BARE_TEST(driver_is_taken_from_the_system_folder)
{
    char path[MAX_PATH + 16];

    memcpy(path + GetSystemDirectoryA(path, MAX_PATH), "\\nvcuda.dll", sizeof "\\nvcuda.dll");
    if (!setting("TEST_SCRATCH_SYSTEM", 0))
        exit(77); /* only a throwaway system folder may be written to */
    HOLDS(CopyFileA(FAKE_DRIVER, path, TRUE));

    gpuev_state state = gpuev_probe(0);
    HOLDS(MoveFileExA(path, "tests\\moved.dll", MOVEFILE_REPLACE_EXISTING | MOVEFILE_COPY_ALLOWED));
    EQUAL(state, GPUEV_STATE_READY);
    EQUAL(_stricmp(gpuev_driver_path(), path), 0);
}

BARE_TEST(chosen_file_may_have_any_name)
{
    wchar_t path[MAX_PATH];

    HOLDS(_wfullpath(path, L"tests\\pilote \u00e9\u4e2d.dll", MAX_PATH));
    HOLDS(CopyFileW(L"tests\\fake\\.libs\\nvcuda.dll", path, FALSE));
    *wcsrchr(path, L'\\') = L'/';
    HOLDS(SetEnvironmentVariableW(L"GPUEV_DRIVER", path));
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
    CONTAINS(gpuev_driver_path(), "\\pilote \xc3\xa9\xe4\xb8\xad.dll");
}

TEST_CASES(ON_NO_DRIVER, bad_chosen_file_is_explained, 4)
{
    static const char *const causes[] = {"not an absolute path", "not an absolute path",
                                         "does not exist", "Windows error 193"};
    char junk[MAX_PATH];
    const char *values[] = {"nvcuda.dll", "\\nvcuda.dll", "C:\\no\\such.dll",
                            _fullpath(junk, "Makefile.dll", sizeof junk)};

    HOLDS(CopyFileA("Makefile", junk, FALSE));
    setenv("GPUEV_DRIVER", values[variant], 1);
    EQUAL(gpuev_probe(0), variant < 2 ? GPUEV_STATE_MISCONFIGURED : GPUEV_STATE_BAD_DRIVER);
    SAYS(causes[variant]);
    expect_nothing_of_linux();
    HOLDS(DeleteFileA(junk));
}

BARE_TEST(hip_falls_back_until_its_runtime_is_in_the_process)
{
    gpuev_event *event;

    OK(gpuev_event_new_recorded(&event, NULL, GPUEV_HIP));
    SAYS("HIP runtime on Linux alone");
    HOLDS(!event && CopyFileA(FAKE_DRIVER, "tests\\amdhip64_6.dll", FALSE));
    HOLDS(LoadLibraryA("tests\\amdhip64_6.dll") != NULL);
    sleep_ns(20 * MS);
    GIVES(gpuev_event_new_recorded(&event, NULL, GPUEV_HIP), GPUEV_ERR_NO_GPU);
}

FAKE_TEST(isolated_probe_is_the_ordinary_one)
{
    EQUAL(gpuev_probe_isolated(0, 0), GPUEV_STATE_READY);
    EQUAL(fake->calls(CALL_cuInit), 1);
}

FAKE_TEST(driver_in_the_process_comes_first)
{
    setenv("GPUEV_DRIVER", "C:\\no\\such.dll", 1);
    EQUAL(gpuev_probe(0), GPUEV_STATE_READY);
    EQUAL(fake->calls(CALL_cuInit), 1);
}

BARE_TEST(driver_that_someone_else_loads_later_is_noticed)
{
    setenv("GPUEV_MODE", "off", 1);
    OK(gpuev_event_record(NULL, NULL));
    HOLDS(gpu_open(FAKE_DRIVER) != NULL);
    sleep_ns(20 * MS);
    OK(gpuev_event_record(NULL, NULL));
    CU(cuInit(0));
    GIVES(gpuev_event_record(NULL, NULL), GPUEV_ERR_NULL_EVENT);
}

TEST(queue_has_a_handle_and_waits_leave_none)
{
    struct stream stream = start();
    gpuev_event *event = held(&stream, 0);
    gpuev_queue *queue;
    gpuev_completion done;
    size_t count;
    DWORD flags;

    OK(gpuev_queue_new(&queue));
    EQUAL(gpuev_queue_fd(queue), -1);
    SAYS("gpuev_queue_handle");

    /* Handles are reused lowest first, so a leak would move this one. */
    HANDLE handle = gpuev_queue_handle(queue), next = CreateEventA(NULL, FALSE, FALSE, NULL);
    HOLDS(GetHandleInformation(handle, &flags) && !(flags & HANDLE_FLAG_INHERIT));
    HOLDS(CloseHandle(next));
    GIVES(gpuev_event_wait(event, 5 * MS), GPUEV_PENDING);
    GIVES(gpuev_queue_drain(queue, &done, 1, &count, 5 * MS), GPUEV_PENDING);
    HOLDS(!GetHandleInformation(next, &flags));
    gpuev_queue_free(queue);
    HOLDS(!GetHandleInformation(handle, &flags));
    stream_finish(&stream);
    gpuev_event_free(event);
}

/* The importer is this same test, started again with the handle's bytes in a file. */
TEST(another_process_sees_an_exported_event)
{
    struct stream stream = start();
    gpuev_ipc_handle handle;
    gpuev_event *event;
    bool importing = setting("TEST_IMPORTER", 0);
    FILE *file = fopen("ipc-handle", importing ? "rb" : "wb");

    if (importing) {
        HOLDS(fread(&handle, sizeof handle, 1, file) == 1);
        OK(gpuev_event_import(&event, &handle, 0, 0));
        GIVES(gpuev_event_query(event), GPUEV_PENDING);
        return;
    }
    event = held(&stream, GPUEV_INTERPROCESS);
    OK(gpuev_event_export(event, &handle));
    HOLDS(fwrite(&handle, sizeof handle, 1, file) == 1 && fclose(file) == 0);
    setenv("TEST_IMPORTER", "1", 1);
    EQUAL(_spawnl(_P_WAIT, _pgmptr, "suite", __argv[1], NULL), 0);
    stream_finish(&stream);
    EQUAL(remove("ipc-handle"), 0);
}
