/* What a world takes from the environment, where its config leaves a setting at zero. */
#ifndef GCOLL_TRANSPORT_CHOICE_SETTINGS_H
#define GCOLL_TRANSPORT_CHOICE_SETTINGS_H

#include <strings.h>

#include "../../config.h"
#include "../../launch/variables.h"

/* A set of transports. The empty one leaves the choice to the library. */
enum {
    GCOLL_USE_SHM_ = 1,
    GCOLL_USE_CUDA_IPC_ = 2,
    GCOLL_USE_UCP_ = 4,
    GCOLL_USE_VERBS_ = 8,
    GCOLL_USE_MLX5_ = 16,
    GCOLL_USE_NEAR_ = GCOLL_USE_SHM_ | GCOLL_USE_CUDA_IPC_,
    GCOLL_USE_RDMA_ = GCOLL_USE_VERBS_ | GCOLL_USE_MLX5_,
    GCOLL_USE_FAR_ = GCOLL_USE_UCP_ | GCOLL_USE_RDMA_
};

/* Room for the strings that a config gets. */
typedef struct gcoll_setting_texts_ {
    char device[GCOLL_VALUE_BYTES_], group[GCOLL_VALUE_BYTES_], interface[GCOLL_VALUE_BYTES_];
} gcoll_setting_texts_;

/* The place of a word in a list that ends with null; that of the null if it is not there. */
static inline size_t gcoll_find_word_(const char *const *words, const char *word, size_t length)
{
    size_t i = 0;
    while (words[i] && (strncasecmp(word, words[i], length) != 0 || words[i][length]))
        i++;
    return i;
}

static inline gcoll_status gcoll_read_transports_(const gcoll_config *c, uint64_t *set,
                                                  gcoll_error_ *error)
{
    static const char *const names[] = {"shm", "cuda_ipc", "ucp", "verbs", "mlx5", NULL};
    const char *const gaps = ", \t\r\n\"'";
    const char *text = c->transports ? c->transports : getenv("GCOLL_TRANSPORTS");
    *set = 0;
    for (size_t length; text && *(text += strspn(text, gaps)); text += length) {
        length = strcspn(text, gaps);
        const size_t i = gcoll_find_word_(names, text, length);
        if (!names[i])
            return GCOLL_FAIL_(
                error, GCOLL_ERR_ARGUMENT,
                "%s has '%.*s'; it takes a list of shm, cuda_ipc, ucp, verbs and mlx5",
                c->transports ? "the config's transports" : "GCOLL_TRANSPORTS",
                (int)gcoll_min_(length, 40), text);
        *set |= (uint64_t)1 << i;
    }
    return GCOLL_OK;
}

static inline gcoll_status gcoll_read_switch_(const char *name, gcoll_switch *value,
                                              gcoll_error_ *error)
{
    static const char *const words[] = {"try",   "off",  "on", "no", "yes",
                                        "false", "true", "0",  "1",  NULL};
    char text[GCOLL_VALUE_BYTES_];
    if (*value || !gcoll_read_text_(name, text))
        return GCOLL_OK;
    const size_t i = gcoll_find_word_(words, text, strlen(text));
    if (!words[i])
        return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT, "%s must be on, try or off, and is '%.40s'",
                           name, text);
    *value = !i ? GCOLL_TRY : i % 2 ? GCOLL_OFF : GCOLL_ON;
    return GCOLL_OK;
}

/* The config holds the number plus `bias`. */
static inline gcoll_status gcoll_read_small_(const char *name, int most, int bias, int *value,
                                             gcoll_error_ *error)
{
    char text[GCOLL_VALUE_BYTES_];
    if (*value || !gcoll_read_text_(name, text))
        return GCOLL_OK;
    GCOLL_TRY_(gcoll_read_number_(name, 0, most, error, value));
    *value += bias;
    return GCOLL_OK;
}

static inline gcoll_status gcoll_read_duration_(const char *name, double *seconds,
                                                gcoll_error_ *error)
{
    static const char *const units[] = {"s", "ms", "us", NULL};
    static const double scales[] = {1, 1e-3, 1e-6};
    char text[GCOLL_VALUE_BYTES_], *unit;
    if (*seconds != 0 || !gcoll_read_text_(name, text))
        return GCOLL_OK;
    const double number = strtod(text, &unit);
    unit += strspn(unit, " ");
    const size_t i = gcoll_find_word_(units, unit, strlen(unit));
    if (!units[i] || !(number > 0 && number * scales[i] <= 3600))
        return GCOLL_FAIL_(
            error, GCOLL_ERR_ARGUMENT,
            "%s must be a time of up to an hour, as in 500us, 2ms or 1s, and is '%.40s'", name,
            text);
    *seconds = number * scales[i];
    return GCOLL_OK;
}

/* A config's own is copied too, since it is read after the call that gave it has returned. */
static inline void gcoll_read_string_(const char *name, const char **value,
                                      char text[GCOLL_VALUE_BYTES_])
{
    if (*value)
        snprintf(text, GCOLL_VALUE_BYTES_, "%s", *value);
    if (*value || gcoll_read_text_(name, text))
        *value = text;
}

/* Fills in a config that is not complete yet, and gives the transports that are named. */
static inline gcoll_status gcoll_read_settings_(gcoll_config *c, gcoll_setting_texts_ *texts,
                                                uint64_t *transports, gcoll_error_ *error)
{
    gcoll_read_string_("GCOLL_VERBS_DEVICE", &c->verbs_device, texts->device);
    gcoll_read_string_("GCOLL_MULTICAST_GROUP", &c->multicast_group, texts->group);
    gcoll_read_string_("GCOLL_MULTICAST_INTERFACE", &c->multicast_interface, texts->interface);
    GCOLL_TRY_(gcoll_read_small_("GCOLL_VERBS_GID", 255, GCOLL_GID(0), &c->verbs_gid, error));
    GCOLL_TRY_(
        gcoll_read_small_("GCOLL_VERBS_TRAFFIC_CLASS", 255, 0, &c->verbs_traffic_class, error));
    GCOLL_TRY_(
        gcoll_read_small_("GCOLL_VERBS_SERVICE_LEVEL", 15, 0, &c->verbs_service_level, error));
    GCOLL_TRY_(gcoll_read_small_("GCOLL_VERBS_PKEY_INDEX", 65535, 0, &c->verbs_pkey_index, error));
    GCOLL_TRY_(gcoll_read_switch_("GCOLL_GPUDIRECT", &c->gpudirect, error));
    GCOLL_TRY_(gcoll_read_switch_("GCOLL_NODE_ALLTOALL", &c->node_alltoall, error));
    GCOLL_TRY_(gcoll_read_switch_("GCOLL_MULTICAST", &c->multicast, error));
    GCOLL_TRY_(gcoll_read_duration_("GCOLL_MULTICAST_TIMER", &c->multicast_timer, error));
    c->multicast = c->multicast ? c->multicast : GCOLL_OFF;
    return gcoll_read_transports_(c, transports, error);
}

#endif
