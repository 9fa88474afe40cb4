/* A blocking connection to the source. Commands are queued, and leave when a reply is awaited.
 *
 * Failures are latched in `fault`, after which nothing is sent and every reply is NULL. The status
 * is HF_UNAVAILABLE if a new connection may do better. Threads: one at a time. */
#pragma once

#include <hiredis.h>

#include "client/import/fault.h"
#include "client/import/survey.h"
#include "client/import/url.h"

struct source {
    const struct source_url *url;
    uint64_t timeout_ms; /* For connecting, and for each silence. */
    struct fault *fault;

    /* Private. */
    redisContext *context;
    redisReply *reply;
    unsigned database;
};

/* Connects and logs in, once the first three fields are set. Close it whatever happens. */
void source_open(struct source *source);
void source_close(struct source *source); /* It may be opened again. */

void source_send(struct source *source, const struct hf_slice *words, size_t count);
void source_send_on(struct source *source, const char *command, struct hf_slice key);

/* The next reply, which must have that REDIS_REPLY_ type, and is borrowed until the next. It is
 * also NULL for a null and for WRONGTYPE: the key has gone since it was last looked at. */
const redisReply *source_take(struct source *source, const char *command, int type);

/* Sends a command of our own words, with spaces between them, and takes its reply. */
const redisReply *source_ask(struct source *source, const char *command, int type);

/* Takes a reply of SCAN's shape, moves *cursor, and returns its array of strings. */
const redisReply *source_take_page(struct source *source, const char *command, uint64_t *cursor);

/* Whether it is an array of nothing but strings. If not, that is the source's fault. */
bool source_check_strings(struct source *source, const char *command, const redisReply *reply);

/* No reply may be outstanding at these two. INFO's sections have spaces between them. */
void source_select(struct source *source, unsigned database);
struct survey source_survey(struct source *source, const char *sections);

static inline struct hf_slice text_of(const redisReply *reply)
{
    return hf_slice_of(reply->str, reply->len);
}
