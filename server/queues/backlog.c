#include "server/queues/backlog.h"

#include "proto/topic.h"

_Static_assert(2 * HF_SIDE_COUNT <= HF_TIMETABLE_LIMIT, "each timetable needs an id");

static struct hf_slice marked(char mark, struct hf_slice name, char *room)
{
    room[0] = mark;
    memcpy(room + 1, name.data, name.size);
    return hf_slice_of(room, 1 + name.size);
}

static struct hf_slice header_key(const struct hf_backlog *backlog)
{
    return hf_slice_of(backlog->header_key, 1 + backlog->name.size);
}

void hf_backlog_open(struct hf_backlog *backlog, struct hf_txn *txn, struct hf_slice name)
{
    HF_ASSERT(name.size > 0 && name.size <= HF_BACKLOG_NAME_LIMIT);
    backlog->txn = txn;
    backlog->now_ms = hf_txn_now_ms(txn);
    backlog->name = name;
    backlog->is_header_changed = false;
    backlog->messages = (struct hf_records){.txn = txn, .shelf = HF_SHELF_QUEUES, .key = name};
    backlog->deliveries = (struct hf_records){
        .txn = txn,
        .shelf = HF_SHELF_DELIVERIES,
        .key = marked(HF_DELIVERIES_MARK, name, backlog->deliveries_key),
    };
    struct hf_item item;
    backlog->exists = hf_txn_get(txn, HF_SHELF_DELIVERIES,
                                 marked(HF_HEADER_MARK, name, backlog->header_key), &item);
    if (!backlog->exists ||
        !hf_records_expect(&backlog->deliveries,
                           hf_backlog_header_read(item.value, &backlog->header)))
        backlog->header = hf_backlog_header_default();
}

void hf_backlog_close(struct hf_backlog *backlog)
{
    hf_records_free(&backlog->messages);
    hf_records_free(&backlog->deliveries);
}

bool hf_backlog_is_sound(const struct hf_backlog *backlog)
{
    return !backlog->messages.is_malformed && !backlog->deliveries.is_malformed;
}

static void save_header(struct hf_backlog *backlog)
{
    struct hf_buffer *record = &backlog->deliveries.draft;
    hf_buffer_clear(record);
    hf_backlog_header_put(record, &backlog->header);
    hf_txn_put(backlog->txn, HF_SHELF_DELIVERIES, header_key(backlog), hf_buffer_view(record),
               HF_NO_DEADLINE);
    /* Takers wait on the key that a put changes. */
    hf_txn_announce(backlog->txn, HF_SHELF_QUEUES, backlog->name);
}

/* The messages' root comes first, since the file of lost writes names them by it. */
void hf_backlog_save(struct hf_backlog *backlog)
{
    bool is_new = !backlog->exists && (backlog->is_header_changed || backlog->messages.is_changed);
    if (is_new)
        hf_records_make(&backlog->messages);
    hf_records_save(&backlog->messages);
    hf_records_save(&backlog->deliveries);
    if (is_new || backlog->is_header_changed || backlog->deliveries.is_changed)
        save_header(backlog);
}

void hf_backlog_configure(struct hf_backlog *backlog, struct hf_backlog_settings settings)
{
    backlog->header.settings = settings;
    backlog->header.configured_index = hf_txn_position(backlog->txn).index;
    backlog->is_header_changed = true;
}

void hf_backlog_delete(struct hf_backlog *backlog)
{
    hf_txn_delete(backlog->txn, HF_SHELF_QUEUES, backlog->name);
    hf_txn_delete(backlog->txn, HF_SHELF_DELIVERIES, backlog->deliveries.key);
    hf_txn_delete(backlog->txn, HF_SHELF_DELIVERIES, header_key(backlog));
}

uint64_t hf_backlog_length(struct hf_backlog *backlog)
{
    return hf_records_root(&backlog->messages)->count;
}

uint64_t hf_backlog_size(struct hf_backlog *backlog)
{
    return hf_records_root(&backlog->messages)->size;
}

uint64_t hf_backlog_put_count(struct hf_backlog *backlog)
{
    return hf_backlog_length(backlog) + backlog->header.acked_count + backlog->header.purged_count;
}

struct hf_timetable_ref hf_backlog_waiting(struct hf_backlog *backlog, enum hf_side side)
{
    return (struct hf_timetable_ref){&backlog->deliveries, &backlog->header.waiting[side], side};
}

struct hf_timetable_ref hf_backlog_leased(struct hf_backlog *backlog, enum hf_side side)
{
    return (struct hf_timetable_ref){&backlog->deliveries, &backlog->header.leased[side],
                                     HF_SIDE_COUNT + side};
}

uint64_t hf_backlog_topic(const struct hf_backlog *backlog, enum hf_side side)
{
    return side == HF_SIDE_LIVE ? hf_topic_of(HF_SHELF_QUEUES, backlog->name)
                                : hf_topic_of(HF_SHELF_DELIVERIES, header_key(backlog));
}

static uint64_t first_ms(const struct hf_timetable *timetable)
{
    return timetable->count > 0 ? timetable->first.time_ms : UINT64_MAX;
}

/* A lease on the live side may end in a dead letter. */
uint64_t hf_backlog_due_ms(const struct hf_backlog *backlog, enum hf_side side)
{
    const struct hf_backlog_header *header = &backlog->header;
    uint64_t due_ms = hf_min(first_ms(&header->waiting[side]), first_ms(&header->leased[side]));
    due_ms = hf_min(due_ms, first_ms(&header->leased[HF_SIDE_LIVE]));
    return due_ms == UINT64_MAX ? 0 : due_ms;
}

uint64_t hf_backlog_count(struct hf_txn *txn)
{
    return hf_txn_count(txn, HF_SHELF_QUEUES);
}

struct hf_scan hf_backlog_scan(struct hf_slice prefix)
{
    return (struct hf_scan){.database = HF_SHELF_QUEUES, .prefix = prefix};
}
