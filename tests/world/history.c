#include "history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "watch.h"

/* How long a list was known to be, when an operation on it was done. */
struct mark {
    uint64_t at_us;
    const struct operation *in_sync_mode; /* The one that has seen most; for ever. */
    const struct operation *in_reign;     /* The same, for as long as its primary stays. */
};

struct history {
    struct world *world;
    struct hf_buffer operations; /* Of pointers, by number. */
    struct hf_buffer marks[LIST_COUNT];
    const struct operation *newest_grant;
    struct hf_arena arena;
};

struct history *history_create(struct world *world)
{
    struct history *history = hf_alloc(sizeof(*history));
    history->world = world;
    return history;
}

static size_t operation_count(const struct history *history)
{
    return hf_buffer_size(&history->operations) / sizeof(struct operation *);
}

static const struct operation *operation_at(const struct history *history, size_t number)
{
    HF_ASSERT(history->operations.memory != NULL);
    return ((struct operation **)(void *)history->operations.memory)[number];
}

bool history_is_full(const struct history *history)
{
    return operation_count(history) > OPERATION_LIMIT / 2;
}

static size_t mark_count(const struct history *history, size_t list)
{
    return hf_buffer_size(&history->marks[list]) / sizeof(struct mark);
}

/* The newest of the first `marks` that was made by `by_us`. */
static struct mark find_mark(const struct history *history, size_t list, size_t marks,
                             uint64_t by_us)
{
    const struct mark *all = (const void *)history->marks[list].memory;
    while (marks > 0 && all[marks - 1].at_us > by_us)
        marks--;
    return marks > 0 ? all[marks - 1] : (struct mark){0};
}

/* By the fastest clock, or the slowest, a time may differ from the true one by a twentieth. */
static uint64_t with_drift(uint64_t duration_us)
{
    return duration_us + duration_us / 20;
}

static struct mark mark_before(const struct history *history, const struct operation *operation)
{
    uint64_t age_us = hf_min(with_drift(operation->max_age_ms * MS), operation->start_us);
    return find_mark(history, operation->list, operation->marks_before,
                     operation->start_us - age_us);
}

struct operation *history_begin(struct history *history, const struct operation *wanted)
{
    struct operation *operation = hf_arena_alloc(&history->arena, sizeof(*operation));
    *operation = *wanted;
    operation->number = (unsigned)operation_count(history);
    HF_ASSERT(operation->number < OPERATION_LIMIT);
    operation->start_us = os.now_us;
    operation->terms = history->world->terms;
    operation->marks_before = mark_count(history, operation->list);
    operation->token_before = history->newest_grant != NULL ? history->newest_grant->token : 0;
    if (operation->kind == OPERATION_UNLOCK)
        operation->grant->released = true;
    hf_buffer_append(&history->operations, hf_slice_of(&operation, sizeof(struct operation *)));
    return operation;
}

static size_t length_of(const struct operation *operation)
{
    return operation != NULL ? operation->seen.size / ITEM_SIZE : 0;
}

static uint64_t item_at(struct hf_slice list, size_t place)
{
    return strtoull(list.data + place * ITEM_SIZE, NULL, 10);
}

/* Whether it began in the history that every member is in now. */
static bool is_in_this_history(const struct history *history, const struct operation *operation)
{
    uint64_t turn = history->world->terms.fork_turn;
    return operation->terms.fork_turn == turn && turn % 2 == 0;
}

/* `length` is that of the list as the operation found it. */
static void check_follows(const struct history *history, const struct operation *operation,
                          size_t length, const struct operation *earlier, const char *relation)
{
    if (length < length_of(earlier) && is_in_this_history(history, earlier))
        os_fail("request %u found %zu items in %s, though request %u, %s, had seen %zu",
                operation->number, length, list_key(operation->list), earlier->number, relation,
                length_of(earlier));
}

static void check_order(const struct history *history, const struct operation *operation)
{
    uint64_t reign = history->world->terms.reign;
    size_t length = length_of(operation) - (operation->kind == OPERATION_APPEND);
    struct mark mark = mark_before(history, operation);
    check_follows(history, operation, length, mark.in_sync_mode, "answered before it began");
    if (mark.in_reign != NULL && mark.in_reign->terms.reign == reign)
        check_follows(history, operation, length, mark.in_reign, "answered before it began");

    const struct operation *before = operation->predecessor;
    if (before != NULL && operation->max_age_ms == 0 &&
        (before->in_sync_mode || before->terms.reign == reign))
        check_follows(history, operation, length, before, "ahead of it on its connection");
}

