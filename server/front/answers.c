/* A record is: u8 format | u64 sequence | the reply, or nothing if that was too large. */
#include "server/front/answers.h"

#include "base/bytes.h"
#include "server/front/native.h"

enum {
    FORMAT = 1,
    LANE_LIMIT = 1000000,
    RETRY_AFTER_MS = 1000,
};

static struct hf_slice lane_of(const struct hf_client_tag *tag)
{
    return hf_slice_of(tag->lane, sizeof(tag->lane));
}

static bool recall_from(struct hf_slice record, const struct hf_client_tag *tag,
                        struct hf_reply *reply)
{
    struct hf_reader reader = {.rest = record};
    bool readable = hf_take_u8(&reader) == FORMAT;
    uint64_t sequence = hf_take_u64(&reader);
    if (readable && sequence < tag->sequence)
        return false;
    if (!readable || sequence > tag->sequence)
        hf_reply_error(reply, HF_OUTCOME_UNKNOWN,
                       "OUTCOMEUNKNOWN outcome unknown: a later write has taken this tag's lane");
    else if (reader.rest.size == 0)
        hf_reply_error(reply, HF_OUTCOME_UNKNOWN,
                       "OUTCOMEUNKNOWN the write was applied, but its answer was lost, and was too "
                       "large to keep: the limit is %zu KiB",
                       HF_KEPT_REPLY_LIMIT / HF_KIB);
    else
        hf_buffer_append(reply->out, reader.rest);
    return true;
}

bool hf_answers_recall(struct hf_txn *txn, const struct hf_client_tag *tag, struct hf_reply *reply,
                       uint64_t *keep_until_ms)
{
    struct hf_item item;
    bool known = hf_txn_get(txn, HF_SHELF_ANSWERS, lane_of(tag), &item);
    if (known && recall_from(item.value, tag, reply))
        return true;

    uint64_t now_ms = hf_txn_now_ms(txn);
    if (tag->expires_ms <= now_ms || tag->expires_ms - now_ms > HF_TAG_LIFE_LIMIT_MS) {
        hf_reply_error(reply, HF_OUTCOME_UNKNOWN,
                       "OUTCOMEUNKNOWN outcome unknown: the write's tag is out of date, so it was "
                       "not run now, and the group cannot tell whether it ran before");
        hf_native_add_time(reply->out, now_ms);
        return true;
    }
    /* The record also stops the lane's earlier writes, whose tags may outlast this one. */
    *keep_until_ms = hf_max(tag->expires_ms, known ? item.deadline_ms : 0);
    if (known || hf_txn_count(txn, HF_SHELF_ANSWERS) < LANE_LIMIT)
        return false;
    hf_reply_refuse(reply, RETRY_AFTER_MS,
                    "the group holds the answers of a million lanes, so open fewer clients");
    return true;
}

void hf_answers_keep(struct hf_txn *txn, const struct hf_client_tag *tag, struct hf_slice reply,
                     uint64_t keep_until_ms, struct hf_buffer *record)
{
    hf_buffer_clear(record);
    hf_put_u8(record, FORMAT);
    hf_put_u64(record, tag->sequence);
    if (reply.size <= HF_KEPT_REPLY_LIMIT)
        hf_buffer_append(record, reply);
    hf_txn_put(txn, HF_SHELF_ANSWERS, lane_of(tag), hf_buffer_view(record), keep_until_ms);
}
