/* The ranks of a job as children of this process, for them to meet by gcoll_world_create. */
#ifndef GCOLL_TESTS_CROWD_H
#define GCOLL_TESTS_CROWD_H

#include <dirent.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <gcoll/world.h>

enum { CROWD_RANKS = 24, CROWD_SECONDS = 100 };

typedef struct crowd {
    int size;
    pid_t pids[CROWD_RANKS];
} crowd;

/* Part of the name of the jobs that this process starts. */
static int crowd_job;

static inline void crowd_place(int rank, int size)
{
    char text[32];
    snprintf(text, sizeof text, "test-%d-%d", getpid(), crowd_job);
    setenv("GCOLL_JOB", text, 1);
    snprintf(text, sizeof text, "%d", rank);
    setenv("GCOLL_RANK", text, 1);
    snprintf(text, sizeof text, "%d", size);
    setenv("GCOLL_SIZE", text, 1);
}

/* Each rank exits with whether `life` failed. One that hangs is ended by an alarm. */
static inline crowd crowd_fork(int size, bool (*life)(int rank))
{
    crowd c = {.size = size};
    fflush(NULL);
    for (int r = size - 1; r >= 0; r--) {
        crowd_place(r, size);
        if ((c.pids[r] = fork()) < 0)
            abort();
        if (c.pids[r])
            continue;
        alarm(CROWD_SECONDS);
        _exit(!life(r));
    }
    return c;
}

static bool (*crowd_body)(gcoll_team *);

static inline bool crowd_live_in_a_team(int rank)
{
    gcoll_team *team = NULL;
    const gcoll_config config = {.timeout = GCOLL_NO_TIMEOUT};
    const bool good = gcoll_world_create(&config, &team) == GCOLL_OK && crowd_body(team);
    if (!good)
        fprintf(stderr, "rank %d: %s\n", rank, gcoll_team_error(team));
    return gcoll_team_destroy(team) == GCOLL_OK && good;
}

/* Likewise, for ranks that run `body` on a world with no timeout. */
static inline crowd crowd_start(int size, bool (*body)(gcoll_team *))
{
    crowd_body = body;
    return crowd_fork(size, crowd_live_in_a_team);
}

/* How a child ended; 0 if well. */
static inline int crowd_reap(pid_t pid)
{
    int how = -1;
    while (waitpid(pid, &how, 0) < 0 && errno == EINTR)
        continue;
    return how;
}

/* Waits for all, and says whether they ended well, leaving `victim` aside. That one comes last, so
 * the others have to do with a process that nobody has waited for. */
static inline bool crowd_ends_well(const crowd *c, int victim)
{
    bool good = true;
    for (int r = 0; r < c->size; r++) {
        const int how = r == victim ? 0 : crowd_reap(c->pids[r]);
        if (how)
            fprintf(stderr, "rank %d of %d ended with %#x\n", r, c->size, how);
        good &= !how;
    }
    if (victim >= 0)
        crowd_reap(c->pids[victim]);
    return good;
}

/* Zeroed memory that later children share. */
static inline void *crowd_share(size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

/* The entries of a folder whose names begin so. */
static inline int crowd_count(const char *path, const char *start)
{
    int count = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        count += !strncmp(entry->d_name, start, strlen(start));
    if (folder)
        closedir(folder);
    return count;
}

#endif
