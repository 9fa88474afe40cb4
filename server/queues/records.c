#include "server/queues/records.h"

#include "server/storage/elements.h"

struct key {
    char bytes[1 + sizeof(uint64_t)];
};

/* Big-endian, so that a backlog lies on disk in the order in which it is taken. */
static struct hf_slice key_of(enum hf_record_kind kind, uint64_t number, struct key *room)
{
    uint64_t ordered = htobe64(number);
    room->bytes[0] = (char)kind;
    memcpy(room->bytes + 1, &ordered, sizeof(ordered));
    return hf_slice_of(room->bytes, sizeof(room->bytes));
}

uint64_t hf_record_number(struct hf_slice key)
{
    uint64_t ordered = 0;
    if (key.size == sizeof(struct key))
        memcpy(&ordered, key.data + 1, sizeof(ordered));
    return be64toh(ordered);
}

void hf_records_free(struct hf_records *records)
{
    hf_buffer_free(&records->draft);
}

bool hf_records_expect(struct hf_records *records, bool condition)
{
    records->is_malformed |= !condition;
    return !records->is_malformed;
}

const struct hf_root *hf_records_root(struct hf_records *records)
{
    struct hf_item item;
    if (!records->is_loaded && hf_txn_get(records->txn, records->shelf, records->key, &item) &&
        hf_records_expect(records, item.is_spread))
        records->root = hf_root_decode(item.value);
    records->is_loaded = true;
    return &records->root;
}

bool hf_records_find(struct hf_records *records, enum hf_record_kind kind, uint64_t number,
                     struct hf_reader *reader)
{
    struct key room;
    *reader = (struct hf_reader){0};
    return hf_records_root(records)->count > 0 &&
           hf_elements_get(records->txn, &records->root, key_of(kind, number, &room),
                           &reader->rest) &&
           hf_records_expect(records, hf_take_u8(reader) == HF_QUEUE_FORMAT);
}

struct hf_reader hf_records_get(struct hf_records *records, enum hf_record_kind kind,
                                uint64_t number)
{
    struct hf_reader reader;
    bool is_found = hf_records_find(records, kind, number, &reader);
    return hf_records_expect(records, is_found) ? reader : (struct hf_reader){0};
}

struct hf_buffer *hf_records_draft(struct hf_records *records)
{
    hf_buffer_clear(&records->draft);
    hf_put_u8(&records->draft, HF_QUEUE_FORMAT);
    return &records->draft;
}

void hf_records_make(struct hf_records *records)
{
    if (hf_records_root(records)->generation == 0)
        records->root = hf_elements_create(records->txn);
    records->is_changed = true;
}

void hf_records_put(struct hf_records *records, enum hf_record_kind kind, uint64_t number)
{
    hf_records_make(records);
    struct key room;
    hf_elements_put(records->txn, &records->root, key_of(kind, number, &room),
                    hf_buffer_view(&records->draft));
}

void hf_records_delete(struct hf_records *records, enum hf_record_kind kind, uint64_t number)
{
    struct key room;
    if (hf_records_root(records)->count > 0)
        records->is_changed |=
            hf_elements_delete(records->txn, &records->root, key_of(kind, number, &room));
}

void hf_records_save(struct hf_records *records)
{
    if (!records->is_changed)
        return;
    char room[HF_ROOT_SIZE];
    struct hf_item item = {
        .type = HF_TYPE_HASH, .is_spread = true, .value = hf_root_encode(room, records->root)};
    hf_txn_put_item(records->txn, records->shelf, records->key, &item);
}
