/* Preambles, frames and what they can hold. The input is a byte that picks where the stream is
 * split, and the stream. */
#include <stdlib.h>

#include "proto/client.pb-c.h"
#include "replication/links/envelope.h"
#include "server/front/parcel.h"
#include "tests/fuzz/target.h"

enum {
    FRAME_LIMIT = 1000
};

static void check_preamble(struct hf_slice bytes)
{
    enum hf_protocol protocol;
    uint32_t version;
    if (bytes.size < HF_PREAMBLE_SIZE || !hf_preamble_read(bytes.data, &protocol, &version))
        return;
    struct hf_buffer again = {0};
    hf_preamble_put(&again, protocol, version);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&again), bytes));
    hf_buffer_free(&again);
}

/* A wait is the one thing that reading may change. */
static void check_requests(struct hf_slice parcel)
{
    struct hf_arena arena = {0};
    struct hf_tag tag = {0};
    struct hf_request request;
    for (struct hf_slice rest = parcel; hf_parcel_take_request(&rest, &arena, &tag, &request);
         parcel = rest) {
        struct hf_slice taken = hf_slice_of(parcel.data, parcel.size - rest.size);
        struct hf_buffer words = {0};
        struct hf_buffer again = {0};
        hf_words_put(&words, request.words);
        hf_parcel_put_request(&again, tag, &request, hf_buffer_view(&words));
        HF_ASSERT(request.words.count > 0 && request.database < HF_DATABASE_COUNT);
        HF_ASSERT(request.wait_ms <= HF_WAIT_LIMIT_MS);
        HF_ASSERT(
            hf_slice_equal(hf_buffer_view(&again), taken) || request.wait_ms == HF_WAIT_LIMIT_MS ||
            (request.wait_ms == 0 && hf_buffer_size(&again) + sizeof(uint64_t) == taken.size));
        hf_buffer_free(&again);
        hf_buffer_free(&words);
    }
    hf_arena_free(&arena);
}

static void check_answers(struct hf_slice parcel)
{
    struct hf_buffer again = {0};
    struct hf_slice rest = parcel;
    for (struct hf_answer answer; hf_parcel_take_answer(&rest, &answer);)
        hf_parcel_put_answer(&again, &answer);
    hf_buffer_append(&again, rest);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&again), parcel));
    hf_buffer_free(&again);
}

static bool check_frame(struct hf_slice frame)
{
    char *copy = fuzz_copy(frame);
    frame.data = copy;
    struct hf_arena arena = {0};
    struct hf_slice attachment = {0};
    bool is_envelope = hf_envelope_open(frame, &arena, &attachment) != NULL;
    if (is_envelope) {
        HF_ASSERT(attachment.data + attachment.size == frame.data + frame.size);
        check_requests(attachment);
        check_answers(attachment);
    }
    bool is_request = hf_message_unpack(&hf__request__descriptor, frame, &arena) != NULL;
    HF_ASSERT(arena.used <= 512 * frame.size + 4 * HF_KIB);
    hf_arena_free(&arena);
    free(copy);
    return is_envelope || is_request;
}

/* Moves the whole frames of `input` to `out`, framing each anew. */
static enum hf_status take_frames(struct hf_buffer *input, struct hf_buffer *out)
{
    struct hf_slice rest = hf_buffer_view(input);
    struct hf_slice frame;
    enum hf_status status;
    while ((status = hf_frame_take(&rest, FRAME_LIMIT, &frame)) == HF_OK) {
        HF_ASSERT(frame.size <= FRAME_LIMIT);
        size_t begun = hf_frame_begin(out);
        hf_buffer_append(out, frame);
        hf_frame_end(out, begun);
    }
    HF_ASSERT(status == HF_TOO_LARGE || rest.size < HF_FRAME_HEADER_SIZE + FRAME_LIMIT);
    hf_buffer_consume(input, hf_buffer_size(input) - rest.size);
    return status;
}

static void check_split(struct hf_slice stream, uint64_t random, size_t framed_size,
                        enum hf_status expected)
{
    struct hf_buffer input = {0};
    struct hf_buffer frames = {0};
    enum hf_status status = HF_NOT_FOUND;
    for (struct hf_slice rest = stream; rest.size > 0 && status == HF_NOT_FOUND;) {
        hf_buffer_append(&input, fuzz_take_piece(&rest, &random));
        status = take_frames(&input, &frames);
    }
    HF_ASSERT(status == expected);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&frames), hf_slice_of(stream.data, framed_size)));
    hf_buffer_free(&frames);
    hf_buffer_free(&input);
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    uint64_t random = hf_take_u8(&reader);
    check_preamble(hf_take(&reader, HF_PREAMBLE_SIZE));

    struct hf_slice rest = reader.rest;
    struct hf_slice frame;
    enum hf_status status;
    bool accepted = true;
    while ((status = hf_frame_take(&rest, FRAME_LIMIT, &frame)) == HF_OK)
        accepted &= check_frame(frame);
    HF_ASSERT((status == HF_TOO_LARGE) ==
              (hf_take_u32(&(struct hf_reader){.rest = rest}) > FRAME_LIMIT));
    check_split(reader.rest, random, reader.rest.size - rest.size, status);
    return accepted && rest.size == 0;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_buffer seed = {0};
    hf_put_u8(&seed, 1);
    hf_preamble_put(&seed, HF_PROTOCOL_PEER, HF_PEER_PROTOCOL_VERSION);

    struct hf_buffer words = {0};
    hf_words_put(&words,
                 (struct hf_words){(struct hf_slice[]){HF_LITERAL("GET"), HF_LITERAL("k")}, 2});
    struct hf_buffer parcel = {0};
    struct hf_request plain = {.dialect = HF_DIALECT_RESP2};
    struct hf_request tagged = {
        .dialect = HF_DIALECT_NATIVE, .client_tag = {"a lane", 1, 2}, .wait_ms = 5};
    hf_parcel_put_request(&parcel, (struct hf_tag){.sequence = 3}, &plain, hf_buffer_view(&words));
    hf_parcel_put_request(&parcel, (struct hf_tag){.sequence = 4}, &tagged, hf_buffer_view(&words));
    Hf__Forward forward = HF__FORWARD__INIT;
    forward.channel = 1;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_FORWARD;
    envelope.forward = &forward;
    hf_envelope_put(&seed, &envelope, hf_buffer_view(&parcel));

    hf_buffer_clear(&parcel);
    hf_parcel_put_answer(&parcel,
                         &(struct hf_answer){.sequence = 3, .reply = HF_LITERAL(":1\r\n")});
    Hf__Answers answers = HF__ANSWERS__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_ANSWERS;
    envelope.answers = &answers;
    hf_envelope_put(&seed, &envelope, hf_buffer_view(&parcel));
    hf_buffer_free(&parcel);
    hf_buffer_free(&words);

    hf_put_sized(&seed, HF_LITERAL("\x08\x01\x22\x06\x0a\x04PING")); /* A Request. */
    fuzz_sow(seeds, &seed);
}

const struct fuzz_target fuzz_frames = {"frames", 20000, .sow = sow, .run = run};
