#include "server/front/native_request.h"

#include "proto/fields.h"
#include "proto/frame.h"
#include "proto/limits.h"

enum {
    USUAL_WORD_LIMIT = 8
};

static void take_u32_if_any(struct hf_slice *rest, enum hf_field field, uint32_t *number)
{
    uint64_t wide;
    if (hf_field_take_number(rest, field, &wide))
        *number = (uint32_t)wide;
}

static bool read_tag(struct hf_slice rest, struct hf_native_command *command)
{
    return hf_field_take_bytes(&rest, HF_FIELD_TAG_LANE, &command->lane) &&
           hf_field_take_number(&rest, HF_FIELD_TAG_SEQUENCE, &command->sequence) &&
           hf_field_take_number(&rest, HF_FIELD_TAG_EXPIRES, &command->expires_ms) &&
           rest.size == 0;
}

static struct hf_words take_words(struct hf_slice *rest, struct hf_arena *arena)
{
    size_t room = USUAL_WORD_LIMIT;
    struct hf_slice *words = hf_arena_alloc(arena, room * sizeof(*words));
    size_t count = 0;
    for (struct hf_slice word;
         count < HF_WORD_LIMIT && hf_field_take_bytes(rest, HF_FIELD_COMMAND_WORD, &word);) {
        if (count == room) {
            room *= 2;
            words =
                memcpy(hf_arena_alloc(arena, room * sizeof(*words)), words, count * sizeof(*words));
        }
        words[count++] = word;
    }
    return (struct hf_words){words, count};
}

static bool read_command(struct hf_slice rest, struct hf_arena *arena,
                         struct hf_native_command *command)
{
    command->words = take_words(&rest, arena);
    struct hf_slice tag = {0};
    command->has_tag = hf_field_take_bytes(&rest, HF_FIELD_COMMAND_TAG, &tag);
    take_u32_if_any(&rest, HF_FIELD_COMMAND_MAX_AGE, &command->max_age_ms);
    return rest.size == 0 && (!command->has_tag || read_tag(tag, command));
}

/* Reads all of a usual Request but its Command, whose bytes it gives. */
static bool read_outside(struct hf_slice rest, struct hf_native_request *request,
                         struct hf_slice *command)
{
    if (!hf_field_take_number(&rest, HF_FIELD_REQUEST_ID, &request->id))
        return false;
    take_u32_if_any(&rest, HF_FIELD_REQUEST_TIMEOUT, &request->timeout_ms);
    if (!hf_field_take_bytes(&rest, HF_FIELD_REQUEST_COMMAND, command))
        return false;
    take_u32_if_any(&rest, HF_FIELD_REQUEST_DEADLINE, &request->deadline_ms);
    return rest.size == 0;
}

static struct hf_native_command command_of(const Hf__Command *wire, struct hf_arena *arena)
{
    struct hf_slice *words = hf_arena_alloc(arena, wire->n_words * sizeof(*words));
    for (size_t i = 0; i < wire->n_words; i++)
        words[i] = hf_slice_of_field(wire->words[i]);
    struct hf_native_command command = {.words = {words, wire->n_words},
                                        .max_age_ms = wire->max_age_ms};
    if (wire->tag != NULL) {
        command.has_tag = true;
        command.lane = hf_slice_of_field(wire->tag->lane);
        command.sequence = wire->tag->sequence;
        command.expires_ms = wire->tag->expires_ms;
    }
    return command;
}

bool hf_native_read_request(struct hf_slice frame, struct hf_arena *arena,
                            struct hf_native_request *request)
{
    *request = (struct hf_native_request){0};
    struct hf_slice command;
    if (read_outside(frame, request, &command) && read_command(command, arena, &request->command))
        return true;
    const Hf__Request *wire = hf_message_unpack(&hf__request__descriptor, frame, arena);
    if (wire == NULL)
        return false;
    *request = (struct hf_native_request){
        .id = wire->id, .timeout_ms = wire->timeout_ms, .deadline_ms = wire->deadline_ms};
    if (wire->body_case == HF__REQUEST__BODY_COMMAND)
        request->command = command_of(wire->command, arena);
    else
        request->other = wire;
    return true;
}

bool hf_native_glimpse(struct hf_slice *input, struct hf_slice *room, size_t room_count,
                       struct hf_words *words)
{
    struct hf_slice frame;
    struct hf_native_request request;
    struct hf_slice command;
    if (hf_frame_take(input, HF_REQUEST_LIMIT, &frame) != HF_OK ||
        !read_outside(frame, &request, &command))
        return false;
    size_t count = 0;
    while (count < room_count && hf_field_take_bytes(&command, HF_FIELD_COMMAND_WORD, &room[count]))
        count++;
    *words = (struct hf_words){room, count};
    return count > 0;
}
