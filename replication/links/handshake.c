#include "replication/links/handshake.h"

#include "base/random.h"
#include "proto/frame.h"
#include "proto/peer.pb-c.h"

#define DIAL_PURPOSE "holdfast dial"
#define ACCEPT_PURPOSE "holdfast accept"
#define NOT_A_MEMBER "it does not speak holdfast's peer protocol: check the addresses in --members"

/* One frame's worth of work. */
struct turn {
    struct hf_handshake *handshake;
    const struct hf_credentials *own;
    struct hf_slice frame;
    struct hf_arena arena;
    struct hf_buffer *out;
    struct hf_error *err;
};

static struct hf_slice challenge_of(const struct hf_handshake *handshake)
{
    return hf_slice_of(handshake->challenge, sizeof(handshake->challenge));
}

static uint64_t group_id_of(const struct hf_credentials *own)
{
    return own->group->id != 0 ? own->group->id : own->remembered_group_id;
}

static const char *roster_of(const struct hf_group *founding, struct hf_arena *arena)
{
    struct hf_buffer text = {0};
    for (size_t i = 0; i < founding->seat_count; i++)
        hf_buffer_printf(&text, "%s%s", i == 0 ? "" : ",", founding->seats[i].member.text);
    hf_buffer_printf(&text, " in %s mode%s%c", founding->mode == HF_MODE_SYNC ? "sync" : "async",
                     founding->failover == HF_FAILOVER_MANUAL ? " with manual failover" : "", 0);
    const char *roster = hf_arena_copy(arena, hf_buffer_view(&text)).data;
    hf_buffer_free(&text);
    return roster;
}

struct hf_protocols hf_hello_protocols(const Hf__Hello *hello)
{
    if (hello->newest_protocol == 0)
        return (struct hf_protocols){HF_PEER_PROTOCOL_VERSION, HF_PEER_PROTOCOL_VERSION};
    return (struct hf_protocols){hello->oldest_protocol, hello->newest_protocol};
}

uint32_t hf_welcome_protocol(const Hf__Welcome *welcome)
{
    return welcome->newest_protocol != 0 ? welcome->newest_protocol : HF_PEER_PROTOCOL_VERSION;
}

void hf_handshake_dial(struct hf_handshake *handshake, const struct hf_id *peer, unsigned lane,
                       struct hf_buffer *out)
{
    *handshake =
        (struct hf_handshake){.step = HF_HANDSHAKE_AWAITS_CHALLENGE, .peer = *peer, .lane = lane};
    hf_preamble_put(out, HF_PROTOCOL_PEER, HF_PEER_PROTOCOL_VERSION);
}

enum hf_status hf_handshake_accept(struct hf_handshake *handshake, uint32_t version,
                                   struct hf_buffer *out, struct hf_error *err)
{
    *handshake = (struct hf_handshake){.step = HF_HANDSHAKE_AWAITS_INTRODUCTION};
    hf_random_bytes(handshake->challenge, sizeof(handshake->challenge));
    Hf__Challenge challenge = HF__CHALLENGE__INIT;
    enum hf_status status = HF_OK;
    if (version == HF_PEER_PROTOCOL_VERSION) {
        challenge.challenge = hf_field_of(challenge_of(handshake));
    } else {
        status = hf_fail(err, HF_INCOMPATIBLE,
                         "one speaks version %u of the peer protocol and the other version %d: "
                         "upgrade the older member",
                         version, HF_PEER_PROTOCOL_VERSION);
        challenge.refusal = err->message;
    }
    hf_frame_put(out, &challenge.base);
    return status;
}

static enum hf_status on_challenge(struct turn *turn)
{
    const Hf__Challenge *challenge =
        hf_message_unpack(&hf__challenge__descriptor, turn->frame, &turn->arena);
    if (challenge == NULL)
        return hf_fail(turn->err, HF_INVALID, NOT_A_MEMBER);
    if (challenge->refusal[0] != '\0')
        return hf_fail(turn->err, HF_DENIED, "%s", challenge->refusal);

