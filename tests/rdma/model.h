/* The ends of a verbs transport on the model NIC, each on a device of its own, all for this thread
 * to drive. A test changes these settings, and then opens the ends. */
#ifndef GCOLL_TESTS_RDMA_MODEL_H
#define GCOLL_TESTS_RDMA_MODEL_H

#include <gcoll/transport/mlx5.h>

#include "nic/nic.h"
#include "support/cluster.h"

enum { ENDS = 6 };

extern nic_settings nic;
extern gcoll_verbs_options options;
extern gcoll_config settings;
extern bool direct;
extern gcoll_transport ends[ENDS];
extern gcoll_error_ logged;

/* The settings of six plain InfiniBand devices. What is logged goes to `logged`. */
void model_reset(void);

void model_check_leaks(void);

void model_open(int size, gcoll_transport *opened);

/* If the settings have nodes, each has cuda_ipc inside it. */
cluster model_cluster(int size);

/* Opens and connects `ends`. All must come to the same status. */
gcoll_status model_connect(int size);

void model_close(int size);

const char *model_error(int rank);

/* Posts a transfer between ranks 0, which sends, and 1. */
void model_post(int rank, gcoll_transfer *t, uint64_t tag, void *data, size_t bytes);

void model_turn(void);

gcoll_status model_await(const gcoll_transfer *t);

/* Passes a message from rank 0 to rank 1, which must go well. */
void model_pass(void *from, void *to, size_t bytes);

#endif
