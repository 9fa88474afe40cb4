#include "replication/core/message.h"

static bool run_is_well_formed(const struct hf_message *message)
{
    struct hf_slice run = message->entries;
    struct hf_group group;
    struct hf_position last = message->position;
    for (struct hf_entry entry; hf_entry_take(&run, &entry); last = entry.position) {
        bool founds = entry.position.index == 1;
        if (entry.position.index != last.index + 1 || entry.position.epoch == 0 ||
            entry.position.epoch < last.epoch || (founds && entry.kind != HF_ENTRY_GROUP))
            return false;
        if (entry.kind == HF_ENTRY_GROUP &&
            (!hf_group_decode(entry.payload, &group) || group.id != message->group_id ||
             hf_fork_is_newer(&group.fork, &message->fork)))
            return false;
    }
    return run.size == 0 && last.epoch <= message->epoch && last.index >= message->position.index;
}

bool hf_message_is_reply(const struct hf_message *message)
{
    enum hf_message_kind kind = message->kind;
    return kind == HF_MESSAGE_ROLL_CALL_REPLY || kind == HF_MESSAGE_PRE_VOTE_REPLY ||
           kind == HF_MESSAGE_VOTE_REPLY || kind == HF_MESSAGE_HEARTBEAT_REPLY ||
           kind == HF_MESSAGE_APPEND_REPLY || kind == HF_MESSAGE_ENQUIRY_REPLY;
}

bool hf_message_is_well_formed(const struct hf_message *message)
{
    if (message->incarnation == 0 || message->epoch > INT64_MAX ||
        message->position.epoch > message->epoch || !hf_fork_is_well_formed(&message->fork) ||
        (unsigned)message->health > HF_HEALTH_STALLED)
        return false;
    switch (message->kind) {
    case HF_MESSAGE_ROLL_CALL:
    case HF_MESSAGE_ROLL_CALL_REPLY:
    case HF_MESSAGE_PRE_VOTE_REPLY:
    case HF_MESSAGE_VOTE_REPLY:
    case HF_MESSAGE_HEARTBEAT_REPLY:
    case HF_MESSAGE_ENQUIRY_REPLY:
    case HF_MESSAGE_APPEND_REPLY: return true; /* An empty member may send these. */
    case HF_MESSAGE_PRE_VOTE:
    case HF_MESSAGE_VOTE:
    case HF_MESSAGE_HEARTBEAT:
    case HF_MESSAGE_ENQUIRY:
    case HF_MESSAGE_NEWER_HISTORY:
    case HF_MESSAGE_TAKE_OVER: return message->group_id != 0;
    case HF_MESSAGE_APPEND: return message->group_id != 0 && run_is_well_formed(message);
    }
    return false;
}
