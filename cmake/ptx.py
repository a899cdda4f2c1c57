"""Generates include/gcoll/cuda/ptx.h, the GPU's reduction kernels.

A thread owns one unit: 16 aligned bytes of the output. It loads that unit of each operand, widens
its elements into accumulators, folds them in order, narrows them and stores the unit.

The PTX has no functions, since ptxas does not inline them and a call waits for the loads before it.
Instead, text that recurs is a named piece, written $name here, which the header holds once.
"""

import argparse
import re
import struct
import sys
from dataclasses import dataclass
from pathlib import Path

VERSION, TARGET = "6.3", "sm_70"
THREADS = 256
OPERANDS = 64  # GCOLL_DEVICE_OPERANDS_
OPS = {"SUM": 0, "PROD": 1, "MIN": 2, "MAX": 3, "BAND": 5, "BOR": 6, "BXOR": 7}  # gcoll_op
NAN = {32: "0x7fffffff", 64: "0x7fffffffffffffff"}


@dataclass(frozen=True)
class Element:
    """A type. For a narrow float, `decode` turns the register v into an f32, and `encode` back."""

    name: str
    bits: int
    decode: str = ""
    encode: str = ""

    @property
    def is_float(self) -> bool:
        return not self.name.startswith("u")

    @property
    def width(self) -> int:
        """Bits in an accumulator."""
        return max(self.bits, 32)

    @property
    def accumulator(self) -> str:
        return f"{'f' if self.is_float else 'u'}{self.width}"

    @property
    def lanes(self) -> int:
        """Elements in a unit."""
        return 128 // self.bits


def f32(value: float) -> str:
    return "0f" + struct.pack(">f", value).hex()


def to_f8(mantissa: int, bias: int, overflow: int) -> str:
    dropped = 23 - mantissa
    return f"""
        and.b32 size, v, 0x7fffffff;
        // Change the exponent's bias, and round to nearest even.
        bfe.u32 code, size, {dropped}, 1;
        add.u32 code, code, size;
        sub.u32 code, code, {((127 - bias) << 23) - (1 << (dropped - 1)) + 1:#x};
        shr.u32 code, code, {dropped};
        // To round a subnormal, add a number whose last place is the smallest one.
        setp.lt.f32 p, size, {f32(2.0 ** (1 - bias))};
        add.rn.f32 size, size, {f32(2.0 ** (1 - bias + dropped))};
        @p and.b32 code, size, 0xff;
        min.u32 code, code, {overflow:#x};
        setp.nan.f32 p, v, v;
        selp.b32 code, 0x7f, code, p;
        shr.u32 v, v, 31;
        bfi.b32 v, v, code, 7, 1;"""


FROM_F16 = """
    cvt.u16.u32 half, v;
    cvt.f32.f16 v, half;"""
TO_F16 = """
    cvt.rn.f16.f32 half, v;
    cvt.u32.u16 v, half;"""
TO_BF16 = """
    setp.nan.f32 p, v, v;
    shr.u32 code, v, 16;
    and.b32 code, code, 1;
    add.u32 v, v, code;
    add.u32 v, v, 0x7fff;
    selp.b32 v, 0x7fffffff, v, p;
    shr.u32 v, v, 16;"""
FROM_E4M3 = f"""
    and.b32 size, v, 0x7f;
    setp.eq.u32 p, size, 0x7f;
    shr.u32 v, v, 7;
    shl.b32 size, size, 20;
    bfi.b32 v, v, size, 31, 1;
    mul.rn.f32 v, v, {f32(2.0**120)};
    selp.b32 v, {NAN[32]}, v, p;"""

ELEMENTS = [
    *(Element(f"u{bits}", bits) for bits in (8, 16, 32, 64)),
    Element("f16", 16, FROM_F16, TO_F16),
    Element("bf16", 16, "shl.b32 v, v, 16;", TO_BF16),
    Element("f32", 32),
    Element("f64", 64),
    Element("f8e4m3", 8, FROM_E4M3, to_f8(mantissa=3, bias=7, overflow=0x7F)),
    Element("f8e5m2", 8, "shl.b32 v, v, 8;" + FROM_F16, to_f8(mantissa=2, bias=15, overflow=0x7C)),
]

