#include "sweep.h"

#include <execinfo.h>

#include "../../bench/table.h"
#include "heap.h"

enum { FRAMES = 48, PLACES = 1 << 10, MOST = 20000 };

gcoll_team *sweep_teams[SWEEP_RANKS];
gcoll_status sweep_outcomes[SWEEP_RANKS];
size_t sweep_point;
const char *sweep_failed = "";

static sweep_subject subject;
static uint64_t places[PLACES]; /* Hashes of the stacks of the calls that have failed. */
static size_t calls_made, faults;
static bool acting, erred;
static char logged[512];

static bool is_new_place(const char *function, int frames)
{
    void *stack[FRAMES];
    uint64_t place = (uintptr_t)function;
    for (int i = backtrace(stack, frames); i-- > 0;)
        place = place * 1000003 + (uintptr_t)stack[i];
    for (size_t i = 0; i < faults; i++)
        if (places[i] == place)
            return false;
    if (faults == PLACES)
        abort();
    places[faults] = place;
    return true;
}

static bool strikes(const char *function, int frames)
{
    if (!acting || *sweep_failed || ++calls_made <= sweep_point ||
        !(getenv("TEST_STRESS") || is_new_place(function, frames)))
        return false;
    sweep_point = calls_made;
    sweep_failed = function;
    return true;
}

bool sweep_fails_routine(const char *function)
{
    return !subject.allocations && strikes(function, 0);
}

bool sweep_fails(const char *function)
{
    return !subject.allocations && strikes(function, FRAMES);
}

static void *allocate_or_fail(size_t bytes, void *context)
{
    return subject.allocations && strikes("allocate", FRAMES) ? NULL : allocate(bytes, context);
}

static void note(gcoll_log_level level, const char *sentence, void *context)
{
    (void)level, (void)context;
    snprintf(logged, sizeof logged, "%s", sentence);
}

static gcoll_status act(sweep_action action, int rank)
{
    if (subject.before)
        subject.before(rank);
    acting = true;
    const gcoll_status status = action(rank);
    acting = false;
    if (subject.after)
        subject.after(rank);
    if (status < 0) {
        const char *why = sweep_teams[rank] ? gcoll_team_error(sweep_teams[rank]) : logged;
        cr_assert(*why && status != GCOLL_ERR_TIMEOUT, "call %zu, %s: %s on rank %d: '%s'",
                  sweep_point, sweep_failed, gcoll_status_name(status), rank, why);
        erred = true;
    }
    return status;
}

/* What fails to start and leaves the team usable was never done, and so may be repeated. */
static gcoll_status begin(sweep_action start, int rank)
{
    gcoll_team *team = sweep_teams[rank];
    *logged = 0;
    if (team)
        *team->error.text = 0;
    const gcoll_status status = act(start, rank);
    return status < 0 && gcoll_team_status(team) == GCOLL_OK ? act(start, rank) : status;
}

/* After a failure the others get some turns to end as they will, and are then aborted. */
bool sweep_step(sweep_action start, sweep_action test)
{
    gcoll_status *outcomes = sweep_outcomes;
    for (int r = 0; r < SWEEP_RANKS; r++) {
        outcomes[r] = begin(start, r);
        if (test && outcomes[r] == GCOLL_OK)
            outcomes[r] = GCOLL_IN_PROGRESS;
    }
    for (int patience = 20;;) {
        bool waiting = false, failed = false;
        for (int r = 0; r < SWEEP_RANKS; r++) {
            if (outcomes[r] == GCOLL_IN_PROGRESS)
                outcomes[r] = act(test ? test : start, r);
            waiting |= outcomes[r] == GCOLL_IN_PROGRESS;
            failed |= outcomes[r] < 0;
        }
        patience -= failed;
        for (int r = 0; r < SWEEP_RANKS && failed && (!patience || !waiting); r++)
            gcoll_team_abort(sweep_teams[r]);
        if (!waiting)
            return !failed;
    }
}

static struct {
    cluster_opener open;
    const gcoll_config *config;
    table_seat table[SWEEP_RANKS];
} creation;

