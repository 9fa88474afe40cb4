/* The calls about the group rather than its data. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/calls/admin.h"

struct owned_report {
    struct hf_group_report report;
    struct hf_arena arena;
};

static enum hf_status decode_pong(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)op, (void)err;
    hf_values_take_word(&reply->values, "PONG");
    return hf_values_end(&reply->values) ? HF_OK : HF_CORRUPT;
}

struct hf_op *hf_ping_op(const struct hf_call_options *options)
{
    static const struct hf_op_type type = {.is_about_member = true, .decode = decode_pong};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_take_options(op, options);
    hf_op_add_text(op, "PING");
    return op;
}

enum hf_status hf_ping(struct hf_client *client, const struct hf_call_options *options,
                       struct hf_error *err)
{
    return hf_op_run(client, hf_ping_op(options), err);
}

static enum hf_member_role role_of(Hf__MemberStatus__Role role)
{
    switch (role) {
    case HF__MEMBER_STATUS__ROLE__ROLE_PRIMARY: return HF_MEMBER_PRIMARY;
    case HF__MEMBER_STATUS__ROLE__ROLE_SECONDARY: return HF_MEMBER_SECONDARY;
    case HF__MEMBER_STATUS__ROLE__ROLE_JOINING: return HF_MEMBER_JOINING;
    case HF__MEMBER_STATUS__ROLE__ROLE_DOWN: return HF_MEMBER_DOWN;
    case HF__MEMBER_STATUS__ROLE__ROLE_WITNESS: return HF_MEMBER_WITNESS;
    case HF__MEMBER_STATUS__ROLE__ROLE_NON_VOTING: return HF_MEMBER_NON_VOTING;
    default: return HF_MEMBER_UNKNOWN;
    }
}

static enum hf_replication replication_of(Hf__Replication replication)
{
    switch (replication) {
    case HF__REPLICATION__REPLICATION_SYNC: return HF_REPLICATION_SYNC;
    case HF__REPLICATION__REPLICATION_ASYNC: return HF_REPLICATION_ASYNC;
    default: return HF_REPLICATION_UNKNOWN;
    }
}

static bool names_primary(const Hf__Status *view)
{
    return view->primary[0] != '\0';
}

static bool is_from_primary(const Hf__Status *view)
{
    return names_primary(view) && strcmp(view->primary, view->answered_by) == 0;
}

static struct hf_group_report describe(const Hf__Status *view, struct hf_arena *arena)
{
    struct hf_member_report *each = hf_arena_alloc(arena, view->n_members * sizeof(*each));
    const struct hf_member_report **members =
        hf_arena_alloc(arena, view->n_members * sizeof(void *));
    for (size_t i = 0; i < view->n_members; i++) {
        const Hf__MemberStatus *member = view->members[i];
        each[i] = (struct hf_member_report){
            .id = hf_tame_text(member->id),
            .address = hf_tame_text(member->address),
            .role = role_of(member->role),
            .lag_ms = member->lag_ms,
            .disk = (unsigned)member->disk <= HF_DISK_STALLED ? (enum hf_disk_health)member->disk
                                                              : HF_DISK_UNKNOWN,
            .votes = member->votes,
            .is_damaged = member->damaged,
            .scrubbed_ms = member->scrubbed_ms,
            .lost_count = member->lost_count,
            .protocol = member->protocol,
            .release = hf_tame_text(member->release),
        };
        members[i] = &each[i];
    }
    static const Hf__Load no_load = HF__LOAD__INIT;
    const Hf__Load *load = view->load != NULL ? view->load : &no_load;
    bool from_primary = is_from_primary(view);
    return (struct hf_group_report){
        .group = hf_tame_text(view->group),
        .answered_by = hf_tame_text(view->answered_by),
        .primary = names_primary(view) ? hf_tame_text(view->primary) : NULL,
        .from_primary = from_primary,
        .replication = replication_of(view->replication),
        .epoch = view->epoch,
        .commit_index = view->commit_index,
        .members = members,
        .member_count = view->n_members,
        .data_size = view->data_size,
        .data_limit = view->data_limit,
        .failover = view->manual_failover ? HF_FAILOVER_MODE_MANUAL : HF_FAILOVER_MODE_AUTO,
        .degraded = view->degraded,
        .min_copies = view->min_copies,
        .spare_count = view->spare_count,
        .survives = view->survives[0] != '\0' ? hf_tame_text(view->survives) : "unknown",
        .advice = view->advice[0] != '\0' ? hf_tame_text(view->advice) : NULL,
        .shedding = load->shedding,
        .wait_us = load->wait_us,
        .shed_count = load->shed_count,
        .shed_cache_count = load->shed_cache_count,
        .overdue_count = load->overdue_count,
        .client_memory = load->client_memory,
        .evicted_client_count = load->evicted_client_count,
        .evicted_key_count = load->evicted_key_count,
        .evicted_session_count = load->evicted_session_count,
        .dropped_save_count = load->dropped_save_count,
        .protocol = view->protocol,
        .is_restoring = view->restoring,
    };
}

void hf_group_report_free(struct hf_group_report *report)
{
    if (report == NULL)
        return;
    struct owned_report *owned = HF_CONTAINER_OF(report, struct owned_report, report);
    hf_arena_free(&owned->arena);
    free(owned);
}

enum hf_status hf_admin_decode_report(struct hf_op *op, struct hf_reply *reply,
                                      struct hf_error *err)
{
    (void)err;
    struct hf_admin_op *admin = op->state;
    const Hf__Status *view = reply->response->status;
    if (view == NULL)
        return HF_CORRUPT;

    /* A member that is cut off, or has just started, knows of no primary though the others do. */
    reply->is_second_best = !op->writes && !is_from_primary(view);
    if (admin->best == NULL || is_from_primary(view) ||
        (admin->best->primary == NULL && names_primary(view))) {
        struct owned_report *owned = hf_alloc(sizeof(*owned));
        owned->report = describe(view, reply->arena);
        owned->arena = hf_reply_take_arena(reply);
        hf_group_report_free(admin->best);
        admin->best = &owned->report;
    }
    return HF_OK;
}

