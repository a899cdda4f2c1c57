/* The settings, from a file, the environment and the program. */
#include "desk.h"

#include "support/trial.h"

#define COUNT(list) (sizeof(list) / sizeof *(list))

TestSuite(sources, .timeout = 120);

/* A value for each setting that is not its default, as it is printed, and what the field then has.
 */
static const struct {
    const char *line;
    gcoll_config config;
} samples[] = {{"GCOLL_TRANSPORTS=shm,ucp", {.transports = "shm,ucp"}},
               {"GCOLL_TUNE=bcast:@chain#@ring", {.tune = "bcast:@chain#@ring"}},
               {"GCOLL_SLICE_BYTES=64k", {.slice_bytes = 65536}},
               {"GCOLL_LANES=4", {.lanes = 4}},
               {"GCOLL_SCRATCH_BYTES=5G", {.scratch_bytes = (size_t)5 << 30}},
               {"GCOLL_PACK_BYTES=1000", {.pack_bytes = 1000}},
               {"GCOLL_REPRODUCIBLE=yes", {.reproducible = true}},
               {"GCOLL_TIMEOUT=none", {.timeout = GCOLL_NO_TIMEOUT}},
               {"GCOLL_FUSED=never", {.fused = GCOLL_FUSED_NEVER}},
               {"GCOLL_NODE_ALLTOALL=off", {.node_alltoall = GCOLL_OFF}},
               {"GCOLL_MULTICAST=try", {.multicast = GCOLL_TRY}},
               {"GCOLL_MULTICAST_GROUP=239.1.2.3", {.multicast_group = "239.1.2.3"}},
               {"GCOLL_MULTICAST_INTERFACE=eth0", {.multicast_interface = "eth0"}},
               {"GCOLL_MULTICAST_TIMER=250ms", {.multicast_timer = 0.25}},
               {"GCOLL_VERBS_DEVICE=mlx5_0:1", {.verbs_device = "mlx5_0:1"}},
               {"GCOLL_VERBS_GID=0", {.verbs_gid = GCOLL_GID(0)}},
               {"GCOLL_VERBS_PKEY_INDEX=65535", {.verbs_pkey_index = 65535}},
               {"GCOLL_VERBS_TRAFFIC_CLASS=106", {.verbs_traffic_class = 106}},
               {"GCOLL_VERBS_SERVICE_LEVEL=3", {.verbs_service_level = 3}},
               {"GCOLL_GPUDIRECT=on", {.gpudirect = GCOLL_ON}},
               {"GCOLL_LOG_LEVEL=error", {.log_level = GCOLL_LOG_ERROR}},
               {"GCOLL_PROFILE_MODE=log,accum", {.profile_mode = 3}},
               {"GCOLL_PROFILE_FILE='a \"b\" #%r'", {.profile_file = "a \"b\" #%r"}},
               {"GCOLL_PROFILE_BYTES=1M", {.profile_bytes = 1 << 20}},
               {"GCOLL_CHECK=yes", {.check = true}}};

static void assert_reads_as(const char *text, const gcoll_config *wanted)
{
    gcoll_config c = {0};
    cr_assert_eq(desk_read(&c, text), GCOLL_OK, "%s", desk_logged);
    cr_assert_str_empty(desk_logged);
    desk_assert_same(&c, wanted, text ? text : "the environment");
    gcoll_config_free(&c);
}

Test(sources, each_setting_alone_changes_no_other)
{
    cr_assert_eq(COUNT(samples), GCOLL_SETTING_COUNT_, "every setting needs a sample");
    for (size_t i = 0; i < COUNT(samples); i++) {
        char variable[80];
        assert_reads_as(samples[i].line, &samples[i].config);
        snprintf(variable, sizeof variable, "%s", samples[i].line);
        putenv(variable);
        assert_reads_as(NULL, &samples[i].config);
        clearenv();
        char *printed = desk_print(&samples[i].config);
        assert_says(printed, samples[i].line);
        assert_reads_as(printed, &samples[i].config);
        free(printed);
    }
}

