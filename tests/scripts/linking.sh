#!/bin/sh
# SPDX-License-Identifier: MIT
# Programs that are linked with a run path, with a library that starts early, statically, or setuid.
# shellcheck disable=SC2086 # a compiler may have arguments
. "$(dirname "$0")/common.sh"

include=$(dirname "$0")/../../include library=.libs/libgpuev.so.0

# The dynamic linker ignores a program's run path when a library asks it for a file.
echo '#include <gpuev.h>
#include <stdio.h>
int main(void) { return !gpuev_available(0) || puts(gpuev_driver_path()) < 0; }' >"$scratch/run-path.c"
mkdir "$scratch/beside"
cp tests/fake/.libs/libcuda.so.1 "$scratch/beside"
# shellcheck disable=SC2016 # the linker expands it
for folder in '$ORIGIN/beside' '${ORIGIN}/beside' "$scratch/beside"; do
    expect 0 - $CC -I"$include" "$scratch/run-path.c" $library -o "$scratch/run-path" \
        -Wl,--enable-new-dtags,-rpath,"$PWD/.libs:$folder"
    expect 0 '/libcuda.so' run "$scratch/run-path"
done

# Exit handlers that are set before main() run after the destructors, as at an unload.
echo '#include <gpuev.h>
#include <stdlib.h>
gpuev_event *early;
__attribute__((constructor)) static void load(void)
{
    if (gpuev_event_new(&early, 0, 0) || (getenv("EARLY_HELPER") && gpuev_stream_sync(0, 0, 30000000000)))
        early = 0;
}' \
    >"$scratch/early.c"
echo '#include <gpuev.h>
#include <unistd.h>
extern gpuev_event *early;
int main(void) { alarm(30); return !early || gpuev_device_sync(0, 0, 500000000) != GPUEV_PENDING; }' \
    >"$scratch/hung.c"
expect 0 - $CC -I"$include" -shared -fPIC "$scratch/early.c" $library -o "$scratch/early.so"
expect 0 - $CC -I"$include" "$scratch/hung.c" "$scratch/early.so" $library -o "$scratch/hung" \
    -Wl,-rpath,"$PWD/.libs"
if [ -z "${TEST_WRAPPER-}" ]; then
    for helper in LATE_HELPER EARLY_HELPER; do
        expect 0 - run GPUEV_DRIVER="$scratch/beside/libcuda.so.1" FAKE_CUDA_BROKEN=hang "$helper=1" \
            "$scratch/hung"
    done
else
    skip "the exit behind a stalled helper: it needs no wrapper"
fi

# A static program could load the driver only onto a second C library.
# glibc takes a thread's static storage out of its stack, and this is more than a usual one.
cat >"$scratch/storage.c" <<'END'
#include <gpuev.h>
#include "../tests/fake/control.h"
#include <pthread.h>
#include <string.h>
extern const struct fake_control fake_control;
_Thread_local char storage[9 << 20];
static void use_stack(enum fake_call call, bool after)
{
    char room[1 << 17];
    void *(*volatile fill)(void *, int, size_t) = memset;

    fill(room, (int)call + after, sizeof room);
}
int main(int argc, char **argv)
{
    gpuev_event *event;

    fake_control.set_hook(use_stack);
    storage[0] = (char)gpuev_event_new(&event, 0, 0);
    gpuev_event_free(event);
    if (storage[0] || gpuev_stream_sync(0, 0, 30000000000))
        return 1;
    if (argc > 1 && argv[1])
        pthread_exit(NULL);
    return 0;
}
END
expect 0 - $CC -I"$include" "$scratch/storage.c" $library "$scratch/beside/libcuda.so.1" \
    -o "$scratch/storage" -Wl,-rpath,"$PWD/.libs:$scratch/beside"
expect 0 - run "$scratch/storage"
# A helper that is the last thread runs the exit.
case "${TEST_WRAPPER-}:$CC" in
:*sanitize* | [!:]*) skip "the helper as the last thread: it needs no wrapper and no sanitizer" ;;
*) expect 0 - timeout -s KILL 60 "$scratch/storage" last ;;
esac

if [ -z "${TEST_WRAPPER-}" ] && $CC -static -pthread -I"$include" "$include/../examples/overlap.c" \
    "$include/../src/gpuev.c" -ldl -o "$scratch/static" 2>/dev/null; then
    expect 0 'statically linked' run GPUEV_DRIVER="$scratch/beside/libcuda.so.1" \
        "$scratch/static" "$scratch/image.pgm"
    also "$checksum"
else
    skip "the static program: it needs no wrapper, and a compiler that can link one"
fi

# A setuid program must not let its caller choose a library, or anything else.
cat >"$scratch/setuid.c" <<'END'
#include <gpuev.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>
int main(void)
{
    const char *state = gpuev_state_name(gpuev_probe(GPUEV_PASSIVE));
    printf("secure=%lu %s\n%s\n", getauxval(AT_SECURE), state, gpuev_last_error());
    fflush(stdout);
    _exit(0); /* a leak checker cannot run in a setuid process */
}
END
make_setuid() {
    [ "$(id -u)" = 0 ] && [ -z "${TEST_WRAPPER-}" ] &&
        $CC -pthread -I"$include" "$scratch/setuid.c" "$include/../src/gpuev.c" -ldl -o "$scratch/plain" &&
        install -o nobody -m 4755 "$scratch/plain" "$scratch/setuid" &&
        "$scratch/setuid" 2>&1 | grep -q secure=1
}
if make_setuid; then
    for variable in GPUEV_MODE=nonsense GPUEV_DRIVER=relative; do
        expect 0 'secure=0 misconfigured' run $variable "$scratch/plain"
        expect 0 "$("$scratch/setuid" | head -n 1)" run $variable "$scratch/setuid"
    done
    if grep -q no-driver "$scratch/output"; then
        also 'program ignores the environment'
        expect 0 no-driver run LD_LIBRARY_PATH="$PWD/tests/fake/.libs" "$scratch/setuid"
    fi
else
    skip "the setuid program: it needs root, no wrapper, and a file system that honours the bit"
fi
finish
