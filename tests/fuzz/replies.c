/* The library's own reader of Responses, against protobuf-c's. The input is a frame's contents. */
#include "client/wire.h"
#include "proto/frame.h"
#include "server/front/native.h"
#include "server/front/request.h"
#include "tests/fuzz/target.h"

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_arena arena = {0};
    const Hf__Response *ours = hf_wire_unpack_response(input, &arena);
    HF_ASSERT(arena.used <= 512 * input.size + 16 * HF_KIB);
    const Hf__Response *theirs = hf_message_unpack(&hf__response__descriptor, input, &arena);
    HF_ASSERT((ours == NULL) == (theirs == NULL));

    if (ours != NULL) {
        struct hf_buffer packed[2] = {0};
        hf_message_put(&packed[0], &ours->base);
        hf_message_put(&packed[1], &theirs->base);
        HF_ASSERT(hf_slice_equal(hf_buffer_view(&packed[0]), hf_buffer_view(&packed[1])));
        hf_buffer_free(&packed[0]);
        hf_buffer_free(&packed[1]);
    }
    hf_arena_free(&arena);
    return ours != NULL;
}

/* A frame is laid out as a seed is. */
static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_buffer body = {0};
    struct hf_reply reply = hf_reply_begin(HF_DIALECT_NATIVE, &body);
    hf_reply_array(&reply, 3);
    hf_reply_null(&reply);
    hf_reply_integer(&reply, -300);
    hf_reply_map(&reply, 1);
    hf_reply_simple(&reply, "OK");
    hf_reply_bulk(&reply, HF_LITERAL("value"));
    hf_native_put_response(seeds, 200, NULL, NULL, hf_buffer_view(&body));

    hf_reply_refuse(&reply, 20, "no room");
    hf_native_put_response(seeds, 1, &(struct hf_address){.text = "a:1"}, NULL,
                           hf_buffer_view(&body));
    hf_buffer_free(&body);
}

const struct fuzz_target fuzz_replies = {"replies", 30000, .sow = sow, .run = run};
