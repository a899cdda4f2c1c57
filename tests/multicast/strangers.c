/* Datagrams that must be dropped: damaged ones, another job's, and this job's own from long ago. */
#include "net.h"

TestSuite(strangers, .timeout = 120);

enum { RANKS = 4, BYTES = 1000, PACKET = HEAD + 100, TAPE = 256 };

typedef struct datagram {
    size_t bytes;
    union {
        gcoll_mc_head_ head;
        unsigned char data[2 * PACKET];
    };
} datagram;

static struct {
    cluster c;
    uint64_t seed;
    void (*meddle)(datagram *); /* Given a copy of each datagram, just before that arrives. */
    datagram tape[TAPE];
    size_t taped;
} world;

static bool overhear(int from, int to, const void *data, size_t bytes, void *context)
{
    datagram d = {.bytes = bytes};
    (void)context;
    memcpy(d.data, data, bytes);
    if (to == from && world.taped < TAPE)
        world.tape[world.taped++] = d;
    if (world.meddle) {
        world.meddle(&d);
        gcoll_sim_inject(world.c.sim, to, d.data, d.bytes);
    }
    return false;
}

static void open_world(double loss)
{
    const gcoll_sim_config network = {
        .seed = world.seed, .cancel = true, .packet_bytes = PACKET, .loss = loss, .drop = overhear};
    world.c = net_cluster(RANKS, network, (gcoll_config){.multicast_timer = 2e-5});
}

/* They all have one tag and length, and differ in their data. */
static void broadcast(int count)
{
    for (int i = 0; i < count; i++) {
        trial t = net_bcast(BYTES, i / 3 % RANKS, reference_random(&world.seed));
        t.call.tag = 1;
        trial_run(&world.c, t);
    }
}

static void spoil_body(datagram *d)
{
    for (size_t i = HEAD; i < sizeof d->data; i++)
        d->data[i] ^= 0xff;
}

static void damage(datagram *d)
{
    spoil_body(d);
    switch (below(&world.seed, 3)) {
    case 0:
        d->data[below(&world.seed, HEAD)] ^= (unsigned char)(1 << below(&world.seed, 8));
        break;
    case 1:
        d->bytes = (d->bytes + 1 + below(&world.seed, sizeof d->data - 1)) % sizeof d->data;
        break;
    default:
        d->bytes = below(&world.seed, sizeof d->data);
        reference_fill(GCOLL_U8, d->data, d->bytes, &world.seed);
    }
}

Test(strangers, damaged_packets)
{
    world.meddle = damage;
    open_world(0.05);
    broadcast(300);
    cluster_free(&world.c);
}

/* The check word is right, as from a peer with a bug, but a field makes no sense. */
static void mislabel(datagram *d)
{
    gcoll_mc_head_ *h = &d->head;
    spoil_body(d);
    switch (below(&world.seed, 5)) {
    case 0:
        h->root = below(&world.seed, 2) ? RANKS : UINT32_MAX - (uint32_t)below(&world.seed, 9);
        break;
    case 1:
        h->index = below(&world.seed, 2) ? 11 + h->index : UINT32_MAX - h->index;
        d->bytes = below(&world.seed, 2) ? HEAD : PACKET;
        break;
    case 2:
        h->length = below(&world.seed, 2) ? BYTES + 100 : UINT64_MAX;
        d->bytes = PACKET;
        break;
    case 3:
        h->key = ~h->key;
        break;
    default:
        d->bytes += d->bytes > HEAD && below(&world.seed, 2) ? SIZE_MAX : 1;
    }
    h->check = gcoll_mc_check_(net_layer(&world.c, 0)->job, h, d->bytes - HEAD);
}

Test(strangers, packets_that_make_no_sense)
{
    world.meddle = mislabel;
    open_world(0.05);
    broadcast(300);
    cluster_free(&world.c);
}

static void play_in_step(datagram *d)
{
    for (const datagram *old = world.tape; old < world.tape + TAPE; old++) {
        if (!memcmp(&old->head, &d->head, offsetof(gcoll_mc_head_, check))) {
            *d = *old;
            return;
        }
    }
    cr_assert_fail("the other job sent no such packet");
}

/* It makes the very same calls, and each of its packets comes first. */
Test(strangers, another_job_on_the_group)
{
    for (int job = 0; job < 2; job++) {
        open_world(0);
        broadcast(12);
        cluster_free(&world.c);
        world.meddle = play_in_step;
    }
}

static void play_at_random(datagram *d)
{
    *d = world.tape[below(&world.seed, world.taped ? world.taped : 1)];
}

Test(strangers, old_packets_with_the_same_tag_across_the_wrap)
{
    for (uint32_t left = 0; left < 6; left++) {
        open_world(0.1);
        net_near_the_wrap(&world.c, left);
        world.meddle = play_at_random;
        world.taped = 0;
        broadcast(22);
        cluster_free(&world.c);
    }
}
