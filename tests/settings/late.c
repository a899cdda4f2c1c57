/* late [RANK [quit]]: labelled allreduces, to which one rank comes late. With `quit`, that rank
 * leaves before the last, and the others exit as soon as it has failed. */
#include <gcoll/world.h>

int main(int argc, char **argv)
{
    static const char *const labels[] = {
        "a \"b\"\\\n\t\x01 caf\xc3\xa9 \xff\xed\xa0\x80",
        "012345678901234567890123456789012345678901234567890123456789a\xe2\x82\xac and more", NULL};
    gcoll_team *team;
    if (gcoll_world_create(NULL, &team) != GCOLL_OK || chdir("/"))
        return 1;
    const bool late = argc > 1 && strtol(argv[1], NULL, 10) == gcoll_team_rank(team);
    for (int i = 0; i < 9; i++) {
        int32_t sum = 0;
        char *label = labels[i % 3] ? strdup(labels[i % 3]) : NULL;
        const gcoll_args call = {.in = &(int32_t){1},
                                 .out = &sum,
                                 .count = 1,
                                 .type = GCOLL_I32,
                                 .algorithm = &gcoll_ring_allreduce,
                                 .label = label};
        if (late && argc > 2 && i == 8)
            _exit(0);
        usleep(late ? 20000 : 0);
        const gcoll_status status = gcoll_run(team, &call);
        free(label);
        if (status != GCOLL_OK || sum != gcoll_team_size(team))
            _exit(argc < 3);
    }
    printf("right; saving gives %s\n", gcoll_status_name(gcoll_team_save_profile(team)));
    return gcoll_team_destroy(team) != GCOLL_OK;
}
