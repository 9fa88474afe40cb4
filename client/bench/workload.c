#include "client/bench/workload.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "base/random.h"

enum {
    USUAL_KEY_SIZE = 36,
    HEX_DIGITS = 16,          /* Of one draw. */
    NOISE_STARTS = 64 * 1024, /* Places where a value may be cut. */
    SESSIONS_FOR_A_USER = 10,
    VIEWS_FOR_A_WRITE = 10
};

/* A request that is being written. */
struct draft {
    struct hf_workload *workload;
    struct hf_load_channel *channel;
    struct hf_load_request *request;
    bool is_native;
    struct hf_digest digest;
};

static struct hf_load_number number_of(uint64_t value)
{
    struct hf_load_number number;
    number.size = (size_t)snprintf(number.digits, sizeof(number.digits), "%" PRIu64, value);
    return number;
}

static struct hf_slice word_of(const struct hf_load_number *number)
{
    return hf_slice_of(number->digits, number->size);
}

enum hf_status hf_workload_begin(struct hf_workload *workload, const struct hf_load_plan *plan,
                                 struct hf_error *err)
{
    workload->plan = plan;
    workload->prng = plan->seed;
    workload->prefix_size = strlen(plan->prefix);
    HF_ASSERT(workload->prefix_size <= HF_LOAD_PREFIX_LIMIT);
    size_t draws = hf_max(1, (USUAL_KEY_SIZE - workload->prefix_size) / HEX_DIGITS);
    workload->key_size = workload->prefix_size + draws * HEX_DIGITS;
    workload->ttl_s = number_of(plan->ttl_s);
    workload->ttl_ms = number_of(plan->ttl_s * 1000);

    size_t largest = plan->value_size == 0 ? HF_LOAD_MIXED_MOST : plan->value_size;
    workload->value = hf_alloc(largest);
    workload->noise = hf_alloc(NOISE_STARTS + largest + sizeof(uint64_t));
    for (size_t at = 0; at < NOISE_STARTS + largest; at += sizeof(uint64_t))
        hf_store_u64(workload->noise + at, hf_prng_next(&workload->prng));

    if (plan->mode == HF_LOAD_VIEW && plan->ids_path != NULL)
        return hf_load_ids_read(&workload->ids, plan->ids_path, plan->keys, err);
    if (plan->mode == HF_LOAD_CREATE)
        hf_load_ids_make_room(&workload->ids, plan->keys);
    return HF_OK;
}

enum hf_status hf_workload_end(const struct hf_workload *workload, struct hf_error *err)
{
    if (workload->plan->mode != HF_LOAD_CREATE)
        return HF_OK;
    return hf_load_ids_write(&workload->ids, workload->plan->ids_path, err);
}

void hf_workload_free(struct hf_workload *workload)
{
    hf_load_ids_free(&workload->ids);
    free(workload->noise);
    free(workload->value);
}

/* ---- Words ---- */

/* Eight hexadecimal digits at once, the lowest first. One by one, they were a quarter of a read. */
static uint64_t digits_of(uint32_t bits)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t spread = (bits | (uint64_t)bits << 16) & UINT64_C(0x0000ffff0000ffff);
    spread = (spread | spread << 8) & UINT64_C(0x00ff00ff00ff00ff);
    spread = (spread | spread << 4) & 15 * each;
    uint64_t is_letter = (spread + 6 * each) >> 4 & each;
    return spread + '0' * each + is_letter * ('a' - '0' - 10);
}

/* The generator's first output is a bijection of its seed, so no two numbers are spelt alike.
 * `count` is a multiple of HEX_DIGITS. */
static void spell(uint64_t number, char *digits, size_t count)
{
    for (size_t at = 0; at < count; at += HEX_DIGITS) {
        uint64_t bits = hf_prng_next(&number);
        hf_store_u64(digits + at, digits_of((uint32_t)bits));
        hf_store_u64(digits + at + HEX_DIGITS / 2, digits_of((uint32_t)(bits >> 32)));
    }
}

static struct hf_slice key(const struct draft *draft)
{
    return hf_slice_of(draft->request->key, draft->workload->key_size);
}

static char *id_of(const struct draft *draft)
{
    return hf_load_id(&draft->workload->ids, draft->request->number);
}

static struct hf_slice session(struct draft *draft)
{
    struct hf_slice id = hf_slice_of(id_of(draft), HF_SESSION_ID_LENGTH);
    return draft->is_native && !draft->workload->plan->plain
               ? hf_session_id_digest(id, &draft->digest)
               : id;
}

static size_t draw_size(struct hf_workload *workload)
{
    if (workload->plan->value_size != 0)
        return workload->plan->value_size;
    size_t least = (size_t)HF_LOAD_MIXED_LEAST
                   << hf_prng_between(&workload->prng, 0, HF_LOAD_MIXED_DOUBLINGS - 1);
    return hf_prng_between(&workload->prng, least, 2 * least - 1);
}