BEGIN = f"""
    (.param .u64 p_out, .param .u64 p_bytes, .param .u32 p_op, .param .u32 p_operands,
    .param .u32 p_ranks, .param .u64 p_scaled, .param .u64 p_flip, .param .u64 p_limit,
    .param .u64 p_in[{OPERANDS}])
    {{
    .reg .b64 out, bytes, list, offset, address, at, low, scaled;
    .reg .b32 op, left, block, thread, ranks, x<4>, y<4>, byte, steps, size, code;
    .reg .b16 half;
    .reg .pred p, whole;
    ld.param.u64 out, [p_out];
    ld.param.u64 bytes, [p_bytes];
    ld.param.u32 op, [p_op];
    ld.param.u32 left, [p_operands];
    mov.u64 list, p_in;
    // The unit's offset in every buffer. The first is negative if `out` is not aligned.
    mov.u32 block, %ctaid.x;
    mov.u32 thread, %tid.x;
    mul.wide.u32 offset, block, {16 * THREADS};
    mul.wide.u32 at, thread, 16;
    add.u64 offset, offset, at;
    and.b64 low, out, 15;
    sub.u64 offset, offset, low;
    setp.ge.s64 p, offset, bytes;
    @p ret;
    add.u64 at, offset, 16;
    setp.le.u64 whole, at, bytes;
    setp.ge.and.s64 whole, offset, 0, whole;"""


def each_byte(label: str, unit: str, body: str) -> str:
    """Runs `body` 16 times, with p set if `address` is in the buffer, shifting `byte` in on top."""
    words = [f"{unit}{i}" for i in range(4)]
    shifts = zip(words, [*words[1:], "byte"], strict=True)
    shift = "\n".join(f"shf.r.wrap.b32 {low}, {low}, {high}, 8;" for low, high in shifts)
    return f"""
        mov.u64 at, offset;
        mov.u32 steps, 16;
        {label}:
        .pragma "nounroll";
        setp.lt.u64 p, at, bytes;
        {body}
        {shift}
        add.u64 address, address, 1;
        add.u64 at, at, 1;
        sub.u32 steps, steps, 1;
        setp.ne.u32 p, steps, 0;
        @p bra {label};"""


def load(label: str, unit: str, pointer: str) -> str:
    """Reads an operand's unit at once, or else by words, or else by bytes."""
    by_words = "\n".join(f"@p ld.global.b32 {unit}{i}, [address+{4 * i}];" for i in range(4))
    clear = " ".join(f"mov.b32 {unit}{i}, 0;" for i in range(4))
    by_byte = "mov.b32 byte, 0;\n@p ld.global.u8 byte, [address];"
    return f"""
        ld.param.u64 address, [{pointer}];
        cvta.to.global.u64 address, address;
        add.u64 address, address, offset;
        and.b64 low, address, 15;
        setp.eq.and.u64 p, low, 0, whole;
        @!p bra {label}_NARROW;
        ld.global.v4.b32 {{{unit}0, {unit}1, {unit}2, {unit}3}}, [address];
        bra {label}_LOADED;
        {label}_NARROW:
        {clear}
        and.b64 low, address, 3;
        setp.eq.and.u64 p, low, 0, whole;
        {by_words}
        @p bra {label}_LOADED;
        {each_byte(f"{label}_BYTE", unit, by_byte)}
        {label}_LOADED:"""


REPEAT = f"""
    FOLDED:
    setp.eq.u32 p, left, 2;
    @p bra NARROW;
    {load("NEXT", "y", "list+16")}
    add.u64 list, list, 8;
    sub.u32 left, left, 1;
    bra FOLD;
    NARROW:"""

