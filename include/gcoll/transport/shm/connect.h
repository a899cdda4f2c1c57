/* How shm's ranks come to share a segment. Rank 0 makes it without a name and hands the others its
 * descriptor, so there is no file to outlive a job and none to find stale. They swap cards before
 * and after, and so all learn of any rank's failure. */
#ifndef GCOLL_TRANSPORT_SHM_CONNECT_H
#define GCOLL_TRANSPORT_SHM_CONNECT_H

#include "heap.h"

enum { GCOLL_SHM_GREET_, GCOLL_SHM_SHARE_, GCOLL_SHM_CONFIRM_, GCOLL_SHM_READY_ };

typedef enum gcoll_shm_task_ {
    GCOLL_SHM_LISTEN_,
    GCOLL_SHM_CREATE_,
    GCOLL_SHM_REACH_,
    GCOLL_SHM_FILL_
} gcoll_shm_task_;

/* Puts the first error on this rank's card. */
static inline void gcoll_shm_note_error_(gcoll_shm_ *shm, gcoll_shm_task_ task, int error)
{
    if (error && !shm->card.error) {
        shm->card.error = (short)error;
        shm->card.task = (short)task;
    }
}

static inline gcoll_socket_name_ gcoll_shm_socket_name_(const gcoll_shm_card_ *card)
{
    return gcoll_name_socket_(card->name, "");
}

/* A POSIX shared memory object with no name. Where the kernel cannot make one so, it has a name for
 * the moment between two calls. */
static inline void gcoll_shm_create_file_(gcoll_shm_ *shm)
{
    shm->file = open("/dev/shm", O_RDWR | GCOLL_O_NAMELESS_, 0600);
    if (shm->file >= 0)
        return;
    char path[32];
    snprintf(path, sizeof path, "/gcoll-%llx", (unsigned long long)shm->card.name);
    shm->file = shm_open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
    if (shm->file < 0 || shm_unlink(path))
        gcoll_shm_note_error_(shm, GCOLL_SHM_CREATE_, errno);
}

/* Opens a socket with a random name, which takes only a random word. Gives 0 or an errno. */
static inline int gcoll_shm_listen_(uint64_t *number, uint64_t *secret, int *socket)
{
    *socket = -1;
    if (gcoll_getentropy_(number, sizeof *number) || gcoll_getentropy_(secret, sizeof *secret) ||
        (*socket = gcoll_socket_(SOCK_DGRAM)) < 0)
        return errno;
    const gcoll_socket_name_ name = gcoll_name_socket_(*number, "");
    gcoll_admit_only_(*socket, *secret);
    return bind(*socket, (const struct sockaddr *)&name.address, name.bytes) ? errno : 0;
}

/* Gives 0 or an errno, and wakes nobody. ECONNREFUSED means that no process has the rank's socket.
 */
static inline int gcoll_shm_knock_(const gcoll_shm_ *shm, int rank)
{
    const gcoll_socket_name_ name = gcoll_shm_socket_name_(&shm->cards[rank]);
    return connect(shm->prober, (const struct sockaddr *)&name.address, name.bytes) ? errno : 0;
}

static inline void gcoll_shm_write_card_(gcoll_shm_ *shm)
{
    gcoll_shm_card_ *card = &shm->card;
    shm->owner = getpid();
    card->rank = shm->bootstrap.rank;
    card->process = gcoll_process_name_();
    card->address = (uintptr_t)&card->secret;
    if (gcoll_sched_getaffinity_(0, sizeof card->cores, card->cores))
        memset(card->cores, 0xff, sizeof card->cores);
    gcoll_shm_note_error_(shm, GCOLL_SHM_LISTEN_,
                          gcoll_shm_listen_(&card->name, &card->secret, &shm->socket));
    if ((shm->prober = gcoll_socket_(SOCK_DGRAM)) < 0)
        gcoll_shm_note_error_(shm, GCOLL_SHM_LISTEN_, errno);
    if (shm->bootstrap.rank == 0)
        gcoll_shm_create_file_(shm);
}

static inline size_t gcoll_shm_segment_bytes_(const gcoll_shm_ *shm)
{
    return (size_t)shm->bootstrap.size * gcoll_shm_stride_(shm);
}

static inline gcoll_status gcoll_shm_explain_(gcoll_shm_ *shm, const gcoll_shm_card_ *card)
{
    const int rank = card->rank;
    const char *why = strerror(card->error);
    if (card->error == EFBIG)
        return GCOLL_FAIL_(&shm->error, GCOLL_ERR_MEMORY,
                           "rank %d has a limit on file size (ulimit -f) below its shared memory's",
                           rank);
    if (card->task == GCOLL_SHM_FILL_)
        return GCOLL_FAIL_(&shm->error, GCOLL_ERR_MEMORY,
                           "rank %d could not get its shared memory (%s); %d ranks need %zu MiB "
                           "free in /dev/shm, which a container's --shm-size sets",
                           rank, why, shm->bootstrap.size,
                           (gcoll_shm_segment_bytes_(shm) + (1 << 20) - 1) >> 20);
    return GCOLL_FAIL_(&shm->error, GCOLL_ERR_SYSTEM, "rank %d could not %s: %s", rank,
                       card->task == GCOLL_SHM_LISTEN_   ? "open a Unix socket"
                       : card->task == GCOLL_SHM_CREATE_ ? "make a file in /dev/shm"
                                                         : "share memory with all the others, "
                                                           "which needs one network namespace",
                       why);
}

