/* What the parts of the MPI program share. It runs under libgcoll-mpi.so, and knows only MPI. */
#ifndef SUITE_H
#define SUITE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include <mpi.h>

enum { MOST_RANKS = 8 };

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

extern int rank, size;

/* What the layer's report must say. */
extern atomic_int served, passed_on;

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);

#define CHECK(condition) ((condition) ? (void)0 : fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define SERVED(call) ((void)served++, CHECK((call) == MPI_SUCCESS))
#define PASSED_ON(call) ((void)passed_on++, CHECK((call) == MPI_SUCCESS))

/* Memory on the GPU. The first call makes a context. */
char *device_allocate(size_t bytes);
void device_copy(void *to, const void *from, size_t bytes);

void compare_on_host(void);
void compare_on_device(void);
void check_communicators(void);
void check_odd_calls(void);
void check_errors(void);

#endif
