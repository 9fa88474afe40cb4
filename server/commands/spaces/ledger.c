#include "server/commands/spaces/ledger.h"

#include "server/storage/journal.h"

void hf_ledger_begin(struct hf_ledger *ledger, struct hf_txn *txn,
                     const struct hf_policies *policies)
{
    ledger->txn = txn;
    ledger->policies = policies;
    ledger->opened = ledger->changed = ledger->flushed = 0;
    ledger->posted_count = 0;
}

void hf_ledger_free(struct hf_ledger *ledger)
{
    hf_buffer_free(&ledger->scratch);
}

static struct hf_space_account *open_account(struct hf_ledger *ledger, unsigned slot)
{
    struct hf_space_account *account = &ledger->accounts[slot];
    if ((ledger->opened & hf_slot_bit(slot)) == 0) {
        ledger->opened |= hf_slot_bit(slot);
        hf_balance_load(ledger->txn, slot, &account->balance);
        account->opening_size = account->balance.total.size;
        account->growth = 0;
        account->largest = 0;
    }
    return account;
}

const struct hf_space_account *hf_ledger_account(struct hf_ledger *ledger, unsigned slot)
{
    return open_account(ledger, slot);
}

struct hf_balance *hf_ledger_change(struct hf_ledger *ledger, unsigned slot)
{
    ledger->changed |= hf_slot_bit(slot);
    return &open_account(ledger, slot)->balance;
}

static void post_flush(struct hf_ledger *ledger, unsigned database)
{
    for (uint64_t slots = ledger->policies->slots; slots != 0;) {
        unsigned slot = hf_slots_take(&slots);
        struct hf_space_account *account = open_account(ledger, slot);
        struct hf_amount lost = account->balance.databases[database];
        if (lost.count == 0 && hf_balance_is_whole(&account->balance))
            continue;
        ledger->flushed |= hf_slot_bit(slot);
        account->growth -= (int64_t)lost.size;
        hf_balance_add(hf_ledger_change(ledger, slot), database,
                       (struct hf_amount){-lost.count, -lost.size});
    }
}

static void post_change(struct hf_ledger *ledger, const struct hf_deed *deed)
{
    struct hf_amount change = {deed->kind == HF_DEED_PUT ? deed->is_new : UINT64_MAX,
                               deed->size - deed->old_size};
    const struct hf_key_policy *policy = hf_policies_find(ledger->policies, deed->key);
    if (policy == NULL || (change.count == 0 && change.size == 0))
        return;
    struct hf_space_account *account = open_account(ledger, policy->slot);
    account->growth += (int64_t)change.size;
    account->largest = hf_max(account->largest, deed->size);
    if (hf_balance_covers(&account->balance, deed->database, deed->key))
        hf_balance_add(hf_ledger_change(ledger, policy->slot), deed->database, change);
}

void hf_ledger_post(struct hf_ledger *ledger)
{
    for (struct hf_deed deed; hf_txn_deed(ledger->txn, ledger->posted_count, &deed);
         ledger->posted_count++) {
        if (deed.database >= HF_DATABASE_COUNT)
            continue;
        if (deed.kind == HF_DEED_FLUSH)
            post_flush(ledger, deed.database);
        else if (deed.kind == HF_DEED_PUT || deed.kind == HF_DEED_DELETE)
            post_change(ledger, &deed);
    }
}

void hf_ledger_save(struct hf_ledger *ledger)
{
    hf_ledger_post(ledger);
    while (ledger->changed != 0) {
        unsigned slot = hf_slots_take(&ledger->changed);
        hf_balance_save(ledger->txn, slot, &ledger->accounts[slot].balance, &ledger->scratch);
    }
}
