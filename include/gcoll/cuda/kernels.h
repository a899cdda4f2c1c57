/* Loads the modules of ptx.h, and launches reductions. The caller makes the context current. */
#ifndef GCOLL_CUDA_KERNELS_H
#define GCOLL_CUDA_KERNELS_H

#include "../device.h"
#include "driver.h"
#include "ptx.h"

typedef struct gcoll_cuda_kernels_ {
    gcoll_cu_module_ module;
    gcoll_cu_function_ of_type[GCOLL_TYPE_COUNT];
} gcoll_cuda_kernels_;

/* Joins the pieces into one string, which the caller releases. Null if there is no memory. */
static inline char *gcoll_cuda_join_ptx_(const gcoll_allocator *allocator, bool fused)
{
    size_t bytes = 1;
    for (const char *const *piece = gcoll_ptx_pieces_(fused); *piece; piece++)
        bytes += strlen(*piece);
    char *text = (char *)gcoll_allocate_(allocator, bytes);
    size_t used = 0;
    for (const char *const *piece = gcoll_ptx_pieces_(fused); text && *piece; piece++)
        used += (size_t)snprintf(text + used, bytes - used, "%s", *piece);
    return text;
}

static inline gcoll_status gcoll_cuda_compile_(const gcoll_cu_ *cu, gcoll_error_ *error,
                                               const char *text, gcoll_cu_module_ *out)
{
    char log[160] = "";
    unsigned options[] = {GCOLL_CU_LOG_, GCOLL_CU_LOG_SIZE_};
    void *values[] = {log, (void *)(uintptr_t)sizeof log};
    gcoll_cu_module_ module = NULL;
    const gcoll_cu_result_ result = cu->ModuleLoadDataEx(&module, text, 2, options, values);
    if (result != GCOLL_CU_SUCCESS_)
        return GCOLL_FAIL_(error, GCOLL_ERR_DEVICE,
                           "the driver for CUDA %d.%d did not load the kernels, which are PTX "
                           "%s for %s or later: %s (%u)%s%.*s",
                           cu->version / 1000, cu->version % 1000 / 10, GCOLL_PTX_VERSION_,
                           GCOLL_PTX_TARGET_, gcoll_cu_result_name_(cu, result), result,
                           *log ? ": " : "", (int)strcspn(log, "\n"), log);
    *out = module;
    return GCOLL_OK;
}

/* Every kernel is looked up now, since loading one lazily may synchronise the context. After a
 * failure the caller unloads `module`, unless it is null. */
static inline gcoll_status gcoll_cuda_load_kernels_(const gcoll_cu_ *cu, gcoll_error_ *error,
                                                    const gcoll_allocator *allocator, bool fused,
                                                    gcoll_cuda_kernels_ *kernels)
{
    const char *family = fused ? "fused" : "reduce";
    char *text = gcoll_cuda_join_ptx_(allocator, fused);
    if (!text)
        return GCOLL_FAIL_(error, GCOLL_ERR_MEMORY, "no memory for the text of the GPU kernels");
    gcoll_status status = gcoll_cuda_compile_(cu, error, text, &kernels->module);
    gcoll_release_(allocator, text);
    for (int i = 0; i < GCOLL_TYPE_COUNT && status == GCOLL_OK; i++) {
        const gcoll_type type = (gcoll_type)i;
        char name[32];
        if (gcoll_type_is_float(type))
            snprintf(name, sizeof name, "gcoll_%s_%s", family, gcoll_type_name(type));
        else
            snprintf(name, sizeof name, "gcoll_%s_u%zu", family, 8 * gcoll_type_size(type));
        status =
            gcoll_cu_check_(cu, error, "find a kernel",
                            cu->ModuleGetFunction(&kernels->of_type[i], kernels->module, name));
    }
    return status;
}

/* The first parameters of every kernel. Kernels know only unsigned integers, and neither AVG nor
 * the logical operators: they get the others by adjusting each operand as they read it. */
typedef struct gcoll_cuda_operator_ {
    uint32_t op, ranks;
    uint64_t scaled; /* Floats: a bit for each operand that is multiplied by 1/ranks. */
    uint64_t flip;   /* Integers: XORed in and out again. The sign bit makes the order signed. */
    uint64_t limit;  /* Integers: operands are clamped to it. 1 makes them truth values. */
} gcoll_cuda_operator_;

/* `raw` has a bit for each operand that is a rank's input. */
static inline gcoll_cuda_operator_ gcoll_cuda_translate_(gcoll_type type, gcoll_op op, int ranks,
                                                         uint64_t raw)
{
    const bool is_signed =
        type == GCOLL_I8 || type == GCOLL_I16 || type == GCOLL_I32 || type == GCOLL_I64;
    gcoll_cuda_operator_ o = {(uint32_t)op, (uint32_t)ranks, 0, 0, UINT64_MAX};
    if (op == GCOLL_AVG) {
        o.op = GCOLL_SUM;
        o.scaled = raw;
    } else if (op >= GCOLL_LAND) {
        o.op -= GCOLL_LAND - GCOLL_BAND;
        o.limit = 1;
    } else if (is_signed && (op == GCOLL_MIN || op == GCOLL_MAX)) {
        o.flip = (uint64_t)1 << (8 * gcoll_type_size(type) - 1);
    }
    return o;
}

/* One thread takes each aligned 16 bytes of the output, so a grid covers 8 TiB. */
static inline gcoll_status gcoll_cuda_launch_(const gcoll_cu_ *cu, gcoll_error_ *error,
                                              const gcoll_cuda_kernels_ *kernels,
                                              gcoll_cu_stream_ stream, const gcoll_pass_ *pass)
{
    const size_t block = (size_t)16 * GCOLL_PTX_THREADS_, most = (INT32_MAX - 1) * block;
    if (pass->operands > GCOLL_DEVICE_OPERANDS_ || pass->count > most / gcoll_type_size(pass->type))
        return GCOLL_FAIL_(error, GCOLL_ERR_UNSUPPORTED,
                           "%d operands of %zu elements are too much for one kernel",
                           pass->operands, pass->count);
    const void *in[GCOLL_DEVICE_OPERANDS_] = {NULL};
    uint64_t raw = 0, bytes = pass->count * gcoll_type_size(pass->type);
    int operands = pass->operands;
    for (int i = 0; i < operands; i++) {
        in[i] = pass->in[i];
        raw |= (uint64_t)(pass->op == GCOLL_AVG && pass->raw[i]) << i;
    }
    gcoll_cuda_operator_ o = gcoll_cuda_translate_(pass->type, pass->op, pass->ranks, raw);
    void *out = pass->out;
    void *parameters[] = {&o.op, &o.ranks, &o.scaled, &o.flip, &o.limit,
                          &out,  &bytes,   &operands, in};
    const size_t blocks = ((uintptr_t)out % 16 + bytes + block - 1) / block;
    return gcoll_cu_check_(cu, error, "launch a reduction",
                           cu->LaunchKernel(kernels->of_type[pass->type], (unsigned)blocks, 1, 1,
                                            GCOLL_PTX_THREADS_, 1, 1, 0, stream, parameters, NULL));
}

#endif
