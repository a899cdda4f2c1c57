/* What the core takes from the C library. A freestanding build has none of its headers, so there
 * the functions are declared here, for the includer to link; and there is no heap or stderr. */
#ifndef GCOLL_OS_LIBC_H
#define GCOLL_OS_LIBC_H

#include <stdarg.h>
#include <stddef.h>

#ifdef __cplusplus
#define GCOLL_STATIC_ASSERT_ static_assert
#else
#define GCOLL_STATIC_ASSERT_ _Static_assert
#endif

#if __STDC_HOSTED__

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GCOLL_IF_HOSTED_(value, otherwise) (value)

#else

#ifdef __cplusplus
extern "C" {
#endif

void *memcpy(void *to, const void *from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *to, int value, size_t bytes);
int memcmp(const void *a, const void *b, size_t bytes);
size_t strlen(const char *text);
char *strchr(const char *text, int character);
int strcmp(const char *a, const char *b);
int snprintf(char *to, size_t room, const char *format, ...);
int vsnprintf(char *to, size_t room, const char *format, va_list arguments);
void qsort(void *items, size_t count, size_t bytes, int (*compare)(const void *, const void *));

#ifdef __cplusplus
}
#endif

#define GCOLL_IF_HOSTED_(value, otherwise) (otherwise)

#endif

#endif
