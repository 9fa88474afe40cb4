/* Unions, intersections and differences of sets. */
#include <stdlib.h>

#include "base/memory.h"
#include "base/parse.h"
#include "base/random.h"
#include "server/commands/elements.h"
#include "server/commands/handlers.h"
#include "server/storage/table.h"

enum operation {
    UNION,
    INTERSECTION,
    DIFFERENCE
};

struct sum {
    struct hf_call *call;
    enum operation operation;
    struct hf_collection *sets;
    size_t set_count;
    uint64_t limit; /* Of members that are wanted. */
    size_t step;
    struct hf_gathering members;

    struct hf_hash_secret secret; /* These two are for a union. */
    struct hf_table seen;
};

static bool is_first_sight(struct sum *sum, struct hf_slice member)
{
    struct hf_stored_key room;
    struct hf_name name = hf_name_of(&sum->secret, hf_stored_key_make(&room, 0, member), member);
    size_t count = sum->seen.count;
    hf_table_add(&sum->seen, &name);
    return sum->seen.count > count;
}

/* Whether every set but the first has the member, for an intersection, or else lacks it. */
static bool passes_others(struct sum *sum, struct hf_slice member)
{
    for (size_t i = 1; i < sum->set_count; i++) {
        if (!hf_elements_go_on(sum->call, sum->step++) ||
            hf_collection_get(&sum->sets[i], member, NULL) != (sum->operation == INTERSECTION))
            return false;
    }
    return true;
}

static bool consider(void *context, struct hf_element member)
{
    struct sum *sum = context;
    if (sum->members.count == sum->limit || !hf_elements_go_on(sum->call, sum->step++))
        return false;
    if ((sum->operation == UNION ? is_first_sight : passes_others)(sum, member.name))
        hf_gathering_add(&sum->members, member);
    return true;
}

static void walk(struct sum *sum, const struct hf_collection *set)
{
    struct hf_tour tour = {
        .stop_at_us = hf_call_stop_at_us(sum->call), .visit = consider, .context = sum};
    hf_collection_walk(set, &tour);
    if (tour.rank != HF_RANK_END && sum->members.count < sum->limit)
        hf_reply_too_many_elements(sum->call);
}

static void unite(struct sum *sum)
{
    hf_random_bytes(&sum->secret, sizeof(sum->secret));
    hf_table_init(&sum->seen, HF_TABLE_BRIEF);
    for (size_t i = 0; i < sum->set_count && hf_elements_go_on(sum->call, i); i++)
        walk(sum, &sum->sets[i]);
    hf_table_free(&sum->seen);
}

static void put_smallest_first(struct sum *sum)
{
    for (size_t i = 1; i < sum->set_count; i++) {
        if (sum->sets[i].count < sum->sets[0].count) {
            struct hf_collection smaller = sum->sets[i];
            sum->sets[i] = sum->sets[0];
            sum->sets[0] = smaller;
        }
    }
}

static bool open_sets(struct sum *sum, size_t first_word)
{
    for (size_t i = 0; i < sum->set_count && hf_call_goes_on(sum->call, first_word + i); i++)
        hf_call_open(sum->call, first_word + i, HF_TYPE_SET, &sum->sets[i]);
    return !hf_call_failed(sum->call);
}

/* The caller frees the members, which mean nothing if the call has failed. */
static struct hf_gathering work_out(struct hf_call *call, enum operation operation,
                                    size_t first_word, size_t set_count, uint64_t limit)
{
    struct sum sum = {
        .call = call,
        .operation = operation,
        .sets = hf_alloc(set_count * sizeof(*sum.sets)),
        .set_count = set_count,
        .limit = limit,
    };
    if (open_sets(&sum, first_word)) {
        if (operation == INTERSECTION)
            put_smallest_first(&sum);
        if (operation == UNION)
            unite(&sum);
        else
            walk(&sum, &sum.sets[0]);
    }
    free(sum.sets);
    return sum.members;
}

static void reply_result(struct hf_call *call, enum operation operation)
{
    struct hf_gathering members = work_out(call, operation, 1, call->words.count - 1, UINT64_MAX);
    hf_reply_set(call->reply, members.count);
    hf_reply_members(call->reply, &members);
    hf_gathering_free(&members);
}

static void store_result(struct hf_call *call, enum operation operation, const char *event)
{
    struct hf_slice key = hf_word(call, 1);
    struct hf_gathering members = work_out(call, operation, 2, call->words.count - 2, UINT64_MAX);
    if (hf_call_failed(call)) {
        hf_gathering_free(&members);
        return;
    }
    if (members.count > 0) {
        hf_store_gathering(call, call->database, key, &(struct hf_item){.type = HF_TYPE_SET},
                           &members);
        hf_notify(call, HF_NOTIFY_SET, event, key);
    } else {
        hf_call_delete(call, key);
    }
    hf_reply_integer(call->reply, (int64_t)members.count);
    hf_gathering_free(&members);
}

void hf_run_sunion(struct hf_call *call)
{
    reply_result(call, UNION);
}

void hf_run_sinter(struct hf_call *call)
{
    reply_result(call, INTERSECTION);
}

void hf_run_sdiff(struct hf_call *call)
{
    reply_result(call, DIFFERENCE);
}

void hf_run_sunionstore(struct hf_call *call)
{
    store_result(call, UNION, "sunionstore");
}

void hf_run_sinterstore(struct hf_call *call)
{
    store_result(call, INTERSECTION, "sinterstore");
}

void hf_run_sdiffstore(struct hf_call *call)
{
    store_result(call, DIFFERENCE, "sdiffstore");
}

static bool read_limit(struct hf_call *call, size_t at, int64_t *limit)
{
    for (; at < call->words.count && !hf_call_failed(call); at += 2) {
        if (!hf_word_is(call, at, "limit") || at + 1 == call->words.count)
            hf_reply_syntax_error(call->reply);
        else if (!hf_parse_i64(hf_word(call, at + 1), limit) || *limit < 0)
            hf_reply_error(call->reply, HF_INVALID, "ERR LIMIT can't be negative");
    }
    return !hf_call_failed(call);
}

/* SINTERCARD count key [key ...] [LIMIT limit] */
void hf_run_sintercard(struct hf_call *call)
{
    int64_t count = 0;
    int64_t limit = 0;
    if (!hf_parse_i64(hf_word(call, 1), &count) || count < 1)
        hf_reply_error(call->reply, HF_INVALID, "ERR numkeys should be greater than 0");
    else if ((uint64_t)count > call->words.count - 2)
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR Number of keys can't be greater than number of args");
    if (hf_call_failed(call) || !read_limit(call, 2 + (size_t)count, &limit))
        return;
    struct hf_gathering members =
        work_out(call, INTERSECTION, 2, (size_t)count, limit == 0 ? UINT64_MAX : (uint64_t)limit);
    hf_reply_integer(call->reply, (int64_t)members.count);
    hf_gathering_free(&members);
}
