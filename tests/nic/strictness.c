/* The model NIC carries right requests through verbs, and catches wrong ones. */
#include <fcntl.h>
#include <sys/mman.h>

#include "rig.h"

TestSuite(verbs, .init = set_up, .timeout = 60);

Test(verbs, bytes_move_late_unless_inline)
{
    model.devices = 2;
    for (int roce = 0; roce < 2; roce++) {
        model.roce = roce;
        open_both(IBV_QPT_RC, 0);
        for (unsigned flags = 0; flags <= IBV_SEND_INLINE; flags += IBV_SEND_INLINE) {
            a.bytes[0] = 'e';
            cr_assert(!post(&a, IBV_WR_SEND, range(&a, 1), flags, NULL));
            a.bytes[0] = 'l';
            cr_assert(next_status(&a) == NONE && !post_receive(&b, range(&b, 1)));
            cr_assert(!next_status(&a) && !next_status(&b) && b.bytes[0] == (flags ? 'e' : 'l'));
        }
        cr_assert(!post(&a, IBV_WR_RDMA_READ, range(&a, ROOM), 0, b.mr));
        cr_assert(!next_status(&a) && a.bytes[0] == 'e');
        close_both();
    }
    cr_assert(nic_count().rnrs == 4 && nic_count().inline_sends == 2 && !nic_violation());
}

Test(verbs, an_error_flushes_the_rest)
{
    open_both(IBV_QPT_RC, 0);
    post_receive(&a, range(&a, 1));
    post(&a, IBV_WR_SEND, range(&a, ROOM + 1), 0, NULL);
    for (int i = 1; i <= DEPTH; i++)
        cr_assert_eq(post(&a, IBV_WR_SEND, range(&a, 1), 0, NULL), i < DEPTH ? 0 : ENOMEM);
    cr_assert_eq(next_status(&a), IBV_WC_LOC_PROT_ERR);
    for (int i = 0; i < DEPTH; i++)
        cr_assert_eq(next_status(&a), IBV_WC_WR_FLUSH_ERR);
    post(&b, IBV_WR_SEND, range(&b, 1), 0, NULL);
    cr_assert_eq(next_status(&b), IBV_WC_RETRY_EXC_ERR);
    close_both();
}

Test(verbs, the_peer_checks_keys_and_lengths)
{
    open_both(IBV_QPT_RC, 0);
    post(&a, IBV_WR_RDMA_READ, range(&a, 1), 0, a.mr);
    cr_assert_eq(next_status(&a), IBV_WC_REM_ACCESS_ERR);
    close_both();
    open_both(IBV_QPT_RC, 0);
    post_receive(&b, range(&b, 1));
    post(&a, IBV_WR_SEND, range(&a, 2), 0, NULL);
    cr_assert(next_status(&a) == IBV_WC_REM_INV_REQ_ERR && next_status(&b) == IBV_WC_LOC_LEN_ERR);
    close_both();
}

Test(verbs, connections_must_match)
{
    model.roce = true;
    nic_set(&model);
    open_side(&a, IBV_QPT_RC, 0);
    open_side(&b, IBV_QPT_RC, 0);
    cr_assert(ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_INIT}, IBV_QP_STATE));
    CAUGHT("takes the mask");
    cr_assert(!ibv_create_ah(a.pd, &(struct ibv_ah_attr){.port_num = 1}));
    CAUGHT("is_global");
    connect_side(&a, &b, 5);
    connect_side(&b, &a, 0);
    post(&a, IBV_WR_RDMA_READ, range(&a, 1), 0, b.mr);
    cr_assert_eq(next_status(&a), IBV_WC_RETRY_EXC_ERR);
    CAUGHT("PSNs");
    close_both();
    model.gid_index = NIC_GID_IPV6;
    open_both(IBV_QPT_RC, 0);
    post(&a, IBV_WR_RDMA_READ, range(&a, 1), 0, b.mr);
    cr_assert_eq(next_status(&a), IBV_WC_RETRY_EXC_ERR);
    close_both();
}

Test(verbs, a_datagram_lands_after_40_bytes_or_is_dropped)
{
    open_both(IBV_QPT_UD, 0);
    struct ibv_sge from = range(&a, 1);
    struct ibv_send_wr wr = {.sg_list = &from,
                             .num_sge = 1,
                             .opcode = IBV_WR_SEND,
                             .wr.ud = {ibv_create_ah(a.pd, &b.path), b.qp->qp_num, 7}},
                       *bad;
    a.bytes[0] = 'd';
    cr_assert(!ibv_post_send(a.qp, &wr, &bad) && ibv_destroy_ah(wr.wr.ud.ah));
    CAUGHT("address handle");
    cr_assert(next_status(&b) == NONE && nic_count().drops == 1);
    cr_assert(!post_receive(&b, range(&b, 41)) && !ibv_post_send(a.qp, &wr, &bad));
    cr_assert(!next_status(&b) && b.bytes[40] == 'd' && !ibv_destroy_ah(wr.wr.ud.ah));
    close_both();
}

Test(verbs, events_must_be_asked_for_and_acknowledged)
{
    struct ibv_cq *cq;
    void *context;
    open_both(IBV_QPT_RC, 0);
    fcntl(a.channel->fd, F_SETFL, O_NONBLOCK);
    for (int armed = 0; armed < 2; armed++) {
        post(&a, IBV_WR_RDMA_WRITE, range(&a, 1), 0, b.mr);
        nic_run();
        cr_assert_eq(ibv_get_cq_event(a.channel, &cq, &context), armed ? 0 : -1);
        ibv_req_notify_cq(a.cq, 0);
    }
    cr_assert(context == &a && ibv_destroy_cq(cq));
    CAUGHT("users");
    cr_assert(!ibv_destroy_qp(a.qp) && ibv_destroy_cq(cq));
    CAUGHT("acknowledged");
    a.qp = NULL;
    ibv_ack_cq_events(cq, 1);
    close_both();
}

Test(verbs, an_mr_pins_pages)
{
    model.locked_limit = 1 << 20;
    open_both(IBV_QPT_RC, 0);
    void *pages = mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert(!(ibv_reg_mr)(b.pd, pages, 1 << 20, 0) && errno == ENOMEM);
    struct ibv_mr *mr = (ibv_reg_mr)(b.pd, pages, 1, IBV_ACCESS_REMOTE_READ);
    cr_assert(mr && !munmap(pages, 1 << 20));
    cr_assert(!(ibv_reg_mr)(b.pd, pages, 1, 0) && errno == EFAULT);
    nic_unmapped(pages, 1 << 20);
    post(&a, IBV_WR_RDMA_READ, range(&a, 1), 0, mr);
    cr_assert_eq(next_status(&a), IBV_WC_REM_ACCESS_ERR);
    CAUGHT("unmapped");
    ibv_dereg_mr(mr);
    close_both();
}

Test(verbs, faults_strike_the_chosen_call_and_request)
{
    open_both(IBV_QPT_RC, 0);
    model.fail_call = 1;
    model.fail_request = 2;
    model.fail_status = IBV_WC_REM_OP_ERR;
    nic_set(&model);
    cr_assert(!ibv_alloc_pd(a.context) && errno == ENOMEM);
    for (int i = 0; i < 2; i++) {
        post(&a, IBV_WR_RDMA_WRITE, range(&a, 1), 0, b.mr);
        cr_assert_eq(next_status(&a), i ? IBV_WC_REM_OP_ERR : 0);
    }
    cr_assert_eq(nic_count().faults, 2);
    close_both();
}
