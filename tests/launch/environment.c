/* What a rank makes of its variables. launchers.sh has the cases that need ancestors. */
#include <sys/prctl.h>

#include <gcoll/launch/environment.h>

#include "settings.h"

TestSuite(environment, .timeout = 120);

#define HAND "GCOLL_RANK=1;GCOLL_SIZE=4;"
#define OPENMPI "OMPI_COMM_WORLD_RANK=1;OMPI_COMM_WORLD_SIZE=4;"
#define MPICH "PMI_RANK=1;PMI_SIZE=4;"
#define BATCH "SLURM_JOB_ID=7;SLURM_PROCID=0;SLURM_NTASKS=8;SLURM_JOB_NODELIST=n[1-2];"
#define SRUN BATCH "SLURM_PROCID=1;SLURM_STEP_ID=0;SLURM_STEP_NUM_TASKS=4;"
#define SRUN_ON(nodes) SRUN "SLURM_STEP_NUM_NODES=" #nodes ";SLURM_STEP_NODELIST="
#define TORCHRUN "RANK=1;WORLD_SIZE=4;MASTER_ADDR=head;MASTER_PORT=29500;"

static gcoll_error_ error;

static gcoll_status read_launch(const char *variables, gcoll_launch_ *launch)
{
    clearenv();
    set_variables("%s", variables);
    return gcoll_read_launch_(launch, &error);
}

static gcoll_launch_ launch_of(const char *variables)
{
    gcoll_launch_ launch;
    cr_assert_eq(read_launch(variables, &launch), GCOLL_OK, "%s: %s", variables, error.text);
    return launch;
}

Test(environment, without_a_launcher_a_process_is_alone)
{
    static const char *const cases[] = {"",
                                        BATCH,
                                        BATCH "WORLD_SIZE=8",
                                        "RANK=3",
                                        SRUN "SLURM_STEP_ID=4294967290",
                                        SRUN "SLURM_STEP_ID=-6",
                                        HAND OPENMPI "GCOLL_LAUNCHER=none"};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const gcoll_launch_ launch = launch_of(cases[i]);
        cr_expect(launch.rank == 0 && launch.size == 1 && !launch.ports, "%s", cases[i]);
    }
}

Test(environment, the_local_rank_is_the_launchers_or_else_the_rank)
{
    static const char *const cases[] = {BATCH "LOCAL_RANK=3",
                                        HAND "LOCAL_RANK=3",
                                        OPENMPI "OMPI_COMM_WORLD_LOCAL_RANK=2",
                                        MPICH "MPI_LOCALRANKID=3",
                                        SRUN_ON(1) "n1;SLURM_LOCALID=4",
                                        TORCHRUN "LOCAL_RANK=5"};
    for (int i = 0; i < 6; i++) {
        launch_of(cases[i]);
        cr_expect_eq(gcoll_local_rank(), i, "%s", cases[i]);
    }
}

