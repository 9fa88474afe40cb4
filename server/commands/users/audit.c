#include "server/commands/users/audit.h"

#include "base/bytes.h"
#include "base/log.h"
#include "server/commands/call.h"
#include "server/commands/users/permits.h"

enum {
    AUDITED_WORD_LIMIT = 40
};

static void log_audit(struct hf_slice line)
{
    HF_ASSERT(line.size > 0);
    hf_log_info("audit: %.*s", (int)line.size, line.data);
}

/* The command has succeeded, so each word is what its place calls for: none is a stray password. */
void hf_audit_call(const struct hf_command *command, const struct hf_call *call)
{
    struct hf_buffer line = {0};
    hf_buffer_printf(&line, "%.*s ran", HF_QUOTE(hf_call_rights(call)->name));
    for (size_t at = 0; at < hf_min(call->words.count, AUDITED_WORD_LIMIT); at++) {
        struct hf_slice word = hf_word(call, at);
        if (!hf_slice_starts_with(word, HF_LITERAL(HF_PASSWORD_HASH_SCHEME)))
            hf_buffer_printf(&line, " %.*s", HF_QUOTE(word));
    }
    if (command->access == HF_ACCESS_WRITE)
        hf_txn_remark(call->txn, hf_buffer_view(&line));
    else
        log_audit(hf_buffer_view(&line));
    hf_buffer_free(&line);
}

void hf_audit_write(const struct hf_call *call)
{
    for (struct hf_reader lines = {.rest = hf_txn_remarks(call->txn)}; lines.rest.size > 0;)
        log_audit(hf_take_sized(&lines));
}
