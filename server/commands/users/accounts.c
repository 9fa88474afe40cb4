#include "server/commands/users/accounts.h"

#include <stdlib.h>

#include "base/memory.h"
#include "server/commands/describe.h"

enum {
    FORMAT = 1,
    CLIENT_MAY = HF_MAY_CONNECT | HF_MAY_READ | HF_MAY_WRITE | HF_MAY_SCRIPT | HF_MAY_TEND,
};

struct hf_holder {
    uint64_t password_id;
    const struct hf_rights *rights;
};

#define NAMED(text) .name = {text, sizeof(text) - 1}

static const struct hf_rights nobody = {NAMED("(removed)")};
static const struct hf_rights built_in[HF_FIRST_PASSWORD_ID] = {
    [HF_PRINCIPAL_CLIENT] = {NAMED("default"), .may = CLIENT_MAY},
    [HF_PRINCIPAL_OWNER] = {NAMED("default"), .may = CLIENT_MAY | HF_MAY_ADMIN},
    [HF_PRINCIPAL_SECRET] = {NAMED("(secret)"), .may = CLIENT_MAY | HF_MAY_ADMIN},
};

void hf_accounts_free(struct hf_accounts *accounts)
{
    free(accounts->at);
    free(accounts->holders);
    hf_buffer_free(&accounts->record);
    *accounts = (struct hf_accounts){.revision = accounts->revision};
}

static void put_account(struct hf_buffer *record, const struct hf_account *account)
{
    const struct hf_rights *rights = &account->rights;
    hf_put_sized(record, rights->name);
    hf_put_u8(record, rights->may & HF_ALL_ROLES);
    hf_put_u8(record, (uint8_t)rights->prefix_count);
    hf_put_u8(record, (uint8_t)account->password_count);
    for (size_t i = 0; i < rights->prefix_count; i++)
        hf_put_sized(record, rights->prefixes[i]);
    for (size_t i = 0; i < account->password_count; i++) {
        hf_put_u64(record, account->passwords[i].id);
        hf_put_sized(record,
                     hf_slice_of_text(hf_password_hash_format(&account->passwords[i].hash).text));
    }
}

static bool take_account(struct hf_reader *reader, struct hf_account *account)
{
    struct hf_rights *rights = &account->rights;
    rights->name = hf_take_sized(reader);
    unsigned roles = hf_take_u8(reader);
    rights->may = roles | HF_MAY_CONNECT | (roles & HF_MAY_ADMIN ? HF_MAY_TEND : 0);
    rights->prefix_count = hf_take_u8(reader);
    account->password_count = hf_take_u8(reader);
    if (roles > HF_ALL_ROLES || rights->prefix_count > HF_COUNT_OF(rights->prefixes) ||
        account->password_count == 0 || account->password_count > HF_PASSWORDS_AT_ONCE)
        return false;
    for (size_t i = 0; i < rights->prefix_count; i++)
        rights->prefixes[i] = hf_take_sized(reader);
    for (size_t i = 0; i < account->password_count; i++) {
        struct hf_password *password = &account->passwords[i];
        password->id = hf_take_u64(reader);
        if (password->id < HF_FIRST_PASSWORD_ID ||
            !hf_password_hash_parse(hf_take_sized(reader), &password->hash))
            return false;
    }
    return true;
}

static int compare_holders(const void *a, const void *b)
{
    uint64_t first = ((const struct hf_holder *)a)->password_id;
    uint64_t second = ((const struct hf_holder *)b)->password_id;
    return (first > second) - (first < second);
}

