/* Makes a communicator's team at its first use, and destroys it with the communicator. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#include <gcoll/join.h>

#include "datatypes.h"
#include "members.h"

enum {
    SEATS = 64,    /* The most teams at once, since each holds memory and descriptors. */
    PATIENCE = 64, /* Idle polls between two turns for MPI: more than a short call takes. */
    STREAK = 256,  /* Calls between two, for a rank that never has to wait. */
    UNUSED_TAG = 32767
};

/* A search of `owners` is quicker than asking MPI for an attribute. */
static _Atomic(MPI_Comm) owners[SEATS];
static atomic_bool taken[SEATS];
static member members[SEATS];

static member loner;
static atomic_flag loner_is_lent = ATOMIC_FLAG_INIT;

/* The communicators that this thread is freeing. Their attributes' callbacks may free others. */
typedef struct farewell {
    MPI_Comm comm;
    const struct farewell *outer;
} farewell;
static _Thread_local const farewell *farewells;

static pthread_once_t prepared = PTHREAD_ONCE_INIT;
static gcoll_config settings = {.timeout = GCOLL_NO_TIMEOUT};
static bool settings_are_good, finalizing;
static MPI_Comm aside;
static int key; /* Of an attribute on each communicator that has been met: its member, or null. */

/* A peer may wait for a message that only this rank's MPI can move. A probe that matches nothing
 * makes progress, and programs hardly leave messages to themselves with this tag. */
static void give_mpi_a_turn(const member *m)
{
    int found;
    if (m->size > 1)
        PMPI_Iprobe(m->rank, UNUSED_TAG, m->comm, &found, MPI_STATUS_IGNORE);
}

static void idle(void *context)
{
    member *m = context;
    if (++m->idle_polls % PATIENCE)
        return;
    give_mpi_a_turn(m);
    sched_yield();
}

static gcoll_status allgather(void *context, const void *mine, void *all, size_t bytes)
{
    const member *m = context;
    if (m->size == 1) {
        memcpy(all, mine, bytes);
        return GCOLL_OK;
    }
    return PMPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, m->comm)
               ? GCOLL_ERR_SYSTEM
               : GCOLL_OK;
}

void member_begin(member *m)
{
    m->idle_polls = 0;
    if (++m->calls % STREAK == 0)
        give_mpi_a_turn(m);
}

gcoll_status member_copy(const member *m, const void *from, void *to, size_t bytes)
{
    return gcoll_allgather(m->alone, from, to, bytes, GCOLL_U8);
}

void member_abort(const member *m)
{
    gcoll_team_abort(m->team);
    while (gcoll_team_progress(m->team) == GCOLL_OK)
        ;
}

int error_of(const gcoll_team *team, gcoll_status status)
{
    if (status == GCOLL_OK)
        return MPI_SUCCESS;
    fprintf(stderr, "gcoll-mpi: %s\n", gcoll_team_error(team));
    return status == GCOLL_ERR_MEMORY     ? MPI_ERR_NO_MEM
           : status == GCOLL_ERR_ARGUMENT ? MPI_ERR_ARG
           : status == GCOLL_ERR_MISMATCH ? MPI_ERR_TRUNCATE
                                          : MPI_ERR_OTHER;
}

gcoll_status member_probe(const member *m, void *byte, gcoll_memory memory)
{
    const gcoll_args args = {.collective = GCOLL_BCAST, .out = byte, .count = 1, .memory = memory};
    return gcoll_run(m->alone, &args);
}

/* If it fails, gcoll's log says why. */
static bool join(member *m)
{
    const gcoll_bootstrap bootstrap = {sizeof bootstrap, m->rank, m->size, allgather, m};
    gcoll_config config = settings;
    char byte = 0;
    config.idle = idle;
    config.context = m;
    if (gcoll_world_join(&bootstrap, &config, &m->team) != GCOLL_OK ||
        gcoll_team_subset(m->team, 1, &m->rank, 1, &m->alone) != GCOLL_OK)
        return false;
    m->has_driver = member_probe(m, &byte, GCOLL_MEMORY_CUDA) != GCOLL_ERR_UNSUPPORTED;
    m->lists = calloc(4 * (size_t)m->size, sizeof *m->lists);
    return m->lists != NULL;
}

static void leave(member *m)
{
    m->size = 0; /* Its communicator may be half freed, and takes no probe. */
    gcoll_team_destroy(m->alone);
    gcoll_team_destroy(m->team);
    free(m->lists);
    *m = (member){0};
}

