/* gcoll-bench: times and checks collectives. */
#include <unistd.h>

#include <gcoll/world.h>

#include "cli.h"
#include "pattern.h"
#include "report.h"

enum { BATCHES = 7, FORMAT = 256, RADIX, MEMORY };

static const struct option flags[] = {{"collective", required_argument, NULL, 'c'},
                                      {"algorithm", required_argument, NULL, 'a'},
                                      {"radix", required_argument, NULL, RADIX},
                                      {"minbytes", required_argument, NULL, 'b'},
                                      {"maxbytes", required_argument, NULL, 'e'},
                                      {"stepfactor", required_argument, NULL, 'f'},
                                      {"iters", required_argument, NULL, 'n'},
                                      {"datatype", required_argument, NULL, 'd'},
                                      {"op", required_argument, NULL, 'o'},
                                      {"root", required_argument, NULL, 'r'},
                                      {"memory", required_argument, NULL, MEMORY},
                                      {"format", required_argument, NULL, FORMAT},
                                      {"help", no_argument, NULL, 'h'},
                                      {0}};

static const cli command = {
    "gcoll-bench",
    "Usage: gcoll-run -n N gcoll-bench [FLAG...]\n"
    "Times collectives and checks their results. A time is the median of 7 batches, each timed on\n"
    "its slowest rank. A size is that of the longer vector. It exits with 1 if a result is wrong.\n"
    "\n"
    "  -c, --collective LIST  names with commas between, or all (default: allreduce)\n"
    "  -a, --algorithm NAME   one that gcoll-info lists (default: chosen by size and ranks)\n"
    "      --radix N          for the algorithms that have one\n"
    "  -b, --minbytes SIZE    such as 8, 64K or 1G (default: 8)\n"
    "  -e, --maxbytes SIZE    (default: 32M)\n"
    "  -f, --stepfactor N     from one size to the next (default: 4)\n"
    "  -n, --iters N          calls in a batch (default: enough for 3 ms)\n"
    "  -d, --datatype NAME    i8 to u64, f16, bf16, f32, f64, f8e4m3, f8e5m2 (default: f32)\n"
    "  -o, --op NAME          sum, prod, min, max, avg, band, ... (default: sum)\n"
    "  -r, --root N           (default: 0)\n"
    "      --memory KIND      host, or shared for gcoll_alloc's (default: host)\n"
    "      --format FORM      table, csv or json (default: table)\n"
    "  -h, --help             print this\n",
    ":hc:a:b:e:f:n:d:o:r:", flags};

typedef struct sweep {
    gcoll_args call;
    gcoll_collective collectives[32];
    size_t collective_count;
    const char *algorithm;
    size_t least, most, factor, iterations;
    bool shared;
    report report;

    gcoll_team *team;
    pattern pattern;
    char *in, *out;
    size_t wrong;
    double spoke; /* When it last said how far it is. */
} sweep;

static void read_collectives(sweep *s, char *list)
{
    const bool all = !strcmp(list, "all");
    s->collective_count = 0;
    for (int c = 0; all && c < GCOLL_REDUCE_LOCAL; c++)
        s->collectives[s->collective_count++] = (gcoll_collective)c;
    for (const char *name; !all && (name = strsep(&list, ","));) {
        if (s->collective_count == sizeof s->collectives / sizeof *s->collectives)
            cli_refuse(&command, "-c lists too many collectives");
        s->collectives[s->collective_count++] = cli_collective(&command, "-c", name);
    }
}

