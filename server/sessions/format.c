#include "server/sessions/format.h"

enum hf_status hf_format_open(struct hf_txn *txn, enum hf_shelf shelf, struct hf_slice key,
                              const char *what, struct hf_opened *opened, struct hf_error *err)
{
    struct hf_item item;
    if (!hf_txn_get(txn, shelf, key, &item))
        return HF_NOT_FOUND;
    *opened = (struct hf_opened){what, {.rest = item.value}, item.deadline_ms};
    unsigned format = hf_take_u8(&opened->reader);
    if (format > HF_SESSION_FORMAT)
        return hf_fail(err, HF_INCOMPATIBLE,
                       "the record of %s has format %u, and this member reads up to %d: upgrade it",
                       what, format, HF_SESSION_FORMAT);
    return format == HF_SESSION_FORMAT ? HF_OK : hf_format_close(opened, false, err);
}

enum hf_status hf_format_close(const struct hf_opened *opened, bool makes_sense,
                               struct hf_error *err)
{
    if (makes_sense && !opened->reader.overrun && opened->reader.rest.size == 0)
        return HF_OK;
    return hf_fail(err, HF_INCOMPATIBLE, "the record of %s is malformed", opened->what);
}

void hf_take_into(struct hf_reader *reader, void *bytes, size_t size)
{
    struct hf_slice taken = hf_take(reader, size);
    if (taken.size == 0)
        memset(bytes, 0, size);
    else
        memcpy(bytes, taken.data, size);
}

struct hf_buffer hf_format_begin(void)
{
    struct hf_buffer record = {0};
    hf_put_u8(&record, HF_SESSION_FORMAT);
    return record;
}

void hf_format_put(struct hf_txn *txn, enum hf_shelf shelf, struct hf_slice key,
                   struct hf_buffer *record, uint64_t deadline_ms)
{
    hf_txn_put(txn, shelf, key, hf_buffer_view(record), deadline_ms);
    hf_buffer_free(record);
}
