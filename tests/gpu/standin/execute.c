/* Runs a kernel, one thread after another, and checks each access to memory. */
#include <fenv.h>
#include <math.h>

#include "ptx.h"

static uint64_t low_bits(uint64_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Floats. An f32 operation is done in double, which rounds it the same. */

static double to_real(uint64_t value, unsigned bits)
{
    const uint32_t word = (uint32_t)value;
    float narrow;
    double wide;
    memcpy(&narrow, &word, sizeof narrow);
    memcpy(&wide, &value, sizeof wide);
    return bits == 32 ? narrow : wide;
}

/* As on the hardware, the NaN that comes out has every bit of its fraction set. */
static uint64_t from_real(double wide, unsigned bits)
{
    const float narrow = (float)wide;
    uint32_t word;
    uint64_t value;
    memcpy(&word, &narrow, sizeof word);
    memcpy(&value, &wide, sizeof value);
    return isnan(wide) ? low_bits(bits - 1) : bits == 32 ? word : value;
}

static double from_half(uint64_t half)
{
    const int exponent = (int)(half >> 10 & 31), fraction = (int)(half & 1023);
    const double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);
    return half & 0x8000 ? -size : size;
}

static uint64_t to_half(double x)
{
    const uint64_t sign = signbit(x) ? 0x8000 : 0;
    if (isnan(x))
        return 0x7fff;
    if (fabs(x) >= 65520)
        return sign | 0x7c00;
    const int binade = fabs(x) < 0x1p-14 ? 0 : ilogb(x) + 14;
    return sign | (uint64_t)(1024 * binade + (int)nearbyint(ldexp(fabs(x), 24 - binade)));
}

/* A lone NaN is dropped, and -0 is less than +0. */
static double extreme(double x, double y, bool least)
{
    if (isnan(x) || isnan(y))
        return isnan(x) ? y : x;
    return (x < y || (x == y && signbit(x))) == least ? x : y;
}

static uint64_t compute_real(const instruction *in, uint64_t a, uint64_t b)
{
    const double x = to_real(a, in->bits), y = to_real(b, in->bits);
    switch (in->code) {
    case ADD:
        return from_real(x + y, in->bits);
    case MUL:
        return from_real(x * y, in->bits);
    case MIN:
    case MAX:
        return from_real(extreme(x, y, in->code == MIN), in->bits);
    case RECIPROCAL:
        return from_real(1 / x, in->bits);
    case F16_TO_F32:
        return from_real(from_half(a), 32);
    case F32_TO_F16:
        return to_half(x);
    case LT:
        return x < y;
    case UNORDERED:
        return isnan(x) || isnan(y);
    default:
        abort();
    }
}

/* A comparison is ANDed with `c`, which is true if it was not written. */
static uint64_t compute_integer(const instruction *in, uint64_t a, uint64_t b, uint64_t c,
                                uint64_t d)
{
    const uint64_t mask = low_bits(in->bits), sign = in->kind == 's' ? mask ^ mask >> 1 : 0;
    switch (in->code) {
    case PACK:
        return a | b << 32;
    case ADD:
        return (a + b) & mask;
    case SUB:
        return (a - b) & mask;
    case MUL:
        return a * b & mask;
    case MUL_WIDE:
        return a * b;
    case MIN:
        return a < b ? a : b;
    case MAX:
        return a < b ? b : a;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case XOR:
        return a ^ b;
    case SHL:
        return b < in->bits ? a << b & mask : 0;
    case SHR:
        return b < in->bits ? a >> b : 0;
    case FUNNEL:
        return (a | b << 32) >> c % 32 & mask;
    case EXTRACT:
        return b < in->bits ? a >> b & low_bits(c) : 0;
    case INSERT:
        return c < in->bits ? (b ^ ((b ^ a << c) & low_bits(d) << c)) & mask : b;
    case INTEGER_TO_F32:
        return from_real((double)a, 32);
    case INTEGER_TO_F64:
        return from_real((double)a, 64);
    case TO_U16:
        return a & 0xffff;
    case EQ:
        return a == b && c;
    case NE:
        return a != b && c;
    case LT:
        return (a ^ sign) < (b ^ sign) && c;
    case LE:
        return (a ^ sign) <= (b ^ sign) && c;
    case GT:
        return (a ^ sign) > (b ^ sign) && c;
    case GE:
        return (a ^ sign) >= (b ^ sign) && c;
    default:
        abort();
    }
}

