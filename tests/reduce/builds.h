/* gcoll_host_reducer_, from translation units with different flags. */
#ifndef GCOLL_TESTS_REDUCE_BUILDS_H
#define GCOLL_TESTS_REDUCE_BUILDS_H

#include <gcoll/reduce/cpu.h>
#include <gcoll/reduce/pass.h>

gcoll_host_reduce_ build_plain(gcoll_isa_ isa);
gcoll_host_reduce_ build_fast_math(gcoll_isa_ isa);
gcoll_host_reduce_ build_finite_math(gcoll_isa_ isa);
gcoll_host_reduce_ build_unoptimized(gcoll_isa_ isa);

/* The template at AVX-512's width, in instructions that every processor has. */
void reduce_wide(const gcoll_pass_ *pass);

#endif
