/* Measures the memory that all the ranks of a job on one machine take together. */
#include <sys/statvfs.h>

#include <gcoll/calls.h>

#include "cli.h"
#include "fail.h"
#include "teams.h"

enum { COUNT = 1024 };

static const struct option flags[] = {{"help", no_argument, NULL, 'h'}, {0}};

static const cli command = {"footprint",
                            "Usage: gcoll-run -n N footprint\n"
                            "Makes a team, checks a 4 KiB allreduce, and prints the MiB that the "
                            "ranks then hold: their own\n"
                            "pages, their page tables, and all that is used in /dev/shm.\n"
                            "\n"
                            "  -h, --help  print this\n",
                            ":h", flags};

/* A field of /proc/self/status. */
static double mebibytes(const char *field)
{
    char line[256];
    double value = 0;
    FILE *file = fopen("/proc/self/status", "r");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, field, strlen(field)))
            value = strtod(line + strlen(field), NULL) / 1024;
    if (!file || fclose(file))
        fail_with(FAIL_ERROR, "could not read /proc/self/status");
    return value;
}

int main(int argc, char **argv)
{
    cli_next(&command, argc, argv);
    cli_end(&command, argc, argv);
    gcoll_team *team = teams_world(NULL);
    const int size = gcoll_team_size(team);
    int32_t data[COUNT];
    for (int i = 0; i < COUNT; i++)
        data[i] = i;
    must(team, gcoll_allreduce(team, GCOLL_IN_PLACE, data, COUNT, GCOLL_I32, GCOLL_SUM));
    for (int i = 0; i < COUNT; i++)
        if (data[i] != i * size)
            fail_with(FAIL_ERROR, "the result is wrong");
    double held[2] = {mebibytes("RssAnon:"), mebibytes("VmPTE:")};
    struct statvfs space;
    if (statvfs("/dev/shm", &space))
        fail_with(FAIL_ERROR, "could not measure /dev/shm");
    const double shared = (double)((space.f_blocks - space.f_bfree) * space.f_frsize) / (1 << 20);
    must(team, gcoll_allreduce(team, GCOLL_IN_PLACE, held, 2, GCOLL_F64, GCOLL_SUM));
    const double total = held[0] + held[1] + shared;
    if (gcoll_team_rank(team) == 0)
        printf("%3d ranks: %6.1f own + %5.1f tables + %6.1f shared = %6.1f MiB, %.2f a rank\n",
               size, held[0], held[1], shared, total, total / size);
    return gcoll_team_destroy(team) != GCOLL_OK;
}
