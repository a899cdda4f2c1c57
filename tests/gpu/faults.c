/* Each call of the driver, and each allocation, fails in turn, from a team's making to its end. */
#include <gcoll/transport/cuda_ipc.h>

#include "part.h"
#include "support/sweep.h"

/* Makes each rank take the other for another process, whose memory it must map. */
static gcoll_status connect_apart(void *context)
{
    const gcoll_ipc_ *ipc = ((gcoll_shm_ *)context)->ipc;
    GCOLL_TRY_(gcoll_ipc_connect_(context));
    gcoll_ipc_mine_(ipc)->process += (uint64_t)ipc->rank << 32;
    return GCOLL_OK;
}

static gcoll_status open_apart(const gcoll_bootstrap *bootstrap, const gcoll_config *config,
                               gcoll_transport *transport)
{
    GCOLL_TRY_(gcoll_cuda_ipc_open(bootstrap, config, transport));
    transport->connect = connect_apart;
    return GCOLL_OK;
}

typedef struct setting {
    const char *name;
    cluster_opener open;
    bool named; /* The config names the device, and the thread has no context. */
    bool cut_off;
} setting;

enum { STAGED, CUT_OFF, FUSED, FUSED_MAPPED, SETTINGS };

static const setting settings[SETTINGS] = {{"staged over shm", gcoll_shm_open, false, false},
                                           {"without peer access", open_apart, false, true},
                                           {"fused", gcoll_cuda_ipc_open, true, false},
                                           {"fused and mapped", open_apart, true, false}};

enum { PLAIN, REGISTERED, DECLARED, ENQUEUED, CALLS };

static call call_of(int which)
{
    return (call){{.collective = which == REGISTERED ? GCOLL_ALLGATHER : GCOLL_ALLREDUCE,
                   .type = GCOLL_I32,
                   .count = 100,
                   .memory = which == DECLARED ? GCOLL_MEMORY_CUDA : GCOLL_MEMORY_DETECT},
                  .size = SWEEP_RANKS};
}

static const setting *now;
static bool lasting; /* Every call after the first fails too, as when a context is lost. */
static CUcontext contexts[SWEEP_RANKS]; /* Rank r has GPU r. */
static CUstream streams[SWEEP_RANKS];
static part parts[CALLS][SWEEP_RANKS];
static void *allocated[SWEEP_RANKS];

static bool may_have_failed(const char *function)
{
    return *sweep_failed && (lasting || !strncmp(sweep_failed, function, strlen(function)));
}

/* A driver that has lost a context still has its version and its devices. Five calls in six only
 * enter or leave the context. */
static bool fails(const char *function)
{
    if (lasting && *sweep_failed)
        return !strstr("cuDriverGetVersion cuDeviceGetCount", function);
    const bool routine = strstr("cuCtxGetId cuCtxPushCurrent_v2 cuCtxPopCurrent_v2 "
                                "cuThreadExchangeStreamCaptureMode",
                                function);
    return routine ? sweep_fails_routine(function) : sweep_fails(function);
}

static void before_call(int rank)
{
    CU(cuCtxSetCurrent(now->named ? NULL : contexts[rank]));
    standin()->fails = fails;
}

/* Checks and clears the thread's context and capture mode, unless what restores them failed. */
static void after_call(int rank)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUcontext top = NULL;
    int depth = 0;
    standin()->fails = NULL;
    for (; current_context(); depth++)
        CU(cuCtxPopCurrent(&top));
    CU(cuThreadExchangeStreamCaptureMode(&mode));
    cr_assert(may_have_failed("cuCtxPopCurrent") ||
                  (now->named ? depth == 0 : depth == 1 && top == contexts[rank]),
              "call %zu, %s: the thread's context has changed", sweep_point, sweep_failed);
    cr_assert(mode == CU_STREAM_CAPTURE_MODE_GLOBAL || may_have_failed("cuThreadExchange"),
              "call %zu, %s: the thread's capture mode has changed", sweep_point, sweep_failed);
}

/* Whether the GPUs still had work that moves data. */
static bool finish_work(void)
{
    const standin_state *s = standin();
    const size_t before = s->bus_bytes + s->copied_bytes + s->stored_bytes;
    for (int r = 0; r < SWEEP_RANKS; r++) {
        CU(cuCtxSetCurrent(contexts[r]));
        CU(cuCtxSynchronize());
    }
    return s->bus_bytes + s->copied_bytes + s->stored_bytes != before;
}

static bool note_outcomes(int which, bool well)
{
    for (int r = 0; r < SWEEP_RANKS; r++)
        parts[which][r].undefined = sweep_outcomes[r] != GCOLL_OK;
    return well;
}

static bool run(int which)
{
    const gcoll_args args[] = {parts[which][0].args, parts[which][1].args};
    finish_work();
    const bool well = sweep_call(args);
    cr_assert(!finish_work() || lasting, "call %zu, %s: work outlasts its call", sweep_point,
              sweep_failed);
    return note_outcomes(which, well);
}

