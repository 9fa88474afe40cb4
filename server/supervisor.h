/* Telling systemd how the member is. Without NOTIFY_SOCKET none of these does anything.
 * Threads: the loop's. */
#pragma once

#include "server/member/member.h"

/* Zero it. */
struct hf_supervisor {
    bool has_told;
    uint64_t told_epoch;
    struct hf_id told_primary;
};

/* Call after each pass. The first says that the member is ready: it has recovered its files, and
 * listens. It may have no primary for long yet, as when the other founders are still to be started.
 */
void hf_supervisor_update(struct hf_supervisor *supervisor, const struct hf_member *member);

void hf_supervisor_tell_stopping(void);
