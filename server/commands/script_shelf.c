/* Every key on HF_SHELF_SCRIPTS starts with u8 format and a letter:
 *
 *   's' SHA                   the script's text
 *   'p' SHA                   nothing: the script has a ticket in HF_LINE_LOADED
 *   'l' u8 line               u64 first ticket | u64 next ticket | u64 bytes of their scripts
 *   't' u8 line | u64 ticket  u32 bytes of the script | SHA
 */
#include "server/commands/script_shelf.h"

#include <xxhash.h>

#include "base/bytes.h"

enum {
    FORMAT = 1,
    RUNS_IN_USE = 2,   /* A script that is made up is run once. */
    SPARED_LIMIT = 64, /* For one that is added. */
};

struct key {
    char bytes[2 + HF_SHA_LENGTH];
    size_t size;
};

struct line {
    enum hf_script_line name;
    uint64_t first;
    uint64_t next;
    uint64_t size;
};

struct ticket {
    struct hf_sha sha;
    uint32_t size;
};

static struct key script_key(char letter, const struct hf_sha *sha)
{
    struct key key = {{FORMAT, letter}, sizeof(key.bytes)};
    memcpy(key.bytes + 2, sha->text, HF_SHA_LENGTH);
    return key;
}

static struct key line_key(enum hf_script_line line)
{
    return (struct key){{FORMAT, 'l', (char)line}, 3};
}

static struct key ticket_key(enum hf_script_line line, uint64_t number)
{
    struct key key = {{FORMAT, 't', (char)line}, 3 + sizeof(number)};
    hf_store_u64(key.bytes + 3, number);
    return key;
}

static bool has(struct hf_txn *txn, struct key key)
{
    struct hf_item item;
    return hf_txn_peek(txn, HF_SHELF_SCRIPTS, hf_slice_of(key.bytes, key.size), &item);
}

static struct hf_slice get(struct hf_txn *txn, struct key key)
{
    struct hf_item item;
    bool found = hf_txn_get(txn, HF_SHELF_SCRIPTS, hf_slice_of(key.bytes, key.size), &item);
    return found ? item.value : HF_LITERAL("");
}

static void put(struct hf_txn *txn, struct key key, struct hf_slice value)
{
    hf_txn_put(txn, HF_SHELF_SCRIPTS, hf_slice_of(key.bytes, key.size), value, HF_NO_DEADLINE);
}

static void erase(struct hf_txn *txn, struct key key)
{
    (void)hf_txn_delete(txn, HF_SHELF_SCRIPTS, hf_slice_of(key.bytes, key.size));
}

static struct line get_line(struct hf_txn *txn, enum hf_script_line name)
{
    struct hf_reader record = {.rest = get(txn, line_key(name))};
    struct line line = {.name = name};
    line.first = hf_take_u64(&record);
    line.next = hf_take_u64(&record);
    line.size = hf_take_u64(&record);
    return line;
}

static void put_line(struct hf_txn *txn, const struct line *line)
{
    uint64_t record[3];
    hf_store_u64(&record[0], line->first);
    hf_store_u64(&record[1], line->next);
    hf_store_u64(&record[2], line->size);
    put(txn, line_key(line->name), hf_slice_of(record, sizeof(record)));
}

static void join(struct hf_txn *txn, struct line *line, const struct ticket *ticket)
{
    char record[sizeof(uint32_t) + HF_SHA_LENGTH];
    hf_store_u32(record, ticket->size);
    memcpy(record + sizeof(uint32_t), ticket->sha.text, HF_SHA_LENGTH);
    put(txn, ticket_key(line->name, line->next++), hf_slice_of(record, sizeof(record)));
    line->size += ticket->size;
}

/* False if the ticket cannot be read, as when the transaction has failed. */
static bool take_first(struct hf_txn *txn, struct line *line, struct ticket *ticket)
{
    struct key key = ticket_key(line->name, line->first++);
    struct hf_reader record = {.rest = get(txn, key)};
    ticket->size = hf_take_u32(&record);
    bool is_read = hf_sha_read(record.rest, &ticket->sha);
    erase(txn, key);
    line->size -= ticket->size;
    return is_read;
}

static uint8_t *runs_of(struct hf_script_tally *tally, const struct hf_sha *sha)
{
    return &tally->runs[XXH3_64bits(sha->text, HF_SHA_LENGTH) % HF_COUNT_OF(tally->runs)];
}

void hf_script_tally_add(struct hf_script_tally *tally, const struct hf_sha *sha)
{
    uint8_t *runs = runs_of(tally, sha);
    if (*runs < RUNS_IN_USE)
        ++*runs;
}

static void drop(struct hf_txn *txn, enum hf_script_line line, const struct hf_sha *sha)
{
    if (line == HF_LINE_EVALUATED && has(txn, script_key('p', sha)))
        return; /* It has been loaded since. */
    erase(txn, script_key('p', sha));
    erase(txn, script_key('s', sha));
}

static bool has_room(const struct line *line, size_t size)
{
    return line->next - line->first < HF_SCRIPT_LINE_LIMIT &&
           line->size + size <= HF_SCRIPT_LINE_SIZE_LIMIT;
}

static void make_room(struct hf_txn *txn, struct hf_script_tally *tally, struct line *line,
                      size_t size)
{
    struct ticket oldest;
    for (size_t spared = 0; !has_room(line, size) && take_first(txn, line, &oldest);) {
        uint8_t *runs = runs_of(tally, &oldest.sha);
        if (*runs >= RUNS_IN_USE && spared++ < SPARED_LIMIT)
            join(txn, line, &oldest);
        else
            drop(txn, line->name, &oldest.sha);
        *runs = 0;
    }
}

bool hf_script_exists(struct hf_txn *txn, const struct hf_sha *sha)
{
    return has(txn, script_key('s', sha));
}

struct hf_slice hf_script_source(struct hf_txn *txn, const struct hf_sha *sha)
{
    return get(txn, script_key('s', sha));
}

void hf_script_keep(struct hf_txn *txn, struct hf_script_tally *tally, enum hf_script_line name,
                    const struct hf_sha *sha, struct hf_slice source)
{
    HF_ASSERT(source.size <= HF_KEPT_SCRIPT_LIMIT);
    if (has(txn, script_key(name == HF_LINE_LOADED ? 'p' : 's', sha)))
        return;
    struct line line = get_line(txn, name);
    make_room(txn, tally, &line, source.size);
    join(txn, &line, &(struct ticket){*sha, (uint32_t)source.size});
    put_line(txn, &line);
    if (name == HF_LINE_LOADED)
        put(txn, script_key('p', sha), HF_LITERAL(""));
    if (!hf_script_exists(txn, sha))
        put(txn, script_key('s', sha), source);
}
