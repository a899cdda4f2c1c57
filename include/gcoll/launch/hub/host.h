/* Rank 0's side of opening a hub: it listens until every other rank is seated. New connections wait
 * in a lobby of fixed size and are never waited for, so a stranger holds nobody up. */
#ifndef GCOLL_LAUNCH_HUB_HOST_H
#define GCOLL_LAUNCH_HUB_HOST_H

#include "state.h"

enum { GCOLL_LOBBY_ = 64, GCOLL_MISSING_NAMED_ = 6 };

typedef struct gcoll_guest_ {
    gcoll_hello_ hellos[2];
    size_t heard; /* Bytes. */
} gcoll_guest_;

typedef struct gcoll_lobby_ {
    struct pollfd links[GCOLL_LOBBY_ + 1]; /* The last is the door. */
    gcoll_guest_ guests[GCOLL_LOBBY_];
    int next; /* Places are given in turn, so this one's guest is the oldest. */
    int missing;
    bool refused; /* A rank of another job came. */
} gcoll_lobby_;

/* One that is still there after its first hello has shown the token. */
static inline bool gcoll_guest_known_(const gcoll_guest_ *guest)
{
    return guest->heard >= sizeof *guest->hellos;
}

/* Takes a socket, which may be -1, and gives it listening, or else -1 and errno. */
static inline int gcoll_listen_(int door, const void *address, socklen_t bytes)
{
    if (door < 0 || (!bind(door, (const struct sockaddr *)address, bytes) && !listen(door, 65535)))
        return door;
    const int error = errno;
    close(door);
    errno = error;
    return -1;
}

/* On all addresses, of both families where the kernel has both. */
static inline int gcoll_listen_anywhere_(int port)
{
    struct sockaddr_in6 any;
    int door = gcoll_tcp_socket_(AF_INET6);
    memset(&any, 0, sizeof any);
    any.sin6_family = door < 0 ? AF_INET : AF_INET6;
    any.sin6_port = htons((uint16_t)port);
    return gcoll_listen_(door < 0 ? gcoll_tcp_socket_(AF_INET) : door, &any, sizeof any);
}

/* Only an address of this node's in GCOLL_ROOT, or localhost, narrows where rank 0 listens. A name
 * may well mean 127.0.1.1 here and something else to the others. */
static inline int gcoll_listen_at_root_(const gcoll_launch_ *launch)
{
    gcoll_addrinfo_ *found = NULL;
    const char *host = strcmp(launch->host, "localhost") ? launch->host : "127.0.0.1";
    const int unknown = gcoll_resolve_(host, GCOLL_AI_NUMERICHOST_, &found);
    if (unknown)
        return unknown == GCOLL_EAI_NONAME_ ? gcoll_listen_anywhere_(launch->port) : -1;
    gcoll_set_port_(found->address, launch->port);
    const int door = gcoll_listen_(gcoll_tcp_socket_(found->family), found->address, found->bytes);
    const int error = errno;
    gcoll_freeaddrinfo_(found);
    errno = error;
    return door < 0 && error == EADDRNOTAVAIL ? gcoll_listen_anywhere_(launch->port) : door;
}

static inline gcoll_status gcoll_hub_listen_(gcoll_hub_ *hub, int *door)
{
    const gcoll_launch_ *launch = &hub->launch;
    if (!launch->ports) {
        const gcoll_socket_name_ name = gcoll_hub_name_(hub);
        *door = gcoll_listen_(gcoll_socket_(SOCK_STREAM), &name.address, name.bytes);
        if (*door >= 0)
            return GCOLL_OK;
        return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM,
                           "rank 0 could not open the job's socket: %s; is it started twice, or "
                           "does another job need a GCOLL_JOB of its own?",
                           strerror(errno));
    }
    for (int port = launch->port; *door < 0 && port < launch->port + launch->ports; port++)
        *door = launch->ports == 1 ? gcoll_listen_at_root_(launch) : gcoll_listen_anywhere_(port);
    if (*door >= 0)
        return GCOLL_OK;
    return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM,
                       "rank 0 could not listen on port %d: %s; name a free one in GCOLL_ROOT",
                       launch->port, strerror(errno));
}

