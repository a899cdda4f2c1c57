/* Watches the doorbell registers. They are plain memory, so a write is known by the poison that it
 * replaces, and may itself be replaced before the model looks. */
#include "model.h"

enum { HALF_WORDS = HALF / 8 };

static const uint64_t UNWRITTEN = UINT64_C(0x0101010101010101) * POISON;

static uint64_t take(uint64_t *word, uint64_t empty)
{
    if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == empty)
        return empty;
    return __atomic_exchange_n(word, empty, __ATOMIC_ACQ_REL);
}

static bool rings_at(const queue_pair *q, const thread_domain *td)
{
    return q && q->exported && ((domain *)q->ibv.pd)->td == td;
}

static uint32_t index_in(uint64_t word)
{
    return (uint16_t)(be64toh(word) >> 40);
}

/* Fetches the WQEs of the QP that a doorbell names, and gives it, or null. */
static queue_pair *follow(const thread_domain *td, uint64_t word, unsigned *fetched)
{
    queue_pair *q = find_qp(be64toh(word) >> 8 & MASK_24);
    if (!rings_at(q, td)) {
        violate("the doorbell %016llx names no QP of its register",
                (unsigned long long)be64toh(word));
        return NULL;
    }
    *fetched += fetch_sends(q);
    if (q->heads[index_in(word) % (2 * q->sq.slots)] == word)
        return q;
    violate("the doorbell %016llx is not the start of a WQE that the doorbell record covers",
            (unsigned long long)be64toh(word));
    return NULL;
}

/* Looks at what follows the first word in a half, and wipes it. A copy can be judged only if it is
 * sure to be finished, and not to lie over an earlier one. */
static void check_copy(const queue_pair *q, uint64_t word, uint64_t *half, bool sure)
{
    uint64_t copy[HALF_WORDS] = {word}, wqe[HALF_WORDS];
    size_t written = 0;
    for (size_t i = 1; i < HALF_WORDS; i++) {
        copy[i] = take(&half[i], UNWRITTEN);
        written = copy[i] != UNWRITTEN ? 8 * (i + 1) : written;
    }
    counts.blueflame_posts += written != 0;
    if (written && settings.no_blueflame)
        violate("a BlueFlame copy, though bf.size is 0");
    if (!written || !sure || !q)
        return;
    const size_t bytes = (be64toh(word) & 0x3f) * 16, whole = (bytes + BLOCK - 1) / BLOCK * BLOCK;
    if (written != whole) {
        violate("a BlueFlame copy has %zu bytes, but its WQE's blocks have %zu", written, whole);
        return;
    }
    copy_wqe(q, index_in(word), bytes, wqe);
    if (memcmp(copy, wqe, bytes) != 0)
        violate("a BlueFlame copy differs from WQE %u of QP %#x", index_in(word), q->ibv.qp_num);
}

/* A look that finds one half written has found one doorbell. After both, either may be next. */
static void check_halves(thread_domain *td, unsigned halves)
{
    if (td->doorbell[(size_t)2 * HALF_WORDS] != UNWRITTEN || (settings.no_blueflame && halves > 1))
        violate("a write past the end of a doorbell register");
    if (settings.no_blueflame)
        return;
    if (halves != 3 && td->next_half >= 0 && halves != 1U << td->next_half)
        violate("two doorbells in a row went to the same half of their register");
    td->next_half = halves == 3 ? -1 : halves == 1;
}

/* Gives a bit for each half that had been written. */
static unsigned look(thread_domain *td)
{
    uint64_t words[2];
    const queue_pair *named[2] = {0};
    unsigned halves = 0, fetched = 0;
    for (size_t h = 0; h < 2; h++) {
        words[h] = take(&td->doorbell[h * HALF_WORDS], UNWRITTEN);
        halves |= (unsigned)(words[h] != UNWRITTEN) << h;
        named[h] = words[h] != UNWRITTEN ? follow(td, words[h], &fetched) : NULL;
    }
    /* Others may have rung too, and been overwritten. */
    if (halves == 3 || (halves && (settings.no_blueflame || !settings.manual)))
        for (queue_pair *q = queue_pairs; q; q = q->next)
            fetched += rings_at(q, td) ? fetch_sends(q) : 0;
    for (size_t h = 0; h < 2; h++) {
        const queue_pair *q = named[h];
        if (settings.manual && q && q->last_head != words[0] && q->last_head != words[1])
            violate("the doorbell of QP %#x does not name its last WQE", q->ibv.qp_num);
        if (halves >> h & 1)
            check_copy(q, words[h], &td->doorbell[h * HALF_WORDS],
                       settings.manual && (halves != 3 || fetched == 2));
    }
    return halves;
}

void answer_doorbell(thread_domain *td)
{
    unsigned halves = 0;
    if (device_of(td->ibv.context)->direct == NIC_DIRECT_DEAD)
        return;
    /* Until both are empty, or a doorbell could be seen before the one that it follows. */
    for (unsigned more; (more = look(td));)
        halves |= more;
    if (halves)
        check_halves(td, halves);
}

/* The sequence number counts the events that were taken. While one waits, arming does nothing. */
void answer_arming(completion_queue *c)
{
    const uint64_t word = be64toh(take(&c->uar[MLX5_CQ_DOORBELL / 8], 0));
    if (!word)
        return;
    const uint32_t command = (uint32_t)(word >> 32), unseen = (c->produced - command) & MASK_24;
    const uint32_t record = be32toh(__atomic_load_n(&c->record[1], __ATOMIC_ACQUIRE));
    const uint32_t mode = command & MLX5_CQ_DB_REQ_NOT_SOL;
    if ((uint32_t)word != c->number)
        violate("the doorbell that arms CQ %#x names %#x", c->number, (uint32_t)word);
    else if (command >> 24 != ((c->taken & 3) << 28 | mode) >> 24)
        violate("a CQ is armed with %#x, but its sequence number is %u", command, c->taken & 3);
    else if ((record ^ command) >> (settings.manual ? 0 : 28)) /* Or it may be a newer one. */
        violate("a CQ is armed with %#x, but its doorbell record has %#x", command, record);
    else if (unseen > 2 * c->slots)
        violate("a CQ is armed at index %u, but has had %u entries", command & MASK_24,
                c->produced);
    else if (c->taken == c->fired && unseen && !mode)
        fire(c);
    else if (c->taken == c->fired)
        c->armed = mode ? FOR_SOLICITED : FOR_ANY;
}
