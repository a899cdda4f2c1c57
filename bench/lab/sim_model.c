/* Reads and prints models. */
#include "sim_model.h"

#include <math.h>
#include <unistd.h>

static const struct {
    const char *name;
    bool rate;
    double price;
} costs[COSTS] = {
    [COST_LATENCY] = {"latency", false, 2e-6},
    [COST_BANDWIDTH] = {"bandwidth", true, 1 / 12.5e9},
    [COST_REDUCE_RATE] = {"reduce-rate", true, 1 / 20e9},
    [COST_OVERHEAD] = {"overhead", false, 0.3e-6},
    [COST_HOP_LATENCY] = {"hop-latency", false, 0.1e-6},
    [COST_NODE_LATENCY] = {"node-latency", false, 0.3e-6},
    [COST_NODE_BANDWIDTH] = {"node-bandwidth", true, 1 / 25e9},
};

model model_default(void)
{
    const size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    model m = {.network.ranks_per_node = 1, .memory = gcoll_min_((size_t)2 << 30, installed / 2)};
    for (int c = 0; c < COSTS; c++)
        m.prices[c] = costs[c].price;
    return m;
}

/* ---- Reading ---- */

/* Seconds in a unit; 0 if it is none. */
static double time_unit(const char *unit)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1},     {"ms", 1e-3}, {"us", 1e-6}, {"µs", 1e-6},
                 {"μs", 1e-6}, {"ns", 1e-9}, {"ps", 1e-12}};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (!strcmp(unit, units[i].name))
            return units[i].seconds;
    return 0;
}

/* Bytes a second in a unit such as GB/s, GiB/s, Gb/s, Gbit/s or Gbps; 0 if it is none. */
static double rate_unit(const char *unit)
{
    static const char prefixes[] = "KMGT";
    const char *prefix = *unit ? strchr(prefixes, toupper((unsigned char)*unit)) : NULL;
    const bool binary = prefix && unit[1] == 'i';
    const double scale = prefix ? pow(binary ? 1024 : 1000, (double)(prefix - prefixes + 1)) : 1;
    unit += (prefix != NULL) + binary;
    if (!strcmp(unit, "B/s") || !strcmp(unit, "Bps"))
        return scale;
    return !strcmp(unit, "b/s") || !strcmp(unit, "bit/s") || !strcmp(unit, "bps") ? scale / 8 : 0;
}

static double parse_price(const cli *program, cost c, const char *text)
{
    const bool rate = costs[c].rate;
    char *unit;
    if (!strcmp(text, rate ? "inf" : "0"))
        return 0;
    const double number = strtod(text, &unit);
    const bool found = unit > text;
    unit += strspn(unit, " ");
    const double scale = rate ? rate_unit(unit) : time_unit(unit);
    const double price = rate ? 1 / (number * scale) : number * scale;
    if (!found || scale == 0 || !isfinite(number) || !(price >= 0 && price <= 1e6))
        cli_refuse(program, "--%s takes %s, not '%s'", costs[c].name,
                   rate ? "a rate above 0 with its unit, such as 100Gb/s or 12.5GB/s, or inf"
                        : "a time with its unit, such as 2us or 150ns, or 0",
                   text);
    return price;
}

/* A number from `least` to the most ranks, which it passes over; or 0. */
static int parse_extent(const char **text, int least)
{
    char *end;
    const long number = isdigit((unsigned char)**text) ? strtol(*text, &end, 10) : 0;
    if (number < least || number > GCOLL_SIMULATOR_MAX_RANKS)
        return 0;
    *text = end;
    return (int)number;
}

static bool parse_tree(gcoll_network *n, const char *text)
{
    char *end = NULL;
    n->topology = GCOLL_FAT_TREE;
    n->radix = parse_extent(&text, 2);
    n->taper = *text == ':' ? strtod(text + 1, &end) : 1;
    return n->radix && !*(end ? end : text) && n->taper >= 1 && n->taper <= 1e6;
}

static bool parse_torus(gcoll_network *n, const char *text)
{
    n->topology = GCOLL_TORUS;
    for (int d = 0; d < GCOLL_TORUS_MAX_DIMENSIONS; d++, text++) {
        n->extents[d] = parse_extent(&text, 1);
        if (!n->extents[d] || *text != 'x')
            return n->extents[d] && !*text && gcoll_torus_nodes_(n) <= GCOLL_SIMULATOR_MAX_RANKS;
    }
    return false;
}

