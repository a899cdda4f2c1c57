/* Environments written as text. */
#ifndef GCOLL_TESTS_LAUNCH_SETTINGS_H
#define GCOLL_TESTS_LAUNCH_SETTINGS_H

#include <stdarg.h>

#include "support/cluster.h"

/* Sets the variables of "A=1;B=2". */
__attribute__((format(printf, 1, 2))) static inline void set_variables(const char *format, ...)
{
    char text[1024], *rest = text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *value; (value = strsep(&rest, ";")) && *value;) {
        const char *name = strsep(&value, "=");
        setenv(name, value, 1);
    }
}

#endif
