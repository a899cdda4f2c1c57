/* Trains a LightGBM model on all ranks, with gcoll as its network. Run it with:
 * gcoll-run -n 4 example-lightgbm train.csv test.csv model 'objective=binary tree_learner=data' */
#include <stdio.h>
#include <stdlib.h>

#include <LightGBM/c_api.h>
#include <gcoll/world.h>

#include "adapter.h"

enum { ITERATIONS = 30, MOST_METRICS = 64, MOST_TEXT = 4096 };

static void require(bool holds, const char *otherwise)
{
    if (holds)
        return;
    fprintf(stderr, "example-lightgbm: %s\n", otherwise);
    exit(EXIT_FAILURE);
}

static void check(int result)
{
    require(result == 0, LGBM_GetLastError());
}

static void print_test_metrics(BoosterHandle booster)
{
    double metrics[MOST_METRICS];
    int count;
    check(LGBM_BoosterGetEvalCounts(booster, &count));
    require(count <= MOST_METRICS, "too many metrics");
    check(LGBM_BoosterGetEval(booster, 1, &count, metrics));
    for (int i = 0; i < count; i++)
        printf("test metric %d: %.6f\n", i, metrics[i]);
}

/* LightGBM gives each rank a share of the training file's rows, and all of the test file's. */
static void train(const char *train_file, const char *test_file, const char *model_file,
                  const char *parameters, int rank)
{
    DatasetHandle rows, test_rows;
    BoosterHandle booster;
    check(LGBM_DatasetCreateFromFile(train_file, parameters, NULL, &rows));
    check(LGBM_DatasetCreateFromFile(test_file, parameters, rows, &test_rows));
    check(LGBM_BoosterCreate(rows, parameters, &booster));
    check(LGBM_BoosterAddValidData(booster, test_rows));
    for (int i = 0, finished = 0; i < ITERATIONS && !finished; i++)
        check(LGBM_BoosterUpdateOneIter(booster, &finished));
    check(LGBM_BoosterSaveModel(booster, 0, 0, C_API_FEATURE_IMPORTANCE_SPLIT, model_file));
    if (rank == 0)
        print_test_metrics(booster);
    check(LGBM_BoosterFree(booster));
    check(LGBM_DatasetFree(test_rows));
    check(LGBM_DatasetFree(rows));
}

int main(int argc, char **argv)
{
    require(argc == 5, "give it TRAIN_FILE TEST_FILE MODEL 'PARAMETERS'; rank R writes MODEL.R");
    gcoll_team *team;
    if (gcoll_world_create(NULL, &team) != GCOLL_OK)
        return EXIT_FAILURE;
    const int rank = gcoll_team_rank(team), size = gcoll_team_size(team);

    /* Without num_machines, each rank would train alone on its share. */
    char model[MOST_TEXT], parameters[MOST_TEXT];
    require(snprintf(model, MOST_TEXT, "%s.%d", argv[3], rank) < MOST_TEXT &&
                snprintf(parameters, MOST_TEXT, "num_machines=%d %s", size, argv[4]) < MOST_TEXT,
            "an argument is too long");

    check(lightgbm_attach(team));
    train(argv[1], argv[2], model, parameters, rank);
    check(lightgbm_detach());
    return gcoll_team_destroy(team) != GCOLL_OK;
}