static void vacate(ptrdiff_t seat)
{
    atomic_store(&owners[seat], MPI_COMM_NULL);
    leave(&members[seat]);
    atomic_store(&taken[seat], false);
}

static int on_free(MPI_Comm comm, int keyval, void *attribute, void *extra)
{
    (void)comm, (void)keyval, (void)extra;
    if (attribute)
        vacate((member *)attribute - members);
    return MPI_SUCCESS;
}

/* This makes the layer's only communicator: later, Open MPI could hold it back behind one that the
 * program is making. A split, unlike a duplicate, runs no attribute callbacks. */
static void prepare(void)
{
    PMPI_Comm_split(MPI_COMM_SELF, 0, 0, &aside);
    PMPI_Comm_set_errhandler(aside, MPI_ERRORS_RETURN);
    datatypes_prepare();
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key, NULL);
    settings_are_good = gcoll_config_read(&settings) == GCOLL_OK;
}

void members_prepare(void)
{
    pthread_once(&prepared, prepare);
}

static bool all_agree(MPI_Comm comm, bool mine)
{
    int all = mine;
    return PMPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_LAND, comm) == MPI_SUCCESS && all &&
           mine;
}

/* All ranks get a member, or none does. */
static member *admit(MPI_Comm comm)
{
    int seat = 0;
    while (seat < SEATS && atomic_exchange(&taken[seat], true))
        seat++;
    if (seat == SEATS) {
        all_agree(comm, false);
        return NULL;
    }
    member *m = &members[seat];
    *m = (member){.comm = comm, .aside = aside, .tag = seat};
    PMPI_Comm_rank(comm, &m->rank);
    PMPI_Comm_size(comm, &m->size);
    if (!all_agree(comm, settings_are_good) || !all_agree(comm, join(m))) {
        vacate(seat);
        return NULL;
    }
    atomic_store(&owners[seat], comm);
    return m;
}

__attribute__((noinline)) static member *meet(MPI_Comm comm)
{
    member *m = NULL;
    int met = 0, inter = 0;
    for (const farewell *f = farewells; f; f = f->outer)
        if (f->comm == comm)
            return NULL;
    if (finalizing)
        return NULL;
    members_prepare();
    if (PMPI_Comm_get_attr(comm, key, &m, &met) != MPI_SUCCESS || met)
        return m;
    PMPI_Comm_test_inter(comm, &inter);
    m = inter ? NULL : admit(comm);
    PMPI_Comm_set_attr(comm, key, m);
    return m;
}

static member *seated(MPI_Comm comm)
{
    for (int seat = 0; seat < SEATS; seat++)
        if (atomic_load_explicit(&owners[seat], memory_order_acquire) == comm)
            return &members[seat];
    return NULL;
}

/* Either of these marks an empty seat. */
static bool is_null(MPI_Comm comm)
{
    return !comm || comm == MPI_COMM_NULL;
}

member *member_of(MPI_Comm comm)
{
    if (is_null(comm))
        return NULL;
    member *m = seated(comm);
    return m ? m : meet(comm);
}

member *member_borrow(void)
{
    static bool tried;
    while (atomic_flag_test_and_set_explicit(&loner_is_lent, memory_order_acquire))
        sched_yield();
    if (!tried && !finalizing) {
        tried = true;
        members_prepare();
        loner = (member){.size = 1};
        if (settings_are_good && !join(&loner))
            leave(&loner);
    }
    if (loner.team)
        return &loner;
    member_give_back();
    return NULL;
}

void member_give_back(void)
{
    atomic_flag_clear_explicit(&loner_is_lent, memory_order_release);
}

int members_free(MPI_Comm *comm, int (*release)(MPI_Comm *comm))
{
    if (!comm || is_null(*comm) || *comm == MPI_COMM_WORLD || *comm == MPI_COMM_SELF)
        return release(comm);
    const farewell f = {*comm, farewells};
    if (seated(*comm))
        PMPI_Comm_delete_attr(*comm, key);
    farewells = &f;
    const int error = release(comm);
    farewells = f.outer;
    return error;
}

void members_finalize(void)
{
    finalizing = true;
    leave(&loner);
    for (int seat = 0; seat < SEATS; seat++)
        if (!is_null(owners[seat]))
            PMPI_Comm_delete_attr(owners[seat], key);
}
