#include "bench/load/workload.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/parse.h"
#include "base/random.h"

enum {
    KEY_SIZE = 36,
    VALUE_SIZE = 512,
    HEX_DIGITS = 16, /* Of one draw. */
    SESSIONS_FOR_A_USER = 10,
    VIEWS_FOR_A_WRITE = 10
};

_Static_assert(KEY_SIZE == 36 && VALUE_SIZE == 512 && HF_SESSION_ID_LENGTH == 48,
               "the commands spell these out");

struct key {
    char bytes[KEY_SIZE];
};

/* A request that is being written. */
struct draft {
    struct hf_workload *workload;
    struct hf_buffer *out;
    struct hf_load_request request;
};

enum hf_status hf_workload_begin(struct hf_workload *workload, const struct hf_load_plan *plan,
                                 struct hf_error *err)
{
    workload->plan = plan;
    workload->prng = plan->seed;
    for (size_t at = 0; at < sizeof(workload->noise); at += sizeof(uint64_t))
        hf_store_u64(workload->noise + at, hf_prng_next(&workload->prng));

    if (plan->mode == HF_LOAD_VIEW)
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
}

/* The generator's first output is a bijection of its seed, so no two numbers are spelt alike. */
static void spell(uint64_t number, char *digits, size_t count)
{
    uint64_t bits = 0;
    for (size_t at = 0; at < count; at++, bits >>= 4) {
        if (at % HEX_DIGITS == 0)
            bits = hf_prng_next(&number);
        digits[at] = "0123456789abcdef"[bits & 15];
    }
}

static struct key key_of(uint64_t number)
{
    struct key key = {"key:"};
    spell(number, key.bytes + 4, KEY_SIZE - 4);
    return key;
}

/* `head` is the array's header and the command's name. */
static void begin_command(struct draft *draft, struct hf_slice head, enum hf_load_answer answer)
{
    HF_ASSERT(draft->request.command_count < HF_LOAD_COMMAND_LIMIT);
    draft->request.answers[draft->request.command_count++] = answer;
    hf_buffer_append(draft->out, head);
}

static void put_key(struct draft *draft)
{
    struct key key = key_of(draft->request.number);
    if (draft->workload->plan->hashes)
        memcpy(key.bytes, "map", strlen("map"));
    hf_buffer_append(draft->out, HF_LITERAL("$36\r\n"));
    hf_buffer_append(draft->out, hf_slice_of(key.bytes, KEY_SIZE));
    hf_buffer_append(draft->out, HF_LITERAL("\r\n"));
}

static void put_id(struct draft *draft)
{
    const char *id = hf_load_id(&draft->workload->ids, draft->request.number);
    hf_buffer_append(draft->out, HF_LITERAL("$48\r\n"));
    hf_buffer_append(draft->out, hf_slice_of(id, HF_SESSION_ID_LENGTH));
    hf_buffer_append(draft->out, HF_LITERAL("\r\n"));
}

static void put_value(struct draft *draft)
{
    struct hf_workload *workload = draft->workload;
    struct key key = key_of(draft->request.number);
    size_t rest = VALUE_SIZE - KEY_SIZE;
    size_t from = hf_prng_between(&workload->prng, 0, sizeof(workload->noise) - rest);
    hf_buffer_append(draft->out, HF_LITERAL("$512\r\n"));
    hf_buffer_append(draft->out, hf_slice_of(key.bytes, KEY_SIZE));
    hf_buffer_append(draft->out, hf_slice_of(workload->noise + from, rest));
    hf_buffer_append(draft->out, HF_LITERAL("\r\n"));
}

static void put_set(struct draft *draft)
{
    begin_command(draft, HF_LITERAL("*5\r\n$3\r\nSET\r\n"), HF_ANSWER_OK);
    put_key(draft);
    put_value(draft);
    hf_buffer_append(draft->out, HF_LITERAL("$2\r\nEX\r\n$5\r\n86400\r\n"));
}

static void put_hash(struct draft *draft)
{
    begin_command(draft, HF_LITERAL("*10\r\n$4\r\nHSET\r\n"), HF_ANSWER_COUNT);
    put_key(draft);
    hf_buffer_append(draft->out, HF_LITERAL("$4\r\nuser\r\n$5\r\nalice\r\n"
                                            "$7\r\ncreated\r\n$13\r\n1767225600000\r\n"
                                            "$4\r\nidle\r\n$4\r\n1800\r\n$4\r\ndata\r\n"));
    put_value(draft);
}

static void put_field(struct draft *draft)
{
    begin_command(draft, HF_LITERAL("*4\r\n$4\r\nHSET\r\n"), HF_ANSWER_NO_NEW_FIELD);
    put_key(draft);
    hf_buffer_append(draft->out, HF_LITERAL("$4\r\ndata\r\n"));
    put_value(draft);
}

static void put_script(struct draft *draft)
{
    const char *script = draft->workload->plan->script;
    begin_command(draft, HF_LITERAL("*5\r\n$7\r\nEVALSHA\r\n"), HF_ANSWER_OK);
    hf_buffer_printf(draft->out, "$%zu\r\n%s\r\n$1\r\n1\r\n", strlen(script), script);
    put_key(draft);
    put_value(draft);
}

static void put_write(struct draft *draft)
{
    const struct hf_load_plan *plan = draft->workload->plan;
    if (plan->script != NULL)
        put_script(draft);
    else
        (plan->hashes ? put_field : put_set)(draft);
}

static void put_get(struct draft *draft)
{
    begin_command(draft, HF_LITERAL("*2\r\n$3\r\nGET\r\n"), HF_ANSWER_VALUE);
    put_key(draft);
}

