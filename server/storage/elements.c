#include "server/storage/elements.h"

/* Elements count with their root, so which database they are in does not matter here. */
enum {
    ANY_DATABASE = 0
};

struct hf_root hf_elements_create(struct hf_txn *txn)
{
    return (struct hf_root){.generation = HF_FIRST_ELEMENT_GENERATION + hf_txn_new_generation(txn)};
}

static struct hf_name name_under(const struct hf_txn *txn, const struct hf_root *root,
                                 struct hf_slice key, struct hf_stored_key *room)
{
    HF_ASSERT(key.size <= HF_ELEMENT_KEY_LIMIT);
    return hf_name_of(&txn->store->secret, hf_stored_key_make(room, root->generation, key), key);
}

static bool read_value(struct hf_txn *txn, const struct hf_name *name, struct hf_found *found,
                       struct hf_slice *value)
{
    if (found->item.value_size > 0 && !hf_txn_load(txn, name, found))
        return false;
    *value = found->item.value_size > 0 ? found->item.value : HF_LITERAL("");
    return true;
}

bool hf_elements_get(struct hf_txn *txn, const struct hf_root *root, struct hf_slice key,
                     struct hf_slice *value)
{
    struct hf_stored_key room;
    struct hf_name name = name_under(txn, root, key, &room);
    struct hf_found found;
    return hf_txn_find(txn, &name, value == NULL ? HF_WANT_FACTS : HF_WANT_VALUE, &found) &&
           (value == NULL || read_value(txn, &name, &found, value));
}

bool hf_elements_put(struct hf_txn *txn, struct hf_root *root, struct hf_slice key,
                     struct hf_slice value)
{
    HF_ASSERT(value.size <= HF_VALUE_LIMIT);
    struct hf_stored_key room;
    struct hf_name name = name_under(txn, root, key, &room);
    struct hf_found found;
    bool is_new = !hf_txn_find(txn, &name, HF_WANT_FACTS, &found);
    hf_txn_change(txn, ANY_DATABASE, &name,
                  (struct hf_effect){.kind = HF_EFFECT_PUT, .value = value});
    root->count += is_new;
    root->size += is_new ? key.size + value.size : value.size - found.item.value_size;
    return is_new;
}

bool hf_elements_delete(struct hf_txn *txn, struct hf_root *root, struct hf_slice key)
{
    struct hf_stored_key room;
    struct hf_name name = name_under(txn, root, key, &room);
    struct hf_found found;
    if (!hf_txn_find(txn, &name, HF_WANT_FACTS, &found))
        return false;
    hf_txn_change(txn, ANY_DATABASE, &name, (struct hf_effect){.kind = HF_EFFECT_DELETE});
    root->count--;
    root->size -= key.size + found.item.value_size;
    return true;
}

bool hf_elements_read(struct hf_range *range, struct hf_slice *key, struct hf_slice *value)
{
    struct hf_txn *txn = range->txn;
    struct hf_found found;
    if (!hf_range_resolve(range, &txn->places, key, &found))
        return false;
    if (value == NULL)
        return true;
    struct hf_name name = hf_name_of(&txn->store->secret, range->stored, *key);
    return read_value(txn, &name, &found, value);
}
