/* Command lines, for all the programs. A bad one is named, and ends the program with status 2. */
#ifndef CLI_H
#define CLI_H

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <gcoll/settings/numbers.h>

typedef struct cli {
    const char *program;
    const char *usage;
    const char *letters;          /* For getopt; starts with "+:h" or ":h". */
    const struct option *options; /* Includes {"help", no_argument, NULL, 'h'}. */
} cli;

__attribute__((format(printf, 2, 3), noreturn)) static inline void
cli_refuse(const cli *c, const char *format, ...)
{
    char text[1200];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s: %s (see --help)\n", c->program, text);
    exit(2);
}

/* The next flag, with its value in optarg; -1 after the last. Answers --help itself. */
static inline int cli_next(const cli *c, int argc, char **argv)
{
    const int before = optind;
    const int flag = getopt_long(argc, argv, c->letters, c->options, NULL);
    if (flag == 'h') {
        fputs(c->usage, stdout);
        exit(0);
    }
    if (flag == ':')
        cli_refuse(c, "%s needs a value", argv[optind - 1]);
    if (flag == '?' && optind > before && !strncmp(argv[optind - 1], "--", 2))
        cli_refuse(c, "unknown flag %s", argv[optind - 1]);
    if (flag == '?')
        cli_refuse(c, "unknown flag -%c", optopt);
    return flag;
}

/* Refuses whatever follows the flags. */
static inline void cli_end(const cli *c, int argc, char **argv)
{
    if (optind < argc)
        cli_refuse(c, "unexpected argument '%s'", argv[optind]);
}

/* A whole number in a range. It may have a unit, as a size in the settings may. */
static inline size_t cli_number(const cli *c, const char *flag, const char *text, size_t least,
                                size_t most)
{
    size_t number = 0;
    if (!gcoll_parse_size_(gcoll_text_of_(text), &number) || number < least || number > most)
        cli_refuse(c, "%s takes a whole number from %zu to %zu, not '%s'", flag, least, most, text);
    return number;
}

/* The value of --nodes, which has each rank's. Gives how many ranks there are. */
static inline int cli_nodes(const cli *c, char *list, int *nodes, int most)
{
    int count = 0;
    while (list) {
        const char *text = strsep(&list, ",");
        char *end;
        const long long node = strtoll(text, &end, 10);
        if (count == most)
            cli_refuse(c, "--nodes takes at most %d ranks", most);
        if (end == text || *end || node < INT32_MIN || node > INT32_MAX)
            cli_refuse(c, "--nodes takes a 32-bit integer for each rank, not '%s'", text);
        nodes[count++] = (int)node;
    }
    return count;
}

/* The position of `text` among `count` names. */
static inline int cli_choice(const cli *c, const char *flag, const char *text,
                             const char *const *names, int count)
{
    char list[1000] = "";
    for (int i = 0; i < count; i++) {
        if (!strcmp(text, names[i]))
            return i;
        const size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", names[i]);
    }
    cli_refuse(c, "%s takes one of %s, not '%s'", flag, list, text);
}

static inline gcoll_type cli_type(const cli *c, const char *flag, const char *text)
{
    const char *names[GCOLL_TYPE_COUNT];
    for (int i = 0; i < GCOLL_TYPE_COUNT; i++)
        names[i] = gcoll_type_name((gcoll_type)i);
    return (gcoll_type)cli_choice(c, flag, text, names, GCOLL_TYPE_COUNT);
}

/* One of the collectives that have algorithms. */
static inline gcoll_collective cli_collective(const cli *c, const char *flag, const char *text)
{
    const char *names[GCOLL_REDUCE_LOCAL];
    for (int i = 0; i < GCOLL_REDUCE_LOCAL; i++)
        names[i] = gcoll_collective_name((gcoll_collective)i);
    return (gcoll_collective)cli_choice(c, flag, text, names, GCOLL_REDUCE_LOCAL);
}

#endif
