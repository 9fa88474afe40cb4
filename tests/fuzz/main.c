/* holdfast-fuzz: every target in one libFuzzer program. scripts/fuzz runs it.
 *
 *   holdfast-fuzz --list                                    each target, and its brief runs
 *   holdfast-fuzz --target=NAME [--sow=DIR] [FLAG|PATH]...  the rest is libFuzzer's
 *
 * libFuzzer ignores flags with two dashes, and passes them on to the copies of itself it starts. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* libFuzzer's callback has no context. */
static const struct fuzz_target *target;
static void *state;

/* No target outlives a power cut, and syncs would take nearly all the time. LMDB must see these
 * too. */
__attribute__((visibility("default"))) int fsync(int fd)
{
    return fcntl(fd, F_GETFD) < 0 ? -1 : 0;
}

__attribute__((visibility("default"))) int fdatasync(int fildes)
{
    return fsync(fildes);
}

_Noreturn static void quit(const char *message)
{
    fprintf(stderr, "holdfast-fuzz: %s\n", message);
    exit(2);
}

/* What follows the flag in the argument that starts with it; NULL if none does. */
static const char *find_flag(char **arguments, const char *flag)
{
    for (; *arguments != NULL; arguments++) {
        if (strncmp(*arguments, flag, strlen(flag)) == 0)
            return *arguments + strlen(flag);
    }
    return NULL;
}

static void write_seeds(const char *directory)
{
    struct hf_buffer seeds = {0};
    struct hf_error err;
    int fd;
    if (hf_directory_open(directory, &fd, &err) != HF_OK)
        quit(err.message);
    target->sow(state, &seeds);
    struct hf_reader reader = {.rest = hf_buffer_view(&seeds)};
    for (unsigned number = 0; reader.rest.size > 0; number++) {
        char name[32];
        snprintf(name, sizeof(name), "seed-%u", number);
        if (hf_file_replace(fd, name, hf_take_sized(&reader), &err) != HF_OK)
            quit(err.message);
    }
    hf_buffer_free(&seeds);
    close(fd);
}

static void close_target(void)
{
    if (target->close != NULL)
        target->close(state);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    const char *name = find_flag(*argv, "--target=");
    bool lists = find_flag(*argv, "--list") != NULL;
    for (size_t i = 0; (target = fuzz_target_at(i)) != NULL; i++) {
        if (lists)
            printf("%s %u\n", target->name, target->brief_runs);
        else if (name != NULL && strcmp(name, target->name) == 0)
            break;
    }
    if (lists)
        exit(EXIT_SUCCESS);
    if (target == NULL)
        quit("give --target=NAME, with one of the names in --list");

    state = target->open != NULL ? target->open() : NULL;
    (void)atexit(close_target);
    const char *directory = find_flag(*argv, "--sow=");
    if (directory != NULL)
        write_seeds(directory);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (void)target->run(state, hf_slice_of(data, size));
    return 0;
}