    struct hf_handshake *handshake = turn->handshake;
    const struct hf_credentials *own = turn->own;
    hf_random_bytes(handshake->challenge, sizeof(handshake->challenge));
    Hf__Hello hello = HF__HELLO__INIT;
    hello.group_name = (char *)own->group_name.text;
    hello.group_id = group_id_of(own);
    hello.from = (char *)own->id.text;
    hello.to = handshake->peer.text;
    hello.lane = (Hf__Lane)handshake->lane;
    hello.challenge = hf_field_of(challenge_of(handshake));
    hello.roster = (char *)roster_of(own->founding, &turn->arena);
    hello.oldest_protocol = HF_PEER_PROTOCOL_OLDEST;
    hello.newest_protocol = HF_PEER_PROTOCOL_NEWEST;
    hello.release = (char *)HF_RELEASE;
    if (own->doorkeeper.introduce != NULL)
        own->doorkeeper.introduce(own->doorkeeper.context, &hello);
    struct hf_buffer packed = {0};
    hf_message_put(&packed, &hello.base);

    struct hf_slice claim = hf_buffer_view(&packed);
    struct hf_proof proof =
        hf_prove(own->secret, DIAL_PURPOSE, hf_slice_of_field(challenge->challenge), claim);
    Hf__Introduction introduction = HF__INTRODUCTION__INIT;
    introduction.hello = hf_field_of(claim);
    introduction.proof = hf_field_of(hf_proof_view(&proof));
    hf_frame_put(turn->out, &introduction.base);

    handshake->expected = hf_prove(own->secret, ACCEPT_PURPOSE, challenge_of(handshake), claim);
    handshake->secret_mark = hf_secret_mark(own->secret);
    handshake->step = HF_HANDSHAKE_AWAITS_WELCOME;
    hf_buffer_free(&packed);
    return HF_OK;
}

/* Both members log the reason, so it reads the same from either side. */
static enum hf_status check_hello(struct turn *turn, const Hf__Hello *hello)
{
    const struct hf_credentials *own = turn->own;
    struct hf_id *peer = &turn->handshake->peer;
    const char *name = own->id.text;
    if (hello == NULL || (unsigned)hello->lane > HF__LANE__LANE_FORWARD ||
        !hf_id_parse(hf_slice_of_text(hello->from), peer))
        return hf_fail(turn->err, HF_INVALID, NOT_A_MEMBER);
    struct hf_protocols spoken = hf_hello_protocols(hello);
    if (spoken.oldest > HF_PEER_PROTOCOL_NEWEST || spoken.newest < HF_PEER_PROTOCOL_OLDEST)
        return hf_fail(turn->err, HF_INCOMPATIBLE,
                       "%s speaks versions %u to %u of the peer protocol, and %s speaks %d to %d: "
                       "upgrade %s, one release at a time",
                       peer->text, spoken.oldest, spoken.newest, name, HF_PEER_PROTOCOL_OLDEST,
                       HF_PEER_PROTOCOL_NEWEST,
                       spoken.newest < HF_PEER_PROTOCOL_OLDEST ? peer->text : name);
    if (strcmp(hello->group_name, own->group_name.text) != 0)
        return hf_fail(turn->err, HF_DENIED,
                       "%s is in group '%.64s' but %s is in another group, '%s': give every member "
                       "the same --group, or correct its addresses",
                       peer->text, hello->group_name, name, own->group_name.text);
    if (hello->join == NULL && strcmp(hello->to, name) != 0)
        return hf_fail(turn->err, HF_DENIED,
                       "%s dialled member %.64s but reached %s: correct the addresses in --members",
                       peer->text, hello->to, name);
    uint64_t group_id = group_id_of(own);
    if (hello->group_id != 0 && group_id != 0 && hello->group_id != group_id)
        return hf_fail(turn->err, HF_DENIED,
                       "the data of %s is from another group than that of %s: correct --data, or "
                       "empty the stray directory so that it refills",
                       peer->text, name);
    const char *roster = roster_of(own->founding, &turn->arena);
    if (hello->join == NULL && hello->group_id == 0 && group_id == 0 &&
        strcmp(hello->roster, roster) != 0)
        return hf_fail(turn->err, HF_DENIED,
                       "%s would found a group of %.128s, but %s one of %.128s: give every member "
                       "the same --members, --replication and --failover",
                       peer->text, hello->roster, name, roster);
    turn->handshake->lane = hello->lane;
    turn->handshake->is_join = hello->join != NULL;
    (void)hf_address_parse(hf_slice_of_text(hello->advertised), &turn->handshake->advertised, NULL);
    return HF_OK;
}

static enum hf_status check_introduction(struct turn *turn, Hf__Welcome *welcome,
                                         struct hf_proof *answer)
{
    const Hf__Introduction *introduction =
        hf_message_unpack(&hf__introduction__descriptor, turn->frame, &turn->arena);
    if (introduction == NULL)
        return hf_fail(turn->err, HF_INVALID, NOT_A_MEMBER);
    struct hf_slice claim = hf_slice_of_field(introduction->hello);
    struct hf_slice secret;
    if (!hf_secrets_check(hf_credentials_secrets(turn->own), hf_slice_of_field(introduction->proof),
                          DIAL_PURPOSE, challenge_of(turn->handshake), claim, &secret))
        return hf_fail(turn->err, HF_DENIED,
                       "wrong secret: give every member the same --secret-file");

