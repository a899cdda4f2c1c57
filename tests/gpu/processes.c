/* Device memory between processes. Each rank of a gcoll-run job runs this one test. */
#include <signal.h>

#include <gcoll/world.h>

#include "part.h"

static int rank, size;
static gcoll_team *world; /* On host memory only. */

static gcoll_status allgather(void *team, const void *mine, void *all, size_t bytes)
{
    return gcoll_allgather(team, mine, all, bytes, GCOLL_U8);
}

static gcoll_team *make_team(gcoll_config config)
{
    gcoll_team *team = NULL;
    config.timeout = 60;
    cr_assert_eq(gcoll_world_create(&config, &team), GCOLL_OK);
    return team;
}

/* Nothing stays if ranks destroy at about the same time. */
static void free_team(gcoll_team *team)
{
    team_ok(world, gcoll_barrier(world), "barrier");
    cr_assert_eq(gcoll_team_destroy(team), GCOLL_OK);
    cr_assert(!standin() || !(standin()->refusals + standin()->imports + standin()->device_bytes));
}

/* Gives the bytes that crossed the bus, if the driver counts them. */
static size_t check_call(gcoll_team *team, const call *c, kind in, kind out, bool registered,
                         bool enqueued)
{
    part p = make_part(c, rank, in, out);
    set_registered(team, &p, registered, true);
    const size_t before = standin() ? standin()->bus_bytes : 0;
    if (c->persistent)
        start_and_finish(&team, 1, &p);
    else
        team_ok(team, enqueued ? gcoll_enqueue(team, &p.args) : gcoll_run(team, &p.args), p.name);
    if (enqueued)
        CU(cuStreamSynchronize(NULL));
    team_ok(team, gcoll_team_status(team), p.name);
    const size_t crossed = standin() ? standin()->bus_bytes - before : 0;
    set_registered(team, &p, registered, false);
    check_part(&p);
    return crossed;
}

/* With `direct`, a call on device memory alone must keep off the bus. */
static void check_every_algorithm(gcoll_team *team, size_t stretch, int kinds, bool direct)
{
    uint64_t shared = 1, own = 100 + (uint64_t)rank;
    gcoll_args what;
    for (size_t a = 0; series_nth(a, size, true, &what); a++)
        for (int i = 0; i < 2 * kinds; i++) {
            if (series_skips(&what, a + (size_t)i, 5))
                continue;
            call c = random_call(what, size, i % 2, &shared);
            const kind k = (kind)(i / 2), in = k == KINDS ? random_kind(&own) : k;
            c.args.count *= stretch;
            const size_t crossed = check_call(team, &c, in, k == KINDS ? random_kind(&own) : k,
                                              reference_random(&own) % 2, false);
            cr_assert(!direct || k > MANAGED || c.persistent || !crossed);
        }
    free_team(team);
}

static gcoll_team *make_staging_team(size_t slice_bytes)
{
    const gcoll_bootstrap bootstrap = {
        .rank = rank, .size = size, .allgather = allgather, .context = world};
    const gcoll_config config = {.slice_bytes = slice_bytes, .timeout = 60};
    gcoll_transport transport;
    gcoll_team *team = NULL;
    cr_assert_eq(gcoll_shm_open(&bootstrap, &config, &transport), GCOLL_OK);
    cr_assert_eq(gcoll_team_create(&transport, rank, size, &config, &team), GCOLL_OK);
    return team;
}

/* Rank 0 has only host memory, and so never starts the driver. */
static void check_a_rank_without_a_gpu(void)
{
    gcoll_team *team = make_team((gcoll_config){0});
    int values[2] = {rank + 1, 0}, devices, *at = values;
    if (rank) {
        use_gpu();
        copy(at = allocate(DEVICE, sizeof values), values, sizeof values);
    }
    team_ok(team, gcoll_allreduce(team, at, at + 1, 1, GCOLL_I32, GCOLL_SUM), "mixed");
    if (rank) {
        copy(values, at, sizeof values);
        release(DEVICE, at);
    }
    cr_assert_eq(values[1], size * (size + 1) / 2);
    free_team(team);
    if (!rank) {
        cr_assert_eq(cuDeviceGetCount(&devices), CUDA_ERROR_NOT_INITIALIZED);
        use_gpu();
    }
}

