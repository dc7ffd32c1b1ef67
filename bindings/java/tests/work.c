/* SPDX-License-Identifier: MIT */
/* Work.java's calls, on the C tests' streams. */
#include "../../../tests/fake/control.h"
#include "../../../tests/support/gpu.h"

#include <jni.h>
#include <stdlib.h>

#define WORK(result, name, ...)                                                                    \
    JNIEXPORT result JNICALL Java_Work_##name(__attribute__((unused)) JNIEnv *env,                 \
                                              __attribute__((unused)) jclass self, ##__VA_ARGS__)

static struct stream streams[128];
static int count;
static void *driver;

WORK(jint, open, jboolean per_thread)
{
    const char *fake = getenv("GPUEV_DRIVER");

    driver = gpu_open(fake ? fake : "libcuda.so.1");
    gpu_require(!driver || count == COUNT(streams), "opening a stream");
    gpu_start(0);
    streams[count] = per_thread ? stream_wrap(GPUEV_STREAM_PER_THREAD) : stream_new();
    return count++;
}

WORK(jlong, handle, jint index)
{
    return (intptr_t)streams[index].handle;
}

WORK(void, hold, jint index)
{
    stream_hold(&streams[index]);
}

WORK(void, release, jint index)
{
    stream_release(&streams[index]);
}

WORK(jboolean, isDone, jint index)
{
    return stream_last(&streams[index]) == streams[index].launched;
}

WORK(jlong, allocate)
{
    unsigned long long memory;

    CU(cuMemAlloc_v2(&memory, 1 << 20));
    return (jlong)memory;
}

WORK(void, free, jlong memory)
{
    gpu_start(0);
    CU(cuMemFree_v2((unsigned long long)memory));
}

WORK(jlong, liveEvents)
{
    const struct fake_control *fake = (const void *)library_symbol(driver, "fake_control");

    return fake ? fake->live_events() : -1;
}