/* Hangs up on a rank, with the reason if that can go at once. */
static inline void gcoll_hub_dismiss_(const gcoll_hub_ *hub, gcoll_status status, int *link)
{
    if (*link >= 0)
        gcoll_hub_send_(hub, *link, status, &hub->error, sizeof hub->error, 0);
    gcoll_close_(link);
}

static inline gcoll_status gcoll_hub_seat_(gcoll_hub_ *hub, const gcoll_hello_ *hello, int *link)
{
    const int rank = hello->rank, size = hello->size;
    if (size != hub->launch.size || rank < 1 || rank >= size || hub->links[rank].fd >= 0) {
        gcoll_write_error_(&hub->error,
                           "the job has %d ranks, and a process came as rank %d of %d: is that "
                           "rank started twice, or with another size?",
                           hub->launch.size, rank, size);
        gcoll_hub_dismiss_(hub, GCOLL_ERR_MISMATCH, link);
        return GCOLL_ERR_MISMATCH;
    }
    hub->links[rank].fd = *link;
    *link = -1;
    return GCOLL_OK;
}

/* Answers a first hello, if it is from a rank of this job. */
static inline bool gcoll_hub_welcome_(const gcoll_hub_ *hub, const gcoll_hello_ *hello, int link)
{
    const uint64_t answer = ~hub->launch.token;
    const bool timely = hello->attempt == hub->launch.attempt ||
                        (hello->any_attempt && gcoll_hub_age_ms_(hub) >= GCOLL_HUB_SHUN_MS_);
    return hello->magic == GCOLL_HUB_MAGIC_ && hello->token == hub->launch.token && timely &&
           send(link, &answer, sizeof answer, MSG_NOSIGNAL) == (ssize_t)sizeof answer;
}

/* Takes what a guest has sent so far. */
static inline gcoll_status gcoll_hub_hear_(gcoll_hub_ *hub, gcoll_lobby_ *lobby, int place)
{
    gcoll_guest_ *guest = &lobby->guests[place];
    int *link = &lobby->links[place].fd;
    const size_t each = sizeof *guest->hellos;
    const ssize_t got =
        recv(*link, (char *)guest->hellos + guest->heard, each - guest->heard % each, 0);
    if (got <= 0) {
        if (!got || !gcoll_is_transient_(errno))
            gcoll_close_(link);
        return GCOLL_OK;
    }
    guest->heard += (size_t)got;
    if (guest->heard == each && !gcoll_hub_welcome_(hub, guest->hellos, *link)) {
        lobby->refused |= guest->hellos->magic == GCOLL_HUB_MAGIC_;
        gcoll_close_(link);
    }
    if (guest->heard < 2 * each)
        return GCOLL_OK;
    lobby->missing--;
    return gcoll_hub_seat_(hub, guest->hellos, link);
}

/* With no descriptor left, sends away the guests that have not shown the token. */
static inline gcoll_status gcoll_hub_make_room_(gcoll_hub_ *hub, gcoll_lobby_ *lobby)
{
    bool any = false;
    for (int place = 0; place < GCOLL_LOBBY_; place++) {
        any |= lobby->links[place].fd >= 0;
        if (!gcoll_guest_known_(&lobby->guests[place]))
            gcoll_close_(&lobby->links[place].fd);
    }
    if (any)
        return GCOLL_OK;
    return GCOLL_FAIL_(&hub->error, GCOLL_ERR_SYSTEM,
                       "rank 0 ran out of file descriptors: it needs one for each of the %d ranks, "
                       "and its limit (ulimit -n) is %ld",
                       hub->launch.size, sysconf(_SC_OPEN_MAX));
}

/* Lets new connections in, if need be in the places of guests that have not shown the token. It
 * takes so few at a time that even in a flood each guest has some turns to speak. */
