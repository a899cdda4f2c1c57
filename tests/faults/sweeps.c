/* Each allocation and system call fails in turn, in the life of a world or of a team on streams.
 * That is a sample of them, unless FAULTS_ALL is set. */
#include <gcoll/world.h>

#include "job.h"
#include "launch/settings.h"
#include "support/namespace.h"
#include "support/sockets.h"

/* With the transports named, no failure sends a world on to the network. */
static void set_up(void)
{
    job_stride = getenv("FAULTS_ALL") ? 1 : STRIDE;
    clearenv();
    set_variables("GCOLL_JOB=test-%d;GCOLL_SIZE=%d;GCOLL_TRANSPORTS=shm", getpid(), JOB_RANKS);
}

TestSuite(faults, .init = set_up, .timeout = 300);

static gcoll_status create_world(int rank, const gcoll_config *config, gcoll_team **team)
{
    set_variables("GCOLL_RANK=%d", rank);
    return gcoll_world_create(config, team);
}

Test(faults, in_a_world_that_meets_at_a_unix_socket)
{
    job_sweep(&(job){.create = create_world,
                     .uses = USE_LARGE | USE_SLEEP | USE_SHRINK,
                     .needed = CALL_BIT(process_vm_readv) | CALL_BIT(ppoll) | CALL_BIT(sendmsg) |
                               CALL_BIT(connect) | CALL_BIT(recv) | CALL_BIT(mmap)});
}

static const char *const files[] = {"p-0", "p-1", "p-2", "settings"};

static void remove_profiles(void)
{
    for (int r = 0; r < JOB_RANKS; r++)
        remove(files[r]);
}

/* Only the settings file asks for it, so this shows that the file was read too. */
static bool has_whole_profile(int rank)
{
    static char text[1 << 16];
    FILE *file = fopen(files[rank], "r");
    const size_t length = file ? fread(text, 1, sizeof text - 1, file) : 0;
    return file && !fclose(file) && strstr(text, "\"complete\":true") &&
           !strcmp(text + length - 4, "\n]}\n");
}

Test(faults, in_a_world_with_a_port_a_settings_file_and_a_profile)
{
    char folder[] = "/tmp/gcoll-faults-XXXXXX";
    cr_assert(mkdtemp(folder) && !chdir(folder));
    FILE *file = fopen("settings", "w");
    cr_assert_not_null(file);
    fputs("GCOLL_PROFILE_MODE=log,accum\nGCOLL_PROFILE_FILE=p-%r\nGCOLL_PROFILE_BYTES=4k\n", file);
    fclose(file);
    const int held = gcoll_tcp_socket_(AF_INET); /* So that nobody else is given the port. */
    set_variables("GCOLL_ROOT=127.0.0.1:%d;GCOLL_CONFIG_FILE=settings;GCOLL_TRANSPORTS=cuda_ipc",
                  ntohs(bind_loopback(held, 0).sin_port));
    job_sweep(&(job){.prepare = remove_profiles,
                     .create = create_world,
                     .uses = USE_SMALL,
                     .left_well = has_whole_profile,
                     .refused = CALL_BIT(open),
                     .needed = CALL_BIT(getaddrinfo) | CALL_BIT(fputs) | CALL_BIT(shm_unlink),
                     .severs = true});
    remove_profiles();
    cr_assert(!remove("settings") && !remove(folder));
}

static link_set mesh[JOB_RANKS];

static void connect_mesh(void)
{
    for (int a = 0; a < JOB_RANKS; a++)
        for (int b = 0, pair[2]; b < a; b++) {
            cr_assert(!socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
            mesh[a][b] = pair[0];
            mesh[b][a] = pair[1];
        }
}

static void close_mesh(void)
{
    for (int r = 0; r < JOB_RANKS; r++)
        links_close(mesh[r]);
}

static gcoll_status create_on_streams(int rank, const gcoll_config *config, gcoll_team **team)
{
    const gcoll_streams streams = links_streams(mesh[rank], JOB_RANKS);
    gcoll_transport transport;
    for (int r = 0; r < JOB_RANKS; r++)
        if (r != rank)
            links_close(mesh[r]);
    const gcoll_status status = gcoll_stream_open(&streams, config, &transport);
    if (status == GCOLL_OK)
        return gcoll_team_create(&transport, rank, JOB_RANKS, config, team);
    links_close(mesh[rank]);
    return status;
}

Test(faults, in_a_team_on_streams)
{
    job_sweep(&(job){.prepare = connect_mesh,
                     .started = close_mesh,
                     .create = create_on_streams,
                     .uses = USE_LARGE | USE_SLEEP | USE_SPLIT,
                     .needed = CALL_BIT(epoll_ctl),
                     .spared = CALL_BIT(recv) | CALL_BIT(send) | CALL_BIT(close)});
}

/* Over shm, where it repairs its losses. */
static gcoll_status create_with_multicast(int rank, const gcoll_config *given, gcoll_team **team)
{
    gcoll_config config = *given;
    gcoll_hub_ hub;
    gcoll_transport transport;
    gcoll_datagrams udp = {0};
    const gcoll_bootstrap b = {sizeof b, rank, JOB_RANKS, gcoll_hub_allgather_, &hub};
    config.multicast_interface = "lo";
    config.tune = "bcast:@multicast";
    set_variables("GCOLL_RANK=%d", rank);
    gcoll_status status = gcoll_hub_init_(&hub, &config);
    status = status ? status : gcoll_shm_open(&b, &config, &transport);
    if (status == GCOLL_OK) {
        gcoll_udp_open(&config, &udp);
        status = gcoll_multicast_open(&b, &transport, &udp, &config, &transport);
        if (status && udp.close)
            udp.close(udp.context);
        if (status)
            transport.close(transport.context);
    }
    status = status ? status : gcoll_team_create(&transport, rank, JOB_RANKS, &config, team);
    gcoll_hub_close_(&hub);
    return status;
}

Test(faults, in_a_team_with_udp_multicast)
{
    isolate();
    job_sweep(&(job){.create = create_with_multicast,
                     .uses = USE_SLEEP,
                     .needed = CALL_BIT(writev) | CALL_BIT(epoll_ctl)});
}
