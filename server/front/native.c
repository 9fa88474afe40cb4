#include "server/front/native.h"

#include "proto/frame.h"

static void put_value(struct hf_buffer *out, enum hf_dialect dialect, const struct hf_value *given)
{
    (void)dialect;
    struct hf_value value = hf_value_simplify(*given);
    Hf__Value wire = HF__VALUE__INIT;
    switch (value.kind) {
    case HF_VALUE_NULL:
        wire.kind_case = HF__VALUE__KIND_NULL;
        wire.null = true;
        break;
    case HF_VALUE_INTEGER:
        wire.kind_case = HF__VALUE__KIND_INTEGER;
        wire.integer = value.number;
        break;
    case HF_VALUE_BULK:
    case HF_VALUE_TEXT:
        wire.kind_case = HF__VALUE__KIND_BULK;
        wire.bulk = hf_field_of(value.bytes);
        break;
    case HF_VALUE_SIMPLE:
        wire.kind_case = HF__VALUE__KIND_SIMPLE;
        wire.simple = hf_field_of(value.bytes);
        break;
    case HF_VALUE_ARRAY:
        wire.kind_case = HF__VALUE__KIND_ARRAY;
        wire.array = (uint32_t)value.number;
        break;
    case HF_VALUE_MAP:
        wire.kind_case = HF__VALUE__KIND_MAP;
        wire.map = (uint32_t)value.number;
        break;
    default: HF_ASSERT(false);
    }
    Hf__Value *values[] = {&wire};
    Hf__Response response = HF__RESPONSE__INIT;
    response.n_values = 1;
    response.values = values;
    hf_message_put(out, &response.base);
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
static size_t list_addresses(const struct hf_member *member, char *addresses[HF_SEAT_LIMIT])
{
    const struct hf_group *group = hf_member_group(member);
    size_t count = 0;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_address *address = hf_member_address(member, &group->seats[i].member);
        if (address != NULL && group->seats[i].tenure != HF_TENURE_LEAVING &&
            !hf_id_equal(&group->seats[i].member, hf_member_id(member)))
            addresses[count++] = (char *)address->text;
    }
    return count;
}

void hf_native_put_response(struct hf_buffer *out, uint64_t id, const struct hf_address *primary,
                            const struct hf_member *members_of, struct hf_slice reply)
{
    char *addresses[HF_SEAT_LIMIT];
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = id;
    if (members_of != NULL) {
        response.member_addresses = addresses;
        response.n_member_addresses = list_addresses(members_of, addresses);
    }
    if (primary != NULL)
        response.primary_address = (char *)primary->text;
    size_t begun = hf_frame_begin(out);
    hf_message_put(out, &response.base);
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
