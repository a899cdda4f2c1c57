/* Calls that differ between ranks, with the checking mode and without. */
#include "seeded.h"
#include "stage.h"

TestSuite(checking, .timeout = 120);

enum { RANKS = 4 };

/* Rank r makes call number r == odd. None may write outside its buffers. */
static void run_two_calls(trial *calls, int odd)
{
    for (int i = 0; i < 2; i++)
        trial_make(&calls[i], c.size);
    for (int r = 0; r < c.size; r++)
        gcoll_start(c.teams[r], &calls[r == odd].args[r], NULL);
    pass(1);
    for (int r = 0; r < c.size; r++) {
        const char *fault = trial_fault(&calls[r == odd], r);
        cr_assert(!fault || (!strstr(fault, "outside") && !strstr(fault, "input")), "seed %llu: %s",
                  (unsigned long long)calls->seed, fault);
    }
    close_stage();
    for (int i = 0; i < 2; i++)
        trial_free(&calls[i]);
}

/* Every rank must say so, and leave its output alone. */
static void expect_difference(gcoll_args most, gcoll_args odd, const char *phrase)
{
    trial calls[2] = {{.call = most, .seed = 1}, {.call = odd, .seed = 2}};
    open_stage(RANKS, true, (gcoll_config){.check = true});
    for (int i = 0; i < 2; i++)
        trial_make(&calls[i], RANKS);
    for (int r = 0; r < RANKS; r++) {
        memset(calls[!r].out[r].start, 7, calls[!r].out[r].bytes);
        start(r, calls[!r].args[r]);
    }
    pass(0.5);
    for (int r = 0; r < RANKS; r++) {
        const trial_buffer *out = &calls[!r].out[r];
        assert_failure(c.teams[r], GCOLL_ERR_MISMATCH, phrase);
        cr_assert(!out->bytes || (*out->start == 7 && out->start[out->bytes - 1] == 7));
    }
    close_stage();
    for (int i = 0; i < 2; i++)
        trial_free(&calls[i]);
}

#define CALL(kind, ...) ((gcoll_args){.collective = GCOLL_##kind, __VA_ARGS__})

Test(checking, names_what_differs_and_on_which_ranks)
{
    expect_difference(CALL(ALLREDUCE, .count = 512000, .type = GCOLL_F32),
                      CALL(ALLREDUCE, .count = 256000, .type = GCOLL_F32),
                      "the count is 256000 on rank 0 but 512000 on ranks 1-3");
    expect_difference(CALL(ALLREDUCE, .count = 5120, .type = GCOLL_F32),
                      CALL(ALLREDUCE, .count = 2560, .type = GCOLL_F32),
                      "the count is 2560 on rank 0 but 5120");
    expect_difference(CALL(ALLREDUCE, .count = 4), CALL(ALLREDUCE, .count = 0),
                      "the count is 0 on rank 0");
    expect_difference(CALL(ALLREDUCE, .count = 4), CALL(BARRIER, .count = 0),
                      "the collective is barrier on rank 0 but allreduce");
    expect_difference(CALL(ALLGATHER, .count = 4, .type = GCOLL_F32),
                      CALL(ALLGATHER, .count = 4, .type = GCOLL_I32),
                      "the type is i32 on rank 0 but f32");
    expect_difference(CALL(SCAN, .count = 4), CALL(SCAN, .count = 4, .op = GCOLL_MAX),
                      "the operator is max on rank 0 but sum");
    expect_difference(CALL(BCAST, .count = 4, .root = 1), CALL(BCAST, .count = 4, .root = 2),
                      "the root is 2 on rank 0 but 1");
    expect_difference(CALL(ALLGATHERV, .count = 40), CALL(ALLGATHERV, .count = 40),
                      "the list of counts is one on rank 0 but another");
    expect_difference(CALL(ALLREDUCE, .count = 4, .algorithm = &gcoll_ring_allreduce),
                      CALL(ALLREDUCE, .count = 4), "the algorithm or radix is one on rank 0");
}

Test(checking, passes_calls_that_match)
{
    c = cluster_shm(3, &(gcoll_config){.check = true});
    trial_run_all(&c);
    cluster_free(&c);
}

Test(checking, without_it_no_difference_writes_outside_a_buffer)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        const int size = 2 + (int)(seed / 4 % 4), most = seed % 3 ? 3000 : 70000;
        trial calls[2] = {any_trial(seed, size, most), any_trial(seed + 1000, size, most)};
        const gcoll_args other = calls[1].call;
        if (seed % 4) { /* Only one thing differs. */
            calls[1] = calls[0];
            calls[1].call.count = seed % 4 == 1 ? other.count : calls->call.count;
            calls[1].call.type = seed % 4 == 2 ? GCOLL_F64 : GCOLL_I32;
            calls[1].call.root = seed % 4 == 3 ? other.root : calls->call.root;
        }
        open_stage(size, seed % 5 == 0, (gcoll_config){.timeout = 0.5});
        run_two_calls(calls, (int)(seed % 7) % size);
    }
}
