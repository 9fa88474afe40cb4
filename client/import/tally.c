#include "client/import/tally.h"

enum {
    SHORTEST_ID = 16,
    SHOWN_OF_ID = 4
};

/* Of hexadecimal, base64 in either form or a UUID. */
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

static bool has_raw_bytes(struct hf_slice key)
{
    for (size_t i = 0; i < key.size; i++) {
        if ((unsigned char)key.data[i] < ' ' || (unsigned char)key.data[i] > '~')
            return true;
    }
    return false;
}

/* An id of raw bytes may have any separator in it. */
static struct hf_slice first_run(struct hf_slice key, bool is_raw)
{
    if (is_raw)
        return key;
    size_t size = 1;
    while (may_be_in_id(key.data[0]) && size < key.size && may_be_in_id(key.data[size]))
        size++;
    return hf_slice_of(key.data, size);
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
    bool is_raw = has_raw_bytes(key);
    while (key.size > 0) {
        struct hf_slice run = first_run(key, is_raw);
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
