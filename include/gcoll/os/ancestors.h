/* What /proc shows of the processes that led to this one. */
#ifndef GCOLL_OS_ANCESTORS_H
#define GCOLL_OS_ANCESTORS_H

#include "../util.h"

typedef struct gcoll_ancestor_ {
    long pid, parent;
    uint64_t started; /* Tells it from an earlier process with its pid. */
    char name[16];
} gcoll_ancestor_;

static inline FILE *gcoll_open_proc_(long pid, const char *file)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%ld/%s", pid, file);
    return fopen(path, "re");
}

/* As much of a process's file as fits, as a string. It is empty if the file cannot be read. */
static inline void gcoll_read_proc_(long pid, const char *name, char *text, size_t bytes)
{
    FILE *file = gcoll_open_proc_(pid, name);
    text[file ? fread(text, 1, bytes - 1, file) : 0] = 0;
    if (file)
        fclose(file);
}

/* What cannot be read is zero. */
static inline gcoll_ancestor_ gcoll_read_ancestor_(long pid)
{
    gcoll_ancestor_ ancestor = {pid, 0, 0, ""};
    char line[1024];
    gcoll_read_proc_(pid, "stat", line, sizeof line);
    const char *name = strchr(line, '('), *at = strrchr(line, ')'); /* A name may hold anything. */
    if (!name || !at)
        return ancestor;
    snprintf(ancestor.name, sizeof ancestor.name, "%.*s", (int)(at - name - 1), name + 1);
    for (int field = 3; (at = strchr(at + 1, ' ')) != NULL; field++) { /* As in proc(5). */
        if (field == 4)
            ancestor.parent = strtol(at, NULL, 10);
        if (field == 22)
            ancestor.started = strtoull(at, NULL, 10);
    }
    return ancestor;
}

/* Whether a process began with this value of a variable. False if it keeps that to itself. */
static inline bool gcoll_began_with_(long pid, const char *name, const char *value)
{
    char entry[256];
    snprintf(entry, sizeof entry, "%s=%s", name, value);
    const size_t length = gcoll_min_(strlen(entry) + 1, sizeof entry - 1), unlike = SIZE_MAX;
    size_t matched = 0;
    FILE *file = gcoll_open_proc_(pid, "environ");
    if (!file)
        return false;
    for (int c; matched != length && (c = getc(file)) != EOF;) {
        if (matched != unlike && c == (unsigned char)entry[matched])
            matched++;
        else
            matched = c ? unlike : 0;
    }
    fclose(file);
    return matched == length;
}

/* Whether a process or an ancestor of it shows in ps with a title that begins so. */
static inline bool gcoll_descends_from_(long pid, const char *title)
{
    for (; pid; pid = gcoll_read_ancestor_(pid).parent) {
        char line[64];
        gcoll_read_proc_(pid, "cmdline", line, sizeof line);
        if (!strncmp(line, title, strlen(title)))
            return true;
    }
    return false;
}

#endif
