#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/secret.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "proto/session_id.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_NO = 1, /* Not found, or the condition is false. */
    EXIT_USAGE = 2,
    EXIT_FAILED = 3
};

static enum hf_status read_secret(const struct job *job, const struct tool_option *option,
                                  struct hf_secret *secret, struct hf_error *err)
{
    const char *path = value_of(job, option);
    if (path == NULL)
        return HF_OK;
    struct hf_secret for_members;
    enum hf_status status = option == &option_secret_file
                                ? hf_secret_load_pair(path, secret, &for_members, err)
                                : hf_secret_load(path, secret, err);
    if (status != HF_OK)
        hf_error_wrap(err, "check %s", option->name);
    return status;
}

/* Such a message names its own remedy. */
static bool is_about_tls(const struct hf_error *err)
{
    return strstr(err->message, "TLS: ") != NULL;
}

static enum hf_status open_client(struct job *job, struct hf_error *err)
{
    uint64_t timeout_ms = 0;
    struct hf_secret secret = {0};
    struct hf_secret password = {0};
    struct hf_slice user = {0};
    if (read_duration(job, &option_timeout, 1, DAY_MS, &timeout_ms, err) != HF_OK ||
        read_secret(job, &option_secret_file, &secret, err) != HF_OK ||
        read_word(job, &option_login, &user, err) != HF_OK ||
        read_secret(job, &option_password_file, &password, err) != HF_OK)
        return HF_INVALID;

    struct hf_client_options options = {.size = sizeof(options),
                                        .timeout_ms = (uint32_t)timeout_ms,
                                        .secret = hf_secret_view(&secret),
                                        .user = user,
                                        .password = hf_secret_view(&password)};
    options.tls = has(job, &option_tls);
    options.tls_ca_file = value_of(job, &option_tls_ca_file);
    options.tls_cert_file = value_of(job, &option_tls_cert_file);
    options.tls_key_file = value_of(job, &option_tls_key_file);
    options.tls_name = value_of(job, &option_tls_name);
    const char *members =
        has(job, &option_server) ? value_of(job, &option_server) : HF_DEFAULT_ADDRESS;
    if (hf_client_open(members, &options, &job->client, err) == HF_OK)
        return HF_OK;
    if (!is_about_tls(err))
        hf_error_wrap(err,
                      user.size > 0 ? "check --server, --login and --password-file" : "--server");
    return HF_INVALID;
}

static enum exit_status exit_status_of(enum hf_status status)
{
    if (status == HF_OK)
        return EXIT_DONE;
    return status == HF_NOT_FOUND || status == HF_CONFLICT ? EXIT_NO : EXIT_FAILED;
}

static void explain(enum hf_status status, struct hf_error *err)
{
    if (status == HF_DENIED && !is_about_tls(err))
        hf_error_wrap(err, "denied (check --secret-file, or --login and --password-file)");
    if (status == HF_CONFLICT)
        hf_error_wrap(err, "the condition is false, so nothing changed");
    if (status == HF_REFUSED && err->retry_after_ms == 0)
        hf_error_wrap(err, "refused, so nothing changed (try again later)");
    else if (status == HF_REFUSED)
        hf_error_wrap(err, "refused, so nothing changed (try again in %" PRIu32 "ms)",
                      err->retry_after_ms);
}

static enum exit_status run_command(struct job *job, struct hf_error *err)
{
    if (!job->command->asks_no_member && open_client(job, err) != HF_OK)
        return EXIT_USAGE;
    enum hf_status status = job->command->run(job, err);
    explain(status, err);
    hf_client_close(job->client);
    return status == HF_INVALID && !job->has_used_client ? EXIT_USAGE : exit_status_of(status);
}

static enum exit_status run(int argc, char **argv, struct hf_error *err)
{
    struct job job = {0};
    enum exit_status status = EXIT_DONE;
    if (parse_arguments(argc, argv, all_commands, &job, err) != HF_OK)
        status = EXIT_USAGE;
    else if (has(&job, &option_help) && job.command == NULL)
        print_overview(all_commands);
    else if (has(&job, &option_help))
        print_help(job.command);
    else if (has(&job, &option_version))
        printf("holdfast %s\n", hf_release());
    else
        status = run_command(&job, err);
    hf_buffer_free(&job.input);
    hf_arena_free(&job.arena);
    return status;
}

/* A message may quote any argument, and an id may have been put in the place of any. Half an id
 * counts too, since a quotation may be cut short. */
static void hide_ids(char *message)
{
    while (*message != '\0') {
        size_t digits = strspn(message, "0123456789abcdefABCDEF");
        if (digits >= HF_SESSION_ID_LENGTH / 2) {
            memset(message, '*', 3);
            memmove(message + 3, message + digits, strlen(message + digits) + 1);
            digits = 3;
        }
        message += hf_max(digits, 1);
    }
}

/* If one is closed, a socket would take its number and receive our output. Each is opened the
 * wrong way round, so that using it still fails. */
static void occupy_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0)
            (void)open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
    }
}

int main(int argc, char **argv)
{
    occupy_standard_streams();
    signal(SIGPIPE, SIG_IGN);
    json_set_alloc_funcs(hf_alloc, free); /* So that no field is ever silently left out. */

    struct hf_error err = {0};
    enum exit_status status = run(argc, argv, &err);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        if (errno == EPIPE) /* The reader left on purpose, as `head` does. */
            return EXIT_FAILED;
        status = hf_fail_errno(&err, EXIT_FAILED,
                               "the command ran, but its output is lost: write standard output");
    }
    if (status != EXIT_DONE) {
        hide_ids(err.message);
        hf_make_printable(err.message);
        fprintf(stderr, "holdfast: %s\n", err.message);
    }
    return (int)status;
}
