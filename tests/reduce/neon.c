/* The checks for AArch64, as a program that needs only the C library. */
#include "builds.h"
#include "checks.h"

int main(void)
{
    const subject subjects[] = {{"neon", build_plain(GCOLL_ISA_NEON_)},
                                {"scalar", build_plain(GCOLL_ISA_SCALAR_)},
                                {"neon with fast math", build_fast_math(GCOLL_ISA_NEON_)},
                                {"scalar with fast math", build_fast_math(GCOLL_ISA_SCALAR_)},
                                {NULL, NULL}};
    return subjects[0].reduce && check_all(subjects) ? EXIT_SUCCESS : EXIT_FAILURE;
}
