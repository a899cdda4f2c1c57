/* Times gcoll_reduce_local on host memory against memcpy, and each type against f32, in alternating
 * passes. */
#include <gcoll/world.h>

#include "cli.h"
#include "fail.h"
#include "pattern.h"
#include "teams.h"

enum { PASSES = 15, TYPES = 5 };

static const struct option flags[] = {
    {"bytes", required_argument, NULL, 'b'}, {"help", no_argument, NULL, 'h'}, {0}};

static const cli command = {
    "host-reduce",
    "Usage: host-reduce [-b SIZE]\n"
    "Times sums by gcoll_reduce_local, which moves 3 times SIZE, against memcpy, which moves 2.\n"
    "\n"
    "  -b, --bytes SIZE  of each buffer (default: 256M)\n"
    "  -h, --help        print this\n",
    ":hb:", flags};

/* Times a copy and then a sum, in GB/s. False if the sum is wrong. */
static bool measure(gcoll_team *team, gcoll_type type, char *in, char *inout, size_t bytes,
                    double *copy, double *sum)
{
    const size_t count = bytes / gcoll_type_size(type);
    const pattern p = pattern_make(type, GCOLL_SUM, 0, 2);
    pattern_apply(&p, false, 0, 0, count, in);
    double start = timing_now();
    memcpy(inout, in, bytes);
    *copy = 2e-9 * (double)bytes / (timing_now() - start);
    pattern_apply(&p, false, 1, 0, count, inout);
    start = timing_now();
    must(team, gcoll_reduce_local(team, in, inout, count, type, GCOLL_SUM));
    *sum = 3e-9 * (double)bytes / (timing_now() - start);
    const bool right = !pattern_apply(&p, true, 2, 0, count, inout);
    free(p.periods);
    return right;
}

/* The median of some rates, or with `under` of their ratios to those of the same passes. */
static double median(const double *rates, const double *under)
{
    double values[PASSES];
    for (int pass = 0; pass < PASSES; pass++)
        values[pass] = rates[pass] / (under ? under[pass] : 1);
    return timing_median(values, PASSES);
}

int main(int argc, char **argv)
{
    static const gcoll_type types[TYPES] = {GCOLL_F32, GCOLL_F64, GCOLL_F16, GCOLL_BF16, GCOLL_I32};
    size_t bytes = (size_t)256 << 20;
    while (cli_next(&command, argc, argv) != -1)
        bytes = cli_number(&command, "-b", optarg, 8, (size_t)1 << 40);
    cli_end(&command, argc, argv);
    gcoll_team *team = teams_world(NULL);
    char *in = timing_buffer(bytes), *inout = timing_buffer(bytes);
    double copies[TYPES][PASSES], sums[TYPES][PASSES];
    for (int pass = 0; pass < PASSES; pass++)
        for (int t = 0; t < TYPES; t++)
            if (!measure(team, types[t], in, inout, bytes, &copies[t][pass], &sums[t][pass]))
                fail_with(FAIL_ERROR, "the sum of %s is wrong", gcoll_type_name(types[t]));
    printf("# %zu bytes, %s\n# type    sum GB/s memcpy GB/s  ratio  over f32\n", bytes,
           gcoll_isa_name_(gcoll_best_isa_()));
    for (int t = 0; t < TYPES; t++)
        printf("%6s %11.1f %11.1f %6.2f %9.2f\n", gcoll_type_name(types[t]), median(sums[t], NULL),
               median(copies[t], NULL), median(sums[t], copies[t]), median(sums[t], sums[0]));
    free(in);
    free(inout);
    gcoll_team_destroy(team);
    return 0;
}
