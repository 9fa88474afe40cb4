/* What handlers share: reading arguments, reaching the store, and Redis's usual errors. Private to
 * this folder. A function that checks or reads an argument writes the error when it returns false.
 */
#pragma once

#include "server/commands/command.h"
#include "server/storage/journal.h"
#include "server/storage/notices.h"

/* The version of Redis whose replies these are. Clients choose their commands by it. */
#define HF_REDIS_VERSION "7.2.4"

/* The two arguments of a "%.*s" that quotes a client's word, cut short where Redis cuts it. */
#define HF_QUOTE(word) (int)hf_min((word).size, HF_QUOTE_LIMIT), (word).data

enum {
    HF_QUOTE_LIMIT = 128,
    /* Matching one key can take its size times this many steps. */
    HF_PATTERN_LIMIT = 1024,
};

static inline char hf_lower_case(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

static inline struct hf_slice hf_word(const struct hf_call *call, size_t at)
{
    HF_ASSERT(at < call->words.count);
    return call->words.at[at];
}

/* False where there is no such word. */
static inline bool hf_word_is(const struct hf_call *call, size_t at, const char *word)
{
    return at < call->words.count && hf_slice_is_word(call->words.at[at], word);
}

static inline bool hf_call_failed(const struct hf_call *call)
{
    return call->reply->status != HF_OK;
}

void hf_reply_wrong_type(struct hf_reply *reply);

static inline bool hf_check_string(struct hf_call *call, const struct hf_item *item)
{
    if (item->type != HF_TYPE_STRING)
        hf_reply_wrong_type(call->reply);
    return item->type == HF_TYPE_STRING;
}

/* Returns `found`. */
static inline bool hf_count_lookup(struct hf_call *call, bool found)
{
    if (call->counts_lookups)
        ++*(found ? &call->host->stats->hit_count : &call->host->stats->miss_count);
    return found;
}

/* Reads a string. False for a missing key, and for one of another type, which fails the call. */
static inline bool hf_call_get(struct hf_call *call, struct hf_slice key, struct hf_item *item)
{
    return hf_count_lookup(call, hf_txn_get(call->txn, call->database, key, item)) &&
           hf_check_string(call, item);
}

/* Finds a key of any type. */
static inline bool hf_call_peek(struct hf_call *call, struct hf_slice key, struct hf_item *item)
{
    return hf_count_lookup(call, hf_txn_peek(call->txn, call->database, key, item));
}

/* Publishes a keyspace event, after the change that it tells of, if the group wants its class. */
static inline void hf_notify(struct hf_call *call, enum hf_notice class, const char *event,
                             struct hf_slice key)
{
    hf_txn_notify(call->txn, class, event, call->database, key);
}

/* Says that the key was created on the condition that it was missing, which no final delete bars.
 */
static inline void hf_claim(struct hf_call *call, struct hf_slice key)
{
    hf_txn_note(call->txn, HF_DEED_CLAIM, call->database, key);
}

/* Deletes the key, with the event "del", and for good if its space says so. Returns false if it is
 * missing. */
bool hf_call_delete(struct hf_call *call, struct hf_slice key);

/* Sets a string, with the event "set" and, if the client gave that deadline, "expire". */
struct hf_position hf_call_set(struct hf_call *call, struct hf_slice key, struct hf_slice value,
                               uint64_t deadline_ms, bool is_given);

/* When, by hf_clock_us(), the request must give up. Its time runs from the first of these calls, so
 * that a small command never reads the clock. */
uint64_t hf_call_stop_at_us(struct hf_call *call);

/* The error for a request whose time is up: "ERR <what> was stopped at its limit of ...: <remedy>".
 */
void hf_reply_out_of_time(struct hf_call *call, const char *what, const char *remedy);

/* Whether a loop that has come to this step is out of time. Few steps read the clock. */
bool hf_call_is_late(struct hf_call *call, size_t step);

/* The condition of a loop over any number of keys: whether there is a word `at`, the call has not
 * failed, and there is time left. When there is none, it writes the error. */
bool hf_call_goes_on(struct hf_call *call, size_t at);

/* Reads the WAIT and milliseconds that the words from `at` on consist of, and writes no error.
 * HF_NOT_FOUND if they are anything else. *wait_ms is 0 unless it returns HF_OK. */
enum hf_status hf_words_wait(struct hf_words words, size_t at, uint64_t *wait_ms);

/* The same for a handler, whose words may also end before `at`. */
bool hf_read_wait(struct hf_call *call, size_t at, uint64_t *wait_ms);

/* Whether a name in lower case matches a pattern in any case, whose size has been checked. */
bool hf_name_matches(struct hf_slice pattern, const char *name);

bool hf_read_integer(struct hf_call *call, struct hf_slice text, int64_t *integer);
bool hf_read_integer_between(struct hf_call *call, struct hf_slice text, int64_t least,
                             int64_t most, int64_t *integer);
bool hf_read_database(struct hf_call *call, struct hf_slice text, unsigned *database);
bool hf_check_value_size(struct hf_call *call, size_t size);
bool hf_check_key_size(struct hf_reply *reply, struct hf_slice key);
bool hf_check_channel_size(struct hf_reply *reply, struct hf_slice channel);
bool hf_check_pattern_size(struct hf_reply *reply, struct hf_slice pattern);
bool hf_check_txn(struct hf_call *call); /* That it is within its limits. */

void hf_reply_syntax_error(struct hf_reply *reply);
void hf_reply_arity_error(struct hf_reply *reply, const char *command);
void hf_reply_string(struct hf_reply *reply, const char *text); /* As a bulk. */
void hf_reply_decimal(struct hf_reply *reply, uint64_t number); /* As a bulk. */

/* A pair of a map: its key, and an integer or a bulk. */
void hf_reply_number(struct hf_reply *reply, const char *key, uint64_t number);
void hf_reply_field(struct hf_reply *reply, const char *key, const char *text);

/* Whether the call is from a Redis client. If not, it writes an error that ends with `remedy`. */
bool hf_check_resp(struct hf_call *call, const char *remedy);

/* For handing a request on: `count` words from the arena, which the caller fills after the name. */
struct hf_slice *hf_call_hand_on(struct hf_call *call, const char *name, size_t count);
struct hf_slice hf_call_decimal(struct hf_call *call, uint64_t number);

/* For an internal command: reads `count` such words, from `at`. */
bool hf_read_numbers(struct hf_call *call, size_t at, uint64_t *numbers, size_t count);
