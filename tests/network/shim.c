/* A libucp.so.0 in front of the real one. It reports CUDA support, and
 * moves device memory by way of the host. It aborts if it is given such memory under the wrong type
 * or outside its context, and at exit prints how much it moved. */
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#include <gcoll/transport/ucp/library.h>

static gcoll_ucx_ real;
static size_t moved;
static ucp_worker_h receiver; /* The last to receive into device memory, */
static CUcontext its_context; /* and that memory's. */

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "shim: %s\n", what);
        abort();
    }
}

static void require_current(CUcontext context, const char *what)
{
    CUcontext current = NULL;
    require(!cuCtxGetCurrent(&current) && current == context, what);
}

__attribute__((constructor)) static void start(void)
{
#define SYMBOL(name) {#name, offsetof(gcoll_ucx_, name)},
    const gcoll_symbol_ symbols[] = {GCOLL_UCX_FUNCTIONS_(SYMBOL){NULL, 0}};
    void *library = dlopen("libucx-alias.so", RTLD_NOW);
    require(library && !gcoll_bind_symbols_(library, symbols, &real), "there is no real UCX");
}

__attribute__((destructor)) static void stop(void)
{
    if (moved)
        fprintf(stderr, "shim: moved %zu bytes of device memory\n", moved);
}

/* For tests in the same process. */
size_t shim_moved(void)
{
    return moved;
}

/* A device buffer under way, and its copy on the host. */
typedef struct bounce {
    struct bounce *next;
    void *request, *device;
    CUcontext context;
    char host[];
} bounce;

static bounce *bounces;

/* Like a NIC, it is ordered with no stream of the caller's or the library's. */
static void copy(void *to, const void *from, size_t bytes)
{
    CUstream stream;
    require(!cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "no CUDA context is current");
    require(!cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, bytes, stream) &&
                !cuStreamSynchronize(stream) && !cuStreamDestroy(stream),
            "a copy failed");
    moved += bytes;
}

/* Null for host memory. */
static bounce *make_bounce(const void *buffer, size_t bytes, ucp_request_param_t *param)
{
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_CONTEXT};
    CUcontext context = NULL;
    unsigned type = 0, managed = 0;
    void *answers[] = {&type, &managed, &context};
    cuPointerGetAttributes(3, asked, answers, (uintptr_t)buffer);
    const ucs_memory_type_t truth = managed                        ? UCS_MEMORY_TYPE_CUDA_MANAGED
                                    : type == CU_MEMORYTYPE_DEVICE ? UCS_MEMORY_TYPE_CUDA
                                                                   : UCS_MEMORY_TYPE_HOST;
    require(!bytes || param->memory_type == truth, "the memory type is wrong");
    param->memory_type = UCS_MEMORY_TYPE_HOST;
    if (truth == UCS_MEMORY_TYPE_HOST)
        return NULL;
    require_current(context, "the buffer's context is not current");
    bounce *b = calloc(1, sizeof *b + bytes);
    require(b, "no memory");
    b->context = context;
    return b;
}

static void *keep(bounce *b, void *request)
{
    if (b && UCS_PTR_IS_PTR(request)) {
        b->request = request;
        b->next = bounces;
        bounces = b;
    } else {
        free(b);
    }
    return request;
}

static bounce **find(const void *request)
{
    bounce **link = &bounces;
    while (*link && (*link)->request != request)
        link = &(*link)->next;
    return link;
}

static void *send_by(gcoll_ucp_tag_send_nbx_call_ call, ucp_ep_h ep, const void *buffer,
                     size_t count, ucp_tag_t tag, ucp_request_param_t param)
{
    bounce *b = make_bounce(buffer, count, &param);
    if (b)
        copy(b->host, buffer, count);
    return keep(b, call(ep, b ? b->host : buffer, count, tag, &param));
}

void *ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                       const ucp_request_param_t *param)
{
    return send_by(real.ucp_tag_send_nbx, ep, buffer, count, tag, *param);
}

void *ucp_tag_send_sync_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                            const ucp_request_param_t *param)
{
    return send_by(real.ucp_tag_send_sync_nbx, ep, buffer, count, tag, *param);
}

void *ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                       ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    ucp_request_param_t on_host = *param;
    bounce *b = make_bounce(buffer, count, &on_host);
    if (b) {
        b->device = buffer;
        receiver = worker;
        its_context = b->context;
    }
    return keep(
        b, real.ucp_tag_recv_nbx(worker, b ? b->host : buffer, count, tag, tag_mask, &on_host));
}

ucs_status_t ucp_tag_recv_request_test(void *request, ucp_tag_recv_info_t *info)
{
    const ucs_status_t status = real.ucp_tag_recv_request_test(request, info);
    const bounce *b = *find(request);
    if (b)
        require_current(b->context, "a receive goes on outside its context");
    if (b && status == UCS_OK)
        copy(b->device, b->host, info->length);
    return status;
}

void ucp_request_free(void *request)
{
    bounce **link = find(request), *b = *link;
    if (b)
        *link = b->next;
    free(b);
    real.ucp_request_free(request);
}

/* UCX 1.13 leaks its streams unless their context is current. */
void ucp_worker_destroy(ucp_worker_h worker)
{
    if (worker == receiver) {
        require_current(its_context, "a worker ends outside its CUDA context");
        receiver = NULL;
    }
    real.ucp_worker_destroy(worker);
}

ucs_status_t ucp_context_query(ucp_context_h context_p, ucp_context_attr_t *attr)
{
    const ucs_status_t status = real.ucp_context_query(context_p, attr);
    attr->memory_types |= 1u << UCS_MEMORY_TYPE_CUDA | 1u << UCS_MEMORY_TYPE_CUDA_MANAGED;
    return status;
}
