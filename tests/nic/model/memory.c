/* The model's protection domains, thread domains and memory regions. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "model.h"

#undef ibv_reg_mr

typedef struct region {
    struct ibv_mr ibv;
    uint64_t iova; /* What requests call its first byte, */
    place start;   /* and where that was when it was registered. */
    unsigned access;
    uint64_t unmapped_from, unmapped_to;
    struct region *next;
} region;

thread_domain *thread_domains;
static region *regions;

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    LOCK();
    if (call_fails(__func__))
        return NULL;
    domain *d = create(sizeof *d, 0, opened_of(context), NULL, NULL);
    *d = (domain){{.context = context}, d, NULL};
    return &d->ibv;
}

struct ibv_pd *alloc_parent_domain(struct ibv_context *context,
                                   struct ibv_parent_domain_init_attr *attr)
{
    LOCK();
    if (call_fails("ibv_alloc_parent_domain"))
        return NULL;
    if (attr->comp_mask || !attr->pd || attr->pd->context != context ||
        (attr->td && attr->td->context != context))
        return refuse(violate("a parent domain needs domains of its context, and no comp_mask"));
    domain *d = create(sizeof *d, 0, attr->pd, attr->td, NULL);
    *d = (domain){{.context = context}, ((domain *)attr->pd)->base, (thread_domain *)attr->td};
    return &d->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    LOCK();
    return still_used(pd, "a protection domain") ? EBUSY : destroy(pd);
}

struct ibv_td *alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
    LOCK();
    if (attr->comp_mask)
        return refuse(violate("ibv_alloc_td takes no comp_mask"));
    if (settings.no_thread_domains || call_fails("ibv_alloc_td"))
        return refuse(settings.no_thread_domains ? EOPNOTSUPP : ENOMEM);
    thread_domain *td = create(sizeof *td, 0, opened_of(context), NULL, NULL);
    uint64_t *doorbell = memset(zeroed((size_t)3 * HALF), POISON, (size_t)3 * HALF);
    *td = (thread_domain){{context}, doorbell, -1, thread_domains};
    thread_domains = td;
    return &td->ibv;
}

int dealloc_td(struct ibv_td *td)
{
    LOCK();
    if (still_used(td, "a thread domain"))
        return EBUSY;
    thread_domain **link = &thread_domains;
    while (&(*link)->ibv != td)
        link = &(*link)->next;
    free((*link)->doorbell);
    *link = (*link)->next;
    return destroy(td);
}

static uint64_t page_of(uint64_t address)
{
    return address & -(uint64_t)getpagesize();
}

static size_t page_bytes(uint64_t address, size_t bytes)
{
    return page_of(address + bytes - 1) - page_of(address) + (size_t)getpagesize();
}

/* All pages must be mapped. Only the two at the ends are tried for access, where the kernel can
 * tell, so that a vast buffer takes no room. */
static bool can_pin(uint64_t address, size_t bytes, bool writes)
{
    const int advice = writes ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    void *first = (void *)page_of(address), *last = (void *)page_of(address + bytes - 1);
    if (msync(first, page_bytes(address, bytes), MS_ASYNC))
        return false;
    return madvise(first, 0, advice) || (!madvise(first, 1, advice) && !madvise(last, 1, advice));
}

static struct ibv_mr *add_region(struct ibv_pd *pd, place start, size_t bytes, uint64_t iova,
                                 unsigned access)
{
    static uint32_t keys = 0x10000;
    const unsigned remote_writes = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC;
    if (access & ~(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | remote_writes |
                   IBV_ACCESS_RELAXED_ORDERING) ||
        (access & remote_writes && !(access & IBV_ACCESS_LOCAL_WRITE)))
        return refuse(violate("an MR cannot have the access flags %#x", access));
    if (!bytes)
        return refuse(violate("an MR of no bytes"));
    if (start.managed ||
        (!start.on_gpu && !can_pin(start.address, bytes, access & IBV_ACCESS_LOCAL_WRITE)))
        return refuse(EFAULT);
    region *r = create(sizeof *r, start.on_gpu ? 0 : page_bytes(iova, bytes), pd, NULL, NULL);
    if (!r)
        return NULL;
    keys += 2;
    const struct ibv_mr mr = {pd->context, pd, (void *)iova, bytes, 0, keys, keys + 1};
    *r = (region){mr, iova, start, access, UINT64_MAX, 0, regions};
    regions = r;
    counts.registrations++;
    return &r->ibv;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    const uint64_t address = (uintptr_t)addr;
    place start;
    LOCK();
    if (call_fails(__func__))
        return NULL;
    /* A device's last page is pinned whole, wherever the allocation ends in it. */
    const uint64_t last = length ? page_of(address + length - 1) : 0;
    if (!locate(address, last > address ? last - address + 1 : 1, &start) ||
        (start.on_gpu && !settings.peermem))
        return refuse(EFAULT);
    return add_region(pd, start, length, address, (unsigned)access);
}

struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int fd, int access)
{
    uint64_t address, bytes, exported;
    place start;
    LOCK();
    if (!settings.dmabuf)
        return refuse(EOPNOTSUPP);
    if (fcntl(fd, F_GETFD) < 0 || call_fails(__func__))
        return NULL;
    if (!read_dmabuf(fd, &address, &bytes, &exported) || offset > bytes || length > bytes - offset)
        return refuse(violate("file %d is no dmabuf, or a shorter one than its MR", fd));
    if (iova - page_of(iova) != offset - page_of(offset))
        return refuse(violate("a dmabuf MR's iova and offset lie differently in their pages"));
    if (!locate(address + offset, 1, &start) || start.born > exported)
        return refuse(violate("a dmabuf is registered after its memory was freed"));
    struct ibv_mr *mr = add_region(pd, start, length, iova, (unsigned)access);
    if (mr)
        mr->addr = (void *)offset; /* As libibverbs has it. */
    return mr;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
    LOCK();
    region **link = &regions;
    while (*link && &(*link)->ibv != mr)
        link = &(*link)->next;
    if (!*link)
        return violate("%p is deregistered, but is no MR", (void *)mr);
    *link = (*link)->next;
    return destroy(mr);
}

void nic_unmapped(const void *address, size_t bytes)
{
    const uint64_t from = (uintptr_t)address, to = from + bytes;
    LOCK();
    for (region *r = regions; r; r = r->next)
        if (from < r->start.address + r->ibv.length && r->start.address < to) {
            r->unmapped_from = from < r->unmapped_from ? from : r->unmapped_from;
            r->unmapped_to = to > r->unmapped_to ? to : r->unmapped_to;
        }
}

bool resolve(const queue_pair *q, struct ibv_sge range, unsigned access, place *out)
{
    const bool remote = access & (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE);
    *out = (place){0};
    if (!range.length)
        return true;
    const region *r = regions;
    while (r && (remote ? r->ibv.rkey : r->ibv.lkey) != range.lkey)
        r = r->next;
    if (!r || ((domain *)r->ibv.pd)->base != ((domain *)q->ibv.pd)->base || access & ~r->access)
        return false;
    const uint64_t offset = range.addr - r->iova, address = r->start.address + offset;
    if (offset > r->ibv.length || range.length > r->ibv.length - offset)
        return false;
    *out = (place){.data = (char *)address, .address = address};
    const bool stale = r->start.on_gpu
                           ? !locate(address, range.length, out) || out->born > r->start.now
                           : address < r->unmapped_to && r->unmapped_from < address + range.length;
    if (stale)
        violate("the MR of %p is used after its memory was freed or unmapped", (void *)address);
    return !stale;
}
