/* SPDX-License-Identifier: MIT */
/*
 * Which copies wait for the work before them. A line has a mark for each size: W if the copy
 * waited, a dot if it did not, and the code in brackets if it failed. docs/cudart.md sums these
 * lines up.
 */
#include "twin.h"

#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>

enum { MOST = 4 << 20 };
static const size_t sizes[] = {0, 4, 4096, 65536, 65540, MOST};
static __device__ char plain_symbol[MOST];
static __managed__ char managed_symbol[MOST];

struct memory {
    const char *name;
    bool on_host;
    char *bytes;
};

static std::vector<memory> each_kind_of_memory()
{
    char *pageable = new char[MOST](), *registered = new char[MOST](), *pinned, *device, *managed;

    MUST(cudaHostRegister(registered, MOST, cudaHostRegisterDefault));
    MUST(cudaMallocHost(&pinned, MOST));
    MUST(cudaMalloc(&device, MOST));
    MUST(cudaMallocManaged(&managed, MOST));
    return {{"pageable", true, pageable},
            {"pinned", true, pinned},
            {"registered", true, registered},
            {"device", false, device},
            {"managed", false, managed}};
}

using copy = std::function<cudaError_t(size_t)>;

/* A copy that is merely slow looks as if it waited, so only one that does so twice counts. */
static std::string mark(job &work, cudaStream_t stream, const copy &call, size_t size)
{
    bool waited = true;
    cudaError_t code = cudaSuccess, last = cudaSuccess;

    for (int ms : {1, size == MOST ? 8 : 2})
        if (waited) {
            work.start(stream, ms);
            code = call(size);
            waited = work.done();
            last = cudaGetLastError();
            work.finish();
        }
    std::string text = waited ? "W" : ".";
    return code || last ? text + "(" + std::to_string(code) + "," + std::to_string(last) + ")"
                        : text;
}

static void row(job &work, const std::string &name, cudaStream_t stream, const copy &call)
{
    std::string marks;

    for (size_t size : sizes)
        marks += " " + mark(work, stream, call, size);
    printf("%s:%s\n", name.c_str(), marks.c_str());
}

static void between(job &work, cudaStream_t stream, const memory &from, const memory &to, int way)
{
    std::string name = std::string(from.name) + " to " + to.name + ", kind " + std::to_string(way);
    auto kind = cudaMemcpyKind(way);

    row(work, "cudaMemcpy " + name, 0,
        [&](size_t n) { return cudaMemcpy(to.bytes, from.bytes, n, kind); });
    row(work, "cudaMemcpyAsync " + name, stream,
        [&](size_t n) { return cudaMemcpyAsync(to.bytes, from.bytes, n, kind, stream); });
    row(work, "cudaMemcpy2D " + name, 0, [&](size_t n) {
        return cudaMemcpy2D(to.bytes, MOST / 4, from.bytes, MOST / 4, n / 4, 4, kind);
    });
    row(work, "cudaMemcpy2DAsync " + name, stream, [&](size_t n) {
        return cudaMemcpy2DAsync(to.bytes, MOST / 4, from.bytes, MOST / 4, n / 4, 4, kind, stream);
    });
}

static void with_symbol(job &work, cudaStream_t stream, const char *which, const void *symbol,
                        const memory &other, int way, size_t offset = 0)
{
    std::string name = std::string(which) + ", " + other.name + ", kind " + std::to_string(way);
    auto kind = cudaMemcpyKind(way);

    row(work, "cudaMemcpyToSymbol " + name, 0,
        [&](size_t n) { return cudaMemcpyToSymbol(symbol, other.bytes, n, offset, kind); });
    row(work, "cudaMemcpyFromSymbol " + name, 0,
        [&](size_t n) { return cudaMemcpyFromSymbol(other.bytes, symbol, n, offset, kind); });
    row(work, "cudaMemcpyToSymbolAsync " + name, stream, [&](size_t n) {
        return cudaMemcpyToSymbolAsync(symbol, other.bytes, n, offset, kind, stream);
    });
    row(work, "cudaMemcpyFromSymbolAsync " + name, stream, [&](size_t n) {
        return cudaMemcpyFromSymbolAsync(other.bytes, symbol, n, offset, kind, stream);
    });
}

void each_copy()
{
    std::vector<memory> sources = each_kind_of_memory(), targets = each_kind_of_memory();
    cudaStream_t stream = new_stream();
    job work;

    for (const memory &from : sources)
        for (const memory &to : targets) {
            between(work, stream, from, to, 2 * !from.on_host + !to.on_host);
            between(work, stream, from, to, cudaMemcpyDefault);
        }
    for (const memory &other : targets)
        for (int kind : {other.on_host ? 1 : 3, other.on_host ? 2 : 4}) {
            with_symbol(work, stream, "a symbol", plain_symbol, other, kind);
            with_symbol(work, stream, "a managed symbol", managed_symbol, other, kind);
        }
}

/* Arguments that the runtime refuses, and kinds that belie the pointers. */
void odd_copies()
{
    std::vector<memory> sources = each_kind_of_memory(), targets = each_kind_of_memory();
    const memory &pageable = targets[0], &device = sources[3];
    cudaStream_t stream = new_stream();
    job work;

    with_symbol(work, stream, "a symbol", plain_symbol, pageable, cudaMemcpyDefault);
    with_symbol(work, stream, "no symbol", pageable.bytes, pageable, cudaMemcpyDefault);
    row(work, "cudaMemcpyFromSymbol past its end", 0,
        [&](size_t n) { return cudaMemcpyFromSymbol(pageable.bytes, plain_symbol, n, MOST); });
    row(work, "cudaMemcpy2D with too small a pitch", 0, [&](size_t n) {
        return cudaMemcpy2D(pageable.bytes, 1, device.bytes, 1, n / 2, 2, cudaMemcpyDeviceToHost);
    });
    between(work, stream, device, pageable, 5);
    between(work, stream, device, pageable, cudaMemcpyDeviceToDevice);
    between(work, stream, device, pageable, cudaMemcpyHostToDevice);
    between(work, stream, device, targets[3], cudaMemcpyDeviceToHost);
    between(work, stream, device, {"NULL", true, nullptr}, cudaMemcpyDeviceToHost);
}
