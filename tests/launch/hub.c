/* The hub between processes, over its Unix socket and over loopback TCP, among strangers. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <gcoll/launch/hub.h>

#include "settings.h"
#include "support/sockets.h"

static struct sockaddr_in root; /* Held, without listening, so that nobody else is given it. */

static int bind_root(void)
{
    const int held = gcoll_tcp_socket_(AF_INET);
    root = bind_loopback(held, root.sin_port);
    return held;
}

static void set_up(void)
{
    bind_root();
    clearenv();
    set_variables("GCOLL_JOB=test-%d;GCOLL_ROOT=127.0.0.1:%d", getpid(), ntohs(root.sin_port));
}

TestSuite(hub, .init = set_up, .timeout = 120);

/* A process, and how it should fare. Zero is the default. */
typedef struct part {
    int rank, size;
    const char *variables;
    int teams, rounds; /* 1 and 3. */
    size_t bytes;      /* 100. */
    double timeout;    /* 30. */
    uint64_t haste;    /* How much faster its clock runs. */
    rlim_t files;
    gcoll_status status;
    const char *sentence;
} part;

static uint64_t hasty_clock(void *context)
{
    return gcoll_now_() * ((const part *)context)->haste;
}

static unsigned char byte_at(const part *p, int round, size_t i)
{
    return (unsigned char)(i / p->bytes * 31 + i % p->bytes % 251 + (size_t)round);
}

static gcoll_status gather(gcoll_hub_ *hub, const part *p, int round)
{
    const size_t total = (size_t)p->size * p->bytes;
    unsigned char *all = calloc(total + p->bytes, 1), *mine = all + total;
    for (size_t i = 0; i < p->bytes; i++)
        mine[i] = byte_at(p, round, (size_t)p->rank * p->bytes + i);
    gcoll_status status = gcoll_hub_allgather_(hub, mine, all, p->bytes);
    for (size_t i = 0; i < total && status == GCOLL_OK; i++)
        if (all[i] != byte_at(p, round, i))
            status = GCOLL_ERR_DEVICE;
    free(all);
    return status;
}

static bool play(part p)
{
    const gcoll_config config = {.timeout = p.timeout != 0 ? p.timeout : 30,
                                 .clock = p.haste ? hasty_clock : NULL,
                                 .context = &p};
    gcoll_hub_ hub;
    gcoll_status status = GCOLL_OK;
    p.bytes = p.bytes ? p.bytes : 100;
    if (!getenv("MASTER_PORT"))
        set_variables("GCOLL_RANK=%d;GCOLL_SIZE=%d", p.rank, p.size);
    set_variables("%s", p.variables ? p.variables : "");
    if (p.files)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){p.files, p.files});
    for (int team = 0; status == GCOLL_OK && (!team || team < p.teams); team++) {
        status = gcoll_hub_init_(&hub, &config);
        for (int round = 0; status == GCOLL_OK && round < (p.rounds ? p.rounds : 3); round++)
            status = gather(&hub, &p, team + round);
        gcoll_hub_close_(&hub);
    }
    const bool good = status == p.status &&
                      (p.sentence ? !!strstr(hub.error.text, p.sentence) : !*hub.error.text);
    if (!good)
        fprintf(stderr, "rank %d: status %d: %s\n", p.rank, status, hub.error.text);
    return good;
}

static pid_t start(part p)
{
    const pid_t child = fork();
    cr_assert_geq(child, 0);
    if (!child) {
        alarm(60);
        _exit(!play(p));
    }
    return child;
}

static void finish(pid_t child)
{
    int how = -1;
    waitpid(child, &how, 0);
    cr_expect_eq(how, 0);
}

/* Reaps all that are left, none of which may have sat out the default timeout. */
static void finish_all(void)
{
    const uint64_t began = gcoll_now_();
    for (int how; wait(&how) > 0;)
        cr_expect_eq(how, 0);
    cr_expect_lt(gcoll_now_() - began, 25000000000);
}

static void run_job(part p)
{
    for (p.rank = p.size - 1; p.rank >= 0; p.rank--)
        start(p);
    finish_all();
}

static bool over_tcp_then_unix(int pass)
{
    if (pass == 1)
        unsetenv("GCOLL_ROOT");
    return pass < 2;
}

