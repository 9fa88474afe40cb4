#include "server/commands/spaces/renewal.h"

#include "server/commands/call.h"
#include "server/commands/spaces/spaces.h"
#include "server/commands/users/permits.h"

enum {
    WORD_LIMIT = 8 /* More than any renewal needs, and far below a request's own limit. */
};

/* A lost reply must follow from the words alone, and that of SET with GET does not. */
static bool asks_for_value(struct hf_words words)
{
    for (size_t at = 3; at < words.count; at++) {
        if (hf_slice_is_word(words.at[at], "get"))
            return true;
    }
    return false;
}

const struct hf_command *hf_renewal_wrap(const struct hf_command *command, struct hf_call *call)
{
    struct hf_words words = call->words;
    if (hf_spaces_slack_ms(call->host->spaces, words.at[1]) == 0 || words.count > WORD_LIMIT ||
        asks_for_value(words))
        return command;
    struct hf_slice *wrapped = hf_call_hand_on(call, HF_INTERNAL_RENEW, 1 + words.count);
    memcpy(wrapped + 1, words.at, words.count * sizeof(*wrapped));
    call->words = call->handed_on;
    return hf_internal_command_find(wrapped[0]);
}

static struct hf_words inner_words(const struct hf_call *call)
{
    return (struct hf_words){call->words.at + 1, call->words.count - 1};
}

/* hf:renew command word... */
void hf_run_internal_renew(struct hf_call *call)
{
    struct hf_call inner = *call;
    inner.words = inner_words(call);
    const struct hf_command *command = hf_command_admit(inner.words, true, call->reply);
    if (command == NULL)
        return;
    if (!command->may_renew) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    hf_run_if_permitted(command, &inner);
    call->has_declined = inner.was_in_slack;
}

void hf_run_internal_renewed(struct hf_call *call)
{
    if (hf_command_of(inner_words(call))->about.subject == HF_SUBJECT_STRINGS)
        hf_reply_simple(call->reply, "OK");
    else
        hf_reply_integer(call->reply, 1);
}
