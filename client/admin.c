/* The calls about the group rather than its data. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/errand.h"
#include "client/op/values.h"
#include "proto/frame.h"

struct owned_report {
    struct hf_group_report report;
    struct hf_arena arena;
};

enum hf_status hf_ping(struct hf_client *client, const struct hf_call_options *options,
                       struct hf_error *err)
{
    ProtobufCBinaryData word = hf_field_of(HF_LITERAL("PING"));
    struct hf_errand errand;
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (status == HF_OK)
        status = hf_errand_run_command(&errand, &word, 1, err);
    if (status == HF_OK) {
        struct hf_values values = hf_values_of(errand.response);
        hf_values_take_word(&values, "PONG");
        if (!hf_values_end(&values))
            status = hf_errand_misanswered(&errand, err);
    }
    hf_arena_free(&errand.arena);
    return status;
}

static enum hf_member_role role_of(Hf__MemberStatus__Role role)
{
    switch (role) {
    case HF__MEMBER_STATUS__ROLE__ROLE_PRIMARY: return HF_MEMBER_PRIMARY;
    case HF__MEMBER_STATUS__ROLE__ROLE_SECONDARY: return HF_MEMBER_SECONDARY;
    case HF__MEMBER_STATUS__ROLE__ROLE_JOINING: return HF_MEMBER_JOINING;
    case HF__MEMBER_STATUS__ROLE__ROLE_DOWN: return HF_MEMBER_DOWN;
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
    return view != NULL && view->primary[0] != '\0';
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
        };
        members[i] = &each[i];
    }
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
    };
}

/* Ends an errand that came to `status`, and hands its arena to the report if there is one. */
static enum hf_status finish(struct hf_errand *errand, enum hf_status status,
                             struct hf_group_report **report, struct hf_error *err)
{
    const Hf__Status *view = status == HF_OK ? errand->response->status : NULL;
    if (status == HF_OK && view == NULL)
        status = hf_errand_misanswered(errand, err);
    if (report != NULL)
        *report = NULL;
    if (view == NULL || report == NULL) {
        hf_arena_free(&errand->arena);
        return status;
    }
    struct owned_report *owned = hf_alloc(sizeof(*owned));
    owned->report = describe(view, &errand->arena);
    owned->arena = errand->arena;
    *report = &owned->report;
    return HF_OK;
}

void hf_group_report_free(struct hf_group_report *report)
{
    if (report == NULL)
        return;
    struct owned_report *owned = HF_CONTAINER_OF(report, struct owned_report, report);
    hf_arena_free(&owned->arena);
    free(owned);
}

/* Trades the errand's response for the primary's, if that can be had quickly. */
static void seek_primary_view(struct hf_errand *errand)
{
    /* A member that is cut off, or has just started, knows of no primary though the others do. */
    const struct hf_client *client = errand->client;
    for (size_t i = 1; i < client->member_count && !names_primary(errand->response->status); i++)
        hf_errand_consult(errand, &client->members[(client->current + i) % client->member_count]);

    struct hf_address primary;
    if (!is_from_primary(errand->response->status) && hf_errand_primary_address(errand, &primary))
        hf_errand_consult(errand, &primary);
}

enum hf_status hf_group_status(struct hf_client *client, const struct hf_call_options *options,
                               struct hf_group_report **report, struct hf_error *err)
{
    Hf__GetStatus body = HF__GET_STATUS__INIT;
    struct hf_errand errand;
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    errand.request.body_case = HF__REQUEST__BODY_GET_STATUS;
    errand.request.get_status = &body;
    if (status == HF_OK)
        status = hf_errand_run(&errand, err);
    if (status == HF_OK)
        seek_primary_view(&errand);
    return finish(&errand, status, report, err);
}

static enum hf_status change_group(struct hf_errand *errand, enum hf_status status,
                                   struct hf_group_report **report, struct hf_error *err)
{
    errand->is_write = true;
    errand->needs_primary = true;
    if (status == HF_OK)
        status = hf_errand_run(errand, err);
    return finish(errand, status, report, err);
}

enum hf_status hf_failover(struct hf_client *client, const char *to,
                           const struct hf_call_options *options, struct hf_group_report **report,
                           struct hf_error *err)
{
    Hf__Failover body = HF__FAILOVER__INIT;
    struct hf_errand errand;
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (to != NULL) {
        body.to = (char *)to; /* Packing only reads it. */
        if (to[0] == '\0' || strlen(to) >= HF_NAME_SIZE)
            status = hf_fail(err, HF_INVALID, "a member's id has 1 to %d bytes: check it",
                             HF_NAME_SIZE - 1);
    }
    errand.request.body_case = HF__REQUEST__BODY_FAILOVER;
    errand.request.failover = &body;
    return change_group(&errand, status, report, err);
}

enum hf_status hf_set_replication(struct hf_client *client, enum hf_replication replication,
                                  const struct hf_call_options *options,
                                  struct hf_group_report **report, struct hf_error *err)
{
    Hf__SetReplication body = HF__SET_REPLICATION__INIT;
    struct hf_errand errand;
    enum hf_status status = hf_errand_begin(&errand, client, options, err);
    if (replication == HF_REPLICATION_SYNC)
        body.replication = HF__REPLICATION__REPLICATION_SYNC;
    else if (replication == HF_REPLICATION_ASYNC)
        body.replication = HF__REPLICATION__REPLICATION_ASYNC;
    else
        status = hf_fail(err, HF_INVALID, "no such replication mode: choose sync or async");
    errand.request.body_case = HF__REQUEST__BODY_SET_REPLICATION;
    errand.request.set_replication = &body;
    return change_group(&errand, status, report, err);
}
