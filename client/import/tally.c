#include "client/import/tally.h"

enum {
    SHORTEST_ID = 16,
    SHOWN_OF_ID = 4
};

/* Of hexadecimal, base64 in either form, a UUID or raw bytes. */
static bool may_be_in_id(char c)
{
    static const char separators[] = " :.,;|{}[]()<>#@";
    return memchr(separators, c, sizeof(separators) - 1) == NULL;
}

/* People's long names are lower-case words, and a random id is almost never that. */
static bool looks_random(struct hf_slice run)
{
    for (size_t i = 0; run.size >= SHORTEST_ID && i < run.size; i++) {
        char c = run.data[i];
        if ((c < 'a' || c > 'z') && c != '_' && c != '-' && c != '/')
            return true;
    }
    return false;
}

static void show(struct example *example, struct hf_slice text)
{
    size_t size = hf_min(text.size, sizeof(example->bytes) - example->size);
    memcpy(example->bytes + example->size, text.data, size);
    example->size += size;
}

static struct example example_of(unsigned database, struct hf_slice key)
{
    struct example example = {.database = database};
    while (key.size > 0) {
        struct hf_slice run = hf_slice_of(key.data, 1);
        while (may_be_in_id(key.data[0]) && run.size < key.size && may_be_in_id(key.data[run.size]))
            run.size++;
        key = hf_slice_skip(key, run.size);
        bool hides = looks_random(run);
        show(&example, hf_slice_of(run.data, hides ? SHOWN_OF_ID : run.size));
        show(&example, hides ? HF_LITERAL("***") : HF_LITERAL(""));
    }
    if (example.size > EXAMPLE_SIZE) {
        example.size = EXAMPLE_SIZE;
        show(&example, HF_LITERAL("..."));
    }
    return example;
}

void tally_skip(struct tally *tally, enum skip_reason reason, unsigned database,
                struct hf_slice key)
{
    struct skipped *skipped = &tally->skipped[reason];
    skipped->count++;
    if (skipped->example_count < EXAMPLE_LIMIT)
        skipped->examples[skipped->example_count++] = example_of(database, key);
}

uint64_t tally_skipped(const struct tally *tally)
{
    uint64_t count = 0;
    for (size_t i = 0; i < SKIP_REASON_COUNT; i++)
        count += tally->skipped[i].count;
    return count;
}
