/* Each of these is a request of its own, so the host's accounts are those of its transaction.
 * No error quotes a word, since a word that is out of place may be a password. */
#include "server/commands/users/handlers.h"

#include <ctype.h>

#include "base/random.h"
#include "server/commands/arguments.h"
#include "server/commands/users/accounts.h"

/* The lookup makes the reply wait for the entry that last changed the users. */
static bool check_readable(struct hf_call *call)
{
    struct hf_item item;
    (void)hf_txn_peek(call->txn, HF_SHELF_SETTINGS, HF_ACCOUNTS_KEY, &item);
    if (call->host->accounts->is_unreadable)
        hf_reply_error(call->reply, HF_INCOMPATIBLE,
                       "ERR the record of users is malformed, or from a newer release");
    return !hf_call_failed(call);
}

static bool find_account(struct hf_call *call, struct hf_account *account)
{
    if (!check_readable(call))
        return false;
    const struct hf_account *found = hf_accounts_find(call->host->accounts, hf_word(call, 1));
    if (found != NULL)
        *account = *found;
    else
        hf_reply_error(call->reply, HF_NOT_FOUND, "NOUSER there is no such user");
    return found != NULL;
}

static bool is_name(struct hf_slice name)
{
    static const char marks[4] = {'.', '_', '-', '@'};
    for (size_t i = 0; i < name.size; i++) {
        if (!isalnum((unsigned char)name.data[i]) &&
            memchr(marks, name.data[i], sizeof(marks)) == NULL)
            return false;
    }
    return name.size > 0 && name.size <= HF_ACCOUNT_NAME_LIMIT;
}

static bool check_newcomer(struct hf_call *call, struct hf_slice name)
{
    const struct hf_accounts *accounts = call->host->accounts;
    if (!is_name(name))
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR a user's name has from 1 to %d letters, digits and ._-@",
                       HF_ACCOUNT_NAME_LIMIT);
    else if (hf_slice_is_word(name, "default"))
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR 'default' is the user of --client-password-file: choose another name");
    else if (hf_accounts_find(accounts, name) != NULL)
        hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT there is a user of that name already");
    else if (accounts->count == HF_ACCOUNT_LIMIT)
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR there are %d users, which is the limit: remove one", HF_ACCOUNT_LIMIT);
    return !hf_call_failed(call);
}

static bool take_password(struct hf_arguments *arguments, struct hf_password *password)
{
    password->id = hf_random_id() | HF_FIRST_PASSWORD_ID;
    if (!hf_password_hash_parse(hf_take_word(arguments), &password->hash))
        hf_reply_error(arguments->call->reply, HF_INVALID,
                       "ERR expected a password's hash, " HF_PASSWORD_HASH_SCHEME
                       "COST:SALT:KEY, which `holdfast user` computes");
    return !hf_call_failed(arguments->call);
}

static void take_prefix(struct hf_arguments *arguments, struct hf_rights *rights)
{
    struct hf_reply *reply = arguments->call->reply;
    struct hf_slice prefix = hf_take_word(arguments);
    if (prefix.size == 0)
        hf_reply_error(reply, HF_INVALID, "ERR an empty prefix would allow every key");
    else if (prefix.size > HF_ACCOUNT_PREFIX_LIMIT ||
             rights->prefix_count == HF_COUNT_OF(rights->prefixes))
        hf_reply_error(reply, HF_TOO_LARGE, "ERR a user has at most %d prefixes, of %d bytes each",
                       HF_ACCOUNT_PREFIX_COUNT_LIMIT, HF_ACCOUNT_PREFIX_LIMIT);
    else
        rights->prefixes[rights->prefix_count++] = prefix;
}

