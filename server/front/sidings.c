#include "server/front/sidings.h"

#define CHEAP_US UINT64_C(50)
#define KEPT_US UINT64_C(1000000)
#define SIZE_LIMIT (16 * HF_MIB)

struct hf_siding *hf_sidings_find(struct hf_sidings *sidings, const struct hf_channel *channel,
                                  uint64_t connection)
{
    for (size_t i = 0; sidings->count > 0 && i < HF_SIDING_LIMIT; i++) {
        if (sidings->at[i].channel == channel && sidings->at[i].connection == connection)
            return &sidings->at[i];
    }
    return NULL;
}

void hf_sidings_note_run(struct hf_sidings *sidings, struct hf_channel *channel,
                         uint64_t connection, uint64_t begun_us, uint64_t now_us)
{
    if (sidings->streak.connection != connection)
        sidings->streak.us = 0;
    sidings->streak.connection = connection;
    if (now_us - begun_us > CHEAP_US)
        sidings->streak.us += now_us - begun_us;
    if (sidings->streak.us < HF_SIDING_SHARE_US || sidings->count == HF_SIDING_LIMIT)
        return;
    sidings->streak.us = 0;
    struct hf_siding *siding = sidings->at;
    while (siding->channel != NULL)
        siding++;
    *siding = (struct hf_siding){
        .channel = channel,
        .connection = connection,
        .stint.was_long = now_us - begun_us >= HF_LONG_TURN_US,
        .kept_until_us = now_us + KEPT_US,
    };
    sidings->count++;
}

bool hf_sidings_add(struct hf_sidings *sidings, struct hf_siding *siding, struct hf_slice request)
{
    size_t size = 0;
    for (size_t i = 0; i < HF_SIDING_LIMIT; i++)
        size += hf_buffer_size(&sidings->at[i].requests);
    if (size < SIZE_LIMIT)
        hf_buffer_append(&siding->requests, request);
    return size < SIZE_LIMIT;
}

static void release(struct hf_sidings *sidings, struct hf_siding *siding)
{
    hf_buffer_free(&siding->requests);
    *siding = (struct hf_siding){0};
    sidings->count--;
}

void hf_sidings_free_if_idle(struct hf_sidings *sidings, struct hf_siding *siding, uint64_t now_us)
{
    hf_buffer_shrink(&siding->requests, 0);
    if (hf_buffer_size(&siding->requests) == 0 && now_us >= siding->kept_until_us)
        release(sidings, siding);
}

void hf_sidings_end_turn(struct hf_sidings *sidings, struct hf_siding *siding,
                         const struct hf_turns *turns, uint64_t begun_us, uint64_t now_us)
{
    hf_stint_end(&siding->stint, turns, begun_us, now_us);
    siding->kept_until_us = now_us - begun_us >= HF_SIDING_SHARE_US ? now_us + KEPT_US : 0;
    hf_sidings_free_if_idle(sidings, siding, now_us);
}

void hf_sidings_close(struct hf_sidings *sidings, const struct hf_channel *channel)
{
    for (size_t i = 0; i < HF_SIDING_LIMIT; i++) {
        if (sidings->at[i].channel == channel)
            release(sidings, &sidings->at[i]);
    }
}
