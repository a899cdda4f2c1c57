/* gcoll-lab sim: ranks algorithms by their simulated times. */
#include <gcoll/lab/sim.h>

#include "../fail.h"
#include "commands.h"
#include "fit.h"
#include "sim_ranking.h"

enum { FORMAT = 256, FIT };

static const struct option options[] = {
    CHOICE_OPTIONS,
    MODEL_OPTIONS,
    {"ranks", required_argument, NULL, 'n'},
    {"radix", required_argument, NULL, 'k'},
    {"root", required_argument, NULL, 'r'},
    {"minbytes", required_argument, NULL, 'b'},
    {"maxbytes", required_argument, NULL, 'e'},
    {"stepfactor", required_argument, NULL, 'f'},
    {"format", required_argument, NULL, FORMAT},
    {"fit", required_argument, NULL, FIT},
    {"help", no_argument, NULL, 'h'},
    {NULL, 0, NULL, 0},
};

static const cli program = {
    "gcoll-lab",
    "Usage: gcoll-lab sim [FLAG...]\n"
    "Runs algorithms' plans on a model of a network, and ranks them at each size.\n"
    "A size is that of the longer vector, as in gcoll-bench.\n"
    "\n" CHOICE_USAGE
    "  -n, --ranks LIST       team sizes, such as 2-8,100 (default: 64, or what fills the torus)\n"
    "  -k, --radix K          (default: each algorithm's own; a pipeline's best number of blocks)\n"
    "  -r, --root N           (default: 0)\n"
    "  -b, --minbytes SIZE    such as 8, 64K or 1G (default: 8)\n"
    "  -e, --maxbytes SIZE    (default: 32M)\n"
    "  -f, --stepfactor N     from one size to the next (default: 4)\n"
    "      --format FORM      table or csv (default: table)\n" MODEL_NETWORK_USAGE
    "  -h, --help             print this\n"
    "\n"
    "Costs. A time is such as 2us, 150ns or 0; a rate such as 100Gb/s, 12.5GB/s or inf.\n"
    "      --latency TIME         of a message between nodes (default: 2us)\n"
    "      --bandwidth RATE       of a port or a link, each way (default: 100Gb/s)\n"
    "      --reduce-rate RATE     of combining two operands (default: 20GB/s)\n"
    "      --overhead TIME        for which each message occupies a port, besides its bytes\n"
    "                             (default: 300ns; textbook formulas have 0)\n"
    "      --hop-latency TIME     of each link between switches (default: 100ns)\n"
    "      --node-latency TIME    of a message inside a node (default: 300ns)\n"
    "      --node-bandwidth RATE  of each rank inside its node (default: 25GB/s)\n"
    "      --fit FILE             take the first four from gcoll-bench's CSV, unless given\n",
    ":hn:k:r:b:e:f:" CHOICE_LETTERS,
    options,
};

enum { MAX_TEAMS = 1024, DEFAULT_RANKS = 64 };

/* What bounds the wait for things that were not asked for by name, and the team from which a wait
 * is long enough to report on. */
enum { MOST_BLOCKS_IN_A_TEAM = 1 << 19, MOST_STEPS_IN_A_TEAM = 1 << 26, LARGE_TEAM = 2048 };

typedef struct request {
    choice choice;
    model model;
    int teams[MAX_TEAMS], team_count;
    int radix, root;
    size_t least, most, factor;
    bool least_given, most_given, csv;
    results measured;
} request;

static int parse_team(const char *text)
{
    return (int)cli_number(&program, "--ranks", text, 1, GCOLL_SIMULATOR_MAX_RANKS);
}

static void parse_ranks(request *r, char *list)
{
    for (r->team_count = 0; list;) {
        char *high = strsep(&list, ",");
        const int first = parse_team(strsep(&high, "-")), last = high ? parse_team(high) : first;
        if (first > last)
            cli_refuse(&program, "--ranks has a range that runs backwards, %d-%d", first, last);
        if (last - first >= MAX_TEAMS - r->team_count)
            cli_refuse(&program, "--ranks takes at most %d sizes", MAX_TEAMS);
        for (int ranks = first; ranks <= last; ranks++)
            r->teams[r->team_count++] = ranks;
    }
}

static void parse_flag(request *r, int flag)
{
    static const char *const formats[] = {"table", "csv"};
    if (flag == 'n')
        parse_ranks(r, optarg);
    if (flag == 'k')
        r->radix = (int)cli_number(&program, "--radix", optarg, 2, GCOLL_SIMULATOR_MAX_RANKS);
    if (flag == 'r')
        r->root = (int)cli_number(&program, "--root", optarg, 0, GCOLL_SIMULATOR_MAX_RANKS - 1);
    if (flag == 'b')
        r->least = cli_number(&program, "--minbytes", optarg, 0, SIZE_MAX);
    if (flag == 'e')
        r->most = cli_number(&program, "--maxbytes", optarg, 0, SIZE_MAX);
    if (flag == 'f')
        r->factor = cli_number(&program, "--stepfactor", optarg, 2, SIZE_MAX);
    if (flag == FORMAT)
        r->csv = cli_choice(&program, "--format", optarg, formats, 2);
    if (flag == FIT)
        results_read(&r->measured, optarg);
    r->least_given |= flag == 'b';
    r->most_given |= flag == 'e';
}