/* [ROLES roles] [PREFIX prefix ...|ALLKEYS]. What is left out stays as it is. */
static bool take_rights(struct hf_arguments *arguments, struct hf_rights *rights)
{
    struct hf_call *call = arguments->call;
    struct hf_error err;
    if (hf_take_keyword(arguments, "roles", 1) &&
        !hf_check_parsed(call, hf_roles_parse(hf_take_word(arguments), &rights->may, &err), &err))
        return false;
    bool has_all_keys = hf_take_keyword(arguments, "allkeys", 0);
    if (has_all_keys || hf_word_is(call, arguments->at, "prefix"))
        rights->prefix_count = 0;
    while (!has_all_keys && !hf_call_failed(call) && hf_take_keyword(arguments, "prefix", 1))
        take_prefix(arguments, rights);
    if (hf_arguments_finish(arguments) && (rights->may & HF_MAY_ADMIN) && rights->prefix_count > 0)
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR an admin can give themselves every key, and so cannot have prefixes");
    return !hf_call_failed(call);
}

static void save(struct hf_call *call, const struct hf_account *account)
{
    hf_accounts_save(call->host->accounts, account, call->txn);
    hf_reply_simple(call->reply, "OK");
}

/* USER.ADD name hash [ROLES roles] [PREFIX prefix ...] */
void hf_run_user_add(struct hf_call *call)
{
    struct hf_account account = {.rights.name = hf_word(call, 1), .password_count = 1};
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    if (check_readable(call) && check_newcomer(call, account.rights.name) &&
        take_password(&arguments, &account.passwords[0]) &&
        take_rights(&arguments, &account.rights))
        save(call, &account);
}

/* USER.SET name [ROLES roles] [PREFIX prefix ...|ALLKEYS] */
void hf_run_user_set(struct hf_call *call)
{
    struct hf_account account;
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    if (find_account(call, &account) && take_rights(&arguments, &account.rights))
        save(call, &account);
}

static void add_password(struct hf_arguments *arguments, struct hf_account *account)
{
    struct hf_password password;
    if (!take_password(arguments, &password))
        return;
    if (!hf_take_keyword(arguments, "keepold", 0))
        account->password_count = 0;
    if (account->password_count == HF_PASSWORDS_AT_ONCE)
        hf_reply_error(arguments->call->reply, HF_CONFLICT,
                       "CONFLICT the user has two passwords already: drop the old one first");
    else
        account->passwords[account->password_count++] = password;
}

static void drop_old_password(struct hf_call *call, struct hf_account *account)
{
    if (account->password_count == 1) {
        hf_reply_error(call->reply, HF_CONFLICT, "CONFLICT the user has only one password");
        return;
    }
    account->passwords[0] = account->passwords[1];
    account->password_count = 1;
}

/* USER.PASSWD name hash [KEEPOLD], or USER.PASSWD name DROPOLD */
void hf_run_user_passwd(struct hf_call *call)
{
    struct hf_account account;
    struct hf_arguments arguments = hf_arguments_from(call, 2);
    if (!find_account(call, &account))
        return;
    if (hf_take_keyword(&arguments, "dropold", 0))
        drop_old_password(call, &account);
    else
        add_password(&arguments, &account);
    if (hf_arguments_finish(&arguments))
        save(call, &account);
}

void hf_run_user_remove(struct hf_call *call)
{
    struct hf_account account;
    if (!find_account(call, &account))
        return;
    account.password_count = 0;
    save(call, &account);
}

static void reply_account(struct hf_reply *reply, const struct hf_account *account)
{
    const struct hf_rights *rights = &account->rights;
    hf_reply_map(reply, 4);
    hf_reply_string(reply, "name");
    hf_reply_bulk(reply, rights->name);
    hf_reply_field(reply, "roles", hf_roles_format(rights->may).text);
    hf_reply_string(reply, "prefixes");
    hf_reply_array(reply, rights->prefix_count);
    for (size_t i = 0; i < rights->prefix_count; i++)
        hf_reply_bulk(reply, rights->prefixes[i]);
    hf_reply_number(reply, "passwords", account->password_count);
}

void hf_run_user_list(struct hf_call *call)
{
    const struct hf_accounts *accounts = call->host->accounts;
    if (!check_readable(call))
        return;
    hf_reply_array(call->reply, accounts->count);
    for (size_t i = 0; i < accounts->count; i++)
        reply_account(call->reply, &accounts->at[i]);
}
