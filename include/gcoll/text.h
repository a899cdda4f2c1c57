/* Private helpers for text that people type and read. None depends on the locale. */
#ifndef GCOLL_TEXT_H
#define GCOLL_TEXT_H

#include "util.h"

/* A stretch of a longer text. */
typedef struct gcoll_text_ {
    const char *start; /* Null once gcoll_cut_ has taken all of it. */
    size_t length;
} gcoll_text_;

#define GCOLL_CAPITALS_ "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* For "%.*s". A long text is cut short, to leave room for the rest of the sentence. */
#define GCOLL_SHOW_(text) (int)gcoll_min_((text).length, 60), (text).start

static inline gcoll_text_ gcoll_stretch_(const char *start, size_t length)
{
    const gcoll_text_ text = {start, length};
    return text;
}

static inline gcoll_text_ gcoll_text_of_(const char *string)
{
    return gcoll_stretch_(string, string ? strlen(string) : 0);
}

static inline gcoll_text_ gcoll_text_from_(gcoll_text_ text, size_t position)
{
    return gcoll_stretch_(text.start + position, text.length - position);
}

/* How many characters at the start are among `these`. */
static inline size_t gcoll_run_of_(gcoll_text_ text, const char *these)
{
    size_t n = 0;
    while (n < text.length && strchr(these, text.start[n]))
        n++;
    return n;
}

static inline bool gcoll_starts_with_one_(gcoll_text_ text, const char *these)
{
    return text.length && strchr(these, *text.start);
}

__attribute__((cold)) static inline gcoll_text_ gcoll_trim_(gcoll_text_ text)
{
    const char *const space = " \t\r\n";
    while (text.length && strchr(space, text.start[text.length - 1]))
        text.length--;
    return text.length ? gcoll_text_from_(text, gcoll_run_of_(text, space)) : text;
}

/* Takes what comes before the first of some separators, and gives it trimmed. */
__attribute__((cold)) static inline gcoll_text_ gcoll_cut_(gcoll_text_ *rest,
                                                           const char *separators)
{
    gcoll_text_ part = gcoll_stretch_(rest->start, 0);
    while (part.length < rest->length && !strchr(separators, part.start[part.length]))
        part.length++;
    *rest = part.length < rest->length ? gcoll_text_from_(*rest, part.length + 1)
                                       : gcoll_text_of_(NULL);
    return gcoll_trim_(part);
}

static inline char gcoll_lower_(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* In any letter case. */
__attribute__((cold)) static inline bool gcoll_starts_with_(gcoll_text_ text, gcoll_text_ start)
{
    size_t n = 0;
    while (n < start.length && n < text.length &&
           gcoll_lower_(text.start[n]) == gcoll_lower_(start.start[n]))
        n++;
    return n == start.length;
}

static inline bool gcoll_is_word_(gcoll_text_ text, const char *word)
{
    return text.length == strlen(word) && gcoll_starts_with_(text, gcoll_text_of_(word));
}

/* Takes a word off the start, if it is there. */
static inline bool gcoll_skip_word_(gcoll_text_ *text, const char *word)
{
    const size_t n = strlen(word);
    const bool there = n <= text->length && gcoll_is_word_(gcoll_stretch_(text->start, n), word);
    *text = there ? gcoll_text_from_(*text, n) : *text;
    return there;
}

/* The place of a word among names with commas between, or -1. */
__attribute__((cold)) static inline int gcoll_place_among_(gcoll_text_ word, const char *names)
{
    gcoll_text_ rest = gcoll_text_of_(names);
    for (int place = 0; rest.start; place++) {
        const gcoll_text_ name = gcoll_cut_(&rest, ",");
        if (name.length == word.length && gcoll_starts_with_(word, name))
            return place;
    }
    return -1;
}

/* The length of the UTF-8 character that begins a text, or 0 if none does. */
__attribute__((cold)) static inline size_t gcoll_character_bytes_(gcoll_text_ text)
{
    const unsigned char *c = (const unsigned char *)text.start;
    const size_t n = *c < 0x80   ? 1
                     : *c < 0xc2 ? 0
                     : *c < 0xe0 ? 2
                     : *c < 0xf0 ? 3
                     : *c < 0xf5 ? 4
                                 : 0;
    unsigned least = *c == 0xe0 ? 0xa0 : *c == 0xf0 ? 0x90 : 0x80; /* See RFC 3629, section 4. */
    unsigned most = *c == 0xed ? 0x9f : *c == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < n; i++, least = 0x80, most = 0xbf)
        if (i == text.length || c[i] < least || c[i] > most)
            return 0;
    return n;
}

static inline bool gcoll_is_utf8_(gcoll_text_ text)
{
    for (size_t n; text.length && (n = gcoll_character_bytes_(text)) != 0;)
        text = gcoll_text_from_(text, n);
    return !text.length;
}

/* Goes on with a sentence, as far as there is room. */
__attribute__((cold, format(printf, 2, 3))) static inline void gcoll_say_(gcoll_error_ *sentence,
                                                                          const char *format, ...)
{
    const size_t used = strlen(sentence->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence->text + used, sizeof sentence->text - used, format, arguments);
    va_end(arguments);
}

/* Says those of some names whose places are in a set, with `between` between them. */
__attribute__((cold)) static inline void gcoll_say_names_(gcoll_error_ *sentence, const char *names,
                                                          uint64_t set, const char *between)
{
    gcoll_text_ rest = gcoll_text_of_(names);
    for (const char *gap = ""; rest.start; set >>= 1) {
        const gcoll_text_ name = gcoll_cut_(&rest, ",");
        if (set & 1)
            gcoll_say_(sentence, "%s%.*s", gap, GCOLL_SHOW_(name)), gap = between;
    }
}

/* Says the ranks that are marked, as in "ranks 0-2, 5", and clears their marks. */
__attribute__((cold)) static inline void gcoll_say_ranks_(gcoll_error_ *sentence, bool *marks,
                                                          int size)
{
    int left = 0;
    for (int i = 0; i < size; i++)
        left += marks[i];
    gcoll_say_(sentence, left == 1 ? "rank" : "ranks");
    for (int first = 0, end, runs = 0; first < size && runs < 6; first = end + 1) {
        for (end = first; end < size && marks[end];)
            end++;
        if (end > first)
            gcoll_say_(sentence, runs++ ? ", %d" : " %d", first);
        if (end > first + 1)
            gcoll_say_(sentence, "-%d", end - 1);
        left -= end - first;
    }
    if (left)
        gcoll_say_(sentence, " and %d more", left);
    memset(marks, 0, (size_t)size);
}

/* In the largest unit that leaves it whole, as in 64k. */
__attribute__((cold)) static inline void gcoll_say_size_(gcoll_error_ *sentence, size_t bytes)
{
    int unit = 0;
    for (; bytes && bytes % 1024 == 0 && unit < 4; unit++)
        bytes /= 1024;
    gcoll_say_(sentence, "%zu%.*s", bytes, unit > 0, &" kMGT"[unit]);
}

/* Likewise, as in 500us. It is not negative, and is under a century. */
__attribute__((cold)) static inline void gcoll_say_time_(gcoll_error_ *sentence, double seconds)
{
    static const char units[][3] = {"ns", "us", "ms", "s"};
    unsigned long long count = (unsigned long long)(seconds * 1e9 + 0.5); /* NOLINT: positive. */
    int unit = 0;
    for (; count % 1000 == 0 && unit < 3; unit++)
        count /= 1000;
    gcoll_say_(sentence, "%llu%s", count, units[unit]);
}

#endif
