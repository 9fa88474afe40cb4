#include "server/scripts/shebang.h"

#include <ctype.h>

#define QUOTE(word) (int)hf_min((word).size, 128), (word).data

/* Only the first means anything here. */
static const char *const flags[] = {"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                    "allow-cross-slot-keys"};

static struct hf_slice take_word(struct hf_slice *line)
{
    *line = hf_slice_trim(*line);
    struct hf_slice word = hf_slice_of(line->data, 0);
    while (word.size < line->size && !isspace((unsigned char)line->data[word.size]))
        word.size++;
    *line = hf_slice_skip(*line, word.size);
    return word;
}

static enum hf_status read_flag(struct hf_slice flag, enum hf_script_intent *intent,
                                struct hf_error *err)
{
    for (size_t i = 0; i < HF_COUNT_OF(flags); i++) {
        if (!hf_slice_equal(flag, hf_slice_of_text(flags[i])))
            continue;
        if (i == 0)
            *intent = HF_INTENT_READ;
        return HF_OK;
    }
    return hf_fail(err, HF_INVALID, "Unexpected flag in script shebang: %.*s", QUOTE(flag));
}

static enum hf_status read_option(struct hf_slice option, enum hf_script_intent *intent,
                                  struct hf_error *err)
{
    if (!hf_slice_starts_with(option, HF_LITERAL("flags=")))
        return hf_fail(err, HF_INVALID, "Unknown lua shebang option: %.*s", QUOTE(option));
    struct hf_slice list = hf_slice_skip(option, strlen("flags="));
    if (list.size == 0)
        return HF_OK;
    for (const char *comma; (comma = memchr(list.data, ',', list.size)) != NULL;) {
        struct hf_slice flag = hf_slice_of(list.data, comma - list.data);
        if (read_flag(flag, intent, err) != HF_OK)
            return HF_INVALID;
        list = hf_slice_skip(list, flag.size + 1);
    }
    return read_flag(list, intent, err);
}

enum hf_status hf_shebang_take(struct hf_slice *source, enum hf_script_intent *intent,
                               struct hf_error *err)
{
    *intent = HF_INTENT_UNSTATED;
    if (!hf_slice_starts_with(*source, HF_LITERAL("#!")))
        return HF_OK;
    const char *end = memchr(source->data, '\n', source->size);
    if (end == NULL)
        return hf_fail(err, HF_INVALID, "Invalid script shebang");
    struct hf_slice line = hf_slice_of(source->data, end - source->data);
    *source = hf_slice_skip(*source, line.size);

    struct hf_slice engine = take_word(&line);
    if (!hf_slice_equal(engine, HF_LITERAL("#!lua")))
        return hf_fail(err, HF_INVALID, "Unexpected engine in script shebang: %.*s", QUOTE(engine));
    *intent = HF_INTENT_WRITE;
    for (struct hf_slice option; (option = take_word(&line)).size > 0;) {
        if (read_option(option, intent, err) != HF_OK)
            return HF_INVALID;
    }
    return HF_OK;
}