static void settle_teams(request *r)
{
    const gcoll_network *n = &r->model.network;
    const bool torus = n->topology == GCOLL_TORUS;
    const long long seats = (long long)gcoll_torus_nodes_(n) * n->ranks_per_node;
    if (seats > GCOLL_SIMULATOR_MAX_RANKS)
        cli_refuse(&program, "the torus holds %lld ranks, and the simulator takes %d", seats,
                   GCOLL_SIMULATOR_MAX_RANKS);
    if (!r->team_count)
        r->teams[r->team_count++] = torus ? (int)seats : DEFAULT_RANKS;
    for (int i = 0; i < r->team_count; i++) {
        if (torus && r->teams[i] != seats)
            cli_refuse(&program, "--ranks is %d, but the torus holds %lld", r->teams[i], seats);
        if (r->root >= r->teams[i])
            cli_refuse(&program, "--root %d is not among %d ranks", r->root, r->teams[i]);
    }
}

static void parse(request *r, int argc, char **argv)
{
    for (int flag; (flag = cli_next(&program, argc, argv)) != -1;)
        if (!choice_flag(&r->choice, &program, flag) && !model_flag(&r->model, &program, flag))
            parse_flag(r, flag);
    choice_refuse_bare_file(&program, argv[optind]);
    cli_end(&program, argc, argv);
    model_end(&r->model, &program);
    settle_teams(r);
    if (r->least > r->most && r->least_given && r->most_given)
        cli_refuse(&program, "--minbytes is above --maxbytes");
    if (r->least > r->most)
        r->least = r->most = r->least_given ? r->least : r->most;
}

/* The measurements are taken to be from a flat network, whichever is then simulated. */
static void take_fit(request *r, FILE *notes)
{
    choice built_in = {0};
    fit f = {.model = model_default(), .own = r->choice.own};
    f.known = choice_end(&built_in, &program);
    f.model.memory = r->model.memory;
    fit_solve(&f, &r->measured);
    fit_report(&f, notes, "# ");
    for (cost c = 0; c < COSTS; c++)
        if (!r->model.given[c])
            r->model.prices[c] = f.model.prices[c];
}

static void list_sizes(const request *r, ranking *table)
{
    size_t bytes = table->collective == GCOLL_BARRIER ? 0 : r->least;
    const size_t most = table->collective == GCOLL_BARRIER ? 0 : r->most;
    table->size_count = 0;
    table->sizes[table->size_count++] = bytes;
    while (bytes ? bytes <= most / r->factor : most > 0) {
        bytes = bytes ? bytes * r->factor : 1;
        table->sizes[table->size_count++] = bytes;
    }
}

static bool named(const request *r)
{
    return *r->choice.own || r->choice.names;
}

/* Plans that are too long to wait for are recorded only if they were named, after a warning. */
static gcoll_status record(const request *r, const gcoll_algorithm *a, int ranks, int radix,
                           gcoll_simulator *simulator)
{
    gcoll_scenario scenario = model_scenario(&r->model, ranks, radix);
    scenario.root = r->root;
    scenario.max_steps = MOST_STEPS_IN_A_TEAM;
    const gcoll_status status = gcoll_simulator_init(simulator, a, &scenario);
    if (status != GCOLL_ERR_TIMEOUT || !named(r))
        return status;
    fprintf(stderr, "# %s may take minutes: %s\n", a->name, gcoll_simulator_error(simulator));
    gcoll_simulator_free(simulator);
    scenario.max_steps = 0;
    return gcoll_simulator_init(simulator, a, &scenario);
}

/* Simulates the sizes that are gaining. They still are if this radix is a hundredth faster than any
 * earlier one, and then it keeps their times. */
static gcoll_status try_radix(const request *r, const ranking *table, contender *c, int radix,
                              phrase *error)
{
    const gcoll_costs costs = model_costs(r->model.prices);
    gcoll_simulator simulator;
    gcoll_status status = record(r, c->algorithm, table->ranks, radix, &simulator);
    for (int s = 0; s < table->size_count && status == GCOLL_OK; s++) {
        double seconds = 0;
        if (!c->gaining[s])
            continue;
        status = gcoll_simulate(&simulator, &costs, table->sizes[s], &seconds);
        if (status != GCOLL_OK)
            break;
        c->gaining[s] = !c->radices[s] || seconds < 0.99 * c->seconds[s];
        c->seconds[s] = c->gaining[s] ? seconds : c->seconds[s];
        c->radices[s] = c->gaining[s] ? radix : c->radices[s];
    }
    phrase_add(error, "%s", gcoll_simulator_error(&simulator));
    gcoll_simulator_free(&simulator);
    return status;
}

static int first_radix(const request *r, const gcoll_algorithm *a)
{
    if (a->traits & GCOLL_PIPELINED)
        return r->radix ? (int)gcoll_min_((size_t)r->radix, GCOLL_LONGEST_PIPELINE_) : 2;
    return r->radix && a->radix ? r->radix : a->radix;
}

