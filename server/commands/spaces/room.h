/* What is evicted, and when: for a request that would pass a space's limit or the store's, and in
 * the background. A request is judged by its net effect, and never has to free more than it adds.
 * Private to this folder. */
#pragma once

#include "server/commands/command.h"
#include "server/commands/spaces/evictor.h"

/* Bytes that the background keeps free for a moment, for a request that was told to come again. */
struct hf_reservation {
    uint64_t size;
    uint64_t until_ms;
};

/* Zero it, and set the first three fields. */
struct hf_room {
    struct hf_ledger *ledger;
    struct hf_evictor *evictor;
    uint64_t data_limit; /* The store's, or 0. */

    struct hf_reservation in_store;
    struct hf_reservation in_spaces[HF_SPACE_LIMIT];
};

/* HF_FULL, which is then the reply too, or HF_REFUSED if there will soon be room. After either, the
 * caller undoes the transaction. */
enum hf_status hf_room_make(struct hf_room *room, struct hf_reply *reply);

/* Evicts one key or session that is in the way, or looks for one. False if there is no need. */
bool hf_room_tend(struct hf_room *room);
