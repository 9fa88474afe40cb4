#include "server/commands/spaces/policies.h"

#include "server/storage/numbers.h"

const char *const hf_eviction_names[HF_EVICT_END] = {"none", "lru", "lfu", "random"};

const struct hf_key_policy *hf_policies_find(const struct hf_policies *policies,
                                             struct hf_slice key)
{
    const struct hf_key_policy *longest = NULL;
    uint64_t slots = policies->by_first_byte[key.size == 0 ? 0 : (uint8_t)key.data[0]];
    while (slots != 0) {
        const struct hf_key_policy *policy = &policies->at[hf_slots_take(&slots)];
        if ((longest == NULL || policy->prefix_size > longest->prefix_size) &&
            hf_slice_starts_with(key, hf_policy_prefix(policy)))
            longest = policy;
    }
    return longest;
}

void hf_policies_remove(struct hf_policies *policies, unsigned slot)
{
    policies->slots &= ~hf_slot_bit(slot);
    policies->caches &= ~hf_slot_bit(slot);
    for (size_t byte = 0; byte <= UINT8_MAX; byte++)
        policies->by_first_byte[byte] &= ~hf_slot_bit(slot);
}

void hf_policies_add(struct hf_policies *policies, const struct hf_key_policy *policy)
{
    uint64_t bit = hf_slot_bit(policy->slot);
    hf_policies_remove(policies, policy->slot);
    policies->at[policy->slot] = *policy;
    policies->slots |= bit;
    policies->caches |= policy->eviction == HF_EVICT_NONE ? 0 : bit;
    for (size_t byte = 0; byte <= UINT8_MAX; byte++) {
        if (policy->prefix_size == 0 || (uint8_t)policy->prefix[0] == byte)
            policies->by_first_byte[byte] |= bit;
    }
}

static bool take_policy(struct hf_reader *reader, struct hf_key_policy *policy)
{
    policy->slot = hf_take_u8(reader);
    struct hf_slice prefix = hf_take_counted(reader);
    policy->max_data = hf_take_number(reader);
    policy->eviction = (enum hf_eviction)hf_take_u8(reader);
    policy->ttl_ms = hf_take_number(reader);
    policy->final_delete_ms = hf_take_number(reader);
    policy->slack_ms = hf_take_number(reader);
    if (reader->overrun || policy->slot >= HF_SPACE_LIMIT || prefix.size > HF_PREFIX_LIMIT ||
        policy->eviction >= HF_EVICT_END)
        return false;
    policy->prefix_size = prefix.size;
    memcpy(policy->prefix, prefix.data, prefix.size);
    return true;
}

static void put_policy(struct hf_buffer *out, const struct hf_key_policy *policy)
{
    hf_put_u8(out, (uint8_t)policy->slot);
    hf_put_counted(out, hf_policy_prefix(policy));
    hf_put_number(out, policy->max_data);
    hf_put_u8(out, (uint8_t)policy->eviction);
    hf_put_number(out, policy->ttl_ms);
    hf_put_number(out, policy->final_delete_ms);
    hf_put_number(out, policy->slack_ms);
}

bool hf_policies_read(struct hf_slice record, struct hf_policies *policies)
{
    memset(policies, 0, sizeof(*policies));
    struct hf_reader reader = {.rest = record};
    bool is_sound = hf_take_u8(&reader) == HF_SPACES_FORMAT;
    while (is_sound && reader.rest.size > 0) {
        struct hf_key_policy policy = {0};
        is_sound = take_policy(&reader, &policy);
        if (is_sound)
            hf_policies_add(policies, &policy);
    }
    if (!is_sound)
        memset(policies, 0, sizeof(*policies));
    return is_sound;
}

bool hf_policies_load(struct hf_txn *txn, struct hf_policies *policies)
{
    struct hf_item item;
    if (hf_txn_get(txn, HF_SHELF_SPACES, HF_POLICIES_KEY, &item))
        return hf_policies_read(item.value, policies);
    memset(policies, 0, sizeof(*policies));
    return true;
}

void hf_policies_save(struct hf_txn *txn, const struct hf_policies *policies)
{
    if (policies->slots == 0) {
        hf_txn_delete(txn, HF_SHELF_SPACES, HF_POLICIES_KEY);
        return;
    }
    struct hf_buffer record = {0};
    hf_put_u8(&record, HF_SPACES_FORMAT);
    for (uint64_t slots = policies->slots; slots != 0;)
        put_policy(&record, &policies->at[hf_slots_take(&slots)]);
    hf_txn_put(txn, HF_SHELF_SPACES, HF_POLICIES_KEY, hf_buffer_view(&record), HF_NO_DEADLINE);
    hf_buffer_free(&record);
}

struct hf_position hf_policies_version(struct hf_txn *txn)
{
    struct hf_item item;
    return hf_txn_peek(txn, HF_SHELF_SPACES, HF_POLICIES_KEY, &item) ? item.version
                                                                     : (struct hf_position){0};
}