/* A blocking connection to rank 0, once it listens. */
static int knock(void)
{
    for (int tries = 0; tries < 5000; tries++, usleep(2000)) {
        const int link = socket(AF_INET, SOCK_STREAM, 0);
        setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){20, 0}, sizeof(struct timeval));
        if (!connect(link, (struct sockaddr *)&root, sizeof root))
            return link;
        close(link);
    }
    cr_assert_fail("rank 0 does not listen");
    return -1;
}

static gcoll_hello_ hello_of(int rank, int size)
{
    const uint64_t token = gcoll_job_token_(gcoll_launcher_at_(GCOLL_BY_GCOLL_));
    return (gcoll_hello_){.token = token, .magic = GCOLL_HUB_MAGIC_, .rank = rank, .size = size};
}

/* Greets rank 0 as a rank would, and with `stay` takes the seat. */
static int pose_as(int rank, int size, bool stay)
{
    const gcoll_hello_ hello = hello_of(rank, size);
    for (int tries = 0; tries < 100; tries++) {
        const int link = knock();
        uint64_t answer = 0;
        send(link, &hello, sizeof hello, MSG_NOSIGNAL);
        if (recv(link, &answer, sizeof answer, MSG_WAITALL) == sizeof answer) {
            send(link, &hello, stay ? sizeof hello : 0, MSG_NOSIGNAL);
            return link;
        }
        close(link);
    }
    cr_assert_fail("rank 0 does not answer");
    return -1;
}

Test(hub, gathers_little_and_much_for_team_after_team)
{
    for (int pass = 0; over_tcp_then_unix(pass); pass++) {
        run_job((part){.size = 1});
        run_job((part){.size = 3, .teams = 20, .rounds = 8, .bytes = 1});
        run_job((part){.size = 3, .rounds = 1, .bytes = 2 << 20});
        run_job((part){.size = 2 * GCOLL_LOBBY_, .rounds = 2, .bytes = 8});
    }
}

Test(hub, ranks_start_in_any_order)
{
    for (int i = 0; i < 9; i++, usleep(20000)) {
        start((part){.rank = (i + i / 3) % 3, .size = 3});
        if (i % 3 == 2)
            finish_all();
    }
}

Test(hub, the_root_is_a_name_or_an_ipv6_address)
{
    set_variables("GCOLL_ROOT=localhost:%d", ntohs(root.sin_port));
    run_job((part){.size = 2});
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    socklen_t bytes = sizeof six;
    const int held = gcoll_tcp_socket_(AF_INET6);
    if (bind(held, (struct sockaddr *)&six, bytes) ||
        getsockname(held, (struct sockaddr *)&six, &bytes))
        cr_skip_test("this machine has no IPv6 loopback");
    set_variables("GCOLL_ROOT=[::1]:%d", ntohs(six.sin6_port));
    run_job((part){.size = 2});
}

Test(hub, an_address_in_the_root_is_the_only_one_listened_on)
{
    start((part){.size = 2});
    close(knock());
    struct sockaddr_in other = root;
    other.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
    cr_expect(connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *)&other, sizeof other));
    start((part){.rank = 1, .size = 2});
    finish_all();
}

Test(hub, two_jobs_on_one_node_keep_apart)
{
    unsetenv("GCOLL_ROOT");
    unsetenv("GCOLL_JOB");
    for (int i = 0; i < 4; i++) {
        set_variables("GCOLL_JOB=test-%d-%d", getpid(), i % 2);
        start((part){.rank = i / 2, .size = 2, .teams = 5, .bytes = (size_t)(10 + i % 2)});
    }
    finish_all();
}

static void expect_no_answer(const void *data, size_t bytes)
{
    char answer;
    const int link = knock();
    send(link, data, bytes, MSG_NOSIGNAL);
    cr_expect_leq(recv(link, &answer, 1, 0), 0);
    close(link);
}

Test(hub, strangers_neither_join_nor_stall)
{
    static char garbage[5000];
    for (size_t i = 0; i < sizeof garbage; i++)
        garbage[i] = (char)(i * 37);
    for (rlim_t files = 0; files <= 60; files += 60) { /* Then they fill the descriptor table. */
        int silent[3 * GCOLL_LOBBY_];
        start((part){.size = 3, .files = files});
        for (int i = 0; i < 3 * GCOLL_LOBBY_; i++) {
            silent[i] = knock();
            send(silent[i], garbage, (size_t)(i % 2 * 5), MSG_NOSIGNAL);
        }
        gcoll_hello_ forged = hello_of(1, 3);
        forged.token++;
        expect_no_answer(&forged, sizeof forged);
        expect_no_answer(garbage, sizeof garbage);
        close(pose_as(1, 3, false));
        finish(start((part){.rank = 1,
                            .size = 3,
                            .variables = "GCOLL_JOB=other",
                            .timeout = 0.3,
                            .status = GCOLL_ERR_TIMEOUT,
                            .sentence = "not this job's rank 0"}));
        start((part){.rank = 1, .size = 3});
        start((part){.rank = 2, .size = 3});
        finish_all();
        for (int i = 0; i < 3 * GCOLL_LOBBY_; i++)
            close(silent[i]);
    }
}

