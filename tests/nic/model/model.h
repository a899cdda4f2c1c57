/* What all of the model's files share. One lock covers it all, and every entry point takes it. */
#ifndef NIC_MODEL_H
#define NIC_MODEL_H

#include <errno.h>
#include <infiniband/mlx5dv.h>
#include <stdlib.h>
#include <string.h>

#include "nic/nic.h"

enum {
    POISON = 0xdb, /* Fills what is undefined. */
    BLOCK = MLX5_SEND_WQE_BB,
    MOST_WQE_BYTES = 1024,
    HALF = 256, /* Of a doorbell register, in bytes. */
    MOST_READS = 16,
    PKEYS = 4,
    MASK_24 = 0xffffff,
};

/* Each object begins with what its user sees, so that a cast leads from one to the other. */

typedef struct opened {
    struct verbs_context verbs; /* Except this, which ends with it. */
    int device;
    struct late_write *late, *last_late;
} opened;

typedef struct thread_domain {
    struct ibv_td ibv;
    uint64_t *doorbell; /* Two halves, and a third that nothing may write. */
    int next_half;      /* -1 if unknown. */
    struct thread_domain *next;
} thread_domain;

typedef struct domain {
    struct ibv_pd ibv;
    struct domain *base; /* Itself, unless it is a parent domain. */
    thread_domain *td;
} domain;

typedef struct address_handle {
    struct ibv_ah ibv;
    struct ibv_ah_attr path;
} address_handle;

/* A request of either queue, however it was posted. */
typedef struct work {
    struct work *next;
    uint64_t id;
    uint32_t index, end; /* In its queue, which counts blocks if it is an exported send queue. */
    uint8_t opcode;      /* As in a WQE. */
    bool receive, signalled, solicited, inlined, started;
    unsigned delay, rnrs;
    struct ibv_sge local;
    uint64_t remote_address;
    uint32_t rkey, immediate, remote_qpn, qkey;
    address_handle *ah;
    char data[]; /* If inlined. */
} work;

typedef struct work_queue {
    work *first, *last;
    uint32_t posted, freed;
    char *ring;
    uint32_t slots;
} work_queue;

typedef struct queue_pair {
    struct ibv_qp ibv;
    struct ibv_qp_cap cap;
    struct ibv_qp_attr attr;
    bool signal_all, scatter_receives, scatter_reads, exported;
    work_queue sq, rq;
    __be32 record[2];
    uint64_t *heads, last_head; /* The first words of the WQEs of two laps, and of the newest. */
    struct queue_pair *next;
} queue_pair;

typedef struct completion {
    struct ibv_wc wc;
    work_queue *queue;
    uint32_t end;
} completion;

typedef enum arming { UNARMED, FOR_SOLICITED, FOR_ANY } arming;

typedef struct completion_queue {
    struct ibv_cq ibv;
    completion *entries;
    char *ring; /* In place of the entries, once it is exported. */
    uint32_t slots, cqe_bytes, number, produced, consumed;
    arming armed;
    uint32_t fired, taken, acknowledged; /* Events. */
    __be32 record[2];
    uint64_t uar[MLX5_CQ_DOORBELL / 8 + 1];
    struct completion_queue *next;
} completion_queue;

/* Where the bytes of a range really are. */
typedef struct place {
    char *data;
    uint64_t address;
    bool on_gpu, managed;
    int gpu;
    uint64_t born, now; /* The age of its GPU allocation, on a clock that counts them. */
} place;

/* What came of a request. */
typedef struct outcome {
    enum ibv_wc_status status;
    uint32_t bytes;
    const work *message;    /* That a receive took, */
    const queue_pair *from; /* and its sender. */
    const char *scattered;  /* The payload, if it goes into the CQE. */
} outcome;

/* control.c */

extern nic_settings settings;
extern nic_counts counts;

int lock_model(void);
void unlock_model(const int *locked);