typedef enum origin { PLAIN, REGISTERED, ALLOCATED } origin;

/* Buffers of two sizes come and go at the same addresses. */
static void check_reuse(gcoll_team *team, origin way, int rounds, gcoll_memory declared)
{
    size_t most = 0;
    for (int i = 0; i < rounds; i++) {
        const size_t bytes = (size_t)(1 + i % 2) << (standin() ? 15 : 20);
        void *there = way == ALLOCATED ? NULL : allocate(DEVICE, bytes);
        unsigned char last = 0;
        if (way != PLAIN)
            team_ok(team,
                    there ? gcoll_register(team, there, bytes)
                          : gcoll_alloc(team, bytes, GCOLL_MEMORY_CUDA, &there),
                    "share");
        CU(cuMemsetD8Async(address_of(there), (unsigned char)(rank ? 0 : i % 255 + 1), bytes,
                           NULL));
        team_ok(team,
                gcoll_run(team, &(gcoll_args){.collective = GCOLL_BCAST,
                                              .out = there,
                                              .count = bytes,
                                              .memory = declared}),
                "bcast");
        copy(&last, (char *)there + bytes - 1, 1);
        cr_assert_eq(last, i % 255 + 1);
        if (way != PLAIN)
            team_ok(team,
                    way == REGISTERED ? gcoll_deregister(team, there) : gcoll_free(team, there),
                    "withdraw");
        if (way != ALLOCATED)
            release(DEVICE, there);
        most = i == 1 && standin() ? standin()->device_bytes + 4 * bytes : most;
        cr_assert(!most || (standin()->device_bytes <= most && standin()->imports <= 12));
    }
}

static void check_fused(gcoll_team *team)
{
    uint64_t shared = 2, own = 200 + (uint64_t)rank;
    gcoll_args what;
    for (size_t a = 0; series_nth(a, size, true, &what) && what.algorithm; a++)
        for (int i = 0; i < 4 && what.algorithm->traits & GCOLL_FUSES_; i++) {
            call c = random_call(what, size, i % 2, &shared);
            c.args.count += i < 2 ? 0 : (32 << 10) / gcoll_type_size(c.args.type);
            c.args.memory = GCOLL_MEMORY_CUDA;
            c.wild = true;
            cr_assert_eq(check_call(team, &c, DEVICE, DEVICE, i == 2 || reference_random(&own) % 2,
                                    reference_random(&own) % 2),
                         0);
        }
    check_reuse(team, ALLOCATED, 10, GCOLL_MEMORY_CUDA);
    check_reuse(team, REGISTERED, 10, GCOLL_MEMORY_CUDA);
}

/* The root's peers have mapped its buffer by the time it has it, so it pushes nothing. */
static void check_fused_lends(gcoll_team *team)
{
    const size_t bytes = 64 << 10, before = standin() ? standin()->stored_bytes : 0;
    void *there = NULL;
    usleep(rank ? 20000 : 0);
    team_ok(team, gcoll_alloc(team, bytes, GCOLL_MEMORY_CUDA, &there), "alloc");
    team_ok(team, gcoll_bcast_enqueue(team, there, bytes, GCOLL_U8, 0, NULL), "bcast");
    CU(cuStreamSynchronize(NULL));
    cr_assert(!standin() || rank || standin()->stored_bytes - before < bytes);
    team_ok(team, gcoll_free(team, there), "free");

    team_ok(team, gcoll_deregister(team, NULL), "deregister");
    const size_t created = standin() ? standin()->creations : 0;
    cr_assert_eq(gcoll_alloc(team, rank == 1 ? (size_t)1 << 50 : 8, GCOLL_MEMORY_CUDA, &there),
                 GCOLL_ERR_MEMORY);
    cr_assert_not_null(strstr(gcoll_team_error(team), rank == 1 ? "OUT_OF_MEMORY" : "rank 1"));
    cr_assert(!standin() || standin()->creations - created == (rank != 1), "a peer's was mapped");
}

