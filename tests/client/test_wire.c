/* The direct encoder and decoder against protobuf-c, on seeded messages. */
#include <inttypes.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/random.h"
#include "client/wire.h"
#include "proto/frame.h"
#include "tests/support/any.h"
#include "tests/support/test.h"

enum {
    ROUNDS = 4000,
    ITEM_LIMIT = 140
};

static size_t any_count(uint64_t *prng)
{
    return hf_prng_between(prng, 0, hf_prng_between(prng, 0, 9) == 0 ? ITEM_LIMIT : 4);
}

static void a_command_has_the_bytes_that_protobuf_gives_it(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        uint64_t prng = seed;
        struct hf_write_tag tag = {"a lane", any_number(&prng) | 1, any_number(&prng) | 1};
        struct hf_wire_command ours = {
            .id = any_number(&prng) | 1,
            .timeout_ms = (uint32_t)any_number(&prng) | 1,
            .deadline_ms = seed % 7 != 0 ? (uint32_t)any_number(&prng) : 0,
            .wait_ms = seed % 2 == 0 ? any_number(&prng) : 0,
            .max_age_ms = seed % 3 == 0 ? (uint32_t)any_number(&prng) : 0,
            .tag = seed % 5 < 2 ? &tag : NULL,
        };
        ProtobufCBinaryData words[ITEM_LIMIT + 2];
        Hf__Command command = HF__COMMAND__INIT;
        command.words = words;
        struct hf_buffer sized = {0};
        for (size_t left = any_count(&prng); left > 0; left--) {
            struct hf_slice word = any_bytes(&prng);
            words[command.n_words++] = hf_field_of(word);
            hf_put_sized(&sized, word);
        }
        ours.words = hf_buffer_view(&sized);

        char wait[32];
        snprintf(wait, sizeof(wait), "%" PRIu64, ours.wait_ms);
        if (ours.wait_ms != 0) {
            words[command.n_words++] = hf_field_of(HF_LITERAL("WAIT"));
            words[command.n_words++] = hf_field_of(hf_slice_of_text(wait));
        }
        Hf__Tag their_tag = HF__TAG__INIT;
        their_tag.lane = hf_field_of(hf_slice_of(tag.lane, sizeof(tag.lane)));
        their_tag.sequence = tag.sequence;
        their_tag.expires_ms = tag.expires_ms;
        command.tag = ours.tag != NULL ? &their_tag : NULL;
        command.max_age_ms = ours.max_age_ms;
        Hf__Request request = HF__REQUEST__INIT;
        request.id = ours.id;
        request.timeout_ms = ours.timeout_ms;
        request.deadline_ms = ours.deadline_ms;
        request.body_case = HF__REQUEST__BODY_COMMAND;
        request.command = &command;

        struct hf_buffer actual = {0};
        struct hf_buffer expected = {0};
        hf_wire_put_command(&actual, &ours);
        hf_frame_put(&expected, &request.base);
        assert_slice_equal(hf_buffer_view(&actual), hf_buffer_view(&expected));
        hf_buffer_free(&actual);
        hf_buffer_free(&expected);
        hf_buffer_free(&sized);
    }
}

static Hf__Value any_value(uint64_t *prng)
{
    Hf__Value value = HF__VALUE__INIT;
    value.kind_case = (Hf__Value__KindCase)hf_prng_between(prng, 1, HF__VALUE__KIND_MAP);
    switch (value.kind_case) {
    case HF__VALUE__KIND_NULL: value.null = true; break;
    case HF__VALUE__KIND_INTEGER: value.integer = (int64_t)(any_number(prng) - 1000); break;
    case HF__VALUE__KIND_BULK:
    case HF__VALUE__KIND_SIMPLE: value.bulk = hf_field_of(any_bytes(prng)); break;
    default: value.array = (uint32_t)any_number(prng); break;
    }
    return value;
}

static void put_any_response(struct hf_buffer *out, uint64_t *prng)
{
    Hf__Value values[ITEM_LIMIT];
    Hf__Value *pointers[ITEM_LIMIT];
    Hf__Response response = HF__RESPONSE__INIT;
    response.id = any_number(prng);
    response.values = pointers;
    response.n_values = any_count(prng);
    for (size_t i = 0; i < response.n_values; i++) {
        values[i] = any_value(prng);
        pointers[i] = &values[i];
    }
    if (hf_prng_between(prng, 0, 9) == 0)
        response.primary_address = "host:1";
    hf_message_put(out, &response.base);
}

static void assert_same_message(const Hf__Response *actual, const Hf__Response *expected)
{
    assert_int_equal(actual == NULL, expected == NULL);
    if (actual == NULL || expected == NULL)
        return;
    struct hf_buffer packed[2] = {0};
    hf_message_put(&packed[0], &actual->base);
    hf_message_put(&packed[1], &expected->base);
    assert_true(hf_slice_equal(hf_buffer_view(&packed[0]), hf_buffer_view(&packed[1])));
    hf_buffer_free(&packed[0]);
    hf_buffer_free(&packed[1]);
}

static void a_response_whole_or_damaged_reads_as_it_does_for_protobuf(void **state)
{
    (void)state;
    struct hf_arena arena = {0};
    struct hf_buffer bytes = {0};
    for (uint64_t seed = 0; seed < 10 * (uint64_t)ROUNDS; seed++) {
        uint64_t prng = seed;
        hf_buffer_clear(&bytes);
        put_any_response(&bytes, &prng);
        size_t size = hf_buffer_size(&bytes);
        for (uint64_t hits = seed % 3; hits > 0 && size > 0; hits--)
            hf_buffer_data(&bytes)[hf_prng_between(&prng, 0, hf_min(size - 1, 40))] =
                (char)hf_prng_next(&prng);
        if (seed % 7 == 0)
            hf_buffer_truncate(&bytes, hf_prng_between(&prng, 0, size));

        struct hf_slice frame = hf_buffer_view(&bytes);
        assert_same_message(hf_wire_unpack_response(frame, &arena),
                            hf_message_unpack(&hf__response__descriptor, frame, &arena));
        hf_arena_reset(&arena);
    }
    hf_buffer_free(&bytes);
    hf_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_has_the_bytes_that_protobuf_gives_it),
        cmocka_unit_test(a_response_whole_or_damaged_reads_as_it_does_for_protobuf),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
