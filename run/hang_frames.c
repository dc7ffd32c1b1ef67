/* SPDX-License-Identifier: MIT */
/*
 * Printing Python's frames without the GIL, and without writing to any of Python's memory.
 *
 * Python 3.11 and 3.12 export a private function for that, and 3.15 brought a public one. That of
 * 3.13 and 3.14 is hidden, and that of 3.9 and 3.10 changes reference counts, which can corrupt a
 * thread that is running. So in these four we read the frames. A version's layout never changes.
 */
#include "hang.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FRAMES = 200, NAME_ROOM = 400, ESCAPE_ROOM = sizeof "\\U00000000" };

/* Offsets in bytes, on a 64-bit system. Those in an object count from the end of its head. */
static const struct layout {
    const char *version;
    bool free_threaded;
    unsigned char head, thread_frame, frame_previous, frame_code, code_file;
    unsigned char ascii_data, other_data, kind_bit; /* of a string */
} layouts[] = {
    {"3.9.", false, 16, 24, 24, 32, 88, 32, 56, 2}, {"3.10.", false, 16, 24, 24, 32, 88, 32, 56, 2},
    {"3.13.", false, 16, 72, 8, 0, 96, 24, 40, 2},  {"3.13.", true, 32, 72, 8, 0, 96, 24, 40, 2},
    {"3.14.", false, 16, 72, 8, 0, 96, 24, 40, 2},  {"3.14.", true, 32, 72, 8, 0, 96, 24, 40, 8}};
enum { STRING_LENGTH = 0, STRING_STATE = 16, KIND_MASK = 7, IS_COMPACT = 8, IS_ASCII = 16 };

/* Each is NULL if this Python does not export it. Every search stores the same values. */
#define PYTHON_FUNCTIONS(X)                                                                        \
    X(int, PyCode_Addr2Location, (uintptr_t, int, int *, int *, int *, int *))                     \
    X(int, PyFrame_GetLineNumber, (uintptr_t))                                                     \
    X(uintptr_t, PyGILState_GetThisThreadState, (void))                                            \
    X(uintptr_t, PyInterpreterState_Head, (void))                                                  \
    X(uintptr_t, PyInterpreterState_Next, (uintptr_t))                                             \
    X(uintptr_t, PyInterpreterState_ThreadHead, (uintptr_t))                                       \
    X(uintptr_t, PyThreadState_Next, (uintptr_t))                                                  \
    X(const char *, PyUnstable_DumpTraceback, (int, uintptr_t))                                    \
    X(int, PyUnstable_InterpreterFrame_GetLasti, (uintptr_t))                                      \
    X(void, _Py_DumpTraceback, (int, uintptr_t))                                                   \
    X(const char *, Py_GetVersion, (void))                                                         \
    X(int, Py_IsInitialized, (void))

#define MEMBER(result, name, parameters) _Atomic(result(*) parameters) name;
static struct {
    PYTHON_FUNCTIONS(MEMBER)
    _Atomic uintptr_t code_type;
    _Atomic(const struct layout *) layout; /* NULL if Python prints its own frames */
} python;