/* A user's sessions are far apart in the order of creation, as they would be in life. */
static void put_create(struct draft *draft)
{
    uint64_t users = hf_max(1, draft->workload->plan->keys / SESSIONS_FOR_A_USER);
    begin_command(draft, HF_LITERAL("*8\r\n$14\r\nSESSION.CREATE\r\n"), HF_ANSWER_ID);
    hf_buffer_printf(draft->out, "$4\r\nUSER\r\n$14\r\nuser:%09" PRIu64 "\r\n",
                     draft->request.number % users);
    hf_buffer_append(draft->out,
                     HF_LITERAL("$4\r\nIDLE\r\n$7\r\n1800000\r\n$6\r\nFIELDS\r\n$4\r\ndata\r\n"));
    put_value(draft);
}

static void put_view(struct draft *draft, bool writes)
{
    begin_command(draft, HF_LITERAL("*2\r\n$11\r\nSESSION.GET\r\n"), HF_ANSWER_VALUE);
    put_id(draft);
    if (writes) {
        begin_command(draft, HF_LITERAL("*4\r\n$11\r\nSESSION.SET\r\n"), HF_ANSWER_VERSION);
        put_id(draft);
        hf_buffer_append(draft->out, HF_LITERAL("$4\r\ndata\r\n"));
        put_value(draft);
    }
}

static void put_plain_save(struct draft *draft)
{
    begin_command(draft, HF_LITERAL("*5\r\n$3\r\nSET\r\n"), HF_ANSWER_OK);
    put_id(draft);
    put_value(draft);
    hf_buffer_append(draft->out, HF_LITERAL("$2\r\nEX\r\n$4\r\n1800\r\n"));
}

static void put_plain_create(struct draft *draft)
{
    uint64_t number = draft->request.number;
    spell(number, hf_load_id(&draft->workload->ids, number), HF_SESSION_ID_LENGTH);
    put_plain_save(draft);
}

static void put_plain_view(struct draft *draft, bool writes)
{
    begin_command(draft, HF_LITERAL("*2\r\n$3\r\nGET\r\n"), HF_ANSWER_VALUE);
    put_id(draft);
    begin_command(draft, HF_LITERAL("*3\r\n$6\r\nEXPIRE\r\n"), HF_ANSWER_COUNT);
    put_id(draft);
    hf_buffer_append(draft->out, HF_LITERAL("$4\r\n1800\r\n"));
    if (writes)
        put_plain_save(draft);
}

struct hf_load_request hf_workload_put_next(struct hf_workload *workload, struct hf_buffer *out)
{
    const struct hf_load_plan *plan = workload->plan;
    struct draft draft = {.workload = workload, .out = out};
    draft.request.number = hf_load_takes_each_once(plan)
                               ? workload->requests
                               : hf_prng_between(&workload->prng, 0, plan->keys - 1);
    bool writes = ++workload->requests % VIEWS_FOR_A_WRITE == 0;
    switch (plan->mode) {
    case HF_LOAD_FILL: (plan->hashes ? put_hash : put_set)(&draft); break;
    case HF_LOAD_WRITE: put_write(&draft); break;
    case HF_LOAD_READ:
    case HF_LOAD_DIGEST: put_get(&draft); break;
    case HF_LOAD_CREATE: (plan->plain ? put_plain_create : put_create)(&draft); break;
    case HF_LOAD_VIEW: (plan->plain ? put_plain_view : put_view)(&draft, writes); break;
    }
    return draft.request;
}

struct hf_load_request hf_workload_put_wait(struct hf_buffer *out)
{
    struct draft draft = {.out = out};
    begin_command(&draft, HF_LITERAL("*3\r\n$4\r\nWAIT\r\n"), HF_ANSWER_COUNT);
    hf_buffer_append(out, HF_LITERAL("$1\r\n1\r\n$1\r\n0\r\n"));
    return draft.request;
}

static bool is_value_of(uint64_t number, struct hf_load_reply reply)
{
    struct key key = key_of(number);
    return (reply.type == '$' || reply.type == '*') && reply.text.size == VALUE_SIZE &&
           hf_slice_starts_with(reply.text, hf_slice_of(key.bytes, KEY_SIZE));
}

static bool is_version(struct hf_load_reply reply)
{
    return (reply.type == '$' || reply.type == '+') &&
           memchr(reply.text.data, '.', reply.text.size) != NULL;
}

static bool keep_id(struct hf_workload *workload, uint64_t number, struct hf_load_reply reply)
{
    if ((reply.type != '$' && reply.type != '+') || reply.text.size != HF_SESSION_ID_LENGTH)
        return false;
    memcpy(hf_load_id(&workload->ids, number), reply.text.data, HF_SESSION_ID_LENGTH);
    return true;
}

bool hf_workload_accept(struct hf_workload *workload, const struct hf_load_request *request,
                        size_t command, struct hf_load_reply reply)
{
    uint64_t count;
    switch (request->answers[command]) {
    case HF_ANSWER_OK: return reply.type == '+' && hf_slice_equal(reply.text, HF_LITERAL("OK"));
    case HF_ANSWER_COUNT: return reply.type == ':' && hf_parse_u64(reply.text, &count) && count > 0;
    case HF_ANSWER_NO_NEW_FIELD:
        return reply.type == ':' && hf_slice_equal(reply.text, HF_LITERAL("0"));
    case HF_ANSWER_VALUE: return is_value_of(request->number, reply);
    case HF_ANSWER_VERSION: return is_version(reply);
    case HF_ANSWER_ID: return keep_id(workload, request->number, reply);
    }
    return false;
}
