/* A newcomer's side of the handshake of --join. The input is the Welcome of a member that knows the
 * secret. Nothing is dialled. */
#include "replication/links/join.h"
#include "proto/frame.h"
#include "server/config/contacts.h"
#include "tests/fuzz/target.h"

static const struct hf_id newcomer = {"d"};

struct answer {
    bool is_admitted;
    struct hf_address referral;
    struct hf_admission admission;
};

static void heed(void *context, const Hf__Welcome *welcome)
{
    struct answer *answer = context;
    answer->is_admitted = hf_join_read_welcome(welcome, &answer->referral, &answer->admission);
}

/* Of two fields with one number, the last counts. */
static void put_proved(struct hf_buffer *out, struct hf_slice welcome, const struct hf_proof *proof)
{
    Hf__Welcome ending = HF__WELCOME__INIT;
    ending.proof = hf_field_of(hf_proof_view(proof));
    size_t begun = hf_frame_begin(out);
    hf_buffer_append(out, welcome);
    hf_message_put(out, &ending.base);
    hf_frame_end(out, begun);
}

static void ask(struct hf_slice welcome, struct answer *answer)
{
    static const struct hf_group empty = {0};
    const struct hf_credentials own = {
        newcomer, {"shop"},        HF_LITERAL("the group's secret"),
        &empty,   .group = &empty, .doorkeeper = {.heed = heed, .context = answer}};
    struct hf_handshake handshake;
    struct hf_buffer input = {0};
    struct hf_buffer out = {0};
    struct hf_error err;
    Hf__Challenge challenge = HF__CHALLENGE__INIT;
    hf_handshake_dial(&handshake, &(struct hf_id){0}, HF__LANE__LANE_CONTROL, &out);
    hf_frame_put(&input, &challenge.base);
    HF_ASSERT(hf_handshake_continue(&handshake, &own, &input, &out, &err) == HF_OK);

    put_proved(&input, welcome, &handshake.expected);
    if (hf_handshake_continue(&handshake, &own, &input, &out, &err) != HF_OK)
        fuzz_check_message(&err);
    hf_buffer_free(&input);
    hf_buffer_free(&out);
}

/* The newcomer saves what it was told, and must be able to start from that file. */
static void check_remembered(const struct hf_admission *admission)
{
    struct hf_contacts contacts = {.own.id = newcomer};
    hf_contacts_learn(&contacts, &admission->group);
    hf_contacts_settle(&contacts, &admission->group,
                       (struct hf_milestone){admission->group.fork.epoch, admission->as_of}, 1);
    struct hf_buffer file = {0};
    hf_contacts_encode(&contacts, &file);
    HF_ASSERT(hf_contacts_decode(hf_buffer_view(&file), &contacts) == HF_OK);
    for (size_t i = 0; i < admission->group.seat_count; i++)
        HF_ASSERT(hf_contacts_find(&contacts, &admission->group.seats[i].member) != NULL);
    hf_buffer_free(&file);

    struct hf_group remembered;
    hf_contacts_list(&contacts, &remembered);
    HF_ASSERT(hf_group_find(&remembered, &newcomer) != NULL);
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct answer answer = {0};
    ask(input, &answer);
    if (answer.is_admitted)
        check_remembered(&answer.admission);
    struct hf_address again;
    bool is_referred = answer.referral.text[0] != '\0';
    if (is_referred)
        HF_ASSERT(hf_address_parse(hf_slice_of_text(answer.referral.text), &again, NULL) == HF_OK &&
                  hf_address_equal(&again, &answer.referral));
    return answer.is_admitted || is_referred;
}

static void sow_welcome(struct hf_buffer *seeds, const Hf__Welcome *welcome)
{
    struct hf_buffer seed = {0};
    hf_message_put(&seed, &welcome->base);
    fuzz_sow(seeds, &seed);
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    Hf__Welcome referral = HF__WELCOME__INIT;
    referral.refusal = "the primary is member a";
    referral.primary_address = "[::1]:7379";
    referral.patience_ms = HF_JOIN_PATIENCE_MS;
    sow_welcome(seeds, &referral);

    struct hf_group group = {.id = 9,
                             .fork = {.id = 3, .epoch = 2050, .author = {"a"}},
                             .seat_count = 1,
                             .seats = {{{"a"}, .incarnation = 1, .address.text = "db-a:7379"}}};
    hf_group_list(&group, &newcomer, HF_SEAT_WITNESS, &(struct hf_address){.text = "db-d:7379"});
    struct hf_buffer payload = {0};
    hf_group_encode(&group, &payload);
    Hf__Welcome admission = HF__WELCOME__INIT;
    admission.group = hf_field_of(hf_buffer_view(&payload));
    admission.as_of_epoch = 2050;
    admission.as_of_index = 7;
    sow_welcome(seeds, &admission);
    hf_buffer_free(&payload);
}

const struct fuzz_target fuzz_join = {"join", 5000, .sow = sow, .run = run};
