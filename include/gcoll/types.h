/* The vocabulary of every other header: statuses, types and operators. */
#ifndef GCOLL_TYPES_H
#define GCOLL_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The first number of the headers' version. */
#define GCOLL_VERSION_MAJOR 0
/** The second. The ranks of a team must have the same first two. */
#define GCOLL_VERSION_MINOR 1
/** The third. */
#define GCOLL_VERSION_PATCH 0

/** A version as one number, which `#if` can compare. */
#define GCOLL_MAKE_VERSION(major, minor, patch) (1000000 * (major) + 1000 * (minor) + (patch))

/** The version of these headers, in that form. */
#define GCOLL_VERSION                                                                              \
    GCOLL_MAKE_VERSION(GCOLL_VERSION_MAJOR, GCOLL_VERSION_MINOR, GCOLL_VERSION_PATCH)

/** The linkage of every public function. */
#ifndef GCOLL_API
#define GCOLL_API static inline
#endif

/** What a call returns. Errors are negative. */
typedef enum gcoll_status {
    GCOLL_OK = 0,
    GCOLL_IN_PROGRESS = 1,      /**< Accepted, and not finished yet. */
    GCOLL_AGAIN = 2,            /**< Nothing was done; make progress and try again. */
    GCOLL_ERR_ARGUMENT = -1,    /**< Refused locally; the call was never made. */
    GCOLL_ERR_UNSUPPORTED = -2, /**< Valid, but this team or machine cannot do it. */
    GCOLL_ERR_MEMORY = -3,      /**< An allocation failed. */
    GCOLL_ERR_TIMEOUT = -4,     /**< A wait outlasted its deadline. */
    GCOLL_ERR_MISMATCH = -5,    /**< The ranks' calls or settings differ. */
    GCOLL_ERR_PEER = -6,        /**< Another rank failed or gave up. */
    GCOLL_ERR_SYSTEM = -7,      /**< The operating system or the transport failed. */
    GCOLL_ERR_DEVICE = -8,      /**< The GPU or its driver failed. */
    GCOLL_ERR_CANCELLED = -9    /**< Ended early by this rank. */
} gcoll_status;

/** Element types. The 8-bit floats are OCP's: E4M3 has no infinity. */
typedef enum gcoll_type {
    GCOLL_I8,
    GCOLL_U8,
    GCOLL_I16,
    GCOLL_U16,
    GCOLL_I32,
    GCOLL_U32,
    GCOLL_I64,
    GCOLL_U64,
    GCOLL_F16,
    GCOLL_BF16,
    GCOLL_F32,
    GCOLL_F64,
    GCOLL_F8E4M3,
    GCOLL_F8E5M2,
    GCOLL_TYPE_COUNT /**< How many there are. */
} gcoll_type;

/** Operators. AVG is for floats; the bitwise and logical ones are for integers. */
typedef enum gcoll_op {
    GCOLL_SUM,
    GCOLL_PROD,
    GCOLL_MIN,
    GCOLL_MAX,
    GCOLL_AVG,
    GCOLL_BAND,
    GCOLL_BOR,
    GCOLL_BXOR,
    GCOLL_LAND,
    GCOLL_LOR,
    GCOLL_LXOR,
    /** On pairs, as in struct { TYPE value; int32_t index; }. A tie goes to the lower index. */
    GCOLL_MINLOC,
    GCOLL_MAXLOC,
    GCOLL_OP_COUNT /**< How many there are. */
} gcoll_op;

/** Where a buffer lies. */
typedef enum gcoll_memory {
    GCOLL_MEMORY_DETECT, /**< Not declared: ask the driver, if there is one. */
    GCOLL_MEMORY_HOST,   /**< Pageable or pinned. */
    GCOLL_MEMORY_CUDA    /**< Device or managed. */
} gcoll_memory;

