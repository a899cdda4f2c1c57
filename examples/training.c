/* A training loop that loses a rank, shrinks its team, and finishes with the right answer. It fits
 * a line to points on y = 3x - 2. Run it with: gcoll-run -n 4 --survive example-training */
#include <signal.h>
#include <stdio.h>

#include <gcoll/shrink.h>
#include <gcoll/world.h>

enum { POINTS = 1000, STEPS = 400, MOST_RANKS = 256, MOST_TRIES = 10 };

typedef struct model {
    double slope, offset;
    int step;
} model;

/* A call that a failure struck may have ended well on some ranks, which are then a step ahead. */
static gcoll_status catch_up(gcoll_team *team, model *m)
{
    int furthest = m->step * MOST_RANKS + gcoll_team_rank(team);
    model theirs = *m;
    gcoll_status status = gcoll_allreduce(team, GCOLL_IN_PLACE, &furthest, 1, GCOLL_I32, GCOLL_MAX);
    if (status == GCOLL_OK)
        status = gcoll_bcast(team, &theirs, sizeof theirs, GCOLL_U8, furthest % MOST_RANKS);
    if (status == GCOLL_OK) /* A failed call's output is undefined, so the model never is one. */
        *m = theirs;
    return status;
}

/* The team's ranks share the points out between them. */
static gcoll_status take_step(gcoll_team *team, model *m)
{
    const double points = POINTS;
    double gradient[2] = {0};
    for (int i = gcoll_team_rank(team); i < POINTS; i += gcoll_team_size(team)) {
        const double x = 2.0 * i / points - 1, error = m->slope * x + m->offset - (3 * x - 2);
        gradient[0] += error * x / points;
        gradient[1] += error / points;
    }
    const gcoll_status status =
        gcoll_allreduce(team, GCOLL_IN_PLACE, gradient, 2, GCOLL_F64, GCOLL_SUM);
    if (status == GCOLL_OK)
        *m = (model){m->slope - gradient[0], m->offset - gradient[1], m->step + 1};
    return status;
}

static gcoll_status train(gcoll_team *team, model *m, bool doomed)
{
    gcoll_status status = catch_up(team, m);
    while (status == GCOLL_OK && m->step < STEPS) {
        if (doomed && m->step == 10)
            raise(SIGKILL);
        status = take_step(team, m);
    }
    return status;
}

/* The world hears of every death, so the ranks' lists come to agree. A runtime with a membership
 * service would ask that instead. */
static gcoll_status gather_survivors(gcoll_team *world, uint64_t id, gcoll_team **team)
{
    int failed[MOST_RANKS], survivors[MOST_RANKS], size = 0;
    const int count = gcoll_team_failed(world, failed, MOST_RANKS);
    for (int rank = 0, i = 0; rank < gcoll_team_size(world); rank++) {
        if (i < count && failed[i] == rank)
            i++;
        else
            survivors[size++] = rank;
    }
    return gcoll_team_shrink(world, id, survivors, size, team);
}

int main(void)
{
    gcoll_team *world;
    if (gcoll_world_create(NULL, &world) != GCOLL_OK || gcoll_team_size(world) > MOST_RANKS)
        return 1;
    const int rank = gcoll_team_rank(world);
    model m = {0};
    gcoll_status status = GCOLL_IN_PROGRESS;

    for (uint64_t id = 1; status != GCOLL_OK && id <= MOST_TRIES; id++) {
        gcoll_team *team;
        status = gather_survivors(world, id, &team);
        if (status == GCOLL_OK)
            status = train(team, &m, rank == 1);
        if (status != GCOLL_OK)
            fprintf(stderr, "rank %d: %s\n", rank, gcoll_team_error(team ? team : world));
        else if (gcoll_team_rank(team) == 0)
            printf("%d ranks found y = %.6fx %+.6f\n", gcoll_team_size(team), m.slope, m.offset);
        gcoll_team_destroy(team);
    }
    gcoll_team_destroy(world);
    return status != GCOLL_OK;
}
