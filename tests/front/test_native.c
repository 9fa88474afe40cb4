/* The member's own writer and reader of the native protocol against protobuf-c, on seeded
 * messages. The fuzz target `native` gives the reader damaged ones. */
#include "base/random.h"
#include "proto/frame.h"
#include "server/front/native.h"
#include "server/front/native_request.h"
#include "server/front/request.h"
#include "tests/support/any.h"
#include "tests/support/test.h"

enum {
    ROUNDS = 10000,
    WORD_LIMIT = 40
};

/* Adds a value to the reply, and returns what protobuf-c should make of it. */
static Hf__Value reply_anything(struct hf_reply *reply, uint64_t *prng)
{
    Hf__Value value = HF__VALUE__INIT;
    value.kind_case = (Hf__Value__KindCase)hf_prng_between(prng, 1, HF__VALUE__KIND_MAP);
    switch (value.kind_case) {
    case HF__VALUE__KIND_NULL:
        value.null = true;
        hf_reply_null(reply);
        break;
    case HF__VALUE__KIND_INTEGER:
        value.integer = (int64_t)(any_number(prng) ^ -hf_prng_between(prng, 0, 1));
        hf_reply_integer(reply, value.integer);
        break;
    case HF__VALUE__KIND_BULK:
        value.bulk = hf_field_of(any_bytes(prng));
        hf_reply_bulk(reply, hf_slice_of_field(value.bulk));
        break;
    case HF__VALUE__KIND_SIMPLE:
        value.simple = hf_field_of(HF_LITERAL("OK"));
        hf_reply_simple(reply, "OK");
        break;
    case HF__VALUE__KIND_ARRAY:
        value.array = (uint32_t)any_number(prng);
        hf_reply_array(reply, value.array);
        break;
    default:
        value.map = (uint32_t)any_number(prng);
        hf_reply_map(reply, value.map);
        break;
    }
    return value;
}

static void a_response_has_the_bytes_that_protobuf_gives_it(void **state)
{
    (void)state;
    static const struct hf_address primary = {.text = "host:1"};
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        uint64_t prng = seed;
        struct hf_buffer body = {0};
        struct hf_reply reply = hf_reply_begin(HF_DIALECT_NATIVE, &body);
        Hf__Value values[] = {reply_anything(&reply, &prng), HF__VALUE__INIT};
        values[1] = reply_anything(&reply, &prng);
        Hf__Response head = HF__RESPONSE__INIT;
        head.id = any_number(&prng) | 1;
        if (seed % 2 == 0)
            head.primary_address = (char *)primary.text;
        Hf__Response rest = HF__RESPONSE__INIT;
        rest.values = (Hf__Value *[]){&values[0], &values[1]};
        rest.n_values = HF_COUNT_OF(values);

        struct hf_buffer actual = {0};
        struct hf_buffer expected = {0};
        hf_native_put_response(&actual, head.id, seed % 2 == 0 ? &primary : NULL, NULL,
                               hf_buffer_view(&body));
        size_t begun = hf_frame_begin(&expected);
        hf_message_put(&expected, &head.base);
        hf_message_put(&expected, &rest.base);
        hf_frame_end(&expected, begun);
        assert_slice_equal(hf_buffer_view(&actual), hf_buffer_view(&expected));
        hf_buffer_free(&actual);
        hf_buffer_free(&expected);
        hf_buffer_free(&body);
    }
}

static void a_command_that_protobuf_wrote_is_read_whole_and_usually_in_place(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        uint64_t prng = seed;
        Hf__Tag tag = HF__TAG__INIT;
        tag.lane = hf_field_of(any_bytes(&prng));
        tag.sequence = any_number(&prng);
        tag.expires_ms = any_number(&prng);
        ProtobufCBinaryData words[WORD_LIMIT];
        Hf__Command command = HF__COMMAND__INIT;
        command.words = words;
        command.n_words = hf_prng_between(&prng, 0, WORD_LIMIT);
        for (size_t i = 0; i < command.n_words; i++)
            words[i] = hf_field_of(any_bytes(&prng));
        command.tag = seed % 2 == 0 ? &tag : NULL;
        command.max_age_ms = seed % 3 == 0 ? (uint32_t)any_number(&prng) : 0;
        Hf__Request request = HF__REQUEST__INIT;
        request.id = any_number(&prng);
        request.deadline_ms = seed % 3 == 0 ? 0 : (uint32_t)any_number(&prng);
        request.timeout_ms = seed % 5 == 0 ? 0 : (uint32_t)any_number(&prng);
        request.body_case = HF__REQUEST__BODY_COMMAND;
        request.command = &command;
        struct hf_buffer frame = {0};
        hf_message_put(&frame, &request.base);

        struct hf_arena arena = {0};
        struct hf_native_request read;
        assert_true(hf_native_read_request(hf_buffer_view(&frame), &arena, &read));
        assert_null(read.other);
        assert_int_equal(read.id, request.id);
        assert_int_equal(read.timeout_ms, request.timeout_ms);
        assert_int_equal(read.deadline_ms, request.deadline_ms);
        assert_int_equal(read.command.max_age_ms, command.max_age_ms);
        assert_int_equal(read.command.words.count, command.n_words);
        for (size_t i = 0; i < command.n_words; i++)
            assert_slice_equal(read.command.words.at[i], hf_slice_of_field(words[i]));
        assert_int_equal(read.command.has_tag, command.tag != NULL);
        if (command.tag != NULL) {
            assert_slice_equal(read.command.lane, hf_slice_of_field(tag.lane));
            assert_int_equal(read.command.sequence, tag.sequence);
            assert_int_equal(read.command.expires_ms, tag.expires_ms);
        }

        bool has_usual_tag =
            tag.lane.len > 0 && tag.sequence - 1 < INT64_MAX && tag.expires_ms - 1 < INT64_MAX;
        bool is_usual = request.id - 1 < INT64_MAX && (command.tag == NULL || has_usual_tag);
        if (is_usual && command.n_words > 0 && words[0].len > 0)
            assert_true((uintptr_t)read.command.words.at[0].data -
                            (uintptr_t)hf_buffer_data(&frame) <
                        hf_buffer_size(&frame));
        hf_arena_free(&arena);
        hf_buffer_free(&frame);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_response_has_the_bytes_that_protobuf_gives_it),
        cmocka_unit_test(a_command_that_protobuf_wrote_is_read_whole_and_usually_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
