/* The allgather with which ranks find each other. A runtime has its own, such as MPI's; here a
 * world that gcoll-run or another launcher started stands for it. */
#ifndef RUNTIME_ALLGATHER_H
#define RUNTIME_ALLGATHER_H

#include <gcoll/world.h>

static inline gcoll_status runtime_allgather(void *world, const void *mine, void *all, size_t bytes)
{
    return gcoll_allgather(world, mine, all, bytes, GCOLL_U8);
}

/* Its context is the world, for the caller to destroy. */
static inline gcoll_bootstrap runtime_bootstrap(void)
{
    gcoll_team *world;
    if (gcoll_world_create(NULL, &world) != GCOLL_OK)
        exit(1);
    return (gcoll_bootstrap){.rank = gcoll_team_rank(world),
                             .size = gcoll_team_size(world),
                             .allgather = runtime_allgather,
                             .context = world};
}

#endif
