/* SPDX-License-Identifier: MIT */
/*
 * Renders a Mandelbrot image on the GPU and the CPU at once, or on the CPU alone.
 *
 *     cc overlap.c $(pkg-config --cflags --libs gpuev) -o overlap
 *     ./overlap [--cpu] [image.pgm]
 */
#include <gpuev.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 1024, HEIGHT = 768, BAND = 64 };

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != GPUEV_OK) {                                                                  \
            fprintf(stderr, "overlap: %s\n", gpuev_last_error());                                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* Calls the driver by name. With cuda.h, GPUEV_DRIVER_FN(name) would supply the type. */
#define DRIVER(name, parameters, ...)                                                              \
    succeeded(#name, gpuev_driver_symbol(#name)                                                    \
                         ? ((unsigned(*) parameters)gpuev_driver_symbol(#name))(__VA_ARGS__)       \
                         : 801)

static char refusal[256]; /* the driver call that failed */

static bool succeeded(const char *call, unsigned code)
{
    unsigned (*get_name)(unsigned, const char **) =
        (unsigned (*)(unsigned, const char **))gpuev_driver_symbol("cuGetErrorName");
    const char *name = NULL;

    if (code == 0)
        return true;
    if (get_name)
        get_name(code, &name);
    snprintf(refusal, sizeof refusal, "%s gave %s (%u)", call, name ? name : "an error", code);
    return false;
}

static unsigned char host_image[WIDTH * HEIGHT], *image = host_image;
static void *kernel;
static struct CUstream_st *stream = GPUEV_STREAM_HOST;
static int gpu_rows, cpu_rows;
static int64_t render_ns;

/* Fixed point with 28 fractional bits, so that every processor gets the same pixels. */
static void render_row(int row)
{
    for (int column = 0; column < WIDTH; column++) {
        int64_t cx = (column - 704) * INT64_C(850000), cy = (row - 384) * INT64_C(850000);
        int64_t x = 0, y = 0;
        int left = 255;

        for (; left > 0; left--) {
            int64_t xx = x * x >> 28, yy = y * y >> 28;

            if (xx + yy > 1 << 30)
                break;
            y = (x * y >> 27) + cy;
            x = xx - yy + cx;
        }
        image[row * WIDTH + column] = (unsigned char)left;
    }
    cpu_rows++;
}

/* The same, with a block for each row and a thread for each column. */
static const char ptx[] =
    ".version 6.3\n.target sm_50\n.address_size 64\n"
    ".visible .entry rows(.param .u64 image, .param .u32 first) {\n"
    "  .reg .pred p; .reg .s32 row, column, left, t; .reg .s64 cx, cy, x, y, xx, yy, w;\n"
    "  ld.param.u32 row, [first]; mov.u32 t, %ctaid.x; add.s32 row, row, t;\n"
    "  mov.u32 column, %tid.x;\n"
    "  sub.s32 t, column, 704; mul.wide.s32 cx, t, 850000;\n"
    "  sub.s32 t, row, 384; mul.wide.s32 cy, t, 850000;\n"
    "  mov.s64 x, 0; mov.s64 y, 0; mov.s32 left, 255;\n"
    "STEP: mul.lo.s64 xx, x, x; shr.s64 xx, xx, 28; mul.lo.s64 yy, y, y; shr.s64 yy, yy, 28;\n"
    "  add.s64 w, xx, yy; setp.gt.s64 p, w, 1073741824; @p bra STORE;\n"
    "  mul.lo.s64 y, x, y; shr.s64 y, y, 27; add.s64 y, y, cy;\n"
    "  sub.s64 x, xx, yy; add.s64 x, x, cx;\n"
    "  sub.s32 left, left, 1; setp.gt.s32 p, left, 0; @p bra STEP;\n"
    "STORE: mad.lo.s32 t, row, 1024, column; cvt.s64.s32 x, t;\n"
    "  ld.param.u64 w, [image]; add.s64 w, w, x; st.global.u8 [w], left; ret; }\n";

/* A driver can have a GPU and still refuse the PTX, as it does under CUDA_DISABLE_PTX_JIT=1. */
static bool set_up_gpu(void)
{
    struct CUstream_st *gpu_stream;
    void *context, *module, *mapped;

    if (!DRIVER(cuDevicePrimaryCtxRetain, (void **, int), &context, 0) ||
        !DRIVER(cuCtxSetCurrent, (void *), context) ||
        !DRIVER(cuModuleLoadData, (void **, const void *), &module, ptx) ||
        !DRIVER(cuModuleGetFunction, (void **, void *, const char *), &kernel, module, "rows") ||
        !DRIVER(cuStreamCreate, (struct CUstream_st **, unsigned), &gpu_stream, 0) ||
        /* Flag 2: host memory that the GPU can write too. */
        !DRIVER(cuMemHostAlloc, (void **, size_t, unsigned), &mapped, sizeof host_image, 2))
        return false;
    stream = gpu_stream;
    image = mapped;
    return true;
}

/* Queues the rows on the GPU, or renders them here and now. */
static void launch(int first, int count)
{
    if (stream == GPUEV_STREAM_HOST) {
        for (int row = first; row < first + count; row++)
            render_row(row);
        return;
    }
    if (!DRIVER(cuLaunchKernel,
                (void *, int, int, int, int, int, int, int, struct CUstream_st *, void **, void **),
                kernel, count, 1, 1, WIDTH, 1, 1, 0, stream, (void *[]){&image, &first}, NULL)) {
        fprintf(stderr, "overlap: %s\n", refusal);
        exit(1);
    }
    gpu_rows += count;
}

/* Bands go out from the top, and the CPU works up from the bottom while each is pending. */
static void render(int device)
{
    gpuev_event *done, *start, *end;

    CHECK(gpuev_event_new(&done, device, 0));
    if (done && !set_up_gpu()) {
        gpuev_event_free(done);
        done = NULL; /* the null event */
        device = GPUEV_DEVICE_HOST;
    }
    CHECK(gpuev_event_new(&start, device, GPUEV_TIMING | GPUEV_HOST_CLOCK));
    CHECK(gpuev_event_new(&end, device, GPUEV_TIMING | GPUEV_HOST_CLOCK));
    CHECK(gpuev_event_record(start, stream));
    for (int top = 0, bottom = HEIGHT; top < bottom;) {
        int count = bottom - top < BAND ? bottom - top : BAND;

        launch(top, count);
        top += count;
        CHECK(gpuev_event_record(done, stream));
        for (int i = 0; i < BAND / 4 && top < bottom && gpuev_event_query(done) == GPUEV_PENDING;
             i++)
            render_row(--bottom);
        CHECK(gpuev_event_wait(done, 5000000000)); /* a hung GPU is not a hung program */
    }
    CHECK(gpuev_event_record(end, stream));
    CHECK(gpuev_event_wait(end, 5000000000));
    CHECK(gpuev_event_elapsed(start, end, &render_ns)); /* by the GPU's clock, or else the host's */
    gpuev_event_free(done);
    gpuev_event_free(start);
    gpuev_event_free(end);
}

int main(int argc, char **argv)
{
    bool cpu = argc > 1 && strcmp(argv[1], "--cpu") == 0;
    const char *path = argc > 1 + cpu ? argv[1 + cpu] : "mandelbrot.pgm";
    char state[1024] = "not probed, because of --cpu";
    uint32_t checksum = 2166136261u; /* FNV-1a */

    if (argc > 2 + cpu || *path == '-') {
        fprintf(stderr, "usage: overlap [--cpu] [image.pgm]\n");
        return 64;
    }
    render(cpu ? GPUEV_DEVICE_HOST : 0);

    FILE *file = fopen(path, "wb");
    if (!file || fprintf(file, "P5 %d %d 255\n", WIDTH, HEIGHT) < 0 ||
        fwrite(image, WIDTH, HEIGHT, file) != HEIGHT || fclose(file) != 0) {
        perror(path);
        return 1;
    }
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        checksum = (checksum ^ image[i]) * 16777619u;
    if (!cpu)
        gpuev_describe(state, sizeof state);
    printf("state:    %s\n", state);
    if (*refusal)
        printf("fallback: the CPU does it all, because %s\n", refusal);
    printf("rows:     %d on the GPU, %d on the CPU\n", gpu_rows, cpu_rows);
    printf("time:     %.1f ms\n", (double)render_ns / 1e6);
    printf("checksum: %08x\nimage:    %s\n", (unsigned)checksum, path);
    return 0;
}
