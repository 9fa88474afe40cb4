#include "server/commands/deadline.h"

#include "server/commands/call.h"
#include "server/commands/spaces/spaces.h"
#include "server/commands/table.h"

static const struct {
    const char *name;
    int64_t unit_ms;
    bool from_now;
} forms[] = {
    [HF_TIME_EX] = {"ex", 1000, true},
    [HF_TIME_PX] = {"px", 1, true},
    [HF_TIME_EXAT] = {"exat", 1000, false},
    [HF_TIME_PXAT] = {"pxat", 1, false},
};

bool hf_time_form_named(struct hf_slice word, enum hf_time_form *form)
{
    for (size_t i = 0; i < HF_COUNT_OF(forms); i++) {
        if (hf_slice_is_word(word, forms[i].name)) {
            *form = (enum hf_time_form)i;
            return true;
        }
    }
    return false;
}

static bool read_ttl(struct hf_call *call, size_t at, enum hf_time_form form, int64_t least,
                     int64_t *ttl_ms)
{
    int64_t number;
    if (!hf_read_integer(call, hf_word(call, at), &number))
        return false;

    /* Redis's range: the time on the client's clock must fit in 64 signed bits. */
    int64_t wall_ms = (int64_t)call->wall_ms;
    int64_t when_ms;
    if (number < least || __builtin_mul_overflow(number, forms[form].unit_ms, &when_ms) ||
        __builtin_add_overflow(when_ms, forms[form].from_now ? wall_ms : 0, &when_ms)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR invalid expire time in '%s' command",
                       hf_command_find(hf_word(call, 0))->name);
        return false;
    }
    if (__builtin_sub_overflow(when_ms, wall_ms, ttl_ms))
        *ttl_ms = INT64_MIN;
    return true;
}

bool hf_read_ttl(struct hf_call *call, size_t at, enum hf_time_form form, int64_t *ttl_ms)
{
    return read_ttl(call, at, form, INT64_MIN, ttl_ms);
}

bool hf_read_positive_ttl(struct hf_call *call, size_t at, enum hf_time_form form, int64_t *ttl_ms)
{
    return read_ttl(call, at, form, 1, ttl_ms);
}

uint64_t hf_deadline_after(const struct hf_call *call, int64_t ttl_ms)
{
    HF_ASSERT(ttl_ms > 0);
    return call->now_ms + (uint64_t)ttl_ms;
}

int64_t hf_ttl_of(const struct hf_call *call, const struct hf_item *item)
{
    if (item->deadline_ms == HF_NO_DEADLINE)
        return -1;
    return (int64_t)hf_min(item->deadline_ms - call->now_ms, INT64_MAX);
}

/* Returns true if the key's own deadline will do. Only one that must move later gets slack. */
static bool apply_slack(struct hf_call *call, struct hf_slice key, uint64_t *deadline_ms)
{
    uint64_t slack_ms = hf_spaces_slack_ms(call->host->spaces, key);
    struct hf_item item;
    if (slack_ms == 0 || !hf_txn_peek(call->txn, call->database, key, &item) ||
        item.deadline_ms == HF_NO_DEADLINE || item.deadline_ms > *deadline_ms + slack_ms)
        return false;
    bool will_do = item.deadline_ms >= *deadline_ms;
    *deadline_ms = will_do ? item.deadline_ms : *deadline_ms + slack_ms;
    return will_do;
}

void hf_expire_after(struct hf_call *call, struct hf_slice key, int64_t ttl_ms)
{
    if (ttl_ms <= 0) {
        hf_call_delete(call, key);
        return;
    }
    uint64_t deadline_ms = hf_deadline_after(call, ttl_ms);
    call->was_in_slack = apply_slack(call, key, &deadline_ms);
    if (hf_txn_set_deadline(call->txn, call->database, key, deadline_ms) && !call->was_in_slack)
        hf_notify(call, HF_NOTIFY_GENERIC, "expire", key);
}

void hf_persist(struct hf_call *call, struct hf_slice key)
{
    if (hf_txn_set_deadline(call->txn, call->database, key, HF_NO_DEADLINE))
        hf_notify(call, HF_NOTIFY_GENERIC, "persist", key);
}
