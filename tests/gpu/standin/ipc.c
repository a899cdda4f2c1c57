/* The stand-in's IPC. An export moves the bytes to a file in memory, which an importer opens
 * through /proc and holds a shared lock on. The system takes both away when a process dies. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "memory.h"

typedef struct ticket {
    uint64_t id, bytes;
    uint64_t time; /* Of the process's first export, since its number may be used again. */
    pid_t process;
    int file;
    CUdevice device;
    int unused;
} ticket;

enum { LONGEST = 96 };

static void name_file(const ticket *t, char name[LONGEST])
{
    snprintf(name, LONGEST, "standin-%llx-%llx.", (unsigned long long)t->time,
             (unsigned long long)t->id);
}

static void map_file(char *data, size_t bytes, int file)
{
    if (mmap(data, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
        abort();
}

static CUresult move_to_file(allocation *a, const ticket *t)
{
    char name[LONGEST];
    name_file(t, name);
    const int file = memfd_create(name, MFD_CLOEXEC);
    if (file < 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (size_t done = 0; done < a->bytes;) {
        const ssize_t written = write(file, a->data + done, a->bytes - done);
        if (written <= 0) {
            close(file);
            return CUDA_ERROR_OUT_OF_MEMORY;
        }
        done += (size_t)written;
    }
    map_file(a->data, a->bytes, file);
    a->file = file;
    return CUDA_SUCCESS;
}

CUresult check_no_importer(const allocation *a)
{
    if (a->origin == ALLOCATED && a->file >= 0 && flock(a->file, LOCK_EX | LOCK_NB))
        return refuse(CUDA_ERROR_ILLEGAL_STATE, "%#llx is freed while another process has it open",
                      a->address);
    return CUDA_SUCCESS;
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    static uint64_t first_export;
    ENTER(NEED_CONTEXT);
    allocation *a = find_allocation(address);
    if (!a || a->kind != DEVICE || a->origin != ALLOCATED)
        return CUDA_ERROR_INVALID_VALUE;
    if (!first_export)
        first_export = nanoseconds();
    ticket t = {a->id, a->bytes, first_export, getpid(), -1, a->device, 0};
    if (a->file < 0)
        TRY(move_to_file(a, &t));
    t.file = a->file;
    memcpy(memset(handle, 0, sizeof *handle), &t, sizeof t);
    return CUDA_SUCCESS;
}

/* After a free, the exporter's descriptor is closed or is some other file's. */
static bool leads_to_export(const char *path, const ticket *t)
{
    char name[LONGEST], target[2 * LONGEST] = "";
    name_file(t, name);
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, name);
}

static int open_export(const ticket *t)
{
    char path[LONGEST];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)t->process, t->file);
    const int file = leads_to_export(path, t) ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0 || (!flock(file, LOCK_SH | LOCK_NB) && leads_to_export(path, t)))
        return file;
    close(file);
    return -1;
}

/* Gives this context's mapping of the same memory, or null if there is none. */
static CUresult find_import(const ticket *t, allocation **out)
{
    CUcontext context = current_context();
    *out = NULL;
    for (allocation *a = allocations; a; a = a->next) {
        if (a->origin != IMPORTED || a->import.process != t->process || a->device != t->device)
            continue;
        if (a->context != context && a->context->device == context->device)
            return refuse(CUDA_ERROR_INVALID_CONTEXT,
                          "two contexts of one device import from one device of a process");
        if (a->context == context && a->import.id == t->id)
            *out = a;
    }
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *out, CUipcMemHandle handle, unsigned flags)
{
    ENTER(NEED_NO_CAPTURE);
    ticket t;
    allocation *a;
    memcpy(&t, &handle, sizeof t);
    if (flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return refuse(CUDA_ERROR_INVALID_VALUE, "an import must enable peer access");
    if (t.process == getpid() && !gcoll_standin.imports_own)
        return refuse(CUDA_ERROR_INVALID_CONTEXT, "a process imports its own memory");
    if (t.device != current_context()->device && gcoll_standin.no_peer_access)
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    TRY(find_import(&t, &a));
    if (!a) {
        const int file = open_export(&t);
        if (file < 0) /* Not a misuse if the exporter has died. */
            return CUDA_ERROR_INVALID_HANDLE;
        a = add_allocation((allocation){.kind = DEVICE,
                                        .origin = IMPORTED,
                                        .context = current_context(),
                                        .device = t.device,
                                        .address = take_addresses(t.bytes),
                                        .data = map_data(t.bytes, PROT_NONE),
                                        .bytes = t.bytes,
                                        .file = file,
                                        .import = {t.process, t.id, 0}});
        map_file(a->data, a->bytes, file);
        gcoll_standin.imports++;
    }
    a->import.opens++;
    *out = a->address;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address)
{
    ENTER(NEED_NO_CAPTURE);
    allocation *a = find_allocation(address);
    if (!a || a->address != address || a->origin != IMPORTED || a->context != current_context())
        return refuse(CUDA_ERROR_INVALID_VALUE, "%#llx is no import of this context", address);
    if (--a->import.opens == 0) {
        flock(a->file, LOCK_UN); /* A forked child may have the descriptor too. */
        free_allocation(a);
    }
    return CUDA_SUCCESS;
}
