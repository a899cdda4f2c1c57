/* The stand-in's modules and launches. */
#include <stdio.h>

#include "ptx.h"

/* The newest PTX that the driver takes, as 80 for 8.0. */
static int newest_ptx(void)
{
    static const struct {
        int driver, ptx;
    } releases[] = {{13000, 90}, {12080, 87}, {12040, 84}, {12000, 80}, {11000, 70}, {10000, 63}};
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (gcoll_standin.version >= releases[i].driver)
            return releases[i].ptx;
    return 0;
}

static void free_module(CUmodule module)
{
    while (module->kernels) {
        CUfunction kernel = module->kernels;
        module->kernels = kernel->next;
        free(kernel->code);
        free(kernel);
    }
    free(module);
}

static CUresult compile(const char *text, CUmodule module, char *log, size_t size)
{
    const bool parsed = parse_module(text, module, log, size);
    if (module->version > newest_ptx() || gcoll_standin.reject_ptx) {
        snprintf(log, size, "unsupported .version");
        return CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
    }
    if (module->target > gcoll_standin.capability) {
        snprintf(log, size, "the target is newer than sm_%d", gcoll_standin.capability);
        return CUDA_ERROR_INVALID_PTX;
    }
    return parsed ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
}

CUresult cuModuleLoadDataEx(CUmodule *out, const void *image, unsigned count, CUjit_option *options,
                            void **values)
{
    ENTER(NEED_CONTEXT);
    char *log = NULL;
    size_t size = 0;
    for (unsigned i = 0; i < count; i++)
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            size = (uintptr_t)values[i];
        else
            return refuse(CUDA_ERROR_INVALID_VALUE, "JIT option %d", (int)options[i]);
    CUmodule module = zeroed(sizeof *module);
    const CUresult result = compile(image, module, log, log ? size : 0);
    if (result != CUDA_SUCCESS) {
        free_module(module);
        return result;
    }
    *out = module;
    gcoll_standin.creations++;
    gcoll_standin.live++;
    return CUDA_SUCCESS;
}

/* Work that is waiting may still need the kernels. */
CUresult cuModuleUnload(CUmodule module)
{
    ENTER(NEED_INIT);
    if (module->kernels && module->kernels->context != current_context())
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "the module is of another context");
    finish_context(current_context());
    free_module(module);
    gcoll_standin.live--;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *out, CUmodule module, const char *name)
{
    ENTER(NEED_CONTEXT);
    for (CUfunction kernel = module->kernels; kernel; kernel = kernel->next)
        if (!strcmp(kernel->name, name)) {
            *out = kernel;
            return CUDA_SUCCESS;
        }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction kernel, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void **parameters, void **extra)
{
    ENTER(NEED_CONTEXT);
    TRY(find_stream(stream, &stream));
    if (kernel->context != current_context())
        return refuse(CUDA_ERROR_INVALID_HANDLE, "%s is of another context", kernel->name);
    if (!blocks || blocks > INT32_MAX || !threads || threads > 1024 || blocks_y != 1 ||
        blocks_z != 1 || threads_y != 1 || threads_z != 1 || shared_bytes || extra)
        return refuse(CUDA_ERROR_INVALID_VALUE, "a launch of a shape that is wrong or unknown");
    launch *l = zeroed(sizeof *l);
    l->kernel = kernel;
    l->blocks = blocks;
    l->threads = threads;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        memcpy(l->parameters + kernel->parameters[i].offset, parameters[i],
               kernel->parameters[i].bytes);
    enqueue(stream, execute, l);
    gcoll_standin.launches++;
    return CUDA_SUCCESS;
}
