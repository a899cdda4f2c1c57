/* A team's config: what only a program can give it, and the settings. */
#ifndef GCOLL_CONFIG_H
#define GCOLL_CONFIG_H

#include "event.h"
#include "os/time.h"
#include "rule.h"
#include "settings/table.h"

/** As a timeout: wait for ever. */
#define GCOLL_NO_TIMEOUT (-1.0)

/** Names a CUDA device in a config. */
#define GCOLL_CUDA_DEVICE(ordinal) ((ordinal) + 1)

/** Names an entry of a port's GID table in a config. */
#define GCOLL_GID(index) ((index) + 1)

enum { GCOLL_LANE_BITS_ = 2, GCOLL_LANES_ = 1 << GCOLL_LANE_BITS_ };

/** When a team whose ranks have all named a device gets fused kernels. */
typedef enum gcoll_fused {
    GCOLL_FUSED_AUTO,   /**< Unless processes share a GPU, on which they would take turns. */
    GCOLL_FUSED_ALWAYS, /**< Even then, as suits MPS. */
    GCOLL_FUSED_NEVER   /**< All calls are driven by the host. */
} gcoll_fused;

/** Whether to use a feature. */
typedef enum gcoll_switch {
    GCOLL_DEFAULT, /**< As the setting says. */
    GCOLL_OFF,     /**< No, and nothing is set up for it. */
    GCOLL_TRY,     /**< If it can be had. */
    GCOLL_ON       /**< Yes; it is an error if it cannot be had. */
} gcoll_switch;

/** How much goes to the log. Each level includes those before it. */
typedef enum gcoll_log_level {
    GCOLL_LOG_DEFAULT, /**< GCOLL_LOG_WARN. */
    GCOLL_LOG_ERROR,   /**< Why something failed, if no team is left to say. */
    GCOLL_LOG_WARN,    /**< What gcoll went on without. */
    GCOLL_LOG_INFO,    /**< What rank 0 chose. */
    GCOLL_LOG_DEBUG    /**< What every rank chose. */
} gcoll_log_level;

/** The bits of a config's `profile_mode`. */
enum { GCOLL_PROFILE_LOG = 1, GCOLL_PROFILE_ACCUM = 2 };

/** Aborts teams that cannot be named yet, as they are being made. Start it at zero. It never
 *  grows. */
typedef struct gcoll_abort_flag {
    bool raised_;
} gcoll_abort_flag;

/** Aborts the teams whose config has this flag, and their making. Any thread or signal handler may
 *  call it. */
GCOLL_API void gcoll_abort(gcoll_abort_flag *flag)
{
    if (flag)
        __atomic_store_n(&flag->raised_, true, __ATOMIC_RELAXED);
}

#define GCOLL_FIELD_(type, field, ...) type field;

/** Zero means the default in every field, and a null config in all. */
typedef struct gcoll_config {
    size_t struct_size; /**< sizeof this struct, or 0 for this header's. */

    /* These must be the same on all ranks; creation checks that they are. */
    const gcoll_rule *rules; /**< Tried before any other. They must outlive the team. */
    const int *nodes;        /**< Each rank's node, for algorithms. Default: the transport's. */

    /* These are each rank's own. */
    /** The caller's own, for `tune` and gcoll_team_algorithm to name. The list ends with null. */
    const gcoll_algorithm *const *algorithms;
    gcoll_allocator allocator;          /**< For all host memory that the team takes. */
    const gcoll_abort_flag *abort_flag; /**< For gcoll_abort. It must outlive the team. */

    /** Nanoseconds that never run backwards. Default: the monotonic clock. */
    uint64_t (*clock)(void *context);
    /** Called by a wait that found nothing to do, in place of spinning, yielding and sleeping. */
    void (*idle)(void *context);
    /** Takes what no call can report, up to `log_level`. Default: standard error. */
    void (*log)(gcoll_log_level level, const char *sentence, void *context);
    /** Takes the events, in place of a file: all of them, or only calls if `profile_mode` is just
     *  GCOLL_PROFILE_ACCUM. It runs inside the team's calls, and may not use the team. */
    void (*profile)(const gcoll_event *event, void *context);
    void *context; /**< Passed to those four. */

    int device;     /**< GCOLL_CUDA_DEVICE(n). Default: the first device buffer's. */
    bool zero_copy; /**< Hand the caller's buffers to a transport that cannot cancel. */

    /* Where a world and gcoll_config_read find the settings that are left at zero. */
    bool ignore_environment; /**< Read no variable, and so no file but `config_file`. */
    const char *prefix;      /**< Of the variables' names. Default: "GCOLL_". */
    const char *config_file; /**< Default: the one that GCOLL_CONFIG_FILE names. */
    struct gcoll_keeper_ *keeper_;

    /* The settings; see settings/table.h. */
    GCOLL_SETTINGS_(GCOLL_FIELD_)
} gcoll_config;

