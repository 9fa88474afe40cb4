#include "server/commands/describe.h"

#include <inttypes.h>

#include "server/commands/spaces/policies.h"

/* The prefix comes first in `room`, and all that follows it is the value. */
static void describe_policy(const struct hf_key_policy *policy, struct hf_lost_write *write,
                            struct hf_buffer *room)
{
    hf_buffer_clear(room);
    hf_buffer_append(room, hf_policy_prefix(policy));
    hf_buffer_printf(room,
                     "MAX-DATA %" PRIu64 " EVICT %s TTL %" PRIu64 "ms FINAL-DELETE %" PRIu64
                     "ms SLACK %" PRIu64 "ms",
                     policy->max_data, hf_eviction_names[policy->eviction], policy->ttl_ms,
                     policy->final_delete_ms, policy->slack_ms);
    write->operation = HF_LITERAL("set");
    write->key = hf_slice_of(hf_buffer_data(room), policy->prefix_size);
    write->value = hf_slice_skip(hf_buffer_view(room), policy->prefix_size);
}

/* All spaces are one record, so an entry does not show which of them changed. */
static bool describe_policies(struct hf_slice record, size_t line, struct hf_lost_write *write,
                              struct hf_buffer *room)
{
    write->operation = HF_LITERAL("replace");
    if (line == 0)
        return true;
    struct hf_policies policies;
    (void)hf_policies_read(record, &policies);
    for (uint64_t slots = policies.slots; slots != 0;) {
        unsigned slot = hf_slots_take(&slots);
        if (--line == 0) {
            describe_policy(&policies.at[slot], write, room);
            return true;
        }
    }
    return false;
}

bool hf_spaces_describe(unsigned shelf, const struct hf_effect *effect, size_t line,
                        struct hf_lost_write *write, struct hf_buffer *room)
{
    write->database = HF_LITERAL("space");
    if (shelf == HF_SHELF_SPACES)
        return hf_slice_equal(effect->key, HF_POLICIES_KEY) &&
               describe_policies(effect->value, line, write, room);
    write->operation = HF_LITERAL("final-delete"); /* The entry has only a hash of its key. */
    return line == 0 && effect->kind == HF_EFFECT_PUT;
}