static void read_flag(sweep *s, int flag, char *value)
{
    static const char *const memories[] = {"host", "shared"}, *const forms[] = {"table", "csv",
                                                                                "json"};
    const size_t huge = (size_t)1 << 40;
    const char *types[GCOLL_TYPE_COUNT], *ops[GCOLL_OP_COUNT];
    for (int i = 0; i < GCOLL_TYPE_COUNT; i++)
        types[i] = gcoll_type_name((gcoll_type)i);
    for (int i = 0; i < GCOLL_OP_COUNT; i++)
        ops[i] = gcoll_op_name((gcoll_op)i);
    switch (flag) {
    case 'c':
        read_collectives(s, value);
        break;
    case 'a':
        s->algorithm = value;
        break;
    case RADIX:
        s->call.radix = (int)cli_number(&command, "--radix", value, 2, 1 << 20);
        break;
    case 'b':
        s->least = cli_number(&command, "-b", value, 0, huge);
        break;
    case 'e':
        s->most = cli_number(&command, "-e", value, 0, huge);
        break;
    case 'f':
        s->factor = cli_number(&command, "-f", value, 2, 1 << 20);
        break;
    case 'n':
        s->iterations = cli_number(&command, "-n", value, 1, 1 << 30);
        break;
    case 'd':
        s->call.type = (gcoll_type)cli_choice(&command, "-d", value, types, GCOLL_TYPE_COUNT);
        break;
    case 'o':
        s->call.op = (gcoll_op)cli_choice(&command, "-o", value, ops, GCOLL_OP_COUNT);
        break;
    case 'r':
        s->call.root = (int)cli_number(&command, "-r", value, 0, 255);
        break;
    case MEMORY:
        s->shared = cli_choice(&command, "--memory", value, memories, 2);
        break;
    default:
        s->report.format = (report_format)cli_choice(&command, "--format", value, forms, 3);
    }
}

static void read_flags(sweep *s, int argc, char **argv)
{
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;)
        read_flag(s, flag, optarg);
    cli_end(&command, argc, argv);
    if (s->most == SIZE_MAX)
        s->most = s->least == SIZE_MAX ? 32 << 20 : gcoll_max_(s->least, 32 << 20);
    if (s->least == SIZE_MAX)
        s->least = gcoll_min_(s->most, 8);
    if (s->least > s->most)
        cli_refuse(&command, "-b %zu is more than -e %zu", s->least, s->most);
    if (!gcoll_op_applies(s->call.op, s->call.type))
        cli_refuse(&command, "-o %s is not defined on -d %s", gcoll_op_name(s->call.op),
                   gcoll_type_name(s->call.type));
    for (size_t i = 0; s->algorithm && i < s->collective_count; i++)
        if (!gcoll_algorithm_find(s->collectives[i], s->algorithm))
            cli_refuse(&command, "-a: %s has no algorithm '%s'; gcoll-info lists them",
                       gcoll_collective_name(s->collectives[i]), s->algorithm);
}

static void must(const sweep *s, gcoll_status status)
{
    if (status != GCOLL_OK) {
        fprintf(stderr, "gcoll-bench: rank %d: %s\n", s->pattern.rank, gcoll_team_error(s->team));
        exit(1);
    }
}

/* Seconds for each call, on the slowest rank. */
static double time_batch(sweep *s, const gcoll_args *call, size_t iterations)
{
    must(s, gcoll_barrier(s->team));
    const double start = timing_now();
    for (size_t i = 0; i < iterations; i++)
        must(s, gcoll_run(s->team, call));
    double seconds = (timing_now() - start) / (double)iterations;
    must(s, gcoll_allreduce(s->team, GCOLL_IN_PLACE, &seconds, 1, GCOLL_F64, GCOLL_MAX));
    return seconds;
}

/* Every batch starts from a spoilt output, and is checked. In place, calls feed on each other's
 * results, so one more on fresh input is checked instead. */
static double time_call(sweep *s, const gcoll_args *call, bool in_place, size_t *wrong)
{
    double seconds[BATCHES];
    pattern_load(&s->pattern, call, s->in);
    time_batch(s, call, 1);
    const size_t enough = (size_t)(3e-3 / (time_batch(s, call, 2) + 1e-8)) + 1;
    uint64_t count = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        pattern_load(&s->pattern, call, s->in);
        seconds[batch] = time_batch(s, call, s->iterations ? s->iterations : enough);
        if (in_place) {
            pattern_load(&s->pattern, call, s->in);
            must(s, gcoll_run(s->team, call));
        }
        count = gcoll_max_(count, pattern_check(&s->pattern, call));
    }
    must(s, gcoll_allreduce(s->team, GCOLL_IN_PLACE, &count, 1, GCOLL_U64, GCOLL_SUM));
    s->wrong += *wrong = count;
    return timing_median(seconds, BATCHES);
}

