#include "client/import/mirror.h"

#include "base/clock.h"
#include "proto/import.h"

/* How far two readings of one deadline may be apart, after the time in transit and drift. */
#define CLOCK_SLACK_MS 250

static void on_sending(void *context)
{
    const struct mirror *mirror = context;
    ledger_commit(mirror->ledger);
}

static void on_answer(void *context, const struct ticket *ticket, struct hf_slice key,
                      int64_t answer)
{
    struct mirror *mirror = context;
    struct tally *tally = mirror->tally;
    struct ledger_entry entry = ticket->entry;
    if (ticket->is_deletion) {
        tally->deleted += answer != 0;
    } else if (answer == HF_IMPORT_DELETED_HERE) {
        entry.standing = STANDING_ENDED;
        tally_skip(tally, SKIP_DELETED_HERE, ticket->id.database, key);
    } else if (answer == HF_IMPORT_NEWER_HERE) {
        tally_skip(tally, SKIP_NEWER_HERE, ticket->id.database, key);
    } else {
        tally->copied += answer == HF_IMPORT_COPIED;
        tally->renewed += answer == HF_IMPORT_RENEWED;
    }
    if (entry.standing == STANDING_UNKNOWN)
        ledger_drop(mirror->ledger, ticket->id);
    else
        ledger_put(mirror->ledger, ticket->id, entry);
}

struct target_events mirror_events(struct mirror *mirror)
{
    return (struct target_events){on_sending, on_answer, mirror};
}

void mirror_free(struct mirror *mirror)
{
    hf_buffer_free(&mirror->deadlines.bytes);
    hf_buffer_free(&mirror->command.bytes);
}

/* Waits for the answer to a write of the key that is under way. */
static struct ledger_entry recall(struct mirror *mirror, const struct source_key *key)
{
    struct ledger_entry entry = ledger_get(mirror->ledger, key->id);
    if (!entry.is_under_way || entry.pass != mirror->pass)
        return entry;
    target_settle(mirror->target);
    return ledger_get(mirror->ledger, key->id);
}

static void note(struct mirror *mirror, const struct source_key *key, struct ledger_entry entry,
                 bool is_under_way)
{
    entry.pass = mirror->pass;
    entry.is_under_way = is_under_way;
    ledger_put(mirror->ledger, key->id, entry);
}

/* An import lists a key once, however often it meets it. */
static void count_skip(struct mirror *mirror, const struct source_key *key,
                       struct ledger_entry known, enum standing standing, enum skip_reason reason)
{
    if (known.standing != standing || known.pass < mirror->first_pass)
        tally_skip(mirror->tally, reason, key->id.database, key->name);
}

static bool are_alike(uint64_t a_ms, uint64_t b_ms)
{
    return hf_max(a_ms, b_ms) - hf_min(a_ms, b_ms) <= CLOCK_SLACK_MS;
}

static void send_contents(struct mirror *mirror, const struct source_key *key,
                          struct contents *contents, struct ledger_entry known,
                          struct ledger_entry now)
{
    struct words *deadlines = &mirror->deadlines;
    words_clear(deadlines);
    words_add_number(deadlines, now.deadline_ms);
    if (known.standing == STANDING_COPIED) {
        words_add(deadlines, HF_LITERAL("AFTER"));
        words_add_number(deadlines, known.deadline_ms);
        if (known.digest == now.digest)
            words_add(deadlines, HF_LITERAL("SAME"));
        else
            known.digest = 0; /* If the import dies now, the group may have either value. */
    } else {
        known = (struct ledger_entry){.standing = STANDING_UNSURE, .deadline_ms = now.deadline_ms};
    }
    words_clear(&mirror->command);
    contents_spell(contents, key->name, deadlines, &mirror->command);
    note(mirror, key, known, true);
    target_write(mirror->target, &mirror->command, (struct ticket){.id = key->id, .entry = now});
    if (contents->is_staged)
        target_settle(mirror->target);
}

void mirror_put(struct mirror *mirror, const struct source_key *key, struct contents *contents,
                uint64_t deadline_ms)
{
    struct ledger_entry known = recall(mirror, key);
    struct ledger_entry now = {.standing = STANDING_COPIED,
                               .pass = mirror->pass,
                               .deadline_ms = deadline_ms,
                               .digest = contents->digest};
    if (known.standing == STANDING_ENDED) {
        count_skip(mirror, key, known, STANDING_ENDED, SKIP_DELETED_HERE);
        known.deadline_ms = deadline_ms;
    } else if (known.standing == STANDING_COPIED && known.digest == now.digest &&
               are_alike(known.deadline_ms, deadline_ms) && !key->was_reported &&
               !known.is_under_way) {
        mirror->tally->unchanged++;
    } else {
        send_contents(mirror, key, contents, known, now);
        return;
    }
    contents_abandon(contents);
    note(mirror, key, known, false);
}

/* The latest deadline that may have passed. */
static uint64_t latest_due_ms(const struct mirror *mirror)
{
    return target_time_ms(mirror->target, hf_clock_us()) + CLOCK_SLACK_MS;
}

uint64_t mirror_count_copies(struct mirror *mirror, unsigned database)
{
    return ledger_count_copies(mirror->ledger, database, latest_due_ms(mirror));
}

/* A key that has gone before its deadline was deleted, and so is its copy. One that has expired is
 * no news: its copy expires by itself, unless an app has renewed it on holdfast. */
static void end_copy(struct mirror *mirror, const struct source_key *key, struct ledger_entry known,
                     enum standing standing)
{
    struct ledger_entry after = {.standing = standing, .pass = mirror->pass};
    bool may_have_copy = known.standing != STANDING_UNKNOWN && known.standing != STANDING_SKIPPED;
    if (may_have_copy && (known.deadline_ms == 0 || known.deadline_ms > latest_due_ms(mirror))) {
        words_clear(&mirror->command);
        words_add(&mirror->command, HF_LITERAL("DEL"));
        words_add(&mirror->command, key->name);
        known.standing = STANDING_UNSURE;
        note(mirror, key, known, true);
        target_write(mirror->target, &mirror->command,
                     (struct ticket){.id = key->id, .is_deletion = true, .entry = after});
    } else if (standing != STANDING_UNKNOWN) {
        note(mirror, key, after, false);
    } else if (known.standing != STANDING_UNKNOWN) {
        ledger_drop(mirror->ledger, key->id);
    }
}

void mirror_remove(struct mirror *mirror, const struct source_key *key)
{
    end_copy(mirror, key, recall(mirror, key), STANDING_UNKNOWN);
}

void mirror_skip(struct mirror *mirror, const struct source_key *key, enum skip_reason reason)
{
    struct ledger_entry known = recall(mirror, key);
    count_skip(mirror, key, known, STANDING_SKIPPED, reason);
    end_copy(mirror, key, known, STANDING_SKIPPED);
}