static void add_mark(struct history *history, const struct operation *operation)
{
    size_t list = operation->list;
    struct mark mark = find_mark(history, list, mark_count(history, list), NEVER);
    mark.at_us = os.now_us;
    if (mark.in_sync_mode != NULL && !is_in_this_history(history, mark.in_sync_mode))
        mark.in_sync_mode = NULL;
    if (operation->in_sync_mode && length_of(operation) > length_of(mark.in_sync_mode))
        mark.in_sync_mode = operation;
    if (operation->in_one_reign &&
        (mark.in_reign == NULL || mark.in_reign->terms.reign != operation->terms.reign ||
         length_of(operation) > length_of(mark.in_reign)))
        mark.in_reign = operation;
    hf_buffer_append(&history->marks[list], hf_slice_of(&mark, sizeof(mark)));
}

static bool parse_version(struct hf_slice text, struct hf_position *version)
{
    const char *dot = text.size == 0 ? NULL : memchr(text.data, '.', text.size);
    return dot != NULL && hf_parse_u64(hf_slice_of(text.data, dot - text.data), &version->epoch) &&
           hf_parse_u64(hf_slice_skip(text, dot + 1 - text.data), &version->index);
}

static void check_copies(struct world *world, const struct operation *write)
{
    if (write->in_sync_mode &&
        watch_copies_of(world, write->version.index) < world->plan.min_copies)
        os_fail("write %u was acknowledged on fewer disks than --min-copies", write->number);
}

static void take_list(struct history *history, struct operation *operation,
                      const struct reply *reply)
{
    struct hf_slice seen = operation->seen = hf_arena_copy(&history->arena, reply->strings[0]);
    if (seen.size > 0 && (seen.size % ITEM_SIZE != 0 || seen.data[seen.size - 1] != ',' ||
                          !parse_version(reply->strings[1], &operation->version)))
        os_fail("request %u got a reply that is no list", operation->number);
    if (operation->kind == OPERATION_READ)
        count(operation->max_age_ms > 0 ? TALLY_STALE_READS : TALLY_READS);
    else if (seen.size == 0 || item_at(seen, length_of(operation) - 1) != operation->number)
        os_fail("write %u got another request's reply", operation->number);
    else
        count(operation->in_sync_mode ? TALLY_SYNC_WRITES : TALLY_ASYNC_WRITES);
    struct epoch *epoch = epoch_numbered(history->world, operation->version.epoch);
    if (operation->kind == OPERATION_APPEND) {
        epoch->last_write_us = hf_max(epoch->last_write_us, operation->start_us);
        check_copies(history->world, operation);
    }
    check_order(history, operation);
    add_mark(history, operation);
}

static void take_grant(struct history *history, struct operation *grant, uint64_t token)
{
    const struct operation *holder = history->newest_grant;
    grant->token = token;
    count(TALLY_LOCKS);
    if (token <= grant->token_before && is_in_this_history(history, grant))
        os_fail("request %u got token %" PRIu64 ", though %" PRIu64 " was issued before it began",
                grant->number, token, grant->token_before);
    if (holder != NULL && holder->token > token)
        return;
    history->newest_grant = grant;
    /* Group time that is behind steps forward, and that shortens a lease. */
    uint64_t step_us = history->world->most_time_lag_ms * MS;
    if (holder != NULL && holder->in_sync_mode && !holder->released &&
        is_in_this_history(history, holder) && !history->world->clocks_disturbed &&
        os.now_us - holder->start_us + step_us < (LOCK_LEASE_MS - 2) * MS)
        os_fail("request %u got the lock while request %u held it", grant->number, holder->number);
}

void history_end(struct history *history, struct operation *operation, enum outcome outcome,
                 const struct reply *reply)
{
    struct terms now = history->world->terms;
    operation->outcome = outcome;
    operation->end_us = os.now_us;
    operation->in_one_reign = operation->terms.reign == now.reign;
    operation->in_sync_mode =
        operation->terms.async_turn == now.async_turn && now.async_turn % 2 == 0;
    if (outcome != OUTCOME_DONE) {
        if (operation->kind == OPERATION_APPEND)
            count(outcome == OUTCOME_UNKNOWN ? TALLY_UNKNOWN : TALLY_UNAVAILABLE);
    } else if (operation->kind == OPERATION_LOCK) {
        take_grant(history, operation, reply->integer);
    } else if (operation->kind != OPERATION_UNLOCK) {
        take_list(history, operation, reply);
    }
}

