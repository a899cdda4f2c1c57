/* The conformance test, on a small transport that breaks one rule at a time. */
#include <sys/eventfd.h>

#include <gcoll/lab/conform.h>
#include <gcoll/transport/queue.h>

#include "support/cluster.h"

TestSuite(broken, .timeout = 120);

enum { RANKS = 6, CREDITS = 20, SMALL = 16384 };

typedef struct message {
    struct message *next;
    gcoll_transfer *send; /* Null if it finished at once. */
    const char *data;
    size_t bytes;
    uint64_t tag;
    int from, to;
    bool hidden, taken;
    char copy[SMALL];
} message;

static struct network {
    gcoll_breach flaw;
    int way;     /* Of breaking the rule, where there are several. */
    bool meagre; /* It does the least that the contract allows. */
    message *messages;
    gcoll_transfers_ posted[RANKS];
    bool greeted[RANKS];
    bool gone[RANKS], mourned;
    int closed, dawdled, silent;
    int dead; /* A rank, or 0. */
} net;

static int ranks[RANKS] = {0, 1, 2, 3, 4, 5};

static bool has(gcoll_breach flaw, int way)
{
    return net.flaw == flaw && net.way == way;
}

static gcoll_status enqueue(int rank, gcoll_transfer *t, int peer, bool at_once)
{
    message **link = &net.messages, *m = calloc(1, sizeof *m);
    m->send = at_once ? NULL : t;
    m->data = t->data;
    if (at_once && !has(GCOLL_BREACH_FINISHED, 0))
        m->data = memcpy(m->copy, t->data, t->bytes);
    if (at_once && has(GCOLL_BREACH_INPUT, 0))
        memset(t->data, 0, t->bytes);
    m->bytes = t->bytes;
    m->tag = t->tag;
    m->from = rank;
    m->to = peer;
    m->hidden = at_once && (has(GCOLL_BREACH_ARRIVAL, 0) ||
                            (has(GCOLL_BREACH_ARRIVAL, 1) && !net.greeted[peer] && rank == 2));
    net.greeted[peer] = true;
    while (*link)
        link = &(*link)->next;
    *link = m;
    return at_once ? GCOLL_OK : GCOLL_IN_PROGRESS;
}

static gcoll_status toy_send(void *context, gcoll_transfer *t)
{
    const int rank = *(int *)context;
    int unmatched = 0;
    if (net.meagre && (t->peer != (rank + 1) % RANKS || t->tag >> 16))
        return GCOLL_ERR_ARGUMENT;
    for (const message *m = net.messages; m; m = m->next)
        unmatched += m->from == rank && (!has(GCOLL_BREACH_UNBOUNDED, 1) || m->tag == t->tag);
    if (has(GCOLL_BREACH_FULL, 0) && unmatched > 80)
        return GCOLL_AGAIN;
    if (has(GCOLL_BREACH_DELIVERY, 1) && !t->bytes)
        return GCOLL_OK;
    if ((has(GCOLL_BREACH_DELIVERY, 2) && t->own[0]) ||
        (has(GCOLL_BREACH_DELIVERY, 3) && (uintptr_t)t->data % 8))
        return GCOLL_ERR_ARGUMENT;
    const bool credit = unmatched < CREDITS || has(GCOLL_BREACH_UNBOUNDED, 0);
    return enqueue(rank, t, t->peer, credit && t->bytes <= SMALL && !net.meagre);
}

static gcoll_status toy_multicast(void *context, gcoll_transfer *t, const int *peers, int count)
{
    if (t->bytes > SMALL)
        return GCOLL_AGAIN;
    for (int i = has(GCOLL_BREACH_MULTICAST, 0); i < count; i++)
        enqueue(*(int *)context, t, peers[i], true);
    if (has(GCOLL_BREACH_MULTICAST, 1))
        enqueue(*(int *)context, t, 4, true);
    return GCOLL_OK;
}

static gcoll_status toy_recv(void *context, gcoll_transfer *t)
{
    t->own[0] = false;
    gcoll_transfers_add_(&net.posted[*(int *)context], t);
    return GCOLL_IN_PROGRESS;
}

static gcoll_status toy_lend(void *context, gcoll_transfer *t)
{
    toy_recv(context, t);
    t->own[0] = true;
    return GCOLL_IN_PROGRESS;
}

