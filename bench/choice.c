/* Chooses algorithms. Only this file of a program compiles the catalogue. */
#include "choice.h"

#include <gcoll/algo/catalogue.h>

#include "load.h"

void choice_load(choice *c, const cli *program, const char *file)
{
    int count = 0;
    while (c->own[count])
        count++;
    for (const gcoll_algorithm *const *a = load_algorithms(program, file, c->library); *a; a++) {
        const bool built_in = gcoll_algorithm_find((*a)->collective, (*a)->name);
        if (built_in || gcoll_algorithm_among_(c->own, (*a)->collective, (*a)->name))
            cli_refuse(program, "%s: %s already has %s algorithm called '%s'", file,
                       gcoll_collective_name((*a)->collective),
                       built_in ? "a built-in" : "a loaded", (*a)->name);
        const gcoll_algorithm *watched = watch_algorithm(*a);
        if (!watched)
            cli_refuse(program, "%s: at most %d algorithms can be loaded", file, WATCH_MOST);
        c->files[count] = file;
        c->own[count++] = watched;
    }
}

void choice_refuse_bare_file(const cli *program, const char *argument)
{
    if (argument && load_takes(argument))
        cli_refuse(program, "to use the algorithms in %s, say --load %s", argument, argument);
}

bool choice_flag(choice *c, const cli *program, int flag)
{
    if (flag == 'c')
        c->collective = gcoll_collective_name(cli_collective(program, "--collective", optarg));
    if (flag == 'a')
        c->names = optarg;
    if (flag == CHOICE_LOAD)
        choice_load(c, program, optarg);
    return flag == 'c' || flag == 'a' || flag == CHOICE_LOAD;
}

unsigned choice_own_collectives(const choice *c)
{
    unsigned set = 0;
    for (const gcoll_algorithm *const *a = c->own; *a; a++)
        set |= 1u << (*a)->collective;
    return set;
}

static int position(const char *const *names, int count, const char *name)
{
    int i = 0;
    while (i < count && strcmp(names[i], name) != 0)
        i++;
    return i;
}

/* Adds those of a list that are for one collective. */
static int add(choice *c, int count, const gcoll_algorithm *const *list, int collective)
{
    for (; *list; list++)
        if ((int)(*list)->collective == collective)
            c->chosen[count++] = *list;
    return count;
}

/* Drops all but those that -a names. */
static void keep_named(choice *c, const cli *program)
{
    const char *names[CHOICE_MOST];
    bool named[CHOICE_MOST] = {false};
    int count = 0, kept = 0;
    for (const gcoll_algorithm *const *a = c->chosen; *a; a++)
        if (position(names, count, (*a)->name) == count)
            names[count++] = (*a)->name;
    for (char *list = c->names; list;)
        named[cli_choice(program, "--algorithm", strsep(&list, ","), names, count)] = true;
    for (const gcoll_algorithm *const *a = c->chosen; *a; a++)
        if (named[position(names, count, (*a)->name)])
            c->chosen[kept++] = *a;
    c->chosen[kept] = NULL;
}

const gcoll_algorithm *const *choice_among(choice *c, const cli *program, unsigned collectives)
{
    int count = 0;
    for (int collective = 0; collective < GCOLL_REDUCE_LOCAL; collective++) {
        if (!(collectives >> collective & 1))
            continue;
        if (c->names || !*c->own)
            count = add(c, count, gcoll_algorithms(), collective);
        count = add(c, count, c->own, collective);
    }
    c->chosen[count] = NULL;
    if (!count)
        cli_refuse(program, "there is no %salgorithm for that collective",
                   *c->own ? "loaded " : "");
    if (c->names && strcmp(c->names, "all") != 0)
        keep_named(c, program);
    return c->chosen;
}

const gcoll_algorithm *const *choice_end(choice *c, const cli *program)
{
    if (c->collective)
        return choice_among(c, program, 1u << cli_collective(program, "-c", c->collective));
    return choice_among(c, program, *c->own ? choice_own_collectives(c) : ~0u);
}
