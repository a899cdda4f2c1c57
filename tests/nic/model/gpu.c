/* The model's way into the stand-in libcuda's device memory, if the process has loaded that. */
#include <dlfcn.h>
#include <unistd.h>

#include "gpu/standin/standin.h"
#include "model.h"

/* What the NIC has written but the GPU cannot see yet. */
typedef struct late_write {
    struct late_write *next;
    place to;
    size_t bytes;
    char data[];
} late_write;

static const standin_state *driver;

/* The stand-in then stays loaded. */
void find_gpu_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    const standin_state *found = library ? dlsym(library, "gcoll_standin") : NULL;
    LOCK();
    driver = found;
}

bool locate(uint64_t address, size_t bytes, place *out)
{
    standin_place p = {.data = (char *)address};
    const bool found = !driver || driver->locate(address, bytes, &p);
    *out = (place){p.data, address, p.on_device, p.managed, p.device, p.born, p.now};
    return found;
}

bool read_dmabuf(int fd, uint64_t *address, uint64_t *bytes, uint64_t *now)
{
    standin_dmabuf dmabuf;
    if (pread(fd, &dmabuf, sizeof dmabuf, 0) != sizeof dmabuf || dmabuf.magic != STANDIN_DMABUF)
        return false;
    *address = dmabuf.address;
    *bytes = dmabuf.bytes;
    *now = dmabuf.now;
    return true;
}

void store(opened *nic, const place *to, const char *from, size_t bytes)
{
    if (!bytes)
        return;
    if (!to->on_gpu || settings.ordered_writes) {
        memmove(to->data, from, bytes);
        return;
    }
    late_write *w = zeroed(sizeof *w + bytes);
    *w = (late_write){NULL, *to, bytes};
    memcpy(w->data, from, bytes);
    *(nic->late ? &nic->last_late->next : &nic->late) = w;
    nic->last_late = w;
}

/* A read pushes all earlier writes to that GPU ahead of it. Only those of its own context, here, so
 * that one rank's flush cannot make up for another's. */
void flush_writes(opened *nic, int gpu)
{
    for (late_write **link = &nic->late, *w; (w = *link);) {
        place to;
        if (w->to.gpu != gpu) {
            nic->last_late = w;
            link = &w->next;
            continue;
        }
        if (locate(w->to.address, w->bytes, &to) && to.born == w->to.born)
            memcpy(to.data, w->data, w->bytes);
        *link = w->next;
        free(w);
    }
}

void drop_writes(opened *nic)
{
    for (late_write *w; (w = nic->late); free(w))
        nic->late = w->next;
}
