/* For callgrind to count the instructions of a small send on the mlx5 path, on the model NIC. Each
 * function with "counted" in its name runs ROUNDS times. */
#include <gcoll/transport/mlx5.h>

#include "../../bench/table.h"
#include "nic/nic.h"

enum { ROUNDS = 1024, BYTES = 8 };

#define COUNTED __attribute__((noinline, used))

static gcoll_transport ends[2];
static gcoll_transfer send = {.peer = 1, .memory = GCOLL_MEMORY_HOST, .bytes = BYTES};
static gcoll_verbs_completion_ completion;

COUNTED static int counted_post(gcoll_verbs_ *v, gcoll_verbs_link_ *l, gcoll_verbs_span_ frame)
{
    return v->path.send(&v->path, &l->qp, frame);
}

COUNTED static int counted_poll(gcoll_verbs_ *v)
{
    return v->path.poll(&v->path, &completion);
}

COUNTED static gcoll_status counted_send(void)
{
    return ends[0].send(ends[0].context, &send);
}

COUNTED static gcoll_status counted_progress(void)
{
    return ends[0].progress(ends[0].context);
}

static void require(bool condition)
{
    if (!condition) {
        fprintf(stderr, "failed: %s\n", ends[0].error(ends[0].context));
        exit(1);
    }
}

static void settle(void)
{
    for (int i = 0; i < 2 * GCOLL_VERBS_TURNS_; i++) {
        nic_run();
        require(!ends[i % 2].progress(ends[i % 2].context));
    }
}

static void receive(void)
{
    uint64_t got = 0;
    gcoll_transfer t = {.data = &got, .bytes = BYTES, .status = GCOLL_IN_PROGRESS};
    settle();
    require(ends[1].recv(ends[1].context, &t) == GCOLL_OK && !memcmp(&got, send.data, BYTES));
}

int main(void)
{
    static table_seat table[2];
    static uint64_t word = 7;
    nic_settings nic = nic_defaults();
    for (int r = 0; r < 2; r++) {
        const gcoll_bootstrap bootstrap = table_bootstrap(table, r, 2);
        if (gcoll_mlx5_open(&bootstrap, NULL, NULL, &ends[r]) != GCOLL_OK)
            return 1;
    }
    for (int i = 0; i < 8; i++)
        require(ends[i % 2].connect(ends[i % 2].context) >= 0);
    nic.manual = true;
    nic_set(&nic);
    gcoll_verbs_ *v = ends[0].context;
    send.data = &word;
    send.status = GCOLL_IN_PROGRESS;
    ends[0].send(v, &send);
    settle();
    receive();

    gcoll_verbs_link_ *l = v->links[1];
    for (int i = 0; i < ROUNDS; i++) {
        word++;
        send.status = GCOLL_IN_PROGRESS;
        require(counted_send() == GCOLL_OK);
        nic_run();
        require(!counted_progress() && l->posted == l->completed);
        receive();

        /* A frame that returns nothing, as long as that send's. */
        const gcoll_verbs_header_ idle = {.kind = GCOLL_VERBS_RECEIPT_};
        const gcoll_verbs_span_ frame = gcoll_verbs_send_slot_(v, l, 0, sizeof idle + BYTES);
        memcpy(gcoll_verbs_bytes_(frame), &idle, sizeof idle);
        l->room--;
        require(v->path.direct && !counted_post(v, l, frame));
        nic_run();
        require(counted_poll(v) == 1 && !completion.receive && !completion.status);
        settle();
    }
    printf("%d\n", ROUNDS);
    return ends[0].close(v) || ends[1].close(ends[1].context);
}
