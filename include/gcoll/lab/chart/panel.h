/* What a chart shows, in either form: panels of curves, and their axes. */
#ifndef GCOLL_LAB_CHART_PANEL_H
#define GCOLL_LAB_CHART_PANEL_H

#include <math.h>

#include "../svg.h"

/** One time, measured or simulated. They come in arrays, so it never grows. */
typedef struct gcoll_timing {
    const char *collective; /**< A chart has a panel for each collective and team size, */
    const char *algorithm;  /**< and in it a curve for each algorithm. */
    int ranks;              /**< The team's size. */
    bool simulated;         /**< Such timings have curves of their own. */
    size_t bytes;           /**< In the longer vector. */
    double seconds;         /**< Finite, and not negative. */
} gcoll_timing;

/** The most curves in a panel, and panels in a chart. */
enum { GCOLL_CHART_MAX_CURVES = 26, GCOLL_CHART_MAX_PANELS = 64 };

typedef struct gcoll_curve_ {
    const gcoll_timing *first, *end; /* By size. */
    int style;                       /* An algorithm has the same in all its collective's panels. */
} gcoll_curve_;

typedef struct gcoll_panel_ {
    gcoll_curve_ curves[GCOLL_CHART_MAX_CURVES];
    int count, simulated; /* Curves, and those of them that are. */
    bool bandwidth;
    bool sizeless;   /* All its sizes are 0, as a barrier's are. The curves stand side by side. */
    int left, right; /* Exponents of two. */
    int bottom, top; /* Rungs. */
    char title[128];
} gcoll_panel_;

static inline double gcoll_panel_value_(const gcoll_panel_ *p, const gcoll_timing *t)
{
    return p->bandwidth ? (double)t->bytes / t->seconds : t->seconds;
}

/* ---- The axis of values has rungs at 1, 2, 5, 10, 20 and so on. Rung 0 is at 1. ---- */

static inline int gcoll_rung_digit_(int rung)
{
    const int i = (rung % 3 + 3) % 3;
    return i * i + 1;
}

static inline int gcoll_rung_decade_(int rung)
{
    return (rung - (rung % 3 + 3) % 3) / 3;
}

static inline double gcoll_rung_log_(int rung)
{
    return gcoll_rung_decade_(rung) + log10(gcoll_rung_digit_(rung));
}

/* The highest rung that is not above a value, given as its logarithm. */
static inline int gcoll_rung_under_(double logarithm)
{
    int rung = 3 * (int)floor(logarithm);
    while (gcoll_rung_log_(rung + 1) <= logarithm)
        rung++;
    return rung;
}

/* A short axis names every rung, and a long one only decades, or some of those. */
static inline bool gcoll_rung_is_named_(const gcoll_panel_ *p, int rung)
{
    const int span = p->top - p->bottom;
    return span <= 7 || rung % (3 * (span / 27 + 1)) == 0;
}

/* Such as "20 ms" or "1 GB/s". `micro` is that prefix. */
static inline void gcoll_rung_name_(const gcoll_panel_ *p, int rung, const char *micro, char *text,
                                    size_t room)
{
    const char *const prefixes[] = {"p", "n", micro, "m", "", "k", "M", "G", "T", "P"};
    const char *unit = p->bandwidth ? "B/s" : "s";
    const int decade = gcoll_rung_decade_(rung), above = decade + 12;
    if (above < 0 || decade >= (p->bandwidth ? 18 : 3))
        snprintf(text, room, "%de%d %s", gcoll_rung_digit_(rung), decade, unit);
    else
        snprintf(text, room, "%d%.*s %s%s", gcoll_rung_digit_(rung), above % 3, "00",
                 prefixes[above / 3], unit);
}

/* ---- The axis of sizes ---- */

/* Octaves from one named size to the next. */
static inline int gcoll_size_step_(const gcoll_panel_ *p)
{
    return (p->right - p->left + 6) / 7;
}

/* Such as "64 KiB". */
static inline void gcoll_size_name_(int exponent, char *text, size_t room)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    snprintf(text, room, "%d %s", 1 << exponent % 10, units[exponent / 10]);
}

/* ---- Positions, from 0 at the bottom left to 1 at the top right ---- */

static inline double gcoll_panel_across_(const gcoll_panel_ *p, double exponent)
{
    return (exponent - p->left) / (p->right - p->left);
}

static inline double gcoll_panel_up_(const gcoll_panel_ *p, double logarithm)
{
    const double bottom = gcoll_rung_log_(p->bottom);
    return (logarithm - bottom) / (gcoll_rung_log_(p->top) - bottom);
}

static inline double gcoll_panel_x_(const gcoll_panel_ *p, int curve, const gcoll_timing *t)
{
    return p->sizeless ? (curve + 1.0) / (p->count + 1)
                       : gcoll_panel_across_(p, log2((double)t->bytes));
}

static inline double gcoll_panel_y_(const gcoll_panel_ *p, const gcoll_timing *t)
{
    return gcoll_panel_up_(p, log10(gcoll_panel_value_(p, t)));
}

/* ---- Filling a panel ---- */

/* Sets the axes and the title of a panel that has its curves. */
static inline void gcoll_panel_frame_(gcoll_panel_ *p)
{
    const gcoll_timing *first = p->curves[0].first;
    double least = INFINITY, most = -INFINITY;
    p->sizeless = first->bytes == 0;
    p->left = 64;
    for (const gcoll_timing *t = first; t < p->curves[p->count - 1].end; t++) {
        const double exponent = log2((double)gcoll_max_(t->bytes, 1));
        p->left = exponent < p->left ? (int)exponent : p->left;
        p->right = gcoll_larger_(p->right, (int)ceil(exponent));
        least = fmin(least, log10(gcoll_panel_value_(p, t)));
        most = fmax(most, log10(gcoll_panel_value_(p, t)));
    }
    if (p->left == p->right) {
        p->left -= p->left > 0;
        p->right++;
    }
    const double clearance = 1e-9 + (most - least) / 40; /* Between the curves and the frame. */
    p->bottom = gcoll_rung_under_(least - clearance);
    p->top = gcoll_rung_under_(most + clearance) + 1;
    snprintf(p->title, sizeof p->title, "%.64s, %d rank%s%s", first->collective, first->ranks,
             first->ranks == 1 ? "" : "s", p->simulated == p->count ? " (simulated)" : "");
}

/* A panel that is all simulated says so in its title. */
static inline void gcoll_curve_name_(const gcoll_panel_ *p, int curve, char *text, size_t room)
{
    const gcoll_timing *t = p->curves[curve].first;
    snprintf(text, room, "%.96s%s", t->algorithm,
             t->simulated && p->simulated < p->count ? " (simulated)" : "");
}

#endif
