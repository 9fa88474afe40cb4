/* What a secondary tells the primary of its subscriptions, which is the input. It arrives while a
 * message is on its round. */
#include "server/commands/audience.h"
#include "tests/fuzz/target.h"

#define CHANNEL HF_LITERAL("news")

static size_t count_by_round(struct hf_audience *audience)
{
    size_t count = 0;
    hf_audience_begin_round(audience, CHANNEL);
    for (struct hf_subscription *found; hf_audience_step(audience, CHANNEL, &found);)
        count += found != NULL ? found->count : 0;
    return count;
}

static size_t count_by_looking(const struct hf_subscriber *member)
{
    size_t count = 0;
    HF_LIST_FOR_EACH (link, &member->subscriptions) {
        const struct hf_subscription *held =
            HF_CONTAINER_OF(link, struct hf_subscription, in_subscriber);
        HF_ASSERT(held->count > 0 && held->interest->count == held->count);
        if (held->name.kind == HF_BY_PATTERN ? hf_channel_matches(held->name.text, CHANNEL)
                                             : hf_slice_equal(held->name.text, CHANNEL))
            count += held->count;
    }
    return count;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_audience audience;
    hf_audience_init(&audience, true);
    struct hf_subscriber *member = hf_subscriber_create(NULL);
    struct hf_reader reader = {.rest = input};
    struct hf_slice rest = input;
    for (struct hf_tally tally; hf_tally_take(&reader, &tally); rest = reader.rest) {
        HF_ASSERT(hf_audience_hear(&audience, member,
                                   hf_slice_of(rest.data, rest.size - reader.rest.size)));
        const struct hf_interest *interest = hf_audience_find(&audience, tally.name);
        HF_ASSERT((interest != NULL ? interest->count : 0) == tally.count);
        struct hf_subscription *found;
        if (!hf_audience_step(&audience, CHANNEL, &found))
            hf_audience_begin_round(&audience, CHANNEL);
    }
    bool accepted = hf_audience_hear(&audience, member, rest);
    HF_ASSERT(accepted == (rest.size == 0));
    HF_ASSERT(count_by_round(&audience) == count_by_looking(member));
    hf_subscriber_free(&member);
    hf_audience_free(&audience);
    return accepted;
}

/* Each name ends just when the round is about to reach it. */
static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    static const struct {
        enum hf_interest_kind kind;
        uint32_t count;
        const char *name;
    } tallies[] = {
        {HF_BY_CHANNEL, 2, "news"}, {HF_BY_CHANNEL, 0, "news"}, {HF_BY_PATTERN, 1, "n*"},
        {HF_BY_PATTERN, 0, "n*"},   {HF_BY_PATTERN, 3, "*s"},   {HF_BY_CHANNEL, 1, ""},
        {HF_BY_PATTERN, 1, "*s"},   {HF_BY_CHANNEL, 5, "news"},
    };
    struct hf_buffer bytes = {0};
    for (size_t i = 0; i < HF_COUNT_OF(tallies); i++) {
        hf_put_u8(&bytes, (uint8_t)tallies[i].kind);
        hf_put_u32(&bytes, tallies[i].count);
        hf_put_sized(&bytes, hf_slice_of_text(tallies[i].name));
    }
    fuzz_sow(seeds, &bytes);
}

const struct fuzz_target fuzz_tallies = {"tallies", 20000, .sow = sow, .run = run};
