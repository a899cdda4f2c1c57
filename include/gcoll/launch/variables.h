/* Numbers, words and hosts from environment variables, as people and launchers write them. */
#ifndef GCOLL_LAUNCH_VARIABLES_H
#define GCOLL_LAUNCH_VARIABLES_H

#include "../util.h"

enum { GCOLL_VALUE_BYTES_ = 288 }; /* Holds any host name, with a port. */

/* Copies a variable, whose name may be null, without the space around it. False if it is empty. */
static inline bool gcoll_read_text_(const char *name, char text[GCOLL_VALUE_BYTES_])
{
    const char *value = name ? getenv(name) : NULL, *space = " \t\r\n";
    snprintf(text, GCOLL_VALUE_BYTES_, "%s", value ? value + strspn(value, space) : "");
    for (size_t end = strlen(text); end && strchr(space, text[end - 1]);)
        text[--end] = 0;
    return *text;
}

/* A whole number from 0 to `most`, or else -1. */
static inline int gcoll_parse_number_(const char *text, int most)
{
    char *end = NULL;
    const long value = strtol(text, &end, 10);
    return end == text || *end || value < 0 || value > most ? -1 : (int)value;
}

/* A variable as a whole number, or else -1. */
static inline int gcoll_peek_number_(const char *name)
{
    char text[GCOLL_VALUE_BYTES_];
    gcoll_read_text_(name, text);
    return gcoll_parse_number_(text, INT32_MAX);
}

static inline gcoll_status gcoll_read_number_(const char *name, int least, int most,
                                              gcoll_error_ *error, int *number)
{
    const char *text = getenv(name);
    const int value = gcoll_peek_number_(name);
    if (value < least || value > most)
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                           "%s must be a whole number from %d to %d, and is '%.40s'", name, least,
                           most, text ? text : "");
    *number = value;
    return GCOLL_OK;
}

/* Takes the brackets off an IPv6 address. False if it had none. */
static inline bool gcoll_unbracket_(char *host)
{
    const size_t length = strlen(host);
    if (length < 2 || host[0] != '[' || host[length - 1] != ']')
        return false;
    memmove(host, host + 1, length - 2);
    host[length - 2] = 0;
    return true;
}

/* Cuts "host:port" down to its host, and gives the port, or -1 if the text is something else. */
static inline int gcoll_split_port_(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon)
        return -1;
    *colon = 0;
    const char *barred = gcoll_unbracket_(text) ? " /[]" : " /[]:";
    return *text && !strpbrk(text, barred) ? gcoll_parse_number_(colon + 1, 65535) : -1;
}

/* Cuts a list in Slurm's form down to its first host: "r[2-3]n[07,09],x" to "r2n07". */
static inline void gcoll_first_host_(char *list)
{
    char *to = list;
    for (const char *from = list; *from && *from != ',';) {
        if (*from != '[') {
            *to++ = *from++;
            continue;
        }
        const size_t digits = strcspn(++from, "-,]"), whole = strcspn(from, "]");
        memmove(to, from, digits);
        to += digits;
        from += whole + (from[whole] != 0);
    }
    *to = 0;
}

#endif
