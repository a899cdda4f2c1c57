/* PTX as parse.c leaves it and execute.c runs it. Registers and constants alike are slots. */
#ifndef STANDIN_PTX_H
#define STANDIN_PTX_H

#include "driver.h"

enum { MOST_SLOTS = 512, MOST_PARAMETERS = 16, MOST_PARAMETER_BYTES = 4096, LONGEST_NAME = 40 };

/* The first slots of every kernel. */
enum { SLOT_TRUE, SLOT_THREAD, SLOT_THREADS, SLOT_BLOCK, SLOT_BLOCKS, FIXED_SLOTS };

/* clang-format off */
typedef enum opcode {
    MOV, PACK, UNPACK, SELECT, ADD, SUB, MUL, MUL_WIDE, MIN, MAX, AND, OR, XOR, SHL, SHR, FUNNEL,
    EXTRACT, INSERT, RECIPROCAL, INTEGER_TO_F32, INTEGER_TO_F64, F16_TO_F32, F32_TO_F16, TO_U16,
    EQ, NE, LT, LE, GT, GE, UNORDERED, LOAD_PARAMETER, LOAD, STORE, BRANCH, RETURN
} opcode;
/* clang-format on */

typedef struct instruction {
    opcode code;
    char kind; /* Of its type: b, u, s or f. */
    unsigned char bits;
    unsigned char width; /* Elements in a load or store. */
    bool negated;        /* It runs if `guard` is false. */
    uint16_t guard;
    uint16_t slots[5]; /* In the order written, but an address comes last. SLOT_TRUE pads them. */
    uint64_t offset;   /* From the address; or the instruction to branch to. */
    int line;
} instruction;

typedef struct parameter {
    size_t offset, bytes;
} parameter;

struct CUfunc_st {
    char name[LONGEST_NAME];
    CUcontext context;
    parameter parameters[MOST_PARAMETERS];
    size_t parameter_count, parameter_bytes;
    uint64_t slots[MOST_SLOTS]; /* As a thread starts with them. */
    size_t slot_count;
    instruction *code;
    size_t length;
    CUfunction next;
};

struct CUmod_st {
    int version; /* 63 for PTX 6.3. */
    int target;  /* 70 for sm_70. */
    CUfunction kernels;
};

typedef struct launch {
    CUfunction kernel;
    unsigned blocks, threads;
    char parameters[MOST_PARAMETER_BYTES];
} launch;

/* On failure it says why in `log`, and `module` still needs freeing. */
bool parse_module(const char *text, CUmodule module, char *log, size_t size);

/* The work of a `launch`. */
CUresult execute(void *argument);

#endif
