/* SPDX-License-Identifier: MIT */
/* What Microsoft's start-up code defines and Wine's does not, for a program built by clang-cl. */
#include <stdlib.h>
#include <windows.h>

/* The compiler refers to this from any code that uses floating point. */
int _fltused;

/* The linker sorts thread-local variables between these two, and the loader copies the range. */
__attribute__((section(".tls"))) char _tls_start;
__attribute__((section(".tls$ZZZ"))) char _tls_end;
ULONG _tls_index;
static const PIMAGE_TLS_CALLBACK no_callbacks[1];
const IMAGE_TLS_DIRECTORY64 _tls_used = {.StartAddressOfRawData = (ULONGLONG)&_tls_start,
                                         .EndAddressOfRawData = (ULONGLONG)&_tls_end,
                                         .AddressOfIndex = (ULONGLONG)&_tls_index,
                                         .AddressOfCallBacks = (ULONGLONG)no_callbacks};

/* Wine's header imports atexit(), which the DLL has under another name. */
int _crt_atexit(void (*handler)(void));
int (*__imp_atexit)(void (*handler)(void)) = _crt_atexit;

BOOL WINAPI _DllMainCRTStartup(HINSTANCE library, DWORD reason, void *reserved)
{
    (void)library, (void)reason, (void)reserved;
    return TRUE;
}