    const Hf__Hello *hello = hf_message_unpack(&hf__hello__descriptor, claim, &turn->arena);
    enum hf_status status = check_hello(turn, hello);
    if (status != HF_OK)
        return status;
    turn->handshake->secret_mark = hf_secret_mark(secret);
    *answer = hf_prove(secret, ACCEPT_PURPOSE, hf_slice_of_field(hello->challenge), claim);
    welcome->proof = hf_field_of(hf_proof_view(answer));
    welcome->newest_protocol = HF_PEER_PROTOCOL_NEWEST;
    welcome->release = (char *)HF_RELEASE;
    const struct hf_doorkeeper *keeper = &turn->own->doorkeeper;
    if (keeper->judge == NULL)
        return HF_OK;
    return keeper->judge(keeper->context, &turn->handshake->peer, hello, welcome, turn->err);
}

static enum hf_status on_introduction(struct turn *turn)
{
    struct hf_proof proof;
    Hf__Welcome welcome = HF__WELCOME__INIT;
    enum hf_status status = check_introduction(turn, &welcome, &proof);
    if (status == HF_OK)
        turn->handshake->step = HF_HANDSHAKE_DONE;
    else
        welcome.refusal = turn->err->message;
    hf_frame_put(turn->out, &welcome.base);
    return status;
}

static enum hf_status on_welcome(struct turn *turn)
{
    const Hf__Welcome *welcome =
        hf_message_unpack(&hf__welcome__descriptor, turn->frame, &turn->arena);
    if (welcome == NULL)
        return hf_fail(turn->err, HF_INVALID, NOT_A_MEMBER);
    const struct hf_doorkeeper *keeper = &turn->own->doorkeeper;
    bool is_proved = hf_secret_equal(hf_proof_view(&turn->handshake->expected),
                                     hf_slice_of_field(welcome->proof));
    if (is_proved && keeper->heed != NULL)
        keeper->heed(keeper->context, welcome);
    if (welcome->refusal[0] != '\0')
        return hf_fail(turn->err, HF_DENIED, "%s", welcome->refusal);
    if (!is_proved)
        return hf_fail(turn->err, HF_DENIED,
                       "it could not prove the secret: check what listens at that address");
    if (keeper->approve != NULL &&
        keeper->approve(keeper->context, &turn->handshake->peer, welcome, turn->err) != HF_OK)
        return HF_DENIED;
    turn->handshake->step = HF_HANDSHAKE_DONE;
    return HF_OK;
}

static enum hf_status refuse_oversized(struct turn *turn)
{
    hf_error_set(turn->err, NOT_A_MEMBER);
    if (turn->handshake->step == HF_HANDSHAKE_AWAITS_INTRODUCTION) {
        Hf__Welcome welcome = HF__WELCOME__INIT;
        welcome.refusal = "the frame is too large for a handshake";
        hf_frame_put(turn->out, &welcome.base);
    }
    return HF_TOO_LARGE;
}

enum hf_status hf_handshake_continue(struct hf_handshake *handshake,
                                     const struct hf_credentials *credentials,
                                     struct hf_buffer *input, struct hf_buffer *out,
                                     struct hf_error *err)
{
    struct turn turn = {.handshake = handshake, .own = credentials, .out = out, .err = err};
    enum hf_status status = HF_OK;
    while (status == HF_OK && handshake->step != HF_HANDSHAKE_DONE) {
        struct hf_slice rest = hf_buffer_view(input);
        enum hf_status framing = hf_frame_take(&rest, HF_STRANGER_LIMIT, &turn.frame);
        if (framing == HF_NOT_FOUND)
            break;
        if (framing != HF_OK)
            status = refuse_oversized(&turn);
        else if (handshake->step == HF_HANDSHAKE_AWAITS_CHALLENGE)
            status = on_challenge(&turn);
        else if (handshake->step == HF_HANDSHAKE_AWAITS_INTRODUCTION)
            status = on_introduction(&turn);
        else
            status = on_welcome(&turn);
        hf_buffer_consume(input, hf_buffer_size(input) - rest.size);
    }
    hf_arena_free(&turn.arena);
    return status;
}