static inline gcoll_status gcoll_shm_swap_cards_(gcoll_shm_ *shm)
{
    const gcoll_bootstrap *b = &shm->bootstrap;
    GCOLL_TRY_(gcoll_gather_(b, &shm->card, shm->cards, sizeof shm->card, &shm->error));
    for (int rank = 0; rank < b->size; rank++) {
        if (shm->cards[rank].error)
            return gcoll_shm_explain_(shm, &shm->cards[rank]);
        if (shm->cards[rank].annex != shm->card.annex)
            return GCOLL_FAIL_(&shm->error, GCOLL_ERR_MISMATCH,
                               "some ranks opened shm, and others cuda_ipc");
    }
    return GCOLL_OK;
}

/* Rank 0 sends each rank the descriptor, with that rank's secret to show who sent it. */
static inline gcoll_status gcoll_shm_hand_out_(gcoll_shm_ *shm)
{
    for (; shm->served + 1 < shm->bootstrap.size; shm->served++) {
        const gcoll_shm_card_ *to = &shm->cards[shm->served + 1];
        const int error =
            gcoll_send_word_(shm->socket, gcoll_shm_socket_name_(to), to->secret, shm->file);
        if (error == EAGAIN || error == ETOOMANYREFS)
            return GCOLL_FAIL_(&shm->error, GCOLL_IN_PROGRESS,
                               "rank %d has not taken the shared memory", to->rank);
        gcoll_shm_note_error_(shm, GCOLL_SHM_REACH_, error);
    }
    if (shm->card.error) /* Those who still wait find that out when they knock. */
        gcoll_close_(&shm->socket);
    return GCOLL_OK;
}

/* A rank that cannot reach rank 0, or has outlived it, would wait in vain. */
static inline gcoll_status gcoll_shm_take_file_(gcoll_shm_ *shm)
{
    uint64_t word;
    gcoll_shm_note_error_(shm, GCOLL_SHM_REACH_, gcoll_shm_knock_(shm, 0));
    if (shm->card.error)
        return GCOLL_OK;
    if (gcoll_receive_word_(shm->socket, &word, &shm->file) && word == shm->card.secret) {
        gcoll_shm_note_error_(shm, GCOLL_SHM_REACH_, shm->file < 0 ? EMFILE : 0);
        return GCOLL_OK;
    }
    gcoll_close_(&shm->file);
    return GCOLL_FAIL_(&shm->error, GCOLL_IN_PROGRESS, "rank %d has not sent the shared memory",
                       shm->cards->rank);
}

static inline void gcoll_shm_lay_out_(gcoll_shm_ *shm, char *segment)
{
    const size_t bytes = gcoll_shm_stride_(shm), rank = (size_t)shm->bootstrap.rank;
    shm->region = (gcoll_shm_region_ *)(segment + rank * bytes);
    for (size_t i = 0; i < (size_t)shm->bootstrap.size; i++) {
        gcoll_shm_peer_ *peer = &shm->peers[i];
        peer->region = (gcoll_shm_region_ *)(segment + i * bytes);
        peer->out = &peer->region->cells[rank * shm->ring];
        peer->in = &shm->region->cells[i * shm->ring];
        peer->theirs = &peer->region->receipts[rank];
        peer->ours = &shm->region->receipts[i];
        peer->parked_end = &peer->parked;
    }
}

/* Each rank takes its own region's pages, which puts them near it. */
static inline void gcoll_shm_attach_(gcoll_shm_ *shm)
{
    const size_t bytes = gcoll_shm_stride_(shm), rank = (size_t)shm->bootstrap.rank;
    gcoll_lift_(&shm->file);
    if (!shm->card.error)
        gcoll_shm_note_error_(shm, GCOLL_SHM_FILL_, gcoll_shm_reserve_(shm, rank * bytes, bytes));
    if (shm->card.error)
        return;
    void *segment =
        mmap(NULL, gcoll_shm_segment_bytes_(shm), PROT_READ | PROT_WRITE, MAP_SHARED, shm->file, 0);
    if (segment == MAP_FAILED) {
        gcoll_shm_note_error_(shm, GCOLL_SHM_FILL_, errno);
        return;
    }
    shm->segment = (char *)segment;
    gcoll_shm_lay_out_(shm, shm->segment);
}

/* That any rank may run on. */
static inline int gcoll_shm_count_cores_(const gcoll_shm_ *shm)
{
    int cores = 0;
    for (size_t word = 0; word < sizeof shm->card.cores / sizeof shm->card.cores[0]; word++) {
        uint64_t any = 0;
        for (int rank = 0; rank < shm->bootstrap.size; rank++)
            any |= shm->cards[rank].cores[word];
        cores += __builtin_popcountll(any);
    }
    return cores;
}

__attribute__((cold)) static inline gcoll_status gcoll_shm_connect_(void *context)
{
    gcoll_shm_ *shm = (gcoll_shm_ *)context;
    for (; shm->stage != GCOLL_SHM_READY_; shm->stage++) {
        if (shm->stage != GCOLL_SHM_SHARE_) {
            GCOLL_TRY_(gcoll_shm_swap_cards_(shm));
            continue;
        }
        GCOLL_TRY_(shm->bootstrap.rank ? gcoll_shm_take_file_(shm) : gcoll_shm_hand_out_(shm));
        gcoll_shm_attach_(shm);
    }
    shm->crowded = shm->bootstrap.size > gcoll_shm_count_cores_(shm);
    shm->error.text[0] = 0;
    return GCOLL_OK;
}

static inline bool gcoll_shm_crowded_(void *context)
{
    return ((const gcoll_shm_ *)context)->crowded;
}

#endif