Test(environment, each_launcher_gives_a_rank_a_size_and_a_root)
{
    static const struct {
        const char *variables, *host; /* None on one node. */
        int port;                     /* 0 if it is derived. */
    } cases[] = {{HAND, "", 0},
                 {"GCOLL_RANK= 01 ;GCOLL_SIZE=4\r\n;GCOLL_ROOT= ;GCOLL_LAUNCHER=", "", 0},
                 {HAND "GCOLL_ROOT=node-1.example:1", "node-1.example", 1},
                 {HAND "GCOLL_ROOT= 10.0.0.1:65535\n", "10.0.0.1", 65535},
                 {HAND "GCOLL_ROOT=[fe80::1%eth0]:5000", "fe80::1%eth0", 5000},
                 {HAND "GCOLL_ROOT=tcp://head:5000", "head", 5000},
                 {OPENMPI "OMPI_COMM_WORLD_LOCAL_SIZE=4", "", 0},
                 {OPENMPI "OMPI_COMM_WORLD_LOCAL_SIZE=2;GCOLL_ROOT=a:9", "a", 9},
                 {BATCH OPENMPI, "", 0},
                 {BATCH MPICH "MPI_LOCALNRANKS=4", "", 0},
                 {SRUN_ON(1) "n1", "", 0},
                 {SRUN_ON(1) "n1;PMI_RANK=1;PMI_SIZE=4", "", 0},
                 {SRUN_ON(2) "b,a", "b", 0},
                 {SRUN_ON(3) "gpu-[007-008,011]", "gpu-007", 0},
                 {SRUN_ON(4) "r[2,5]n[10-11]-ib,x[1-2]", "r2n10-ib", 0},
                 {SRUN_ON(2) "n[1", "n1", 0},
                 {SRUN_ON(2) "b,a;GCOLL_ROOT=c:9", "c", 9},
                 {TORCHRUN "LOCAL_WORLD_SIZE=4", "", 0},
                 {TORCHRUN "LOCAL_WORLD_SIZE=2", "head", 0},
                 {TORCHRUN "MASTER_ADDR=[fd00::1]", "fd00::1", 0},
                 {TORCHRUN "GCOLL_ROOT=c:9", "c", 9},
                 {SRUN_ON(2) "b,a;" TORCHRUN, "b", 0},
                 {"RANK=0;WORLD_SIZE=9;" OPENMPI "GCOLL_LAUNCHER=OpenMPI ", "", 0},
                 {"RANK=0;WORLD_SIZE=9;" SRUN "GCOLL_LAUNCHER=srun", "", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const gcoll_launch_ l = launch_of(cases[i].variables);
        const int ports = cases[i].port ? 1 : *cases[i].host ? GCOLL_PORTS_ : 0;
        cr_expect(l.rank == 1 && l.size == 4 && !strcmp(l.host, cases[i].host) &&
                      l.ports == ports && (ports != 1 || l.port == cases[i].port),
                  "%s: %d of %d at %s:%d", cases[i].variables, l.rank, l.size, l.host, l.port);
    }
}

Test(environment, a_bad_launch_is_explained)
{
    static const struct {
        const char *variables, *sentence;
    } cases[] = {{"GCOLL_RANK=2;GCOLL_SIZE=2", "GCOLL_RANK must be a whole number from 0 to 1"},
                 {"GCOLL_RANK=0;GCOLL_SIZE=two", "GCOLL_SIZE"},
                 {"GCOLL_RANK=0;GCOLL_SIZE=4294967298", "GCOLL_SIZE"},
                 {"GCOLL_RANK=;GCOLL_SIZE=2", "GCOLL_RANK"},
                 {"GCOLL_RANK=0", "GCOLL_SIZE"},
                 {"PMI_SIZE=4", "PMI_RANK"},
                 {"PMI_ID=0;MPI_LOCALNRANKS=2", "PMI_SIZE"},
                 {HAND "GCOLL_ROOT=head", "GCOLL_ROOT must be host:port"},
                 {HAND "GCOLL_ROOT=head:", "GCOLL_ROOT must be"},
                 {HAND "GCOLL_ROOT=:5000", "GCOLL_ROOT must be"},
                 {HAND "GCOLL_ROOT=head:0", "GCOLL_ROOT must be"},
                 {HAND "GCOLL_ROOT=head:65536", "GCOLL_ROOT must be"},
                 {HAND "GCOLL_ROOT=fd00::1:5000", "[IPv6 address]:port"},
                 {HAND "GCOLL_ROOT=[::1]", "GCOLL_ROOT must be"},
                 {TORCHRUN "GCOLL_ROOT=head:29500", "other than MASTER_PORT"},
                 {HAND "GCOLL_LAUNCHER=pbs", "GCOLL_LAUNCHER must be"},
                 {HAND "GCOLL_LAUNCHER=mpich", "PMI_SIZE"},
                 {SRUN TORCHRUN "RANK=0", "slurm, torchrun or none"},
                 {SRUN TORCHRUN "WORLD_SIZE=8", "slurm, torchrun or none"},
                 {SRUN TORCHRUN "TORCHELASTIC_RUN_ID=a", "slurm, torchrun or none"},
                 {SRUN OPENMPI, "set GCOLL_LAUNCHER to openmpi, slurm or none"}};
    gcoll_launch_ launch;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        cr_assert_eq(read_launch(cases[i].variables, &launch), GCOLL_ERR_ARGUMENT, "%s",
                     cases[i].variables);
        assert_says(error.text, cases[i].sentence);
    }
    cr_assert_eq(read_launch(OPENMPI "OMPI_COMM_WORLD_LOCAL_SIZE=3", &launch),
                 GCOLL_ERR_UNSUPPORTED);
    assert_says(error.text, "GCOLL_ROOT");
    assert_says(error.text, "callback");
}

