/* The model NIC carries right WQEs that are posted by hand, and catches wrong ones. */
#include <poll.h>

#include "rig.h"

TestSuite(direct, .init = set_up, .timeout = 60);

enum { NO_SCATTER = MLX5DV_QP_CREATE_DISABLE_SCATTER_TO_CQE };

typedef union wqe {
    struct mlx5_wqe_ctrl_seg control;
    struct mlx5_wqe_data_seg data[2];
    uint8_t bytes[256];
    uint64_t words[32];
} wqe;

/* A send of the first bytes of a's memory, inline if they fit. */
static wqe build(uint32_t bytes)
{
    wqe w = {.words = {0}};
    mlx5dv_set_ctrl_seg(&w.control, (uint16_t)a.sent, MLX5_OPCODE_SEND, 0, a.qp->qp_num,
                        MLX5_WQE_CTRL_CQ_UPDATE,
                        (uint8_t)(bytes <= INLINE ? 1 + (bytes + 4 + 15) / 16 : 2), 0, 0);
    mlx5dv_set_data_seg(&w.data[1], bytes <= INLINE ? bytes | MLX5_INLINE_SEG : bytes, a.mr->lkey,
                        (uintptr_t)a.bytes);
    if (bytes <= INLINE)
        memcpy(w.bytes + 20, a.bytes, bytes);
    return w;
}

/* Puts it in the ring and the doorbell record, and gives its words. */
static size_t enqueue(const wqe *w)
{
    const size_t blocks = (w->bytes[7] + 3U) / 4;
    for (size_t i = 0; i < blocks; i++)
        memcpy((char *)a.rings.sq.buf + (size_t)(a.sent++ % a.rings.sq.wqe_cnt) * 64,
               w->bytes + 64 * i, 64);
    __atomic_store_n(&a.rings.dbrec[MLX5_SND_DBR], htobe32(a.sent & 0xffff), __ATOMIC_RELEASE);
    return 8 * blocks;
}

static void ring(const wqe *w, size_t words)
{
    for (size_t i = 0; i < words; i++)
        __atomic_store_n((uint64_t *)a.rings.bf.reg + a.half / 8 + i, w->words[i],
                         __ATOMIC_RELEASE);
    a.half ^= a.rings.bf.size;
}

static void send_directly(wqe w)
{
    enqueue(&w);
    ring(&w, 1);
}

static void receive_directly(void)
{
    struct mlx5_wqe_data_seg *wqes = b.rings.rq.buf;
    mlx5dv_set_data_seg(&wqes[b.received++ % b.rings.rq.wqe_cnt], ROOM, b.mr->lkey,
                        (uintptr_t)b.bytes);
    __atomic_store_n(&b.rings.dbrec[MLX5_RCV_DBR], htobe32(b.received & 0xffff), __ATOMIC_RELEASE);
}

static struct mlx5_cqe64 *await_cqe(side *s)
{
    const size_t end = (size_t)(s->polled % s->cqes.cqe_cnt + 1) * s->cqes.cqe_size;
    struct mlx5_cqe64 *cqe = (struct mlx5_cqe64 *)((char *)s->cqes.buf + end) - 1;
    for (;;) {
        const uint8_t last = __atomic_load_n(&cqe->op_own, __ATOMIC_ACQUIRE);
        if (last >> 4 != MLX5_CQE_INVALID && (last & 1) == !!(s->polled & s->cqes.cqe_cnt))
            break;
        if (model.manual && !nic_run())
            cr_assert_fail("no CQE, and the model said: %s", nic_violation());
    }
    __atomic_store_n(s->cqes.dbrec, htobe32(++s->polled & 0xffffff), __ATOMIC_RELEASE);
    return cqe;
}

/* Messages of many sizes, two at a time, every third through BlueFlame. */
static void exchange(unsigned messages)
{
    open_exported(NO_SCATTER);
    for (unsigned i = 0; i < messages; i += 2) {
        const uint32_t bytes = 1 + i % (2 * INLINE), first = a.sent;
        memset(a.bytes, (int)(i % 127), bytes);
        for (unsigned m = i; m < i + 2; m++) {
            const wqe w = build(bytes);
            receive_directly();
            const size_t words = enqueue(&w);
            ring(&w, m % 3 || !a.rings.bf.size ? 1 : words);
        }
        bool right = be16toh(await_cqe(&a)->wqe_counter) == (uint16_t)first;
        right &= mlx5dv_get_cqe_opcode(await_cqe(&a)) == MLX5_CQE_REQ;
        right &= mlx5dv_get_cqe_opcode(await_cqe(&b)) == MLX5_CQE_RESP_SEND;
        right &= be32toh(await_cqe(&b)->byte_cnt) == bytes;
        if (!right || memcmp(a.bytes, b.bytes, bytes) != 0) /* Each assertion is a message. */
            cr_assert_fail("message %u", i);
    }
    close_both();
    cr_assert(!nic_violation(), "%s", nic_violation());
}

