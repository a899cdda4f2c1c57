/* The one table of settings. The config's fields, their defaults and checks, the parser,
 * `gcoll-info --config` and docs/settings-reference.md all come from it. */
#ifndef GCOLL_SETTINGS_TABLE_H
#define GCOLL_SETTINGS_TABLE_H

/* A row has: the field's type and name; the variable's name after its prefix; the parser, from
 * rows.h; the default, where 0 leaves the choice to the library; whether all ranks must have the
 * same; and the help. The config ends with these fields, so new rows go last. */
/* clang-format off */
#define GCOLL_SETTINGS_(ROW)                                                                       \
    ROW(const char *, transports, TRANSPORTS, GCOLL_AS_LIST_(GCOLL_TRANSPORT_NAMES_), 0, true,     \
        "The transports that a world may use. With none named, it takes any that it needs.")       \
    ROW(const char *, tune, TUNE, GCOLL_AS_RULES_, 0, true,                                        \
        "Rules that choose algorithms. They come after the program's and before the built-in "     \
        "ones.")                                                                                   \
    ROW(size_t, slice_bytes, SLICE_BYTES, GCOLL_AS_SIZE_(1, 1 << 30), 0, true,                     \
        "The most of a block that a reduction takes at once; or over shm an allgather, or a "      \
        "broadcast or all-to-all of over 2 ranks. Other calls take 8 times as much. "              \
        "auto is 128k, 1M across nodes, and 4M between named GPUs of one node.")                   \
    ROW(int, lanes, LANES, GCOLL_AS_INTEGER_(1, GCOLL_LANES_), 2, true,                            \
        "How many slices of a call are in flight.")                                                \
    ROW(size_t, scratch_bytes, SCRATCH_BYTES, GCOLL_AS_SIZE_(1, GCOLL_NO_LIMIT_), 64 << 20, true,  \
        "Slices shrink, to no less than 64 bytes, to keep a built-in algorithm's scratch within "  \
        "this. With a block for each of 1,024 ranks the default leaves them 5k, so raise it for "  \
        "teams that large.")                                                                       \
    ROW(size_t, pack_bytes, PACK_BYTES, GCOLL_AS_SIZE_(1, GCOLL_NO_LIMIT_), 16 << 10, true,        \
        "Small pieces for one peer share a message up to this size.")                              \
    ROW(bool, reproducible, REPRODUCIBLE, GCOLL_AS_BOOLEAN_, 0, true,                              \
        "Combine floats in rank order and round once, for the same bits at every count and on "    \
        "every transport.")                                                                        \
    ROW(double, timeout, TIMEOUT, GCOLL_AS_TIMEOUT_, 300, false,                                   \
        "For making a team, and for each call from its start.")                                    \
    ROW(gcoll_fused, fused, FUSED, GCOLL_AS_ENUM_(0, "auto,always,never"), 0, true,                \
        "Whether a team whose ranks all name a device has fused kernels. auto is never if "        \
        "processes share a GPU, on which they would take turns.")                                  \
    ROW(gcoll_switch, node_alltoall, NODE_ALLTOALL, GCOLL_AS_SWITCH_, GCOLL_TRY, true,             \
        "Whether the built-in rules aggregate an all-to-all by node: at small sizes (try), at "    \
        "all (on) or never (off).")                                                                \
    ROW(gcoll_switch, multicast, MULTICAST, GCOLL_AS_SWITCH_, 0, true,                             \
        "Reliable multicast between nodes. auto is off in a world, and on for "                    \
        "gcoll_multicast_open.")                                                                   \
    ROW(const char *, multicast_group, MULTICAST_GROUP, GCOLL_AS_STRING_, 0, true,                 \
        "An address such as 239.1.2.3. With none, each team takes a random one.")                  \
    ROW(const char *, multicast_interface, MULTICAST_INTERFACE, GCOLL_AS_STRING_, 0, false,        \
        "For multicast over UDP, such as eth0. With none, the routing table chooses.")             \
    ROW(double, multicast_timer, MULTICAST_TIMER, GCOLL_AS_DURATION_(3600), 0.001, false,          \
        "How long until a multicast's last packets count as lost.")                                \
    ROW(const char *, verbs_device, VERBS_DEVICE, GCOLL_AS_STRING_, 0, false,                      \
        "Such as mlx5_0 or mlx5_0:1. With none, the first port that is up, InfiniBand before "     \
        "RoCE.")                                                                                   \
    ROW(int, verbs_gid, VERBS_GID, GCOLL_AS_INDEX_(255), 0, false,                                 \
        "The entry of the port's GID table; in a config, GCOLL_GID(n). auto is 0 on InfiniBand, "  \
        "and on RoCE the best of version 2.")                                                      \
    ROW(int, verbs_pkey_index, VERBS_PKEY_INDEX, GCOLL_AS_INTEGER_(0, 65535), 0, false,            \
        "The entry of the port's table that names the partition.")                                 \
    ROW(int, verbs_traffic_class, VERBS_TRAFFIC_CLASS, GCOLL_AS_INTEGER_(0, 255), 0, false,        \
        "On RoCE, four times the DSCP.")                                                           \
    ROW(int, verbs_service_level, VERBS_SERVICE_LEVEL, GCOLL_AS_INTEGER_(0, 15), 0, false,         \
        "InfiniBand's service level.")                                                             \
    ROW(gcoll_switch, gpudirect, GPUDIRECT, GCOLL_AS_SWITCH_, GCOLL_TRY, false,                    \
        "Whether the NIC reads and writes device memory.")                                         \
    ROW(gcoll_log_level, log_level, LOG_LEVEL,                                                     \
        GCOLL_AS_ENUM_(GCOLL_LOG_ERROR, "error,warn,info,debug"), GCOLL_LOG_WARN, false,           \
        "What goes to the log. info adds rank 0's settings, transports and algorithms; debug "     \
        "adds every rank's, for each new shape of call.")                                          \
    ROW(uint64_t, profile_mode, PROFILE_MODE, GCOLL_AS_BITMAP_("log,accum"), 0, false,             \
        "log keeps a trace of calls, rounds and waits; accum keeps totals by collective, "         \
        "algorithm and size.")                                                                     \
    ROW(const char *, profile_file, PROFILE_FILE, GCOLL_AS_STRING_, "gcoll-profile-%r.json",       \
        false, "Where a rank's profile goes. %r is its rank, %h its host and %p its process.")     \
    ROW(size_t, profile_bytes, PROFILE_BYTES, GCOLL_AS_SIZE_(1 << 10, GCOLL_NO_LIMIT_), 16 << 20,  \
        false, "The memory for a rank's trace. Once it is full, the oldest events give way.")   \
    ROW(bool, check, CHECK, GCOLL_AS_BOOLEAN_, 0, true,                                            \
        "Compare each collective's arguments across the ranks before it runs, and name those "     \
        "that differ.")
/* clang-format on */

#define GCOLL_TRANSPORT_NAMES_ "shm,cuda_ipc,ucp,verbs,mlx5"

#endif
