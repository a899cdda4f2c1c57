/* shm under a kernel that refuses things. The libc calls are replaced in this program. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <gcoll/transport/shm.h>

#include "support/trial.h"

TestSuite(kernel, .timeout = 120);

static struct {
    long reads, allowed; /* Cross-process copies so far, and how many succeed; -1 for all. */
    size_t cap, copied;
    bool stranger; /* They reach some other process. */
    off_t full_at; /* An offset at which the file system has no space; 0 for none. */
} kernel = {.allowed = -1};

ssize_t replace_readv(pid_t pid, const struct iovec *local, unsigned long locals,
                      const struct iovec *remote, unsigned long remotes,
                      unsigned long flags) __asm__("process_vm_readv");
int replace_fallocate(int descriptor, off_t offset, off_t bytes) __asm__("posix_fallocate");

/* All ranks are in this process, so memcpy serves, whatever the real kernel allows. */
ssize_t replace_readv(pid_t pid, const struct iovec *local, unsigned long locals,
                      const struct iovec *remote, unsigned long remotes, unsigned long flags)
{
    size_t done = 0;
    if (pid != getpid())
        return syscall(SYS_process_vm_readv, pid, local, locals, remote, remotes, flags);
    if (kernel.reads++ >= kernel.allowed && kernel.allowed >= 0)
        return errno = EPERM, -1;
    for (unsigned long i = 0; i < locals; i++) {
        const size_t bytes =
            gcoll_min_(local[i].iov_len, kernel.cap ? kernel.cap - done : SIZE_MAX);
        if (kernel.stranger)
            memset(local[i].iov_base, 0, bytes);
        else
            memcpy(local[i].iov_base, remote[i].iov_base, bytes);
        done += bytes;
    }
    kernel.copied += done;
    return (ssize_t)done;
}

int replace_fallocate(int descriptor, off_t offset, off_t bytes)
{
    if (kernel.full_at > offset && kernel.full_at <= offset + bytes)
        return ENOSPC;
    return syscall(SYS_fallocate, descriptor, 0, offset, bytes) ? errno : 0;
}

static const trial long_bcast = {.call = {.collective = GCOLL_BCAST, .count = 3 << 20 | 4097}};
static const trial long_sum = {.call = {.type = GCOLL_I32, .count = 409600}};

/* Two ranks that believe that they are short of cores, or that they are not. */
static cluster pair_of(bool crowded, const gcoll_config *config)
{
    const cluster c = cluster_shm(2, config);
    for (int r = 0; r < 2; r++)
        ((gcoll_shm_ *)c.teams[r]->engine->transport.context)->crowded = crowded;
    return c;
}

Test(kernel, a_sender_with_a_core_to_itself_copies_too)
{
    cluster c = pair_of(false, NULL);
    trial_run(&c, long_bcast);
    cr_assert_eq(kernel.reads, 0);
    cluster_free(&c);
}

Test(kernel, results_that_outgrow_the_cache_are_the_same)
{
    cluster c = pair_of(false, NULL);
    for (int r = 0; r < 2; r++)
        c.teams[r]->engine->cache_bytes = 0;
    trial_run_all(&c);
    trial_run(&c, long_bcast);
    cluster_free(&c);
}

Test(kernel, a_large_message_takes_one_copy_even_if_that_comes_in_parts)
{
    cluster c = pair_of(true, NULL);
    kernel.cap = 4096;
    trial_run(&c, long_bcast);
    cr_assert(kernel.copied >= 3 << 20 && kernel.reads > 3 << 8);
    cluster_free(&c);
}

Test(kernel, a_refused_copy_falls_back_to_two)
{
    for (long allowed = 0; allowed < 6; allowed++) {
        cluster c = pair_of(true, &(gcoll_config){.slice_bytes = 300000});
        kernel.reads = 0;
        kernel.allowed = allowed;
        kernel.cap = 100000;
        trial_run(&c, long_sum);
        trial_run(&c, long_bcast);
        cr_assert(kernel.reads > allowed && kernel.reads <= allowed + 2, "each rank asks once");
        cluster_free(&c);
    }
}

Test(kernel, readers_that_stop_leave_slots_for_the_chunks_of_others)
{
    cluster c = cluster_shm(5, NULL), pair = {.size = 2};
    trial stalled = long_bcast;
    kernel.allowed = 0;
    trial_make(&stalled, 5);
    for (int r = 0; r < 4; r++)
        cr_assert_eq(gcoll_start(c.teams[r], &stalled.args[r], NULL), GCOLL_OK);
    for (int r = 0; r < 2; r++)
        cr_assert_eq(gcoll_team_subset(c.teams[r ? 4 : 0], 1, (int[]){0, 4}, 2, &pair.teams[r]),
                     GCOLL_OK);
    trial_run(&pair, long_bcast);
    cluster_free(&pair);
    cluster_free(&c);
    trial_free(&stalled);
}

Test(kernel, a_pid_from_another_namespace_is_found_out)
{
    cluster c = pair_of(true, NULL);
    kernel.stranger = true;
    trial_run(&c, long_bcast);
    cr_assert_eq(kernel.reads, 1);
    cluster_free(&c);
}

Test(kernel, no_space_on_one_rank_fails_all_and_says_how_much)
{
    cluster c = {0};
    gcoll_transport transports[4];
    kernel.full_at = (off_t)(2 * gcoll_shm_region_bytes_() + 1);
    cluster_open_shm(4, NULL, transports);
    for (int r = 0; r < 4; r++)
        cluster_add(&c, &transports[r], 4, NULL);
    cluster_settle(&c);
    for (int r = 0; r < 4; r++) {
        cr_assert_eq(gcoll_team_create_test(c.teams[r]), GCOLL_ERR_MEMORY);
        assert_says(gcoll_team_error(c.teams[r]), "rank 2 could not");
        assert_says(gcoll_team_error(c.teams[r]), "4 ranks need 12 MiB");
    }
    cluster_free(&c);
}

