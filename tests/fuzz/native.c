/* The member's own reader of Requests, against protobuf-c's. The input is a frame's contents. */
#include <stdlib.h>

#include "client/wire.h"
#include "proto/frame.h"
#include "server/front/native_request.h"
#include "tests/fuzz/target.h"

static void check_command(const struct hf_native_command *ours, const Hf__Command *theirs)
{
    HF_ASSERT(ours->words.count == theirs->n_words && ours->max_age_ms == theirs->max_age_ms);
    for (size_t i = 0; i < theirs->n_words; i++)
        HF_ASSERT(hf_slice_equal(ours->words.at[i], hf_slice_of_field(theirs->words[i])));
    const Hf__Tag *tag = theirs->tag;
    HF_ASSERT(ours->has_tag == (tag != NULL));
    HF_ASSERT(tag == NULL ||
              (hf_slice_equal(ours->lane, hf_slice_of_field(tag->lane)) &&
               ours->sequence == tag->sequence && ours->expires_ms == tag->expires_ms));
}

/* It is only a hint, but it must see the words of a command that is sound. */
static void check_glimpse(struct hf_slice frame, const struct hf_native_command *sound)
{
    struct hf_buffer framed = {0};
    hf_put_sized(&framed, frame);
    struct hf_slice rest = hf_buffer_view(&framed);
    struct hf_slice room[2];
    struct hf_words words;
    if (hf_native_glimpse(&rest, room, HF_COUNT_OF(room), &words) && sound != NULL) {
        HF_ASSERT(rest.size == 0 && words.count > 0 && words.count <= sound->words.count);
        for (size_t i = 0; i < words.count; i++)
            HF_ASSERT(hf_slice_equal(words.at[i], sound->words.at[i]));
    }
    hf_buffer_free(&framed);
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    char *copy = fuzz_copy(input);
    input.data = copy;
    struct hf_arena arena = {0};
    struct hf_native_request ours;
    bool accepted = hf_native_read_request(input, &arena, &ours);
    const Hf__Request *theirs = hf_message_unpack(&hf__request__descriptor, input, &arena);
    HF_ASSERT(accepted == (theirs != NULL));
    if (accepted) {
        HF_ASSERT(ours.id == theirs->id && ours.timeout_ms == theirs->timeout_ms);
        HF_ASSERT(ours.deadline_ms == theirs->deadline_ms);
        HF_ASSERT((ours.other == NULL) == (theirs->body_case == HF__REQUEST__BODY_COMMAND));
        if (ours.other == NULL)
            check_command(&ours.command, theirs->command);
    }
    check_glimpse(input, accepted && ours.other == NULL ? &ours.command : NULL);
    hf_arena_free(&arena);
    free(copy);
    return accepted;
}

/* A frame is laid out as a seed is. */
static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const char long_word[200];
    struct hf_buffer words = {0};
    hf_put_sized(&words, HF_LITERAL("SET"));
    hf_put_sized(&words, HF_LITERAL(""));
    struct hf_write_tag tag = {"a lane", 300, UINT64_C(1) << 62};
    struct hf_wire_command command = {.id = 1, .words = hf_buffer_view(&words)};
    hf_wire_put_command(seeds, &command);
    command.tag = &tag;
    command.timeout_ms = command.max_age_ms = UINT32_MAX;
    hf_wire_put_command(seeds, &command);
    hf_put_sized(&words, hf_slice_of(long_word, sizeof(long_word)));
    hf_wire_put_command(
        seeds, &(struct hf_wire_command){.id = UINT64_MAX / 2, .words = hf_buffer_view(&words)});
    hf_buffer_free(&words);

    hf_put_sized(seeds, HF_LITERAL("\x22\x06\x0a\x04PING\x08\x01")); /* The id comes last. */
    hf_put_sized(seeds, HF_LITERAL("\x08\x01\x1a\x03\x0a\x01p"));    /* Login. */
}

const struct fuzz_target fuzz_native = {"native", 30000, .sow = sow, .run = run};
