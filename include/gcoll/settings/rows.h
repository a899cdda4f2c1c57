/* The table of settings as data: each one's type, and the values that it accepts. */
#ifndef GCOLL_SETTINGS_ROWS_H
#define GCOLL_SETTINGS_ROWS_H

#include "../config.h"

typedef enum gcoll_setting_type_ {
    GCOLL_BOOLEAN_,
    GCOLL_SWITCH_,
    GCOLL_ENUM_,
    GCOLL_INTEGER_,
    GCOLL_INDEX_, /* An integer that is stored plus one, to leave 0 for the default. */
    GCOLL_SIZE_,
    GCOLL_DURATION_,
    GCOLL_TIMEOUT_, /* A duration, or none. */
    GCOLL_BITMAP_,
    GCOLL_STRING_, /* From here on, the field points to text. */
    GCOLL_LIST_,
    GCOLL_RULES_
} gcoll_setting_type_;

typedef union gcoll_value_ {
    uint64_t bits;
    bool flag;
    int number;
    size_t bytes;
    double seconds;
    const char *text;
} gcoll_value_;

/* The parsers: the member of a value that each writes, its type, its range, and its names. The
 * names of an enum have the values from the least up, and those of a bitmap its bits. */
#define GCOLL_AS_BOOLEAN_ (flag, GCOLL_BOOLEAN_, 0, 1, "no,yes")
#define GCOLL_AS_SWITCH_ (number, GCOLL_SWITCH_, GCOLL_OFF, GCOLL_ON, "off,try,on")
#define GCOLL_AS_ENUM_(least, names) (number, GCOLL_ENUM_, least, 0, names)
#define GCOLL_AS_INTEGER_(least, most) (number, GCOLL_INTEGER_, least, most, NULL)
#define GCOLL_AS_INDEX_(most) (number, GCOLL_INDEX_, 0, most, NULL)
#define GCOLL_AS_SIZE_(least, most) (bytes, GCOLL_SIZE_, least, most, NULL)
#define GCOLL_AS_DURATION_(most) (seconds, GCOLL_DURATION_, 0, most, NULL)
#define GCOLL_AS_TIMEOUT_ (seconds, GCOLL_TIMEOUT_, 0, 0, NULL)
#define GCOLL_AS_BITMAP_(names) (bits, GCOLL_BITMAP_, 0, 0, names)
#define GCOLL_AS_STRING_ (text, GCOLL_STRING_, 0, 0, NULL)
#define GCOLL_AS_LIST_(names) (text, GCOLL_LIST_, 0, 0, names)
#define GCOLL_AS_RULES_ (text, GCOLL_RULES_, 0, 0, NULL)
#define GCOLL_NO_LIMIT_ SIZE_MAX

