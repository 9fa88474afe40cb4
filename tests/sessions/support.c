#include "tests/sessions/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "server/sessions/sessions.h"

enum {
    WORD_LIMIT = 16
};

struct text value_of(const char *reply, const char *key)
{
    struct text value;
    snprintf(value.chars, sizeof(value.chars), "'%s' ", key);
    assert_contains(reply, value.chars);
    const char *start = strstr(reply, value.chars) + strlen(value.chars);
    start += *start == '\'' || *start == ':';
    snprintf(value.chars, sizeof(value.chars), "%.*s", (int)strcspn(start, "' "), start);
    return value;
}

uint64_t number_of(const char *reply, const char *key)
{
    return strtoull(value_of(reply, key).chars, NULL, 10);
}

size_t count_of(const char *reply, const char *part)
{
    size_t count = 0;
    size_t size = strlen(part);
    for (const char *at = reply; *at != '\0'; at++)
        count += *at == *part && strncmp(at, part, size) == 0;
    return count;
}

struct text handle_of(struct fixture *fixture, const char *digest)
{
    return value_of(run(fixture, "SESSION.GET %s NOTOUCH FULL FIELDS", digest), "handle");
}

const char *events_in_brief(struct fixture *fixture)
{
    assert_int_equal(fixture->status, HF_OK);
    struct hf_buffer brief = {0};
    const char *at = hf_buffer_data(&fixture->reply);
    while ((at = strstr(at + 1, "'position'")) != NULL) {
        hf_buffer_printf(&brief, "%s%s", hf_buffer_size(&brief) > 0 ? ", " : "",
                         value_of(at, "event").chars);
        struct text details[] = {value_of(at, "reason"), value_of(at, "user")};
        for (size_t i = 0; i < HF_COUNT_OF(details); i++) {
            if (details[i].chars[0] != '\0' && strcmp(details[i].chars, "nil") != 0)
                hf_buffer_printf(&brief, " %s", details[i].chars);
        }
    }
    hf_buffer_free(&fixture->reply);
    fixture->reply = brief;
    *hf_buffer_reserve(&fixture->reply, 1) = '\0';
    return hf_buffer_data(&fixture->reply);
}

void sweep(struct fixture *fixture)
{
    for (bool wrapped = false; !wrapped;) {
        struct hf_txn *txn = fixture_begin(fixture);
        wrapped = hf_txn_sweep(txn, hf_session_on_due).wrapped;
        fixture_commit(fixture, txn);
    }
}

void checkpoint(struct fixture *fixture)
{
    /* Each poll is an hour after the last, so the store takes itself for quiet. */
    static const uint64_t hour_us = UINT64_C(3600000000);
    for (uint64_t now_us = hour_us;
         hf_store_checkpoint(fixture->store)->position.index < fixture->last.index;
         now_us += hour_us) {
        assert_int_equal(hf_store_poll(fixture->store, fixture->last.index, now_us, NULL), HF_OK);
        usleep(1000);
    }
}

uint64_t shelf_count(struct fixture *fixture, enum hf_shelf shelf)
{
    return hf_txn_count(fixture_begin(fixture), shelf);
}

void assert_nothing_is_left(struct fixture *fixture)
{
    assert_int_equal(shelf_count(fixture, HF_SHELF_SESSIONS), 0);
    assert_int_equal(shelf_count(fixture, HF_SHELF_FIELDS), 0);
    assert_int_equal(shelf_count(fixture, HF_SHELF_FORMER_IDS), 0);
    assert_int_equal(shelf_count(fixture, HF_SHELF_USERS), 0);
    assert_int_equal(shelf_count(fixture, HF_SHELF_LOCKS), 0);
}

static size_t split(const char *text, struct hf_slice *words, size_t count)
{
    while (*(text += strspn(text, " ")) != '\0') {
        HF_ASSERT(count < WORD_LIMIT - 1);
        words[count] = hf_slice_of(text, strcspn(text, " "));
        text += words[count++].size;
    }
    return count;
}

const char *run_with_filler(struct fixture *fixture, const char *command, size_t size,
                            const char *rest)
{
    char *filler = memset(hf_alloc(size), 'x', size);
    struct hf_slice words[WORD_LIMIT];
    size_t count = split(command, words, 0);
    words[count++] = hf_slice_of(filler, size);
    const char *reply = run_words(fixture, words, split(rest == NULL ? "" : rest, words, count));
    free(filler);
    return reply;
}
