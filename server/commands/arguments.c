#include "server/commands/arguments.h"

#include <inttypes.h>

#include "base/parse.h"

bool hf_take_keyword(struct hf_arguments *arguments, const char *keyword, size_t operand_count)
{
    if (arguments->at + operand_count >= arguments->end ||
        !hf_word_is(arguments->call, arguments->at, keyword))
        return false;
    arguments->at++;
    return true;
}

struct hf_slice hf_take_word(struct hf_arguments *arguments)
{
    HF_ASSERT(arguments->at < arguments->end);
    return hf_word(arguments->call, arguments->at++);
}

bool hf_take_amount(struct hf_arguments *arguments, const char *name, uint64_t least, uint64_t most,
                    uint64_t *amount)
{
    bool is_number = hf_parse_u64(hf_take_word(arguments), amount);
    if (is_number && *amount >= least && *amount <= most)
        return true;
    hf_reply_error(arguments->call->reply, is_number && *amount > most ? HF_TOO_LARGE : HF_INVALID,
                   "ERR %s must be a whole number from %" PRIu64 " to %" PRIu64, name, least, most);
    return false;
}

bool hf_check_parsed(struct hf_call *call, enum hf_status status, const struct hf_error *err)
{
    if (status != HF_OK)
        hf_reply_error(call->reply, status, "ERR %s", err->message);
    return status == HF_OK;
}

bool hf_arguments_finish(struct hf_arguments *arguments)
{
    if (hf_arguments_go_on(arguments))
        hf_reply_syntax_error(arguments->call->reply);
    return !hf_call_failed(arguments->call);
}
