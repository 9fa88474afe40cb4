#include "server/storage/copy_format.h"

void hf_copy_put_header(struct hf_buffer *out, uint32_t format)
{
    hf_buffer_append(out, HF_COPY_MAGIC);
    hf_put_u32(out, format);
}

uint32_t hf_copy_check_header(struct hf_slice header, struct hf_fault *fault)
{
    struct hf_reader reader = {.rest = header};
    struct hf_slice magic = hf_take(&reader, HF_COPY_MAGIC.size);
    uint32_t version = hf_take_u32(&reader);
    if (!hf_slice_equal(magic, HF_COPY_MAGIC) || version == 0)
        hf_fault_set(fault, HF_CORRUPT, "the copy is damaged: its header is not holdfast's");
    else if (!hf_faulted(fault))
        fault->status = hf_copy_check_format(version, &fault->error);
    return version;
}

void hf_copy_put_item(struct hf_buffer *out, const struct hf_row *row)
{
    hf_put_u8(out, hf_shape_code(row->shape));
    hf_put_u64(out, hf_stored_key_generation(row->stored));
    hf_put_u64(out, row->deadline_ms);
    hf_put_u64(out, row->version.epoch);
    hf_put_u64(out, row->version.index);
    hf_put_sized(out, row->key);
    hf_put_sized(out, row->value);
}

bool hf_copy_take_item(struct hf_reader *reader, struct hf_stored_key *room, struct hf_row *row)
{
    uint8_t shape_code = hf_take_u8(reader);
    uint64_t generation = hf_take_u64(reader);
    *row = (struct hf_row){.kind = HF_ROW_VALUE, .deadline_ms = hf_take_u64(reader)};
    row->version.epoch = hf_take_u64(reader);
    row->version.index = hf_take_u64(reader);
    row->key = hf_take_sized(reader);
    row->value = hf_take_sized(reader);
    if (reader->overrun || !hf_shape_decode(shape_code, &row->shape) ||
        !hf_record_is_allowed(generation, row->shape, row->key, row->value))
        return false;
    row->stored = hf_stored_key_make(room, generation, row->key);
    return true;
}
