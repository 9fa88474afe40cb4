#include "server/front/parcel.h"

enum {
    HAS_WAIT = 1,
    HAS_CLIENT_TAG = 2,
    HAS_DEADLINE = 4,
    HAS_PRINCIPAL = 8
};

void hf_parcel_put_request(struct hf_buffer *parcel, struct hf_tag tag,
                           const struct hf_request *request, struct hf_slice words)
{
    const struct hf_client_tag *client_tag = &request->client_tag;
    uint8_t extras = (request->wait_ms != 0 ? HAS_WAIT : 0) |
                     (client_tag->sequence != 0 ? HAS_CLIENT_TAG : 0) |
                     (request->deadline_ms != 0 ? HAS_DEADLINE : 0) |
                     (request->principal != 0 ? HAS_PRINCIPAL : 0);
    hf_put_u64(parcel, tag.connection);
    hf_put_u64(parcel, tag.sequence);
    hf_put_u8(parcel, (uint8_t)request->dialect);
    hf_put_u8(parcel, (uint8_t)request->database);
    hf_put_u8(parcel, extras);
    if (extras & HAS_WAIT)
        hf_put_u64(parcel, request->wait_ms);
    if (extras & HAS_CLIENT_TAG) {
        hf_buffer_append(parcel, hf_slice_of(client_tag->lane, sizeof(client_tag->lane)));
        hf_put_u64(parcel, client_tag->sequence);
        hf_put_u64(parcel, client_tag->expires_ms);
    }
    if (extras & HAS_DEADLINE)
        hf_put_u64(parcel, request->deadline_ms);
    if (extras & HAS_PRINCIPAL)
        hf_put_u64(parcel, request->principal);
    hf_buffer_append(parcel, words);
}

static bool take_client_tag(struct hf_reader *reader, struct hf_request *request)
{
    struct hf_slice lane = hf_take(reader, HF_LANE_SIZE);
    uint64_t sequence = hf_take_u64(reader);
    return request->dialect == HF_DIALECT_NATIVE &&
           hf_client_tag_read(lane, sequence, hf_take_u64(reader), &request->client_tag);
}

void hf_parcel_send(struct hf_buffer *parcel, struct hf_link *link, const Hf__Envelope *envelope)
{
    hf_link_send(link, envelope, hf_buffer_view(parcel));
    hf_buffer_clear(parcel);
    hf_buffer_shrink(parcel, HF_MIB);
}

bool hf_parcel_take_request(struct hf_slice *parcel, struct hf_arena *arena, struct hf_tag *tag,
                            struct hf_request *request)
{
    struct hf_reader reader = {.rest = *parcel};
    tag->connection = hf_take_u64(&reader);
    tag->sequence = hf_take_u64(&reader);
    uint8_t dialect = hf_take_u8(&reader);
    uint8_t database = hf_take_u8(&reader);
    uint8_t extras = hf_take_u8(&reader);
    if (dialect < HF_DIALECT_NATIVE || dialect > HF_DIALECT_RESP3 ||
        database >= HF_DATABASE_COUNT ||
        extras > (HAS_WAIT | HAS_CLIENT_TAG | HAS_DEADLINE | HAS_PRINCIPAL))
        return false;
    *request = (struct hf_request){.dialect = (enum hf_dialect)dialect, .database = database};
    if (extras & HAS_WAIT)
        request->wait_ms = hf_min(hf_take_u64(&reader), HF_WAIT_LIMIT_MS);
    if ((extras & HAS_CLIENT_TAG) && !take_client_tag(&reader, request))
        return false;
    if (extras & HAS_DEADLINE)
        request->deadline_ms = hf_take_u64(&reader);
    if (extras & HAS_PRINCIPAL)
        request->principal = hf_take_u64(&reader);
    if (!hf_words_take(&reader, arena, &request->words) || request->words.count == 0)
        return false;
    *parcel = reader.rest;
    return true;
}

void hf_parcel_put_answer(struct hf_buffer *parcel, const struct hf_answer *answer)
{
    hf_put_u64(parcel, answer->connection);
    hf_put_u64(parcel, answer->sequence);
    hf_put_u64(parcel, answer->entry_index);
    hf_put_sized(parcel, answer->reply);
}

bool hf_parcel_take_answer(struct hf_slice *parcel, struct hf_answer *answer)
{
    struct hf_reader reader = {.rest = *parcel};
    answer->connection = hf_take_u64(&reader);
    answer->sequence = hf_take_u64(&reader);
    answer->entry_index = hf_take_u64(&reader);
    answer->reply = hf_take_sized(&reader);
    if (reader.overrun)
        return false;
    *parcel = reader.rest;
    return true;
}
