/* The commands on a user's sessions. */
#include "client/cli/commands/commands.h"
#include "client/cli/commands/session_output.h"
#include "client/cli/commands/sessions.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"

static const struct tool_option option_except = {"--except", "ID", "spare this session"};

static void print_list(const struct hf_session_list *list, bool json)
{
    if (json)
        fputs("{\"sessions\":[", stdout);
    for (size_t i = 0; i < list->count; i++) {
        if (json)
            print_json(json_of_session(list->at[i]), i + 1 < list->count ? "," : "");
        else
            print_session_line(list->at[i]);
    }
    if (json)
        puts("]}");
}

static enum hf_status run_session_list(struct job *job, struct hf_error *err)
{
    struct hf_slice user;
    if (read_text(job, &option_user, &user, err) != HF_OK)
        return HF_INVALID;

    struct hf_session_list *list;
    enum hf_status status = hf_session_list(use_client(job), user, slices_of_operands(job, 0),
                                            job->operand_count, NULL, &list, err);
    if (status == HF_OK)
        print_list(list, job->json);
    hf_session_list_free(list);
    return status;
}

const struct command session_list_command = {
    .name = "session list",
    .operands = "--user U [FIELD...]",
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_user),
    .required = &option_user,
    .summary = "List a user's sessions",
    .details = "Prints a line for each, oldest first: its handle, when it was created, the time\n"
               "left if it is unused, and the fields named. Renews nothing, and shows no id.",
    .run = run_session_list,
};

static enum hf_status run_session_revoke(struct job *job, struct hf_error *err)
{
    struct hf_slice user;
    if (read_text(job, &option_user, &user, err) != HF_OK)
        return HF_INVALID;

    struct hf_slice handle = hf_slice_trim(hf_text(job->operands[0]));
    return confirm(job, "revoked", hf_session_revoke(use_client(job), user, handle, NULL, err));
}

const struct command session_revoke_command = {
    .name = "session revoke",
    .operands = "--user U HANDLE",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_user),
    .required = &option_user,
    .summary = "End one of a user's sessions",
    .details = "HANDLE is from `session list`. Exits 1 if the user has no such session.",
    .run = run_session_revoke,
};

static enum hf_status run_session_end_all(struct job *job, struct hf_error *err)
{
    struct hf_slice user;
    struct hf_slice spared = {0};
    if (read_text(job, &option_user, &user, err) != HF_OK ||
        read_word(job, &option_except, &spared, err) != HF_OK)
        return HF_INVALID;

    uint64_t ended;
    enum hf_status status = hf_session_end_all(use_client(job), user, spared, NULL, &ended, err);
    if (status == HF_OK)
        print_count(job, "ended", ended);
    return status;
}

const struct command session_end_all_command = {
    .name = "session end-all",
    .operands = "--user U",
    .options = OPTIONS(&option_user, &option_except),
    .required = &option_user,
    .summary = "End a user's sessions and print how many",
    .details = "Ends them in one step. It is no failure if there are none.",
    .run = run_session_end_all,
};