#define GCOLL_WIDTH_OF_(member, ...) sizeof(((gcoll_value_ *)0)->member)
#define GCOLL_CHECK_WIDTH_(type, field, name, parser, ...)                                         \
    GCOLL_STATIC_ASSERT_(sizeof(type) == GCOLL_WIDTH_OF_ parser,                                   \
                         "the parser and the field of " #name " differ in width");
GCOLL_SETTINGS_(GCOLL_CHECK_WIDTH_)

typedef struct gcoll_setting_ {
    const char *name, *field, *help;
    size_t offset, width;
    bool shared; /* All ranks must have the same. */
    gcoll_setting_type_ type;
    size_t least, most;
    const char *names;
} gcoll_setting_;

#define GCOLL_PARSER_OF_(member, ...) __VA_ARGS__
#define GCOLL_ROW_(type, field, name, parser, otherwise, shared, help)                             \
    {#name,                                                                                        \
     #field,                                                                                       \
     help,                                                                                         \
     offsetof(gcoll_config, field),                                                                \
     sizeof(type),                                                                                 \
     shared,                                                                                       \
     GCOLL_PARSER_OF_ parser},
#define GCOLL_PLACE_OF_(type, field, name, ...) GCOLL_SETTING_##name##_,

enum { GCOLL_SETTINGS_(GCOLL_PLACE_OF_) GCOLL_SETTING_COUNT_ };

static const gcoll_setting_ gcoll_settings_[GCOLL_SETTING_COUNT_] = {GCOLL_SETTINGS_(GCOLL_ROW_)};

/* The bits beyond the field's width are zero. */
__attribute__((cold)) static inline gcoll_value_ gcoll_value_of_(const gcoll_setting_ *s,
                                                                 const gcoll_config *c)
{
    gcoll_value_ value = {0};
    memcpy(&value, (const char *)c + s->offset, s->width);
    return value;
}

static inline int gcoll_count_names_(const char *names)
{
    int count = 1;
    for (; *names; names++)
        count += *names == ',';
    return count;
}

/* Whether a value is in a setting's range. What text may be is for its parser to say. */
__attribute__((cold)) static inline bool gcoll_in_range_(const gcoll_setting_ *s, gcoll_value_ v)
{
    const size_t number = (size_t)v.number - (s->type == GCOLL_INDEX_);
    switch (s->type) {
    case GCOLL_SWITCH_:
    case GCOLL_ENUM_:
        return number - s->least < (size_t)gcoll_count_names_(s->names);
    case GCOLL_INTEGER_:
    case GCOLL_INDEX_:
        return number >= s->least && number <= s->most;
    case GCOLL_SIZE_:
        return v.bytes >= s->least && v.bytes <= s->most;
    case GCOLL_DURATION_:
        return v.seconds > 0 && v.seconds <= (double)s->most;
    case GCOLL_BITMAP_:
        return v.bits >> (gcoll_count_names_(s->names) - 1) <= 1;
    default:
        return true;
    }
}

/* Says what a setting accepts. */
__attribute__((cold)) static inline void gcoll_say_range_(gcoll_error_ *to, const gcoll_setting_ *s)
{
    switch (s->type) {
    case GCOLL_INTEGER_:
    case GCOLL_INDEX_:
        gcoll_say_(to, "a whole number from %zu to %zu", s->least, s->most);
        break;
    case GCOLL_SIZE_:
        gcoll_say_(to, "a size such as 4096, 64k or 2 MiB, from ");
        gcoll_say_size_(to, s->least);
        gcoll_say_(to, s->most == GCOLL_NO_LIMIT_ ? " up" : " to ");
        if (s->most != GCOLL_NO_LIMIT_)
            gcoll_say_size_(to, s->most);
        break;
    case GCOLL_DURATION_:
        gcoll_say_(to, "a time with its unit, such as 500us or 2ms, above 0 and up to %zus",
                   s->most);
        break;
    case GCOLL_TIMEOUT_:
        gcoll_say_(to, "a time with its unit, such as 90s or 10min, above 0; or none");
        break;
    case GCOLL_STRING_:
        gcoll_say_(to, "one line of text, with at most one kind of quote");
        break;
    case GCOLL_RULES_:
        gcoll_say_(to, "rules such as allreduce:0-4k:@one_shot#allreduce:4k-inf:@ring");
        break;
    default:
        gcoll_say_(to, s->type > GCOLL_ENUM_ ? "any of " : "one of ");
        gcoll_say_names_(to, s->names, UINT64_MAX, ", ");
    }
}

/* Refuses what a program has set out of range. */
__attribute__((cold)) static inline gcoll_status
gcoll_value_check_(const gcoll_setting_ *s, gcoll_value_ value, gcoll_error_ *error)
{
    if (!value.bits || gcoll_in_range_(s, value))
        return GCOLL_OK;
    gcoll_write_error_(error, "the config's %s must be ", s->field);
    gcoll_say_range_(error, s);
    return GCOLL_ERR_ARGUMENT;
}

__attribute__((cold)) static inline gcoll_status gcoll_config_check_(const gcoll_config *c,
                                                                     gcoll_error_ *error)
{
    for (const gcoll_setting_ *s = gcoll_settings_; s < gcoll_settings_ + GCOLL_SETTING_COUNT_; s++)
        GCOLL_TRY_(gcoll_value_check_(s, gcoll_value_of_(s, c), error));
    return GCOLL_OK;
}

/* Fails for a setting in which two ranks differ. */
__attribute__((cold)) static inline gcoll_status
gcoll_setting_differs_(const gcoll_config *c, int setting, int a, int b, gcoll_error_ *error)
{
    const gcoll_setting_ *s = &gcoll_settings_[setting];
    return GCOLL_FAIL_(error, GCOLL_ERR_MISMATCH,
                       "ranks %d and %d differ in %.40s%s (the config's %s), which must be the "
                       "same on all",
                       a, b, c->prefix, s->name, s->field);
}

#endif
