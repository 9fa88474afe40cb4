#include "server/commands/urgency.h"

#include "base/parse.h"
#include "server/commands/batch.h"
#include "server/commands/script_shelf.h"
#include "server/commands/spaces/renewal.h"
#include "server/commands/spaces/spaces.h"
#include "server/commands/table.h"

enum {
    SHORT_SCRIPT_SIZE = 256
};

bool hf_command_is_cache(const struct hf_command *command, struct hf_words words,
                         const struct hf_host *host)
{
    struct hf_key_words keys = hf_command_keys(command, words);
    for (size_t at = keys.first; at < keys.end; at += keys.step) {
        if (!hf_spaces_is_cache(host->spaces, words.at[at]))
            return false;
    }
    return keys.first < keys.end;
}

static bool mentions(struct hf_slice source, const char *name)
{
    size_t size = strlen(name);
    for (size_t at = 0; at + size + 2 <= source.size; at++) {
        char quote = source.data[at];
        if ((quote == '"' || quote == '\'') && source.data[at + size + 1] == quote &&
            hf_slice_is_word(hf_slice_of(source.data + at + 1, size), name))
            return true;
    }
    return false;
}

/* Redis clients release a lock with a few lines that compare a key and delete it. */
static bool is_release(struct hf_slice source)
{
    return source.size <= SHORT_SCRIPT_SIZE &&
           (mentions(source, "del") || mentions(source, "unlink"));
}

static bool names_release(struct hf_slice name, const struct hf_host *host)
{
    struct hf_sha sha;
    struct hf_txn *txn = hf_sha_read(name, &sha) ? host->glance(host->context) : NULL;
    return txn != NULL && is_release(hf_script_source(txn, &sha));
}

static bool expires_at_once(const struct hf_command *command, struct hf_words words)
{
    int64_t time;
    return (command->run == hf_run_expire || command->run == hf_run_pexpire ||
            command->run == hf_run_expireat || command->run == hf_run_pexpireat) &&
           hf_parse_i64(words.at[2], &time) && time <= 0;
}

static bool is_urgent_alone(const struct hf_command *command, struct hf_words words,
                            const struct hf_host *host)
{
    if (command->run == hf_run_eval)
        return is_release(words.at[1]);
    if (command->run == hf_run_evalsha)
        return names_release(words.at[1], host);
    return command->never_shed || expires_at_once(command, words);
}

static bool is_urgent_step(struct hf_words words, const struct hf_host *host)
{
    const struct hf_command *command = words.count > 0 ? hf_command_of(words) : NULL;
    return command != NULL && hf_command_takes(command, words.count) &&
           is_urgent_alone(command, words, host);
}

static bool transaction_is_urgent(struct hf_slice steps, const struct hf_host *host,
                                  struct hf_arena *arena)
{
    struct hf_words words;
    for (struct hf_reader reader = {.rest = steps}; hf_words_take(&reader, arena, &words);) {
        if (is_urgent_step(words, host))
            return true;
    }
    return false;
}

static bool batch_is_urgent(struct hf_words batch, const struct hf_host *host)
{
    struct hf_words words;
    for (size_t at = 1; at < batch.count && hf_batch_split(batch, &at, &words);) {
        if (is_urgent_step(words, host))
            return true;
    }
    return false;
}

bool hf_command_is_urgent(const struct hf_command *command, struct hf_words words,
                          const struct hf_host *host, struct hf_arena *arena)
{
    if (command->run == hf_run_internal_exec)
        return transaction_is_urgent(words.at[3], host, arena);
    if (command->run == hf_run_internal_renew)
        return is_urgent_step((struct hf_words){words.at + 1, words.count - 1}, host);
    if (command->run == hf_run_hf_batch)
        return batch_is_urgent(words, host);
    return is_urgent_alone(command, words, host);
}
