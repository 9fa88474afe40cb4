#include "server/commands/rows.h"

#include "server/commands/queues/queue_call.h"

/* clang-format off */
static const struct hf_command empty_take =
    {"queue.take", -2, HF_ACCESS_READ, hf_run_queue_take_none, NO_KEYS, NEEDS_BOTH, .name_word = 1};

static const struct hf_command rows[] = {
    {"queue.ack", 3, HF_ACCESS_WRITE, hf_run_queue_ack, NO_KEYS, NEEDS(WRITE), .name_word = 1, .fails_whole = true,
        .never_shed = true,
        ABOUT(QUEUES, "name receipt", "Removes a message whose work is done.")},
    {"queue.ackmany", -3, HF_ACCESS_WRITE, hf_run_queue_ackmany, NO_KEYS, NEEDS(WRITE), .name_word = 1, .never_shed = true,
        ABOUT(QUEUES, "name receipt [receipt ...]",
              "Removes several messages, and says which receipts were stale.")},
    {"queue.config", -2, HF_ACCESS_WRITE, hf_run_queue_config, NO_KEYS, NEEDS(WRITE), .name_word = 1, .never_shed = true,
        ABOUT(QUEUES, "name [MAXLENGTH count] [MAXSIZE bytes] [MAXATTEMPTS count] [LEASE ms]",
              "Shows or changes a queue's settings.")},
    {"queue.delete", 2, HF_ACCESS_WRITE, hf_run_queue_delete, NO_KEYS, NEEDS(WRITE), .name_word = 1, .never_shed = true,
        ABOUT(QUEUES, "name", "Removes a queue, with its dead letters and settings.")},
    {"queue.extend", 4, HF_ACCESS_WRITE, hf_run_queue_extend, NO_KEYS, NEEDS(WRITE), .name_word = 1, .fails_whole = true,
        .never_shed = true,
        ABOUT(QUEUES, "name receipt lease-ms", "Renews a message's lease.")},
    {"queue.list", -1, HF_ACCESS_READ, hf_run_queue_list, NO_KEYS, NEEDS(READ), MINDS_PREFIXES, .never_shed = true,
        ABOUT(QUEUES, "[prefix]", "The names of the queues.")},
    {"queue.nack", -3, HF_ACCESS_WRITE, hf_run_queue_nack, NO_KEYS, NEEDS(WRITE), .name_word = 1, .fails_whole = true,
        .never_shed = true,
        ABOUT(QUEUES, "name receipt [DELAY ms]", "Gives a message back.")},
    {"queue.peek", -2, HF_ACCESS_READ, hf_run_queue_peek, NO_KEYS, NEEDS(READ), .name_word = 1,
        ABOUT(QUEUES, "name [COUNT count]", "The next messages, without taking them.")},
    {"queue.purge", -2, HF_ACCESS_WRITE, hf_run_queue_purge, NO_KEYS, NEEDS(WRITE), .name_word = 1, .never_shed = true,
        ABOUT(QUEUES, "name [COUNT count]", "Discards the next messages.")},
    {"queue.put", -3, HF_ACCESS_WRITE, hf_run_queue_put, NO_KEYS, NEEDS(WRITE), .name_word = 1, .fails_whole = true,
        ABOUT(QUEUES, "name body [DELAY ms]", "Adds a message, and answers with its id.")},
    {"queue.putmany", -4, HF_ACCESS_WRITE, hf_run_queue_putmany, NO_KEYS, NEEDS(WRITE), .name_word = 1, .fails_whole = true,
        ABOUT(QUEUES, "name delay-ms body [body ...]", "Adds several messages, all or none.")},
    {"queue.redrive", -2, HF_ACCESS_WRITE, hf_run_queue_redrive, NO_KEYS, NEEDS(WRITE), .name_word = 1, .never_shed = true,
        ABOUT(QUEUES, "name [COUNT count]", "Moves dead letters back to their queue.")},
    {"queue.stats", 2, HF_ACCESS_READ, hf_run_queue_stats, NO_KEYS, NEEDS(READ), .name_word = 1, .never_shed = true,
        ABOUT(QUEUES, "name", "How many messages are ready, delayed, leased and dead.")},
    {"queue.take", -2, HF_ACCESS_WRITE, hf_run_queue_take, NO_KEYS, NEEDS_BOTH, .name_word = 1, .may_wait = true,
        .declined = &empty_take,
        ABOUT(QUEUES, "name [COUNT count] [LEASE ms] [WAIT ms]", "Leases the next messages.")},
};
/* clang-format on */

const struct hf_rows hf_queue_rows = {rows, HF_COUNT_OF(rows)};
