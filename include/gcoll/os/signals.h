/* Undoing what a library does to the process's signal handlers as it is loaded. */
#ifndef GCOLL_OS_SIGNALS_H
#define GCOLL_OS_SIGNALS_H

#include <stdint.h>
#include <string.h>

/* Room for a struct sigaction, which begins with its handler, or for a stack_t. -std=c11 hides
 * both. */
typedef struct gcoll_opaque_ {
    uintptr_t words[32];
} gcoll_opaque_;

#ifdef __cplusplus
extern "C" {
#endif

int gcoll_sigaction_(int signal, const gcoll_opaque_ *now, gcoll_opaque_ *old) __asm__("sigaction");
int gcoll_sigaltstack_(const gcoll_opaque_ *now, gcoll_opaque_ *old) __asm__("sigaltstack");

#ifdef __cplusplus
}
#endif

enum { GCOLL_SIGNALS_ = 65 };

typedef struct gcoll_handlers_ {
    gcoll_opaque_ actions[GCOLL_SIGNALS_];
    gcoll_opaque_ stack; /* This thread's. */
} gcoll_handlers_;

static inline void gcoll_save_handlers_(gcoll_handlers_ *saved)
{
    memset(saved, 0, sizeof *saved);
    for (int i = 1; i < GCOLL_SIGNALS_; i++)
        gcoll_sigaction_(i, NULL, &saved->actions[i]);
    gcoll_sigaltstack_(NULL, &saved->stack);
}

static inline void gcoll_restore_handlers_(const gcoll_handlers_ *saved)
{
    gcoll_opaque_ now;
    for (int i = 1; i < GCOLL_SIGNALS_; i++)
        if (!gcoll_sigaction_(i, NULL, &now) && now.words[0] != saved->actions[i].words[0])
            gcoll_sigaction_(i, &saved->actions[i], NULL);
    gcoll_sigaltstack_(&saved->stack, NULL);
}

#endif
