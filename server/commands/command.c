/* Dispatch: the checks that every command gets, before it runs and after. */
#include "server/commands/command.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parse.h"
#include "server/commands/batch.h"
#include "server/commands/call.h"
#include "server/commands/spaces/renewal.h"
#include "server/commands/table.h"
#include "server/commands/transaction.h"
#include "server/commands/users/permits.h"
#include "server/sessions/sessions.h"

static const struct hf_command login_required = {
    .name = "NULL", /* As CLIENT LIST says of no command. */
    .access = HF_ACCESS_CONNECTION,
    .run = hf_run_login_required,
    .needs = HF_MAY_CONNECT,
    .while_subscribed = true,
};

static bool may_carry_id(struct hf_slice name)
{
    struct hf_slice start = hf_slice_of(name.data, hf_min(name.size, strlen("session")));
    return hf_slice_is_word(start, "session");
}

static void refuse_command(struct hf_words words, bool authenticated, struct hf_reply *reply)
{
    char quoted[HF_QUOTE_LIMIT + sizeof("'' ")] = "";
    size_t size = 0;
    /* Before a login this may be a misspelt AUTH, and clients log their errors. The error
     * of a forwarded batch enters our own log. */
    bool quotes = authenticated && !may_carry_id(words.at[0]) && reply->batch_step == 0;
    for (size_t i = 1; quotes && i < words.count && size < HF_QUOTE_LIMIT; i++) {
        int shown = (int)hf_min(words.at[i].size, HF_QUOTE_LIMIT - size);
        size += snprintf(quoted + size, sizeof(quoted) - size, "'%.*s' ", shown, words.at[i].data);
    }
    hf_reply_error(reply, HF_INVALID, "ERR unknown command '%.*s', with args beginning with: %s",
                   HF_QUOTE(words.at[0]), quoted);
}

static void refuse_subcommand(const struct hf_command *parent, struct hf_slice name,
                              struct hf_reply *reply)
{
    char capitals[HF_COMMAND_NAME_SIZE];
    for (size_t i = 0; i < sizeof(capitals); i++)
        capitals[i] = (char)toupper((unsigned char)parent->name[i]);
    hf_reply_error(reply, HF_INVALID, "ERR unknown subcommand '%.*s'. Try %s HELP.", HF_QUOTE(name),
                   capitals);
}

static void refuse_unknown(struct hf_words words, bool authenticated, struct hf_reply *reply)
{
    const struct hf_command *parent = hf_command_find(words.at[0]);
    if (parent == NULL)
        refuse_command(words, authenticated, reply);
    else
        refuse_subcommand(parent, words.at[1], reply);
}

struct hf_key_words hf_command_keys(const struct hf_command *command, struct hf_words words)
{
    if (command->keys.first != 0)
        return (struct hf_key_words){
            .first = command->keys.first,
            .end = command->keys.last < 0 ? words.count : (size_t)command->keys.last + 1,
            .step = command->keys.step,
        };
    size_t first = command->key_count_word + 1;
    uint64_t count;
    if (first == 1 || !hf_parse_u64(words.at[first - 1], &count) || count > words.count - first)
        count = 0;
    return (struct hf_key_words){first, first + count, 1};
}

static bool check_keys(const struct hf_command *command, struct hf_words words,
                       struct hf_reply *reply)
{
    struct hf_key_words keys = hf_command_keys(command, words);
    for (size_t at = keys.first; at < keys.end; at += keys.step) {
        if (!hf_check_key_size(reply, words.at[at]))
            return false;
    }
    return true;
}

const struct hf_command *hf_command_admit(struct hf_words words, bool authenticated,
                                          struct hf_reply *reply)
{
    HF_ASSERT(words.count > 0);
    const struct hf_command *command = hf_command_of(words);
    if (command == NULL) {
        refuse_unknown(words, authenticated, reply);
        return NULL;
    }
    if (!hf_command_takes(command, words.count)) {
        hf_reply_arity_error(reply, command->name);
        return NULL;
    }
    if (!authenticated && !command->before_login && !command->for_discovery)
        return &login_required;
    if (command->refine != NULL)
        command = command->refine(command, words);
    return check_keys(command, words, reply) ? command : NULL;
}

const struct hf_command *hf_command_admit_forwarded(struct hf_words words, struct hf_reply *reply)
{
    const struct hf_command *command = hf_internal_command_find(words.at[0]);
    if (command != NULL && hf_command_takes(command, words.count))
        return check_keys(command, words, reply) ? command : NULL;
    return hf_command_admit(words, true, reply);
}

size_t hf_command_wishes(struct hf_words words, unsigned database, struct hf_wish *wishes,
                         size_t room)
{
    const struct hf_command *command = hf_command_of(words);
    if (command == NULL || !hf_command_takes(command, words.count))
        return 0;
    struct hf_key_words keys = hf_command_keys(command, words);
    size_t count = 0;
    for (size_t at = keys.first; at < keys.end && count < room; at += keys.step) {
        if (words.at[at].size <= HF_KEY_LIMIT)
            wishes[count++] =
                (struct hf_wish){words.at[at], database, command->access == HF_ACCESS_READ};
    }
    return count;
}

