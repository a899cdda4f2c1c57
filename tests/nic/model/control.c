/* The model's settings, violations, objects and thread. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <time.h>

#include "model.h"

enum { SPIN = 15000, LEAST_NAP = 15000, MOST_NAP = 1000000 }; /* In nanoseconds. */

/* Lies one block before each object. */
typedef struct header {
    int users;
    size_t locked_bytes;
    void *parents[3];
} header;

nic_settings settings;
nic_counts counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char violation[256];
static size_t calls, requests, busy_passes;
static uint64_t chance;
static int open_devices;
static bool thread_runs;

int lock_model(void)
{
    return pthread_mutex_lock(&lock);
}

void unlock_model(const int *locked)
{
    (void)locked;
    pthread_mutex_unlock(&lock);
}

int violate(const char *format, ...)
{
    if (!violation[0]) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(violation, sizeof violation, format, arguments);
        va_end(arguments);
    }
    if (!settings.survive) {
        fprintf(stderr, "model NIC: %s\n", violation);
        abort();
    }
    return errno = EINVAL;
}

void *refuse(int error)
{
    errno = error;
    return NULL;
}

bool call_fails(const char *verb)
{
    if (settings.fails ? !settings.fails(verb)
                       : (settings.fail_verb && strcmp(verb, settings.fail_verb) != 0) ||
                             ++calls != settings.fail_call)
        return false;
    counts.faults++;
    errno = settings.fail_late ? ETIMEDOUT : ENOMEM;
    return true;
}

bool named_call_fails(const char *verb)
{
    return (settings.fail_verb || settings.fails) && call_fails(verb);
}

bool request_fails(void)
{
    const bool fails = ++requests == settings.fail_request;
    counts.faults += fails;
    return fails;
}

unsigned draw(unsigned limit)
{
    uint64_t x = chance += UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (unsigned)((x >> 32) * limit >> 32);
}

void *zeroed(size_t bytes)
{
    void *pointer;
    if (posix_memalign(&pointer, BLOCK, bytes ? bytes : 1))
        abort();
    return memset(pointer, 0, bytes);
}

uint32_t power_of_two(uint32_t least)
{
    uint32_t power = 1;
    while (power < least)
        power *= 2;
    return power;
}

static header *header_of(void *object)
{
    return (header *)((char *)object - BLOCK);
}

void use(void *object, int change)
{
    if (object)
        header_of(object)->users += change;
}

void *create(size_t bytes, size_t locked_bytes, void *first, void *second, void *third)
{
    if (locked_bytes && counts.locked_bytes + locked_bytes > settings.locked_limit)
        return refuse(ENOMEM);
    header *h = zeroed(BLOCK + bytes);
    *h = (header){0, locked_bytes, {first, second, third}};
    for (int i = 0; i < 3; i++)
        use(h->parents[i], 1);
    counts.locked_bytes += locked_bytes;
    counts.live++;
    return (char *)h + BLOCK;
}

bool still_used(void *object, const char *what)
{
    const int users = header_of(object)->users;
    return users && violate("%s is destroyed while it has %d users", what, users);
}

int destroy(void *object)
{
    header *h = header_of(object);
    for (int i = 0; i < 3; i++)
        use(h->parents[i], -1);
    counts.locked_bytes -= h->locked_bytes;
    counts.live--;
    free(h);
    return 0;
}

static bool pass(void)
{
    bool busy = false;
    for (thread_domain *td = thread_domains; td; td = td->next)
        answer_doorbell(td);
    for (completion_queue *c = completion_queues; c; c = c->next)
        answer_arming(c);
    for (queue_pair *q = queue_pairs; q; q = q->next)
        if (q->sq.first || q->ibv.state == IBV_QPS_ERR)
            busy |= progress(q);
    busy_passes += busy;
    return busy;
}

void run_unless_manual(void)
{
    if (!settings.manual)
        pass();
}

static int64_t nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Gives how long the thread should then sleep, or -1 if it should end. It spins only briefly after
 * work, and only for direct posts: polling through verbs makes passes of its own. */
static int64_t take_turn(void)
{
    static int64_t last_busy;
    static size_t seen;
    LOCK();
    thread_runs = open_devices && !settings.manual;
    if (!thread_runs)
        return -1;
    const bool busy = pass();
    if (seen != busy_passes || !last_busy)
        last_busy = nanoseconds();
    seen = busy_passes;
    const int64_t idle = nanoseconds() - last_busy, nap = LEAST_NAP + idle / 16;
    if (busy || (thread_domains && idle < SPIN))
        return 0;
    return nap < MOST_NAP ? nap : MOST_NAP;
}

/* On a busy core, a sleeper gets back in at once, whereas a yield costs a whole time slice. */
static void *serve(void *unused)
{
    prctl(PR_SET_TIMERSLACK, 1000UL);
    for (int64_t nap; (nap = take_turn()) >= 0;)
        if (nap)
            nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
    return unused;
}

void count_open_devices(int change)
{
    pthread_t thread;
    open_devices += change;
    if (thread_runs || !open_devices || settings.manual)
        return;
    if (pthread_create(&thread, NULL, serve, NULL) || pthread_detach(thread))
        abort();
    thread_runs = true;
}

nic_settings nic_defaults(void)
{
    nic_settings defaults = {.devices = 1,
                             .gid_index = NIC_GID_IPV4,
                             .max_message = 1 << 30,
                             .max_inline = 828,
                             .max_cqe = (1 << 22) - 1,
                             .max_qp_wr = 1 << 15,
                             .locked_limit = SIZE_MAX,
                             .fail_status = IBV_WC_RETRY_EXC_ERR};
    for (int d = 0; d < NIC_MOST_DEVICES; d++)
        defaults.device[d] = (nic_device){.ports = 1, .mtu = 4096};
    return defaults;
}

__attribute__((constructor)) static void start_with_defaults(void)
{
    settings = nic_defaults();
}

void nic_set(const nic_settings *wanted)
{
    LOCK();
    /* The thread may have left the end of a BlueFlame copy behind. */
    for (thread_domain *td = thread_domains; td && wanted->manual && !settings.manual;
         td = td->next) {
        answer_doorbell(td);
        memset(td->doorbell, POISON, (size_t)2 * HALF);
    }
    settings = *wanted;
    chance = settings.seed;
    calls = requests = 0;
    violation[0] = 0;
    count_open_devices(0);
}

nic_counts nic_count(void)
{
    LOCK();
    return counts;
}

const char *nic_violation(void)
{
    LOCK();
    return violation[0] ? violation : NULL;
}

bool nic_run(void)
{
    LOCK();
    return pass();
}
