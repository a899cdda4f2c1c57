/* What the programs that run the manual's code share. Each runs on 2 ranks. */
#ifndef GCOLL_TESTS_SCENE_H
#define GCOLL_TESTS_SCENE_H

#include <stdio.h>
#include <stdlib.h>

#include <gcoll/world.h>

#define REQUIRE(condition)                                                                         \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition), exit(1)))

static inline gcoll_team *new_world(void)
{
    gcoll_team *team;
    REQUIRE(gcoll_world_create(NULL, &team) == GCOLL_OK && gcoll_team_size(team) == 2);
    return team;
}

/* Requires that a team has both ranks, and works. */
static inline void use_and_destroy(gcoll_team *team)
{
    int sum = gcoll_team_rank(team) + 1;
    REQUIRE(gcoll_allreduce(team, GCOLL_IN_PLACE, &sum, 1, GCOLL_I32, GCOLL_SUM) == GCOLL_OK);
    REQUIRE(sum == 3 && gcoll_team_destroy(team) == GCOLL_OK);
}

#endif
