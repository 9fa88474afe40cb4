#include "server/front/check.h"

#include "base/clock.h"
#include "proto/frame.h"
#include "server/member/condition.h"

#define SIGN_INTERVAL_US UINT64_C(100000)
#define DOWN_AFTER_US                                                                              \
    UINT64_C(2000000) /* A member that is just back gets this long to be heard.                    \
                       */

/* A step that has nothing to report yet. No check ends with this status. */
#define WAITING HF_NOT_FOUND

struct report {
    Hf__CheckReport whole;
    Hf__MemberCheck members[HF_SEAT_LIMIT];
    Hf__MemberCheck *pointers[HF_SEAT_LIMIT];
};

static enum hf_status begin(struct hf_check_task *task, uint64_t until_us,
                            const struct hf_route *route, struct hf_error *err)
{
    struct hf_member *member = route->member;
    if (route->link != NULL && route->ready)
        return hf_fail(err, HF_UNAVAILABLE, "unavailable: ask the primary, member %s",
                       route->primary.text);
    if (!hf_member_can_read(member))
        return hf_fail(err, hf_member_now_us(member) < until_us ? WAITING : HF_UNAVAILABLE,
                       "unavailable: there is no primary; start a majority of the members");
    task->marked_us = hf_member_now_us(member);
    task->marker = hf_member_begin_check(member);
    return WAITING;
}

static void ask(const struct hf_check_task *task, const struct hf_member *member,
                const struct hf_id *id, Hf__MemberCheck *line)
{
    struct hf_condition condition;
    hf__member_check__init(line);
    line->id = (char *)id->text;
    if (!hf_member_condition(member, id, &condition)) {
        line->result = HF__MEMBER_CHECK__RESULT__RESULT_DOWN;
    } else if (condition.is_damaged) {
        line->result = HF__MEMBER_CHECK__RESULT__RESULT_DAMAGED;
    } else if (!hf_position_equal(condition.digest.marker, task->marker) ||
               condition.digest.state == HF_DIGEST_PENDING) {
        line->result = HF__MEMBER_CHECK__RESULT__RESULT_TOO_SLOW;
    } else if (condition.digest.state == HF_DIGEST_FAILED) {
        line->result = HF__MEMBER_CHECK__RESULT__RESULT_FAILED;
    } else {
        line->result = HF__MEMBER_CHECK__RESULT__RESULT_SAME;
        line->digest = condition.digest.sum;
        line->key_count = condition.digest.key_count;
    }
}

static bool has_digest(const Hf__MemberCheck *line)
{
    return line->result == HF__MEMBER_CHECK__RESULT__RESULT_SAME ||
           line->result == HF__MEMBER_CHECK__RESULT__RESULT_DIFFERS;
}

/* A digest is the right one if more than half of those who gave one agree on it. */
static void compare(const Hf__CheckReport *whole)
{
    for (size_t i = 0; i < whole->n_members; i++) {
        Hf__MemberCheck *line = whole->members[i];
        int lead = 0;
        for (size_t k = 0; k < whole->n_members; k++) {
            if (has_digest(whole->members[k]))
                lead += whole->members[k]->digest == line->digest ? 1 : -1;
        }
        if (has_digest(line) && lead <= 0)
            line->result = HF__MEMBER_CHECK__RESULT__RESULT_DIFFERS;
    }
}

static enum hf_status follow(const struct hf_check_task *task, struct hf_member *member,
                             struct report *report, struct hf_error *err)
{
    const struct hf_replica_view *view = hf_member_view(member);
    if (!view->serving || view->epoch != task->marker.epoch)
        return hf_fail(err, HF_UNAVAILABLE, "unavailable: the primary changed during the check");
    hf_member_prolong_check(member);

    Hf__CheckReport *whole = &report->whole;
    hf__check_report__init(whole);
    whole->marker_epoch = task->marker.epoch;
    whole->marker_index = task->marker.index;
    whole->members = report->pointers;
    uint64_t waited_us = hf_member_now_us(member) - task->marked_us;
    bool has_more_to_hear = false;
    for (size_t i = 0; i < view->group->seat_count; i++) {
        if (view->group->seats[i].tenure == HF_TENURE_LEAVING)
            continue;
        Hf__MemberCheck *line = &report->members[whole->n_members];
        whole->members[whole->n_members++] = line;
        ask(task, member, &view->group->seats[i].member, line);
        has_more_to_hear |=
            line->result == HF__MEMBER_CHECK__RESULT__RESULT_TOO_SLOW ||
            (line->result == HF__MEMBER_CHECK__RESULT__RESULT_DOWN && waited_us < DOWN_AFTER_US);
    }
    if (has_more_to_hear && waited_us < task->wait_ms * HF_US_PER_MS)
        return WAITING;
    compare(whole);
    hf_member_end_check(member);
    return HF_OK;
}

bool hf_check_continue(struct hf_check_task *task, uint64_t id, uint64_t until_us,
                       const struct hf_route *route, struct hf_buffer *out)
{
    struct report report;
    struct hf_error err;
    enum hf_status status = task->marker.epoch == 0 ? begin(task, until_us, route, &err)
                                                    : follow(task, route->member, &report, &err);
    uint64_t now_us = hf_member_now_us(route->member);
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = id;
    if (status == HF_OK) {
        response.check = &report.whole;
    } else if (status != WAITING) {
        response.code = (Hf__Code)status;
        response.message = err.message;
    } else if (hf_member_can_read(route->member) && now_us >= task->next_sign_us &&
               hf_buffer_size(out) == 0) {
        task->next_sign_us = now_us + SIGN_INTERVAL_US;
        response.waiting = true;
    } else {
        return false;
    }
    if (route->link != NULL && route->ready && route->address != NULL)
        response.primary_address = (char *)route->address->text;
    hf_frame_put(out, &response.base);
    return status != WAITING;
}
