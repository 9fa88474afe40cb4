#include "client/import/intake.h"

#include <stdlib.h>

#include "base/memory.h"
#include "proto/import.h"
#include "proto/topic.h"

enum {
    RECENT_LIMIT = 32768, /* Keys between two waits for every answer. */
    SLOT_COUNT = 2 * RECENT_LIMIT,
};

struct intake {
    struct target *target;
    struct tally *tally;
    struct contents contents;
    bool is_amid_key;
    struct words deadline;
    struct words command;
    uint64_t recent[SLOT_COUNT]; /* The topics of keys whose writes may be under way. */
    size_t recent_count;
};

static void on_sending(void *context)
{
    (void)context;
}

static void on_answer(void *context, const struct ticket *ticket, struct hf_slice key,
                      int64_t answer)
{
    struct tally *tally = ((struct intake *)context)->tally;
    tally->copied += answer == HF_IMPORT_COPIED;
    tally->expired += answer == HF_IMPORT_EXPIRED;
    if (answer == HF_IMPORT_NEWER_HERE)
        tally_skip(tally, SKIP_NEWER_HERE, ticket->id.database, key);
}

struct intake *intake_open(struct hf_client *client, uint64_t patience_ms, struct tally *tally,
                           struct fault *fault)
{
    struct intake *intake = hf_alloc(sizeof(*intake));
    intake->tally = tally;
    intake->target = target_open(client, patience_ms,
                                 (struct target_events){on_sending, on_answer, intake}, fault);
    contents_init(&intake->contents, intake->target);
    return intake;
}

void intake_close(struct intake *intake)
{
    if (intake->is_amid_key)
        contents_abandon(&intake->contents);
    target_settle(intake->target);
    target_check(intake->target, 0);
    target_close(intake->target);
    contents_free(&intake->contents);
    hf_buffer_free(&intake->deadline.bytes);
    hf_buffer_free(&intake->command.bytes);
    free(intake);
}

size_t intake_value_limit(const struct intake *intake)
{
    return target_value_limit(intake->target);
}

/* Writes apply in no order, so a second of one key waits for the first. */
static void await_turn(struct intake *intake, uint64_t topic)
{
    size_t slot = topic % SLOT_COUNT;
    while (intake->recent[slot] != 0 && intake->recent[slot] != topic)
        slot = (slot + 1) % SLOT_COUNT;
    if (intake->recent[slot] == topic || intake->recent_count == RECENT_LIMIT) {
        target_settle(intake->target);
        memset(intake->recent, 0, sizeof(intake->recent));
        intake->recent_count = 0;
        slot = topic % SLOT_COUNT;
    }
    intake->recent[slot] = topic;
    intake->recent_count++;
}

void intake_add(struct intake *intake, const struct piece *piece)
{
    struct contents *contents = &intake->contents;
    if (!intake->is_amid_key)
        contents_begin(contents, piece->database, piece->type);
    for (size_t i = 0; i < piece->part_count; i += piece->type == TYPE_HASH ? 2 : 1) {
        struct hf_slice none = HF_LITERAL("");
        struct hf_slice value = piece->parts[i + (piece->type == TYPE_HASH)];
        contents_add(contents, piece->type == TYPE_STRING ? none : piece->parts[i],
                     piece->type == TYPE_SET ? none : value);
    }
    intake->is_amid_key = piece->has_more;
    if (piece->has_more)
        return;

    await_turn(intake, hf_topic_of(piece->database, piece->key));
    words_clear(&intake->deadline);
    words_add_number(&intake->deadline, piece->deadline_ms);
    words_clear(&intake->command);
    contents_spell(contents, piece->key, &intake->deadline, &intake->command);
    struct ticket ticket = {.id.database = (uint8_t)piece->database};
    target_write(intake->target, &intake->command, ticket);
    if (contents->is_staged)
        target_settle(intake->target);
}
