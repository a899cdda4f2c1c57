/* Reads the PTX that gcoll uses, and refuses all else. Whether registers suit their instructions is
 * left to ptxas, which the tests also run. */
#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>

#include "ptx.h"

enum { MOST_NAMES = 512, MOST_INSTRUCTIONS = 4096 };

/* Operands: d a register to write, s a source, u a 32-bit source, v a list of registers,
 * a an address, l a label. */
static const struct form {
    const char *mnemonic, *types, *operands;
    opcode code;
} forms[] = {
    {"mov", "b32 b64 u32 u64 f32 f64", "ds", MOV},
    {"cvta.to.global", "u64", "ds", MOV},
    {"selp", "b32 b64 f32 f64", "dssu", SELECT},
    {"add", "u32 u64", "dss", ADD},
    {"add.rn", "f32 f64", "dss", ADD},
    {"sub", "u32 u64", "dss", SUB},
    {"mul.lo", "u32 u64", "dss", MUL},
    {"mul.rn", "f32 f64", "dss", MUL},
    {"mul.wide", "u32", "dss", MUL_WIDE},
    {"min", "u32 u64 f32 f64", "dss", MIN},
    {"max", "u32 u64 f32 f64", "dss", MAX},
    {"and", "b32 b64", "dss", AND},
    {"or", "b32 b64", "dss", OR},
    {"xor", "b32 b64", "dss", XOR},
    {"shl", "b32 b64", "dsu", SHL},
    {"shr", "u32 u64", "dsu", SHR},
    {"shf.r.wrap", "b32", "dssu", FUNNEL},
    {"bfe", "u32", "dsuu", EXTRACT},
    {"bfi", "b32", "dssuu", INSERT},
    {"rcp.rn", "f32 f64", "ds", RECIPROCAL},
    {"cvt.rn.f32", "u32", "ds", INTEGER_TO_F32},
    {"cvt.rn.f64", "u32", "ds", INTEGER_TO_F64},
    {"cvt.f32", "f16", "ds", F16_TO_F32},
    {"cvt.rn.f16", "f32", "ds", F32_TO_F16},
    {"cvt.u16", "u32", "ds", TO_U16},
    {"cvt.u32", "u16", "ds", MOV},
    {"setp.eq", "u32 u64", "dss", EQ},
    {"setp.eq.and", "u32 u64", "dssu", EQ},
    {"setp.ne", "u32 u64", "dss", NE},
    {"setp.lt", "u32 u64 s64 f32", "dss", LT},
    {"setp.le", "u32 u64 s64", "dss", LE},
    {"setp.gt", "u32 u64 s64", "dss", GT},
    {"setp.ge", "u32 u64 s64", "dss", GE},
    {"setp.ge.and", "u32 u64 s64", "dssu", GE},
    {"setp.nan", "f32 f64", "dss", UNORDERED},
    {"ld.param", "u32 u64", "da", LOAD_PARAMETER},
    {"ld.global", "u8 b32", "da", LOAD},
    {"ld.global.v4", "b32", "va", LOAD},
    {"st.global", "u8 b32", "ad", STORE},
    {"st.global.v4", "b32", "av", STORE},
    {"bra", "", "l", BRANCH},
    {"ret", "", "", RETURN},
};

typedef enum role { REGISTER, READ_ONLY, LABEL } role;

typedef struct name {
    char text[LONGEST_NAME];
    role role;
    size_t value; /* A slot, or a label's instruction; SIZE_MAX until that label is defined. */
} name;

typedef struct parser {
    const char *rest;
    char token[LONGEST_NAME]; /* The next one; empty at the end. */
    int line;
    CUfunction kernel;
    name names[MOST_NAMES];
    size_t name_count;
    char *log;
    size_t log_size;
    jmp_buf failed;
} parser;

static _Noreturn void fail(parser *p, const char *problem)
{
    snprintf(p->log, p->log_size, "line %d: %s at '%s'", p->line, problem, p->token);
    longjmp(p->failed, 1);
}

static void advance(parser *p)
{
    while (isspace((unsigned char)*p->rest) || !strncmp(p->rest, "//", 2)) {
        p->line += *p->rest == '\n';
        p->rest += *p->rest == '/' ? strcspn(p->rest, "\n") : 1;
    }
    size_t length = 0;
    while (isalnum((unsigned char)p->rest[length]) ||
           (p->rest[length] && strchr("._%\"", p->rest[length])))
        length++;
    if (length >= LONGEST_NAME)
        fail(p, "a name that is too long");
    length += !length && *p->rest;
    snprintf(p->token, sizeof p->token, "%.*s", (int)length, p->rest);
    p->rest += length;
}

static bool accept(parser *p, const char *token)
{
    const bool found = !strcmp(p->token, token);
    if (found)
        advance(p);
    return found;
}

static void expect(parser *p, const char *token)
{
    if (!accept(p, token))
        fail(p, "unknown syntax");
}