static void judge_final_list(const struct history *history, size_t list, struct hf_slice items)
{
    bool *applied = hf_alloc(operation_count(history));
    for (size_t place = 0; place < items.size / ITEM_SIZE; place++) {
        uint64_t number = item_at(items, place);
        const struct operation *write =
            number < operation_count(history) ? operation_at(history, number) : NULL;
        if (write == NULL || write->kind != OPERATION_APPEND || write->list != list)
            os_fail("%s ends up with item %" PRIu64 ", which nobody wrote", list_key(list), number);
        if (applied[number])
            os_fail("write %u was applied twice", write->number);
        if (write->outcome == OUTCOME_NOT_APPLIED)
            os_fail("write %u was applied, though its client was told otherwise", write->number);
        applied[number] = true;
        check_follows(history, write, place, mark_before(history, write).in_sync_mode,
                      "answered before it began");
    }
    free(applied);
}

static void judge_loss(struct world *world, const struct operation *operation)
{
    if (operation->version.epoch < world->fork_epoch) {
        os.totals.of[TALLY_FORCED_WRITES_LOST] += operation->kind == OPERATION_APPEND;
        return;
    }
    const char *what =
        operation->kind == OPERATION_APPEND ? "acknowledged write" : "what was read by";
    const struct epoch *epoch = epoch_numbered(world, operation->version.epoch);
    if (operation->in_sync_mode)
        os_fail("%s %u is lost, in sync mode", what, operation->number);
    if (operation->version.epoch == world->newest_epoch)
        os_fail("%s %u is lost, with no failover", what, operation->number);
    if (operation->end_us < epoch->safe_before_us)
        os_fail("%s %u is lost, despite a %s", what, operation->number,
                epoch->handed_over ? "switchover" : "change to sync");
    if (epoch->last_write_us > operation->end_us + with_drift(world->plan.max_lag_ms * MS))
        os_fail("%s %u is lost, and %" PRIu64 " ms of writes after it, which is beyond --max-lag",
                what, operation->number, (epoch->last_write_us - operation->end_us) / MS);
    if (operation->kind == OPERATION_APPEND)
        count(TALLY_ASYNC_WRITES_LOST);
}

static void judge_replies(const struct history *history, const struct contents *final)
{
    for (size_t number = 0; number < operation_count(history); number++) {
        const struct operation *operation = operation_at(history, number);
        HF_ASSERT(operation->outcome != OUTCOME_PENDING);
        if (!hf_slice_starts_with(final->lists[operation->list], operation->seen))
            judge_loss(history->world, operation);
    }
}

/* A version or a token, as one number, and who got it. */
struct issue {
    uint64_t value;
    const struct operation *to;
};

static int compare_issues(const void *a, const void *b)
{
    const struct issue *first = a;
    const struct issue *second = b;
    return (first->value > second->value) - (first->value < second->value);
}

static void judge_issues(const struct history *history, bool tokens)
{
    struct issue *issues = hf_alloc(operation_count(history) * sizeof(*issues));
    size_t issue_count = 0;
    for (size_t number = 0; number < operation_count(history); number++) {
        const struct operation *operation = operation_at(history, number);
        uint64_t value =
            tokens ? operation->token : operation->version.epoch << 32 | operation->version.index;
        if (value != 0)
            issues[issue_count++] = (struct issue){value, operation};
    }
    qsort(issues, issue_count, sizeof(*issues), compare_issues);
    for (size_t i = 1; i < issue_count; i++) {
        const struct operation *first = issues[i - 1].to;
        const struct operation *second = issues[i].to;
        if (issues[i].value == issues[i - 1].value &&
            (tokens || !hf_slice_equal(first->seen, second->seen)))
            os_fail("requests %u and %u got the same %s", first->number, second->number,
                    tokens ? "token" : "version for different values");
    }
    free(issues);
}

void history_judge(const struct history *history, const struct contents *final)
{
    for (size_t list = 0; list < LIST_COUNT; list++) {
        struct hf_slice items = final->lists[list];
        TRACE("checks", "%s ends as %.*s", list_key(list), (int)items.size,
              items.size > 0 ? items.data : "");
        judge_final_list(history, list, items);
    }
    judge_replies(history, final);
    judge_issues(history, false);
    judge_issues(history, true);
}
