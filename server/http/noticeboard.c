#include "server/http/noticeboard.h"

#include "base/clock.h"

#define PAUSE_US UINT64_C(100000)
#define RETRY_US UINT64_C(1000)

void hf_noticeboard_init(struct hf_noticeboard *board, const struct hf_config *config)
{
    board->draft = (struct hf_http_bulletin){.config = config, .started_ms = hf_wall_ms()};
    pthread_mutex_init(&board->mutex, NULL);
    hf_noticeboard_clear(board, "starting");
}

void hf_noticeboard_free(struct hf_noticeboard *board)
{
    pthread_mutex_destroy(&board->mutex);
}

uint64_t hf_noticeboard_post(struct hf_noticeboard *board, struct hf_front *front, uint64_t now_us)
{
    struct hf_http_bulletin *draft = &board->draft;
    const struct hf_readiness *readiness = hf_front_readiness(front);
    if (now_us < board->due_us && readiness->obstacle == draft->readiness.obstacle &&
        readiness->is_primary == draft->readiness.is_primary)
        return board->due_us;

    draft->absence = NULL;
    draft->taken_us = now_us;
    draft->readiness = *readiness;
    hf_front_take_vitals(front, &draft->vitals);
    hf_history_follow(&draft->history, &draft->vitals, readiness->obstacle == NULL, now_us);
    /* A reader may have lost the processor, and the loop waits for nobody. */
    if (pthread_mutex_trylock(&board->mutex) != 0)
        return board->due_us = now_us + RETRY_US;
    board->posted = *draft;
    pthread_mutex_unlock(&board->mutex);
    return board->due_us = now_us + PAUSE_US;
}

void hf_noticeboard_clear(struct hf_noticeboard *board, const char *reason)
{
    board->draft = (struct hf_http_bulletin){
        .config = board->draft.config, .started_ms = board->draft.started_ms, .absence = reason};
    board->due_us = 0;
    pthread_mutex_lock(&board->mutex);
    board->posted = board->draft;
    pthread_mutex_unlock(&board->mutex);
}

void hf_noticeboard_read(struct hf_noticeboard *board, struct hf_http_bulletin *bulletin)
{
    pthread_mutex_lock(&board->mutex);
    *bulletin = board->posted;
    pthread_mutex_unlock(&board->mutex);
}
