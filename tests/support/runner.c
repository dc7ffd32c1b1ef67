/* SPDX-License-Identifier: MIT */
/*
 * usage: suite fake|gpu|require-gpu. CK_RUN_CASE picks one test, CK_RUN_SUITE one file. Except on
 * Windows, TEST_JOBS is the number of cases that run at once.
 */
#include "harness.h"

#ifdef _WIN32
#include <process.h>
#else
#include <sys/wait.h>
#endif

const struct fake_control *fake;

static struct enrolled {
    const TTest *test;
    enum test_place place;
    int cases;
} tests[768];
static int test_count;

void enrol(const TTest *test, enum test_place place, int cases)
{
    if (test_count == COUNT(tests))
        abort();
    tests[test_count++] = (struct enrolled){test, place, cases};
}

long setting(const char *name, long fallback)
{
    const char *text = getenv(name);

    return text ? strtol(text, NULL, 10) : fallback;
}

void open_fake(const char *path)
{
    void *library = gpu_open(path);

    ck_assert_msg(library, "%s does not load", path);
    fake = (const struct fake_control *)library_symbol(library, "fake_control");
    setenv("GPUEV_DRIVER", path, 1);
}

static void use_fake(void)
{
    unsetenv("CUDA_VISIBLE_DEVICES");
    open_fake(FAKE_DRIVER);
}

#ifdef TEST_HIP
#define open_real hip_open
#define obstacle_to hip_obstacle
#else
#define open_real() gpu_open(REAL_DRIVER)
#define obstacle_to(test) NULL
#endif

static void use_real(void)
{
    ck_assert_msg(open_real(), "the real driver does not load");
}

/* Many calls put off cancellation for a while. */
static void check_thread_is_as_it_was(void)
{
    int state = -1;

    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    EQUAL(state, PTHREAD_CANCEL_ENABLE);
}

enum host { HOST_GPU, HOST_NO_DRIVER, HOST_NO_GPU };

/* Without gpuev, whose faults must not make a test skip. */
static enum host try_driver(void)
{
    if (!open_real())
        return gpu_open("libcuda.so") ? HOST_NO_GPU : HOST_NO_DRIVER;
    if (!cu.cuInit || cu.cuInit(0) != 0)
        return HOST_NO_GPU;
#ifdef TEST_HIP
    hip_compile_kernel();
#endif
    return HOST_GPU;
}

static bool real;
static int ran, failed;

static long time_limit_s(void)
{
    return setting("TEST_SECONDS", 60) + setting("SOAK_SECONDS", 0);
}

/* Runs the cases from `first` up to `end`, each in a forked process where there are any. */
static void run_cases(const struct enrolled *entry, int first, int end)
{
    Suite *suite = suite_create(strrchr(entry->test->file, '/') + 1);
    TCase *tcase = tcase_create(entry->test->name);

    if (entry->place != ON_NO_DRIVER)
        tcase_add_checked_fixture(tcase, real ? use_real : use_fake, NULL);
    tcase_add_checked_fixture(tcase, NULL, check_thread_is_as_it_was);
    tcase_set_timeout(tcase, (double)time_limit_s());
    tcase_add_loop_test(tcase, entry->test, first, end);
    suite_add_tcase(suite, tcase);

    SRunner *runner = srunner_create(suite);
    fflush(stdout);
    srunner_run_all(runner, CK_SILENT);

    TestResult **failures = srunner_failures(runner);
    for (int i = 0; i < srunner_ntests_failed(runner); i++, failed++)
        printf("FAIL: %s: %s:%d: %s\n", tr_tcname(failures[i]), tr_lfile(failures[i]),
               tr_lno(failures[i]), tr_msg(failures[i]));
    fflush(stdout);
    ran += srunner_ntests_run(runner);
    free(failures);
    srunner_free(runner);
}

/* A process that was started for one case tells its result by its exit status. */
static int exit_status(void)
{
    return failed ? 1 : ran ? 0 : 77;
}

#ifdef _WIN32
#define examine_host try_driver
#define finish_jobs()

static void *end_in_time(void *unused)
{
    sleep_ns(time_limit_s() * SECONDS);
    _exit(124);
    return unused;
}