void hf_admin_deliver_report(struct hf_op *op, enum hf_status status)
{
    struct hf_admin_op *admin = op->state;
    if (status == HF_OK && admin->result != NULL)
        *admin->result = admin->best;
    else
        hf_group_report_free(admin->best);
}

struct hf_op *hf_admin_create(const struct hf_op_type *type, const struct hf_call_options *options,
                              struct hf_group_report **report)
{
    if (report != NULL)
        *report = NULL;
    struct hf_admin_op admin = {
        .result = report,
        .get_status = HF__GET_STATUS__INIT,
        .failover = HF__FAILOVER__INIT,
        .set_replication = HF__SET_REPLICATION__INIT,
        .set_failover = HF__SET_FAILOVER__INIT,
        .remove_member = HF__REMOVE_MEMBER__INIT,
        .force_failover = HF__FORCE_FAILOVER__INIT,
    };
    struct hf_op *op = hf_op_create(type, &admin, sizeof(admin));
    hf_op_take_options(op, options);
    hf_op_changes_nothing_cached(op);
    return op;
}

void hf_admin_name_member(struct hf_op *op, const char *id)
{
    struct hf_admin_op *admin = op->state;
    if (id != NULL && (id[0] == '\0' || strlen(id) >= HF_NAME_SIZE))
        hf_op_refuse(op, HF_INVALID, "a member's id has 1 to %d bytes: check it", HF_NAME_SIZE - 1);
    else if (id != NULL)
        memcpy(admin->member, id, strlen(id) + 1);
}

static void ask_for_status(struct hf_op *op, Hf__Request *request)
{
    struct hf_admin_op *admin = op->state;
    request->body_case = HF__REQUEST__BODY_GET_STATUS;
    request->get_status = &admin->get_status;
}

struct hf_op *hf_group_status_op(const struct hf_call_options *options,
                                 struct hf_group_report **report)
{
    static const struct hf_op_type type = {.is_about_member = true,
                                           .set_body = ask_for_status,
                                           .decode = hf_admin_decode_report,
                                           .conclude = hf_admin_deliver_report};
    return hf_admin_create(&type, options, report);
}

enum hf_status hf_group_status(struct hf_client *client, const struct hf_call_options *options,
                               struct hf_group_report **report, struct hf_error *err)
{
    return hf_op_run(client, hf_group_status_op(options, report), err);
}

static void ask_for_failover(struct hf_op *op, Hf__Request *request)
{
    struct hf_admin_op *admin = op->state;
    admin->failover.to = admin->member;
    request->body_case = HF__REQUEST__BODY_FAILOVER;
    request->failover = &admin->failover;
}

struct hf_op *hf_failover_op(const char *to, const struct hf_call_options *options,
                             struct hf_group_report **report)
{
    static const struct hf_op_type type = {.writes = true,
                                           .set_body = ask_for_failover,
                                           .decode = hf_admin_decode_report,
                                           .conclude = hf_admin_deliver_report};
    struct hf_op *op = hf_admin_create(&type, options, report);
    hf_admin_name_member(op, to);
    return op;
}

enum hf_status hf_failover(struct hf_client *client, const char *to,
                           const struct hf_call_options *options, struct hf_group_report **report,
                           struct hf_error *err)
{
    return hf_op_run(client, hf_failover_op(to, options, report), err);
}

static void ask_for_replication(struct hf_op *op, Hf__Request *request)
{
    struct hf_admin_op *admin = op->state;
    request->body_case = HF__REQUEST__BODY_SET_REPLICATION;
    request->set_replication = &admin->set_replication;
}

struct hf_op *hf_set_replication_op(enum hf_replication replication,
                                    const struct hf_call_options *options,
                                    struct hf_group_report **report)
{
    static const struct hf_op_type type = {.writes = true,
                                           .set_body = ask_for_replication,
                                           .decode = hf_admin_decode_report,
                                           .conclude = hf_admin_deliver_report};
    struct hf_op *op = hf_admin_create(&type, options, report);
    struct hf_admin_op *admin = op->state;
    if (replication == HF_REPLICATION_SYNC)
        admin->set_replication.replication = HF__REPLICATION__REPLICATION_SYNC;
    else if (replication == HF_REPLICATION_ASYNC)
        admin->set_replication.replication = HF__REPLICATION__REPLICATION_ASYNC;
    else
        hf_op_refuse(op, HF_INVALID, "no such replication mode: choose sync or async");
    return op;
}

enum hf_status hf_set_replication(struct hf_client *client, enum hf_replication replication,
                                  const struct hf_call_options *options,
                                  struct hf_group_report **report, struct hf_error *err)
{
    return hf_op_run(client, hf_set_replication_op(replication, options, report), err);
}