static size_t segment_bytes(const cluster *c)
{
    struct stat file;
    const gcoll_shm_ *shm = c->teams[0]->engine->transport.context;
    cr_assert_eq(fstat(shm->file, &file), 0);
    cr_assert(file.st_nlink == 0 && (file.st_mode & 0777) == 0600);
    return (size_t)file.st_blocks * 512;
}

Test(kernel, memory_grows_linearly_and_8_ranks_fit_a_container)
{
    size_t at_eight = 0;
    for (int size = 8; size <= 16; size *= 2) {
        cluster c = cluster_shm(size, NULL);
        trial_run(&c, (trial){.call = {.collective = GCOLL_ALLTOALL, .count = 20000}});
        at_eight = at_eight ? at_eight : segment_bytes(&c);
        cr_assert_eq(segment_bytes(&c), at_eight / 8 * (size_t)size);
        cluster_free(&c);
    }
    cr_assert(at_eight > 0 && at_eight <= 32000000, "twice over");
}

Test(kernel, alloc_is_reached_with_no_copy_and_free_gives_it_back)
{
    enum { BYTES = 2 << 20 };
    cluster c = cluster_shm(3, NULL);
    const size_t before = segment_bytes(&c);
    void *memory[3] = {0};
    gcoll_args call;
    for (size_t n = 0; series_nth(n, 3, true, &call); n++) {
        trial t = {.call = call, .seed = n, .in_place = 2};
        if (series_skips(&call, n, 3))
            continue;
        t.call.count = 150001;
        trial_make(&t, 3);
        for (int r = 0; r < 3; r++) {
            cr_assert_eq(gcoll_alloc(c.teams[r], BYTES, GCOLL_MEMORY_HOST, &memory[r]), GCOLL_OK);
            t.args[r].out = memcpy((char *)memory[r] + 3, t.out[r].start, t.out[r].bytes);
            if (t.in[r].bytes)
                t.args[r].in = memcpy((char *)memory[r] + BYTES / 2, t.in[r].start, t.in[r].bytes);
        }
        kernel.reads = 0;
        cluster_run(&c, t.args);
        cr_assert(!kernel.reads || call.collective != GCOLL_BCAST);
        for (int r = 0; r < 3; r++) {
            memcpy(t.out[r].start, t.args[r].out, t.out[r].bytes);
            cr_assert_eq(gcoll_free(c.teams[r], memory[r]), GCOLL_OK);
        }
        trial_check(&t);
        trial_free(&t);
    }
    cr_assert_eq(segment_bytes(&c), before);
    kernel.full_at = (off_t)gcoll_shm_heap_start_(0) + BYTES;
    cr_assert_eq(gcoll_alloc(c.teams[0], BYTES, GCOLL_MEMORY_HOST, memory), GCOLL_ERR_MEMORY);
    assert_says(gcoll_team_error(c.teams[0]), "/dev/shm");
    cr_assert_eq(gcoll_alloc(c.teams[0], SIZE_MAX, GCOLL_MEMORY_HOST, memory), GCOLL_ERR_MEMORY);
    cr_assert_eq(segment_bytes(&c), before);
    cluster_free(&c);
}

static uint64_t stopped_clock(void *context)
{
    (void)context;
    return 1;
}

/* From here on, any system call but exit_group kills the process. */
static bool forbid_system_calls(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    const struct sock_fprog program = {sizeof code / sizeof *code, code};
    return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
           !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

/* Gives an exit status. The first turn warms up. */
static int repeat_small_calls(const cluster *c, const trial *trials)
{
    for (int turn = 0; turn < 300 * SERIES_COLLECTIVES; turn++) {
        const trial *t = &trials[turn % SERIES_COLLECTIVES];
        gcoll_request *requests[3] = {0};
        if (turn == 2 * SERIES_COLLECTIVES && !forbid_system_calls())
            return 77;
        for (int r = 0; r < 3; r++)
            gcoll_start(c->teams[r], &t->args[r], &requests[r]);
        cluster_finish(requests, 3);
        for (int r = 0; r < 3; r++) {
            if (trial_fault(t, r))
                return 1;
            gcoll_request_free(requests[r]);
        }
    }
    return 0;
}

Test(kernel, a_repeated_small_call_makes_no_system_call)
{
#ifdef GCOLL_TEST_SANITIZED
    cr_skip_test("a sanitizer makes system calls of its own");
#endif
    static trial trials[SERIES_COLLECTIVES];
    cluster c = cluster_shm(3, &(gcoll_config){.clock = stopped_clock});
    for (int i = 0; i < SERIES_COLLECTIVES; i++) {
        trials[i].call =
            (gcoll_args){.collective = series_collective(i), .count = i % 2 ? 1000 : 8};
        trial_make(&trials[i], 3);
    }
    int how = 0;
    const pid_t child = fork();
    if (!child)
        syscall(SYS_exit_group, repeat_small_calls(&c, trials));
    waitpid(child, &how, 0);
    if (WIFEXITED(how) && WEXITSTATUS(how) == 77)
        cr_skip_test("no seccomp");
    cr_assert_eq(how, 0);
    for (int i = 0; i < SERIES_COLLECTIVES; i++)
        trial_free(&trials[i]);
    cluster_free(&c);
}