static gcoll_status enqueue(int rank)
{
    return gcoll_enqueue(sweep_teams[rank], &parts[ENQUEUED][rank].args);
}

static gcoll_status status(int rank)
{
    return gcoll_team_status(sweep_teams[rank]);
}

static bool run_enqueued(void)
{
    if (!sweep_step(enqueue, NULL))
        return false;
    finish_work();
    return note_outcomes(ENQUEUED, sweep_step(status, NULL));
}

static gcoll_status start_register(int rank)
{
    const buffer *in = &parts[REGISTERED][rank].in;
    return gcoll_register_start(sweep_teams[rank], in->base, in->total);
}

static gcoll_status start_deregister(int rank)
{
    return gcoll_deregister_start(sweep_teams[rank], parts[REGISTERED][rank].in.base);
}

static gcoll_status start_alloc(int rank)
{
    return gcoll_alloc_start(sweep_teams[rank], 64, GCOLL_MEMORY_CUDA, &allocated[rank]);
}

static gcoll_status test_sharing(int rank)
{
    return gcoll_sharing_test(sweep_teams[rank]);
}

static gcoll_status free_allocated(int rank)
{
    cr_assert_not_null(allocated[rank]);
    return gcoll_free(sweep_teams[rank], allocated[rank]);
}

static bool use_team(void)
{
    const gcoll_config config = {.device = now->named ? GCOLL_CUDA_DEVICE(0) : 0,
                                 .scratch_bytes = 16 << 10};
    return sweep_create(now->open, &config) && run(PLAIN) &&
           sweep_step(start_register, test_sharing) && run(REGISTERED) &&
           sweep_step(start_deregister, test_sharing) && sweep_step(start_alloc, test_sharing) &&
           sweep_step(free_allocated, NULL) && (!now->named || (run(DECLARED) && run_enqueued()));
}

static bool failed_to_free(void)
{
    static const char *const frees[] = {"cuMemFree",      "cuMemHostUnregister",
                                        "cuModuleUnload", "cuStreamDestroy",
                                        "cuEventDestroy", "cuDevicePrimaryCtxRelease"};
    bool any = false;
    for (size_t i = 0; i < sizeof frees / sizeof *frees; i++)
        any |= may_have_failed(frees[i]);
    return any;
}

static void make_parts(int rank)
{
    use_device(rank);
    contexts[rank] = current_context();
    CU(cuStreamCreate(&streams[rank], CU_STREAM_NON_BLOCKING));
    allocated[rank] = NULL;
    for (int i = 0; i < CALLS; i++) {
        const call c = call_of(i);
        parts[i][rank] = make_part(&c, rank, DEVICE, DEVICE);
        parts[i][rank].args.stream = i == PLAIN ? NULL : streams[rank];
        parts[i][rank].undefined = true;
    }
    CU(cuCtxPopCurrent(&contexts[rank]));
}

static void check_parts(int rank)
{
    CU(cuCtxSetCurrent(contexts[rank]));
    for (int i = 0; i < CALLS; i++)
        check_part(&parts[i][rank]);
    CU(cuStreamDestroy(streams[rank]));
}

/* Each begins on fresh contexts. */
static void life(void)
{
    standin_state *s = standin();
    const size_t live = s->live + SWEEP_RANKS; /* With our references to the contexts. */
    for (int r = 0; r < SWEEP_RANKS; r++)
        make_parts(r);
    use_team();
    sweep_destroy();
    finish_work();
    for (int r = 0; r < SWEEP_RANKS; r++)
        check_parts(r);
    cr_assert(!s->refusals, "%s, call %zu, %s: the driver was misused", now->name, sweep_point,
              sweep_failed);
    cr_assert(s->live == live + failed_to_free() || (lasting && *sweep_failed),
              "%s, call %zu, %s: %zu things are left", now->name, sweep_point, sweep_failed,
              s->live - live);
    for (int r = 0; r < SWEEP_RANKS; r++)
        CU(cuDevicePrimaryCtxReset(r));
}

static void sweep_setting(int which, bool allocations)
{
    now = &settings[which];
    standin_or_skip()->imports_own = true;
    standin()->no_peer_access = now->cut_off;
    cr_assert_gt(sweep_run(&(sweep_subject){life, allocations, before_call, after_call}), 10, "%s",
                 now->name);
}

TestSuite(faults, .timeout = 500);

Test(faults, any_call_of_the_driver_may_fail_and_nothing_is_left)
{
    for (int which = 0; which < SETTINGS; which++)
        sweep_setting(which, false);
}

/* It would leave mappings open, which processes close by ending. */
Test(faults, the_driver_may_fail_for_good_at_any_call)
{
    lasting = true;
    sweep_setting(STAGED, false);
    sweep_setting(FUSED, false);
}

Test(faults, any_allocation_may_fail_and_nothing_is_left)
{
    sweep_setting(FUSED_MAPPED, true);
}
