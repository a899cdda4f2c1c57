/* What tests may tell the model NIC and ask of it. The model is a libibverbs.so.1 and a
 * libmlx5.so.1 whose devices all lie on one fabric, inside one process. Any thread may call. */
#ifndef NIC_H
#define NIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NIC_MOST_DEVICES = 8 };

/* The GID table of a RoCE port. Each v2 entry follows its v1 twin, and the rest are gaps. */
enum { NIC_GID_LINK_LOCAL = 1, NIC_GID_IPV6 = 5, NIC_GID_IPV4 = 8, NIC_GIDS = 12 };

/* What a device does with WQEs that were posted directly. */
typedef enum nic_direct { NIC_DIRECT_WORKS, NIC_DIRECT_DEAD, NIC_DIRECT_CORRUPTS } nic_direct;

typedef struct nic_device {
    int ports;           /* 1 or 2. */
    unsigned ports_down; /* Bit 0 is port 1. */
    unsigned mtu;        /* In bytes. */
    bool not_mlx5;
    uint8_t subnet; /* On InfiniBand. */
    nic_direct direct;
} nic_device;

typedef struct nic_settings {
    /* The hardware. Change these only while no device is open. */
    int devices;                         /* Named mlx5_0 and so on. */
    nic_device device[NIC_MOST_DEVICES]; /* By default with one port and an MTU of 4096. */
    bool no_list;                        /* ibv_get_device_list gives null and ENOSYS. */
    bool roce;                           /* Or else InfiniBand. */
    bool grh_required;                   /* On InfiniBand. */
    bool no_ipv4;                        /* The GID table lacks those entries. */
    int gid_index;                       /* The only one that carries packets on RoCE. */
    int pkey_index;                      /* The only one of four that holds a key. */
    uint32_t max_message, max_inline;    /* In bytes. */
    bool mute_inline, clamp_inline; /* Asking for more fails with no errno, or gets the most. */
    int max_cqe, max_qp_wr;
    bool no_thread_domains, no_blueflame, big_cqes;
    bool tight_rings;    /* Queues hold what was asked for, without the provider's slack. */
    bool peermem;        /* ibv_reg_mr takes the stand-in libcuda's device memory. */
    bool dmabuf;         /* ibv_reg_dmabuf_mr does. */
    bool ordered_writes; /* The GPU sees the NIC's writes at once, without a read to flush them. */

    /* Only nic_run moves the NIC, and nothing may be posted directly while another thread is in the
     * model. It then also checks BlueFlame copies, and that a doorbell names the last WQE. */
    bool manual;
    bool survive;             /* A violation is recorded, rather than printed before an abort. */
    bool rnr_violates;        /* A reliable send must find a receive. */
    size_t locked_limit;      /* On the bytes of registered host memory and queues. */
    uint64_t seed;            /* Of the next three. */
    unsigned delay;           /* Each request waits for up to so many passes. */
    unsigned loss, duplicate; /* Of datagrams, in percent. */

    /* Faults. They count from 1 at nic_set, and 0 is never. */
    size_t fail_request;   /* This send, read or write completes with `fail_status`, */
    int fail_status;       /* an ibv_wc_status. */
    size_t fail_call;      /* This call fails with ENOMEM, */
    bool fail_late;        /* or with ETIMEDOUT, */
    const char *fail_verb; /* of this function, or if null of all that create, query or modify. */
    bool (*fails)(const char *verb); /* If set, it decides in their place, on the data path too. */
} nic_settings;

typedef struct nic_counts {
    size_t live;         /* Objects of all kinds, device lists too. */
    size_t locked_bytes; /* Against `locked_limit`. */
    size_t registrations, rc_qps;
    size_t sends, inline_sends, datagrams;
    size_t reads, loopback_reads; /* The second are those by a QP that is connected to itself. */
    size_t writes;
    size_t direct_posts, blueflame_posts; /* The second is exact only in manual mode. */
    size_t rnrs;                          /* Reliable sends that had to wait for a receive. */
    size_t drops;                         /* Datagrams that found no QP, qkey or receive. */
    size_t events;                        /* On completion channels. */
    size_t errors;                        /* Failed completions, other than flushes. */
    size_t faults;                        /* That `fail_request` and `fail_call` have caused. */
} nic_counts;

/* One InfiniBand mlx5 device with nothing wrong and no access to device memory. */
nic_settings nic_defaults(void);

/* Also forgets the violation. Counts go on. */
void nic_set(const nic_settings *wanted);

nic_counts nic_count(void);

/* The first since nic_set, or null. */
const char *nic_violation(void);

/* One pass over all doorbells and queues. False if it found nothing to do or to delay. */
bool nic_run(void);

/* Says that host pages were unmapped, so that reaching them through an older MR is a violation.
 * The model notices by itself when device memory is freed. */
void nic_unmapped(const void *address, size_t bytes);

#endif
