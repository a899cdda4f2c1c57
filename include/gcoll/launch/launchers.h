/* The launchers, their variables, and which of them started this process. */
#ifndef GCOLL_LAUNCH_LAUNCHERS_H
#define GCOLL_LAUNCH_LAUNCHERS_H

#include <unistd.h>

#include "../os/ancestors.h"
#include "variables.h"

enum {
    GCOLL_BY_GCOLL_, /* gcoll-run, or by hand. */
    GCOLL_BY_OPENMPI_,
    GCOLL_BY_MPICH_,
    GCOLL_BY_SLURM_,
    GCOLL_BY_TORCHRUN_,
    GCOLL_BY_NONE_
};

/* But for the first two, these are names of variables, or null. */
typedef struct gcoll_launcher_ {
    const char *name, *program;
    const char *rank, *size;
    const char *job, *job_too; /* Together they tell its jobs apart. */
    const char *local_rank, *local_size, *nodes;
    const char *host; /* Rank 0's. */
} gcoll_launcher_;

static inline const gcoll_launcher_ *gcoll_launcher_at_(int by)
{
    static const gcoll_launcher_ launchers[] = {
        {"gcoll", "gcoll-run", "GCOLL_RANK", "GCOLL_SIZE", "GCOLL_JOB", NULL, NULL, NULL, NULL,
         NULL},
        /* Before version 5 a namespace has only 16 bits that vary, and the other is random. */
        {"openmpi", "mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE",
         "OMPI_MCA_orte_precondition_transports", "OMPI_COMM_WORLD_LOCAL_RANK",
         "OMPI_COMM_WORLD_LOCAL_SIZE", NULL, NULL},
        {"mpich", "mpiexec", "PMI_RANK", "PMI_SIZE", NULL, NULL, "MPI_LOCALRANKID",
         "MPI_LOCALNRANKS", NULL, NULL},
        {"slurm", "srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID",
         "SLURM_LOCALID", NULL, "SLURM_STEP_NUM_NODES", "SLURM_STEP_NODELIST"},
        {"torchrun", "torchrun", "RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID", "MASTER_PORT",
         "LOCAL_RANK", "LOCAL_WORLD_SIZE", NULL, "MASTER_ADDR"},
        {"none", "none", NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL}};
    return &launchers[by];
}

/* A batch script has SLURM_PROCID but no step, and salloc's shell has a step whose number is out of
 * range. Neither is one of several tasks. */
static inline bool gcoll_in_slurm_step_(void)
{
    return getenv("SLURM_STEP_NUM_TASKS") &&
           (!getenv("SLURM_STEP_ID") || gcoll_peek_number_("SLURM_STEP_ID") >= 0);
}

/* sbatch passes on the variables of a step in which it is run, so only the daemon tells. */
static inline bool gcoll_in_batch_script_(void)
{
    char title[40];
    snprintf(title, sizeof title, "slurmstepd: [%d.batch]", gcoll_peek_number_("SLURM_JOB_ID"));
    return gcoll_descends_from_(getppid(), title);
}

static inline bool gcoll_launcher_shows_(int by)
{
    const gcoll_launcher_ *l = gcoll_launcher_at_(by);
    switch (by) {
    case GCOLL_BY_SLURM_:
        return gcoll_in_slurm_step_() && !gcoll_in_batch_script_();
    case GCOLL_BY_MPICH_: /* srun --mpi=pmi2 sets PMI_RANK too. */
        return getenv(l->local_size) || (getenv(l->size) && !gcoll_in_slurm_step_());
    case GCOLL_BY_TORCHRUN_: /* Scripts use either name for ends of their own. */
        return getenv(l->rank) && getenv(l->size);
    default:
        return getenv(l->rank) || getenv(l->size);
    }
}

/* Whether an ancestor had a launcher's variables as they are here, and so only passed them on. */
static inline bool gcoll_passed_on_(long pid, const gcoll_launcher_ *l)
{
    const char *const names[] = {l->rank, l->size, l->job, l->job_too};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = names[i] ? getenv(names[i]) : NULL;
        if (value && !gcoll_began_with_(pid, names[i], value))
            return false;
    }
    return true;
}

/* Those of a set of launchers, which has a bit for each, whose variables an ancestor brought in.
 * An MPI's daemon is also known by its name. It may give a rank the very values that it has from an
 * outer mpiexec, or the batch script's Slurm variables in place of its own. */
