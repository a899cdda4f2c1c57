/* Real signals, where the library reads from something that can keep it waiting. */
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <criterion/criterion.h>

#include <gcoll/settings.h>

TestSuite(signals, .timeout = 300);

static void ignore(int number)
{
    (void)number;
}

static bool write_slowly(const char *path)
{
    alarm(10);
    usleep(20000);
    const int end = open(path, O_WRONLY);
    return write(end, "GCOLL_TIMEOUT=1", 15) > 0 && !usleep(20000) && write(end, "2s\n", 3) > 0;
}

Test(signals, do_not_cut_short_a_settings_file_that_is_a_pipe)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/gcoll-pipe-%d", getpid());
    cr_assert(!mkfifo(path, 0600));
    const pid_t writer = fork();
    if (!writer)
        _exit(!write_slowly(path));
    cr_assert_gt(writer, 0);
    gcoll_config config = {.config_file = path, .ignore_environment = true};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    ualarm(1000, 1000);
    const gcoll_status status = gcoll_config_read(&config);
    ualarm(0, 0);
    waitpid(writer, NULL, 0);
    remove(path);
    cr_assert(status == GCOLL_OK && config.timeout == 12);
    gcoll_config_free(&config);
}
