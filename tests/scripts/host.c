#include "host.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

#define REPLY_LIMIT HF_MIB

static bool fetch_source(void *context, struct hf_slice *source)
{
    struct host *host = context;
    host->compile_count++;
    *source = host->source;
    return !host->lacks_source;
}

static void put_number(struct hf_buffer *reply, enum hf_script_kind kind, int64_t number)
{
    hf_script_put(reply, &(struct hf_script_value){kind, .number = number});
}

static void put_text(struct hf_buffer *reply, enum hf_script_kind kind, const char *text)
{
    hf_script_put(reply, &(struct hf_script_value){kind, .bytes = hf_slice_of_text(text)});
}

static void put_every_kind(struct hf_buffer *reply)
{
    put_number(reply, HF_SCRIPT_ARRAY, 10);
    put_number(reply, HF_SCRIPT_BOOLEAN, 1);
    put_number(reply, HF_SCRIPT_INTEGER, -7);
    put_text(reply, HF_SCRIPT_STATUS, "OK");
    put_text(reply, HF_SCRIPT_ERROR, "ERR inner");
    put_text(reply, HF_SCRIPT_DOUBLE, "1.5");
    put_text(reply, HF_SCRIPT_BIG_NUMBER, "12");
    put_text(reply, HF_SCRIPT_VERBATIM, "txt:text");
    put_number(reply, HF_SCRIPT_MAP, 1);
    put_text(reply, HF_SCRIPT_STRING, "field");
    put_text(reply, HF_SCRIPT_STRING, "value");
    put_number(reply, HF_SCRIPT_SET, 1);
    put_text(reply, HF_SCRIPT_STRING, "member");
    put_number(reply, HF_SCRIPT_NULL, 0);
}

/* "kinds", "fail" and "halt" do as they say, and "slow" outlasts the limit. Anything else is
 * answered with its arguments. */
static bool call(void *context, const struct hf_script_request *request, struct hf_buffer *reply)
{
    struct host *host = context;
    struct hf_slice name = request->words[0];
    host->asked_read_only = request->read_only;
    if (hf_slice_is_word(name, "slow")) {
        for (uint64_t until_us = hf_clock_us() + 2 * host->limit_ms * HF_US_PER_MS;
             hf_clock_us() < until_us;)
            free(hf_alloc(1));
    }
    host->call_count++;
    if (hf_slice_is_word(name, "kinds")) {
        put_every_kind(reply);
    } else if (hf_slice_is_word(name, "fail")) {
        put_text(reply, HF_SCRIPT_ERROR, "WRONGTYPE failed");
    } else {
        put_number(reply, HF_SCRIPT_ARRAY, (int64_t)request->word_count - 1);
        for (size_t i = 1; i < request->word_count; i++)
            hf_script_put(reply,
                          &(struct hf_script_value){HF_SCRIPT_STRING, .bytes = request->words[i]});
    }
    return !hf_slice_is_word(name, "halt");
}

static bool knows(void *context, const struct hf_script_request *request)
{
    (void)context;
    return hf_slice_is_word(request->words[0], "kinds");
}

static bool put(void *context, const struct hf_script_value *value)
{
    static const char *const marks[] = {"nil", "#", ":", "*", "%", "~",
                                        "'",   "+", "-", ",", "(", "="};
    struct hf_buffer *reply = &((struct host *)context)->reply;
    hf_buffer_printf(reply, "%s%s", hf_buffer_size(reply) > 0 ? " " : "", marks[value->kind]);
    if (value->kind != HF_SCRIPT_NULL && value->kind < HF_SCRIPT_STRING)
        hf_buffer_printf(reply, "%" PRId64, value->number);
    hf_buffer_append(reply, value->bytes);
    if (value->kind == HF_SCRIPT_STRING)
        hf_buffer_append(reply, HF_LITERAL("'"));
    return hf_buffer_size(reply) <= REPLY_LIMIT;
}

int host_setup(void **state)
{
    struct host *host = *state = hf_alloc(sizeof(*host));
    host->sandbox = hf_sandbox_create(MEMORY_LIMIT);
    host->limit_ms = 60000;
    return 0;
}

int host_teardown(void **state)
{
    struct host *host = *state;
    hf_sandbox_free(host->sandbox);
    hf_buffer_free(&host->reply);
    free(host);
    return 0;
}

const char *run(struct host *host, const char *source)
{
    static const struct hf_script_host services = {fetch_source, call, knows, put, NULL};
    static const struct hf_slice arguments[] = {{"k", 1}, {"a", 1}};
    host->source = hf_slice_of_text(source);
    struct hf_script script = {
        .sha = hf_sha_of(host->source),
        .arguments = arguments,
        .argument_count = HF_COUNT_OF(arguments),
        .key_count = 1,
        .read_only = host->read_only,
        .stop_at_us = hf_clock_us() + host->limit_ms * HF_US_PER_MS,
        .host = &services,
        .context = host,
    };
    hf_buffer_clear(&host->reply);
    host->end = hf_sandbox_run(host->sandbox, &script);
    *hf_buffer_reserve(&host->reply, 1) = '\0';
    return hf_buffer_data(&host->reply);
}
