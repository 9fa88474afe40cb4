#include "client/import/watch.h"

#include <stdio.h>

#include "base/clock.h"

#define KEYS_AT_ONCE 50000
#define BYTES_AT_ONCE (8 * HF_MIB)

/* RESP2 has no pushes, so the connection redirects them to itself and takes them as messages. */
void watch_open(struct watch *watch)
{
    struct source *source = &watch->source;
    source_open(source);
    const redisReply *id = source_ask(source, "CLIENT ID", REDIS_REPLY_INTEGER);
    if (id == NULL)
        return;
    char command[64];
    snprintf(command, sizeof(command), "CLIENT TRACKING ON BCAST REDIRECT %lld", id->integer);
    source_ask(source, command, REDIS_REPLY_STATUS);
    source_ask(source, "SUBSCRIBE __redis__:invalidate", REDIS_REPLY_ARRAY);
    if (source->fault->status == HF_IO)
        hf_error_wrap(&source->fault->error, "--follow needs CLIENT TRACKING (Redis 6 or later)");
}

void watch_close(struct watch *watch)
{
    source_close(&watch->source);
    keys_free(&watch->keys);
    watch->asked_us = 0;
}

static void note_message(struct watch *watch, const redisReply *keys)
{
    if (keys->type == REDIS_REPLY_NIL) {
        watch->saw_flush = true;
    } else if (keys->type == REDIS_REPLY_ARRAY && /* Anybody can PUBLISH a string there. */
               source_check_strings(&watch->source, "CLIENT TRACKING", keys)) {
        for (size_t i = 0; i < keys->elements; i++)
            keys_add(&watch->keys, text_of(keys->element[i]));
    }
}

static bool has_room(const struct watch *watch)
{
    return key_count(&watch->keys) < KEYS_AT_ONCE && watch->keys.bytes.used < BYTES_AT_ONCE;
}

/* The source reports a write before it acknowledges it, so the answer to a PING comes after. */
bool watch_read(struct watch *watch)
{
    keys_clear(&watch->keys);
    if (watch->asked_us == 0) {
        watch->asked_us = hf_clock_us();
        source_send(&watch->source, &HF_LITERAL("PING"), 1);
    }
    while (watch->asked_us != 0 && has_room(watch) && !is_faulty(watch->source.fault)) {
        const redisReply *reply = source_take(&watch->source, "PING", REDIS_REPLY_ARRAY);
        if (reply != NULL && reply->elements == 3) {
            note_message(watch, reply->element[2]);
        } else if (reply != NULL && reply->elements == 2) {
            watch->heard_up_to_us = watch->asked_us;
            watch->asked_us = 0;
        }
    }
    keys_drop_repeats(&watch->keys);
    return watch->asked_us == 0;
}

int watch_fd(const struct watch *watch)
{
    return watch->source.context->fd;
}