static CUresult fault(CUresult result, const launch *l, const instruction *in, uint64_t address,
                      const char *problem)
{
    return refuse(result, "%s, line %d: %#llx is %s", l->kernel->name, in->line,
                  (unsigned long long)address, problem);
}

/* Does a load or a store, of parameters or of memory. */
static CUresult transfer(launch *l, const instruction *in, uint64_t *slots)
{
    const uint64_t address = slots[in->slots[4]] + in->offset;
    const size_t size = in->bits / 8, bytes = size * in->width;
    span s;
    if (address % bytes)
        return fault(CUDA_ERROR_MISALIGNED_ADDRESS, l, in, address, "misaligned");
    if (in->code == LOAD_PARAMETER) {
        if (address > l->kernel->parameter_bytes || bytes > l->kernel->parameter_bytes - address)
            return fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, in, address, "past the parameters");
        s.data = l->parameters + address;
    } else {
        if (!find_span(address, bytes, &s))
            return fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, in, address, "out of bounds");
        if (s.kind == PAGEABLE)
            return fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, in, address, "pageable or freed");
        if (s.kind == DEVICE && s.context != l->kernel->context)
            return fault(CUDA_ERROR_ILLEGAL_ADDRESS, l, in, address, "of another context");
        gcoll_standin.accesses[bytes]++;
        gcoll_standin.bus_bytes += s.kind == PINNED ? bytes : 0;
    }
    for (size_t i = 0; i < in->width; i++) {
        uint64_t *slot = &slots[in->slots[i]];
        if (in->code == STORE) {
            memcpy(s.data + i * size, slot, size);
        } else {
            *slot = 0;
            memcpy(slot, s.data + i * size, size);
        }
    }
    return CUDA_SUCCESS;
}

/* The slots are on this stack, so a race detector has nothing to find in them. */
__attribute__((no_sanitize("thread"))) static CUresult run_thread(launch *l, unsigned block,
                                                                  unsigned thread)
{
    const struct CUfunc_st *k = l->kernel;
    uint64_t slots[MOST_SLOTS];
    memcpy(slots, k->slots, k->slot_count * sizeof *slots);
    slots[SLOT_THREAD] = thread;
    slots[SLOT_THREADS] = l->threads;
    slots[SLOT_BLOCK] = block;
    slots[SLOT_BLOCKS] = l->blocks;
    for (size_t next = 0; next < k->length;) {
        const instruction *in = &k->code[next++];
        if (!slots[in->guard] != in->negated)
            continue;
        uint64_t *result = &slots[in->slots[0]];
        const uint64_t a = slots[in->slots[1]], b = slots[in->slots[2]], c = slots[in->slots[3]];
        switch (in->code) {
        case RETURN:
            return CUDA_SUCCESS;
        case BRANCH:
            next = in->offset;
            break;
        case LOAD_PARAMETER:
        case LOAD:
        case STORE:
            TRY(transfer(l, in, slots));
            break;
        case MOV:
            *result = a;
            break;
        case SELECT:
            *result = c ? a : b;
            break;
        case UNPACK:
            *result = b & UINT32_MAX;
            slots[in->slots[1]] = b >> 32;
            break;
        default:
            *result = in->kind == 'f' ? compute_real(in, a, b)
                                      : compute_integer(in, a, b, c, slots[in->slots[4]]);
        }
    }
    return CUDA_SUCCESS;
}

/* Last block first, since a kernel may count on no order. */
static CUresult run_grid(launch *l)
{
    const unsigned edge = gcoll_standin.edge_blocks;
    for (unsigned block = l->blocks; block-- > 0;) {
        if (edge && block >= edge && l->blocks - block > edge)
            continue;
        for (unsigned thread = 0; thread < l->threads; thread++)
            TRY(run_thread(l, block, thread));
    }
    return CUDA_SUCCESS;
}

/* A GPU knows nothing of the host's rounding mode or flush-to-zero. */
CUresult execute(void *argument)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const CUresult result = run_grid(argument);
    fesetenv(&callers);
    return result;
}
