/* PUBLISH and PUBSUB. They run on the primary, which is told of every member's subscriptions. */
#include "base/clock.h"
#include "server/commands/audience.h"
#include "server/commands/call.h"
#include "server/commands/handlers.h"
#include "server/commands/sentinel.h"
#include "server/commands/users/permits.h"

static size_t count_on_channel(const struct hf_call *call, struct hf_slice channel)
{
    const struct hf_interest *interest =
        hf_audience_find(call->host->audience, (struct hf_interest_name){HF_BY_CHANNEL, channel});
    return interest == NULL ? 0 : interest->count;
}

static bool check_time(struct hf_call *call, const char *remedy)
{
    if (hf_clock_us() < hf_call_stop_at_us(call))
        return true;
    hf_reply_out_of_time(call, "matching patterns", remedy);
    return false;
}

void hf_run_publish(struct hf_call *call)
{
    struct hf_slice channel = hf_word(call, 1);
    if (!hf_check_channel_size(call->reply, channel) ||
        !hf_check_value_size(call, hf_word(call, 2).size))
        return;
    if (hf_is_sentinel_channel(channel)) {
        hf_reply_error(call->reply, HF_DENIED,
                       "NOPERM only the members publish on '%.*s', which is one of Sentinel's "
                       "channels",
                       HF_QUOTE(channel));
        return;
    }
    size_t count = count_on_channel(call, channel);
    HF_LIST_FOR_EACH (link, &call->host->audience->interests[HF_BY_PATTERN]) {
        const struct hf_interest *pattern = HF_CONTAINER_OF(link, struct hf_interest, link);
        if (!check_time(call, "nothing was published, so use a shorter channel or fewer patterns"))
            return;
        if (hf_channel_matches(pattern->name.text, channel))
            count += pattern->count;
    }
    hf_txn_publish(call->txn, channel, hf_word(call, 2));
    hf_txn_note(call->txn, HF_DEED_MESSAGE, call->database, HF_LITERAL(""));
    hf_reply_integer(call->reply, (int64_t)count);
}

void hf_run_pubsub_channels(struct hf_call *call)
{
    if (call->words.count > 3) {
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try PUBSUB "
                       "HELP.",
                       HF_QUOTE(hf_word(call, 1)));
        return;
    }
    bool lists_all = call->words.count == 2;
    struct hf_slice pattern = lists_all ? HF_LITERAL("") : hf_word(call, 2);
    if (!hf_check_pattern_size(call->reply, pattern))
        return;
    struct hf_buffer names = {0};
    size_t count = 0;
    HF_LIST_FOR_EACH (link, &call->host->audience->interests[HF_BY_CHANNEL]) {
        struct hf_slice name = HF_CONTAINER_OF(link, struct hf_interest, link)->name.text;
        if (!check_time(call, "use a simpler pattern"))
            break;
        if (lists_all || hf_channel_matches(pattern, name)) {
            hf_put_sized(&names, name);
            count++;
        }
    }
    hf_reply_array(call->reply, count);
    for (struct hf_reader reader = {.rest = hf_buffer_view(&names)}; reader.rest.size > 0;)
        hf_reply_bulk(call->reply, hf_take_sized(&reader));
    hf_buffer_free(&names);
}

void hf_run_pubsub_numsub(struct hf_call *call)
{
    hf_reply_array(call->reply, 2 * (call->words.count - 2));
    for (size_t at = 2; hf_call_goes_on(call, at); at++) {
        if (!hf_check_name_is_theirs(call, "a channel", hf_word(call, at)))
            return;
        hf_reply_bulk(call->reply, hf_word(call, at));
        hf_reply_integer(call->reply, (int64_t)count_on_channel(call, hf_word(call, at)));
    }
}

void hf_run_pubsub_numpat(struct hf_call *call)
{
    hf_reply_integer(call->reply, (int64_t)call->host->audience->interest_counts[HF_BY_PATTERN]);
}
