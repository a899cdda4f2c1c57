/* Times gcoll_reduce_local on device memory against the driver's own copy. */
#include <gcoll/world.h>

#include "cli.h"
#include "timing.h"

static const struct option options[] = {{"bytes", required_argument, NULL, 'b'},
                                        {"batches", required_argument, NULL, 'n'},
                                        {"help", no_argument, NULL, 'h'},
                                        {NULL, 0, NULL, 0}};

static const cli command = {
    "gpu-reduce",
    "Usage: gpu-reduce [-b BYTES] [-n BATCHES]\n"
    "Times gcoll_reduce_local on device memory, f32 and bf16, against cuMemcpyDtoD, in "
    "alternating\n"
    "batches of 10 calls. Each call is waited for. A reduction of N bytes moves 3N, and a copy "
    "2N.\n"
    "Prints the medians, and checks the result. Exits with 77 if there is no GPU.\n"
    "\n"
    "  -b, --bytes BYTES      the size of each buffer (default 256M)\n"
    "  -n, --batches BATCHES  of each kind (default 15)\n",
    ":hb:n:", options};

enum { CALLS = 10, MOST_BATCHES = 1000 };

typedef struct bench {
    gcoll_team *team;
    size_t bytes, batches;
    gcoll_cu_address_ in, inout;
    uint16_t *host;
} bench;

/* Like the library, this program needs no link to CUDA. */
static gcoll_cu_ cu;
static gcoll_cu_result_ (*copy_on_device)(gcoll_cu_address_, gcoll_cu_address_, size_t);
static gcoll_cu_result_ (*get_device_name)(char *, int, int);
static bool on_hardware;

static void check(gcoll_cu_result_ result, const char *call)
{
    if (result == GCOLL_CU_SUCCESS_)
        return;
    fprintf(stderr, "%s: %s gave %s\n", command.program, call, gcoll_cu_result_name_(&cu, result));
    exit(1);
}

#define CU(call) check((call), #call)

/* Half-word `i` of a buffer whose elements are `factor` times a pattern of small numbers. Those are
 * exact in bf16, which is the upper half of an f32. */
static uint16_t pattern(gcoll_type type, size_t i, int factor)
{
    const float value = (float)(factor * (int)(i % 13));
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return type == GCOLL_F32 && i % 2 == 0 ? 0 : (uint16_t)(bits >> 16);
}

/* This leaves `inout` equal to `in`. */
static double time_copies(const bench *b)
{
    const double start = timing_now();
    for (int i = 0; i < CALLS; i++) {
        CU(copy_on_device(b->inout, b->in, b->bytes));
        CU(cu.StreamSynchronize(NULL));
    }
    return (timing_now() - start) / (double)CALLS;
}

static double time_reductions(const bench *b, gcoll_type type)
{
    const double start = timing_now();
    for (int i = 0; i < CALLS; i++)
        if (gcoll_reduce_local(b->team, (void *)(uintptr_t)b->in, (void *)(uintptr_t)b->inout,
                               b->bytes / gcoll_type_size(type), type, GCOLL_SUM) != GCOLL_OK) {
            fprintf(stderr, "%s: %s\n", command.program, gcoll_team_error(b->team));
            exit(1);
        }
    return (timing_now() - start) / (double)CALLS;
}

static bool measure(const bench *b, gcoll_type type)
{
    double copies[1 + MOST_BATCHES], reductions[1 + MOST_BATCHES];
    for (size_t i = 0; i < b->bytes / 2; i++)
        b->host[i] = pattern(type, i, 1);
    CU(cu.MemcpyAsync(b->in, (uintptr_t)b->host, b->bytes, NULL));
    for (size_t i = 0; i <= b->batches; i++) { /* The first warms up. */
        copies[i] = time_copies(b);
        reductions[i] = time_reductions(b, type);
    }
    CU(cu.MemcpyAsync((uintptr_t)b->host, b->inout, b->bytes, NULL));
    CU(cu.StreamSynchronize(NULL));
    bool right = true;
    for (size_t i = 0; i < b->bytes / 2; i++)
        right &= b->host[i] == pattern(type, i, 1 + CALLS);

    const double copy = 2e-9 * (double)b->bytes / timing_median(copies + 1, b->batches);
    const double reduce = 3e-9 * (double)b->bytes / timing_median(reductions + 1, b->batches);
    printf("%-5s %s", gcoll_type_name(type), right ? "right" : "WRONG");
    if (on_hardware)
        printf("  reduce %.0f GB/s  copy %.0f GB/s  ratio %.1f%%\n", reduce, copy,
               100 * reduce / copy);
    else
        printf("  not measured: the driver is the tests' stand-in\n");
    return right;
}

static void enter_first_gpu(size_t bytes)
{
    char driver[256], name[256];
    int device;
    gcoll_cu_context_ context;
    gcoll_error_ error;
    if (!gcoll_cuda_describe_(driver, sizeof driver) || gcoll_cu_load_(&cu, &error) != GCOLL_OK) {
        fprintf(stderr, "%s: CUDA is %s\n", command.program, driver);
        exit(77);
    }
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    *(void **)&copy_on_device = dlsym(library, "cuMemcpyDtoD_v2");
    *(void **)&get_device_name = dlsym(library, "cuDeviceGetName");
    on_hardware = !dlsym(library, "gcoll_standin");
    CU(cu.DeviceGet(&device, 0));
    CU(get_device_name(name, sizeof name, device));
    CU(cu.DevicePrimaryCtxRetain(&context, device));
    CU(cu.CtxPushCurrent(context));
    printf("%s, %s; buffers of %zu bytes\n", name, driver, bytes);
}

int main(int argc, char **argv)
{
    bench b = {.bytes = (size_t)256 << 20, .batches = 15};
    for (int flag; (flag = cli_next(&command, argc, argv)) != -1;)
        if (flag == 'b')
            b.bytes = cli_number(&command, "--bytes", optarg, 4, (size_t)1 << 40) / 4 * 4;
        else
            b.batches = cli_number(&command, "--batches", optarg, 1, MOST_BATCHES);
    cli_end(&command, argc, argv);

    enter_first_gpu(b.bytes);
    CU(cu.MemAlloc(&b.in, b.bytes));
    CU(cu.MemAlloc(&b.inout, b.bytes));
    CU(cu.MemHostAlloc((void **)&b.host, b.bytes, 0));
    if (gcoll_world_create(NULL, &b.team) != GCOLL_OK)
        return 1;
    bool right = measure(&b, GCOLL_F32);
    right &= measure(&b, GCOLL_BF16);
    gcoll_team_destroy(b.team);
    return !right;
}
