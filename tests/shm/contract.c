/* The transport contract, on shm's vtable with no engine above it. */
#include <poll.h>

#include <gcoll/transport/shm.h>

#include "support/trial.h"

static gcoll_transport ends[3];

static void connect_all(void)
{
    cluster_open_shm(3, NULL, ends);
    for (int ready = 0, r = 0; ready < 3; r = (r + 1) % 3) {
        const gcoll_status status = ends[r].connect(ends[r].context);
        cr_assert_geq(status, 0, "%s", ends[r].error(ends[r].context));
        ready = status == GCOLL_OK ? ready + 1 : 0;
    }
}

static void close_all(void)
{
    for (int r = 0; r < 3; r++)
        if (ends[r].context)
            ends[r].close(ends[r].context);
}

TestSuite(contract, .init = connect_all, .fini = close_all, .timeout = 120);

static void turn(int times)
{
    for (int i = 0; i < 3 * times; i++)
        if (ends[i % 3].context)
            ends[i % 3].progress(ends[i % 3].context);
}

/* Posts on `rank`, with progress on all while it is full. */
static gcoll_status post(gcoll_post how, int rank, gcoll_transfer *t, int peer, uint64_t tag,
                         void *data, size_t bytes)
{
    *t = (gcoll_transfer){
        .peer = peer, .tag = tag, .data = data, .bytes = bytes, .status = GCOLL_IN_PROGRESS};
    gcoll_status answer;
    while ((answer = how(ends[rank].context, t)) == GCOLL_AGAIN)
        turn(1);
    if (answer != GCOLL_IN_PROGRESS)
        t->status = answer;
    return t->status;
}

static gcoll_status finish(const gcoll_transfer *t)
{
    for (int i = 0; i < 1000 && t->status == GCOLL_IN_PROGRESS; i++)
        turn(1);
    return t->status;
}

static gcoll_status end_loan(int rank, gcoll_transfer *t)
{
    t->status = GCOLL_IN_PROGRESS;
    const gcoll_status answer = ends[rank].end_loan(ends[rank].context, t);
    return answer == GCOLL_IN_PROGRESS ? finish(t) : answer;
}

/* Nobody posts a receive. Sends finish until credits or slots run out, and then wait. */
static void flood(size_t bytes, int most_early)
{
    enum { SENDS = 400 };
    static gcoll_transfer sends[SENDS];
    static int data[SENDS][256];
    gcoll_transfer t;
    int early = 0, got[256];
    for (int i = 0; i < SENDS; i++) {
        data[i][0] = i;
        early += post(ends[0].send, 0, &sends[i], 1, 5, data[i], bytes) == GCOLL_OK;
    }
    cr_assert_eq(early, most_early);
    data[0][0] = -1; /* Its send has finished. */
    gcoll_transfer other;
    post(ends[0].send, 0, &other, 1, 6, data[7], bytes);
    post(ends[1].recv, 1, &t, 0, 6, got, bytes);
    cr_assert(finish(&t) == GCOLL_OK && finish(&other) == GCOLL_OK && got[0] == 7, "another tag");
    for (int i = 0; i < SENDS; i++) {
        post(ends[1].recv, 1, &t, 0, 5, got, sizeof got);
        cr_assert(finish(&t) == GCOLL_OK && t.length == bytes && got[0] == i, "%d", i);
        cr_assert_eq(finish(&sends[i]), GCOLL_OK);
    }
}

Test(contract, credits_bound_unmatched_data_and_come_back)
{
    for (int again = 0; again < 2; again++) {
        flood(4, 2 * GCOLL_SHM_RING_);
        flood(1024, GCOLL_SHM_FIRST_CHUNK_);
    }
}

Test(contract, counters_wrap)
{
    const uint32_t near = UINT32_MAX - GCOLL_SHM_RING_ + 1;
    for (int r = 0; r < 2; r++) {
        gcoll_shm_peer_ *peer = &((gcoll_shm_ *)ends[r].context)->peers[!r];
        peer->written = peer->credited = peer->seen.cells = peer->seen.matched = near;
        peer->ours->cells = peer->ours->matched = near;
        for (uint32_t i = 0; i < GCOLL_SHM_RING_; i++)
            peer->in[i].number = near - GCOLL_SHM_RING_ + i + 1;
    }
    flood(4, 2 * GCOLL_SHM_RING_);
}

Test(contract, a_finished_send_arrives_after_its_sender_has_closed)
{
    static char data[9000] = "kept", got[9000];
    gcoll_transfer t;
    cr_assert_eq(post(ends[0].send, 0, &t, 1, 1, data, sizeof data), GCOLL_OK);
    ends[0].close(ends[0].context);
    ends[0].context = NULL;
    cr_assert_eq(post(ends[1].recv, 1, &t, 0, 1, got, sizeof got), GCOLL_OK);
    cr_assert_str_eq(got, "kept");
}

Test(contract, a_slot_on_loan_is_not_reused_and_holds_nothing_up)
{
    static char data[GCOLL_SHM_INLINE_ + 1] = "first", got[sizeof data];
    gcoll_transfer loan, send, t;
    post(ends[0].send, 0, &send, 1, 1, data, sizeof data);
    cr_assert_eq(post(ends[1].lend, 1, &loan, 0, 1, got, sizeof got), GCOLL_OK);
    cr_assert_not_null(loan.loan);
    strcpy(data, "later");
    for (int i = 0; i < 500; i++) {
        cr_assert_eq(post(ends[0].send, 0, &send, 1, 1, data, sizeof data), GCOLL_OK);
        cr_assert_eq(post(ends[1].recv, 1, &t, 0, 1, got, sizeof got), GCOLL_OK);
    }
    cr_assert_str_eq(loan.loan, "first");
    cr_assert_eq(end_loan(1, &loan), GCOLL_OK);
}