static gcoll_status toy_end_loan(void *context, gcoll_transfer *t)
{
    (void)context, (void)t;
    return has(GCOLL_BREACH_LEND, 1) ? GCOLL_AGAIN : GCOLL_OK;
}

/* Its flaws forget the source, the destination or the direction. */
static bool is_between(const message *m, int from, int to)
{
    return ((m->from == from || has(GCOLL_BREACH_PEERS, 0)) &&
            (m->to == to || has(GCOLL_BREACH_PEERS, 1))) ||
           (has(GCOLL_BREACH_PEERS, 2) && m->from == to && m->to == from);
}

static message *match(int rank, const gcoll_transfer *t)
{
    const uint64_t ignored = net.flaw == GCOLL_BREACH_TAGS ? (uint64_t)1 << net.way : 0;
    message *found = NULL;
    for (message *m = net.messages; m; m = m->next) {
        if (m->taken || !is_between(m, t->peer, rank))
            continue;
        const bool same = !((m->tag ^ t->tag) & ~ignored);
        if (!same && m->send && has(GCOLL_BREACH_HOLDUP, 0))
            break;
        if (same && (!found || (has(GCOLL_BREACH_ORDER, 0) && found->send && !m->send)))
            found = m;
    }
    return found && !found->hidden ? found : NULL;
}

static void deliver(message *m, gcoll_transfer *t)
{
    static char slot[SMALL];
    const size_t bytes = has(GCOLL_BREACH_OVERRUN, 0) ? m->bytes : gcoll_min_(m->bytes, t->bytes);
    memcpy(t->data, m->data, bytes);
    if (has(GCOLL_BREACH_DELIVERY, 0) && bytes > 4 << 20)
        ((char *)t->data)[bytes - 1] ^= 1;
    if (has(GCOLL_BREACH_LEND, 0) && bytes <= SMALL)
        memcpy(slot, m->data, bytes);
    if (t->own[0])
        t->loan = has(GCOLL_BREACH_LEND, 0) && bytes <= SMALL ? slot : t->data;
    t->length = has(GCOLL_BREACH_LENGTH, 0) ? bytes : m->bytes;
    t->status = net.meagre && m->bytes > t->bytes ? GCOLL_ERR_MISMATCH : GCOLL_OK;
    m->taken = true;
}

static void drop(message **link, gcoll_status status)
{
    message *m = *link;
    if (m->send)
        m->send->status = status;
    *link = m->next;
    free(m);
}

static void reply(int rank)
{
    for (message **link = &net.messages; *link;) {
        if ((*link)->to == rank && (*link)->taken)
            drop(link, GCOLL_OK);
        else
            link = &(*link)->next;
    }
}

static void serve(int rank)
{
    reply(rank);
    for (gcoll_transfer *t = net.posted[rank].first; t; t = t->next) {
        message *m = match(rank, t);
        if (m && gcoll_transfers_remove_(&net.posted[rank], t))
            deliver(m, t);
    }
    if (!has(GCOLL_BREACH_REPLY, 0))
        reply(rank);
}

static gcoll_status toy_progress(void *context)
{
    const int rank = *(int *)context;
    if (has(GCOLL_BREACH_BLOCKING, 0))
        usleep(1500);
    if (has(GCOLL_BREACH_PROBE, 1) && net.gone[4] && !net.dawdled++)
        return GCOLL_OK;
    serve(rank);
    if (has(GCOLL_BREACH_CLOSED, 1) && net.closed)
        serve(0);
    for (message *m = net.messages; m; m = m->next)
        m->hidden &= m->from != rank;
    return has(GCOLL_BREACH_LEAVING, 1) && net.closed ? GCOLL_ERR_PEER : GCOLL_OK;
}

static void toy_cancel(void *context, gcoll_transfer *t)
{
    if (has(GCOLL_BREACH_CANCEL, 0))
        return;
    t->status = GCOLL_ERR_CANCELLED;
    if (!has(GCOLL_BREACH_CANCEL, 1))
        gcoll_transfers_remove_(&net.posted[*(int *)context], t);
    for (message **link = &net.messages; *link; link = &(*link)->next) {
        if ((*link)->send != t)
            continue;
        (*link)->send = NULL;
        if (!has(GCOLL_BREACH_CANCEL, 2))
            drop(link, GCOLL_OK);
        break;
    }
}