/** An operator of the caller's own, on elements of any size. It must be associative. */
typedef struct gcoll_reducer {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */
    /** Sets inout[i] = in[i] op inout[i], as an MPI user function does: `in` holds the lower
     *  ranks. Both are host memory, and they do not overlap. */
    void (*apply)(const void *in, void *inout, size_t count, void *context);
    void *context;       /**< Passed to `apply`. */
    size_t element_size; /**< In bytes. */
    bool commutative;    /**< If false, operands are combined in rank order. */
} gcoll_reducer;

/** A source of host memory. Zero means malloc and free. Other structs hold one, so it never grows.
 */
typedef struct gcoll_allocator {
    void *(*allocate)(size_t bytes, void *context); /**< Aligned as malloc's; null on failure. */
    void (*release)(void *pointer, void *context);  /**< Never given null. */
    void *context;                                  /**< Passed to both. */
} gcoll_allocator;

/** The GCOLL_VERSION that this function was compiled with: for a caller of libgcoll.so, the
 *  library's. */
GCOLL_API int gcoll_version(void)
{
    return GCOLL_VERSION;
}

/** The size of an element in bytes, or 0 if `type` is none. */
GCOLL_API size_t gcoll_type_size(gcoll_type type)
{
    static const unsigned char sizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1};
    return (unsigned)type < GCOLL_TYPE_COUNT ? sizes[type] : 0;
}

/** Whether `type` is a floating-point type. */
GCOLL_API bool gcoll_type_is_float(gcoll_type type)
{
    return type >= GCOLL_F16 && type <= GCOLL_F8E5M2;
}

/** Whether `op` works on pairs of a value and an index. */
GCOLL_API bool gcoll_op_takes_pairs(gcoll_op op)
{
    return op == GCOLL_MINLOC || op == GCOLL_MAXLOC;
}

/** The size in bytes of what `op` works on: an element of `type`, or a pair with its padding. */
GCOLL_API size_t gcoll_operand_size(gcoll_op op, gcoll_type type)
{
    const size_t size = gcoll_type_size(type);
    return size && gcoll_op_takes_pairs(op) ? (size > 4 ? 16 : 8) : size;
}

/** Whether `op` is defined on `type`. */
GCOLL_API bool gcoll_op_applies(gcoll_op op, gcoll_type type)
{
    if ((unsigned)op >= GCOLL_OP_COUNT || (unsigned)type >= GCOLL_TYPE_COUNT)
        return false;
    return op <= GCOLL_MAX || gcoll_op_takes_pairs(op) ||
           (op == GCOLL_AVG) == gcoll_type_is_float(type);
}

/** A type's name, such as "f32". */
GCOLL_API const char *gcoll_type_name(gcoll_type type)
{
    static const char *const names[] = {"i8",  "u8",  "i16",  "u16", "i32", "u32",    "i64",
                                        "u64", "f16", "bf16", "f32", "f64", "f8e4m3", "f8e5m2"};
    return (unsigned)type < GCOLL_TYPE_COUNT ? names[type] : "unknown";
}

/** An operator's name, such as "sum". */
GCOLL_API const char *gcoll_op_name(gcoll_op op)
{
    static const char *const names[] = {"sum",  "prod", "min", "max",  "avg",    "band",  "bor",
                                        "bxor", "land", "lor", "lxor", "minloc", "maxloc"};
    return (unsigned)op < GCOLL_OP_COUNT ? names[op] : "unknown";
}

/** A status in a few words. gcoll_team_error has the particulars. */
GCOLL_API const char *gcoll_status_name(gcoll_status status)
{
    static const char *const names[] = {
        "try again", "in progress", "ok",          "bad argument", "unsupported",  "out of memory",
        "timed out", "mismatch",    "peer failed", "system error", "device error", "cancelled"};
    const unsigned index = (unsigned)GCOLL_AGAIN - (unsigned)status;
    return index < sizeof names / sizeof *names ? names[index] : "unknown";
}

#endif
