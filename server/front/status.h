/* What a member says about the group, to administrators and to Redis clients. Threads: the loop's.
 */
#pragma once

#include "proto/client.pb-c.h"
#include "server/front/conveyor.h"
#include "server/front/outlook.h"

/* Room for a Status and all that it points to. */
struct hf_status_report {
    Hf__Status status;
    struct hf_outlook outlook;
    Hf__Load load;
    Hf__MemberStatus members[HF_MEMBER_LIMIT];
    Hf__MemberStatus *pointers[HF_MEMBER_LIMIT];
};

/* The result lives in *report, and borrows from the member until its next step. */
Hf__Status *hf_status_report(struct hf_status_report *report, const struct hf_config *config,
                             const struct hf_dispatch *dispatch);

/* The same as bytes, which borrow nothing. */
struct hf_packed_status {
    size_t size;
    uint8_t bytes[12 * HF_KIB]; /* The largest group's takes about half. */
};

void hf_status_pack(struct hf_packed_status *packed, const struct hf_config *config,
                    const struct hf_dispatch *dispatch);

/* On any thread. NULL if it is empty or malformed; otherwise for hf__status__free_unpacked(). */
Hf__Status *hf_status_unpack(const struct hf_packed_status *packed);

/* Fills in everything but the uptime and what concerns clients. */
void hf_status_standing(struct hf_standing *standing, const struct hf_config *config,
                        const struct hf_member *member);
