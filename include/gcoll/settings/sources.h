/* Reads the settings from the program, the environment and the file. */
#ifndef GCOLL_SETTINGS_SOURCES_H
#define GCOLL_SETTINGS_SOURCES_H

#include "../profile/save.h"
#include "names.h"
#include "reading.h"

enum { GCOLL_MOST_WARNINGS_ = 20 };

/* The outside sources are gone through twice, since a log level in them applies to the warnings. */
typedef struct gcoll_survey_ {
    gcoll_reading_ *reading;
    bool warning;
    int warnings;
    int lines[GCOLL_SETTING_COUNT_];         /* Where the file first gave each setting, */
    gcoll_text_ texts[GCOLL_SETTING_COUNT_]; /* and what. */
} gcoll_survey_;

__attribute__((cold)) static inline void gcoll_remark_(gcoll_survey_ *p, int origin,
                                                       gcoll_text_ name, const char *remark,
                                                       gcoll_text_ unknown)
{
    const gcoll_config *c = &p->reading->config;
    gcoll_error_ s;
    if (!p->warning || ++p->warnings > GCOLL_MOST_WARNINGS_)
        return;
    gcoll_say_entry_(&s, p->reading, origin, name);
    gcoll_say_(&s, " %s", remark);
    const gcoll_text_ nearest = unknown.start ? gcoll_nearest_name_(unknown) : unknown;
    if (nearest.start)
        gcoll_say_(&s, "; the nearest is %s%.*s", c->prefix, GCOLL_SHOW_(nearest));
    gcoll_warn_(c, s.text);
    if (p->warnings == GCOLL_MOST_WARNINGS_)
        gcoll_warn_(c, "no more warnings on the settings are shown");
}

/* The place of an entry's name among the known ones; or -1, with a warning. A file may have gcoll's
 * own prefix, so that one from the tuner serves every program. Variables are in capitals. */
__attribute__((cold)) static inline int gcoll_look_up_(gcoll_survey_ *p, gcoll_text_ whole,
                                                       int origin)
{
    const char *const prefixes[] = {p->reading->config.prefix, "GCOLL_"};
    gcoll_text_ name = whole;
    for (int i = 0; i < 2; i++) {
        gcoll_text_ rest = whole;
        if (!gcoll_skip_word_(&rest, prefixes[i]))
            continue;
        const int place = gcoll_place_among_(name = rest, GCOLL_KNOWN_NAMES_);
        if (place >= 0 && (origin > 0 || (!strncmp(whole.start, *prefixes, strlen(*prefixes)) &&
                                          gcoll_run_of_(name, GCOLL_CAPITALS_ "_") == name.length)))
            return place;
    }
    gcoll_remark_(p, origin, whole, "is not a setting, and is ignored", name);
    return -1;
}

__attribute__((cold)) static inline void gcoll_read_environment_(gcoll_survey_ *p)
{
    gcoll_reading_ *r = p->reading;
    const int origin = GCOLL_FROM_ENVIRONMENT_;
    for (char **variable = gcoll_environ_; variable && *variable; variable++) {
        gcoll_text_ rest = gcoll_text_of_(*variable);
        gcoll_entry_ e = {gcoll_cut_(&rest, "="), {"", 0}, {"", 0}, NULL};
        if (!rest.start || !gcoll_starts_with_(e.name, gcoll_text_of_(r->config.prefix)))
            continue;
        const int place = gcoll_look_up_(p, e.name, origin);
        gcoll_unquote_(rest, false, &e);
        if (p->warning || place < 0)
            continue;
        if (place < GCOLL_SETTING_COUNT_)
            gcoll_assign_(r, place, &e, origin);
        else if (place == GCOLL_FILE_NAME_ && e.fault)
            gcoll_reject_(r, origin, e.name, " %s", e.fault);
        else if (place == GCOLL_FILE_NAME_ && e.value.length && !r->config.config_file)
            r->config.config_file = gcoll_keep_text_(r, e.value);
    }
}

