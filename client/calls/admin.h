/* What the ops about the group share. Private to this folder. Threads: one at a time. */
#pragma once

#include "client/op/op.h"
#include "proto/limits.h"

/* Such an op's state. */
struct hf_admin_op {
    struct hf_group_report **result; /* May be NULL. */
    struct hf_group_report *best;    /* So far. */
    struct hf_force_plan **plan;
    char member[HF_NAME_SIZE];

    Hf__GetStatus get_status;
    Hf__Failover failover;
    Hf__SetReplication set_replication;
    Hf__SetFailover set_failover;
    Hf__RemoveMember remove_member;
    Hf__ForceFailover force_failover;
};

struct hf_op *hf_admin_create(const struct hf_op_type *type, const struct hf_call_options *options,
                              struct hf_group_report **report);
void hf_admin_name_member(struct hf_op *op, const char *id); /* Accepts NULL, for none. */

/* For the type of an op that is answered with the group's status. */
enum hf_status hf_admin_decode_report(struct hf_op *op, struct hf_reply *reply,
                                      struct hf_error *err);
void hf_admin_deliver_report(struct hf_op *op, enum hf_status status);
