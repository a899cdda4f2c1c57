/* Lends ranks.c what a freestanding build asks for: a transport, memory, a clock and a log. */
#include <stdio.h>

#include <gcoll/transport/sim.h>

#include "ranks.h"

static void *allocate(size_t bytes, void *context)
{
    return (void)context, malloc(bytes);
}

static void release(void *pointer, void *context)
{
    (void)context, free(pointer);
}

static void print(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level, (void)context, puts(sentence);
}

/* The argument names what to hold back: allocator, clock or nothing. */
int main(int argc, char **argv)
{
    gcoll_sim *sim;
    if (argc != 2 || gcoll_sim_create(RANKS, NULL, &sim) != GCOLL_OK)
        return 2;
    gcoll_config config = {.log = print, .context = sim};
    if (strcmp(argv[1], "allocator") != 0)
        config.allocator = (gcoll_allocator){allocate, release, NULL};
    if (strcmp(argv[1], "clock") != 0)
        config.clock = gcoll_sim_clock;

    gcoll_transport transports[RANKS];
    float rows[RANKS][COUNT];
    for (int r = 0; r < RANKS; r++) {
        transports[r] = gcoll_sim_transport(sim, r);
        for (int i = 0; i < COUNT; i++)
            rows[r][i] = (float)(i * (r + 1));
    }
    const gcoll_status status = sum_rows(transports, &config, rows);
    int right = 0;
    for (int r = 0; r < RANKS; r++)
        for (int i = 0; i < COUNT; i++)
            right += 2 * rows[r][i] == (float)(i * RANKS * (RANKS + 1));
    printf("%d of %d sums are right\n", right, RANKS * COUNT);
    gcoll_sim_destroy(sim);
    return status != GCOLL_OK;
}
