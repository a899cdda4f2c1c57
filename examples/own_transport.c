/* The ring over a transport of one's own, with only the core and algo/ring.h. The ranks are
 * threads, and each has a mailbox in which the rank before it leaves one message at a time. */
#include <pthread.h>
#include <stdio.h>

#include <gcoll/algo/ring.h>
#include <gcoll/core.h>

enum { RANKS = 4, COUNT = 1000, SLICE = 512 };

typedef struct mailbox {
    pthread_mutex_t lock;
    bool full;
    size_t bytes;
    char data[SLICE];
} mailbox;

static mailbox mailboxes[RANKS];

static gcoll_status ring_send(void *context, gcoll_transfer *t)
{
    mailbox *box = &mailboxes[t->peer];
    (void)context;
    pthread_mutex_lock(&box->lock);
    const bool was_full = box->full;
    if (!was_full) {
        memcpy(box->data, t->data, box->bytes = t->bytes);
        box->full = true;
    }
    pthread_mutex_unlock(&box->lock);
    return was_full ? GCOLL_AGAIN : GCOLL_OK;
}

/* With one lane and one call at a time, messages come in the order of their receives. A transport
 * for more than that matches them by `t->tag`. */
static gcoll_status ring_recv(void *context, gcoll_transfer *t)
{
    mailbox *box = context;
    pthread_mutex_lock(&box->lock);
    const bool was_full = box->full;
    if (was_full) {
        memcpy(t->data, box->data, box->bytes < t->bytes ? box->bytes : t->bytes);
        t->length = box->bytes;
        box->full = false;
    }
    pthread_mutex_unlock(&box->lock);
    return was_full ? GCOLL_OK : GCOLL_AGAIN;
}

/* No transfer is ever left unfinished, so there is nothing to advance or to close. */
static gcoll_status nothing(void *context)
{
    (void)context;
    return GCOLL_OK;
}

static void *run_rank(void *mine)
{
    static const gcoll_rule rules[] = {{.algorithm = &gcoll_ring_allreduce}, {0}};
    const gcoll_config config = {.rules = rules, .slice_bytes = SLICE, .lanes = 1};
    const gcoll_transport transport = {.context = mine,
                                       .send = ring_send,
                                       .recv = ring_recv,
                                       .progress = nothing,
                                       .close = nothing,
                                       .ring_only = true};
    const int rank = (int)((mailbox *)mine - mailboxes);
    gcoll_team *team;
    if (gcoll_core_team_create(&transport, rank, RANKS, &config, &team) != GCOLL_OK)
        return NULL;

    int32_t data[COUNT];
    for (int i = 0; i < COUNT; i++)
        data[i] = i + rank;
    bool right =
        gcoll_allreduce(team, GCOLL_IN_PLACE, data, COUNT, GCOLL_I32, GCOLL_SUM) == GCOLL_OK;
    for (int i = 0; i < COUNT; i++)
        right &= data[i] == RANKS * i + RANKS * (RANKS - 1) / 2;
    gcoll_team_destroy(team);
    return right ? mine : NULL;
}

int main(void)
{
    pthread_t threads[RANKS];
    int right = 0;
    for (int r = 0; r < RANKS; r++)
        pthread_mutex_init(&mailboxes[r].lock, NULL);
    for (int r = 0; r < RANKS; r++)
        pthread_create(&threads[r], NULL, run_rank, &mailboxes[r]);
    for (int r = 0; r < RANKS; r++) {
        void *result;
        pthread_join(threads[r], &result);
        right += result != NULL;
    }
    printf("%d of %d ranks have the right sums\n", right, RANKS);
    return right != RANKS;
}