static bool searches(const request *r, const gcoll_algorithm *a)
{
    return a->traits & GCOLL_PIPELINED && !r->radix;
}

/* Without --radix, a pipeline's blocks double for as long as that helps, and fits. */
static gcoll_status simulate(const request *r, const ranking *table, contender *c, phrase *error)
{
    const bool search = searches(r, c->algorithm);
    const size_t sizes = (size_t)table->size_count;
    const size_t most =
        gcoll_min_(GCOLL_LONGEST_PIPELINE_, MOST_BLOCKS_IN_A_TEAM / (size_t)table->ranks);
    memset(c->gaining, true, sizes);
    GCOLL_TRY_(try_radix(r, table, c, first_radix(r, c->algorithm), error));
    for (int k = 4; search && k <= (int)most && memchr(c->gaining, true, sizes); k *= 2) {
        const gcoll_status status = try_radix(r, table, c, k, error);
        if (status != GCOLL_OK)
            return status == GCOLL_ERR_MEMORY || status == GCOLL_ERR_TIMEOUT ? GCOLL_OK : status;
    }
    return GCOLL_OK;
}

/* Says if a search ended before its gains did, and -k could go on. */
static void note_gains(const ranking *table, const contender *c, FILE *notes)
{
    const bool *gaining = memchr(c->gaining, true, (size_t)table->size_count);
    const ptrdiff_t s = gaining ? gaining - c->gaining : 0;
    if (gaining && c->radices[s] < GCOLL_LONGEST_PIPELINE_)
        fprintf(notes,
                "# The search for %s %s on %d ranks stopped at %d blocks; from %s, a larger -k may "
                "be faster\n",
                gcoll_collective_name(table->collective), c->algorithm->name, table->ranks,
                c->radices[s], size_name(table->sizes[s]).text);
}

/* What would have an algorithm simulated after all; null if the status is a fault. */
static const char *remedy(gcoll_status status)
{
    if (status == GCOLL_ERR_TIMEOUT)
        return "; name it with -a to wait for them";
    if (status == GCOLL_ERR_MEMORY)
        return " with --memory";
    return status == GCOLL_ERR_UNSUPPORTED ? "" : NULL;
}

/* Adds an algorithm to the table, or says why not. */
static void enter(const request *r, ranking *table, const gcoll_algorithm *a, FILE *notes)
{
    const char *collective = gcoll_collective_name(a->collective);
    contender *c = &table->contenders[table->count];
    gcoll_status status = GCOLL_ERR_UNSUPPORTED;
    phrase error = {""};
    *c = (contender){.algorithm = a};
    if (table->ranks >= LARGE_TEAM) {
        fflush(stdout);
        fprintf(stderr, "# Simulating %s %s on %d ranks\n", collective, a->name, table->ranks);
    }
    if (a->traits & GCOLL_USES_NODES && r->model.network.ranks_per_node == 1 && !named(r))
        phrase_add(&error, "it is for networks with --ranks-per-node");
    else
        status = simulate(r, table, c, &error);
    if (status == GCOLL_OK && searches(r, a))
        note_gains(table, c, notes);
    if (status == GCOLL_OK)
        table->count++;
    else if (remedy(status))
        fprintf(notes, "# Skipped %s %s on %d ranks: %s%s\n", collective, a->name, table->ranks,
                error.text, remedy(status));
    else
        fail_with(FAIL_ERROR, "%s %s on %d ranks: %s", collective, a->name, table->ranks,
                  error.text);
}

/* Prints the table of the collective that `*list` starts with, and passes over its algorithms. */
static bool rank_collective(const request *r, int ranks, const gcoll_algorithm *const **list,
                            FILE *notes)
{
    ranking table = {.collective = (**list)->collective, .ranks = ranks};
    list_sizes(r, &table);
    if (!r->csv)
        putchar('\n');
    for (; **list && (**list)->collective == table.collective; ++*list)
        enter(r, &table, **list, notes);
    if (r->csv)
        ranking_print_csv(&table, model_flags(&r->model, 0).text);
    else if (table.count)
        ranking_print(&table);
    fflush(stdout);
    return table.count > 0;
}

int lab_sim(int argc, char **argv)
{
    request r = {.model = model_default(), .least = 8, .most = 32 << 20, .factor = 4};
    bool any = false;
    parse(&r, argc, argv);
    const gcoll_algorithm *const *chosen = choice_end(&r.choice, &program);
    FILE *notes = r.csv ? stderr : stdout;
    if (r.measured.count)
        take_fit(&r, notes);
    results_free(&r.measured);
    if (r.csv)
        ranking_print_csv_header();
    else
        printf("# Simulated, not measured, with\n# %s\n", model_flags(&r.model, 0).text);
    for (int i = 0; i < r.team_count; i++)
        for (const gcoll_algorithm *const *list = chosen; *list;)
            any |= rank_collective(&r, r.teams[i], &list, notes);
    if (!any)
        fail_with(FAIL_ERROR, "every algorithm was skipped");
    return 0;
}
