/* The calls that change who the members are, and who chooses the primary. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/calls/admin.h"

struct owned_plan {
    struct hf_force_plan plan;
    struct hf_arena arena;
};

static void ask_for_removal(struct hf_op *op, Hf__Request *request)
{
    struct hf_admin_op *admin = op->state;
    admin->remove_member.id = admin->member;
    request->body_case = HF__REQUEST__BODY_REMOVE_MEMBER;
    request->remove_member = &admin->remove_member;
}

struct hf_op *hf_remove_member_op(const char *id, const struct hf_call_options *options,
                                  struct hf_group_report **report)
{
    static const struct hf_op_type type = {.writes = true,
                                           .set_body = ask_for_removal,
                                           .decode = hf_admin_decode_report,
                                           .conclude = hf_admin_deliver_report};
    struct hf_op *op = hf_admin_create(&type, options, report);
    hf_admin_name_member(op, id != NULL ? id : "");
    return op;
}

enum hf_status hf_remove_member(struct hf_client *client, const char *id,
                                const struct hf_call_options *options,
                                struct hf_group_report **report, struct hf_error *err)
{
    return hf_op_run(client, hf_remove_member_op(id, options, report), err);
}

static void ask_for_failover_mode(struct hf_op *op, Hf__Request *request)
{
    struct hf_admin_op *admin = op->state;
    request->body_case = HF__REQUEST__BODY_SET_FAILOVER;
    request->set_failover = &admin->set_failover;
}

struct hf_op *hf_set_failover_mode_op(enum hf_failover_mode mode,
                                      const struct hf_call_options *options,
                                      struct hf_group_report **report)
{
    static const struct hf_op_type type = {.writes = true,
                                           .set_body = ask_for_failover_mode,
                                           .decode = hf_admin_decode_report,
                                           .conclude = hf_admin_deliver_report};
    struct hf_op *op = hf_admin_create(&type, options, report);
    struct hf_admin_op *admin = op->state;
    admin->set_failover.manual = mode == HF_FAILOVER_MODE_MANUAL;
    if (mode != HF_FAILOVER_MODE_MANUAL && mode != HF_FAILOVER_MODE_AUTO)
        hf_op_refuse(op, HF_INVALID, "no such failover mode: choose auto or manual");
    return op;
}

enum hf_status hf_set_failover_mode(struct hf_client *client, enum hf_failover_mode mode,
                                    const struct hf_call_options *options,
                                    struct hf_group_report **report, struct hf_error *err)
{
    return hf_op_run(client, hf_set_failover_mode_op(mode, options, report), err);
}

static void ask_for_force(struct hf_op *op, Hf__Request *request)
{
    struct hf_admin_op *admin = op->state;
    admin->force_failover.to = admin->member;
    request->body_case = HF__REQUEST__BODY_FORCE_FAILOVER;
    request->force_failover = &admin->force_failover;
}

static const char *const *tame_all(char **ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        (void)hf_tame_text(ids[i]);
    return (const char *const *)ids;
}

static enum hf_status decode_plan(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct hf_admin_op *admin = op->state;
    const Hf__ForcePlan *wire = reply->response->force_plan;
    if (wire == NULL)
        return HF_CORRUPT;
    struct owned_plan *owned = hf_alloc(sizeof(*owned));
    owned->plan = (struct hf_force_plan){
        .member = hf_tame_text(wire->member),
        .last = {wire->last_epoch, wire->last_index},
        .last_time_ms = wire->last_time_ms,
        .missing = tame_all(wire->missing, wire->n_missing),
        .missing_count = wire->n_missing,
        .ahead = tame_all(wire->ahead, wire->n_ahead),
        .ahead_count = wire->n_ahead,
    };
    owned->arena = hf_reply_take_arena(reply);
    *admin->plan = &owned->plan;
    return HF_OK;
}

void hf_force_plan_free(struct hf_force_plan *plan)
{
    if (plan == NULL)
        return;
    struct owned_plan *owned = HF_CONTAINER_OF(plan, struct owned_plan, plan);
    hf_arena_free(&owned->arena);
    free(owned);
}

/* It goes as a write because the member watches the group for a while before it answers, and only
 * a write's answer is given that long. */
struct hf_op *hf_plan_force_op(const char *to, const struct hf_call_options *options,
                               struct hf_force_plan **plan)
{
    static const struct hf_op_type type = {
        .writes = true, .set_body = ask_for_force, .decode = decode_plan};
    struct hf_op *op = hf_admin_create(&type, options, NULL);
    struct hf_admin_op *admin = op->state;
    *plan = NULL;
    admin->plan = plan;
    hf_admin_name_member(op, to);
    return op;
}

enum hf_status hf_plan_force(struct hf_client *client, const char *to,
                             const struct hf_call_options *options, struct hf_force_plan **plan,
                             struct hf_error *err)
{
    return hf_op_run(client, hf_plan_force_op(to, options, plan), err);
}

struct hf_op *hf_force_failover_op(const char *to, const struct hf_call_options *options,
                                   struct hf_group_report **report)
{
    static const struct hf_op_type type = {.writes = true,
                                           .set_body = ask_for_force,
                                           .decode = hf_admin_decode_report,
                                           .conclude = hf_admin_deliver_report};
    struct hf_op *op = hf_admin_create(&type, options, report);
    struct hf_admin_op *admin = op->state;
    admin->force_failover.confirmed = true;
    hf_admin_name_member(op, to);
    return op;
}

enum hf_status hf_force_failover(struct hf_client *client, const char *to,
                                 const struct hf_call_options *options,
                                 struct hf_group_report **report, struct hf_error *err)
{
    return hf_op_run(client, hf_force_failover_op(to, options, report), err);
}
