/* A profile's file: its name, and when it is written. No failure here fails a call. */
#ifndef GCOLL_PROFILE_SAVE_H
#define GCOLL_PROFILE_SAVE_H

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "../os/ancestors.h"
#include "../os/time.h"
#include "json.h"

/* Goes on with the path. One that fills its room is too long to open. */
static inline void gcoll_extend_path_(gcoll_recorder_ *r, const char *text, size_t length)
{
    const size_t used = strlen(r->path);
    snprintf(r->path + used, sizeof r->path - used, "%.*s", (int)length, text);
}

/* Goes on with part of the setting. Gives whether that tells the ranks apart. */
__attribute__((cold)) static inline bool gcoll_expand_path_(gcoll_recorder_ *r, const char *from,
                                                            const char *end)
{
    bool apart = false;
    for (; from < end; from++) {
        const bool escape = *from == '%' && from + 1 < end && strchr("rhp%", from[1]);
        const int letter = escape ? *++from : 0;
        char number[24];
        snprintf(number, sizeof number, "%ld", letter == 'r' ? r->rank : r->process);
        const char *text = letter == 'h' ? r->host : letter == 'r' || letter == 'p' ? number : from;
        gcoll_extend_path_(r, text, text == from ? 1 : strlen(text));
        apart = apart || text == number;
    }
    return apart;
}

/* A pipe could make the process wait for ever, or end it, and its own output must not be wiped. */
__attribute__((cold)) static inline bool gcoll_is_stream_(const struct stat *file)
{
    bool stream = S_ISFIFO(file->st_mode);
    struct stat own;
    for (int i = STDOUT_FILENO; i <= STDERR_FILENO && S_ISREG(file->st_mode); i++)
        stream =
            stream || (!fstat(i, &own) && own.st_dev == file->st_dev && own.st_ino == file->st_ino);
    return stream;
}

/* The path is absolute, as the program may change its directory. Before its ending come the rank,
 * unless each has a file of its own already, and the number of a copy after the first. */
__attribute__((cold)) static inline void gcoll_name_profile_(gcoll_recorder_ *r, int copy)
{
    const char *form = r->config->profile_file, *end = form + strlen(form);
    const char *slash = strrchr(form, '/'), *dot = strrchr(slash ? slash : form, '.');
    const char *ending = dot && dot != form && dot[-1] != '/' && !strchr(dot, '%') ? dot : end;
    gcoll_error_ extra = {""};
    *r->path = 0;
    if (*form != '/' && getcwd(r->path, sizeof r->path))
        gcoll_extend_path_(r, "/", 1);
    struct stat named;
    const bool special =
        !stat(form, &named) && (!S_ISREG(named.st_mode) || gcoll_is_stream_(&named));
    if (!gcoll_expand_path_(r, form, ending) && r->size > 1 && !special)
        gcoll_say_(&extra, "-%d", r->rank);
    if (copy > 1)
        gcoll_say_(&extra, ".%d", copy);
    gcoll_extend_path_(r, extra.text, strlen(extra.text));
    gcoll_extend_path_(r, ending, (size_t)(end - ending));
}

/* Whether the file holds the profile of another of this process's teams. */
__attribute__((cold)) static inline bool gcoll_is_own_profile_(const gcoll_recorder_ *r)
{
    gcoll_error_ ours, theirs = {""};
    struct stat old;
    FILE *file = !stat(r->path, &old) && S_ISREG(old.st_mode) ? fopen(r->path, "re") : NULL;
    if (!file)
        return false;
    gcoll_say_opening_(&ours, r);
    const bool own =
        fread(theirs.text, strlen(ours.text), 1, file) && !strcmp(ours.text, theirs.text);
    fclose(file);
    return own;
}

/* Gives why it could not, or null. */
__attribute__((cold)) static inline const char *gcoll_write_profile_(const gcoll_recorder_ *r,
                                                                     bool whole)
{
    struct stat old;
    struct rlimit limit;
    if (strlen(r->path) == sizeof r->path - 1)
        return strerror(ENAMETOOLONG);
    if (!stat(r->path, &old) && gcoll_is_stream_(&old))
        return "it is a pipe, or the program's own output";
    gcoll_json_ j = {NULL, getrlimit(RLIMIT_FSIZE, &limit) ? UINT64_MAX : limit.rlim_cur, 0};
    if (!(j.file = fopen(r->path, "we")))
        return strerror(errno);
    gcoll_put_profile_(&j, r, whole);
    if (fclose(j.file) && !j.error)
        j.error = errno;
    return j.error ? strerror(j.error) : NULL;
}

/* A forked child leaves the file to its parent. */
__attribute__((cold)) static inline gcoll_status gcoll_recorder_save_(void *context, bool last)
{
    gcoll_recorder_ *r = (gcoll_recorder_ *)context;
    const char *fault = getpid() == r->process ? gcoll_write_profile_(r, last) : NULL;
    if (fault)
        gcoll_log_at_(r->config, GCOLL_LOG_WARN, "cannot write rank %d's profile to %.250s: %s",
                      r->rank, r->path, fault);
    if (last)
        gcoll_recorder_free_(r);
    return fault ? GCOLL_ERR_SYSTEM : GCOLL_OK;
}

/* Begins a profile. An empty one is written at once, so that a bad path shows before a long job has
 * run and no earlier job's file passes for this one's. */
__attribute__((cold)) static inline void gcoll_record_(const gcoll_config *c, int rank, int size,
                                                       gcoll_observer_ *observer)
{
    gcoll_recorder_ *r = gcoll_recorder_make_(c);
    struct utsname machine;
    struct timespec day;
    if (!r) {
        gcoll_log_at_(c, GCOLL_LOG_WARN,
                      "keeping no profile, for want of memory; lower %sPROFILE_BYTES", c->prefix);
        return;
    }
    r->rank = rank;
    r->size = size;
    r->process = getpid();
    r->born = gcoll_read_ancestor_(r->process).started;
    snprintf(r->host, sizeof r->host, "%s", uname(&machine) ? "" : machine.nodename);
    timespec_get(&day, TIME_UTC);
    const uint64_t now = gcoll_config_now_(c);
    r->epoch_us = day.tv_sec * 1000000 + day.tv_nsec / 1000 - (int64_t)(now / 1000);
    for (int copy = 1; copy == 1 || gcoll_is_own_profile_(r); copy++)
        gcoll_name_profile_(r, copy);
    const gcoll_observer_ recording = {gcoll_recorder_note_, gcoll_recorder_save_, r,
                                       r->capacity > 0};
    *observer = recording;
    gcoll_recorder_save_(r, false);
}

#endif
