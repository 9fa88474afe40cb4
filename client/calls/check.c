/* Comparing the members' data. */
#include <stdlib.h>

#include "base/memory.h"
#include "client/op/op.h"

struct owned_report {
    struct hf_check_report report;
    struct hf_arena arena;
};

struct check {
    struct hf_check_report **result;
    Hf__Check request;
};

static void ask_for_check(struct hf_op *op, Hf__Request *request)
{
    struct check *check = op->state;
    request->body_case = HF__REQUEST__BODY_CHECK;
    request->check = &check->request;
}

static struct hf_member_check describe_member(const Hf__MemberCheck *line)
{
    unsigned result = line->result; /* The protocol's numbers are ours. */
    return (struct hf_member_check){
        .id = hf_tame_text(line->id),
        .result = result <= HF_CHECK_FAILED ? (enum hf_check_result)result : HF_CHECK_UNKNOWN,
        .digest = line->digest,
        .key_count = line->key_count,
    };
}

static enum hf_status decode_check(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    const struct check *check = op->state;
    const Hf__CheckReport *wire = reply->response->check;
    if (wire == NULL || wire->n_members == 0)
        return HF_CORRUPT;
    struct hf_member_check *each = hf_arena_alloc(reply->arena, wire->n_members * sizeof(*each));
    const struct hf_member_check **members =
        hf_arena_alloc(reply->arena, wire->n_members * sizeof(void *));
    struct owned_report *owned = hf_alloc(sizeof(*owned));
    owned->report = (struct hf_check_report){
        .marker = {wire->marker_epoch, wire->marker_index},
        .passed = true,
        .members = members,
        .member_count = wire->n_members,
    };
    for (size_t i = 0; i < wire->n_members; i++) {
        each[i] = describe_member(wire->members[i]);
        members[i] = &each[i];
        owned->report.passed &= each[i].result == HF_CHECK_SAME;
    }
    owned->arena = hf_reply_take_arena(reply);
    *check->result = &owned->report;
    return HF_OK;
}

void hf_check_report_free(struct hf_check_report *report)
{
    if (report == NULL)
        return;
    struct owned_report *owned = HF_CONTAINER_OF(report, struct owned_report, report);
    hf_arena_free(&owned->arena);
    free(owned);
}

struct hf_op *hf_check_op(uint64_t wait_ms, const struct hf_call_options *options,
                          struct hf_check_report **report)
{
    static const struct hf_op_type type = {.set_body = ask_for_check, .decode = decode_check};
    struct check check = {.result = report, .request = HF__CHECK__INIT};
    check.request.wait_ms = wait_ms;
    *report = NULL;
    struct hf_op *op = hf_op_create(&type, &check, sizeof(check));
    hf_op_take_options(op, options);
    if (wait_ms == 0)
        hf_op_refuse(op, HF_INVALID, "a check takes time: give it a wait");
    hf_op_wait(op, wait_ms);
    return op;
}

enum hf_status hf_check(struct hf_client *client, uint64_t wait_ms,
                        const struct hf_call_options *options, struct hf_check_report **report,
                        struct hf_error *err)
{
    return hf_op_run(client, hf_check_op(wait_ms, options, report), err);
}
