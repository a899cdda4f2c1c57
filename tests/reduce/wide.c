/* Vectors of 64 bytes with no target: tests the logic of the AVX-512 kernels on any processor. */
#include <gcoll/reduce/host.h>

#include "builds.h"

#define GCOLL_OWN_(name) wide_##name
#define GCOLL_WIDTH_ 64
#define GCOLL_TARGET_
#define GCOLL_REGISTER_ "m"
#define GCOLL_TAIL_ gcoll_scalar_kernel_
#include <gcoll/reduce/kernels.h>

void reduce_wide(const gcoll_pass_ *pass)
{
    wide_reduce(pass);
}
