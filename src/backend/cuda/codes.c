/* SPDX-License-Identifier: MIT */
/* What the driver's codes mean: a status, a cause and a remedy. */
#include "cuda_backend.h"

struct gpuev__cu_functions gpuev__cu;
struct gpuev__driver gpuev__cu_driver;

#define LOST_CAUSE                                                                                 \
    "the context (for a wrapped handle, any that could own it) was reset or destroyed"
#define LOST_REMEDY                                                                                \
    "free its events and make new ones; for a default stream, first make a live context "          \
    "current, as cudaSetDevice does"
#define FAULT_REMEDY                                                                               \
    "the context is beyond use, so find the fault with compute-sanitizer and restart"
#define HARDWARE_REMEDY                                                                            \
    "restart the program, and check the GPU with nvidia-smi -q and " GPUEV__SYSTEM_LOG

#define RELOAD_UVM "reload the nvidia_uvm kernel module or reboot"
/* The driver loads that module through a setuid program, which a sandbox cannot run. */
#define LOAD_UVM_OUTSIDE                                                                           \
    "if a sandbox such as Flatpak lacks /dev/nvidia-uvm, a reboot does not help, so run "          \
    "nvidia-modprobe -u -c 0 outside the sandbox and start the program again"
#define MAY_OPEN "that this user may open the device (on Jetson, join the video and render groups)"

/* For causes whose cure is a part of Linux alone. */
#define ON_LINUX(remedy) GPUEV__PER_SYSTEM(remedy, "reinstall the NVIDIA driver, and reboot")

enum { UNKNOWN_ERROR = 999 };

