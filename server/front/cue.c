#include "server/front/cue.h"

struct hf_cue_wait hf_cue_await(struct hf_dispatch *dispatch, enum hf_cue cue, uint64_t timeout_us)
{
    uint64_t now_us = hf_member_now_us(dispatch->route.member);
    if (cue == HF_CUE_PRIMARY)
        return (struct hf_cue_wait){cue, now_us, dispatch->had_primary_us + HF_PATIENCE_US};
    dispatch->freshness.wanted_us = now_us;
    return (struct hf_cue_wait){cue, now_us,
                                now_us + (cue == HF_CUE_MESSAGES ? timeout_us : HF_PATIENCE_US)};
}

/* A client may see the primary die before this member does, and node-redis dials the one that
 * SENTINEL MASTER then names for ever. */
static bool doubts_primary(const struct hf_dispatch *dispatch, const struct hf_cue_wait *wait)
{
    if (dispatch->roll.primary.is_up)
        return dispatch->freshness.as_of_us < wait->since_us;
    return hf_member_now_us(dispatch->route.member) < dispatch->had_primary_us + HF_PATIENCE_US;
}

enum hf_cue_state hf_cue_state(const struct hf_dispatch *dispatch, const struct hf_cue_wait *wait)
{
    bool is_late = hf_member_now_us(dispatch->route.member) >= wait->until_us;
    bool is_delivered = dispatch->delivered_us >= wait->since_us;
    switch (wait->cue) {
    case HF_CUE_NONE: break;
    case HF_CUE_MESSAGES:
        if (!is_delivered)
            return is_late ? HF_CUE_MISSED : HF_CUE_PENDING;
        break;
    case HF_CUE_MESSAGES_IF_ANY:
        if (!is_delivered && !is_late && dispatch->route.ready)
            return HF_CUE_PENDING;
        break;
    case HF_CUE_PRIMARY:
        if (!dispatch->roll.primary.is_up && !is_late)
            return HF_CUE_PENDING;
        break;
    case HF_CUE_LIVE_PRIMARY:
        if (doubts_primary(dispatch, wait) && !is_late)
            return HF_CUE_PENDING;
        break;
    }
    return HF_CUE_GIVEN;
}