static const char *after(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void parse_network(gcoll_network *n, const cli *program, const char *text)
{
    const char *tree = after(text, "fat-tree:"), *torus = after(text, "torus:");
    *n = (gcoll_network){.ranks_per_node = n->ranks_per_node, .multicast = n->multicast};
    if (tree && !parse_tree(n, tree))
        cli_refuse(program,
                   "--network takes a fat tree's radix, from 2, and its taper, from 1, as in "
                   "fat-tree:16:2, not '%s'",
                   text);
    if (torus && !parse_torus(n, torus))
        cli_refuse(program,
                   "--network takes a torus's extents as in torus:8x8, with at most %d dimensions "
                   "and %d nodes, not '%s'",
                   GCOLL_TORUS_MAX_DIMENSIONS, GCOLL_SIMULATOR_MAX_RANKS, text);
    if (!tree && !torus && strcmp(text, "flat") != 0)
        cli_refuse(program,
                   "--network takes flat, fat-tree:RADIX[:TAPER] or torus:8x8, each of which may "
                   "have --ranks-per-node, not '%s'",
                   text);
}

bool model_flag(model *m, const cli *program, int flag)
{
    if (flag < MODEL_NETWORK || flag >= MODEL_COST + COSTS)
        return false;
    if (flag == MODEL_NETWORK)
        parse_network(&m->network, program, optarg);
    if (flag == MODEL_RANKS_PER_NODE)
        m->network.ranks_per_node =
            (int)cli_number(program, "--ranks-per-node", optarg, 1, GCOLL_SIMULATOR_MAX_RANKS);
    if (flag == MODEL_MULTICAST)
        m->network.multicast = true;
    if (flag == MODEL_MEMORY)
        m->memory = cli_number(program, "--memory", optarg, 1, SIZE_MAX / 2);
    if (flag >= MODEL_COST) {
        m->prices[flag - MODEL_COST] = parse_price(program, (cost)(flag - MODEL_COST), optarg);
        m->given[flag - MODEL_COST] = true;
    }
    return true;
}

bool model_uses(const model *m, cost c)
{
    if (c == COST_NODE_LATENCY || c == COST_NODE_BANDWIDTH)
        return m->network.ranks_per_node > 1;
    return c != COST_HOP_LATENCY || m->network.topology != GCOLL_FLAT;
}

void model_end(const model *m, const cli *program)
{
    for (cost c = 0; c < COSTS; c++)
        if (m->given[c] && m->prices[c] > 0 && !model_uses(m, c))
            cli_refuse(program, "--%s has no effect without %s", costs[c].name,
                       c == COST_HOP_LATENCY ? "a fat tree or a torus" : "--ranks-per-node");
}

/* ---- For the simulator ---- */

gcoll_scenario model_scenario(const model *m, int ranks, int radix)
{
    return (gcoll_scenario){
        .size = ranks, .radix = radix, .network = &m->network, .max_memory = m->memory};
}

static double rate_of(double price)
{
    return price >= DBL_MIN ? 1 / price : 0;
}

gcoll_costs model_costs(const double *prices)
{
    return (gcoll_costs){.latency = prices[COST_LATENCY],
                         .bandwidth = rate_of(prices[COST_BANDWIDTH]),
                         .reduce_rate = rate_of(prices[COST_REDUCE_RATE]),
                         .overhead = prices[COST_OVERHEAD],
                         .hop_latency = prices[COST_HOP_LATENCY],
                         .node_latency = prices[COST_NODE_LATENCY],
                         .node_bandwidth = rate_of(prices[COST_NODE_BANDWIDTH])};
}

/* ---- Printing ---- */

const char *cost_name(cost c)
{
    return costs[c].name;
}

phrase cost_value(cost c, double price)
{
    phrase p = {""};
    if (price == 0)
        phrase_add(&p, "%s", costs[c].rate ? "inf" : "0");
    else if (costs[c].rate)
        phrase_add(&p, "%.4gGB/s", 1e-9 / price);
    else
        phrase_add(&p, "%.4gus", price * 1e6);
    return p;
}

phrase model_flags(const model *m, unsigned omitted)
{
    static const char *const names[] = {"flat", "fat-tree", "torus"};
    const gcoll_network *n = &m->network;
    phrase p = {""};
    phrase_add(&p, "--network %s", names[n->topology]);
    if (n->topology == GCOLL_FAT_TREE)
        phrase_add(&p, ":%d:%g", n->radix, n->taper);
    for (int d = 0; d < GCOLL_TORUS_MAX_DIMENSIONS && n->extents[d]; d++)
        phrase_add(&p, "%c%d", d ? 'x' : ':', n->extents[d]);
    if (n->ranks_per_node > 1)
        phrase_add(&p, " --ranks-per-node %d", n->ranks_per_node);
    if (n->multicast)
        phrase_add(&p, " --multicast");
    for (cost c = 0; c < COSTS; c++)
        if (model_uses(m, c) && !(omitted >> c & 1))
            phrase_add(&p, " --%s %s", costs[c].name, cost_value(c, m->prices[c]).text);
    return p;
}
