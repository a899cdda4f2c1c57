/* Random traffic over verbs on the model NIC, from seeds: test-verbs-stress [FIRST [COUNT]].
 * A rank calls its transport only while it has something under way, and closes when it is through.
 */
#include <poll.h>

#include <gcoll/transport/mlx5.h>

#include "../../bench/table.h"
#include "nic/nic.h"

enum { RANKS = 4, MESSAGES = 400, SEND = 0, RECEIVE = 1 };

typedef struct side {
    gcoll_transfer t;
    enum { IDLE, POSTED, ENDED } state;
    bool pinned;
} side;

typedef struct message {
    side sides[2];
    int ranks[2];
    size_t bytes;
    bool doomed; /* Both ends cancel it, sooner or later. */
} message;

typedef struct end {
    gcoll_transport t;
    int next, active, window, descriptor; /* The last is -1 unless the rank sleeps. */
    bool closed;
} end;

static message messages[MESSAGES];
static end ends[RANKS];
static uint64_t seed, state;

#define CHECK(condition, text)                                                                     \
    ((condition) ? (void)0                                                                         \
                 : (printf("seed %lu: %s: %s\n", (unsigned long)seed, #condition, text), exit(1)))

static unsigned draw(unsigned below)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % below;
}

static unsigned char byte_of(const message *m, size_t i)
{
    return (unsigned char)(i % 251 + (size_t)(m - messages));
}

static void post(end *e, message *m, int which)
{
    side *s = &m->sides[which];
    const size_t room = which == RECEIVE && !draw(10) ? draw(2 * (unsigned)m->bytes + 1) : m->bytes;
    unsigned char *data = malloc(room + !room);
    for (size_t i = 0; i < room; i++)
        data[i] = which == SEND ? byte_of(m, i) : 0;
    if ((s->pinned = room && draw(2)))
        e->t.pin(e->t.context, data, room);
    s->t.peer = m->ranks[!which];
    s->t.memory = GCOLL_MEMORY_HOST;
    s->t.data = data;
    s->t.bytes = room;
    s->t.status = GCOLL_IN_PROGRESS;
    s->t.status = (which == SEND ? e->t.send : e->t.recv)(e->t.context, &s->t);
    s->state = POSTED;
    e->active++;
}

static void reap(end *e, message *m, int which)
{
    side *s = &m->sides[which];
    const unsigned char *data = s->t.data;
    if (s->t.status == GCOLL_IN_PROGRESS && m->doomed && !draw(12))
        e->t.cancel(e->t.context, &s->t);
    if (s->t.status == GCOLL_IN_PROGRESS)
        return;
    CHECK(s->t.status == GCOLL_OK || m->doomed, e->t.error(e->t.context));
    if (which == RECEIVE && s->t.status == GCOLL_OK) {
        CHECK(s->t.length == m->bytes, "");
        for (size_t i = 0; i < gcoll_min_(m->bytes, s->t.bytes); i++)
            CHECK(data[i] == byte_of(m, i), "");
    }
    memset(s->t.data, 0xee, s->t.bytes);
    s->state = ENDED;
    e->active--;
    if (s->pinned)
        e->t.unpin(e->t.context, s->t.data, s->t.bytes);
    if (which == SEND && s->t.status != GCOLL_OK)
        return; /* The NIC may still read it, and the model holds no pages. */
    free(s->t.data);
    s->t.data = NULL;
}

/* One step of a rank. False if it is asleep or has closed. */
static bool step(int rank)
{
    end *e = &ends[rank];
    bool may_cancel = false;
    if (e->closed ||
        (e->descriptor >= 0 && !poll(&(struct pollfd){e->descriptor, POLLIN, 0}, 1, 0)))
        return false;
    e->descriptor = -1;
    if (e->next == MESSAGES && !e->active) {
        e->closed = e->t.close(e->t.context) == GCOLL_OK;
        return true;
    }
    for (unsigned n = draw(40); n && e->next < MESSAGES && e->active < e->window; n--, e->next++)
        for (int which = 0; which < 2; which++)
            if (messages[e->next].ranks[which] == rank)
                post(e, &messages[e->next], which);
    const int before = e->active;
    for (message *m = messages; m < messages + e->next; m++)
        for (int which = 0; which < 2; which++)
            if (m->ranks[which] == rank && m->sides[which].state == POSTED) {
                may_cancel |= m->doomed;
                reap(e, m, which);
            }
    if (!e->active)
        return true;
    const bool stuck = e->active == before && (e->active >= e->window || e->next == MESSAGES);
    if (!stuck || may_cancel || draw(4))
        CHECK(e->t.progress(e->t.context) == GCOLL_OK, e->t.error(e->t.context));
    else if (e->t.arm(e->t.context, &e->descriptor) != GCOLL_OK)
        e->descriptor = -1;
    return true;
}

static void open_ends(int size, size_t eager)
{
    static table_seat table[RANKS];
    const gcoll_verbs_options options = {.eager_bytes = eager, .register_bytes = 1u << draw(17)};
    const bool direct = draw(2);
    nic_settings nic = nic_defaults();
    nic.rnr_violates = nic.tight_rings = true;
    nic.max_message = draw(2) ? 20000 : nic.max_message;
    nic_set(&nic);
    for (int r = 0; r < size; r++) {
        const gcoll_bootstrap b = table_bootstrap(table, r, size);
        ends[r] = (end){.window = 1 << draw(8), .descriptor = -1};
        CHECK(!(direct ? gcoll_mlx5_open : gcoll_verbs_open)(&b, &options, NULL, &ends[r].t), "");
    }
    for (int turn = 0; turn < 4; turn++)
        for (int r = 0; r < size; r++)
            CHECK(ends[r].t.connect(ends[r].t.context) >= 0, ends[r].t.error(ends[r].t.context));
    for (int r = 0; r < size && draw(2); r++) { /* Counters that are about to wrap. */
        gcoll_verbs_link_ *l = gcoll_verbs_link_to_(ends[r].t.context, (r + 1) % size);
        l->posted = l->completed = l->needed = l->received = -32u;
    }
    nic.manual = true;
    nic.seed = seed;
    nic.delay = draw(4);
    nic.loss = nic.duplicate = draw(8) ? 0 : 25;
    nic_set(&nic);
}

static void run(void)
{
    const int size = 2 + (int)draw(RANKS - 1);
    const unsigned eager = 64u << draw(9), doom = draw(3) * 5, one_way = draw(3), large = draw(6);
    open_ends(size, eager);
    for (message *m = messages; m < messages + MESSAGES; m++) {
        *m = (message){.doomed = draw(100) < doom};
        m->ranks[SEND] = !one_way && draw(30) ? 0 : (int)draw((unsigned)size);
        m->ranks[RECEIVE] = (m->ranks[SEND] + 1 + (int)draw((unsigned)size - 1)) % size;
        m->bytes = draw(8) < large ? draw(6 * eager) : draw(2) ? draw(300) : eager - 1 + draw(3);
        m->sides[0].t.tag = m->sides[1].t.tag = m->doomed ? 9 + (uint64_t)(m - messages) : draw(3);
    }
    const uint64_t deadline = gcoll_now_() + 20000000000u;
    for (int open = size; open;) {
        bool moved = false;
        const unsigned slow = draw((unsigned)size + 1), turns = 1 + draw(30);
        for (unsigned i = 0; i < turns; i++)
            for (int r = 0; r <= size; r++)
                if (!i || (unsigned)r != slow)
                    moved |= r < size ? step(r) : nic_run();
        CHECK(moved, "all ranks sleep");
        CHECK(gcoll_now_() < deadline, "no end");
        open = 0;
        for (int r = 0; r < size; r++)
            open += !ends[r].closed;
    }
    for (message *m = messages; m < messages + MESSAGES; m++)
        free(m->sides[SEND].t.data);
    CHECK(!nic_count().live, "");
}

int main(int argc, char **argv)
{
    const uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    const uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : 100;
    for (seed = first; seed < first + count; seed++) {
        state = seed * 0x9e3779b97f4a7c15u;
        run();
    }
    const nic_counts c = nic_count();
    printf("%zu sends, %zu reads, %zu direct, %zu events\n", c.sends, c.reads, c.direct_posts,
           c.events);
    return !c.reads || !c.direct_posts || !c.events;
}
