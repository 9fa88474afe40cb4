/* What the kinds of administrator's task share, and each kind's step. A step is called in every
 * pass until it returns something other than HF_ADMIN_WAITING. Private to this folder. */
#pragma once

#include "server/front/admin.h"

/* A step that has nothing to report yet. No task ends with this status. */
#define HF_ADMIN_WAITING HF_NOT_FOUND

#define HF_NO_SUCH_MEMBER "no member has that id: see `holdfast member list`"

/* Waits until the task's time is up, and then fails with the message already in *err. */
enum hf_status hf_admin_wait_or(const struct hf_admin_task *task, const struct hf_member *member,
                                enum hf_status failure);

/* HF_OK once this member is a primary that is free to make a change. */
enum hf_status hf_admin_await_office(const struct hf_admin_task *task, const struct hf_route *route,
                                     struct hf_error *err);

/* Ends the task by sending the client to the task's member. */
enum hf_status hf_admin_refer(struct hf_admin_task *task, struct hf_error *err);

void hf_admin_mark_begun(struct hf_admin_task *task, struct hf_member *member);

enum hf_status hf_admin_fail_over(struct hf_admin_task *task, const struct hf_route *route,
                                  struct hf_error *err);
enum hf_status hf_admin_force(struct hf_admin_task *task, const struct hf_route *route,
                              struct hf_error *err);

/* Room for a ForcePlan and all that it points to. */
struct hf_force_report {
    Hf__ForcePlan plan;
    char *missing[HF_SEAT_LIMIT];
    char *ahead[HF_SEAT_LIMIT];
};

/* What a force on this member would drop. The result borrows from it until its next step. */
Hf__ForcePlan *hf_force_report(struct hf_force_report *report, const struct hf_member *member);