static inline gcoll_status gcoll_hub_admit_(gcoll_hub_ *hub, gcoll_lobby_ *lobby)
{
    const int door = lobby->links[GCOLL_LOBBY_].fd;
    for (int i = 0; i < GCOLL_LOBBY_ / 8; i++, lobby->next = (lobby->next + 1) % GCOLL_LOBBY_) {
        gcoll_guest_ *guest = &lobby->guests[lobby->next];
        int *link = &lobby->links[lobby->next].fd;
        if (*link >= 0 && gcoll_guest_known_(guest))
            continue;
        const int fresh = gcoll_accept4_(door, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fresh < 0) /* Other errors are one connection's own, or pass. */
            return !i && (errno == EMFILE || errno == ENFILE) ? gcoll_hub_make_room_(hub, lobby)
                                                              : GCOLL_OK;
        gcoll_close_(link);
        *link = fresh;
        guest->heard = 0;
        if (!hub->launch.ports && !gcoll_same_user_(fresh))
            gcoll_close_(link);
    }
    return GCOLL_OK;
}

/* Says why rank 0 waits no longer for the ranks that `awaited` names. */
static inline gcoll_status gcoll_hub_give_up_(gcoll_hub_ *hub, int leaver, const char *awaited,
                                              const char *hint)
{
    if (!leaver)
        return gcoll_hub_timed_out_(hub, awaited, hint);
    return GCOLL_FAIL_(&hub->error, GCOLL_ERR_PEER,
                       "rank %d left while the team was made and rank 0 was waiting for %s%s",
                       leaver, awaited, hint);
}

static inline gcoll_status gcoll_hub_name_missing_(gcoll_hub_ *hub, const gcoll_lobby_ *lobby,
                                                   int leaver)
{
    char list[120] = "";
    size_t at = 0;
    int named = 0;
    for (int rank = 1; rank < hub->launch.size && named < GCOLL_MISSING_NAMED_; rank++)
        if (hub->links[rank].fd < 0)
            at += (size_t)snprintf(list + at, sizeof list - at, "%srank %d", named++ ? ", " : "",
                                   rank);
    if (named < lobby->missing)
        snprintf(list + at, sizeof list - at, " and %d more", lobby->missing - named);
    const char *hint = "; a process of another job was turned away: is GCOLL_JOB alike on all?";
    return gcoll_hub_give_up_(hub, leaver, list, lobby->refused ? hint : "");
}

static inline gcoll_status gcoll_hub_seat_all_(gcoll_hub_ *hub, gcoll_lobby_ *lobby)
{
    GCOLL_TRY_(gcoll_hub_listen_(hub, &lobby->links[GCOLL_LOBBY_].fd));
    for (;;) {
        GCOLL_TRY_(gcoll_hub_admit_(hub, lobby));
        for (int place = 0; place < GCOLL_LOBBY_; place++)
            if (lobby->links[place].fd >= 0)
                GCOLL_TRY_(gcoll_hub_hear_(hub, lobby, place));
        if (!lobby->missing)
            return GCOLL_OK;
        const int leaver = gcoll_hub_leaver_(hub);
        if (leaver || gcoll_hub_now_(hub) >= hub->deadline)
            return gcoll_hub_name_missing_(hub, lobby, leaver);
        gcoll_hub_pause_(hub, lobby->links, GCOLL_LOBBY_ + 1, hub->deadline);
    }
}

/* The door is shut before any rank has a result, and so before any comes for the next team. */
static inline gcoll_status gcoll_hub_host_(gcoll_hub_ *hub)
{
    gcoll_lobby_ lobby;
    memset(&lobby, 0, sizeof lobby);
    lobby.missing = hub->launch.size - 1;
    for (int place = 0; place <= GCOLL_LOBBY_; place++) {
        lobby.links[place].fd = -1;
        lobby.links[place].events = POLLIN;
    }
    const gcoll_status status = gcoll_hub_seat_all_(hub, &lobby);
    gcoll_close_(&lobby.links[GCOLL_LOBBY_].fd);
    for (int place = 0; place < GCOLL_LOBBY_; place++) {
        if (status != GCOLL_OK && gcoll_guest_known_(&lobby.guests[place]))
            gcoll_hub_dismiss_(hub, status, &lobby.links[place].fd);
        gcoll_close_(&lobby.links[place].fd);
    }
    return status;
}

#endif