/* As users have stored it. Later versions must read it the same. */
Test(sources, a_typed_file_reads_as_a_clean_one)
{
    static const char *const files[] = {
        "GCOLL_CONFIG_VERSION=1\nGCOLL_SLICE_BYTES=65536\nGCOLL_REPRODUCIBLE=yes\n"
        "GCOLL_TIMEOUT=90s\nGCOLL_PROFILE_MODE=log,accum\nGCOLL_TUNE=@ring#bcast:@chain\n",
        "\xef\xbb\xbfgcoll_slice_bytes = 64 KiB\r\n\r\n  # "
        "Ren\xe9's\r\n\tGcoll_Reproducible\t=\tON\r\n"
        "export GCOLL_TIMEOUT='1.5 min' # it's slow\r\nGCOLL_PROFILE_MODE=\" Accum, LOG \"\r\n"
        "GCOLL_TUNE=@ring#bcast:@chain\t# for now",
        "GCOLL_SLICE_BYTES=64k\rGCOLL_REPRODUCIBLE=1\rEXPORT   GCOLL_TIMEOUT=90000ms\r"
        "GCOLL_PROFILE_MODE=log accum\rGCOLL_TUNE=\"@ring#bcast:@chain\"\rGCOLL_LANES= # none\r",
        "GCOLL_SLICE_BYTES=0.0625M\nGCOLL_SLICE_BYTES=64kB\n\xef\xbb\xbfGCOLL_REPRODUCIBLE=True\n"
        "GCOLL_TIMEOUT=90.000000000 "
        "sec\nGCOLL_PROFILE_MODE=log,accum,\nGCOLL_TUNE=@ring#bcast:@chain\n"
        "GCOLL_PACK_BYTES=Auto\nGCOLL_VERBS_DEVICE=''\n#GCOLL_LANES=3\n"};
    const gcoll_config clean = {.slice_bytes = 65536,
                                .reproducible = true,
                                .timeout = 90,
                                .profile_mode = GCOLL_PROFILE_LOG | GCOLL_PROFILE_ACCUM,
                                .tune = "@ring#bcast:@chain"};
    for (size_t i = 0; i < COUNT(files); i++)
        assert_reads_as(files[i], &clean);
    assert_reads_as("", NULL);
    char *printed = desk_print(&(gcoll_config){.tune = "@ring#\n@chain\n"});
    assert_reads_as(printed, &(gcoll_config){.tune = "@ring# @chain"});
    free(printed);
}

static void assert_refused(gcoll_config config, const char *text, const char *phrase)
{
    cr_assert_eq(desk_read(&config, text), GCOLL_ERR_ARGUMENT, "%s", phrase);
    assert_says(desk_logged, phrase);
    cr_assert(!config.keeper_ && !config.pack_bytes, "the config is as it was");
}

