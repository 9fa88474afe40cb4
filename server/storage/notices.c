#include "server/storage/notices.h"

#include <stdio.h>

#include "server/storage/internal.h"

void hf_txn_set_notices(struct hf_txn *txn, unsigned notices)
{
    txn->notices = notices;
}

static void publish_on(struct hf_txn *txn, const char *family, unsigned database,
                       struct hf_slice name, struct hf_slice message)
{
    char channel[HF_CHANNEL_LIMIT];
    size_t size = snprintf(channel, sizeof(channel), "__%s@%u__:", family, database);
    HF_ASSERT(size + name.size <= sizeof(channel));
    if (name.size > 0)
        memcpy(channel + size, name.data, name.size);
    hf_txn_publish(txn, hf_slice_of(channel, size + name.size), message);
}

void hf_txn_notify(struct hf_txn *txn, enum hf_notice class, const char *event, unsigned database,
                   struct hf_slice key)
{
    if ((txn->notices & class) == 0 || database >= HF_DATABASE_COUNT)
        return;
    if (txn->notices & HF_NOTIFY_BY_KEY)
        publish_on(txn, "keyspace", database, key, hf_slice_of_text(event));
    if (txn->notices & HF_NOTIFY_BY_EVENT)
        publish_on(txn, "keyevent", database, hf_slice_of_text(event), key);
}
