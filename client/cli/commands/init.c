/* `holdfast init`, which writes files and asks no member. */
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "client/cli/init/plan.h"

static void print_plan_json(const struct plan *plan)
{
    json_t *members = json_array();
    struct hf_buffer path = {0};
    for (size_t i = 0; i < plan->member_count; i++) {
        const struct planned_member *member = &plan->members[i];
        json_t *object = json_pack("{s:s, s:s}", "id", member->id, "address", member->address.text);
        set_setting(object, "http_port", member->http_port);
        hf_buffer_clear(&path);
        hf_buffer_printf(&path, "%s/%s/" CONFIG_FILE, plan->folder, member->id);
        set_bytes(object, "config", hf_buffer_view(&path));
        json_array_append_new(members, object);
    }
    hf_buffer_free(&path);
    print_json(json_pack("{s:s, s:b, s:o}", "group", plan->group, "tls", plan->has_tls, "members",
                         members),
               "\n");
}

static enum hf_status run_init(struct job *job, struct hf_error *err)
{
    struct plan plan;
    enum hf_status status = read_plan(job, &plan, err);
    if (status == HF_OK)
        status = write_plan(&plan, err);
    if (status == HF_OK)
        (job->json ? print_plan_json : print_next_steps)(&plan);
    return status;
}

const struct command init_command = {
    .name = "init",
    .operands = "[ID=]HOST[:PORT]...",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_init_out, &option_init_group, &option_init_data,
                       &option_init_http_port, &option_init_no_tls, &option_init_join),
    .summary = "Write the files for a new group",
    .details = "Makes a secret, a certificate authority and, for each host, a folder with its\n"
               "settings and its certificate. Name each host as the others will dial it.\n"
               "Overwrites nothing, asks no member, and says what to do next.",
    .run = run_init,
    .asks_no_member = true,
};
