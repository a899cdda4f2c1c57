/* Device buffers staged over shared memory. Each rank of a gcoll-run job runs this one test. */
#include <gcoll/world.h>

#include "part.h"

static void check_call(gcoll_team *team, const call *c, kind in, kind out)
{
    part p = make_part(c, gcoll_team_rank(team), in, out);
    if (gcoll_run(team, &p.args) != GCOLL_OK)
        cr_assert_fail("%s: %s", p.name, gcoll_team_error(team));
    check_part(&p);
}

static void check_team(size_t slice_bytes, size_t stretch, int kinds)
{
    gcoll_team *team = NULL;
    cr_assert_eq(
        gcoll_world_create(&(gcoll_config){.slice_bytes = slice_bytes, .timeout = 60}, &team),
        GCOLL_OK);
    const int size = gcoll_team_size(team);
    uint64_t shared = 1, own = 100 + (uint64_t)gcoll_team_rank(team);
    cr_assert_leq(size, MOST_RANKS);
    for (int a = 0; nth_algorithm(a); a++)
        for (int i = 0; i < 2 * kinds; i++) {
            call c = random_call(nth_algorithm(a), size, i % 2, &shared);
            const kind k = (kind)(i / 2), in = k == KINDS ? random_kind(&own) : k;
            c.args.count *= stretch;
            check_call(team, &c, in, k == KINDS ? random_kind(&own) : k);
        }
    cr_assert_eq(gcoll_team_destroy(team), GCOLL_OK);
}

Test(processes, every_algorithm, .init = use_gpu, .timeout = 300)
{
    check_team(512, 1, KINDS + 1); /* Each kind, and then a mixture. */
    check_team(0, 100, 1);         /* Device memory, in messages large enough to be lent. */
}
