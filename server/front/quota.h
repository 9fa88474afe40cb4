/* Whether the disks, the quota and the spaces have room for what a request adds. A request is
 * judged once it has run, by its net effect, so no command needs a rule of its own: whatever
 * removes data, or only moves a deadline, passes. Threads: the loop's. */
#pragma once

#include "server/commands/command.h"
#include "server/member/member.h"

/* If there is none, and evicting makes none, undoes the call's changes and replaces its reply with
 * HF_FULL or HF_REFUSED. */
void hf_quota_enforce(const struct hf_member *member, struct hf_call *call);
