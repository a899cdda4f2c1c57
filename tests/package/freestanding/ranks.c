/* This is compiled with the compiler's own headers and no others. */
#include "ranks.h"

#include <gcoll/gcoll.h>
#include <gcoll/shrink.h>

/* Tests each team in turn until none is in progress. */
static gcoll_status drive(gcoll_status (*test)(gcoll_team *), gcoll_team *teams[RANKS])
{
    gcoll_status worst = GCOLL_OK;
    bool ended[RANKS] = {false};
    for (int r = 0, left = RANKS; left; r = (r + 1) % RANKS) {
        const gcoll_status status = ended[r] ? GCOLL_IN_PROGRESS : test(teams[r]);
        if (status == GCOLL_IN_PROGRESS)
            continue;
        ended[r] = true, left--;
        worst = status < worst ? status : worst;
    }
    return worst;
}

static gcoll_status sum(gcoll_team *teams[RANKS], float rows[RANKS][COUNT])
{
    gcoll_request *requests[RANKS] = {NULL};
    gcoll_args args = {.in = GCOLL_IN_PLACE, .count = COUNT, .type = GCOLL_F32, .op = GCOLL_SUM};
    gcoll_status status = GCOLL_OK;
    args.collective = GCOLL_ALLREDUCE;
    for (int r = 0; r < RANKS && !status; r++) {
        args.out = rows[r];
        status = gcoll_start(teams[r], &args, &requests[r]);
    }
    for (int r = 0; r < RANKS && !status; r++)
        while ((status = gcoll_test(requests[r])) == GCOLL_IN_PROGRESS)
            for (int other = 0; other < RANKS; other++)
                gcoll_team_progress(teams[other]);
    for (int r = 0; r < RANKS; r++)
        gcoll_request_free(requests[r]);
    return status;
}

gcoll_status sum_rows(const gcoll_transport transports[RANKS], const gcoll_config *config,
                      float rows[RANKS][COUNT])
{
    gcoll_team *teams[RANKS] = {NULL};
    gcoll_status status = GCOLL_OK;
    for (int r = 0; r < RANKS && !status; r++)
        status = gcoll_team_create_start(&transports[r], r, RANKS, config, &teams[r]);
    status = status ? status : drive(gcoll_team_create_test, teams);
    status = status ? status : sum(teams, rows);
    const gcoll_status destroyed = drive(gcoll_team_destroy_test, teams);
    return status ? status : destroyed;
}
