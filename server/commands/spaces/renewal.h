/* Renewals that slack makes needless, through any member.
 *
 * A forwarded or tagged write is logged even if it changes nothing, unless its member knows that it
 * may decline. Knowing that of every SET would slow pipelines down, so only those in a space with
 * slack are handed on as "hf:renew", which may. Private to server/commands. */
#pragma once

#include "server/commands/table.h"

/* For a row that `may_renew`. Returns the row for call->words as they now are. */
const struct hf_command *hf_renewal_wrap(const struct hf_command *command, struct hf_call *call);

hf_handler hf_run_internal_renew, hf_run_internal_renewed;