Test(sources, what_is_wrong_is_named)
{
    static const char *const cases[][2] = {
        {"GCOLL_PACK_BYTES=1k\r\n\r\nGCOLL_LANES=5",
         ":3: GCOLL_LANES is '5'; it takes a whole number from 1 to 4"},
        {"GCOLL_LANES=0", "is '0'"},
        {"GCOLL_LANES=2#x", "is '2#x'"},
        {"GCOLL_LANES=18446744073709551618", "GCOLL_LANES is"},
        {"GCOLL_SLICE_BYTES=1,024", "it takes a size such as 4096, 64k or 2 MiB, from 1 to 1G"},
        {"GCOLL_SLICE_BYTES=1.024", "is '1.024'"},
        {"GCOLL_SLICE_BYTES=1.024k", "is '1.024k'"},
        {"GCOLL_SLICE_BYTES=2G", "is '2G'"},
        {"GCOLL_SCRATCH_BYTES=16777217T", "is '16777217T'"},
        {"GCOLL_TIMEOUT=30", "it takes a time with its unit"},
        {"GCOLL_TIMEOUT=5m", "is '5m'"},
        {"GCOLL_MULTICAST_TIMER=none", "is 'none'"},
        {"GCOLL_REPRODUCIBLE=try", "it takes one of no, yes"},
        {"GCOLL_FUSED=yes", "it takes one of auto, always, never"},
        {"GCOLL_LOG_LEVEL=trace", "it takes one of error, warn, info, debug"},
        {"GCOLL_PROFILE_MODE=log,all", "it takes any of log, accum"},
        {"GCOLL_TRANSPORTS=ucx", "it takes any of shm, cuda_ipc, ucp, verbs, mlx5"},
        {"GCOLL_LANES 2", ":1: GCOLL_LANES 2 is not of the form GCOLL_NAME=value"},
        {"GCOLL_PROFILE_FILE=a GCOLL_PROFILE_MODE=log", "has a second setting"},
        {"GCOLL_VERBS_DEVICE=mlx5_0;", "ends with ;"},
        {"GCOLL_VERBS_DEVICE=mlx5_0\xc2\xa0# fast", "no-break"},
        {"[gcoll]", "is not of the form"},
        {"GCOLL_LANES=1\nGCOLL_LANES=2", ":2: GCOLL_LANES has another value on line 1"},
        {"GCOLL_PROFILE_FILE=\"a b", "does not close"},
        {"GCOLL_PROFILE_FILE=\"a\".json", "partly in quotes"},
        {"GCOLL_PROFILE_FILE=a\"", "partly in quotes"},
        {"GCOLL_TUNE=@ring#\\\n@chain", ":1: GCOLL_TUNE ends with a backslash"},
        {"GCOLL_PROFILE_FILE=\xe2\x80\x9cx\xe2\x80\x9d", "curly quote"},
        {"GCOLL_TUNE=0\xe2\x80\x93"
         "4k:@ring",
         "long dash"},
        {"GCOLL_LANES\xc2\xa0= 2", "no-break"},
        {"GCOLL_PROFILE_FILE=caf\xe9", "is not UTF-8"},
        {"lanes: 2\nGCOLL_CONFIG_VERSION=2",
         ":2: GCOLL_CONFIG_VERSION is '2', but this gcoll reads"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_refused((gcoll_config){0}, cases[i][0], cases[i][1]);
        assert_says(desk_logged, "1: /dev/fd/");
    }
    assert_refused((gcoll_config){.lanes = 2}, "GCOLL_LANES=9", "is '9'");
    assert_refused((gcoll_config){.lanes = 9}, NULL, "the config's lanes must be a whole number");
    assert_refused((gcoll_config){.transports = "tcp"}, NULL, "the config's transports is 'tcp'");
    assert_refused((gcoll_config){.prefix = ""}, NULL, "the config's prefix is empty");
    assert_refused((gcoll_config){.config_file = "/no/such"}, NULL, "/no/such: No such file");
    assert_refused((gcoll_config){.config_file = "/"}, NULL, "Is a directory");
    assert_refused((gcoll_config){.config_file = "/dev/zero"}, NULL, "over 1 MiB");
    assert_refused((gcoll_config){.config_file = desk_file("\xff\xfeG\0C\0", 6)}, NULL,
                   "save it as UTF-8");
}

Test(sources, a_file_may_have_one_mebibyte)
{
    enum { MEBIBYTE = 1 << 20 };
    static char text[MEBIBYTE + 2];
    snprintf(text, sizeof text, "%*s", MEBIBYTE, "GCOLL_LANES=3");
    assert_reads_as(text, &(gcoll_config){.lanes = 3});
    text[MEBIBYTE] = '\n';
    assert_refused((gcoll_config){0}, text, "over 1 MiB");
}

Test(sources, what_is_ignored_warns)
{
    static const char *const cases[][2] = {
        {"GCOLL_LNAES=3",
         ":1: GCOLL_LNAES is not a setting, and is ignored; the nearest is GCOLL_LANES"},
        {"slice_bytes=1", "the nearest is GCOLL_SLICE_BYTES"},
        {"GCOLL_SLICE=1", "the nearest is GCOLL_SLICE_BYTES"},
        {"GCOLL_ROOT=a:1", "has no effect in a file"},
        {"GCOLL_TUNE=@ring #bcast:@chain", "has a comment that looks like a rule"},
        {"GCOLL_X=1\nGCOLL_LOG_LEVEL=error", ""}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        gcoll_config c = {0};
        cr_assert_eq(desk_read(&c, cases[i][0]), GCOLL_OK);
        assert_says(desk_logged, cases[i][1]);
        cr_assert(!c.lanes && !c.slice_bytes && *desk_logged == (*cases[i][1] ? '2' : 0));
        gcoll_config_free(&c);
    }
    gcoll_config c = {0};
    setenv("gcoll_lanes", "3", 1);
    setenv("GCOLL_RANK", "0", 1);
    cr_assert(desk_read(&c, NULL) == GCOLL_OK && !c.lanes);
    cr_assert_str_eq(
        desk_logged,
        "2: gcoll_lanes is not a setting, and is ignored; the nearest is GCOLL_LANES\n");
    gcoll_config_free(&c);
}

Test(sources, later_sources_win)
{
    static const char file[] = "GCOLL_LANES=1\nGCOLL_PACK_BYTES=1\nGCOLL_TIMEOUT=1s\n"
                               "GCOLL_REPRODUCIBLE=yes\nGCOLL_TUNE=@ring\n";
    const char *path = desk_file(file, strlen(file));
    gcoll_config c = {.lanes = 3};
    setenv("GCOLL_CONFIG_FILE", path, 1);
    setenv("GCOLL_LANES", "2", 1);
    setenv("GCOLL_PACK_BYTES", "2", 1);
    setenv("GCOLL_REPRODUCIBLE", "no", 1);
    setenv("GCOLL_TUNE", "", 1);
    cr_assert_eq(desk_read(&c, NULL), GCOLL_OK);
    desk_assert_same(&c, &(gcoll_config){.lanes = 3, .pack_bytes = 2, .timeout = 1}, file);

    cluster world;
    c.config_file = "another";
    cr_assert_eq(desk_read(&c, NULL), GCOLL_ERR_ARGUMENT);
    assert_says(desk_logged, "config_file was set after gcoll_config_read");
    c.config_file = NULL;
    c.pack_bytes = 0; /* Once it has been read, zero is the program's word too. */
    cr_assert_eq(desk_join(&world, 1, c, c), GCOLL_OK);
    gcoll_config_free(&c);
    char *printed = desk_print(&world.teams[0]->engine->config), line[80];
    snprintf(line, sizeof line, "\nGCOLL_TIMEOUT=1s  # from %s:3\n", path);
    assert_says(printed, line);
    assert_says(printed, "\nGCOLL_LANES=3  # from the program\n");
    assert_says(printed, "\nGCOLL_PACK_BYTES=16k  # from the program\n");
    assert_says(printed, "\nGCOLL_REPRODUCIBLE=no  # from the environment\n");
    assert_says(printed, "\nGCOLL_FUSED=auto  # from the default\n");
    free(printed);
    cluster_free(&world);
}

Test(sources, an_embedder_chooses_the_sources)
{
    gcoll_config own = {.prefix = "MYRT_"}, closed = {.ignore_environment = true};
    setenv("GCOLL_LANES", "nonsense", 1);
    setenv("GCOLL_CONFIG_FILE", "/no/such", 1);
    setenv("MYRT_LANES", "3", 1);
    cr_assert_eq(desk_read(&closed, NULL), GCOLL_OK);
    desk_assert_same(&closed, NULL, "no sources");
    cr_assert_eq(desk_read(&own, "MYRT_TIMEOUT=2s\nGCOLL_PACK_BYTES=9"), GCOLL_OK);
    desk_assert_same(&own, &(gcoll_config){.lanes = 3, .timeout = 2, .pack_bytes = 9}, "a prefix");
    gcoll_config_free(&own);
    gcoll_config_free(&closed);
}

static void *ration(size_t bytes, void *left)
{
    return (*(int *)left)-- ? malloc(bytes) : NULL;
}

static void give_back(void *pointer, void *left)
{
    (void)left;
    free(pointer);
}

Test(sources, each_allocation_may_fail)
{
    int failures = 0, left = 0;
    gcoll_config c = {.prefix = "GCOLL_", .verbs_device = "x"};
    c.allocator = (gcoll_allocator){.allocate = ration, .release = give_back, .context = &left};
    for (gcoll_status status; (status = desk_read(&c, "GCOLL_TUNE=@ring")); left = ++failures) {
        cr_assert_eq(status, GCOLL_ERR_MEMORY);
        assert_says(desk_logged, "no memory");
    }
    cr_assert(failures >= 5 && left >= 0);
    cr_assert_str_eq(c.tune, "@ring");
    gcoll_config_free(&c);
}

static void assert_all_fail(gcoll_config others, gcoll_config last, gcoll_status status,
                            const char *phrase)
{
    cluster c;
    cr_assert_eq(desk_join(&c, 3, others, last), status, "%s", phrase);
    for (int r = 0; r < c.size; r++)
        assert_says(gcoll_team_error(c.teams[r]), phrase);
    cluster_free(&c);
}

Test(sources, ranks_that_differ_are_named)
{
    const gcoll_config none = {0};
    for (size_t i = 0; i < COUNT(samples); i++) {
        const gcoll_setting_ *s = &gcoll_settings_[i];
        char phrase[80];
        snprintf(phrase, sizeof phrase, "ranks 0 and 2 differ in GCOLL_%s ", s->name);
        if (s->shared && i != GCOLL_SETTING_MULTICAST_GROUP_) /* See the tests of multicast. */
            assert_all_fail(none, samples[i].config, GCOLL_ERR_MISMATCH, phrase);
    }
    assert_all_fail((gcoll_config){.tune = "allreduce:@ring"},
                    (gcoll_config){.tune = "allreduce:@recursive_doubling"}, GCOLL_ERR_MISMATCH,
                    "differ in GCOLL_TUNE");
    assert_all_fail(none, (gcoll_config){.config_file = "/no/such"}, GCOLL_ERR_ARGUMENT,
                    "on rank 2, cannot read the settings file /no/such");

    cluster c;
    const gcoll_config spelt = {.tune = "ALLREDUCE : 0-4096 : @Ring", .lanes = 2, .timeout = 9};
    cr_assert_eq(desk_join(&c, 3, (gcoll_config){.tune = "allreduce:0-4k:@ring"}, spelt), GCOLL_OK);
    cluster_free(&c);
}

Test(sources, any_slice_size_is_right_or_refused)
{
    static const char *const sizes[] = {"131074", "3", "", "-1", "0"};
    const gcoll_config none = {0};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        cluster c;
        setenv("GCOLL_SLICE_BYTES", sizes[i], 1);
        if (i > 2) {
            assert_all_fail(none, none, GCOLL_ERR_ARGUMENT, "GCOLL_SLICE_BYTES is");
            continue;
        }
        cr_assert_eq(desk_join(&c, 3, none, none), GCOLL_OK);
        trial_run(&c, (trial){.call = {.count = i == 1 ? 1001 : 200003, .type = GCOLL_F64}});
        cluster_free(&c);
    }
}
