#include "server/commands/users/permits.h"

#include "server/commands/call.h"

bool hf_refuse_name(struct hf_call *call, const char *what)
{
    hf_reply_error(call->reply, HF_DENIED,
                   "NOPERM No permissions to access %s: it is outside the prefixes of user %.*s",
                   what, HF_QUOTE(hf_call_rights(call)->name));
    return false;
}

bool hf_check_name_is_theirs(struct hf_call *call, const char *what, struct hf_slice name)
{
    return hf_rights_cover(hf_call_rights(call), name) || hf_refuse_name(call, what);
}

static unsigned needs_of(const struct hf_command *command, const struct hf_call *call)
{
    unsigned needs = hf_command_needs(command);
    for (size_t at = 3; command->run == hf_run_set && at < call->words.count; at++) {
        if (hf_word_is(call, at, "get"))
            needs |= HF_MAY_READ;
    }
    return needs;
}

static void refuse(const struct hf_command *command, struct hf_call *call, const char *cause,
                   const char *detail)
{
    hf_reply_error(call->reply, HF_DENIED,
                   "NOPERM User %.*s has no permissions to run the '%s' command: %s%s",
                   HF_QUOTE(hf_call_rights(call)->name), command->name, cause, detail);
}

static bool check_prefixes(const struct hf_command *command, struct hf_call *call)
{
    struct hf_key_words keys = hf_command_keys(command, call->words);
    for (size_t at = keys.first; at < keys.end; at += keys.step) {
        if (!hf_check_name_is_theirs(call, "a key", hf_word(call, at)))
            return false;
    }
    if (command->name_word != 0)
        return hf_check_name_is_theirs(call, "that name", hf_word(call, command->name_word));
    if (command->keys.first != 0 || command->key_count_word != 0 || command->minds_prefixes ||
        (command->needs & (HF_MAY_READ | HF_MAY_WRITE)) == 0)
        return true;
    refuse(command, call, "it is for users without prefixes", "");
    return false;
}

bool hf_check_rights(const struct hf_command *command, struct hf_call *call)
{
    const struct hf_rights *rights = hf_call_rights(call);
    unsigned lacking = needs_of(command, call) & ~rights->may;
    if (lacking == 0)
        return rights->prefix_count == 0 || check_prefixes(command, call);
    if (lacking & HF_MAY_CONNECT)
        hf_reply_error(call->reply, HF_DENIED,
                       "NOPERM the user or the password of this connection has been removed");
    else
        refuse(command, call, "it needs the role ",
               hf_roles_format(lacking & HF_MAY_TEND ? HF_MAY_ADMIN : lacking).text);
    return false;
}