static void measure(sweep *s, gcoll_args call)
{
    const pattern *p = &s->pattern;
    report_row row = {.call = &call, .ranks = p->size};
    gcoll_request *request = NULL;
    row.bytes = pattern_vector(p, &call) * gcoll_type_size(call.type);
    must(s, gcoll_start(s->team, &call, &request));
    must(s, gcoll_wait(request));
    row.algorithm = gcoll_request_algorithm(request)->name;
    gcoll_request_free(request);
    row.seconds[0] = time_call(s, &call, false, &row.wrong[0]);
    if (call.collective != GCOLL_REDUCE || p->rank == call.root)
        call.in = GCOLL_IN_PLACE;
    row.seconds[1] = time_call(s, &call, true, &row.wrong[1]);
    if (p->rank != 0)
        return;
    report_add(&s->report, &row);
    if (!isatty(STDOUT_FILENO) && timing_now() - s->spoke > 5) {
        fprintf(stderr, "gcoll-bench: %s is at %zu of %zu bytes\n",
                gcoll_collective_name(call.collective), row.bytes, s->most);
        s->spoke = timing_now();
    }
}

/* Sizes are rounded down to whole elements for each rank, and then skipped if they repeat. */
static void sweep_sizes(sweep *s, gcoll_collective collective)
{
    gcoll_args call = s->call;
    call.collective = collective;
    call.algorithm = gcoll_algorithm_find(collective, s->algorithm);
    call.in = s->in;
    call.out = s->out;
    call.count = 1;
    const size_t unit =
        gcoll_max_(pattern_vector(&s->pattern, &call) * gcoll_type_size(call.type), 1);
    call.count = SIZE_MAX;
    for (size_t bytes = s->least; bytes <= s->most; bytes = bytes ? bytes * s->factor : 1) {
        const size_t count = collective == GCOLL_BARRIER ? 0 : gcoll_max_(bytes / unit, bytes > 0);
        if (count == call.count)
            continue;
        call.count = count;
        measure(s, call);
    }
}

static char *make_buffer(const sweep *s)
{
    const size_t bytes = gcoll_max_(s->most, (size_t)s->pattern.size * sizeof(double));
    void *buffer = NULL;
    if (!s->shared)
        return timing_buffer(bytes);
    must(s, gcoll_alloc(s->team, bytes, GCOLL_MEMORY_HOST, &buffer));
    return buffer;
}

int main(int argc, char **argv)
{
    sweep s = {.call.type = GCOLL_F32, .collective_count = 1, .factor = 4};
    s.least = s.most = SIZE_MAX;
    read_flags(&s, argc, argv);
    if (gcoll_world_create(NULL, &s.team) != GCOLL_OK)
        return 1;
    s.pattern =
        pattern_make(s.call.type, s.call.op, gcoll_team_rank(s.team), gcoll_team_size(s.team));
    s.in = make_buffer(&s);
    s.out = make_buffer(&s);
    s.spoke = timing_now();
    for (size_t i = 0; i < s.collective_count; i++)
        sweep_sizes(&s, s.collectives[i]);
    if (s.pattern.rank == 0)
        report_end(&s.report, s.wrong);
    if (!s.shared) {
        free(s.in);
        free(s.out);
    }
    free(s.pattern.periods);
    gcoll_team_destroy(s.team);
    if (fflush(stdout) || ferror(stdout)) {
        fprintf(stderr, "gcoll-bench: could not write the results\n");
        return 1;
    }
    return s.wrong != 0;
}