/* A row covers the codes from `first` to `last`. tests/support/codes.h has their names. */
static const struct meaning {
    gpuev__cu_code first, last;
    gpuev_status status;
    const char *cause, *remedy;
} meanings[] = {
    {GPUEV__CU_REPLACED, GPUEV__CU_REPLACED, GPUEV_ERR_LOST, LOST_CAUSE, LOST_REMEDY},
    {1, 1, GPUEV_ERR_INVALID, "the driver refused an argument",
     "check the handles passed, and record an event again once its capture has ended"},
    {2, 2, GPUEV_ERR_NO_MEMORY, "the driver is out of memory", "free events or GPU memory"},
    {3, 3, GPUEV_ERR_DRIVER, "the driver says that it is not initialised",
     GPUEV__PER_SYSTEM("if this process was forked, exec in it", "restart the program")},
    {4, 4, GPUEV_ERR_LOST, "the driver has shut down", "finish GPU work before the process exits"},
    {34, 34, GPUEV_ERR_NO_GPU, "the library is the CUDA toolkit's stub",
     "install the NVIDIA driver, and keep the toolkit's stubs folder out of the search path and "
     "GPUEV_DRIVER"},
    {36, 36, GPUEV_ERR_UNSUPPORTED, "the call needs a newer driver", "upgrade the NVIDIA driver"},
    {46, 46, GPUEV_ERR_NO_GPU, "the device is busy or prohibited",
     "see its compute mode and its users in nvidia-smi, or choose another device"},
    {100, 100, GPUEV_ERR_NO_GPU, "the driver sees no GPU",
     "check CUDA_VISIBLE_DEVICES, " GPUEV__PER_SYSTEM(
         "that nvidia-smi -L lists a GPU (in MIG mode, an instance of it), that a container was "
         "started with access to it, and " MAY_OPEN,
         "and that nvidia-smi lists a GPU")},
    {101, 101, GPUEV_ERR_INVALID, "the driver knows no such device",
     "check the ordinal, and CUDA_VISIBLE_DEVICES for repeated entries"},
    {102, 102, GPUEV_ERR_NO_GPU, "the virtual GPU has no licence", "check its licence server"},
    {201, 201, GPUEV_ERR_CONTEXT, "there is no suitable context",
     "make one current, or pass an explicit stream"},
    {205, 205, GPUEV_ERR_DRIVER, "the driver could not map the shared event",
     "keep the exporting process and its event alive" GPUEV__PER_SYSTEM(
         ", and give both processes one IPC namespace", "")},
    {214, 214, GPUEV_ERR_DRIVER, "the GPU's memory had an ECC error that cannot be corrected",
     HARDWARE_REMEDY},
    {217, 217, GPUEV_ERR_UNSUPPORTED, "the two devices have no peer access",
     "import the event for the device that exported it"},
    {220, 220, GPUEV_ERR_DRIVER, "an NVLink had an error that cannot be corrected",
     HARDWARE_REMEDY},
    {226, 226, GPUEV_ERR_DRIVER, "the GPU contained a hardware error or a bad access to a peer",
     HARDWARE_REMEDY},
    {304, 304, GPUEV_ERR_SYSTEM, "the operating system refused a call of the driver's",
     GPUEV__PER_SYSTEM("check the sandbox or seccomp profile, the limits on descriptors and "
                       "address space, and the permissions of /dev/nvidia*",
                       "check the process's sandbox, and its job's limits on handles and memory")},
    {400, 400, GPUEV_ERR_INVALID, "a handle is not valid",
     "keep a stream or a borrowed event alive while it is in use"},
    {700, 700, GPUEV_ERR_DRIVER, "a kernel used a bad address", FAULT_REMEDY},
    {702, 702, GPUEV_ERR_DRIVER, "a kernel outran the display's watchdog",
     "restart, with shorter kernels or on a GPU that drives no display"},
    {709, 709, GPUEV_ERR_LOST, LOST_CAUSE, LOST_REMEDY},
    {710, 710, GPUEV_ERR_DRIVER, "an assertion failed in a kernel",
     "read its message on standard error, mend the cause and restart"},
    {714, 719, GPUEV_ERR_DRIVER, "a kernel faulted", FAULT_REMEDY},
    {721, 721, GPUEV_ERR_DRIVER, "a kernel ended with tensor memory still allocated",
     "have it free that memory, and restart"},
    {800, 800, GPUEV_ERR_DRIVER, "the call is not permitted here",
     "make no GPU call inside a host function or a stream callback"},
    {801, 801, GPUEV_ERR_UNSUPPORTED, "this driver, device or system lacks the call",
     "see what gpuev-info lists as missing, and upgrade the driver if it is old"},
    {802, 802, GPUEV_ERR_NO_GPU, "the GPU system has not finished starting",
     GPUEV__PER_SYSTEM("on an NVSwitch machine start nvidia-fabricmanager",
                       "wait for it") "; then probe it anew (GPUEV_RETRY in C)"},
    {803, 803, GPUEV_ERR_NO_GPU,
     "the driver's library and its part in the kernel differ in version",
     "reboot after a driver upgrade, and keep other copies of the library out of the search path"},
    {804, 804, GPUEV_ERR_NO_GPU, "this GPU does not support the forward-compatibility driver",
     ON_LINUX("take the cuda-compat folder out of the search path, or upgrade the host's driver")},
    {805, 805, GPUEV_ERR_NO_GPU, "the driver cannot reach the MPS daemon",
     ON_LINUX("start nvidia-cuda-mps-control, or correct CUDA_MPS_PIPE_DIRECTORY")},
    {806, 806, GPUEV_ERR_DRIVER, "a request to the MPS server failed",
     "read the server's log, and restart the program"},
    {807, 807, GPUEV_ERR_NO_GPU, "the MPS server is not ready for clients",
     "try again once it has recovered"},
    {808, 808, GPUEV_ERR_NO_GPU, "the MPS server has no room for another client",
     "end some of its clients"},
    {809, 809, GPUEV_ERR_NO_GPU, "the MPS server has no connections left",
     "end some of its clients, or lower CUDA_DEVICE_MAX_CONNECTIONS"},
    {810, 810, GPUEV_ERR_LOST, "the MPS server has terminated this client", "restart the program"},
    {900, 900, GPUEV_ERR_CAPTURED, "a graph capture forbids the call",
     "make it before or after the capture"},
    {901, 901, GPUEV_ERR_CAPTURED, "an earlier error invalidated the graph capture",
     "end the capture, and begin again"},
    {902, 902, GPUEV_ERR_CAPTURED, "the wait would merge two graph captures",
     "wait only for events of the stream's own capture"},
    {903, 903, GPUEV_ERR_CAPTURED, "the graph capture began on another stream",
     "end it on that stream"},
    {904, 904, GPUEV_ERR_CAPTURED, "a stream that joined the graph capture never came back",
     "have the first stream wait for it before the capture ends"},
    {905, 907, GPUEV_ERR_CAPTURED, "the call would cross the edge of a graph capture",
     "end the capture first"},
    {908, 908, GPUEV_ERR_CAPTURED, "the graph capture belongs to another thread",
     "end it in that thread"},
    {911, 911, GPUEV_ERR_DRIVER, "a device outside CUDA reported an error",
     "check that device, and restart the program"},
    {917, 917, GPUEV_ERR_LOST, "the stream's green context was destroyed",
     "use a stream of a live context"},
    {UNKNOWN_ERROR, UNKNOWN_ERROR, GPUEV_ERR_DRIVER,
     "the driver failed without naming a reason, as it may after " GPUEV__PER_SYSTEM(
         "a suspend", "the display's watchdog (TDR) has reset the GPU"),
     GPUEV__PER_SYSTEM(
         RELOAD_UVM ", and check that /dev/nvidia-uvm exists",
         "restart the program, and keep kernels shorter than 2 s or raise TdrDelay in the "
         "registry")},
    {0, UINT32_MAX, GPUEV_ERR_DRIVER, "gpuev does not know this code",
     "look it up as a CUresult in NVIDIA's documentation"},
};