static void check_freeing_makes_room(gcoll_team *team)
{
    const size_t bytes = 1 << 20;
    team_ok(team, gcoll_deregister(team, NULL), "deregister");
    if (standin())
        standin()->capacity = standin()->device_bytes + bytes;
    for (int i = 0; i < 3; i++) {
        void *there = NULL;
        team_ok(team, gcoll_alloc(team, bytes, GCOLL_MEMORY_CUDA, &there), "alloc");
        usleep(rank ? 20000 : 0);
        team_ok(team, gcoll_free(team, there), "free");
    }
    if (standin())
        standin()->capacity = 0;
}

static void check_calls_during_an_allocation(gcoll_team *team)
{
    void *there = NULL;
    team_ok(team, (rank ? gcoll_alloc : gcoll_alloc_start)(team, 8, GCOLL_MEMORY_CUDA, &there),
            "alloc");
    team_ok(team, gcoll_barrier(team), "barrier");
    if (!rank) {
        const gcoll_args fused = {.collective = GCOLL_BCAST,
                                  .count = 1,
                                  .memory = GCOLL_MEMORY_CUDA,
                                  .out = allocate(DEVICE, 1)};
        cr_assert_eq(gcoll_run(team, &fused), GCOLL_ERR_ARGUMENT);
        cr_assert_eq(gcoll_enqueue(team, &fused), GCOLL_ERR_ARGUMENT);
        cr_assert_not_null(strstr(gcoll_team_error(team), "has not ended"));
        release(DEVICE, fused.out);
    }
    team_ok(team, gcoll_sharing_test(team), "the end of allocating");
    cr_assert_not_null(there);
    team_ok(team, gcoll_free(team, there), "free");
}

/* Rank 0 gives up and frees its buffer, so those that come late must not map it. */
static void check_a_registration_timing_out(void)
{
    gcoll_team *team =
        make_team((gcoll_config){.device = GCOLL_CUDA_DEVICE(0), .fused = GCOLL_FUSED_ALWAYS});
    const size_t imports = standin() ? standin()->imports : 0;
    void *there = allocate(DEVICE, 8);
    if (!rank) {
        team->engine->config.timeout = 0.05;
        cr_assert_eq(gcoll_register(team, there, 8), GCOLL_ERR_TIMEOUT);
        cr_assert_not_null(strstr(gcoll_team_error(team), "waiting for rank 1"));
        team->engine->config.timeout = 60;
    } else {
        team_ok(world, gcoll_barrier(world), "barrier");
        team_ok(team, gcoll_register_start(team, NULL, 0), "register");
    }
    for (int i = !!rank; i < 2; i++)
        team_ok(world, gcoll_barrier(world), "barrier");
    gcoll_status status;
    while ((status = gcoll_sharing_test(team)) == GCOLL_IN_PROGRESS) /* Until the notice comes. */
        sched_yield();
    cr_assert_eq(status, rank ? GCOLL_ERR_PEER : GCOLL_ERR_TIMEOUT, "%s", gcoll_team_error(team));
    cr_assert(!standin() || standin()->imports == imports);
    team_ok(world, gcoll_barrier(world), "barrier");
    release(DEVICE, there);
    free_team(team);
}

static void check_a_registration_failing_on_one_rank(void)
{
    if (!standin()) {
        cr_log_warn("[SKIP] a registration that fails on one rank: it needs the stand-in");
        return;
    }
    gcoll_team *team = make_team((gcoll_config){0});
    void *there = allocate(DEVICE, 8);
    standin()->reject_ptx = rank == 1;
    cr_assert_eq(gcoll_register(team, there, 8), GCOLL_ERR_DEVICE);
    cr_assert_not_null(strstr(gcoll_team_error(team), rank == 1 ? "PTX" : "rank 1"));
    cr_assert_eq(gcoll_deregister(team, there), GCOLL_ERR_ARGUMENT);
    standin()->reject_ptx = false;
    release(DEVICE, there);
    free_team(team);
}