Test(environment, jobs_have_tokens_of_their_own)
{
    static const char *const jobs[] = {
        HAND,
        HAND "GCOLL_JOB=a",
        HAND "GCOLL_JOB=b",
        OPENMPI "PMIX_NAMESPACE=1",
        OPENMPI "PMIX_NAMESPACE=2",
        OPENMPI "PMIX_NAMESPACE=2;GCOLL_JOB=a",
        OPENMPI "PMIX_NAMESPACE=2;OMPI_MCA_orte_precondition_transports=1-2",
        SRUN,
        SRUN "SLURM_STEP_ID=1",
        SRUN "SLURM_JOB_ID=8",
        TORCHRUN "LOCAL_WORLD_SIZE=4;TORCHELASTIC_RUN_ID=a;TORCHELASTIC_RESTART_COUNT=0",
        TORCHRUN "LOCAL_WORLD_SIZE=4;TORCHELASTIC_RUN_ID=a;TORCHELASTIC_RESTART_COUNT=1",
        TORCHRUN "TORCHELASTIC_RUN_ID=a",
        TORCHRUN "TORCHELASTIC_RUN_ID=b",
        TORCHRUN "TORCHELASTIC_RUN_ID=b;MASTER_PORT=29501"};
    for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++)
        for (size_t j = 0; j <= i; j++)
            cr_expect_eq(launch_of(jobs[i]).token == launch_of(jobs[j]).token, i == j, "%s, %s",
                         jobs[i], jobs[j]);
    cr_expect(launch_of(TORCHRUN "LOCAL_WORLD_SIZE=4;TORCHELASTIC_RUN_ID=none").by_process);
}

Test(environment, the_ports_of_a_job_never_include_master_port)
{
    int moved = 0;
    clearenv();
    for (int i = 0; i < 3 * GCOLL_PORT_RANGE_; i++) {
        gcoll_launch_ l = {.token = (uint64_t)i / 3};
        const int taken = GCOLL_LEAST_PORT_ + i / 3 + (int[]){0, 3, GCOLL_PORTS_ - 1}[i % 3];
        char text[16];
        snprintf(text, sizeof text, "%d", taken);
        setenv("MASTER_ADDR", "head", 0);
        setenv("MASTER_PORT", text, 1);
        moved += gcoll_derive_root_(GCOLL_BY_TORCHRUN_, &l, &error) == GCOLL_OK &&
                 (taken < l.port || taken >= l.port + l.ports) && l.port + l.ports < 29400;
    }
    cr_assert_eq(moved, 3 * GCOLL_PORT_RANGE_);
}

Test(environment, a_process_is_known_by_its_start_time_whatever_its_name)
{
    const gcoll_ancestor_ before = gcoll_read_ancestor_(getpid());
    prctl(PR_SET_NAME, "a) 1 (\n2");
    const gcoll_ancestor_ after = gcoll_read_ancestor_(getpid());
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    cr_assert_str_eq(after.name, "a) 1 (\n2");
    cr_assert(after.parent == getppid() && after.started == before.started);
    cr_assert_lt(labs(now.tv_sec - (long)after.started / sysconf(_SC_CLK_TCK)), 120);

    gcoll_ancestor_ heir = after;
    gcoll_launch_ first = {0}, second = {0};
    heir.started++;
    gcoll_narrow_token_(GCOLL_BY_MPICH_, &after, &first);
    gcoll_narrow_token_(GCOLL_BY_MPICH_, &heir, &second);
    cr_assert_neq(first.token, second.token);
}
