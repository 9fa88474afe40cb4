#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/parse.h"
#include "base/secret.h"
#include "client/cli/encoding.h"
#include "client/cli/tool.h"
#include "proto/session_id.h"

static enum hf_status read_timeout(const char *text, uint32_t *timeout_ms, struct hf_error *err)
{
    const uint64_t day_ms = 86400000;
    uint64_t parsed_ms;
    if (text == NULL)
        return HF_OK;
    if (hf_parse_duration(text, &parsed_ms, err) != HF_OK) {
        hf_error_wrap(err, "--timeout");
        return HF_INVALID;
    }
    if (parsed_ms == 0 || parsed_ms > day_ms)
        return hf_fail(err, HF_INVALID, "--timeout is out of range: give 1ms to 24h");
    *timeout_ms = (uint32_t)parsed_ms;
    return HF_OK;
}

static enum hf_status read_secret(const struct invocation *invocation, enum option_id option,
                                  struct hf_secret *secret, struct hf_error *err)
{
    const char *path = invocation->options[option];
    enum hf_status status = path == NULL ? HF_OK : hf_secret_load(path, secret, err);
    if (status != HF_OK)
        hf_error_wrap(err, "check %s", tool_options[option].name);
    return status;
}

static enum hf_status open_client(const struct invocation *invocation, struct hf_client **client,
                                  struct hf_error *err)
{
    struct hf_client_options options = {.size = sizeof(options)};
    struct hf_secret secret = {0};
    struct hf_secret password = {0};
    if (read_timeout(invocation->options[OPTION_TIMEOUT], &options.timeout_ms, err) != HF_OK ||
        read_secret(invocation, OPTION_SECRET_FILE, &secret, err) != HF_OK ||
        read_secret(invocation, OPTION_PASSWORD_FILE, &password, err) != HF_OK)
        return HF_INVALID;
    options.secret = hf_secret_view(&secret);
    options.password = hf_secret_view(&password);

    const char *members = invocation->options[OPTION_SERVER];
    if (hf_client_open(members == NULL ? HF_DEFAULT_ADDRESS : members, &options, client, err) ==
        HF_OK)
        return HF_OK;
    hf_error_wrap(err, "--server");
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
    if (status == HF_DENIED)
        hf_error_wrap(err, "denied (check --secret-file or --password-file)");
    if (status == HF_CONFLICT)
        hf_error_wrap(err, "the condition is false, so nothing changed");
    if (status == HF_REFUSED && err->retry_after_ms == 0)
        hf_error_wrap(err, "refused, so nothing changed (try again later)");
    else if (status == HF_REFUSED)
        hf_error_wrap(err, "refused, so nothing changed (try again in %" PRIu32 "ms)",
                      err->retry_after_ms);
}

static enum exit_status run_command(const struct invocation *invocation, struct hf_error *err)
{
    const struct command *command = invocation->command;
    struct job job = {.invocation = invocation, .json = invocation->options[OPTION_JSON] != NULL};
    struct hf_client *client = NULL;
    enum hf_status status = open_client(invocation, &client, err);
    if (status == HF_OK && command->prepare != NULL)
        status = command->prepare(&job, err);

    bool misused = status == HF_INVALID;
    if (status == HF_OK)
        status = command->run(client, &job, err);
    explain(status, err);
    hf_client_close(client);
    hf_buffer_free(&job.key);
    hf_buffer_free(&job.value);
    free(job.fields);
    return misused ? EXIT_USAGE : exit_status_of(status);
}

static enum exit_status run(int argc, char **argv, struct hf_error *err)
{
    struct invocation invocation;
    if (parse_arguments(argc, argv, &invocation, err) != HF_OK)
        return EXIT_USAGE;
    if (invocation.options[OPTION_HELP] != NULL)
        print_help(invocation.command);
    else if (invocation.options[OPTION_VERSION] != NULL)
        printf("holdfast %s\n", hf_release());
    else
        return run_command(&invocation, err);
    return EXIT_DONE;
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