/* One of this process's two ranks, in an allgather. */
static struct twin {
    const void *mine;
    void *all;
    bool served;
} twins[2];

static gcoll_status allgather_twins(void *context, const void *mine, void *all, size_t bytes)
{
    struct twin *twin = context, *other = &twins[twin == twins];
    if (!twin->served) {
        *twin = (struct twin){mine, all, false};
        if (!other->mine || other->served)
            return GCOLL_IN_PROGRESS;
        for (int i = 0; i < 2; i++)
            memcpy((char *)all + (size_t)(2 * rank + i) * bytes, twins[i].mine, bytes);
        team_ok(world, allgather(world, GCOLL_IN_PLACE, all, 2 * bytes), "allgather");
        memcpy(other->all, all, 2 * (size_t)size * bytes);
        other->served = true;
    }
    *twin = (struct twin){0};
    return GCOLL_OK;
}

static void finish_twins(gcoll_team *teams[2], gcoll_status (*test)(gcoll_team *),
                         gcoll_status expected)
{
    gcoll_status status[2] = {GCOLL_IN_PROGRESS, GCOLL_IN_PROGRESS};
    for (int i = 0; status[0] == GCOLL_IN_PROGRESS || status[1] == GCOLL_IN_PROGRESS; i ^= 1) {
        status[i] = status[i] == GCOLL_IN_PROGRESS ? test(teams[i]) : status[i];
        usleep(100);
    }
    for (int i = 0; i < 2; i++)
        cr_assert_eq(status[i], expected, "%s", gcoll_team_error(teams[i]));
}

static void allocate_twins(gcoll_team *teams[2], size_t first, int *there[2], gcoll_status expected)
{
    for (int i = 0; i < 2; i++)
        team_ok(teams[i],
                gcoll_alloc_start(teams[i], i || rank ? 4 : first, GCOLL_MEMORY_CUDA,
                                  (void **)&there[i]),
                "alloc");
    finish_twins(teams, gcoll_sharing_test, expected);
}

