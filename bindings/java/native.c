/* SPDX-License-Identifier: MIT */
/* The library's calls, for gpuev/Native.java. Library.java explains those that differ from C. */
#include <gpuev.h>
#include <jni.h>
#include <string.h>

#define NATIVE(result, name, ...)                                                                  \
    JNIEXPORT result JNICALL Java_gpuev_Native_##name(                                             \
        __attribute__((unused)) JNIEnv *env, __attribute__((unused)) jobject self, __VA_ARGS__)
#define POINTER(number) ((void *)(intptr_t)(number))

JNIEXPORT jint JNICALL Java_gpuev_Native_revision(JNIEnv *env, jclass self)
{
    (void)env, (void)self;
    return 3;
}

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

NATIVE(jbyteArray, description, jint flags)
{
    char text[2048];

    gpuev_probe((unsigned)flags);
    gpuev_describe_for((unsigned)flags & (GPUEV_CUDA | GPUEV_HIP), text, sizeof text);
    return bytes_of(env, text);
}

NATIVE(jint, deviceFlag, jint device)
{
    return (jint)GPUEV_ON_DEVICE(device);
}

NATIVE(jint, paceDriver, jint flags)
{
    return gpuev_pace_driver((unsigned)flags);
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

NATIVE(jint, borrow, jlongArray out, jlong handle, jint flags)
{
    gpuev_event *event;
    gpuev_status status = gpuev_event_borrow(&event, POINTER(handle), (unsigned)flags);

    return with_value(env, out, (intptr_t)event, status);
}

NATIVE(void, freeEvent, jlong event)
{
    gpuev_event_free(POINTER(event));
}

NATIVE(jint, record, jlong event, jlong stream, jint flags)
{
    return gpuev_event_record_for((unsigned)flags, POINTER(event), POINTER(stream));
}

NATIVE(jlong, nativeHandle, jlong event)
{
    return (intptr_t)gpuev_event_native(POINTER(event));
}

NATIVE(jint, query, jlong event)
{
    return gpuev_event_query(POINTER(event));
}

NATIVE(jint, sync, jlong event)
{
    return gpuev_event_sync(POINTER(event));
}

struct supplier {
    JNIEnv *env;
    jobject object;
};

static bool supplier_says_stop(void *data)
{
    const struct supplier *supplier = data;
    JNIEnv *env = supplier->env;
    jclass type = (*env)->GetObjectClass(env, supplier->object);
    jmethodID method = (*env)->GetMethodID(env, type, "getAsBoolean", "()Z");
    bool stop = !method || (*env)->CallBooleanMethod(env, supplier->object, method);

    (*env)->DeleteLocalRef(env, type);
    return (*env)->ExceptionCheck(env) || stop;
}

NATIVE(jint, await, jlong event, jlong ns, jobject stop)
{
    return gpuev_wait_interruptible(&(gpuev_event *){POINTER(event)}, 1, ns, NULL,
                                    supplier_says_stop, &(struct supplier){env, stop});
}

NATIVE(jint, hold, jlong event, jlong stream, jint flags)
{
    return gpuev_stream_wait_for((unsigned)flags, POINTER(stream), POINTER(event));
}

NATIVE(jint, queryStream, jlong stream, jint flags)
{
    return gpuev_stream_sync(POINTER(stream), (unsigned)flags, 0);
}

/* Any timeout but a negative one leaves the calls that can stall to a helper thread. */
static jint begin_sync(JNIEnv *env, jlongArray out, jlong stream, unsigned flags)
{
    gpuev_event *event;
    gpuev_status status = gpuev_sync_begin(&event, POINTER(stream), flags, INT64_MAX);

    return with_value(env, out, (intptr_t)event, status);
}

NATIVE(jint, beginSync, jlongArray out, jlong stream, jint flags)
{
    return begin_sync(env, out, stream, (unsigned)flags);
}

NATIVE(jint, beginDeviceSync, jlongArray out, jint flags)
{
    return begin_sync(env, out, 0, (unsigned)flags | GPUEV_WHOLE_DEVICE);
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
