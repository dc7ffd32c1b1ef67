/* SPDX-License-Identifier: MIT */
/* Libraries that stand between a program and the driver. */
#include "../support/harness.h"

#include <dlfcn.h>

/* Neither the layer nor the driver behind it has the driver's name, as with a remote GPU. */
static void open_nameless_layer(const char *hidden_symbol)
{
    enter_scratch();
    setenv("FORWARD_TO", copy_library(FAKE_DRIVER, "server.so", "libcuda.so.1"), 1);

    copy_library(FORWARDER, "whole.so", "libcuda.so.1");
    HOLDS(dlopen(copy_library("whole.so", "client.so", hidden_symbol), RTLD_NOW | RTLD_GLOBAL));
    HOLDS(gpu_open(getenv("FORWARD_TO")));
    sleep_ns(20 * MS);
}

TEST_CASES(ON_NO_DRIVER, preloaded_layer_of_any_name_is_waited_through, 8)
{
    if (variant & 1)
        HOLDS(dlopen(STUB_DRIVER, RTLD_NOW) != NULL);
    if (variant & 4)
        HOLDS(dlopen(HOOK, RTLD_NOW | RTLD_GLOBAL) != NULL);
    open_nameless_layer(NULL);
    if (variant & 2)
        HOLDS(gpuev_available(0));
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_stream_sync(NULL, 0, GPUEV_FOREVER));
    EQUAL(stream_last(&stream), 1);
}

TEST_CASES(ON_NO_DRIVER, layer_that_comes_after_the_search_is_refused, 2)
{
    if (variant)
        open_fake(FAKE_DRIVER);
    EQUAL(gpuev_available(0), variant);
    open_nameless_layer(NULL);
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, 0), variant ? GPUEV_ERR_CONTEXT : GPUEV_ERR_NO_GPU);
    GIVES(gpuev_device_sync(0, 0, 0), variant ? GPUEV_ERR_CONTEXT : GPUEV_ERR_NO_GPU);
}

BARE_TEST(private_layer_is_waited_through_if_it_is_named)
{
    enter_scratch();
    setenv("FORWARD_TO", copy_library(FAKE_DRIVER, "server.so", "libcuda.so.1"), 1);
    setenv("GPUEV_DRIVER", copy_library(FORWARDER, "client.so", "libcuda.so.1"), 1);
    HOLDS(gpu_open(getenv("GPUEV_DRIVER")));
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_PENDING);
    stream_release(&stream);
    OK(gpuev_stream_sync(NULL, 0, GPUEV_FOREVER));
}

BARE_TEST(layer_that_lacks_a_required_call_is_refused)
{
    open_nameless_layer("cuDevicePrimaryCtxGetState");
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, 0), GPUEV_ERR_NO_GPU);
    SAYS("cuDevicePrimaryCtxGetState");
}

TEST_CASES(ON_NO_DRIVER, library_that_only_has_the_drivers_names_is_not_called, 2)
{
    HOLDS(dlopen(variant ? HOOK : POINTERS, RTLD_NOW | RTLD_GLOBAL) != NULL);
    OK(gpuev_stream_sync(NULL, 0, 0));
    EQUAL(gpuev_probe(0), GPUEV_STATE_NO_DRIVER);
}

TEST_CASES(ON_NO_DRIVER, layer_that_fills_its_table_late_is_not_called_before, 2)
{
    enter_scratch();
    setenv("FORWARD_LATE", "1", 1);
    setenv("FORWARD_TO", copy_library(FAKE_DRIVER, "real.so", "libcuda.so.1"), 1);
    HOLDS(dlopen(FORWARDER, RTLD_NOW) != NULL);
    EQUAL(gpuev_probe(variant ? GPUEV_PASSIVE : 0),
          variant ? GPUEV_STATE_UNINITIALIZED : GPUEV_STATE_READY);
}