static gcoll_status toy_close(void *context)
{
    const int rank = *(int *)context;
    if (has(GCOLL_BREACH_CLOSE, 0) && net.posted[rank].first && net.closed < 3)
        return GCOLL_IN_PROGRESS;
    for (message **link = &net.messages; *link;) {
        message *m = *link;
        if (has(GCOLL_BREACH_CLOSED, 0))
            m->send = NULL;
        if (m->from == rank && (m->send || has(GCOLL_BREACH_LEAVING, 0)))
            drop(link, GCOLL_ERR_CANCELLED);
        else
            link = &m->next;
    }
    if (!has(GCOLL_BREACH_CLOSED, 1))
        net.posted[rank].first = NULL;
    net.closed++;
    net.gone[rank] = true;
    return GCOLL_OK;
}

static gcoll_status toy_connect(void *context)
{
    return has(GCOLL_BREACH_CONNECT, 0) && context == &ranks[2] ? GCOLL_IN_PROGRESS : GCOLL_OK;
}

static gcoll_status toy_arm(void *context, int *descriptor)
{
    (void)context;
    *descriptor = has(GCOLL_BREACH_ARM, 0) ? net.silent : -1;
    return has(GCOLL_BREACH_ARM, 1) ? GCOLL_AGAIN : GCOLL_OK;
}

static gcoll_status toy_allocate(void *context, size_t bytes, void **pointer)
{
    static char arenas[RANKS][1 << 20];
    *pointer = has(GCOLL_BREACH_ALLOCATE, 0) ? arenas[*(int *)context] : malloc(bytes);
    return GCOLL_OK;
}

static void toy_release(void *context, void *pointer)
{
    (void)context;
    if (!has(GCOLL_BREACH_ALLOCATE, 0))
        free(pointer);
}

/* Its flaws forget the source or a bit of the tag, miss a send that waits, or take the message. */
static bool toy_peek(void *context, int peer, uint64_t tag)
{
    const uint64_t ignored = (uint64_t)has(GCOLL_BREACH_PEEK, 1) << 40;
    message *m = net.messages;
    while (m && (m->to != *(int *)context || (m->from != peer && !has(GCOLL_BREACH_PEEK, 0)) ||
                 (m->tag ^ tag) & ~ignored || m->taken || (m->send && has(GCOLL_BREACH_PEEK, 2))))
        m = m->next;
    if (m && has(GCOLL_BREACH_PEEK, 3))
        m->taken = true;
    return m != NULL;
}

static bool toy_probe(void *context, int peer)
{
    (void)context;
    return has(GCOLL_BREACH_PROBE, 0) || (net.gone[peer] && !has(GCOLL_BREACH_DEATH, 0));
}

static int toy_find_dead(void *context)
{
    (void)context;
    if (has(GCOLL_BREACH_DEATH, 1) && net.gone[4])
        return 4;
    if (!net.dead || net.mourned || has(GCOLL_BREACH_DEATH, 2))
        return -1;
    net.mourned = !has(GCOLL_BREACH_DEATH, 3);
    return net.dead;
}

static void toy_kill(void *context, int rank)
{
    (void)context;
    net.gone[net.dead = rank] = true;
}

static gcoll_status open_toy(void *context, int size, gcoll_transport *ends)
{
    (void)context;
    cr_assert_eq(size, RANKS);
    for (int r = 0; r < size; r++) {
        ends[r] = (gcoll_transport){.context = &ranks[r],
                                    .send = toy_send,
                                    .recv = toy_recv,
                                    .progress = toy_progress,
                                    .close = has(GCOLL_BREACH_VTABLE, 0) ? NULL : toy_close,
                                    .tag_bits = has(GCOLL_BREACH_VTABLE, 1) ? 8 : 16 * net.meagre,
                                    .ring_only = net.meagre};
        if (net.meagre)
            continue;
        ends[r].connect = toy_connect;
        ends[r].cancel = toy_cancel;
        ends[r].lend = toy_lend;
        ends[r].end_loan = has(GCOLL_BREACH_VTABLE, 2) ? NULL : toy_end_loan;
        ends[r].multicast = toy_multicast;
        ends[r].arm = toy_arm;
        ends[r].peek = toy_peek;
        ends[r].probe = toy_probe;
        ends[r].find_dead = toy_find_dead;
        ends[r].allocate = net.flaw == GCOLL_BREACH_LEND ? NULL : toy_allocate;
        ends[r].release = net.flaw == GCOLL_BREACH_LEND ? NULL : toy_release;
    }
    return GCOLL_OK;
}