static bool read_record(struct hf_accounts *accounts)
{
    struct hf_reader reader = {.rest = hf_buffer_view(&accounts->record)};
    if (hf_take_u8(&reader) != FORMAT)
        return false;
    accounts->at = hf_alloc(HF_ACCOUNT_LIMIT * sizeof(*accounts->at));
    accounts->holders =
        hf_alloc(sizeof(*accounts->holders) * HF_ACCOUNT_LIMIT * HF_PASSWORDS_AT_ONCE);
    while (reader.rest.size > 0 && accounts->count < HF_ACCOUNT_LIMIT) {
        struct hf_account *account = &accounts->at[accounts->count++];
        if (!take_account(&reader, account))
            return false;
        for (size_t i = 0; i < account->password_count; i++)
            accounts->holders[accounts->holder_count++] =
                (struct hf_holder){account->passwords[i].id, &account->rights};
    }
    qsort(accounts->holders, accounts->holder_count, sizeof(*accounts->holders), compare_holders);
    return reader.rest.size == 0;
}

void hf_accounts_refresh(struct hf_accounts *accounts, struct hf_txn *txn)
{
    struct hf_item item;
    bool exists = hf_txn_peek(txn, HF_SHELF_SETTINGS, HF_ACCOUNTS_KEY, &item);
    if (hf_position_equal(accounts->version, exists ? item.version : (struct hf_position){0}))
        return;
    hf_accounts_free(accounts);
    accounts->revision++;
    if (!hf_txn_get(txn, HF_SHELF_SETTINGS, HF_ACCOUNTS_KEY, &item))
        return;
    accounts->version = item.version;
    hf_buffer_append(&accounts->record, item.value);
    accounts->is_unreadable = !read_record(accounts);
    if (accounts->is_unreadable)
        accounts->count = accounts->holder_count = 0;
}

static int compare_name(const void *name, const void *account)
{
    return hf_slice_compare(*(const struct hf_slice *)name,
                            ((const struct hf_account *)account)->rights.name);
}

const struct hf_account *hf_accounts_find(const struct hf_accounts *accounts, struct hf_slice name)
{
    if (accounts->count == 0)
        return NULL;
    return bsearch(&name, accounts->at, accounts->count, sizeof(*accounts->at), compare_name);
}

const struct hf_rights *hf_accounts_rights(const struct hf_accounts *accounts, uint64_t principal)
{
    if (principal < HF_FIRST_PASSWORD_ID)
        return &built_in[principal];
    if (accounts->holder_count == 0)
        return &nobody;
    const struct hf_holder *holder =
        bsearch(&(struct hf_holder){.password_id = principal}, accounts->holders,
                accounts->holder_count, sizeof(*holder), compare_holders);
    return holder != NULL ? holder->rights : &nobody;
}

void hf_accounts_save(const struct hf_accounts *accounts, const struct hf_account *account,
                      struct hf_txn *txn)
{
    struct hf_buffer record = {0};
    hf_put_u8(&record, FORMAT);
    size_t i = 0;
    for (; i < accounts->count && compare_name(&account->rights.name, &accounts->at[i]) > 0; i++)
        put_account(&record, &accounts->at[i]);
    if (account->password_count > 0)
        put_account(&record, account);
    for (; i < accounts->count; i++) {
        if (compare_name(&account->rights.name, &accounts->at[i]) != 0)
            put_account(&record, &accounts->at[i]);
    }
    hf_txn_raise_format(txn);
    hf_txn_put(txn, HF_SHELF_SETTINGS, HF_ACCOUNTS_KEY, hf_buffer_view(&record), HF_NO_DEADLINE);
    hf_buffer_free(&record);
}

bool hf_accounts_describe(const struct hf_effect *effect, struct hf_lost_write *write,
                          struct hf_buffer *room)
{
    if (effect->kind != HF_EFFECT_PUT || !hf_slice_equal(effect->key, HF_ACCOUNTS_KEY))
        return false;
    struct hf_reader reader = {.rest = effect->value};
    bool is_readable = hf_take_u8(&reader) == FORMAT;
    hf_buffer_clear(room);
    for (struct hf_account account; is_readable && take_account(&reader, &account);) {
        hf_buffer_append(room, hf_buffer_size(room) > 0 ? HF_LITERAL(" ") : HF_LITERAL(""));
        hf_buffer_append(room, account.rights.name);
    }
    write->database = HF_LITERAL("users");
    write->operation = HF_LITERAL("change");
    write->value = hf_buffer_view(room);
    return true;
}