static uint64_t integer(parser *p)
{
    char *end;
    const uint64_t value = strtoull(p->token, &end, 0);
    if (*end || end == p->token)
        fail(p, "a bad number");
    advance(p);
    return value;
}

/* Names and slots. */

static name *find(parser *p, const char *text)
{
    for (size_t i = 0; i < p->name_count; i++)
        if (!strcmp(p->names[i].text, text))
            return &p->names[i];
    return NULL;
}

static name *declare(parser *p, const char *text, role r, size_t value)
{
    if (find(p, text) || p->name_count == MOST_NAMES)
        fail(p, "a name declared twice, or too many");
    name *n = &p->names[p->name_count++];
    *n = (name){.role = r, .value = value};
    snprintf(n->text, sizeof n->text, "%s", text);
    return n;
}

static uint16_t new_slot(parser *p, uint64_t value)
{
    if (p->kernel->slot_count == MOST_SLOTS)
        fail(p, "too many registers and constants");
    p->kernel->slots[p->kernel->slot_count] = value;
    return (uint16_t)p->kernel->slot_count++;
}

static uint16_t named_slot(parser *p, role most)
{
    const name *n = find(p, p->token);
    if (!n || n->role > most)
        fail(p, "an unknown register");
    advance(p);
    return (uint16_t)n->value;
}

static uint64_t floating(parser *p, unsigned bits)
{
    const bool exact = bits == 32 && !strncmp(p->token, "0f", 2);
    if (!exact && !strchr(p->token, '.'))
        fail(p, "a bad floating-point number");
    const double wide = strtod(p->token, NULL);
    const float narrow = (float)wide;
    uint64_t value = 0;
    memcpy(&value, bits == 32 ? (const void *)&narrow : &wide, bits / 8);
    if (exact)
        value = strtoull(p->token + 2, NULL, 16);
    advance(p);
    return value;
}

static uint16_t source(parser *p, bool is_float, unsigned bits)
{
    if (!isdigit((unsigned char)*p->token))
        return named_slot(p, READ_ONLY);
    const uint64_t value = is_float ? floating(p, bits) : integer(p);
    char text[LONGEST_NAME];
    snprintf(text, sizeof text, "%llu", (unsigned long long)value);
    const name *n = find(p, text);
    return (uint16_t)(n ? n : declare(p, text, READ_ONLY, new_slot(p, value)))->value;
}

static name *label(parser *p)
{
    name *n = find(p, p->token);
    if (n && n->role != LABEL)
        fail(p, "not a label");
    n = n ? n : declare(p, p->token, LABEL, SIZE_MAX);
    advance(p);
    return n;
}

/* Instructions. */

static const struct form *mnemonic(parser *p, instruction *in)
{
    const char *dot = strrchr(p->token, '.');
    const size_t length = dot ? (size_t)(dot - p->token) : strlen(p->token);
    const char *type = dot ? dot + 1 : "";
    for (const struct form *f = forms; f < forms + sizeof forms / sizeof *forms; f++) {
        if (strlen(f->mnemonic) != length || strncmp(f->mnemonic, p->token, length) != 0)
            continue;
        const char *found = strstr(f->types, type);
        if (!found || strcspn(found, " ") != strlen(type) || (dot && !isalpha(*type)))
            continue;
        in->code = f->code;
        in->kind = *type;
        in->bits = dot ? (unsigned char)strtoul(type + 1, NULL, 10) : 0;
        advance(p);
        return f;
    }
    fail(p, "an unknown instruction");
}

static uint16_t *register_list(parser *p, uint16_t *slot, int count)
{
    for (int i = 0; i < count; i++) {
        expect(p, i ? "," : "{");
        *slot++ = named_slot(p, REGISTER);
    }
    expect(p, "}");
    return slot;
}

static void operands(parser *p, instruction *in, const char *shape)
{
    uint16_t *slot = in->slots;
    for (const char *letter = shape; *letter; letter++) {
        if (letter != shape)
            expect(p, ",");
        if (in->code == MOV && in->kind == 'b' && in->bits == 64 && *p->token == '{') {
            in->code = *letter == 'd' ? UNPACK : PACK;
            slot = register_list(p, slot, 2);
        } else if (*letter == 'v') {
            in->width = 4;
            slot = register_list(p, slot, 4);
        } else if (*letter == 'a') {
            expect(p, "[");
            in->slots[4] = named_slot(p, READ_ONLY);
            in->offset = accept(p, "+") ? integer(p) : 0;
            expect(p, "]");
        } else if (*letter == 'l') {
            in->offset = (uint64_t)(label(p) - p->names);
        } else {
            *slot++ = *letter == 'd' ? named_slot(p, REGISTER)
                                     : source(p, *letter == 's' && in->kind == 'f', in->bits);
        }
    }
}