Test(contract, a_multicast_is_written_once_and_kept_for_its_slowest_reader)
{
    static char data[GCOLL_SHM_INLINE_ + 1] = "once", got[sizeof data];
    gcoll_transfer t = {.tag = 1, .data = data, .bytes = sizeof data}, loan;
    const gcoll_shm_ *shm = ends[0].context;
    cr_assert_eq(ends[0].multicast(ends[0].context, &t, (int[]){1, 2}, 2), GCOLL_OK);
    cr_assert_eq(__builtin_popcountll(~shm->free_slots), 1);
    strcpy(data, "later");
    for (int i = 0; i < 200; i++) {
        cr_assert_eq(post(ends[1].recv, 1, &t, 0, 1, got, sizeof got), GCOLL_OK);
        cr_assert_str_eq(got, i ? "later" : "once");
        post(ends[0].send, 0, &t, 1, 1, data, sizeof data);
    }
    cr_assert_eq(post(ends[2].lend, 2, &loan, 0, 1, got, sizeof got), GCOLL_OK);
    cr_assert_str_eq(loan.loan, "once");
}

Test(contract, shared_memory_is_lent_in_place_until_the_loan_ends_or_is_revoked)
{
    enum { BYTES = 1 << 20 };
    static char got[BYTES];
    for (int revoke = 0; revoke < 2; revoke++) {
        void *data = NULL;
        gcoll_transfer send, loan;
        cr_assert_eq(ends[0].allocate(ends[0].context, (size_t)BYTES << 3 * revoke, &data),
                     GCOLL_OK);
        post(ends[0].send, 0, &send, 1, 1, data, BYTES);
        cr_assert_eq(post(ends[1].lend, 1, &loan, 0, 1, got, BYTES), GCOLL_OK);
        strcpy(data, "the same pages");
        cr_assert_str_eq(loan.loan, "the same pages");
        cr_assert_eq(finish(&send), GCOLL_IN_PROGRESS);
        if (revoke)
            ends[0].cancel(ends[0].context, &send);
        cr_assert_eq(end_loan(1, &loan), revoke ? GCOLL_ERR_PEER : GCOLL_OK);
        cr_assert_eq(finish(&send), revoke ? GCOLL_ERR_CANCELLED : GCOLL_OK);
    }
}

Test(contract, taking_back_other_offers_does_not_fail_this_one)
{
    static char data[200000] = "stands", got[sizeof data];
    gcoll_transfer kept, other, t;
    post(ends[0].send, 0, &kept, 1, 1, data, sizeof data);
    for (int i = 0; i < GCOLL_SHM_REVOKED_; i++) {
        post(ends[0].send, 0, &other, 2, 1, data, sizeof data);
        ends[0].cancel(ends[0].context, &other);
    }
    post(ends[1].recv, 1, &t, 0, 1, got, sizeof got);
    cr_assert(finish(&t) == GCOLL_OK && finish(&kept) == GCOLL_OK);
    cr_assert_str_eq(got, "stands");
}

/* What a sender that is killed in mid-write leaves: a cell with everything but its number. */
Test(contract, a_half_written_message_blocks_nobody_else)
{
    gcoll_shm_ *dead = ends[2].context;
    gcoll_shm_cell_ *cell = gcoll_shm_next_cell_(dead, &dead->peers[1]);
    gcoll_transfer waiting;
    int got = 0;
    memset(cell, 0x55, offsetof(gcoll_shm_cell_, number));
    ends[2].close(dead);
    ends[2].context = NULL;
    post(ends[1].recv, 1, &waiting, 2, 0x5555555555555555, &got, sizeof got);
    flood(4, 2 * GCOLL_SHM_RING_);
    cr_assert(waiting.status == GCOLL_IN_PROGRESS && got == 0);
    ends[1].cancel(ends[1].context, &waiting);
    cr_assert_eq(waiting.status, GCOLL_ERR_CANCELLED);
}

static bool readable(int descriptor)
{
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) == 1;
}

Test(contract, a_sleeper_is_woken_by_a_message_and_by_room)
{
    gcoll_transfer t;
    int descriptor = -1, data = 0;
    cr_assert_eq(ends[1].arm(ends[1].context, &descriptor), GCOLL_OK);
    cr_assert_not(readable(descriptor));
    post(ends[0].send, 0, &t, 1, 1, &data, sizeof data);
    cr_assert(readable(descriptor));
    cr_assert_eq(ends[1].arm(ends[1].context, &descriptor), GCOLL_AGAIN, "it has work");
    while (ends[0].send(ends[0].context, &t) != GCOLL_AGAIN)
        continue;
    cr_assert_eq(ends[0].arm(ends[0].context, &descriptor), GCOLL_OK);
    cr_assert_not(readable(descriptor));
    for (int i = 0; i < 3; i++)
        ends[1].progress(ends[1].context);
    cr_assert(readable(descriptor));
}

/* Which kind of store a send takes depends on the machine, so this one is called by name. */
Test(contract, streaming_stores_copy_exactly)
{
    static _Alignas(GCOLL_LINE_) char to[400];
    char from[400];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (char)(i % 100 + 1);
    for (size_t bytes = 0; bytes < 300; bytes++) {
        memset(to, 0, sizeof to);
        char *at = to + 1 + bytes % 67;
        gcoll_copy_uncached_(at, from + bytes % 17, bytes);
        cr_assert(!memcmp(at, from + bytes % 17, bytes) && !at[-1] && !at[bytes], "%zu", bytes);
    }
}