static struct hf_slice new_value(const struct draft *draft)
{
    struct hf_workload *workload = draft->workload;
    size_t size = draw_size(workload);
    memcpy(workload->value, workload->noise + hf_prng_next(&workload->prng) % NOISE_STARTS, size);
    memcpy(workload->value, draft->request->key, hf_min(size, workload->key_size));
    workload->value_bytes += size;
    return hf_slice_of(workload->value, size);
}

/* ---- Commands ---- */

static void put(struct draft *draft, enum hf_load_answer answer, struct hf_load_command command)
{
    struct hf_load_request *request = draft->request;
    HF_ASSERT(request->command_count < HF_LOAD_COMMAND_LIMIT);
    request->answers[request->command_count++] = answer;
    draft->workload->plan->protocol->put(draft->channel, &command);
}

#define WORD HF_LITERAL
#define COMMAND(is_write, ...)                                                                     \
    ((struct hf_load_command){(const struct hf_slice[]){__VA_ARGS__},                              \
                              sizeof((struct hf_slice[]){__VA_ARGS__}) / sizeof(struct hf_slice),  \
                              is_write})
#define READ(...) COMMAND(false, __VA_ARGS__)
#define WRITE(...) COMMAND(true, __VA_ARGS__)

static void put_set(struct draft *draft, struct hf_slice name)
{
    const struct hf_workload *workload = draft->workload;
    struct hf_slice value = new_value(draft);
    if (draft->is_native)
        put(draft, HF_ANSWER_VERSION,
            WRITE(WORD("HF.SET"), name, value, WORD("PX"), word_of(&workload->ttl_ms)));
    else
        put(draft, HF_ANSWER_OK,
            WRITE(WORD("SET"), name, value, WORD("EX"), word_of(&workload->ttl_s)));
}

static void put_get(struct draft *draft, struct hf_slice name)
{
    put(draft, HF_ANSWER_VALUE, READ(draft->is_native ? WORD("HF.GET") : WORD("GET"), name));
}

static void put_words(struct draft *draft)
{
    const struct hf_load_plan *plan = draft->workload->plan;
    struct hf_slice words[HF_LOAD_WORD_LIMIT];
    for (size_t at = 0; at < plan->word_count; at++) {
        words[at] = plan->words[at];
        if (hf_slice_equal(words[at], WORD("{key}")))
            words[at] = key(draft);
        else if (hf_slice_equal(words[at], WORD("{value}")))
            words[at] = new_value(draft);
    }
    put(draft, HF_ANSWER_ANY, (struct hf_load_command){words, plan->word_count, .writes = true});
}

static void put_fill(struct draft *draft)
{
    if (draft->workload->plan->hashes)
        put(draft, HF_ANSWER_COUNT,
            WRITE(WORD("HSET"), key(draft), WORD("user"), WORD("alice"), WORD("created"),
                  WORD("1767225600000"), WORD("idle"), WORD("1800"), WORD("data"),
                  new_value(draft)));
    else
        put_set(draft, key(draft));
}

static void put_write(struct draft *draft)
{
    const struct hf_load_plan *plan = draft->workload->plan;
    if (plan->script != NULL)
        put(draft, HF_ANSWER_OK,
            WRITE(WORD("EVALSHA"), hf_slice_of_text(plan->script), WORD("1"), key(draft),
                  new_value(draft)));
    else if (plan->hashes)
        put(draft, HF_ANSWER_NO_NEW_FIELD,
            WRITE(WORD("HSET"), key(draft), WORD("data"), new_value(draft)));
    else
        put_set(draft, key(draft));
}

/* A user's sessions are far apart in the order of creation, as they would be in life. */
static void put_create(struct draft *draft)
{
    uint64_t users = hf_max(1, draft->workload->plan->keys / SESSIONS_FOR_A_USER);
    char user[sizeof("user:18446744073709551615")];
    snprintf(user, sizeof(user), "user:%09" PRIu64, draft->request->number % users);
    if (draft->is_native) {
        char id[HF_SESSION_ID_LENGTH + 1];
        hf_session_id_draw(id);
        memcpy(id_of(draft), id, HF_SESSION_ID_LENGTH);
    }
    struct hf_load_command command =
        WRITE(WORD("SESSION.CREATE"), WORD("USER"), hf_slice_of_text(user), WORD("IDLE"),
              WORD("1800000"), WORD("FIELDS"), WORD("data"), new_value(draft), session(draft));
    command.word_count -= !draft->is_native; /* The member draws the id for a Redis client. */
    put(draft, draft->is_native ? HF_ANSWER_OK : HF_ANSWER_ID, command);
}

