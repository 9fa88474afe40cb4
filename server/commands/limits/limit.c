/* A record's key is: u8 kind | u64 scope | the client's key. Its value is u8 format, and then a
 * window or a bucket. It expires when nothing is used. */
#include "server/commands/limits/limit.h"

#include "base/parse.h"
#include "server/commands/describe.h"
#include "server/commands/users/permits.h"

enum {
    FORMAT = 1,
    NAME_HEAD_SIZE = 1 + sizeof(uint64_t)
};

struct name {
    char bytes[NAME_HEAD_SIZE + HF_LIMIT_KEY_LIMIT];
};

static struct hf_slice name_of(const struct hf_limit *limit, struct name *room)
{
    room->bytes[0] = (char)limit->kind;
    hf_store_u64(room->bytes + 1, limit->scope);
    if (limit->key.size > 0)
        memcpy(room->bytes + NAME_HEAD_SIZE, limit->key.data, limit->key.size);
    return hf_slice_of(room->bytes, NAME_HEAD_SIZE + limit->key.size);
}

static struct hf_bucket empty_bucket(const struct hf_limit *limit)
{
    return (struct hf_bucket){limit->drops_per_unit, limit->drops_per_ms, .level = 0};
}

bool hf_limit_check(struct hf_call *call, const struct hf_limit *limit)
{
    struct hf_bucket bucket = empty_bucket(limit);
    if (limit->key.size > HF_LIMIT_KEY_LIMIT)
        hf_reply_error(call->reply, HF_TOO_LARGE,
                       "ERR a limit's key has %zu bytes; the most is %zu", limit->key.size,
                       HF_LIMIT_KEY_LIMIT);
    else if (limit->kind != HF_LIMIT_STRICT &&
             !hf_bucket_drains_within(&bucket, limit->capacity, HF_WINDOW_LIMIT_MS))
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR the burst would take more than 36500 days to refill: lower it, or "
                       "raise the rate");
    return !hf_call_failed(call) && hf_check_name_is_theirs(call, "a limit", limit->key);
}

static uint64_t wait_until_ms(const struct hf_limit *limit, uint64_t most, uint64_t now_ms)
{
    return limit->kind == HF_LIMIT_STRICT ? hf_window_wait_ms(&limit->window, most, now_ms)
                                          : hf_bucket_wait_ms(&limit->bucket, most);
}

/* `record` is NULL for a limit that is not in use. */
static void read_usage(struct hf_limit *limit, struct hf_reader *record, uint64_t now_ms)
{
    if (limit->kind == HF_LIMIT_STRICT) {
        limit->window = (struct hf_window){.length_ms = limit->scope};
        if (record != NULL)
            hf_window_read(&limit->window, record, now_ms);
        limit->used = limit->window.used;
    } else {
        limit->bucket = empty_bucket(limit);
        if (record != NULL)
            hf_bucket_read(&limit->bucket, record, now_ms);
        limit->used = hf_bucket_used(&limit->bucket);
    }
    limit->reset_ms = wait_until_ms(limit, 0, now_ms);
}

bool hf_limit_load(struct hf_call *call, struct hf_limit *limit)
{
    struct name room;
    struct hf_item item = {0};
    bool found = hf_txn_get(call->txn, HF_SHELF_LIMITS, name_of(limit, &room), &item);
    struct hf_reader record = {.rest = item.value};
    bool is_known = found && hf_take_u8(&record) == FORMAT;
    read_usage(limit, is_known ? &record : NULL, call->now_ms);
    if (found && (!is_known || record.overrun)) {
        hf_reply_error(call->reply, HF_INCOMPATIBLE,
                       "ERR the limit was stored by a newer holdfast: upgrade this member");
        return false;
    }

    if (limit->cost < 0)
        limit->wait_ms = 0;
    else if ((uint64_t)limit->cost > limit->capacity)
        limit->wait_ms = HF_NEVER_MS;
    else
        limit->wait_ms = wait_until_ms(limit, limit->capacity - limit->cost, call->now_ms);
    return true;
}

void hf_limit_charge(struct hf_call *call, struct hf_limit *limit)
{
    HF_ASSERT(limit->wait_ms == 0);
    if (limit->cost == 0)
        return;
    struct hf_buffer record = {0};
    hf_put_u8(&record, FORMAT);
    if (limit->kind == HF_LIMIT_STRICT) {
        hf_window_write_with(&limit->window, limit->cost, limit->capacity, call->now_ms, &record);
        limit->used += limit->cost;
        limit->reset_ms = hf_max(limit->reset_ms, limit->window.length_ms);
    } else {
        limit->bucket.drops_per_ms = limit->drops_per_ms;
        hf_bucket_add(&limit->bucket, limit->cost);
        hf_bucket_write(&limit->bucket, call->now_ms, &record);
        limit->used = hf_bucket_used(&limit->bucket);
        limit->reset_ms = hf_bucket_wait_ms(&limit->bucket, 0);
    }
    struct name room;
    hf_txn_put(call->txn, HF_SHELF_LIMITS, name_of(limit, &room), hf_buffer_view(&record),
               call->now_ms + limit->reset_ms);
    hf_buffer_free(&record);
}

bool hf_limit_forget(struct hf_call *call, const struct hf_limit *limit)
{
    struct name room;
    return hf_txn_delete(call->txn, HF_SHELF_LIMITS, name_of(limit, &room));
}

bool hf_limits_describe(const struct hf_effect *effect, struct hf_lost_write *write)
{
    if (effect->key.size < NAME_HEAD_SIZE)
        return false;
    write->database = HF_LITERAL("limit");
    write->operation = hf_slice_of_text(effect->kind == HF_EFFECT_DELETE ? "reset" : "take");
    write->key = hf_slice_skip(effect->key, NAME_HEAD_SIZE);
    return true;
}