Test(hub, a_strangers_server_is_not_taken_for_the_root)
{
    int server = bind_root(), links[3];
    cr_assert(!listen(server, 8) && !fcntl(server, F_SETFL, 0));
    finish(start((part){.size = 2, .status = GCOLL_ERR_SYSTEM, .sentence = "could not listen"}));
    start((part){.rank = 1, .size = 2, .haste = 10, .timeout = 300});
    for (int i = 0; i < 3; i++) { /* An echo, a banner, and silence. */
        gcoll_hello_ hello;
        links[i] = accept(server, NULL, NULL);
        if (recv(links[i], &hello, sizeof hello, MSG_WAITALL) == sizeof hello && i < 2)
            send(links[i], i ? (const void *)"220 ready to serve\r\n" : &hello, 20, MSG_NOSIGNAL);
        cr_expect_leq(recv(links[i], &hello, sizeof hello, 0), 0, "it took %d for rank 0", i);
    }
    shutdown(server, SHUT_RDWR); /* The rank has a copy, so closing would not do. */
    start((part){.size = 2});
    finish_all();
}

/* Until seteuid(0), sockets are nobody's. */
static void become_another_user(void)
{
    if (geteuid() || seteuid(65534))
        cr_skip_test("only root can act as another user");
}

Test(hub, on_one_node_another_user_is_neither_root_nor_rank)
{
    gcoll_hub_ hub;
    set_variables("GCOLL_ROOT=;GCOLL_RANK=0;GCOLL_SIZE=2");
    cr_assert_eq(gcoll_hub_init_(&hub, NULL), GCOLL_OK);
    const gcoll_socket_name_ name = gcoll_hub_name_(&hub);
    become_another_user();
    const int door = gcoll_listen_(gcoll_socket_(SOCK_STREAM), &name.address, name.bytes);
    cr_assert(!seteuid(0) && door >= 0);
    finish(start(
        (part){.rank = 1, .size = 2, .status = GCOLL_ERR_SYSTEM, .sentence = "another user"}));
    close(door);

    gcoll_hello_ hello = {.token = hub.launch.token, .magic = GCOLL_HUB_MAGIC_};
    start((part){.size = 2});
    become_another_user();
    const int link = socket(AF_UNIX, SOCK_STREAM, 0);
    while (connect(link, (const struct sockaddr *)&name.address, name.bytes))
        usleep(2000);
    cr_assert(!seteuid(0));
    send(link, &hello, sizeof hello, MSG_NOSIGNAL);
    cr_expect_leq(recv(link, &hello, sizeof hello, 0), 0);
    start((part){.rank = 1, .size = 2});
    finish_all();
}

Test(hub, a_length_from_the_wire_is_never_believed)
{
    const gcoll_frame_ huge = {GCOLL_OK, UINT64_MAX}, reason = {GCOLL_ERR_PEER, 1 << 20};
    start((part){.size = 2, .status = GCOLL_ERR_MISMATCH, .sentence = "rank 1 gave 1844"});
    send(pose_as(1, 2, true), &huge, sizeof huge, 0);
    finish_all();

    const int server = bind_root();
    cr_assert(!listen(server, 8) && !fcntl(server, F_SETFL, 0));
    for (int i = 0; i < 2; i++) {
        static char filler[1000] = "filler";
        const uint64_t answer = ~hello_of(1, 2).token;
        start((part){.rank = 1, .size = 2, .status = GCOLL_ERR_PEER, .sentence = "rank 0 left"});
        const int link = accept(server, NULL, NULL);
        send(link, &answer, sizeof answer, 0);
        send(link, i ? &reason : &huge, sizeof huge, MSG_NOSIGNAL);
        send(link, filler, sizeof filler, MSG_NOSIGNAL);
        finish_all();
    }
}

