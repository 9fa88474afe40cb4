/* holdfast-world: runs seeds in worker processes, so that a crash too names its seed. */
#include <getopt.h>
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parse.h"
#include "run.h"

enum {
    EXIT_USAGE = 2,
    JOB_LIMIT = 1024,
    SEED_TIME_LIMIT_S = 120
};

struct arguments {
    uint64_t first_seed;
    uint64_t seed_count;
    uint64_t job_count;
    uint64_t failure_limit;
    bool trace;
    bool every_fault;
    bool add;
    bool help;
};

/* In memory that the workers share. */
struct board {
    atomic_uint_fast64_t taken_count;
    struct worker {
        pid_t pid;
        uint64_t seed; /* The one that it is running. */
        struct totals totals;
    } workers[JOB_LIMIT];
};

static const char usage[] =
    "Usage: holdfast-world [--seed N] [--seeds COUNT] [OPTION]...\n"
    "       holdfast-world --add REPORT...\n"
    "Runs whole members through random faults, and checks what their clients see.\n"
    "\n"
    "  --seed N          the first seed (1)\n"
    "  --seeds COUNT     how many seeds to run (1)\n"
    "  --jobs COUNT      how many to run at once (one for each processor)\n"
    "  --failures COUNT  stop once so many have failed (10)\n"
    "  --trace           print faults, requests, replies, syncs and the members' logs\n"
    "  --every-fault     fail if some kind of fault or event never happens\n"
    "  --add             print the sum of reports that earlier runs printed\n";

static bool parse_number(const char *flag, uint64_t least, uint64_t most, uint64_t *value)
{
    if (hf_parse_u64(hf_slice_of_text(optarg), value) && *value >= least && *value <= most)
        return true;
    fprintf(stderr, "holdfast-world: %s takes a whole number from %" PRIu64 " to %" PRIu64 "\n",
            flag, least, most);
    return false;
}

static bool parse_arguments(int argc, char **argv, struct arguments *arguments)
{
    static const struct option flags[] = {
        {"seed", required_argument, NULL, 's'},
        {"seeds", required_argument, NULL, 'n'},
        {"jobs", required_argument, NULL, 'j'},
        {"failures", required_argument, NULL, 'f'},
        {"trace", no_argument, NULL, 't'},
        {"every-fault", no_argument, NULL, 'e'},
        {"add", no_argument, NULL, 'a'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    bool valid = true;
    for (int flag; valid && (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        switch (flag) {
        case 's': valid = parse_number("--seed", 0, INT64_MAX, &arguments->first_seed); break;
        case 'n': valid = parse_number("--seeds", 1, INT64_MAX, &arguments->seed_count); break;
        case 'j': valid = parse_number("--jobs", 1, JOB_LIMIT, &arguments->job_count); break;
        case 'f':
            valid = parse_number("--failures", 1, INT64_MAX, &arguments->failure_limit);
            break;
        case 't': arguments->trace = true; break;
        case 'e': arguments->every_fault = true; break;
        case 'a': arguments->add = true; break;
        case 'h': arguments->help = true; break;
        default: valid = false;
        }
    }
    return valid && arguments->add == (optind < argc);
}

static int add_reports(char **paths)
{
    struct totals sum = {0};
    for (; *paths != NULL; paths++) {
        FILE *report = fopen(*paths, "re");
        if (report == NULL) {
            perror(*paths);
            return EXIT_FAILURE;
        }
        bool whole = totals_read(&sum, report);
        fclose(report);
        if (!whole) {
            fprintf(stderr, "holdfast-world: %s is not a whole report of this build's\n", *paths);
            return EXIT_FAILURE;
        }
    }
    totals_print(&sum, stdout);
    return sum.of[TALLY_SEEDS_FAILED] == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static _Noreturn void work(const struct arguments *arguments, struct board *board,
                           struct worker *worker)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_prepare();
    for (uint64_t taken;
         (taken = atomic_fetch_add(&board->taken_count, 1)) < arguments->seed_count;) {
        worker->seed = arguments->first_seed + taken;
        alarm(arguments->trace ? 0 : SEED_TIME_LIMIT_S);
        struct totals totals = run_seed(worker->seed, arguments->trace ? stdout : NULL);
        totals_add(&worker->totals, &totals);
    }
    exit(EXIT_SUCCESS); /* Not _exit(): a build for scripts/seeds writes its profile now. */
}

static void hire(const struct arguments *arguments, struct board *board, struct worker *worker)
{
    pid_t pid = fork();
    if (pid == 0)
        work(arguments, board, worker);
    if (pid < 0) {
        perror("holdfast-world: start a worker");
        exit(EXIT_FAILURE);
    }
    worker->pid = pid;
}

static struct totals supervise(const struct arguments *arguments, struct board *board)
{
    struct totals sum = {0};
    for (size_t i = 0; i < arguments->job_count; i++)
        hire(arguments, board, &board->workers[i]);
    int status;
    for (pid_t pid; (pid = wait(&status)) > 0;) {
        struct worker *worker = board->workers;
        while (worker->pid != pid)
            worker++;
        if (status == 0)
            continue;
        if (WIFSIGNALED(status))
            printf("seed %" PRIu64 ": %s\n", worker->seed, strsignal(WTERMSIG(status)));
        if (!arguments->trace)
            printf("    replay it with: holdfast-world --seed %" PRIu64 " --trace\n", worker->seed);
        if (++sum.of[TALLY_SEEDS_FAILED] < arguments->failure_limit)
            hire(arguments, board, worker);
        else
            atomic_store(&board->taken_count, arguments->seed_count);
    }
    for (size_t i = 0; i < arguments->job_count; i++)
        totals_add(&sum, &board->workers[i].totals);
    return sum;
}

/* clock_gettime() is the simulated one. */
static double real_seconds(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return (double)now.tv_sec + (double)now.tv_usec / 1e6;
}

static int run_seeds(const struct arguments *arguments)
{
    struct board *board =
        mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (board == MAP_FAILED) {
        perror("holdfast-world: map the workers' board");
        return EXIT_FAILURE;
    }
    double start = real_seconds();
    struct totals totals = supervise(arguments, board);
    double seconds = real_seconds() - start;
    uint64_t run_count = totals.of[TALLY_SEEDS] + totals.of[TALLY_SEEDS_FAILED];
    if (totals.of[TALLY_SEEDS] > 0 || !arguments->trace) {
        totals_print(&totals, stdout);
        printf("seeds %" PRIu64 " to %" PRIu64 ", %" PRIu64 " at once: %.1f s, %.0f a second\n",
               arguments->first_seed, arguments->first_seed + run_count - 1, arguments->job_count,
               seconds, (double)run_count / seconds);
    }
    bool complete = !arguments->every_fault || totals_are_complete(&totals, stdout);
    return complete && totals.of[TALLY_SEEDS_FAILED] == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    cpu_set_t processors;
    struct arguments arguments = {
        .first_seed = 1,
        .seed_count = 1,
        .job_count =
            sched_getaffinity(0, sizeof(processors), &processors) == 0 ? CPU_COUNT(&processors) : 1,
        .failure_limit = 10,
    };
    if (!parse_arguments(argc, argv, &arguments) || arguments.help) {
        fputs(usage, arguments.help ? stdout : stderr);
        return arguments.help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    if (arguments.add)
        return add_reports(argv + optind);
    arguments.job_count = arguments.trace ? 1 : hf_min(arguments.job_count, arguments.seed_count);
    setvbuf(stdout, NULL, _IOLBF, 0); /* A crash must not swallow the end of the trace. */
    return run_seeds(&arguments);
}