/* What gcoll_config_read adds to a config. It lasts while the caller or a team holds it. */
typedef struct gcoll_keeper_ {
    int holders;
    void (*release)(struct gcoll_keeper_ *keeper);
    /* Begins a profile. If it cannot, it warns and leaves the observer as it is. */
    void (*record)(const gcoll_config *c, int rank, int size, gcoll_observer_ *observer);
} gcoll_keeper_;

/* Threads may share a config. Acquire and release: all use it before one frees it. */
static inline void gcoll_count_holders_(gcoll_keeper_ *keeper, int change)
{
    if (keeper && !__atomic_add_fetch(&keeper->holders, change, __ATOMIC_ACQ_REL))
        keeper->release(keeper);
}

#define GCOLL_FILL_IN_(type, field, name, parser, otherwise, ...)                                  \
    if (c.field == 0)                                                                              \
        c.field = (type)(otherwise);

/* A copy of the caller's config, with the defaults filled in. */
__attribute__((cold)) static inline gcoll_config gcoll_config_complete_(const gcoll_config *given)
{
    gcoll_config c;
    gcoll_adopt_(&c, sizeof c, given);
    c.struct_size = sizeof c;
    c.prefix = c.prefix ? c.prefix : "GCOLL_";
    GCOLL_SETTINGS_(GCOLL_FILL_IN_)
    return c;
}

static inline bool gcoll_is_aborted_(const gcoll_config *c)
{
    return c->abort_flag && __atomic_load_n(&c->abort_flag->raised_, __ATOMIC_RELAXED);
}

/* The level at which a rank tells of its choices. */
static inline gcoll_log_level gcoll_telling_level_(int rank)
{
    return rank ? GCOLL_LOG_DEBUG : GCOLL_LOG_INFO;
}

__attribute__((cold, format(printf, 3, 4))) static inline void
gcoll_log_at_(const gcoll_config *c, gcoll_log_level level, const char *format, ...)
{
    gcoll_error_ sentence;
    va_list arguments;
    if (level > (c->log_level ? c->log_level : GCOLL_LOG_WARN))
        return;
    va_start(arguments, format);
    vsnprintf(sentence.text, sizeof sentence.text, format, arguments);
    va_end(arguments);
    if (c->log)
        c->log(level, sentence.text, c->context);
    else
        GCOLL_IF_HOSTED_(fprintf(stderr, "gcoll: %s\n", sentence.text), (void)0);
}

/* Reports a failure that no team is left to remember. */
static inline void gcoll_log_(const gcoll_config *c, const char *sentence)
{
    gcoll_log_at_(c, GCOLL_LOG_ERROR, "%s", sentence);
}

/* Tells what gcoll goes on without. */
static inline void gcoll_warn_(const gcoll_config *c, const char *sentence)
{
    gcoll_log_at_(c, GCOLL_LOG_WARN, "%s", sentence);
}

static inline uint64_t gcoll_config_now_(const gcoll_config *c)
{
    return c->clock ? c->clock(c->context) : gcoll_now_();
}

/* When a wait that begins `now` must end. A century is as good as never. */
static inline uint64_t gcoll_deadline_(uint64_t now, double timeout)
{
    return timeout > 0 && timeout < 3e9 ? now + (uint64_t)(timeout * 1e9) + 1 : UINT64_MAX;
}

#endif