Test(hub, a_rank_twice_or_out_of_range_fails_the_job)
{
    static const int poses[][2] = {{1, 3}, {0, 3}, {-1, 3}, {3, 3}, {2, 4}};
    for (size_t i = 0; i < sizeof poses / sizeof *poses; i++) {
        start((part){.size = 3, .status = GCOLL_ERR_MISMATCH, .sentence = "started twice"});
        pose_as(1, 3, true);
        pose_as(poses[i][0], poses[i][1], true);
        finish_all();
    }
    start((part){.size = 2, .status = GCOLL_ERR_MISMATCH, .sentence = "rank 1 of 3"});
    start((part){.rank = 1, .size = 3, .status = GCOLL_ERR_MISMATCH, .sentence = "rank 1 of 3"});
    finish_all();
}

Test(hub, a_rank_that_leaves_is_named_at_once)
{
    start((part){.size = 3, .status = GCOLL_ERR_PEER, .sentence = "rank 2 left"});
    close(pose_as(2, 3, true));
    finish_all();
    for (int pass = 0; over_tcp_then_unix(pass); pass++) {
        for (int i = 0; i < 6; i++) {
            const int rank = i % 3, leaver = i / 3 * 2;
            const part stays = {.rank = rank,
                                .size = 3,
                                .status = GCOLL_ERR_PEER,
                                .sentence = leaver ? "rank 2 left" : "rank 0 left"};
            start(rank == leaver ? (part){.rank = rank, .size = 3, .rounds = 1} : stays);
            if (rank == 2)
                finish_all();
        }
    }
}

Test(hub, a_timeout_names_who_is_missing)
{
    const part late = {.size = 10, .timeout = 0.05, .status = GCOLL_ERR_TIMEOUT};
    part p = late;
    p.sentence = "waiting for rank 1, rank 2, rank 3, rank 4, rank 5, rank 6 and 3 more";
    finish(start(p));
    p.variables = "SLURM_PTY_PORT=9";
    p.sentence = "srun --pty, set GCOLL_LAUNCHER=none";
    finish(start(p));
    p.rank = 2;
    p.sentence = "waiting for rank 0 at 127.0.0.1, port";
    finish(start(p));
    for (int first = 0; first < 2; first++) { /* To run out of time. The other hears of it. */
        for (int rank = 0; rank < 2; rank++) {
            start((part){.rank = rank,
                         .size = 3,
                         .timeout = rank == first ? 0.7 : 30,
                         .status = rank < first ? GCOLL_ERR_PEER : GCOLL_ERR_TIMEOUT,
                         .sentence = "waiting for rank 2"});
            if (!rank)
                close(knock());
        }
        finish_all();
    }
}

Test(hub, the_limit_on_descriptors_is_named)
{
    const pid_t child = start(
        (part){.size = 100, .files = 48, .status = GCOLL_ERR_SYSTEM, .sentence = "-n) is 48"});
    close(knock());
    for (int rank = 1; rank < 100; rank++) {
        const gcoll_hello_ hellos[] = {hello_of(rank, 100), hello_of(rank, 100)};
        const int link = socket(AF_INET, SOCK_STREAM, 0);
        if (!connect(link, (struct sockaddr *)&root, sizeof root))
            send(link, hellos, sizeof hellos, MSG_NOSIGNAL);
    }
    finish(child);
}

Test(hub, a_restart_shuns_the_former_attempt_but_not_a_node_that_counts_otherwise)
{
    const char *former = "RANK=1;TORCHELASTIC_RESTART_COUNT=0";
    set_variables("RANK=0;WORLD_SIZE=2;MASTER_PORT=1;TORCHELASTIC_RESTART_COUNT=1");
    start((part){.size = 2});
    close(knock());
    finish(start((part){.rank = 1,
                        .size = 2,
                        .variables = former,
                        .haste = 100,
                        .status = GCOLL_ERR_TIMEOUT,
                        .sentence = "waiting for rank 0"}));
    start((part){.rank = 1, .size = 2, .variables = "RANK=1"});
    finish_all();

    start((part){.size = 2, .haste = 100, .timeout = 3000});
    finish(start((part){.rank = 1,
                        .size = 2,
                        .variables = former,
                        .timeout = 0.4,
                        .status = GCOLL_ERR_TIMEOUT,
                        .sentence = "waiting for rank 0"}));
    start((part){.rank = 1, .size = 2, .variables = former, .haste = 100, .timeout = 3000});
    finish_all();
}
