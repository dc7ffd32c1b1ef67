/* SPDX-License-Identifier: MIT */
/* Libraries that stand between a program and the driver. */
#include "../support/harness.h"

#include <dlfcn.h>

/* Neither the layer nor the driver behind it has the driver's name, as with a remote GPU. */
static void open_nameless_layer(void)
{
    enter_scratch();
    setenv("FORWARD_TO", copy_library(FAKE_DRIVER, "server.so", "libcuda.so.1"), 1);

    const char *layer = copy_library(FORWARDER, "client.so", "libcuda.so.1");
    HOLDS(dlopen(layer, RTLD_NOW | RTLD_GLOBAL) && gpu_open(layer));
    sleep_ns(20 * MS);
}

TEST_CASES(ON_NO_DRIVER, preloaded_layer_of_any_name_is_waited_through, 4)
{
    if (variant % 2)
        HOLDS(dlopen(STUB_DRIVER, RTLD_NOW) != NULL);
    open_nameless_layer();
    if (variant >= 2)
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
    open_nameless_layer();
    gpu_start(0);

    struct stream stream = stream_wrap(NULL);
    stream_hold(&stream);
    GIVES(gpuev_stream_sync(NULL, 0, 0), variant ? GPUEV_ERR_CONTEXT : GPUEV_ERR_NO_GPU);
    GIVES(gpuev_device_sync(0, 0, 0), variant ? GPUEV_ERR_CONTEXT : GPUEV_ERR_NO_GPU);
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
