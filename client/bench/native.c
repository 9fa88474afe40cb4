#include "client/bench/native.h"

#include <stdlib.h>

#include "base/bytes.h"
#include "base/memory.h"
#include "client/client.h"
#include "client/op/values.h"
#include "client/uplink.h"
#include "proto/frame.h"

struct native {
    struct hf_load_channel channel;
    const struct hf_load_plan *plan;
    struct hf_uplink uplink;
    struct hf_buffer words;
    struct hf_arena arena;
    struct hf_tags tags;
    struct hf_write_tag taken[HF_LOAD_WINDOW]; /* By the request's id. */
};

static struct hf_load_channel *open_native(const struct hf_load_plan *plan, int fd)
{
    static const struct hf_login_secrets no_login;
    struct native *native = hf_alloc(sizeof(*native));
    native->channel.input = &native->uplink.input;
    native->channel.output = &native->uplink.output;
    native->plan = plan;
    hf_tags_init(&native->tags);
    hf_uplink_open(&native->uplink, (struct hf_tcp){.fd = fd}, (struct hf_member){0},
                   plan->client == NULL ? &no_login : &plan->client->settings.credentials);
    return &native->channel;
}

static void close_native(struct hf_load_channel *channel)
{
    struct native *native = (struct native *)channel;
    hf_uplink_close(&native->uplink);
    hf_buffer_free(&native->words);
    hf_arena_free(&native->arena);
    hf_tags_destroy(&native->tags);
    free(native);
}

static void put_native(struct hf_load_channel *channel, const struct hf_load_command *command)
{
    struct native *native = (struct native *)channel;
    const struct hf_load_plan *plan = native->plan;
    hf_buffer_clear(&native->words);
    for (size_t at = 0; at < command->word_count; at++)
        hf_put_sized(&native->words, command->words[at]);

    struct hf_wire_command wire = {.timeout_ms = (uint32_t)plan->patience_ms,
                                   .words = hf_buffer_view(&native->words)};
    struct hf_write_tag *tag = &native->taken[(native->uplink.last_id + 1) % HF_LOAD_WINDOW];
    tag->sequence = 0;
    if (command->writes && !plan->untagged) {
        *tag = hf_tags_take(&native->tags, plan->patience_ms);
        wire.tag = tag;
    }
    hf_uplink_put_command(&native->uplink, &wire);
}

/* HF.GET's array starts with the value. In a session's map, the field is the longest string. */
static struct hf_load_reply reply_of(Hf__Response *response)
{
    if (response->code != HF__CODE__CODE_OK)
        return (struct hf_load_reply){.kind = HF_LOAD_REPLY_ERROR,
                                      .text = hf_slice_of_text(hf_tame_text(response->message))};
    struct hf_load_reply reply = {.kind = HF_LOAD_REPLY_NULL};
    for (size_t at = 0; at < response->n_values; at++) {
        const Hf__Value *value = response->values[at];
        if (at == 0 && value->kind_case == HF__VALUE__KIND_INTEGER)
            return (struct hf_load_reply){.kind = HF_LOAD_REPLY_INTEGER, .integer = value->integer};
        if (value->kind_case != HF__VALUE__KIND_BULK && value->kind_case != HF__VALUE__KIND_SIMPLE)
            continue;
        reply.kind = HF_LOAD_REPLY_TEXT;
        if (value->bulk.len > reply.text.size)
            reply.text = hf_slice_of_field(value->bulk);
        if (response->values[0]->kind_case != HF__VALUE__KIND_MAP)
            break;
    }
    return reply;
}

static enum hf_status take_native(struct hf_load_channel *channel, struct hf_load_reply *reply,
                                  struct hf_error *err)
{
    struct native *native = (struct native *)channel;
    struct hf_answer answer;
    enum hf_status status;
    do {
        hf_arena_reset(&native->arena);
        status = hf_uplink_take(&native->uplink, &native->arena, &answer, err);
    } while (status == HF_OK && answer.response->waiting);
    channel->is_ready = native->uplink.stage == HF_UPLINK_READY;
    if (status != HF_OK)
        return status;

    const struct hf_write_tag *tag = &native->taken[answer.response->id % HF_LOAD_WINDOW];
    if (answer.response->time_ms != 0)
        hf_tags_correct(&native->tags, answer.response->time_ms);
    else if (tag->sequence != 0)
        hf_tags_give_back(&native->tags, tag);
    *reply = reply_of(answer.response);
    return HF_OK;
}

const struct hf_load_protocol hf_load_native = {.is_native = true,
                                                .open = open_native,
                                                .close = close_native,
                                                .put = put_native,
                                                .take = take_native};
