/* The list of transports that a world may use. */
#ifndef GCOLL_TRANSPORT_CHOICE_NAMES_H
#define GCOLL_TRANSPORT_CHOICE_NAMES_H

#include <strings.h>

#include "../../config.h"

/* A set of transports. The empty one leaves the choice to the library. */
enum { GCOLL_USE_SHM_ = 1, GCOLL_USE_CUDA_IPC_ = 2, GCOLL_USE_UCP_ = 4 };

static inline gcoll_status gcoll_read_transports_(const gcoll_config *c, int rank, uint64_t *set,
                                                  gcoll_error_ *error)
{
    static const char *const names[] = {"shm", "cuda_ipc", "ucp"};
    const size_t known = sizeof names / sizeof *names;
    const char *const gaps = ", \t\r\n\"'";
    const char *text = c->transports ? c->transports : getenv("GCOLL_TRANSPORTS");
    *set = 0;
    for (size_t length; text && *(text += strspn(text, gaps)); text += length) {
        size_t i = 0;
        length = strcspn(text, gaps);
        while (i < known && (strncasecmp(text, names[i], length) != 0 || names[i][length]))
            i++;
        if (i == known)
            return GCOLL_FAIL_(
                error, GCOLL_ERR_ARGUMENT,
                "on rank %d, %s has '%.*s'; it takes a list of shm, cuda_ipc and ucp", rank,
                c->transports ? "the config's transports" : "GCOLL_TRANSPORTS",
                (int)gcoll_min_(length, 40), text);
        *set |= (uint64_t)1 << i;
    }
    return GCOLL_OK;
}

#endif
