#include "client/import/contents.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/random.h"

#define PIECE_BYTES (512 * HF_KIB)
#define PIECE_WORDS 2048
#define STAGING_LIFE_MS "600000" /* From each piece. */

void contents_init(struct contents *contents, struct target *target)
{
    *contents = (struct contents){.target = target};
    snprintf(contents->staging_key, sizeof(contents->staging_key), "holdfast:import:%016" PRIx64,
             hf_random_id());
}

void contents_free(struct contents *contents)
{
    hf_buffer_free(&contents->words.bytes);
}

void contents_begin(struct contents *contents, unsigned database, enum value_type type)
{
    words_clear(&contents->words);
    contents->database = database;
    contents->type = type;
    contents->count = 0;
    contents->digest = 0;
    contents->is_staged = false;
}

/* Begins a step on the staging key, of which `more` words are to follow. */
static void begin_step(const struct contents *contents, struct words *steps, const char *command,
                       size_t more)
{
    words_add_number(steps, 2 + more);
    words_add(steps, hf_text(command));
    words_add(steps, hf_text(contents->staging_key));
}

static void run_steps(const struct contents *contents, struct words *steps)
{
    target_run(contents->target, contents->database, steps);
    hf_buffer_free(&steps->bytes);
}

static void stage(struct contents *contents)
{
    struct words steps = {0};
    if (contents->is_staged) { /* Otherwise the rest would pass for the whole. */
        begin_step(contents, &steps, "HF.CHECK", 1);
        words_add(&steps, HF_LITERAL("XX"));
    } else {
        begin_step(contents, &steps, "DEL", 0);
    }
    begin_step(contents, &steps, contents->type == TYPE_HASH ? "HSET" : "SADD",
               contents->words.count);
    words_append(&steps, &contents->words);
    begin_step(contents, &steps, "PEXPIRE", 1);
    words_add(&steps, HF_LITERAL(STAGING_LIFE_MS));
    run_steps(contents, &steps);
    words_clear(&contents->words);
    contents->is_staged = true;
}

void contents_add(struct contents *contents, struct hf_slice name, struct hf_slice value)
{
    struct words *words = &contents->words;
    if (words->count >= PIECE_WORDS || hf_buffer_size(&words->bytes) >= PIECE_BYTES)
        stage(contents);
    if (contents->type != TYPE_STRING)
        words_add(words, name);
    if (contents->type != TYPE_SET)
        words_add(words, value);
    contents->count++;
    contents->digest += XXH3_64bits_withSeed(
        value.data, value.size, XXH3_64bits_withSeed(name.data, name.size, contents->type));
}

void contents_spell(struct contents *contents, struct hf_slice key, const struct words *deadlines,
                    struct words *command)
{
    static const char *const type_names[] = {
        [TYPE_STRING] = "STRING", [TYPE_HASH] = "HASH", [TYPE_SET] = "SET"};
    words_add(command, hf_text(contents->is_staged ? "HF.IMPORTFROM" : "HF.IMPORT"));
    words_add(command, key);
    if (contents->is_staged) {
        stage(contents);
        words_add(command, hf_text(contents->staging_key));
        words_append(command, deadlines);
    } else {
        words_append(command, deadlines);
        words_add(command, hf_text(type_names[contents->type]));
        words_append(command, &contents->words);
    }
}

void contents_abandon(struct contents *contents)
{
    if (!contents->is_staged)
        return;
    struct words steps = {0};
    begin_step(contents, &steps, "DEL", 0);
    run_steps(contents, &steps);
    contents->is_staged = false;
}
