/* holdfast-server: one member of a group. */
#include <stdlib.h>

#include "base/log.h"
#include "server/repair/crash.h"
#include "server/repair/inspect.h"
#include "server/server.h"

enum {
    EXIT_USAGE = 2,
    EXIT_NOT_CHECKED = 3
};

static void print_listing(const struct hf_config *config, struct hf_slice listing)
{
    if (listing.size > 0)
        fwrite(listing.data, 1, listing.size, stdout);
    if (config->stray_variables[0] != '\0')
        printf("# Variables that are no settings: %s\n", config->stray_variables);
    printf("# The settings are sound: member %s of group %s would listen on %s.\n", config->id.text,
           config->group_name.text, config->listen.text);
}

static enum hf_status perform(struct hf_config *config, struct hf_slice listing,
                              struct hf_error *err)
{
    if (config->task == HF_TASK_HELP) {
        hf_config_print_help(stdout);
        return HF_OK;
    }
    if (config->task == HF_TASK_VERSION) {
        puts("holdfast-server " HF_RELEASE);
        return HF_OK;
    }
    if (config->task == HF_TASK_CHECK_CONFIG) {
        print_listing(config, listing);
        return HF_OK;
    }
    if (config->task == HF_TASK_CHECK)
        return hf_inspect(config->data_path, stdout, err);
    struct hf_data_dir dir;
    enum hf_status status = hf_data_dir_open(config, &dir, err);
    if (status != HF_OK)
        return status;
    hf_crash_watch(&dir);
    if (config->task == HF_TASK_INIT)
        hf_log_info("%s is ready: start the member without --init", config->data_path);
    else
        status = hf_serve(config, &dir, err);
    hf_data_dir_close(&dir);
    return status;
}

static int exit_status_of(enum hf_task task, enum hf_status status)
{
    if (status == HF_OK)
        return EXIT_SUCCESS;
    return task == HF_TASK_CHECK && status != HF_CORRUPT ? EXIT_NOT_CHECKED : EXIT_FAILURE;
}

static void report_failure(struct hf_error *err)
{
    (void)fflush(stdout);
    hf_make_printable(err->message);
    if (hf_log_is_json())
        hf_log_error("%s", err->message);
    else
        fprintf(stderr, "holdfast-server: %s\n", err->message);
}

int main(int argc, char **argv)
{
    struct hf_config config;
    struct hf_buffer listing = {0};
    struct hf_error err;
    enum hf_status status = hf_config_parse_and_list(argc, argv, &config, &listing, &err);
    hf_log_use_json(config.logs_json);
    /* A name may resolve a moment later, and a supervisor gives up on wrong usage. */
    int exit_status = status == HF_UNAVAILABLE ? EXIT_FAILURE : EXIT_USAGE;
    if (status == HF_OK)
        exit_status = exit_status_of(config.task, perform(&config, hf_buffer_view(&listing), &err));
    if (exit_status != EXIT_SUCCESS)
        report_failure(&err);
    hf_buffer_free(&listing);
    hf_config_free(&config);
    return exit_status;
}
