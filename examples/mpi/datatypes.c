#include "datatypes.h"

enum {
    SUMS = 1 << GCOLL_SUM,
    ARITHMETIC = SUMS | 1 << GCOLL_PROD | 1 << GCOLL_MIN | 1 << GCOLL_MAX,
    BITWISE = 1 << GCOLL_BAND | 1 << GCOLL_BOR | 1 << GCOLL_BXOR,
    LOGICAL = 1 << GCOLL_LAND | 1 << GCOLL_LOR | 1 << GCOLL_LXOR,
    LOCATING = 1 << GCOLL_MINLOC | 1 << GCOLL_MAXLOC
};

typedef enum family { SIGNED, UNSIGNED, FLOATING } family;

basic datatypes_table[SLOTS];

static layout measure(MPI_Datatype type)
{
    layout l = {0};
    MPI_Count lowest = 0;
    PMPI_Type_size_x(type, &l.size);
    PMPI_Type_get_extent_x(type, &lowest, &l.extent);
    l.dense = !lowest && l.size == l.extent;
    return l;
}

static gcoll_type element_of(family f, MPI_Count bytes)
{
    static const gcoll_type types[][4] = {{GCOLL_I8, GCOLL_I16, GCOLL_I32, GCOLL_I64},
                                          {GCOLL_U8, GCOLL_U16, GCOLL_U32, GCOLL_U64},
                                          {GCOLL_F32, GCOLL_F32, GCOLL_F32, GCOLL_F64}};
    for (int i = 0; i < 4; i++)
        if ((MPI_Count)gcoll_type_size(types[f][i]) == bytes)
            return types[f][i];
    return GCOLL_TYPE_COUNT;
}

/* Sizes come from MPI, since Fortran's depend on how that was built, and may be missing. */
static void enter(const MPI_Datatype *types, size_t count, family f, unsigned ops)
{
    for (size_t i = 0; i < count; i++) {
        if (types[i] == MPI_DATATYPE_NULL)
            continue;
        const layout l = measure(types[i]);
        const MPI_Count elements = ops == SUMS ? 2 : 1, index = ops == LOCATING ? sizeof(int) : 0;
        const gcoll_type type = element_of(f, l.size / elements - index);
        if (type != GCOLL_TYPE_COUNT)
            *datatypes_slot(types[i]) = (basic){types[i], l, type, ops, (size_t)elements};
    }
}

#define ENTER(f, ops, ...)                                                                         \
    enter((const MPI_Datatype[]){__VA_ARGS__},                                                     \
          sizeof(const MPI_Datatype[]){__VA_ARGS__} / sizeof(MPI_Datatype), f, ops)

/* The groups of the standard's "Predefined Reduction Operations". */
void datatypes_prepare(void)
{
    ENTER(SIGNED, ARITHMETIC | BITWISE | LOGICAL, MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG,
          MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T);
    ENTER(UNSIGNED, ARITHMETIC | BITWISE | LOGICAL, MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT,
          MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T,
          MPI_UINT32_T, MPI_UINT64_T);
    ENTER(SIGNED, ARITHMETIC | BITWISE, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_INTEGER);
    ENTER(FLOATING, ARITHMETIC, MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION);
    ENTER(FLOATING, SUMS, MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX,
          MPI_CXX_DOUBLE_COMPLEX, MPI_COMPLEX, MPI_DOUBLE_COMPLEX);
    ENTER(UNSIGNED, LOGICAL, MPI_C_BOOL, MPI_CXX_BOOL);
    ENTER(UNSIGNED, BITWISE, MPI_BYTE);
    ENTER(UNSIGNED, 0, MPI_CHAR, MPI_PACKED);
    ENTER(SIGNED, LOCATING, MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT);
    ENTER(FLOATING, LOCATING, MPI_FLOAT_INT, MPI_DOUBLE_INT);
#if defined MPI_INTEGER4 && defined MPI_INTEGER8 && defined MPI_REAL4 && defined MPI_REAL8
    ENTER(SIGNED, ARITHMETIC | BITWISE, MPI_INTEGER4, MPI_INTEGER8);
    ENTER(FLOATING, ARITHMETIC, MPI_REAL4, MPI_REAL8);
#endif
}

/* How a datatype was made. MPI_UNDEFINED if that took large counts. */
static int combiner_of(MPI_Datatype type)
{
    int combiner = MPI_UNDEFINED;
#if MPI_VERSION >= 4
    MPI_Count integers, addresses, counts = 0, types;
    PMPI_Type_get_envelope_c(type, &integers, &addresses, &counts, &types, &combiner);
    return counts ? MPI_UNDEFINED : combiner;
#else
    int integers, addresses, types;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &combiner);
    return combiner;
#endif
}

static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX || combiner == MPI_COMBINER_F90_INTEGER;
}

/* A datatype without gaps may still be a permutation. Repeats of a predefined one are not. */
static bool is_in_order(MPI_Datatype type)
{
    const int combiner = combiner_of(type);
    if (combiner != MPI_COMBINER_DUP && combiner != MPI_COMBINER_CONTIGUOUS)
        return is_predefined(combiner);
    int count;
    MPI_Aint none;
    MPI_Datatype inner;
    PMPI_Type_get_contents(type, combiner == MPI_COMBINER_CONTIGUOUS, 0, 1, &count, &none, &inner);
    const bool ordered = is_in_order(inner);
    if (!is_predefined(combiner_of(inner)))
        PMPI_Type_free(&inner);
    return ordered;
}

layout datatypes_measure(MPI_Datatype type, MPI_Comm quiet)
{
    if (PMPI_Send(&type, 1, type, MPI_PROC_NULL, 0, quiet) != MPI_SUCCESS) /* It only checks. */
        return (layout){.size = -1};
    layout l = measure(type);
    l.dense = l.dense && is_in_order(type);
    return l;
}
