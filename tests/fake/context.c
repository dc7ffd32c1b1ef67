/* SPDX-License-Identifier: MIT */
/* Devices, contexts and memory. */
#include "fake.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEVICES = 2, DEPTH = 16 };

static struct CUctx_st contexts[CONTEXTS]; /* the primary ones first */
static int contexts_used = DEVICES;
static _Thread_local struct CUctx_st *stack[DEPTH];
static _Thread_local int depth;

long fake_live_events(void)
{
    long events = 0;

    for (int i = 0; i < contexts_used; i++)
        events += contexts[i].active ? contexts[i].events : 0;
    return events;
}

int fake_context_depth(void)
{
    return depth;
}

static struct CUctx_st *top(void)
{
    return depth ? stack[depth - 1] : NULL;
}

result fake_context_usable(const struct CUctx_st *context)
{
    if (!context)
        return 201;
    return context->active ? context->family->fault : 709;
}

result fake_current(struct CUctx_st **out)
{
    *out = top();
    return fake_context_usable(*out);
}

static struct CUctx_st *activate(struct CUctx_st *context)
{
    static unsigned long long last_id;

    if (!context->active)
        *context = (struct CUctx_st){.active = true,
                                     .primary = context < contexts + DEVICES,
                                     .id = ++last_id,
                                     .index = (int)(context - contexts),
                                     .device = context == &contexts[1],
                                     .family = context};
    return context;
}

static result check_device(int device)
{
    return device >= 0 && device < fake_devices ? 0 : 101;
}

static int references[DEVICES]; /* which a reset leaves as they are */

static result retain(gpuev__cu_context *out, int device)
{
    TRY(check_device(device));
    references[device]++;
    *out = activate(&contexts[device]);
    return 0;
}

static result release(int device)
{
    TRY(check_device(device));
    if (references[device] == 0)
        return 201;
    if (--references[device] == 0)
        contexts[device].active = false;
    return 0;
}

static result push(struct CUctx_st *context)
{
    if (!context || depth == DEPTH)
        return 1;
    stack[depth++] = context;
    return 0;
}

static result pop(struct CUctx_st **out)
{
    if (!depth)
        return 201;
    *out = stack[--depth];
    return 0;
}

static result set_current(struct CUctx_st *context)
{
    depth -= depth > 0;
    return context ? push(context) : 0;
}

static result get_id(const struct CUctx_st *context, unsigned long long *id)
{
    if (!context)
        return 201;
    if (!context->active)
        return 709;
    *id = context->id;
    return 0;
}

static result new_context(struct CUctx_st **out, int device)
{
    TRY(check_device(device));
    if (contexts_used == CONTEXTS)
        return 2;
    *out = activate(&contexts[contexts_used++]);
    (*out)->device = device;
    return 0;
}

static result new_green(struct CUgreenCtx_st **out, int device)
{
    struct CUctx_st *context;

    TRY(new_context(&context, device));
    context->family = activate(&contexts[device]);
    *out = (struct CUgreenCtx_st *)context;
    return 0;
}

static result get_name(char *name, int size, int device)
{
    const char *chosen = getenv("FAKE_CUDA_NAME");

    TRY(check_device(device));
    snprintf(name, (size_t)size, "%s", chosen ? chosen : "Fake GPU");
    return 0;
}

API(cuDeviceGetCount, (int *count), *count = fake_devices, 0)
API(cuDeviceGet, (int *device, int ordinal), *device = ordinal < DEVICES ? ordinal : 0,
    check_device(ordinal))
API(cuDeviceGetAttribute, (int *value, unsigned attribute, int device),
    *value = device == 0 || !getenv("FAKE_CUDA_ONE_SHARES"),
    attribute == 125 ? check_device(device) : 1)
API(cuDeviceGetName, (char *name, int size, int device), get_name(name, size, device))
API(cuDevicePrimaryCtxRetain, (gpuev__cu_context * out, int device), retain(out, device))
API(cuDevicePrimaryCtxRelease_v2, (int device), release(device))
API(cuDevicePrimaryCtxGetState, (int device, unsigned *flags, int *active),
    check_device(device) ? 101 : (*flags = 0, *active = contexts[device].active, 0))
API(cuDevicePrimaryCtxReset_v2, (int device), fake_keep_order(&contexts[device], NULL),
    contexts[device].active = false, 0)
API(cuCtxCreate_v2, (gpuev__cu_context * out, unsigned flags, int device),
    flags || new_context(out, device) ? 1 : push(*out))
API(cuCtxDestroy_v2, (gpuev__cu_context context), fake_keep_order(context, NULL),
    context->active = false, depth -= top() == context, 0)
API(cuCtxGetCurrent, (gpuev__cu_context * out), *out = top(), 0)
API(cuCtxGetDevice, (int *out), top() ? (*out = top()->device, 0) : 201)
API(cuCtxSetCurrent, (gpuev__cu_context context), set_current(context))
API(cuCtxPushCurrent_v2, (gpuev__cu_context context), push(context))
API(cuCtxPopCurrent_v2, (gpuev__cu_context * out), pop(out))
API(cuCtxGetId, (gpuev__cu_context context, unsigned long long *id),
    get_id(context ? context : top(), id))

API(cuDeviceGetDevResource, (int device, struct CUdevResource_st *out, unsigned type),
    out &&type == 1 ? check_device(device) : 1)
API(cuDevResourceGenerateDesc,
    (struct CUdevResourceDesc_st * *out, struct CUdevResource_st *resources, unsigned count),
    *out = (struct CUdevResourceDesc_st *)resources, count != 1)
API(cuGreenCtxCreate,
    (struct CUgreenCtx_st * *out, struct CUdevResourceDesc_st *desc, int device, unsigned flags),
    desc &&flags == 1 ? new_green(out, device) : 1)
API(cuGreenCtxStreamCreate,
    (gpuev__cu_stream * out, struct CUgreenCtx_st *green, unsigned flags, int priority),
    flags == 1 && !priority ? fake_new_stream(out, (struct CUctx_st *)green, false) : 1)

API(cuMemHostAlloc, (void **out, size_t size, unsigned flags), *out = fake_map(size), flags > 7)
API(cuMemAlloc_v2, (unsigned long long *out, size_t size), fake_manage_memory(),
    *out = (uintptr_t)fake_map(size), 0)
