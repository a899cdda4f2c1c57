/* Finding the ranks that can share memory. shm passes its segment over abstract Unix sockets, so
 * each rank opens one with a random name, and looks for the others'. Host names prove nothing. */
#ifndef GCOLL_TRANSPORT_CHOICE_NODES_H
#define GCOLL_TRANSPORT_CHOICE_NODES_H

#include "../gather.h"
#include "../shm/connect.h"

/* The lowest rank whose socket this one reaches. A report's first word is that socket's name. */
static inline int gcoll_find_leader_(int socket, const gcoll_report_ *all, int rank)
{
    int leader = 0;
    for (; leader < rank; leader++) {
        const gcoll_socket_name_ name = gcoll_name_socket_(all[leader].words[0], "");
        if (!connect(socket, (const struct sockaddr *)&name.address, name.bytes))
            break;
    }
    return leader;
}

/* Numbers the nodes from 0, and gives their count. A report's first word is its rank's leader, and
 * its second 0. More ranks than shm takes make several nodes. */
static inline int gcoll_group_by_leader_(gcoll_report_ *all, int size, int *nodes)
{
    int count = 0;
    for (int i = 0; i < size; i++) {
        gcoll_report_ *leader = &all[gcoll_min_(all[i].words[0], (size_t)i)];
        if (leader->words[1]++ % GCOLL_SHM_RANKS_ == 0)
            leader->status = count++;
        nodes[i] = (int)leader->status;
    }
    return count;
}

#endif