Test(direct, right_posts_pass_as_the_indices_wrap)
{
    model.delay = 2;
    exchange(72000);
    cr_assert(nic_count().direct_posts == 72000 && nic_count().blueflame_posts == 24000);
    model.big_cqes = model.no_blueflame = true;
    exchange(1000);
}

Test(direct, the_nic_runs_by_itself)
{
    model.manual = model.survive = false;
    exchange(10000);
}

Test(direct, nothing_moves_before_the_doorbell)
{
    open_exported(NO_SCATTER);
    const wqe w = build(1);
    receive_directly();
    enqueue(&w);
    cr_assert(!nic_run());
    ring(&w, 1);
    cr_assert(nic_run() && !nic_violation());
    close_both();
}

Test(direct, each_wrong_field_is_named)
{
    const char *const fields[] = {
        [0] = "opmod",  [2] = "index",  [3] = "opcode",  [6] = "no QP",    [7] = "ds",
        [9] = "unused", [11] = "flags", [15] = "unused", [18] = "length 0"};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        if (!fields[i])
            continue;
        open_exported(NO_SCATTER);
        wqe w = build(256);
        w.bytes[i] ^= i == 3 ? 0x40 : 1;
        send_directly(w);
        nic_run();
        CAUGHT(fields[i]);
        close_both();
    }
}

Test(direct, wrong_doorbells_are_caught)
{
    open_exported(NO_SCATTER);
    wqe w = build(1);
    ring(&w, 1);
    nic_run();
    CAUGHT("doorbell record covers");
    a.half ^= a.rings.bf.size;
    send_directly(w);
    nic_run();
    CAUGHT("same half");
    w = build(1);
    enqueue(&w);
    ring(&w, 4);
    nic_run();
    CAUGHT("BlueFlame copy has 32 bytes");
    w = build(1);
    enqueue(&w);
    w.bytes[20] ^= 1;
    ring(&w, 8);
    nic_run();
    CAUGHT("BlueFlame copy differs");
    w = build(1);
    enqueue(&w);
    const wqe last = build(1);
    enqueue(&last);
    ring(&w, 1);
    nic_run();
    CAUGHT("last WQE");
    while (a.sent <= a.rings.sq.wqe_cnt)
        send_directly(build(1));
    nic_run();
    CAUGHT("overflows");
    close_both();
}

Test(direct, a_cq_overruns_unless_its_record_moves)
{
    open_exported(NO_SCATTER);
    for (uint32_t i = 0; i <= a.cqes.cqe_cnt; i++) {
        cr_assert(!nic_violation());
        receive_directly();
        send_directly(build(1));
        nic_run();
    }
    CAUGHT("overruns");
    close_both();
}

Test(direct, small_payloads_go_into_the_cqe)
{
    model.big_cqes = true;
    open_exported(0);
    memset(a.bytes, 's', ROOM);
    for (uint32_t bytes = 32; bytes <= 96; bytes += 32) {
        receive_directly();
        send_directly(build(bytes));
        struct mlx5_cqe64 *cqe = await_cqe(&b);
        cr_assert_eq(mlx5dv_get_cqe_format(cqe), bytes / 32 % 3);
        cr_assert_eq(b.bytes[0] == 's', bytes == 96);
        cr_assert(bytes == 96 || !memcmp(bytes == 32 ? cqe : cqe - 1, a.bytes, bytes));
    }
    close_both();
}

static void arm(side *s, uint32_t sequence)
{
    const uint32_t command = sequence << 28 | MLX5_CQ_DB_REQ_NOT | s->polled;
    s->cqes.dbrec[1] = htobe32(command);
    ((uint64_t *)s->cqes.cq_uar)[MLX5_CQ_DOORBELL / 8] =
        htobe64((uint64_t)command << 32 | s->cqes.cqn);
    nic_run();
}

Test(direct, arming_by_hand_needs_the_sequence_number)
{
    open_exported(NO_SCATTER);
    struct pollfd event = {.fd = b.channel->fd, .events = POLLIN};
    for (uint32_t i = 0; i < 5; i++) {
        struct ibv_cq *cq;
        void *context;
        arm(&b, i % 4);
        cr_assert(!poll(&event, 1, 0));
        receive_directly();
        send_directly(build(1));
        await_cqe(&b);
        cr_assert(poll(&event, 1, 0) && !ibv_get_cq_event(b.channel, &cq, &context));
        ibv_ack_cq_events(cq, 1);
    }
    arm(&b, 0);
    CAUGHT("sequence number");
    close_both();
}

Test(direct, exported_queues_are_their_users_alone)
{
    open_exported(0);
    cr_assert(post(&a, IBV_WR_SEND, range(&a, 1), 0, NULL));
    CAUGHT("exported QP");
    cr_assert_eq(next_status(&a), NONE);
    CAUGHT("exported CQ");
    close_both();
    model.no_thread_domains = true;
    open_both(IBV_QPT_RC, 0);
    cr_assert(export_side(&a));
    CAUGHT("shares its doorbell");
    close_both();
}