/* With no fork, this program starts itself again for each case, and names it in TEST_ONE. */
static void run_test(const struct enrolled *entry, char **argv)
{
    for (int variant = 0; variant < entry->cases; variant++) {
        char which[32];

        snprintf(which, sizeof which, "%d", (int)(entry - tests) * 1000 + variant);
        setenv("TEST_ONE", which, 1);

        intptr_t status = _spawnl(_P_WAIT, _pgmptr, "suite", argv[1], NULL);
        ran += status != 77;
        failed += status != 0 && status != 77;
        if (status != 0 && status != 77)
            printf("FAIL: %s, case %d: exit status %d\n", entry->test->name, variant, (int)status);
    }
}
#else
/* In a child, since tests are forked from here. */
static enum host examine_host(void)
{
    int status;
    pid_t pid = fork();

    if (pid == 0)
        _exit(try_driver());
    waitpid(pid, &status, 0);
    return WIFEXITED(status) && WEXITSTATUS(status) <= HOST_NO_GPU ? WEXITSTATUS(status)
                                                                   : HOST_NO_GPU;
}

static long running_jobs;

static void finish_a_job(void)
{
    int status;

    if (wait(&status) < 0)
        abort();
    running_jobs--;
    if (WIFEXITED(status) && WEXITSTATUS(status) == 77)
        return;
    ran++;
    failed += status != 0;
    if (WIFSIGNALED(status))
        printf("FAIL: the process that ran a case got signal %d\n", WTERMSIG(status));
}

static void finish_jobs(void)
{
    while (running_jobs > 0)
        finish_a_job();
}

/* These files expect the library to learn from real time, which it does not on a busy machine. */
static bool needs_a_free_processor(const TTest *test)
{
    return strstr(test->file, "paced/waits.c") || strstr(test->file, "unit/interrupt.c");
}

/* Check runs one case at a time, so each job is a process with a runner of its own. */
static void run_test(const struct enrolled *entry, char **argv)
{
    long most_jobs = setting("TEST_JOBS", 1);

    (void)argv;
    if (most_jobs <= 1 || needs_a_free_processor(entry->test)) {
        finish_jobs();
        run_cases(entry, 0, entry->cases);
        return;
    }
    for (int variant = 0; variant < entry->cases; variant++) {
        if (running_jobs == most_jobs)
            finish_a_job();
        fflush(stdout);

        pid_t pid = fork();
        if (pid < 0)
            abort();
        if (pid == 0) {
            ran = failed = 0;
            run_cases(entry, variant, variant + 1);
            _exit(exit_status());
        }
        running_jobs++;
    }
}
#endif

int main(int argc, char **argv)
{
    const char *mode = argc == 2 ? argv[1] : "";
    bool required = strcmp(mode, "require-gpu") == 0;
    int skipped = 0;

    real = required || strcmp(mode, "gpu") == 0;
    if (!real && strcmp(mode, "fake") != 0) {
        fprintf(stderr, "usage: %s fake|gpu|require-gpu\n", argv[0]);
        return 64;
    }
    unsetenv("GPUEV_MODE");
    unsetenv("GPUEV_DRIVER");
#ifdef _WIN32
    int one = (int)setting("TEST_ONE", -1);
    if (one >= 0) {
        spawn(end_in_time, NULL);
        run_cases(&tests[one / 1000], one % 1000, one % 1000 + 1);
        return exit_status();
    }
#endif

    enum host host = examine_host();
    int inapplicable = 0;
    for (const struct enrolled *entry = tests; entry < tests + test_count; entry++) {
        const char *obstacle = obstacle_to(entry->test->name);

        if (entry->place != ON_BOTH && real != (entry->place == ON_GPU))
            continue;
        if (obstacle) {
            printf("skipped: %s: %s\n", entry->test->name, obstacle);
            inapplicable += entry->cases;
        } else if (real ? host != HOST_GPU && !required
                        : entry->place == ON_NO_DRIVER && host != HOST_NO_DRIVER)
            skipped += entry->cases;
        else
            run_test(entry, argv);
    }
    finish_jobs();
    if (skipped && real)
        printf("skipped: %d tests on the real driver: %s\n", skipped,
               host == HOST_NO_DRIVER ? "this host does not have it" : "it finds no GPU");
    else if (skipped)
        printf("skipped: %d tests that need a host with no NVIDIA driver\n", skipped);
    printf("%d passed, %d failed, %d skipped\n", ran - failed, failed, skipped + inapplicable);
    return exit_status();
}
