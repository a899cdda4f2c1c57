/* The figures of docs/multicast.md: counts and simulated times of real teams, on links of 100 Gb/s
 * and 2 us with packets of 4 KiB. Every call's result is checked. */
#include <gcoll/algo/catalogue.h>
#include <gcoll/request.h>

#include "fabric.h"
#include "fail.h"
#include "teams.h"

enum { MOST = 1024, KIB = 1 << 10, MIB = 1 << 20, SEEDS = 20 };

typedef struct setup {
    int size;
    size_t bytes; /* Of the broadcast, or of each block of an allgather. */
    const gcoll_algorithm *algorithm;
    int radix;
    double loss;
    uint64_t seed;
    long victim; /* Counting from 1, the one datagram that the last rank misses. */
} setup;

typedef struct outcome {
    double us;   /* Until the last rank has returned. */
    double sent; /* By rank 0, for each byte of `bytes`. */
} outcome;

static bool drop_victim(int from, int to, const void *datagram, size_t bytes, void *context)
{
    setup *s = context;
    (void)from, (void)datagram, (void)bytes;
    return to == s->size - 1 && --s->victim == 0;
}

static void finish(gcoll_team **teams, gcoll_request **requests, int size)
{
    for (int left = size; left;) {
        for (int r = 0; r < size; r++) {
            const gcoll_status status = requests[r] ? gcoll_test(requests[r]) : GCOLL_IN_PROGRESS;
            if (status == GCOLL_IN_PROGRESS)
                continue;
            must(teams[r], status);
            gcoll_request_free(requests[r]);
            requests[r] = NULL;
            left--;
        }
    }
}

static outcome call(const setup *s, gcoll_sim *sim, gcoll_team **teams)
{
    static gcoll_request *requests[MOST];
    const bool gathers = s->algorithm->collective == GCOLL_ALLGATHER;
    const size_t whole = s->bytes * (gathers ? (size_t)s->size : 1);
    char *data = calloc((size_t)s->size + 1, whole), *wanted = data + (size_t)s->size * whole;
    if (!data)
        fail_with(FAIL_SKIP, "%d ranks need more memory", s->size);
    for (size_t i = 0; i < whole; i++)
        wanted[i] = (char)(1 + i % 251);
    const uint64_t start = gcoll_sim_clock(sim), before = gcoll_sim_traffic_of(sim, 0).sent;
    for (int r = 0; r < s->size; r++) {
        const size_t mine = gathers ? (size_t)r * s->bytes : 0;
        const gcoll_args args = {.collective = s->algorithm->collective,
                                 .algorithm = s->algorithm,
                                 .radix = s->radix,
                                 .in = GCOLL_IN_PLACE,
                                 .out = data + (size_t)r * whole,
                                 .count = s->bytes,
                                 .type = GCOLL_U8,
                                 .memory = GCOLL_MEMORY_HOST};
        if (gathers || r == 0)
            memcpy((char *)args.out + mine, wanted + mine, s->bytes);
        must(teams[r], gcoll_start(teams[r], &args, &requests[r]));
    }
    finish(teams, requests, s->size);
    for (int r = 0; r < s->size; r++)
        if (memcmp(data + (size_t)r * whole, wanted, whole) != 0)
            fail_with(FAIL_ERROR, "rank %d has a wrong result", r);
    free(data);
    return (outcome){(double)(gcoll_sim_clock(sim) - start) / 1000,
                     (double)(gcoll_sim_traffic_of(sim, 0).sent - before) / (double)s->bytes};
}

/* The first call of a new team. */
static outcome measure(setup s)
{
    static table_seat table[MOST];
    static gcoll_transport transports[MOST];
    static gcoll_team *teams[MOST];
    const gcoll_sim_config network = {.seed = s.seed,
                                      .cancel = true,
                                      .bits_per_second = 100e9,
                                      .latency = 2e-6,
                                      .loss = s.loss,
                                      .drop = drop_victim,
                                      .context = &s};
    gcoll_sim *sim;
    if (gcoll_sim_create(s.size, &network, &sim) != GCOLL_OK)
        fail_with(FAIL_ERROR, "no memory for the network");
    const gcoll_config config = {.clock = gcoll_sim_clock, .context = sim, .timeout = 1};
    s.algorithm = s.algorithm ? s.algorithm : &gcoll_multicast_bcast;
    for (int r = 0; r < s.size; r++)
        if (fabric_open(sim, table, r, s.size, &config, &transports[r]) != GCOLL_OK)
            exit(FAIL_ERROR);
    teams_on(transports, &config, s.size, teams);
    const outcome o = call(&s, sim, teams);
    for (int r = 0; r < s.size; r++)
        gcoll_team_destroy(teams[r]);
    gcoll_sim_destroy(sim);
    return o;
}