static gcoll_conformance examine(struct network network)
{
    net = network;
    net.silent = eventfd(0, 0);
    const gcoll_conformance result = gcoll_conform(
        &(gcoll_candidate){.open = open_toy, .timeout = 0.01, .flood = 100, .kill = toy_kill});
    while (net.messages) {
        net.messages->send = NULL;
        drop(&net.messages, GCOLL_OK);
    }
    close(net.silent);
    return result;
}

Test(broken, without_a_flaw_it_conforms)
{
    for (int meagre = 0; meagre < 2; meagre++) {
        const gcoll_conformance result = examine((struct network){.meagre = meagre});
        cr_assert(result.status == GCOLL_OK && !result.breach && !*result.text, "%s", result.text);
    }
}

Test(broken, each_flaw_is_named)
{
    static const struct {
        gcoll_breach flaw;
        int way;
        const char *rule, *seen;
    } cases[] = {
        {GCOLL_BREACH_VTABLE, 0, "vtable is whole", "lacks send"},
        {GCOLL_BREACH_VTABLE, 1, "vtable is whole", "8 tag bits"},
        {GCOLL_BREACH_VTABLE, 2, "vtable is whole", "end_loan with lend"},
        {GCOLL_BREACH_CONNECT, 0, "connect ends", "rank 2 did not connect"},
        {GCOLL_BREACH_BLOCKING, 0, "nothing blocks", "a millisecond"},
        {GCOLL_BREACH_DELIVERY, 0, "arrives as it was sent", "from byte 4194308"},
        {GCOLL_BREACH_DELIVERY, 1, "arrives as it was sent", "(0 bytes, tag 0x1) did not finish"},
        {GCOLL_BREACH_DELIVERY, 2, "arrives as it was sent", "bad argument"},
        {GCOLL_BREACH_DELIVERY, 3, "arrives as it was sent", "bad argument"},
        {GCOLL_BREACH_LENGTH, 0, "reports the length", "reported 23 bytes"},
        {GCOLL_BREACH_OVERRUN, 0, "no more than its bytes", "past its 23 bytes"},
        {GCOLL_BREACH_INPUT, 0, "only reads", "changed its buffer"},
        {GCOLL_BREACH_ORDER, 0, "in order", "other bytes"},
        {GCOLL_BREACH_TAGS, 0, "own tag's", "other bytes"},
        {GCOLL_BREACH_TAGS, 33, "own tag's", "other bytes"},
        {GCOLL_BREACH_TAGS, 63, "own tag's", "other bytes"},
        {GCOLL_BREACH_PEERS, 0, "own peer's", "rank 0's receive"},
        {GCOLL_BREACH_PEERS, 1, "own peer's", "receive from rank 0"},
        {GCOLL_BREACH_PEERS, 2, "own peer's", "other bytes"},
        {GCOLL_BREACH_FINISHED, 0, "left its buffer", "what the sender wrote"},
        {GCOLL_BREACH_ARRIVAL, 0, "no further call", "(24 bytes"},
        {GCOLL_BREACH_ARRIVAL, 1, "no further call", "(12001 bytes"},
        {GCOLL_BREACH_REPLY, 0, "replies that it owes", "send to"},
        {GCOLL_BREACH_HOLDUP, 0, "no other tag", "did not finish"},
        {GCOLL_BREACH_FULL, 0, "\"full\" clears", "was refused"},
        {GCOLL_BREACH_UNBOUNDED, 0, "is bounded", "100 sends of 1 KiB on one tag"},
        {GCOLL_BREACH_UNBOUNDED, 1, "is bounded", "on many tags"},
        {GCOLL_BREACH_CANCEL, 0, "cancel takes back", "did not finish"},
        {GCOLL_BREACH_CANCEL, 1, "cancel takes back", "written after it had ended"},
        {GCOLL_BREACH_CANCEL, 2, "cancel takes back", "what the sender wrote"},
        {GCOLL_BREACH_ALLOCATE, 0, "allocate gives", "receive from"},
        {GCOLL_BREACH_LEND, 0, "a loan shows", "changed while it was on loan"},
        {GCOLL_BREACH_LEND, 1, "a loan shows", "try again"},
        {GCOLL_BREACH_MULTICAST, 0, "a multicast", "rank 2's receive"},
        {GCOLL_BREACH_MULTICAST, 1, "a multicast", "rank 4's receive"},
        {GCOLL_BREACH_ARM, 0, "turns readable", "did not finish"},
        {GCOLL_BREACH_ARM, 1, "turns readable", "never let sleep"},
        {GCOLL_BREACH_PEEK, 0, "peek shows", "phantom from rank 2"},
        {GCOLL_BREACH_PEEK, 1, "peek shows", "tag 0x10000000009"},
        {GCOLL_BREACH_PEEK, 2, "peek shows", "was not seen"},
        {GCOLL_BREACH_PEEK, 3, "peek shows", "seen only once"},
        {GCOLL_BREACH_LEAVING, 0, "a slower one", "did not finish"},
        {GCOLL_BREACH_LEAVING, 1, "a slower one", "progress failed"},
        {GCOLL_BREACH_PROBE, 0, "probe shows", "a slow rank"},
        {GCOLL_BREACH_PROBE, 1, "probe shows", "unfinished a call after"},
        {GCOLL_BREACH_CLOSE, 0, "close ends", "rank 0's close did not end"},
        {GCOLL_BREACH_CLOSED, 0, "once close has ended", "what the sender wrote"},
        {GCOLL_BREACH_CLOSED, 1, "once close has ended", "written after it had ended"},
        {GCOLL_BREACH_DEATH, 0, "death is found", "probe did not find rank 1"},
        {GCOLL_BREACH_DEATH, 1, "death is found", "rank 5 was given rank 4"},
        {GCOLL_BREACH_DEATH, 2, "death is found", "find_dead did not find rank 1"},
        {GCOLL_BREACH_DEATH, 3, "death is found", "rank 2 was given rank 1"}};
    gcoll_breach covered = GCOLL_BREACH_NONE;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const gcoll_conformance result =
            examine((struct network){.flaw = cases[i].flaw, .way = cases[i].way});
        cr_expect(result.status == GCOLL_ERR_MISMATCH && result.breach == cases[i].flaw &&
                      strstr(result.text, cases[i].rule) && strstr(result.text, cases[i].seen),
                  "'%s', way %d: %s", cases[i].rule, cases[i].way, result.text);
        covered += cases[i].flaw == covered + 1;
    }
    cr_assert_eq(covered, GCOLL_BREACH_DEATH);
}