#define FIND(result, name, parameters)                                                             \
    python.name = (result(*) parameters)(uintptr_t)dlsym(RTLD_DEFAULT, #name);

void gpuev__run_find_python(void)
{
    PYTHON_FUNCTIONS(FIND)
    python.code_type = (uintptr_t)dlsym(RTLD_DEFAULT, "PyCode_Type");
    dlerror(); /* or the host would take our error for its own */
    if (!python.Py_GetVersion || sizeof(void *) != 8)
        return;

    const char *version = python.Py_GetVersion();
    bool free_threaded = strstr(version, "free-threading") != NULL;
    for (size_t i = 0; i < sizeof layouts / sizeof layouts[0]; i++)
        if (strncmp(version, layouts[i].version, strlen(layouts[i].version)) == 0 &&
            layouts[i].free_threaded == free_threaded)
            python.layout = &layouts[i];
}

bool gpuev__run_has_python(void)
{
    return python.Py_IsInitialized && python.Py_IsInitialized();
}

/* ---- Reading the frames ---- */

static uintptr_t word_at(uintptr_t address)
{
    return *(const volatile uintptr_t *)address;
}

static unsigned character_at(uintptr_t data, unsigned bytes_each, size_t index)
{
    return bytes_each == 1   ? ((const uint8_t *)data)[index]
           : bytes_each == 2 ? ((const uint16_t *)data)[index]
                             : ((const uint32_t *)data)[index];
}

/* With the escapes that Python's own function prints. */
static const char *as_ascii(const struct layout *layout, uintptr_t string, char text[NAME_ROOM])
{
    uintptr_t body = string + layout->head;
    unsigned state = *(const unsigned *)(body + STRING_STATE) >> layout->kind_bit;
    uintptr_t data = body + (state & IS_ASCII ? layout->ascii_data : layout->other_data);
    size_t length = word_at(body + STRING_LENGTH), used = 0;

    if (!(state & IS_COMPACT))
        return "???";
    for (size_t i = 0; i < length && used + ESCAPE_ROOM < NAME_ROOM; i++) {
        unsigned code = character_at(data, state & KIND_MASK, i);
        int digits = code <= 0xff ? 2 : code <= 0xffff ? 4 : 8;

        if (code >= ' ' && code <= '~')
            text[used++] = (char)code;
        else
            used += (size_t)snprintf(text + used, ESCAPE_ROOM, "\\%c%0*x", "xuU"[digits / 4],
                                     digits, code);
    }
    text[used] = '\0';
    return text;
}

/* Unlike PyCode_Addr2Line, PyCode_Addr2Location takes no lock in any free-threaded build. */
static int line_of(uintptr_t frame, uintptr_t code)
{
    int line = 0, unused[3];

    if (!python.PyUnstable_InterpreterFrame_GetLasti)
        return python.PyFrame_GetLineNumber(frame);

    int place = python.PyUnstable_InterpreterFrame_GetLasti(frame);
    python.PyCode_Addr2Location(code, place, &line, &unused[0], &unused[1], &unused[2]);
    return line;
}

static bool print(const char *line)
{
    return write(STDERR_FILENO, line, strlen(line)) > 0;
}

/* The interpreter's own frames have no code, and the pointer to it may have two bits of tag. */
static void read_thread(const struct layout *layout, uintptr_t thread)
{
    uintptr_t frame = word_at(thread + layout->thread_frame);
    char file[NAME_ROOM], name[NAME_ROOM], line[3 * NAME_ROOM];
    bool writing = frame && print("Stack (most recent call first):\n");

    for (int depth = 0; writing && frame && depth < MOST_FRAMES; depth++) {
        uintptr_t code = word_at(frame + layout->frame_code) & ~(uintptr_t)3;
        uintptr_t body = code + layout->head, names = body + layout->code_file;

        if (code && word_at(body - sizeof(void *)) == python.code_type) {
            snprintf(line, sizeof line, "  File \"%s\", line %d in %s\n",
                     as_ascii(layout, word_at(names), file), line_of(frame, code),
                     as_ascii(layout, word_at(names + sizeof(void *)), name));
            writing = print(line);
        }
        frame = word_at(frame + layout->frame_previous);
    }
}

/* ---- Any version ---- */

static void print_thread(uintptr_t thread)
{
    if (python.layout)
        read_thread(python.layout, thread);
    else if (python.PyUnstable_DumpTraceback)
        python.PyUnstable_DumpTraceback(STDERR_FILENO, thread);
    else if (python._Py_DumpTraceback)
        python._Py_DumpTraceback(STDERR_FILENO, thread);
}

void gpuev__run_print_python_thread(void)
{
    uintptr_t thread = python.PyGILState_GetThisThreadState();

    if (thread)
        print_thread(thread);
}

void gpuev__run_print_python_threads(void)
{
    for (uintptr_t interpreter = python.PyInterpreterState_Head(); interpreter;
         interpreter = python.PyInterpreterState_Next(interpreter))
        for (uintptr_t thread = python.PyInterpreterState_ThreadHead(interpreter); thread;
             thread = python.PyThreadState_Next(thread))
            print_thread(thread);
}
