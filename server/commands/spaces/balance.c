#include "server/commands/spaces/balance.h"

#include "server/storage/numbers.h"

enum {
    RECORD_KEY_SIZE = 2,
    MEASURED_AT_ONCE = 1024
};

static struct hf_slice place_view(const struct hf_walk_place *place)
{
    return hf_slice_of(place->bytes, place->size);
}

static void set_place(struct hf_walk_place *place, struct hf_slice bytes)
{
    place->size = bytes.size;
    if (bytes.size > 0)
        memmove(place->bytes, bytes.data, bytes.size);
}

bool hf_walk_step(struct hf_txn *txn, struct hf_scan *scan, struct hf_walk_place *place)
{
    scan->place = place_view(place);
    if (hf_txn_count(txn, scan->database) > 0 && hf_txn_scan(txn, scan)) {
        set_place(place, scan->place);
        return true;
    }
    place->size = 0;
    do
        place->database++;
    while (place->database < HF_DATABASE_COUNT && hf_txn_count(txn, place->database) == 0);
    return false;
}

static struct hf_slice record_key(char room[RECORD_KEY_SIZE], unsigned slot)
{
    room[0] = 't';
    room[1] = (char)slot;
    return hf_slice_of(room, RECORD_KEY_SIZE);
}

void hf_balance_forget_keys(struct hf_balance *balance)
{
    balance->total = (struct hf_amount){0};
    memset(balance->databases, 0, sizeof(balance->databases));
    balance->measured.database = 0;
    balance->measured.size = 0;
}

void hf_balance_add(struct hf_balance *balance, unsigned database, struct hf_amount change)
{
    balance->total.count += change.count;
    balance->total.size += change.size;
    balance->databases[database].count += change.count;
    balance->databases[database].size += change.size;
}

static bool take_balance(struct hf_reader *reader, struct hf_balance *balance)
{
    if (hf_take_u8(reader) != HF_SPACES_FORMAT)
        return false;
    balance->evicted_count = hf_take_number(reader);
    balance->dropped_count = hf_take_number(reader);
    balance->measured.database = hf_take_u8(reader);
    struct hf_slice place = hf_take_counted(reader);
    if (balance->measured.database > HF_DATABASE_COUNT || place.size > HF_SCAN_PLACE_LIMIT)
        return false;
    set_place(&balance->measured, place);
    while (reader->rest.size > 0) {
        unsigned database = hf_take_u8(reader);
        struct hf_amount amount = {.count = hf_take_number(reader)};
        amount.size = hf_take_number(reader);
        if (database >= HF_DATABASE_COUNT)
            return false;
        hf_balance_add(balance, database, amount);
    }
    return !reader->overrun;
}

void hf_balance_load(struct hf_txn *txn, unsigned slot, struct hf_balance *balance)
{
    balance->evicted_count = balance->dropped_count = 0;
    hf_balance_forget_keys(balance);
    char room[RECORD_KEY_SIZE];
    struct hf_item item;
    if (hf_txn_get(txn, HF_SHELF_SPACES, record_key(room, slot), &item) &&
        !take_balance(&(struct hf_reader){.rest = item.value}, balance))
        hf_balance_forget_keys(balance);
}

void hf_balance_save(struct hf_txn *txn, unsigned slot, const struct hf_balance *balance,
                     struct hf_buffer *scratch)
{
    hf_buffer_clear(scratch);
    hf_put_u8(scratch, HF_SPACES_FORMAT);
    hf_put_number(scratch, balance->evicted_count);
    hf_put_number(scratch, balance->dropped_count);
    hf_put_u8(scratch, (uint8_t)balance->measured.database);
    hf_put_counted(scratch, place_view(&balance->measured));
    for (unsigned database = 0; database < HF_DATABASE_COUNT; database++) {
        if (balance->databases[database].count == 0)
            continue;
        hf_put_u8(scratch, (uint8_t)database);
        hf_put_number(scratch, balance->databases[database].count);
        hf_put_number(scratch, balance->databases[database].size);
    }
    char room[RECORD_KEY_SIZE];
    hf_txn_put(txn, HF_SHELF_SPACES, record_key(room, slot), hf_buffer_view(scratch),
               HF_NO_DEADLINE);
}

void hf_balance_erase(struct hf_txn *txn, unsigned slot)
{
    char room[RECORD_KEY_SIZE];
    hf_txn_delete(txn, HF_SHELF_SPACES, record_key(room, slot));
}

bool hf_balance_covers(const struct hf_balance *balance, unsigned database, struct hf_slice key)
{
    const struct hf_walk_place *place = &balance->measured;
    return database < place->database ||
           (database == place->database && hf_scan_has_passed(place_view(place), key));
}

struct measuring {
    const struct hf_policies *policies;
    const struct hf_key_policy *policy;
    struct hf_amount found;
};

static bool weigh(void *context, struct hf_slice key, uint64_t size)
{
    struct measuring *measuring = context;
    if (hf_policies_find(measuring->policies, key) == measuring->policy) {
        measuring->found.count++;
        measuring->found.size += size;
    }
    return true;
}

void hf_balance_measure(struct hf_txn *txn, const struct hf_policies *policies, unsigned slot,
                        struct hf_balance *balance)
{
    for (bool is_spent = false; !is_spent && !hf_balance_is_whole(balance);) {
        struct measuring measuring = {.policies = policies, .policy = &policies->at[slot]};
        struct hf_scan scan = {
            .database = balance->measured.database,
            .prefix = hf_policy_prefix(measuring.policy),
            .budget = MEASURED_AT_ONCE,
            .weigh = weigh,
            .context = &measuring,
        };
        is_spent = hf_walk_step(txn, &scan, &balance->measured);
        hf_balance_add(balance, scan.database, measuring.found);
    }
}
