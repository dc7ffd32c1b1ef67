/* SPDX-License-Identifier: MIT */
/* The library's calls as they are, for gpuev/Native.java. */
#include <gpuev.h>
#include <jni.h>
#include <string.h>

#define NATIVE(result, name, ...)                                                                  \
    JNIEXPORT result JNICALL Java_gpuev_Native_##name(                                             \
        __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jclass self, __VA_ARGS__)
#define POINTER(number) ((void *)(intptr_t)(number))

static jint with_value(JNIEnv *env, jlongArray out, jlong value, gpuev_status status)
{
    (*env)->SetLongArrayRegion(env, out, 0, 1, &value);
    return status;
}

/* As bytes, since a path in it need not be what JNI takes for UTF-8. */
static jbyteArray bytes_of(JNIEnv *env, const char *text)
{
    jsize size = (jsize)strlen(text);
    jbyteArray bytes = (*env)->NewByteArray(env, size);

    if (bytes)
        (*env)->SetByteArrayRegion(env, bytes, 0, size, (const jbyte *)text);
    return bytes;
}

NATIVE(jint, deviceCount, jint flags)
{
    return gpuev_device_count((unsigned)flags);
}

NATIVE(jbyteArray, describe, jint flags)
{
    char text[2048];

    gpuev_probe((unsigned)flags);
    gpuev_describe_for((unsigned)flags & GPUEV_HIP, text, sizeof text);
    return bytes_of(env, text);
}

NATIVE(jstring, statusName, jint status)
{
    return (*env)->NewStringUTF(env, gpuev_status_name((gpuev_status)status));
}

NATIVE(jbyteArray, lastError, jlongArray code)
{
    with_value(env, code, gpuev_last_driver_code(), GPUEV_OK);
    return bytes_of(env, gpuev_last_error());
}

NATIVE(jint, newEvent, jlongArray out, jint device, jint flags)
{
    gpuev_event *event;
    gpuev_status status = gpuev_event_new(&event, device, (unsigned)flags);

    return with_value(env, out, (intptr_t)event, status);
}

NATIVE(void, freeEvent, jlong event)
{
    gpuev_event_free(POINTER(event));
}

NATIVE(jint, record, jlong event, jlong stream)
{
    return gpuev_event_record(POINTER(event), POINTER(stream));
}

NATIVE(jlong, recordId, jlong event)
{
    return (jlong)gpuev_event_record_id(POINTER(event));
}

NATIVE(jint, query, jlong event)
{
    return gpuev_event_query(POINTER(event));
}

NATIVE(jint, sync, jlong event)
{
    return gpuev_event_sync(POINTER(event));
}

NATIVE(jint, await, jlong event, jlong ns)
{
    return gpuev_event_wait(POINTER(event), ns);
}

NATIVE(jint, hold, jlong event, jlong stream)
{
    return gpuev_stream_wait(POINTER(stream), POINTER(event));
}

NATIVE(jint, elapsed, jlongArray out, jlong start, jlong end)
{
    int64_t ns = 0;
    gpuev_status status = gpuev_event_elapsed(POINTER(start), POINTER(end), &ns);

    return with_value(env, out, ns, status);
}

NATIVE(jint, newQueue, jlongArray out)
{
    gpuev_queue *queue;
    gpuev_status status = gpuev_queue_new(&queue);

    return with_value(env, out, (intptr_t)queue, status);
}

NATIVE(void, freeQueue, jlong queue)
{
    gpuev_queue_free(POINTER(queue));
}

NATIVE(jint, add, jlong queue, jlong event, jlong key)
{
    return gpuev_queue_add(POINTER(queue), POINTER(event), POINTER(key));
}

NATIVE(jint, addStream, jlong queue, jlong stream, jint flags, jlong key)
{
    return gpuev_queue_add_stream(POINTER(queue), POINTER(stream), (unsigned)flags, POINTER(key));
}

NATIVE(jint, forget, jlong queue, jlong key)
{
    return (jint)gpuev_queue_forget(POINTER(queue), POINTER(key));
}

NATIVE(jint, drain, jlongArray out, jlong queue, jlong ns)
{
    gpuev_completion done = {NULL, GPUEV_OK, 0};
    size_t count;
    gpuev_status status = gpuev_queue_drain(POINTER(queue), &done, 1, &count, ns);

    (*env)->SetLongArrayRegion(env, out, 0, 3,
                               (jlong[]){(intptr_t)done.user, done.status, done.driver_code});
    return status;
}