/* A later format may explain any other fault, so this one replaces it. */
__attribute__((cold)) static inline void gcoll_read_version_(gcoll_reading_ *r,
                                                             const gcoll_entry_ *e, int line)
{
    size_t version;
    if (gcoll_parse_whole_(e->value, GCOLL_FILE_VERSION_, &version) && version && !e->fault)
        return;
    r->status = GCOLL_OK;
    gcoll_reject_(r, line, e->name,
                  " is '%.*s', but this gcoll reads only version %d of the format",
                  GCOLL_SHOW_(e->value), GCOLL_FILE_VERSION_);
}

/* Whether two texts that a setting accepts give it the same value. */
__attribute__((cold)) static inline bool gcoll_agree_(const gcoll_setting_ *s, gcoll_text_ a,
                                                      gcoll_text_ b)
{
    gcoll_value_ x, y;
    if (s->type == GCOLL_STRING_)
        return a.length == b.length && !memcmp(a.start, b.start, a.length);
    if (s->type > GCOLL_STRING_)
        return a.length == b.length && gcoll_starts_with_(a, b);
    return gcoll_parse_value_(s, a, &x) && gcoll_parse_value_(s, b, &y) && x.bits == y.bits;
}

__attribute__((cold)) static inline void gcoll_read_setting_(gcoll_survey_ *p, int setting,
                                                             const gcoll_entry_ *e, int line)
{
    if (!gcoll_assign_(p->reading, setting, e, line))
        return;
    if (!p->lines[setting]) {
        p->lines[setting] = line;
        p->texts[setting] = e->value;
    } else if (!gcoll_agree_(&gcoll_settings_[setting], p->texts[setting], e->value)) {
        gcoll_reject_(p->reading, line, e->name,
                      " has another value on line %d; keep one of the two", p->lines[setting]);
    }
}

__attribute__((cold)) static inline void gcoll_read_line_(gcoll_survey_ *p, const gcoll_entry_ *e,
                                                          int line)
{
    const gcoll_text_ none = {NULL, 0};
    const int place = gcoll_look_up_(p, e->name, line);
    if (place >= GCOLL_FILE_NAME_)
        gcoll_remark_(p, line, e->name, "has no effect in a file; set it in the environment", none);
    if (place == GCOLL_SETTING_TUNE_ && gcoll_holds_rule_(e->comment))
        gcoll_remark_(p, line, e->name,
                      "has a comment that looks like a rule; between rules, put no space before #",
                      none);
    if (p->warning)
        return;
    if (place == GCOLL_VERSION_NAME_)
        gcoll_read_version_(p->reading, e, line);
    else if (place >= 0 && place < GCOLL_SETTING_COUNT_)
        gcoll_read_setting_(p, place, e, line);
    else if (e->fault)
        gcoll_reject_(p->reading, line, e->name, " %s", e->fault);
}

__attribute__((cold)) static inline void gcoll_read_lines_(gcoll_survey_ *p, gcoll_text_ rest)
{
    for (int line = 1; rest.start; line++) {
        const gcoll_entry_ e = gcoll_parse_line_(gcoll_take_line_(&rest));
        if (e.name.length && !(p->warning && e.fault))
            gcoll_read_line_(p, &e, line);
    }
}

/* Reads a settings file into room for GCOLL_FILE_BYTES_ + 1 bytes. Gives why it cannot, or null. */
__attribute__((cold)) static inline const char *gcoll_load_file_(const char *path, char *room,
                                                                 gcoll_text_ *text)
{
    FILE *file;
    size_t length = 0;
    int error = EINTR; /* It may be a pipe, where a signal ends a wait. */
    while (!(file = fopen(path, "re")))
        if (errno != EINTR)
            return strerror(errno);
    for (; error == EINTR; clearerr(file)) {
        length += fread(room + length, 1, GCOLL_FILE_BYTES_ + 1 - length, file);
        error = ferror(file) ? errno : 0;
    }
    fclose(file);
    if (error || length > GCOLL_FILE_BYTES_)
        return error ? strerror(error) : "it is over 1 MiB";
    if (memchr(room, 0, length))
        return "it has NUL bytes, as UTF-16 does; save it as UTF-8";
    *text = gcoll_stretch_(room, length);
    return NULL;
}