static gcoll_status open_nothing(void *context, int size, gcoll_transport *ends)
{
    (void)context, (void)size, (void)ends;
    return GCOLL_ERR_UNSUPPORTED;
}

static void *scarce(size_t bytes, void *left)
{
    return (*(int *)left)-- > 0 ? malloc(bytes) : NULL;
}

static void plain_free(void *pointer, void *context)
{
    (void)context;
    free(pointer);
}

Test(broken, a_test_that_cannot_run_blames_no_rule)
{
    cr_assert_eq(gcoll_conform(NULL).status, GCOLL_ERR_ARGUMENT);
    cr_assert_eq(gcoll_conform(&(gcoll_candidate){.open = open_toy, .timeout = -1}).status,
                 GCOLL_ERR_ARGUMENT);
    gcoll_conformance result = gcoll_conform(&(gcoll_candidate){.open = open_nothing});
    cr_assert(result.status == GCOLL_ERR_UNSUPPORTED && !result.breach);
    assert_says(result.text, "`open` failed");
    for (int allowed = 0; allowed < 3; allowed++) {
        int left = allowed;
        result = gcoll_conform(
            &(gcoll_candidate){.open = open_toy, .allocator = {scarce, plain_free, &left}});
        cr_assert(result.status == GCOLL_ERR_MEMORY && !result.breach, "%s", result.text);
    }
}
