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

static enum hf_status perform(const struct hf_config *config, struct hf_error *err)
{
    if (config->task == HF_TASK_HELP) {
        hf_config_print_help(stdout);
        return HF_OK;
    }
    if (config->task == HF_TASK_VERSION) {
        puts("holdfast-server " HF_RELEASE);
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

int main(int argc, char **argv)
{
    struct hf_config config;
    struct hf_error err;
    int exit_status = EXIT_USAGE;
    if (hf_config_parse(argc, argv, &config, &err) == HF_OK)
        exit_status = exit_status_of(config.task, perform(&config, &err));
    if (exit_status != EXIT_SUCCESS) {
        (void)fflush(stdout);
        hf_make_printable(err.message);
        fprintf(stderr, "holdfast-server: %s\n", err.message);
    }
    return exit_status;
}
