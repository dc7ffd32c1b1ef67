/* SPDX-License-Identifier: MIT */
/* Each of the driver's codes gets its own status and advice. */
#include "../support/codes.h"
#include "../support/harness.h"

#define ADVICE(name, code, status, words) {code, GPUEV_ERR_##status, words},
static const struct {
    int code;
    gpuev_status status;
    const char *words;
} advice[] = {KNOWN_CODES(ADVICE) OTHER_CODES(ADVICE)};

FAKE_TEST(each_code_has_its_status_and_its_advice)
{
    gpuev_event *event, *kept = new_event(0);

    for (int i = 0; i < COUNT(advice); i++) {
        fake->fail_all(CALL_cuEventCreate, (unsigned)advice[i].code);
        GIVES(gpuev_event_new(&event, 0, 0), advice[i].status);
        EQUAL(gpuev_last_driver_code(), advice[i].code);
        SAYS("cuEventCreate");
        SAYS(advice[i].words);
        SAYS(advice[i].code == 700 ? "(CUDA_ERROR_ILLEGAL_ADDRESS)" : "(unnamed)");
        EQUAL(strstr(gpuev_last_error(), "sanitizer") != NULL,
              strstr(advice[i].words, "sanitizer") != NULL);
        expect_failure(event, advice[i].status, 0);
    }
    fake->fail_all(CALL_cuEventRecord, (unsigned)-1);
    GIVES(gpuev_event_record(kept, NULL), GPUEV_ERR_DRIVER);
    expect_failure(kept, GPUEV_ERR_DRIVER, -1);
    gpuev_event_free(kept);
}

static const struct {
    int code;
    gpuev_state state;
    const char *remedy;
} init_failures[] = {
    {-1, GPUEV_STATE_STUB, "(CUDA error -1). Remedy: install"},
    {2, GPUEV_STATE_INIT_FAILED, "ulimit -v"},
    {3, GPUEV_STATE_INIT_FAILED, "uvm_disable_hmm=1"},
    {34, GPUEV_STATE_STUB, "stubs folder"},
    {46, GPUEV_STATE_INIT_FAILED, "compute mode"},
    {100, GPUEV_STATE_NO_DEVICE, "CUDA_VISIBLE_DEVICES"},
    {100, GPUEV_STATE_NO_DEVICE, "MIG mode"},
    {100, GPUEV_STATE_NO_DEVICE, "video and render groups"},
    {304, GPUEV_STATE_INIT_FAILED, "seccomp"},
    {801, GPUEV_STATE_INIT_FAILED, "video and render groups"},
    {802, GPUEV_STATE_INIT_FAILED, "fabricmanager"},
    {803, GPUEV_STATE_INIT_FAILED, "reboot after"},
    {804, GPUEV_STATE_INIT_FAILED, "cuda-compat"},
    {805, GPUEV_STATE_INIT_FAILED, "mps-control"},
    {808, GPUEV_STATE_INIT_FAILED, "end some of its clients"},
    {999, GPUEV_STATE_INIT_FAILED, "reload the nvidia_uvm kernel module or reboot"},
    {999, GPUEV_STATE_INIT_FAILED, "Flatpak lacks /dev/nvidia-uvm, a reboot does not help"},
    {999, GPUEV_STATE_INIT_FAILED, "nvidia-modprobe -u -c 0 outside the sandbox"},
    {999, GPUEV_STATE_INIT_FAILED, "video and render groups"},
    {70000, GPUEV_STATE_INIT_FAILED, "does not know this code"},
};

/* gpuev loads the driver itself here, so no parent can be to blame for a 3. */
TEST_CASES(ON_NO_DRIVER, each_init_failure_has_its_remedy, COUNT(init_failures))
{
    gpuev_event *event;

    setenv("GPUEV_DRIVER", FAKE_DRIVER, 1);
    EQUAL(gpuev_probe(GPUEV_PASSIVE), GPUEV_STATE_UNINITIALIZED);
    open_fake(FAKE_DRIVER);
    fake->fail_all(CALL_cuInit, (unsigned)init_failures[variant].code);
    for (int i = 0; i < 2; i++) {
        EQUAL(gpuev_probe(0), init_failures[variant].state);
        EQUAL(gpuev_last_driver_code(), init_failures[variant].code);
        SAYS(init_failures[variant].remedy);
    }
    CONTAINS(description(), init_failures[variant].remedy);
    OK(gpuev_event_new_recorded(&event, NULL, 0));
    HOLDS(!event);
    EQUAL(fake->calls(CALL_cuInit), 1);
}

static gpuev_event *called_on;
static int calls_made;

static void query_in_host_function(void *unused)
{
    (void)unused;
    GIVES(gpuev_event_query(called_on), GPUEV_ERR_DRIVER);
    EQUAL(gpuev_last_driver_code(), 800);
    SAYS("inside a host function");
    calls_made++;
}

TEST(call_inside_a_host_function_is_explained)
{
    struct stream stream = start();

    called_on = recorded(&stream, 0);
    CU(cuLaunchHostFunc(stream.handle, query_in_host_function, NULL));
    stream_finish(&stream);
    EQUAL(calls_made, 1);
    OK(gpuev_event_sync(called_on));
    gpuev_event_free(called_on);
}

static void free_in_host_function(void *event)
{
    gpuev_event_free(event);
}

TEST_CASES(ON_BOTH, event_that_is_freed_in_a_host_function_is_destroyed_later, 2)
{
    struct stream stream = start();
    gpuev_event *event = recorded(&stream, 0);

    if (variant)
        OK(gpuev_event_adopt(&event, gpuev_event_detach(event), 0));
    CU(cuLaunchHostFunc(stream.handle, free_in_host_function, event));
    stream_finish(&stream);
    gpuev_event_free(new_event(0));
    EQUAL(heap_blocks(), 0);
    HOLDS(!fake || fake->live_events() == 0);
}
