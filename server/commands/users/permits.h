/* Holds a call to its principal's rights, by what the command's row says. Private to
 * server/commands. A function that returns false has written the error. Threads: the event loop's.
 */
#pragma once

#include "server/commands/table.h"
#include "server/commands/users/accounts.h"
#include "server/commands/users/audit.h"

static inline const struct hf_rights *hf_call_rights(const struct hf_call *call)
{
    return hf_accounts_rights(call->host->accounts, call->principal);
}

/* All that the row asks of its caller, whatever the words. A row that says nothing is for admins.
 */
static inline unsigned hf_command_needs(const struct hf_command *command)
{
    return HF_MAY_CONNECT | (command->needs != 0 ? command->needs : HF_MAY_ADMIN);
}

bool hf_check_rights(const struct hf_command *command, struct hf_call *call);

/* For call->words, whose number suits the command. */
static inline bool hf_command_permits(const struct hf_command *command, struct hf_call *call)
{
    bool is_plain =
        call->principal < HF_FIRST_PASSWORD_ID && (hf_command_needs(command) & HF_MAY_ADMIN) == 0;
    return is_plain || hf_check_rights(command, call);
}

/* The one way to a row's handler. */
static inline void hf_run_if_permitted(const struct hf_command *command, struct hf_call *call)
{
    if (!hf_command_permits(command, call))
        return;
    command->run(call);
    if (command->is_audited && call->reply->status == HF_OK)
        hf_audit_call(command, call);
}

/* Whether a Redis client has any way to log in. */
static inline bool hf_host_has_logins(const struct hf_host *host)
{
    return host->password->size > 0 || host->accounts->count > 0;
}

/* For the handlers of rows that have `minds_prefixes`. `what` is such as "a lock". */
bool hf_check_name_is_theirs(struct hf_call *call, const char *what, struct hf_slice name);
bool hf_refuse_name(struct hf_call *call, const char *what); /* Returns false. */
