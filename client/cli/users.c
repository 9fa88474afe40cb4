#include "client/cli/users.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "client/cli/session_output.h"

enum hf_status prepare_user(struct job *job, struct hf_error *err)
{
    if (read_text(job, OPTION_USER, &job->session.user, err) != HF_OK)
        return HF_INVALID;
    return read_word(job, OPTION_EXCEPT, &job->id, err);
}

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

enum hf_status run_session_list(struct hf_client *client, const struct job *job,
                                struct hf_error *err)
{
    size_t name_count = job->invocation->operand_count;
    struct hf_slice *names = hf_alloc((name_count + 1) * sizeof(*names));
    for (size_t i = 0; i < name_count; i++)
        names[i] = hf_text(job->invocation->operands[i]);

    struct hf_session_list *list;
    enum hf_status status =
        hf_session_list(client, job->session.user, names, name_count, NULL, &list, err);
    if (status == HF_OK)
        print_list(list, job->json);
    hf_session_list_free(list);
    free(names);
    return status;
}

enum hf_status run_session_revoke(struct hf_client *client, const struct job *job,
                                  struct hf_error *err)
{
    struct hf_slice handle = hf_slice_trim(hf_text(job->invocation->operands[0]));
    return confirm(job, "revoked", hf_session_revoke(client, job->session.user, handle, NULL, err));
}

enum hf_status run_session_end_all(struct hf_client *client, const struct job *job,
                                   struct hf_error *err)
{
    uint64_t ended;
    enum hf_status status =
        hf_session_end_all(client, job->session.user, job->id, NULL, &ended, err);
    if (status != HF_OK)
        return status;
    if (job->json)
        print_json(json_pack("{s:I}", "ended", (json_int_t)ended), "\n");
    else
        printf("%" PRIu64 "\n", ended);
    return HF_OK;
}