/* Holds the lock until the function returns. */
#define LOCK() __attribute__((cleanup(unlock_model), unused)) const int locked = lock_model()

/* Says what the caller did wrong. If the process survives, gives EINVAL and sets errno so. */
__attribute__((format(printf, 1, 2))) int violate(const char *format, ...);

void *refuse(int error); /* Null, with errno set. */

/* Whether `fail_call` strikes, which sets errno. Calls on the data path fail only by name. */
bool call_fails(const char *verb);
bool named_call_fails(const char *verb);
bool request_fails(void);

unsigned draw(unsigned limit); /* The seed's next number below `limit`. */
void *zeroed(size_t bytes);    /* Aligned to a block. */
uint32_t power_of_two(uint32_t least);

/* An object that keeps up to three others in use. Null if it would lock too much memory. */
void *create(size_t bytes, size_t locked_bytes, void *first, void *second, void *third);
void use(void *object, int change);
bool still_used(void *object, const char *what); /* A violation if so. */
int destroy(void *object);

void count_open_devices(int change); /* The thread runs while there are any. */
void run_unless_manual(void);

/* device.c */

opened *opened_of(struct ibv_context *context);
const nic_device *device_of(struct ibv_context *context);
uint16_t lid_of(const queue_pair *q);
unsigned mtu_bytes(enum ibv_mtu mtu);
int check_port(struct ibv_context *context, unsigned port);
int check_path(struct ibv_context *context, const struct ibv_ah_attr *path);
bool reaches(const queue_pair *from, const struct ibv_ah_attr *path, const queue_pair *to);

/* memory.c */

extern thread_domain *thread_domains;

struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int dealloc_td(struct ibv_td *td);
struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
                                   struct ibv_parent_domain_init_attr *attr);

/* False unless the key opens the range to the QP. It is an rkey if the access is remote. */
bool resolve(const queue_pair *q, struct ibv_sge range, unsigned access, place *out);

/* gpu.c */

void find_gpu_driver(void);

/* False if the range is neither the host's nor all in allocated GPU memory. */
bool locate(uint64_t address, size_t bytes, place *out);

/* The device range that a dmabuf stands for. */
bool read_dmabuf(int fd, uint64_t *address, uint64_t *bytes, uint64_t *now);

void store(opened *nic, const place *to, const char *from, size_t bytes);
void flush_writes(opened *nic, int gpu);
void drop_writes(opened *nic);

/* cq.c */

extern completion_queue *completion_queues;

int poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *out);
int req_notify_cq(struct ibv_cq *cq, int solicited_only);
void complete(queue_pair *q, const work *w, outcome result);
void purge(struct ibv_cq *cq, const work_queue *queue);
void fire(completion_queue *c);

/* qp.c */

extern queue_pair *queue_pairs;

queue_pair *find_qp(uint32_t number);
struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr, uint32_t mlx5_flags);

/* post.c */

int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int check_send(const queue_pair *q, const work *w);
void push(work_queue *queue, const work *w, uint32_t slots, const void *data);
void pop(work_queue *queue);

/* wire.c */

bool progress(queue_pair *q);

/* doorbell.c */

void answer_doorbell(thread_domain *td);
void answer_arming(completion_queue *c);

/* rings.c */

void copy_wqe(const queue_pair *q, uint32_t index, size_t bytes, void *out);
unsigned fetch_sends(queue_pair *q); /* Up to the doorbell record. Gives how many. */
void fetch_receive(queue_pair *q);
void write_cqe(completion_queue *c, const queue_pair *q, const work *w, outcome result);

/* export.c, which libmlx5 calls */

bool nic_mlx5_is_supported(struct ibv_device *device);
struct ibv_qp *nic_mlx5_create_qp(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr,
                                  struct mlx5dv_qp_init_attr *mlx5);
int nic_mlx5_init_obj(struct mlx5dv_obj *objects, uint64_t types);

#endif