__attribute__((cold)) static inline void gcoll_read_outside_(gcoll_reading_ *r)
{
    const gcoll_config *c = &r->config;
    gcoll_survey_ p;
    gcoll_text_ text = {NULL, 0};
    memset(&p, 0, sizeof p);
    p.reading = r;
    if (!c->ignore_environment)
        gcoll_read_environment_(&p);
    const char *const path = c->config_file;
    char *room = path ? (char *)gcoll_allocate_(&c->allocator, GCOLL_FILE_BYTES_ + 1) : NULL;
    const char *fault = room ? gcoll_load_file_(path, room, &text) : NULL;
    if (path && !room)
        gcoll_reading_lacks_memory_(r);
    if (fault) {
        gcoll_error_ name;
        gcoll_say_line_(&name, path, 0);
        gcoll_reject_(r, 0, gcoll_text_of_("cannot read"), " the settings file %s: %s", name.text,
                      fault);
    }
    gcoll_read_lines_(&p, text);
    p.warning = true;
    if (!c->ignore_environment)
        gcoll_read_environment_(&p);
    gcoll_read_lines_(&p, text);
    gcoll_release_(&c->allocator, room);
} /* NOLINT(clang-analyzer-unix.Malloc): it forgets which kind of allocator this is. */

/* Takes what the program has set, or an earlier reading has. What is refused stays at zero. */
__attribute__((cold)) static inline void gcoll_read_program_(gcoll_reading_ *r,
                                                             const gcoll_config *given)
{
    for (int i = 0; i < GCOLL_SETTING_COUNT_; i++) {
        const gcoll_setting_ *s = &gcoll_settings_[i];
        const gcoll_value_ zero = {0}, value = gcoll_value_of_(s, given);
        const int origin = gcoll_origin_(given, i);
        gcoll_error_ why;
        gcoll_set_from_(r, i, zero, GCOLL_FROM_NOWHERE_);
        if (value.bits && s->type >= GCOLL_STRING_) {
            const gcoll_text_ text = gcoll_trim_(gcoll_text_of_(value.text));
            const gcoll_entry_ e = {gcoll_text_of_(s->field), text, {"", 0}, NULL};
            gcoll_assign_(r, i, &e, origin);
        } else if (gcoll_value_check_(s, value, &why) == GCOLL_OK) {
            gcoll_set_from_(r, i, value, origin);
        } else {
            gcoll_reject_(r, 0, gcoll_text_of_(""), "%s", why.text);
        }
    }
}

/* Reads the settings of a config, which may be null, and outside ones unless it has been read. It
 * gives null if memory ran out; else the caller holds the reading, whose status may be a fault. */
__attribute__((cold)) static inline gcoll_reading_ *gcoll_read_settings_(const gcoll_config *config)
{
    gcoll_config given;
    gcoll_adopt_(&given, sizeof given, config);
    gcoll_reading_ *r = (gcoll_reading_ *)gcoll_allocate_zeroed_(&given.allocator, sizeof *r);
    if (!r)
        return gcoll_log_(&given, "no memory for the settings"), r;
    const gcoll_keeper_ keeper = {1, gcoll_reading_release_, gcoll_record_};
    const gcoll_reading_ *earlier = (const gcoll_reading_ *)given.keeper_;
    gcoll_config *c = &r->config;
    r->keeper = keeper;
    *c = given;
    c->struct_size = sizeof *c;
    c->keeper_ = &r->keeper;
    c->prefix = given.prefix ? gcoll_keep_text_(r, gcoll_text_of_(given.prefix)) : "GCOLL_";
    const char *file = earlier ? earlier->config.config_file : given.config_file;
    c->config_file = file && *file ? gcoll_keep_text_(r, gcoll_text_of_(file)) : NULL;
    if (given.config_file && given.config_file != file)
        gcoll_reject_(r, GCOLL_FROM_PROGRAM_, gcoll_text_of_("config_file"),
                      " was set after gcoll_config_read; set it before");
    if (c->prefix && !*c->prefix)
        gcoll_reject_(r, GCOLL_FROM_PROGRAM_, gcoll_text_of_("prefix"),
                      " is empty; give one such as MYRT_GCOLL_");
    gcoll_read_program_(r, &given);
    if (!earlier && c->prefix && *c->prefix)
        gcoll_read_outside_(r);
    return r;
}

#endif