static void put_view(struct draft *draft, bool writes)
{
    struct hf_slice id = session(draft);
    put(draft, HF_ANSWER_VALUE,
        draft->is_native ? READ(WORD("SESSION.GET"), id, WORD("FULL"))
                         : READ(WORD("SESSION.GET"), id));
    if (writes && draft->is_native)
        put(draft, HF_ANSWER_VERSION,
            WRITE(WORD("SESSION.UPDATE"), id, WORD("SET"), WORD("data"), new_value(draft)));
    else if (writes)
        put(draft, HF_ANSWER_VERSION,
            WRITE(WORD("SESSION.SET"), id, WORD("data"), new_value(draft)));
}

static void put_plain_create(struct draft *draft)
{
    spell(draft->request->number, id_of(draft), HF_SESSION_ID_LENGTH);
    put_set(draft, session(draft));
}

static void put_plain_view(struct draft *draft, bool writes)
{
    const struct hf_workload *workload = draft->workload;
    struct hf_slice name = workload->plan->ids_path == NULL ? key(draft) : session(draft);
    put_get(draft, name);
    /* A renewal may be repeated, so it needs no tag, as that of SESSION.GET has none. */
    put(draft, HF_ANSWER_COUNT, READ(WORD("EXPIRE"), name, word_of(&workload->ttl_s)));
    if (writes)
        put_set(draft, name);
}

void hf_workload_put_next(struct hf_workload *workload, struct hf_load_channel *channel,
                          struct hf_load_request *request)
{
    const struct hf_load_plan *plan = workload->plan;
    request->command_count = 0;
    request->number = hf_load_takes_each_once(plan)
                          ? workload->requests
                          : hf_prng_between(&workload->prng, 0, plan->keys - 1);
    spell(request->number, mempcpy(request->key, plan->prefix, workload->prefix_size),
          workload->key_size - workload->prefix_size);

    struct draft draft = {.workload = workload,
                          .channel = channel,
                          .request = request,
                          .is_native = plan->protocol->is_native};
    bool writes = ++workload->requests % VIEWS_FOR_A_WRITE == 0;
    switch (plan->mode) {
    case HF_LOAD_FILL: (plan->word_count > 0 ? put_words : put_fill)(&draft); break;
    case HF_LOAD_WRITE: (plan->word_count > 0 ? put_words : put_write)(&draft); break;
    case HF_LOAD_READ:
    case HF_LOAD_DIGEST: put_get(&draft, key(&draft)); break;
    case HF_LOAD_REMOVE: put(&draft, HF_ANSWER_ANY_COUNT, WRITE(WORD("DEL"), key(&draft))); break;
    case HF_LOAD_CREATE: (plan->plain ? put_plain_create : put_create)(&draft); break;
    case HF_LOAD_VIEW: (plan->plain ? put_plain_view : put_view)(&draft, writes); break;
    }
}

void hf_workload_put_wait(struct hf_workload *workload, struct hf_load_channel *channel,
                          struct hf_load_request *request)
{
    struct draft draft = {.workload = workload, .channel = channel, .request = request};
    request->command_count = 0;
    put(&draft, HF_ANSWER_COUNT, READ(WORD("WAIT"), WORD("1"), WORD("0")));
}

/* ---- Replies ---- */

static bool accept_value(struct hf_workload *workload, const struct hf_load_request *request,
                         struct hf_slice value)
{
    size_t size = workload->plan->value_size;
    bool fits = size != 0 ? value.size == size
                          : value.size >= HF_LOAD_MIXED_LEAST && value.size <= HF_LOAD_MIXED_MOST;
    if (!fits || memcmp(value.data, request->key, hf_min(value.size, workload->key_size)) != 0)
        return false;
    workload->value_bytes += value.size;
    return true;
}

static bool keep_id(struct hf_workload *workload, uint64_t number, struct hf_slice id)
{
    if (id.size != HF_SESSION_ID_LENGTH)
        return false;
    memcpy(hf_load_id(&workload->ids, number), id.data, HF_SESSION_ID_LENGTH);
    return true;
}

bool hf_workload_accept(struct hf_workload *workload, const struct hf_load_request *request,
                        size_t command, const struct hf_load_reply *reply)
{
    bool is_integer = reply->kind == HF_LOAD_REPLY_INTEGER;
    bool is_text = reply->kind == HF_LOAD_REPLY_TEXT && reply->text.size > 0;
    switch (request->answers[command]) {
    case HF_ANSWER_ANY: return is_text || (is_integer && reply->integer != 0);
    case HF_ANSWER_OK: return is_text && hf_slice_equal(reply->text, HF_LITERAL("OK"));
    case HF_ANSWER_COUNT: return is_integer && reply->integer > 0;
    case HF_ANSWER_ANY_COUNT: return is_integer;
    case HF_ANSWER_NO_NEW_FIELD: return is_integer && reply->integer == 0;
    case HF_ANSWER_VALUE: return is_text && accept_value(workload, request, reply->text);
    case HF_ANSWER_VERSION:
        return is_text && memchr(reply->text.data, '.', reply->text.size) != NULL;
    case HF_ANSWER_ID: return is_text && keep_id(workload, request->number, reply->text);
    }
    return false;
}