static void check_one_thread_for_two_ranks_in_each_process(void)
{
    const gcoll_config config = {
        .device = GCOLL_CUDA_DEVICE(0), .fused = GCOLL_FUSED_ALWAYS, .timeout = 60};
    gcoll_team *teams[2];
    CUstream streams[2];
    int *there[2], sum = 0;
    for (int i = 0; i < 2; i++) {
        const gcoll_bootstrap b = {0, 2 * rank + i, 2 * size, allgather_twins, &twins[i]};
        gcoll_transport transport;
        cr_assert_eq(gcoll_cuda_ipc_open(&b, &config, &transport), GCOLL_OK);
        cr_assert_eq(gcoll_team_create_start(&transport, b.rank, b.size, &config, &teams[i]),
                     GCOLL_OK);
        CU(cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    }
    finish_twins(teams, gcoll_team_create_test, GCOLL_OK);
    allocate_twins(teams, (size_t)1 << 50, there, GCOLL_ERR_MEMORY);
    allocate_twins(teams, 4, there, GCOLL_OK);
    for (int i = 0; i < 2; i++)
        copy(there[i], &(int){1 << (2 * rank + i)}, 4);
    for (int i = 0; i < 2; i++)
        team_ok(teams[i],
                gcoll_allreduce_enqueue(teams[i], GCOLL_IN_PLACE, there[i], 1, GCOLL_I32, GCOLL_SUM,
                                        streams[i]),
                "enqueue");
    for (int i = 0; i < 2; i++) {
        CU(cuStreamSynchronize(streams[i]));
        CU(cuStreamDestroy(streams[i]));
        copy(&sum, there[i], 4);
        cr_assert_eq(sum, (1 << 2 * size) - 1);
    }
    cr_assert_eq(gcoll_team_destroy(teams[0]), GCOLL_OK);
    free_team(teams[1]);
}

static void check_named(void)
{
    gcoll_team *team = make_team((gcoll_config){.device = GCOLL_CUDA_DEVICE(0)});
    cr_assert_eq(gcoll_enqueue(team, &(gcoll_args){0}), GCOLL_ERR_UNSUPPORTED);
    cr_assert_not_null(strstr(gcoll_team_error(team), "share a GPU"));
    check_every_algorithm(team, 1, 1, true);

    team = make_team((gcoll_config){.device = GCOLL_CUDA_DEVICE(0), .fused = GCOLL_FUSED_ALWAYS});
    check_fused(team);
    check_fused_lends(team);
    check_freeing_makes_room(team);
    check_calls_during_an_allocation(team);
    free_team(team);
}

static void check_a_gpu_each(bool peer_access)
{
    int devices = 0;
    CUcontext left;
    CU(cuDeviceGetCount(&devices));
    if (devices < size || !(peer_access || standin())) {
        cr_log_warn("[SKIP] a GPU for each rank, %s peer access", peer_access ? "with" : "without");
        return;
    }
    if (standin())
        standin()->no_peer_access = !peer_access;
    use_device(rank);
    gcoll_team *team = make_team((gcoll_config){.device = GCOLL_CUDA_DEVICE(rank)});
    cr_assert_eq(gcoll_enqueue(team, &(gcoll_args){0}),
                 peer_access ? GCOLL_OK : GCOLL_ERR_UNSUPPORTED);
    if (peer_access)
        check_fused(team);
    free_team(team);
    check_every_algorithm(make_team((gcoll_config){0}), 1, 1, peer_access);
    CU(cuCtxPopCurrent(&left));
}

static void count_warning(gcoll_log_level level, const char *sentence, void *count)
{
    (void)level;
    *(int *)count += strstr(sentence, "stays until this process ends") != NULL;
}

/* Rank 0 destroys two teams before its peers do. It keeps what a living one has mapped, and frees
 * what only the dead have. */
static void check_leaving(void)
{
    static gcoll_team *teams[2];
    static int warnings;
    int processes[MOST_RANKS] = {0};
    for (int i = 0; i < 2; i++)
        teams[i] = make_team((gcoll_config){
            .device = GCOLL_CUDA_DEVICE(0), .log = count_warning, .context = &warnings});
    const size_t both = standin() ? standin()->device_bytes : 0;
    if (!rank) {
        cr_assert_eq(gcoll_team_destroy(teams[0]), GCOLL_OK);
        cr_assert(!standin() || standin()->device_bytes == both);
    }
    team_ok(world, gcoll_allgather(world, &(int){getpid()}, processes, 1, GCOLL_I32), "allgather");
    if (rank)
        return;
    for (int r = 1; r < size; r++)
        while (!kill(processes[r], 0))
            usleep(1000);
    cr_assert_eq(gcoll_team_destroy(teams[1]), GCOLL_OK);
    cr_assert(!standin() || (standin()->device_bytes == both / 2 && !standin()->refusals));
    cr_assert_eq(warnings, 1);
}

Test(processes, everything, .timeout = 500)
{
    if (standin())
        standin()->devices = 4;
    world = make_team((gcoll_config){0});
    rank = gcoll_team_rank(world);
    size = gcoll_team_size(world);
    cr_assert(size > 1 && size <= 4);
    check_a_rank_without_a_gpu();

    check_every_algorithm(make_staging_team(512), 1, KINDS + 1,
                          false); /* Each kind, then a mixture. */
    check_every_algorithm(make_staging_team(0), 100, 1,
                          false); /* Messages large enough to be lent. */
    check_every_algorithm(make_team((gcoll_config){.slice_bytes = 512}), 1, KINDS + 1, true);

    gcoll_team *team = make_team((gcoll_config){0});
    for (origin way = PLAIN; way <= ALLOCATED; way++)
        check_reuse(team, way, 1000, GCOLL_MEMORY_DETECT);
    free_team(team);

    check_named();
    check_a_registration_timing_out();
    check_a_registration_failing_on_one_rank();
    check_one_thread_for_two_ranks_in_each_process();
    check_a_gpu_each(true);
    check_a_gpu_each(false);
    check_leaving();
}
