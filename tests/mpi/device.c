/* The CUDA driver, opened late, so that the same program runs where there is none. */
#include <dlfcn.h>

#include "suite.h"

static void *find(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    CHECK(driver);
    void *function = dlsym(driver, name);
    CHECK(function);
    return function;
}

#define DRIVER(name, parameters, ...)                                                              \
    CHECK(!(__extension__(int(*) parameters) find(name))(__VA_ARGS__))

char *device_allocate(size_t bytes)
{
    static void *context;
    char *memory;
    if (!context) {
        DRIVER("cuInit", (unsigned), 0);
        DRIVER("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
        DRIVER("cuCtxSetCurrent", (void *), context);
    }
    DRIVER("cuMemAlloc_v2", (char **, size_t), &memory, bytes);
    return memory;
}

void device_copy(void *to, const void *from, size_t bytes)
{
    DRIVER("cuMemcpyAsync", (void *, const void *, size_t, void *), to, from, bytes, NULL);
    DRIVER("cuStreamSynchronize", (void *), NULL);
}