static const struct meaning *meaning_of(gpuev__cu_code code)
{
    const struct meaning *meaning = meanings;

    while (code < meaning->first || code > meaning->last)
        meaning++;
    return meaning;
}

gpuev__outcome gpuev__cu_failure(gpuev__cu_code code, const char *call)
{
    const struct meaning *meaning = meaning_of(code);
    const char *name = NULL;

    if (code == GPUEV__CU_INHERITED)
        return gpuev__refuse_inherited();
    if (code == GPUEV__CU_REPLACED)
        return GPUEV__REFUSAL(meaning->status, "%s was not called: %s; %s", call, meaning->cause,
                              meaning->remedy);
    if (GPUEV__CU_TRY(gpuev__cu.cuGetErrorName, code, &name) != 0 || !name)
        name = "unnamed";
    return GPUEV__FAILURE(meaning->status, (int)code, "%s failed with CUDA error %d (%s): %s; %s",
                          call, (int)code, name, meaning->cause, meaning->remedy);
}

gpuev_state gpuev__cu_diagnose(int code, struct gpuev__reason *why)
{
    gpuev__cu_code usual = (gpuev__cu_code)code;

    if (code == 0)
        usual = GPUEV__CU_NO_DEVICE;
    else if (code == GPUEV__CU_OLD_STUB)
        usual = GPUEV__CU_STUB;

    /* These mean something else when it is cuInit that gives them. */
    if (usual == GPUEV__CU_NO_MEMORY)
        gpuev__set_reason(why,
                          GPUEV__PER_SYSTEM("raise the limit on address space (ulimit -v), and "
                                            "under AddressSanitizer set protect_shadow_gap=0",
                                            "free some memory, or enlarge the paging file"),
                          "the driver could not reserve the memory that it starts with");
    else if (usual == GPUEV__CU_NOT_INITIALIZED)
        gpuev__set_reason(
            why,
            ON_LINUX("look in the kernel's log; with drivers R570 and R580, try loading the "
                     "nvidia_uvm module with the option uvm_disable_hmm=1"),
            "the driver did not initialise");
    else if (usual == GPUEV__CU_UNSUPPORTED)
        gpuev__set_reason(
            why,
            ON_LINUX("check " MAY_OPEN ", and that the driver is made for this GPU and system"),
            "the driver cannot start here" GPUEV__PER_SYSTEM(", or may not open the device", ""));
    else if (usual == UNKNOWN_ERROR && GPUEV__ON_LINUX)
        gpuev__set_reason(why, "check " MAY_OPEN "; " LOAD_UVM_OUTSIDE "; otherwise " RELOAD_UVM,
                          "the driver failed without naming a reason, as it may if it cannot open "
                          "the device or load nvidia_uvm, or after a suspend");
    else
        gpuev__set_reason(why, meaning_of(usual)->remedy, "%s", meaning_of(usual)->cause);

    if (usual == GPUEV__CU_STUB)
        return GPUEV_STATE_STUB;
    return usual == GPUEV__CU_NO_DEVICE ? GPUEV_STATE_NO_DEVICE : GPUEV_STATE_INIT_FAILED;
}