static inline unsigned gcoll_brought_by_(const gcoll_ancestor_ *ancestor, unsigned set)
{
    const char *name = ancestor->name;
    unsigned brought = 0, daemon = 0;
    if (!strcmp(name, "hydra_pmi_proxy"))
        daemon = set & 1u << GCOLL_BY_MPICH_;
    if (!strcmp(name, "orted") || !strcmp(name, "prted"))
        daemon = set & 1u << GCOLL_BY_OPENMPI_;
    for (int by = 0; by < GCOLL_BY_NONE_; by++)
        if (set >> by & 1 && !gcoll_passed_on_(ancestor->pid, gcoll_launcher_at_(by)))
            brought |= 1u << by;
    return daemon ? (brought | daemon) & ~(1u << GCOLL_BY_SLURM_) : brought;
}

/* Climbs past wrappers to the nearest ancestor that brought in any of a set, and gives those. */
static inline unsigned gcoll_innermost_(unsigned set, gcoll_ancestor_ *ancestor)
{
    for (long pid = getppid();; pid = ancestor->parent) {
        *ancestor = gcoll_read_ancestor_(pid);
        const unsigned brought = gcoll_brought_by_(ancestor, set);
        if (brought || !ancestor->parent)
            return brought ? brought : set;
    }
}

/* The launcher that GCOLL_LAUNCHER names, or else all whose variables show. */
static inline gcoll_status gcoll_launcher_set_(gcoll_error_ *error, unsigned *set)
{
    char word[GCOLL_VALUE_BYTES_];
    *set = 0;
    if (!gcoll_read_text_("GCOLL_LAUNCHER", word)) {
        for (int by = 0; by < GCOLL_BY_NONE_; by++)
            *set |= gcoll_launcher_shows_(by) ? 1u << by : 0;
        return GCOLL_OK;
    }
    for (char *c = word; *c; c++)
        *c = (char)(*c >= 'A' && *c <= 'Z' ? *c - 'A' + 'a' : *c);
    for (int by = 0; by <= GCOLL_BY_NONE_; by++) {
        const gcoll_launcher_ *l = gcoll_launcher_at_(by);
        if (!strcmp(word, l->name) || !strcmp(word, l->program)) {
            *set = by == GCOLL_BY_NONE_ ? 0 : 1u << by;
            return GCOLL_OK;
        }
    }
    return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                       "GCOLL_LAUNCHER must be gcoll, openmpi, mpich, slurm, torchrun or none, and "
                       "is '%.40s'",
                       word);
}

/* Whether RANK and WORLD_SIZE only repeat another launcher's, as programs for PyTorch have them. */
static inline bool gcoll_copied_for_torch_(const gcoll_launcher_ *from)
{
    const gcoll_launcher_ *torch = gcoll_launcher_at_(GCOLL_BY_TORCHRUN_);
    return !getenv(torch->job) &&
           gcoll_peek_number_(torch->rank) == gcoll_peek_number_(from->rank) &&
           gcoll_peek_number_(torch->size) == gcoll_peek_number_(from->size);
}

/* Finds the launcher of this process and, unless there is none, the launcher's process. */
static inline gcoll_status gcoll_find_launcher_(gcoll_error_ *error, int *by,
                                                gcoll_ancestor_ *process)
{
    unsigned set;
    *by = GCOLL_BY_NONE_;
    GCOLL_TRY_(gcoll_launcher_set_(error, &set));
    if (!set)
        return GCOLL_OK;
    set = gcoll_innermost_(set, process);
    *by = __builtin_ctz(set);
    const unsigned others = set & (set - 1);
    const gcoll_launcher_ *a = gcoll_launcher_at_(*by);
    if (!others || (others == 1u << GCOLL_BY_TORCHRUN_ && gcoll_copied_for_torch_(a)))
        return GCOLL_OK;
    const gcoll_launcher_ *b = gcoll_launcher_at_(__builtin_ctz(others));
    return GCOLL_FAIL_(error, GCOLL_ERR_ARGUMENT,
                       "both %s and %s are set, and nothing shows which launcher is the innermost; "
                       "set GCOLL_LAUNCHER to %s, %s or none",
                       a->size, b->size, a->name, b->name);
}

#endif
