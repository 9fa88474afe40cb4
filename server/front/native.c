#include "server/front/native.h"

#include "proto/fields.h"
#include "proto/frame.h"

/* `bytes` are empty unless `number` is their size. */
static void put_field(struct hf_buffer *out, enum hf_field field, uint64_t number,
                      struct hf_slice bytes)
{
    char *start = hf_buffer_reserve(out, 2 * (size_t)HF_HEAD_LIMIT + bytes.size);
    char *at = hf_field_put_head(start, HF_FIELD_RESPONSE_VALUE, hf_head_size(number) + bytes.size);
    at = hf_field_put_head(at, field, number);
    hf_buffer_commit(out, (size_t)(at - start));
    hf_buffer_append(out, bytes);
}

static void put_value(struct hf_buffer *out, enum hf_dialect dialect, const struct hf_value *given)
{
    (void)dialect;
    struct hf_value value = hf_value_simplify(*given);
    struct hf_slice none = {0};
    uint64_t number = (uint64_t)value.number;
    switch (value.kind) {
    case HF_VALUE_NULL: put_field(out, HF_FIELD_VALUE_NULL, true, none); break;
    case HF_VALUE_INTEGER: /* A sint64 has its sign in the lowest bit. */
        put_field(out, HF_FIELD_VALUE_INTEGER, number << 1 ^ -(number >> 63), none);
        break;
    case HF_VALUE_BULK:
    case HF_VALUE_TEXT: put_field(out, HF_FIELD_VALUE_BULK, value.bytes.size, value.bytes); break;
    case HF_VALUE_SIMPLE:
        put_field(out, HF_FIELD_VALUE_SIMPLE, value.bytes.size, value.bytes);
        break;
    case HF_VALUE_ARRAY: put_field(out, HF_FIELD_VALUE_ARRAY, (uint32_t)number, none); break;
    case HF_VALUE_MAP: put_field(out, HF_FIELD_VALUE_MAP, (uint32_t)number, none); break;
    default: HF_ASSERT(false);
    }
}

static void put_error(struct hf_buffer *out, enum hf_status status, const char *text)
{
    HF_ASSERT(status != HF_OK &&
              (status <= HF_INCOMPATIBLE || status == HF_REFUSED || status == HF_FULL));
    const char *prefix_end = strchr(text, ' '); /* The code says what Redis's prefix does. */
    Hf__Response response = HF__RESPONSE__INIT;
    response.code = (Hf__Code)status;
    response.message = (char *)(prefix_end != NULL ? prefix_end + 1 : text);
    hf_message_put(out, &response.base);
}

const struct hf_encoder hf_native_encoder = {.put_value = put_value, .put_error = put_error};

void hf_native_add_retry_after(struct hf_buffer *reply, uint32_t retry_after_ms)
{
    Hf__Response response = HF__RESPONSE__INIT;
    response.retry_after_ms = retry_after_ms;
    hf_message_put(reply, &response.base);
}

void hf_native_add_time(struct hf_buffer *reply, uint64_t time_ms)
{
    Hf__Response response = HF__RESPONSE__INIT;
    response.time_ms = time_ms;
    hf_message_put(reply, &response.base);
}

/* The client has its own way to this member, which may be through a proxy. */
static void put_addresses(struct hf_buffer *out, const struct hf_member *member)
{
    char *addresses[HF_SEAT_LIMIT];
    Hf__Response response = HF__RESPONSE__INIT;
    response.member_addresses = addresses;
    const struct hf_group *group = hf_member_group(member);
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_address *address = hf_member_address(member, &group->seats[i].member);
        if (address != NULL && group->seats[i].tenure != HF_TENURE_LEAVING &&
            !hf_id_equal(&group->seats[i].member, hf_member_id(member)))
            addresses[response.n_member_addresses++] = (char *)address->text;
    }
    hf_message_put(out, &response.base);
}

void hf_native_put_response(struct hf_buffer *out, uint64_t id, const struct hf_address *primary,
                            const struct hf_member *members_of, struct hf_slice reply)
{
    size_t begun = hf_frame_begin(out);
    char *start = hf_buffer_reserve(out, 2 * (size_t)HF_HEAD_LIMIT + sizeof(primary->text));
    char *at = hf_field_put_head(start, HF_FIELD_RESPONSE_ID, id);
    if (primary != NULL)
        at = hf_field_put_bytes(at, HF_FIELD_RESPONSE_PRIMARY, hf_slice_of_text(primary->text));
    hf_buffer_commit(out, (size_t)(at - start));
    if (members_of != NULL)
        put_addresses(out, members_of);
    hf_buffer_append(out, reply);
    hf_frame_end(out, begun);
}

void hf_native_put_waiting(struct hf_buffer *out, uint64_t id)
{
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = id;
    response.waiting = true;
    hf_frame_put(out, &response.base);
}