static void add_instruction(parser *p)
{
    if (p->kernel->length == MOST_INSTRUCTIONS)
        fail(p, "too many instructions");
    instruction *in = &p->kernel->code[p->kernel->length++];
    *in = (instruction){.width = 1, .line = p->line};
    if (accept(p, "@")) {
        in->negated = accept(p, "!");
        in->guard = named_slot(p, REGISTER);
    }
    operands(p, in, mnemonic(p, in)->operands);
}

/* Declarations. */

/* The bits in a type such as .b32. */
static unsigned width(parser *p, char kind)
{
    for (unsigned bits = 16; bits <= 64; bits *= 2) {
        char type[16];
        snprintf(type, sizeof type, ".%c%u", kind, bits);
        if (accept(p, type))
            return bits;
    }
    fail(p, "an unknown type");
}

/* Registers start as rubbish. */
static void declare_registers(parser *p)
{
    const unsigned bits = accept(p, ".pred") ? 1 : width(p, 'b');
    const uint64_t rubbish = UINT64_C(0xdeadbeefdeadbeef) >> (64 - bits);
    do {
        char stem[LONGEST_NAME], text[LONGEST_NAME + 24];
        memcpy(stem, p->token, sizeof stem);
        advance(p);
        if (!accept(p, "<")) {
            declare(p, stem, REGISTER, new_slot(p, rubbish));
            continue;
        }
        for (size_t i = 0, count = integer(p); i < count; i++) {
            snprintf(text, sizeof text, "%s%zu", stem, i);
            declare(p, text, REGISTER, new_slot(p, rubbish));
        }
        expect(p, ">");
    } while (accept(p, ","));
}

/* A parameter's name stands for its offset. */
static void declare_parameter(parser *p)
{
    CUfunction k = p->kernel;
    expect(p, ".param");
    const size_t size = width(p, 'u') / 8;
    parameter made = {(k->parameter_bytes + size - 1) / size * size, size};
    declare(p, p->token, READ_ONLY, new_slot(p, made.offset));
    advance(p);
    if (accept(p, "[")) {
        made.bytes *= integer(p);
        expect(p, "]");
    }
    k->parameter_bytes = made.offset + made.bytes;
    if (k->parameter_count == MOST_PARAMETERS || k->parameter_bytes > MOST_PARAMETER_BYTES)
        fail(p, "too many parameters");
    k->parameters[k->parameter_count++] = made;
}

static void statement(parser *p)
{
    if (*p->rest == ':') {
        name *n = label(p);
        if (n->value != SIZE_MAX)
            fail(p, "a label defined twice");
        n->value = p->kernel->length;
        expect(p, ":");
        return;
    }
    if (accept(p, ".reg"))
        declare_registers(p);
    else if (accept(p, ".pragma"))
        expect(p, "\"nounroll\"");
    else
        add_instruction(p);
    expect(p, ";");
}

static void resolve_branches(parser *p)
{
    CUfunction k = p->kernel;
    for (instruction *in = k->code; in < k->code + k->length; in++)
        if (in->code == BRANCH && (in->offset = p->names[in->offset].value) == SIZE_MAX)
            fail(p, "a branch to no label");
}

static void add_kernel(parser *p, CUmodule module)
{
    static const char *const fixed[FIXED_SLOTS] = {"1", "%tid.x", "%ntid.x", "%ctaid.x",
                                                   "%nctaid.x"};
    CUfunction k = zeroed(sizeof *k);
    k->code = zeroed(MOST_INSTRUCTIONS * sizeof *k->code);
    k->context = current_context();
    k->next = module->kernels;
    p->kernel = module->kernels = k;
    p->name_count = 0;
    for (int i = 0; i < FIXED_SLOTS; i++)
        declare(p, fixed[i], READ_ONLY, new_slot(p, 1));
    expect(p, ".visible");
    expect(p, ".entry");
    memcpy(k->name, p->token, sizeof k->name);
    advance(p);
    expect(p, "(");
    do
        declare_parameter(p);
    while (accept(p, ","));
    expect(p, ")");
    expect(p, "{");
    while (!accept(p, "}"))
        statement(p);
    resolve_branches(p);
}

static void read_module(parser *p, CUmodule module)
{
    advance(p);
    expect(p, ".version");
    char *minor;
    module->version = 10 * (int)strtol(p->token, &minor, 10);
    module->version += *minor == '.' ? (int)strtol(minor + 1, NULL, 10) : 0;
    advance(p);
    expect(p, ".target");
    if (strncmp(p->token, "sm_", 3) != 0)
        fail(p, "an unknown target");
    module->target = (int)strtol(p->token + 3, NULL, 10);
    advance(p);
    expect(p, ".address_size");
    expect(p, "64");
    while (*p->token)
        add_kernel(p, module);
}

bool parse_module(const char *text, CUmodule module, char *log, size_t size)
{
    parser p = {.rest = text, .line = 1, .log = log, .log_size = size};
    if (setjmp(p.failed))
        return false;
    read_module(&p, module);
    return true;
}