STORE_BYTE = "mov.b32 byte, x0;\n@p st.global.u8 [address], byte;"
END = f"""
    cvta.to.global.u64 address, out;
    add.u64 address, address, offset;
    @whole st.global.v4.b32 [address], {{x0, x1, x2, x3}};
    @whole ret;
    {each_byte("STORE_BYTE", "x", STORE_BYTE)}
    ret;
    }}"""


def prepare(e: Element) -> str:
    """Declares the accumulators, and reads what adjusts the operands (see cuda/kernels.h)."""
    t = e.accumulator
    registers = f".reg .b{e.width} v, a<{e.lanes}>, b<{e.lanes}>"
    if not e.is_float:
        return f"""
            {registers}, flip, limit;
            ld.param.{t} flip, [p_flip];
            ld.param.{t} limit, [p_limit];"""
    return f"""
        {registers}, scale, factor;
        ld.param.u64 scaled, [p_scaled];
        ld.param.u32 ranks, [p_ranks];
        mov.{t} scale, 1.0;
        setp.eq.u64 p, scaled, 0;
        @p bra PREPARED;
        cvt.rn.{t}.u32 scale, ranks;
        rcp.rn.{t} scale, scale;
        PREPARED:"""


def field(e: Element, unit: str, lane: int) -> tuple[str, int]:
    """The register, or pair of them, that holds an element, and its first bit there."""
    word, at = divmod(lane * e.bits, 32)
    return f"{{{unit}{word}, {unit}{word + 1}}}" if e.bits == 64 else f"{unit}{word}", at


def widen(e: Element, unit: str, to: str) -> str:
    t, bits = e.accumulator, f"b{e.width}"
    choose_factor = f"""
        and.b64 low, scaled, 1;
        shr.u64 scaled, scaled, 1;
        setp.ne.u64 p, low, 0;
        selp.{t} factor, scale, 1.0, p;"""
    rows = [choose_factor] if e.is_float else []
    for lane in range(e.lanes):
        word, at = field(e, unit, lane)
        row = [f"bfe.u32 v, {word}, {at}, {e.bits};" if e.bits < 32 else f"mov.{bits} v, {word};"]
        row += [f"$decode_{e.name}"] if e.decode else []
        if e.is_float:
            row += [f"mul.rn.{t} {to}{lane}, v, factor;"]
        else:
            row += [f"xor.{bits} v, v, flip;", f"min.{t} {to}{lane}, v, limit;"]
        rows.append(" ".join(row))
    return "\n".join(rows)


def narrow(e: Element) -> str:
    bits = f"b{e.width}"
    rows = []
    for lane in range(e.lanes):
        word, at = field(e, "x", lane)
        row = [f"mov.{bits} v, a{lane};" if e.is_float else f"xor.{bits} v, a{lane}, flip;"]
        row += [f"$encode_{e.name}"] if e.encode else []
        row += [f"bfi.b32 {word}, v, {word}, {at}, {e.bits};" if at else f"mov.{bits} {word}, v;"]
        rows.append(" ".join(row))
    return "\n".join(rows)


def combine(e: Element, op: str, a: str, b: str) -> str:
    t, bits = e.accumulator, f"b{e.width}"
    instruction = {
        "SUM": f"add.rn.{t}" if e.is_float else f"add.{t}",  # .rn forbids fusing.
        "PROD": f"mul.rn.{t}" if e.is_float else f"mul.lo.{t}",
        "MIN": f"min.{t}",
        "MAX": f"max.{t}",
    }.get(op, f"{op[1:].lower()}.{bits}")
    row = f"{instruction} {a}, {a}, {b};"
    if e.is_float and op in ("MIN", "MAX"):  # These instructions drop a lone NaN.
        return f"setp.nan.{t} p, {a}, {b}; {row} selp.{bits} {a}, {NAN[e.width]}, {a}, p;"
    return row