static void note_opening(struct hf_login *login, const struct hf_command *command)
{
    if (command->run != hf_run_auth && command->run != hf_run_hello)
        login->opening =
            command->about.subject == HF_SUBJECT_SENTINEL ? HF_OPENING_SENTINEL : HF_OPENING_DATA;
}

/* In RESP2 a client could not tell most replies from messages. */
static bool check_subscribed(const struct hf_command *command, struct hf_call *call)
{
    if (!hf_login_only_listens(call->login) || command->while_subscribed)
        return true;
    hf_reply_error(call->reply, HF_INVALID,
                   "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / "
                   "RESET are allowed in this context",
                   command->name);
    return false;
}

/* Reads and writes are judged where they run, by the newest rights. One that is queued is judged
 * here too, so that its refusal discards the whole transaction. */
static bool check_permitted_here(const struct hf_command *command, struct hf_call *call)
{
    return (command->access != HF_ACCESS_CONNECTION && !call->login->transaction.is_open) ||
           hf_command_permits(command, call);
}

const struct hf_command *hf_command_receive(const struct hf_command *command, struct hf_call *call)
{
    struct hf_login *login = call->login;
    call->principal = login->principal;
    if (login->reply_mode > HF_REPLIES_OFF)
        login->reply_mode = login->reply_mode == HF_REPLIES_SKIP ? HF_REPLIES_ON : HF_REPLIES_SKIP;
    if (command == NULL || !check_permitted_here(command, call)) {
        hf_transaction_on_refusal(call);
        return NULL;
    }
    if (!login->authenticated && command->for_discovery && !hf_host_has_logins(call->host))
        command = &login_required;
    if (!check_subscribed(command, call))
        return NULL;
    if (login->opening == HF_OPENING_NONE)
        note_opening(login, command);
    call->host->stats->command_count++;
    login->last_command = command;
    if (login->transaction.is_open && !command->never_queued) {
        hf_transaction_queue(command, call);
        return NULL;
    }
    if (command->access != HF_ACCESS_CONNECTION)
        return command->may_renew ? hf_renewal_wrap(command, call) : command;
    hf_run_if_permitted(command, call);
    if (call->handed_on.count == 0)
        return NULL;
    call->words = call->handed_on;
    return hf_internal_command_find(call->words.at[0]);
}

bool hf_command_waits_turn(const struct hf_command *command)
{
    return command->waits_turn;
}

enum hf_access hf_command_access(const struct hf_command *command)
{
    return command->access;
}

bool hf_command_may_wait(const struct hf_command *command)
{
    return command->may_wait;
}

bool hf_command_outlasts_primary(const struct hf_command *command)
{
    return command->outlasts_primary;
}

bool hf_command_is_lookup(const struct hf_command *command)
{
    return command->is_lookup;
}

const struct hf_command *hf_command_declined(const struct hf_command *command)
{
    return command->declined;
}

uint64_t hf_command_wait_ms(const struct hf_command *command, struct hf_words words)
{
    uint64_t wait_ms = 0;
    if (command->may_wait && words.count >= (size_t)abs(command->arity) + 2)
        (void)hf_words_wait(words, words.count - 2, &wait_ms); /* The handler says what is wrong. */
    return wait_ms;
}

size_t hf_command_next_id(const struct hf_command *command, struct hf_words words, size_t *place)
{
    if (command->run == hf_run_hf_batch)
        return hf_batch_next_id(words, place);
    return (*place)++ == 0 && command->id_word < words.count ? command->id_word : 0;
}

bool hf_command_issues_id(const struct hf_command *command)
{
    return command->issues_id;
}

void hf_command_run(const struct hf_command *command, struct hf_call *call)
{
    uint64_t shared_stop_at_us = call->stop_at_us; /* A larger request's, or 0. */
    call->counts_lookups = command->access == HF_ACCESS_READ;
    hf_run_if_permitted(command, call);
    call->stop_at_us = shared_stop_at_us;
    if (command->access == HF_ACCESS_CONNECTION)
        return;

    bool is_too_large = !hf_check_txn(call);
    if (!is_too_large && (!hf_call_failed(call) || call->keeps_changes))
        return;
    call->fails_whole |= command->fails_whole;
    if (call->mark != NULL) {
        if (!is_too_large) /* That stays latched, and ends the whole request. */
            hf_txn_undo_to(call->txn, call->mark);
        return;
    }
    hf_txn_undo(call->txn);
    /* "No such session" must rest on the log: end it again if it was found past its deadline. */
    if (call->reply->status == HF_NOT_FOUND && command->id_word != 0)
        hf_session_on_due(call->txn, hf_word(call, command->id_word));
}