/* The best of the radices 2, 4 and 8. */
static double best(setup s, const gcoll_algorithm *algorithm)
{
    double least = 1e99;
    s.algorithm = algorithm;
    for (s.radix = 2; s.radix <= 8; s.radix *= 2) {
        const double us = measure(s).us;
        least = us < least ? us : least;
    }
    return least;
}

static double line_us(size_t bytes)
{
    return (double)bytes * 8 / 100e3;
}

static void print_load(void)
{
    printf("A broadcast of 1 MiB with no loss; the line takes %.0f us\n", line_us(MIB));
    printf("%8s %16s %8s %12s\n", "ranks", "root sends / M", "us", "knomial us");
    for (setup s = {.size = 4, .bytes = MIB}; s.size <= MOST; s.size *= 4) {
        const outcome o = measure(s);
        printf("%8d %16.4f %8.1f %12.1f\n", s.size, o.sent, o.us, best(s, &gcoll_knomial_bcast));
    }
}

static void print_loss(void)
{
    static const double losses[] = {0.001, 0.01, 0.1, 1};
    setup s = {.size = 64, .bytes = (size_t)16 * MIB};
    const double clean = measure(s).us;
    printf("\nA broadcast of 16 MiB to 64 ranks: %.1f us with no loss; the line takes %.1f, and "
           "knomial %.1f\n",
           clean, line_us(s.bytes), best(s, &gcoll_knomial_bcast));
    printf("%8s %6s %16s %16s\n", "loss", "seeds", "mean / no loss", "worst / no loss");
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
        const unsigned seeds = i == 0 ? SEEDS : losses[i] < 1 ? 5 : 1;
        double sum = 0, worst = 0;
        s.loss = losses[i];
        for (s.seed = 1; s.seed <= seeds; s.seed++) {
            const double ratio = measure(s).us / clean;
            sum += ratio;
            worst = ratio > worst ? ratio : worst;
        }
        printf("%8g %6u %16.3f %16.3f\n", s.loss, seeds, sum / seeds, worst);
    }
}

static void print_delay(void)
{
    setup s = {.size = 64, .bytes = (size_t)256 * KIB};
    const double clean = measure(s).us;
    double worst = 0;
    printf("\nOne leaf of 64 ranks loses one of the 65 packets of 256 KiB; the timer is 1000 us\n");
    for (s.victim = 1; s.victim <= 65; s.victim++) {
        const double delay = measure(s).us - clean;
        if (s.victim == 33)
            printf("  the middle one: %+.2f us on %.2f\n", delay, clean);
        worst = delay > worst ? delay : worst;
    }
    printf("  the worst one:  %+.2f us\n", worst);
}

/* What the built-in rules rest on. */
static void print_rivals(const gcoll_algorithm *ours, const gcoll_algorithm *theirs, size_t most)
{
    printf("\n%s, in us: multicast / the best %s\n%8s", gcoll_collective_name(ours->collective),
           theirs->name, "bytes");
    for (int size = 4; size <= 64; size *= 4)
        printf(" %11d ranks", size);
    for (size_t bytes = most / 4096; bytes <= most; bytes *= 4) {
        printf("\n%8zu", bytes);
        for (setup s = {.size = 4, .bytes = bytes, .algorithm = ours}; s.size <= 64; s.size *= 4)
            printf(" %8.1f /%7.1f", measure(s).us, best(s, theirs));
    }
    printf("\n");
}

int main(void)
{
    print_load();
    print_loss();
    print_delay();
    print_rivals(&gcoll_multicast_bcast, &gcoll_knomial_bcast, (size_t)256 * KIB);
    print_rivals(&gcoll_multicast_allgather, &gcoll_bruck_allgather, (size_t)256 * KIB);
    return 0;
}