def fold(e: Element) -> str:
    ops = list(OPS)[:4] if e.is_float else list(OPS)
    rows = []
    for op in ops:
        lanes = [combine(e, op, f"a{lane}", f"b{lane}") for lane in range(e.lanes)]
        step = 1 if lanes[0].count(";") > 1 else 3
        body = [" ".join(lanes[i : i + step]) for i in range(0, e.lanes, step)]
        skip = f"setp.ne.u32 p, op, {OPS[op]}; @p bra NOT_{op};"
        rows += body if op == ops[-1] else [skip, *body, "bra FOLDED;", f"NOT_{op}:"]
    return "\n".join(rows)


def kernel(e: Element) -> str:
    return f"""
        .visible .entry gcoll_reduce_{e.name}
        $begin
        {prepare(e)}
        $load_two
        {widen(e, "x", "a")}
        FOLD:
        .pragma "nounroll";
        {widen(e, "y", "b")}
        $fold_{e.lanes}_{e.accumulator}
        $repeat
        {narrow(e)}
        $end"""


PIECES = {
    "begin": BEGIN,
    "load_two": "// Both loads are in flight before either is used."
    + load("FIRST", "x", "p_in")
    + load("SECOND", "y", "p_in+8"),
    "repeat": REPEAT,
    "end": END,
    **{f"fold_{e.lanes}_{e.accumulator}": fold(e) for e in ELEMENTS},
    **{f"decode_{e.name}": e.decode for e in ELEMENTS if e.decode},
    **{f"encode_{e.name}": e.encode for e in ELEMENTS if e.encode},
}


def quote(text: str) -> str:
    """PTX as C strings, a line each, with the names of pieces between commas."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if any(len(run) > 4095 for run in "\n".join(lines).split("$")):
        raise ValueError(f"ISO C allows no string as long as the one with {lines[0]}")
    quoted = "\n".join('        "' + line.replace('"', '\\"') + '\\n"' for line in lines)
    quoted = re.sub(r'"\$(\w+)\\n"', r"\1,", quoted)
    quoted = re.sub(r'"(\n +\w)', r'",\1', quoted)
    return re.sub(r" \$(\w+) ", r'", \1, "', quoted).removesuffix(",")


def header() -> str:
    pieces = [f"    static const char {name}[] =\n{quote(text)};" for name, text in PIECES.items()]
    preamble = f".version {VERSION}\n.target {TARGET}\n.address_size 64"
    module = [f"{quote(text)}," for text in (preamble, *map(kernel, ELEMENTS))]
    paragraphs = "\n\n".join
    return f"""\
/* The GPU's reduction kernels as PTX. Generated from cmake/ptx.py by the target `ptx`. */
#ifndef GCOLL_CUDA_PTX_H
#define GCOLL_CUDA_PTX_H

#include <stddef.h>

#define GCOLL_PTX_VERSION_ "{VERSION}"
#define GCOLL_PTX_TARGET_ "{TARGET}"

enum {{ GCOLL_PTX_THREADS_ = {THREADS} }}; /* In a block. */

/* The strings that make the module when joined, and then null. */
static inline const char *const *gcoll_ptx_pieces_(void)
{{
    /* clang-format off */
{paragraphs(pieces)}

    /* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
    static const char *const pieces[] = {{
{paragraphs(module)}
        NULL}};
    /* NOLINTEND(bugprone-suspicious-missing-comma) */
    /* clang-format on */
    return pieces;
}}

#endif
"""


def main() -> None:
    parser = argparse.ArgumentParser(description="Generates the GPU's reduction kernels.")
    parser.add_argument("--check", action="store_true", help="only fail if the header is stale")
    parser.add_argument("header", type=Path)
    arguments = parser.parse_args()
    if not arguments.check:
        arguments.header.write_text(header(), encoding="ascii")
    elif arguments.header.read_text(encoding="ascii") != header():
        sys.exit(f"{arguments.header} is stale: run `make ptx`")


if __name__ == "__main__":
    main()
