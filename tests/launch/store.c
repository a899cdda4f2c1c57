/* Teams from a key-value store, whose ranks one thread drives. */
#include <gcoll/launch/store.h>
#include <gcoll/transport/shm.h>

#include "support/trial.h"

TestSuite(store, .timeout = 120);

enum { RANKS = 3, MOST = 64 };

static struct {
    char key[64], value[512];
    size_t bytes;
} entries[MOST];
static int count, calls;
static gcoll_status trouble;

static int find(const char *key)
{
    int i = 0;
    while (i < count && strcmp(entries[i].key, key) != 0)
        i++;
    return i;
}

static gcoll_status put(void *context, const char *key, const void *value, size_t bytes)
{
    if (++*(int *)context % 2)
        return GCOLL_IN_PROGRESS;
    cr_assert(find(key) == count && count < MOST && bytes <= sizeof entries->value, "%s", key);
    snprintf(entries[count].key, sizeof entries->key, "%s", key);
    memcpy(entries[count].value, value, bytes);
    entries[count++].bytes = bytes;
    return GCOLL_OK;
}

static gcoll_status get(void *context, const char *key, void *value, size_t bytes)
{
    const int i = find(key);
    (void)context;
    if (trouble || i == count)
        return trouble ? trouble : GCOLL_AGAIN;
    cr_assert_eq(entries[i].bytes, bytes);
    memcpy(value, entries[i].value, bytes);
    return GCOLL_OK;
}

static void fill(gcoll_store *stores, const char *name)
{
    for (int r = 0; r < RANKS; r++)
        stores[r] = (gcoll_store){
            .rank = r, .size = RANKS, .name = name, .put = put, .get = get, .context = &calls};
}

static cluster start(gcoll_store *stores)
{
    cluster c = {0};
    for (int r = 0; r < RANKS; r++) {
        gcoll_transport transport;
        const gcoll_bootstrap bootstrap = gcoll_store_bootstrap(&stores[r]);
        cr_assert_eq(gcoll_shm_open(&bootstrap, NULL, &transport), GCOLL_OK);
        cluster_add(&c, &transport, RANKS, &(gcoll_config){.timeout = 20});
    }
    return c;
}

static void finish(cluster *c)
{
    cr_assert_eq(cluster_settle(c), GCOLL_OK);
    trial_run(c, (trial){.call.count = 100});
    cluster_free(c);
}

Test(store, serves_teams_in_turn_and_under_other_names_at_once)
{
    gcoll_store first[RANKS], second[RANKS];
    fill(first, NULL);
    fill(second, "second");
    for (int turn = 0; turn < 2; turn++) {
        cluster a = start(first), b = start(second);
        finish(&b);
        finish(&a);
    }
}

Test(store, an_error_fails_one_team_and_not_the_next)
{
    gcoll_store stores[RANKS];
    fill(stores, "job");
    trouble = GCOLL_ERR_SYSTEM;
    cluster c = start(stores);
    cr_assert_eq(cluster_settle(&c), GCOLL_ERR_SYSTEM);
    cluster_free(&c);
    trouble = GCOLL_OK;
    c = start(stores);
    finish(&c);
}

Test(store, one_that_lacks_a_callback_gives_no_ranks)
{
    cr_assert_eq(gcoll_store_bootstrap(NULL).size, 0);
    cr_assert_eq(gcoll_store_bootstrap(&(gcoll_store){.size = 2, .put = put}).size, 0);
}
