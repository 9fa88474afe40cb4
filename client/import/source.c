#include "client/import/source.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/parse.h"
#include "client/url.h"

static const char *name_of(const struct source *source)
{
    return source->url->address.text;
}

static void fail_as_strange(struct source *source, const char *command)
{
    set_fault(source->fault, HF_IO, "the source %s does not answer %s as Redis does",
              name_of(source), command);
}

static void fail_as_lost(struct source *source)
{
    const redisContext *context = source->context;
    if (context->err == REDIS_ERR_PROTOCOL)
        set_fault(source->fault, HF_IO, "the source %s does not speak Redis's protocol",
                  name_of(source));
    else if (context->err == REDIS_ERR_EOF)
        set_fault(source->fault, HF_UNAVAILABLE, "the source %s closed the connection",
                  name_of(source));
    else if (context->err == REDIS_ERR_IO && errno == EAGAIN)
        set_fault(source->fault, HF_UNAVAILABLE,
                  "the source %s was silent for %" PRIu64 " ms (--timeout)", name_of(source),
                  source->timeout_ms);
    else
        set_fault(source->fault, HF_UNAVAILABLE, "the connection to the source %s broke: %s",
                  name_of(source), context->errstr);
}

static bool says(const redisReply *error, const char *start)
{
    return hf_slice_starts_with(text_of(error), hf_slice_of_text(start));
}

static bool will_pass(const redisReply *error)
{
    return says(error, "LOADING") || says(error, "BUSY") || says(error, "MASTERDOWN") ||
           says(error, "ERR max number of clients");
}

static void fail_as_refused(struct source *source, const char *command, const redisReply *error)
{
    /* What an error quotes may be a key or the password. */
    int shown = (int)hf_min(strcspn(error->str, "'`\""), 120);
    if (says(error, "NOAUTH"))
        set_fault(source->fault, HF_IO,
                  "the source %s needs a password: put it in the URL or in --source-password-file",
                  name_of(source));
    else if (says(error, "WRONGPASS") || says(error, "ERR invalid password"))
        set_fault(source->fault, HF_IO, "the source %s says that the user or password is wrong",
                  name_of(source));
    else if (says(error, "NOPERM"))
        set_fault(source->fault, HF_IO,
                  "the source %s does not permit this user %s, or a key or channel of it",
                  name_of(source), command);
    else
        set_fault(source->fault, will_pass(error) ? HF_UNAVAILABLE : HF_IO,
                  "the source %s refused %s: %.*s%s", name_of(source), command, shown, error->str,
                  error->str[shown] == '\0' ? "" : "...");
}

void source_send(struct source *source, const struct hf_slice *words, size_t count)
{
    if (is_faulty(source->fault))
        return;
    enum {
        MOST_WORDS = 8
    };
    const char *starts[MOST_WORDS];
    size_t sizes[MOST_WORDS];
    HF_ASSERT(count <= MOST_WORDS);
    for (size_t i = 0; i < count; i++) {
        starts[i] = words[i].size == 0 ? "" : words[i].data;
        sizes[i] = words[i].size;
    }
    if (redisAppendCommandArgv(source->context, (int)count, starts, sizes) != REDIS_OK)
        fail_as_lost(source);
}

void source_send_on(struct source *source, const char *command, struct hf_slice key)
{
    source_send(source, (struct hf_slice[]){hf_slice_of_text(command), key}, 2);
}

const redisReply *source_take(struct source *source, const char *command, int type)
{
    void *taken = NULL;
    if (!is_faulty(source->fault) && redisGetReply(source->context, &taken) != REDIS_OK)
        fail_as_lost(source);
    freeReplyObject(source->reply);
    const redisReply *reply = source->reply = taken;
    if (reply == NULL || reply->type == type)
        return reply;
    if (reply->type == REDIS_REPLY_ERROR && !says(reply, "WRONGTYPE"))
        fail_as_refused(source, command, reply);
    else if (reply->type != REDIS_REPLY_ERROR &&
             (reply->type != REDIS_REPLY_NIL || type != REDIS_REPLY_STRING))
        fail_as_strange(source, command);
    return NULL;
}

const redisReply *source_ask(struct source *source, const char *command, int type)
{
    if (!is_faulty(source->fault) && redisAppendCommand(source->context, command) != REDIS_OK)
        fail_as_lost(source);
    const redisReply *reply = source_take(source, command, type);
    if (reply == NULL)
        fail_as_strange(source, command);
    return reply;
}

bool source_check_strings(struct source *source, const char *command, const redisReply *reply)
{
    bool is_good = reply->type == REDIS_REPLY_ARRAY;
    for (size_t i = 0; is_good && i < reply->elements; i++)
        is_good = reply->element[i]->type == REDIS_REPLY_STRING;
    if (!is_good)
        fail_as_strange(source, command);
    return is_good;
}

const redisReply *source_take_page(struct source *source, const char *command, uint64_t *cursor)
{
    const redisReply *reply = source_take(source, command, REDIS_REPLY_ARRAY);
    if (reply == NULL)
        return NULL;
    if (reply->elements != 2 || !hf_parse_u64(text_of(reply->element[0]), cursor)) {
        fail_as_strange(source, command);
        return NULL;
    }
    return source_check_strings(source, command, reply->element[1]) ? reply->element[1] : NULL;
}

static void log_in(struct source *source)
{
    struct hf_slice user = hf_secret_view(&source->url->user);
    struct hf_slice password = hf_secret_view(&source->url->password);
    if (user.size == 0 && password.size == 0)
        return;
    if (user.size == 0)
        source_send_on(source, "AUTH", password);
    else
        source_send(source, (struct hf_slice[]){HF_LITERAL("AUTH"), user, password}, 3);
    source_take(source, "AUTH", REDIS_REPLY_STATUS);
}

void source_open(struct source *source)
{
    if (is_faulty(source->fault))
        return;
    const struct hf_address *address = &source->url->address;
    struct timeval timeout = {(time_t)(source->timeout_ms / 1000),
                              (suseconds_t)(source->timeout_ms % 1000 * 1000)};
    uint64_t port = 0;
    (void)hf_parse_u64(hf_slice_of_text(address->port), &port);
    redisContext *context = redisConnectWithTimeout(address->host, (int)port, timeout);
    HF_ASSERT(context != NULL);
    source->context = context;
    source->database = 0;
    if (context->err != 0 || redisSetTimeout(context, timeout) != REDIS_OK)
        set_fault(source->fault, HF_UNAVAILABLE, "connect to the source %s: %s", name_of(source),
                  context->errstr);
    log_in(source);
}

void source_close(struct source *source)
{
    freeReplyObject(source->reply);
    redisFree(source->context);
    source->reply = NULL;
    source->context = NULL;
}

void source_select(struct source *source, unsigned database)
{
    if (source->database == database)
        return;
    char command[32];
    snprintf(command, sizeof(command), "SELECT %u", database);
    source_ask(source, command, REDIS_REPLY_STATUS);
    source->database = database;
}

/* Before Redis 7, INFO takes one section at a time. */
struct survey source_survey(struct source *source, const char *sections)
{
    size_t count = 0;
    for (struct hf_slice rest = hf_slice_of_text(sections); rest.size > 0; count++)
        source_send_on(source, "INFO", hf_url_take(&rest, ' '));
    struct survey survey = {0};
    for (; count > 0; count--) {
        const redisReply *info = source_take(source, "INFO", REDIS_REPLY_STRING);
        if (info == NULL)
            fail_as_strange(source, "INFO");
        else
            survey_read(&survey, text_of(info));
    }
    return survey;
}
