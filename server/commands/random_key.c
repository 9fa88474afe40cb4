/* RANDOMKEY. The store cannot find its nth key, so this draws from a few keys in a row, and the
 * next call draws from the few after those. Every key gets its turn, and in a small database the
 * draw is even. */
#include "base/clock.h"
#include "base/random.h"
#include "server/commands/call.h"
#include "server/commands/cursors.h"
#include "server/commands/handlers.h"

enum {
    CANDIDATE_LIMIT = 64,
    KEYS_PER_STEP = 256,
};

struct draw {
    uint64_t random;
    size_t candidate_count;
    struct hf_buffer key;
};

static bool consider(void *context, struct hf_slice key)
{
    struct draw *draw = context;
    if (hf_prng_between(&draw->random, 0, draw->candidate_count++) == 0) {
        hf_buffer_clear(&draw->key);
        hf_buffer_append(&draw->key, key);
    }
    return draw->candidate_count < CANDIDATE_LIMIT;
}

/* Moves `place`, which ends up empty if there are no more keys. */
static void draw_from(struct hf_call *call, struct hf_buffer *place, struct draw *draw)
{
    struct hf_scan scan = {.database = call->database,
                           .place = hf_buffer_view(place),
                           .budget = KEYS_PER_STEP,
                           .visit = consider,
                           .context = draw};
    bool more = hf_txn_scan(call->txn, &scan);
    while (more && draw->candidate_count == 0 && hf_clock_us() < hf_call_stop_at_us(call))
        more = hf_txn_scan(call->txn, &scan);
    hf_buffer_clear(place);
    if (more)
        hf_buffer_append(place, scan.place);
    if (more && draw->candidate_count == 0)
        hf_reply_out_of_time(call, "RANDOMKEY", "it found only deleted keys, so try again");
}

void hf_run_randomkey(struct hf_call *call)
{
    struct hf_buffer *place = hf_cursors_random_place(call->host->cursors, call->database);
    struct draw draw = {.random = hf_random_id()};
    bool starts_midway = hf_buffer_size(place) > 0;
    if (hf_txn_count(call->txn, call->database) > 0) {
        draw_from(call, place, &draw);
        if (draw.candidate_count == 0 && starts_midway && !hf_call_failed(call))
            draw_from(call, place, &draw);
    }
    if (draw.candidate_count == 0)
        hf_reply_null(call->reply);
    else
        hf_reply_bulk(call->reply, hf_buffer_view(&draw.key));
    hf_buffer_free(&draw.key);
}
