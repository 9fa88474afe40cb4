/* Both ends of the peers' handshake. The input is a byte that picks the part that it plays, a byte
 * that picks where its stream is split, and what it says. */
#include "replication/links/handshake.h"
#include "proto/frame.h"
#include "proto/peer.pb-c.h"
#include "tests/fuzz/target.h"

enum part {
    PART_STRANGER_WHO_DIALS,   /* Says any bytes. */
    PART_STRANGER_WHO_ANSWERS, /* Likewise. */
    PART_MEMBER_WHO_DIALS,     /* Knows the secret, and says any Hello. */
    PART_COUNT
};

#define SECRET HF_LITERAL("the group's secret")

static const struct hf_group group = {
    .id = 9, .seat_count = 2, .seats = {{{"a"}, .incarnation = 1}, {{"b"}, .incarnation = 2}}};
static const struct hf_group unfounded = {0};

static void put_introduction(struct hf_buffer *out, const struct hf_handshake *acceptor,
                             struct hf_slice hello)
{
    struct hf_proof proof =
        hf_prove(SECRET, "holdfast dial", hf_slice_of(acceptor->challenge, HF_NONCE_SIZE), hello);
    Hf__Introduction introduction = HF__INTRODUCTION__INIT;
    introduction.hello = hf_field_of(hello);
    introduction.proof = hf_field_of(hf_proof_view(&proof));
    hf_frame_put(out, &introduction.base);
}

struct outcome {
    enum hf_status status;
    enum hf_handshake_step step;
};

/* `random` is NULL to send it all at once. */
static struct outcome converse(uint8_t choice, struct hf_slice said, uint64_t *random)
{
    enum part part = choice % PART_COUNT;
    struct hf_credentials own = {{"a"}, {"shop"}, SECRET, &group, .group = &group};
    if (choice >= 128)
        own.group = &unfounded;
    struct hf_handshake handshake;
    struct hf_buffer stream = {0};
    struct hf_buffer input = {0};
    struct hf_buffer out = {0};
    struct hf_error err;
    enum hf_status status = HF_OK;
    if (part == PART_STRANGER_WHO_ANSWERS)
        hf_handshake_dial(&handshake, &group.seats[1].member, HF__LANE__LANE_STREAM, &out);
    else
        status = hf_handshake_accept(&handshake, HF_PEER_PROTOCOL_VERSION, &out, &err);
    if (part == PART_MEMBER_WHO_DIALS)
        put_introduction(&stream, &handshake, said);
    else
        hf_buffer_append(&stream, said);

    for (struct hf_slice rest = hf_buffer_view(&stream); rest.size > 0 && status == HF_OK;) {
        HF_ASSERT(hf_buffer_size(&input) < HF_FRAME_HEADER_SIZE + HF_STRANGER_LIMIT);
        hf_buffer_append(&input, random != NULL ? fuzz_take_piece(&rest, random)
                                                : fuzz_take_up_to(&rest, rest.size));
        status = hf_handshake_continue(&handshake, &own, &input, &out, &err);
    }
    HF_ASSERT(hf_buffer_size(&out) < HF_KIB);
    if (status != HF_OK)
        fuzz_check_message(&err);
    if (handshake.step == HF_HANDSHAKE_DONE) {
        struct hf_id id;
        HF_ASSERT(part == PART_MEMBER_WHO_DIALS);
        HF_ASSERT(hf_id_parse(hf_slice_of_text(handshake.peer.text), &id));
        HF_ASSERT(protobuf_c_enum_descriptor_get_value(&hf__lane__descriptor, handshake.lane));
    }
    hf_buffer_free(&stream);
    hf_buffer_free(&input);
    hf_buffer_free(&out);
    return (struct outcome){status, handshake.step};
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    uint8_t choice = hf_take_u8(&reader);
    uint64_t random = hf_take_u8(&reader);
    struct outcome whole = converse(choice, reader.rest, NULL);
    struct outcome split = converse(choice, reader.rest, &random);
    HF_ASSERT(whole.status == split.status && whole.step == split.step);
    /* A stranger gets no further than having its proof refused. */
    return choice % PART_COUNT == PART_MEMBER_WHO_DIALS ? whole.step == HF_HANDSHAKE_DONE
                                                        : whole.status == HF_DENIED;
}

static struct hf_buffer begin_seed(enum part part)
{
    struct hf_buffer seed = {0};
    hf_put_u8(&seed, (uint8_t)part);
    hf_put_u8(&seed, 1);
    return seed;
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    Hf__Hello hello = HF__HELLO__INIT;
    hello.group_name = "shop";
    hello.group_id = group.id;
    hello.from = "b";
    hello.to = "a";
    hello.lane = HF__LANE__LANE_FORWARD;
    hello.challenge = hf_field_of(HF_LITERAL("challenge"));
    hello.roster = "a,b in sync mode";
    struct hf_buffer seed = begin_seed(PART_MEMBER_WHO_DIALS);
    hf_message_put(&seed, &hello.base);
    fuzz_sow(seeds, &seed);

    Hf__Join join = HF__JOIN__INIT;
    hello.join = &join;
    hello.to = "";
    hello.advertised = "db-b:7379";
    seed = begin_seed(PART_MEMBER_WHO_DIALS);
    hf_message_put(&seed, &hello.base);
    fuzz_sow(seeds, &seed);

    seed = begin_seed(PART_STRANGER_WHO_DIALS);
    put_introduction(&seed, &(struct hf_handshake){0}, HF_LITERAL("hello"));
    fuzz_sow(seeds, &seed);

    Hf__Challenge challenge = HF__CHALLENGE__INIT;
    challenge.challenge = hello.challenge;
    Hf__Welcome welcome = HF__WELCOME__INIT;
    welcome.proof = hf_field_of(hf_proof_view(&(struct hf_proof){0}));
    seed = begin_seed(PART_STRANGER_WHO_ANSWERS);
    hf_frame_put(&seed, &challenge.base);
    hf_frame_put(&seed, &welcome.base);
    fuzz_sow(seeds, &seed);
}

const struct fuzz_target fuzz_handshake = {"handshake", 10000, .sow = sow, .run = run};
