#include "replication/links/envelope.h"

#include "base/bytes.h"

void hf_envelope_put(struct hf_buffer *out, const Hf__Envelope *envelope,
                     struct hf_slice attachment)
{
    size_t begun = hf_frame_begin(out);
    hf_frame_put(out, &envelope->base);
    hf_buffer_append(out, attachment);
    hf_frame_end(out, begun);
}

const Hf__Envelope *hf_envelope_open(struct hf_slice frame, struct hf_arena *arena,
                                     struct hf_slice *attachment)
{
    struct hf_slice packed;
    if (hf_frame_take(&frame, HF_KIB, &packed) != HF_OK)
        return NULL;
    *attachment = frame;
    return hf_message_unpack(&hf__envelope__descriptor, packed, arena);
}

Hf__ReplicaMessage hf_message_to_wire(const struct hf_message *message)
{
    Hf__ReplicaMessage wire = HF__REPLICA_MESSAGE__INIT;
    wire.kind = message->kind;
    wire.incarnation = message->incarnation;
    wire.group_id = message->group_id;
    wire.epoch = message->epoch;
    wire.wall_ms = message->wall_ms;
    wire.accepted = message->accepted;
    wire.position_epoch = message->position.epoch;
    wire.position_index = message->position.index;
    wire.handed_over = message->handed_over;
    wire.round = message->round;
    wire.sent_us = message->sent_us;
    wire.commit_index = message->commit_index;
    wire.time_ms = message->time_ms;
    wire.everywhere_index = message->everywhere_index;
    wire.synced_index = message->synced_index;
    wire.received_index = message->received_index;
    wire.ordered = message->ordered;
    wire.dismissed = message->dismissed;
    wire.health = message->health;
    wire.stopping = message->stopping;
    wire.fork_id = message->fork.id;
    wire.fork_epoch = message->fork.epoch;
    wire.fork_parent_id = message->fork.parent_id;
    wire.fork_position_epoch = message->fork.position.epoch;
    wire.fork_position_index = message->fork.position.index;
    wire.fork_commit_index = message->fork.commit_index;
    wire.fork_author = (char *)message->fork.author.text;
    wire.fork_author_incarnation = message->fork.author_incarnation;
    return wire;
}

bool hf_message_from_wire(const Hf__ReplicaMessage *wire, struct hf_message *message)
{
    if (wire->kind < HF_MESSAGE_ROLL_CALL || wire->kind > HF_MESSAGE_LAST_KIND ||
        wire->health > HF_HEALTH_STALLED)
        return false;
    *message = (struct hf_message){
        .kind = (enum hf_message_kind)wire->kind,
        .incarnation = wire->incarnation,
        .group_id = wire->group_id,
        .epoch = wire->epoch,
        .wall_ms = wire->wall_ms,
        .accepted = wire->accepted,
        .position = {wire->position_epoch, wire->position_index},
        .handed_over = wire->handed_over,
        .round = wire->round,
        .sent_us = wire->sent_us,
        .commit_index = wire->commit_index,
        .time_ms = wire->time_ms,
        .everywhere_index = wire->everywhere_index,
        .synced_index = wire->synced_index,
        .received_index = wire->received_index,
        .ordered = wire->ordered,
        .dismissed = wire->dismissed,
        .health = (enum hf_health)wire->health,
        .stopping = wire->stopping,
        .fork = {.id = wire->fork_id,
                 .epoch = wire->fork_epoch,
                 .parent_id = wire->fork_parent_id,
                 .position = {wire->fork_position_epoch, wire->fork_position_index},
                 .commit_index = wire->fork_commit_index,
                 .author_incarnation = wire->fork_author_incarnation},
    };
    return wire->fork_author[0] == '\0' ||
           hf_id_parse(hf_slice_of_text(wire->fork_author), &message->fork.author);
}
