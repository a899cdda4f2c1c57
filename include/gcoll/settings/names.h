/* Which setting a name is, and what to say of one that is none. */
#ifndef GCOLL_SETTINGS_NAMES_H
#define GCOLL_SETTINGS_NAMES_H

#include "rows.h"

#define GCOLL_NAME_OF_(type, field, name, ...) #name ","

/* After the prefix: the settings, a name for files alone, and those for the environment alone. */
#define GCOLL_KNOWN_NAMES_                                                                         \
    GCOLL_SETTINGS_(GCOLL_NAME_OF_)                                                                \
    "CONFIG_VERSION,CONFIG_FILE,RANK,SIZE,JOB,ROOT,LAUNCHER,MPI_REPORT"

enum { GCOLL_VERSION_NAME_ = GCOLL_SETTING_COUNT_, GCOLL_FILE_NAME_ };

/* How alike two names are, by the pairs of letters that they share: Dice's coefficient. */
__attribute__((cold)) static inline double gcoll_likeness_(gcoll_text_ a, gcoll_text_ b)
{
    char x[64], y[64];
    const int m = snprintf(x, sizeof x, "_%.*s_", GCOLL_SHOW_(a)) - 1;
    const int n = snprintf(y, sizeof y, "_%.*s_", GCOLL_SHOW_(b)) - 1;
    int shared = 0;
    for (int i = 0; i < m; i++) {
        int j = 0;
        while (j < n && !gcoll_starts_with_(gcoll_stretch_(x + i, 2), gcoll_stretch_(y + j, 2)))
            j++;
        shared += j < n;
    }
    return 2.0 * shared / (m + n);
}

__attribute__((cold)) static inline gcoll_text_ gcoll_nearest_name_(gcoll_text_ name)
{
    gcoll_text_ rest = gcoll_text_of_(GCOLL_KNOWN_NAMES_), best = gcoll_cut_(&rest, ",");
    while (rest.start) {
        const gcoll_text_ known = gcoll_cut_(&rest, ",");
        best = gcoll_likeness_(name, known) > gcoll_likeness_(name, best) ? known : best;
    }
    return best;
}

#endif