static gcoll_status start_team(int rank)
{
    const gcoll_bootstrap bootstrap = table_bootstrap(creation.table, rank, SWEEP_RANKS);
    gcoll_config config = *creation.config;
    gcoll_transport transport;
    config.allocator = (gcoll_allocator){.allocate = allocate_or_fail, .release = release};
    config.device = config.device ? GCOLL_CUDA_DEVICE(rank) : 0;
    config.log = note;
    config.timeout = 20;
    GCOLL_TRY_(creation.open(&bootstrap, &config, &transport));
    return gcoll_team_create_start(&transport, rank, SWEEP_RANKS, &config, &sweep_teams[rank]);
}

static gcoll_status test_team(int rank)
{
    return gcoll_team_create_test(sweep_teams[rank]);
}

bool sweep_create(cluster_opener open, const gcoll_config *config)
{
    memset(&creation, 0, sizeof creation);
    creation.open = open;
    creation.config = config;
    return sweep_step(start_team, test_team);
}

static const gcoll_args *calls;
static gcoll_request *requests[SWEEP_RANKS];

static gcoll_status start_call(int rank)
{
    return gcoll_start(sweep_teams[rank], &calls[rank], &requests[rank]);
}

static gcoll_status test_call(int rank)
{
    const gcoll_status status = gcoll_test(requests[rank]);
    if (status != GCOLL_IN_PROGRESS)
        gcoll_request_free(requests[rank]);
    return status;
}

bool sweep_call(const gcoll_args args[SWEEP_RANKS])
{
    calls = args;
    return sweep_step(start_call, test_call);
}

static gcoll_status destroy_team(int rank)
{
    const gcoll_status status = gcoll_team_destroy_test(sweep_teams[rank]);
    if (status != GCOLL_IN_PROGRESS)
        sweep_teams[rank] = NULL;
    return status;
}

void sweep_destroy(void)
{
    cr_assert(sweep_step(destroy_team, NULL), "call %zu: destroying failed", sweep_point);
    cr_assert_eq(heap.live, 0, "call %zu: %ld allocations are left", sweep_point, heap.live);
}

/* An allreduce, or a broadcast from rank 0. */
static bool run_on_host(gcoll_collective collective, int count)
{
    static int in[SWEEP_RANKS][MOST], out[SWEEP_RANKS][MOST];
    const bool sums = collective == GCOLL_ALLREDUCE;
    gcoll_args args[SWEEP_RANKS];
    for (int r = 0; r < SWEEP_RANKS; r++) {
        for (int i = 0; i < count; i++) {
            in[r][i] = (r + 1) * (i + count) + (int)sweep_point;
            out[r][i] = sums || r ? -1 : in[r][i];
        }
        args[r] = (gcoll_args){.collective = collective,
                               .in = sums ? in[r] : NULL,
                               .out = out[r],
                               .count = (size_t)count,
                               .type = GCOLL_I32};
    }
    const bool well = sweep_call(args);
    for (int r = 0; r < SWEEP_RANKS; r++)
        for (int i = 0; i < count && sweep_outcomes[r] == GCOLL_OK; i++)
            if (out[r][i] != in[0][i] + (sums ? in[1][i] : 0))
                cr_assert_fail("call %zu, %s: rank %d has wrong data", sweep_point, sweep_failed,
                               r);
    return well;
}

void sweep_host_life(cluster_opener open, const gcoll_config *config)
{
    if (sweep_create(open, config) && run_on_host(GCOLL_ALLREDUCE, 1) &&
        run_on_host(GCOLL_BCAST, MOST))
        run_on_host(GCOLL_ALLREDUCE, MOST / 2);
    sweep_destroy();
}

size_t sweep_run(const sweep_subject *given)
{
    size_t errors = 0;
    subject = *given;
    for (sweep_point = faults = 0;; faults++, errors += erred) {
        calls_made = 0;
        sweep_failed = "";
        erred = false;
        subject.life();
        if (!*sweep_failed)
            break;
    }
    cr_assert_not(erred, "there was an error with no call failing");
    cr_log_info("%zu of %zu calls failed, and %zu gave an error", faults, calls_made, errors);
    return errors;
}
