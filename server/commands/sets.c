/* Redis's commands on the members of a set. */
#include "server/commands/elements.h"
#include "server/commands/handlers.h"

static bool add_member(struct hf_call *call, struct hf_collection *set, struct hf_slice member)
{
    return hf_check_name_size(call, member) &&
           hf_collection_put(set, (struct hf_element){.name = member});
}

void hf_run_sadd(struct hf_call *call)
{
    struct hf_collection set;
    if (!hf_call_open(call, 1, HF_TYPE_SET, &set))
        return;
    int64_t count = 0;
    for (size_t at = 2; hf_call_goes_on(call, at); at++)
        count += add_member(call, &set, hf_word(call, at));
    hf_collection_close(&set);
    if (count > 0)
        hf_notify(call, HF_NOTIFY_SET, "sadd", hf_word(call, 1));
    hf_reply_integer(call->reply, count);
}

void hf_run_srem(struct hf_call *call)
{
    hf_remove_elements(call, HF_TYPE_SET, "srem");
}

void hf_run_sismember(struct hf_call *call)
{
    hf_test_element(call, HF_TYPE_SET);
}

void hf_run_scard(struct hf_call *call)
{
    hf_count_elements(call, HF_TYPE_SET);
}

void hf_run_smismember(struct hf_call *call)
{
    struct hf_collection set;
    if (!hf_call_open(call, 1, HF_TYPE_SET, &set))
        return;
    hf_reply_array(call->reply, call->words.count - 2);
    for (size_t at = 2; hf_call_goes_on(call, at); at++)
        hf_reply_integer(call->reply, hf_collection_get(&set, hf_word(call, at), NULL));
}

void hf_run_smembers(struct hf_call *call)
{
    struct hf_collection set;
    struct hf_gathering all = {0};
    if (hf_call_open(call, 1, HF_TYPE_SET, &set) && hf_gather_all(call, &set, false, &all)) {
        hf_reply_set(call->reply, all.count);
        hf_reply_members(call->reply, &all);
    }
    hf_gathering_free(&all);
}

/* SMOVE source destination member */
void hf_run_smove(struct hf_call *call)
{
    struct hf_slice member = hf_word(call, 3);
    struct hf_collection from;
    struct hf_collection to;
    if (!hf_call_open(call, 1, HF_TYPE_SET, &from) ||
        (from.count > 0 && !hf_call_open(call, 2, HF_TYPE_SET, &to)))
        return;
    bool is_there = from.count > 0 && hf_collection_get(&from, member, NULL);
    if (is_there && !hf_slice_equal(hf_word(call, 1), hf_word(call, 2))) {
        hf_collection_remove(&from, member);
        hf_close_after_removal(call, 1, &from, "srem");
        bool is_new = add_member(call, &to, member);
        hf_collection_close(&to);
        if (is_new)
            hf_notify(call, HF_NOTIFY_SET, "sadd", hf_word(call, 2));
    }
    hf_reply_integer(call->reply, is_there);
}
