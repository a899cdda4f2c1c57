/* What the benchmarks share: a clock, medians, and memory that must be had. */
#ifndef TIMING_H
#define TIMING_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gcoll/os/time.h>

static inline double timing_now(void)
{
    return (double)gcoll_now_() * 1e-9;
}

static inline int timing_compare(const void *a, const void *b)
{
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

/* Sorts the values. */
static inline double timing_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, timing_compare);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

/* Page-aligned, with its pages touched. */
static inline void *timing_buffer(size_t bytes)
{
    void *buffer = aligned_alloc(4096, (bytes / 4096 + 1) * 4096);
    if (!buffer) {
        fprintf(stderr, "no memory for a buffer of %zu bytes\n", bytes);
        exit(1);
    }
    return memset(buffer, 1, bytes);
}

#endif
