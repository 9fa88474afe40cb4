/* A group as the payload of its entry. Whatever decodes is a group that the core can run. */
#include "proto/frame.h"
#include "proto/group.pb-c.h"
#include "replication/core/group.h"

static Hf__Fork encode_fork(const struct hf_fork *fork)
{
    Hf__Fork message = HF__FORK__INIT;
    message.id = fork->id;
    message.epoch = fork->epoch;
    message.parent_id = fork->parent_id;
    message.position_epoch = fork->position.epoch;
    message.position_index = fork->position.index;
    message.commit_index = fork->commit_index;
    message.author = (char *)fork->author.text;
    message.author_incarnation = fork->author_incarnation;
    return message;
}

void hf_group_encode(const struct hf_group *group, struct hf_buffer *out)
{
    Hf__Seat seats[HF_SEAT_LIMIT];
    Hf__Seat *pointers[HF_SEAT_LIMIT];
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        hf__seat__init(&seats[i]);
        seats[i].member = (char *)seat->member.text;
        seats[i].address = (char *)seat->address.text;
        seats[i].incarnation = seat->incarnation;
        seats[i].tenure = (Hf__Seat__Tenure)seat->tenure;
        seats[i].kind = (Hf__Seat__Kind)seat->kind;
        pointers[i] = &seats[i];
    }
    Hf__Fork fork = encode_fork(&group->fork);
    Hf__Group message = HF__GROUP__INIT;
    message.id = group->id;
    message.async = group->mode == HF_MODE_ASYNC;
    message.n_seats = group->seat_count;
    message.seats = pointers;
    message.manual_failover = group->failover == HF_FAILOVER_MANUAL;
    message.appointed = (char *)group->appointed.text;
    message.tie_break = (char *)group->tie_break.text;
    message.old_tie_break = (char *)group->old_tie_break.text;
    message.degraded = group->degraded;
    message.fork = fork.id != 0 ? &fork : NULL;
    hf_message_put(out, &message.base);
}

static bool decode_seat(const Hf__Seat *message, struct hf_seat *seat)
{
    if ((unsigned)message->tenure > HF_TENURE_VOTELESS ||
        (unsigned)message->kind > HF_SEAT_NON_VOTING)
        return false;
    seat->incarnation = message->incarnation;
    seat->tenure = (enum hf_tenure)message->tenure;
    seat->kind = (enum hf_seat_kind)message->kind;
    bool votes = seat->tenure != HF_TENURE_VOTELESS;
    return votes == (seat->incarnation != 0) && !(votes && seat->kind == HF_SEAT_NON_VOTING) &&
           hf_id_parse(hf_slice_of_text(message->member), &seat->member) &&
           hf_address_parse(hf_slice_of_text(message->address), &seat->address, NULL) == HF_OK;
}

static bool decode_optional_id(const char *text, struct hf_id *id)
{
    return text[0] == '\0' || hf_id_parse(hf_slice_of_text(text), id);
}

static bool decode_fork(const Hf__Fork *message, struct hf_fork *fork)
{
    if (message == NULL)
        return true;
    *fork = (struct hf_fork){.id = message->id,
                             .epoch = message->epoch,
                             .parent_id = message->parent_id,
                             .position = {message->position_epoch, message->position_index},
                             .commit_index = message->commit_index,
                             .author_incarnation = message->author_incarnation};
    return decode_optional_id(message->author, &fork->author) && hf_fork_is_well_formed(fork);
}

static bool decode_fields(const Hf__Group *message, struct hf_group *group)
{
    *group = (struct hf_group){
        .id = message->id,
        .mode = message->async ? HF_MODE_ASYNC : HF_MODE_SYNC,
        .failover = message->manual_failover ? HF_FAILOVER_MANUAL : HF_FAILOVER_AUTOMATIC,
        .degraded = message->degraded,
        .seat_count = message->n_seats,
    };
    for (size_t i = 0; i < message->n_seats; i++) {
        if (!decode_seat(message->seats[i], &group->seats[i]))
            return false;
    }
    return decode_optional_id(message->appointed, &group->appointed) &&
           decode_optional_id(message->tie_break, &group->tie_break) &&
           decode_optional_id(message->old_tie_break, &group->old_tie_break) &&
           decode_fork(message->fork, &group->fork);
}

/* The old or the new seats: they have a size that we can run, and a tie-break only as a pair. */
static bool is_legal_without(const struct hf_group *group, enum hf_tenure left_out,
                             const struct hf_id *tie_break)
{
    size_t members = 0;
    size_t voters = 0;
    bool holder_votes = false;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        bool votes = seat->tenure != left_out && seat->tenure != HF_TENURE_VOTELESS;
        members += seat->tenure != left_out;
        voters += votes;
        holder_votes |= votes && hf_id_equal(&seat->member, tie_break);
    }
    return voters > 0 && members <= HF_MEMBER_LIMIT &&
           (hf_id_is_empty(tie_break) || (voters == 2 && holder_votes));
}

/* A member has one seat or, while it is readmitted, its old one and then its new one. */
static bool has_distinct_seats(const struct hf_group *group)
{
    const struct hf_seat *end = group->seats + group->seat_count;
    for (const struct hf_seat *first = group->seats; first < end; first++) {
        for (const struct hf_seat *second = first + 1; second < end; second++) {
            bool readmits = second == first + 1 && first->tenure == HF_TENURE_LEAVING &&
                            second->tenure == HF_TENURE_ENTERING &&
                            first->incarnation != second->incarnation;
            if (hf_id_equal(&first->member, &second->member) && !readmits)
                return false;
        }
    }
    return true;
}

bool hf_group_decode(struct hf_slice payload, struct hf_group *group)
{
    struct hf_arena arena = {0};
    const Hf__Group *message = hf_message_unpack(&hf__group__descriptor, payload, &arena);
    bool good = message != NULL && message->id != 0 && message->n_seats <= HF_SEAT_LIMIT &&
                decode_fields(message, group);
    hf_arena_free(&arena);
    return good && is_legal_without(group, HF_TENURE_ENTERING, &group->old_tie_break) &&
           is_legal_without(group, HF_TENURE_LEAVING, &group->tie_break) &&
           has_distinct_seats(group);
}
