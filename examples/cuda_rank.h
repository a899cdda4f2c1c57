/* What the CUDA examples share: taking a GPU, joining the team, and stopping at an error. */
#ifndef CUDA_RANK_H
#define CUDA_RANK_H

#include <stdio.h>
#include <stdlib.h>

#include <cuda_runtime.h>

#include <gcoll/world.h>

static void check(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
        exit(1);
    }
}

static void check(const gcoll_team *team, gcoll_status status)
{
    if (status != GCOLL_OK) {
        fprintf(stderr, "gcoll: %s\n", gcoll_team_error(team));
        exit(1);
    }
}

/* A node's ranks take its GPUs in turn. Without one, this exits with 77. */
static gcoll_team *join(gcoll_fused fused)
{
    int devices = 0;
    const cudaError_t error = cudaGetDeviceCount(&devices);
    if (error != cudaSuccess) {
        fprintf(stderr, "no GPU to run on: %s\n", cudaGetErrorString(error));
        exit(77);
    }
    const int device = gcoll_local_rank() % devices;
    check(cudaSetDevice(device));

    gcoll_config config = {};
    config.device = GCOLL_CUDA_DEVICE(device); /* Fused kernels need every rank to name one. */
    config.fused = fused;
    gcoll_team *team;
    if (gcoll_world_create(&config, &team) != GCOLL_OK)
        exit(1); /* It has said why on standard error. */
    return team;
}

#endif
