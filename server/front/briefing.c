#include "server/front/briefing.h"

#define PAUSE_US UINT64_C(500000)
#define LIFE_US UINT64_C(2000000)

void hf_briefing_send(struct hf_link *link, const struct hf_config *config,
                      const struct hf_dispatch *dispatch)
{
    if (!hf_member_view(dispatch->route.member)->serving)
        return;
    struct hf_packed_status packed;
    hf_status_pack(&packed, config, dispatch);
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_BRIEFING;
    envelope.briefing = (ProtobufCBinaryData){packed.size, packed.bytes};
    hf_link_send(link, &envelope, (struct hf_slice){0});
}

const struct hf_packed_status *hf_briefing_follow(struct hf_briefing *briefing,
                                                  struct hf_dispatch *dispatch)
{
    const struct hf_route *route = &dispatch->route;
    uint64_t now_us = hf_member_now_us(route->member);
    if (route->link == NULL || !route->ready)
        return NULL;
    if (now_us - briefing->asked_us >= PAUSE_US) {
        briefing->asked_us = now_us;
        dispatch->freshness.wants_briefing = true;
    }
    bool is_recent =
        briefing->route_number == route->number && now_us - briefing->heard_us <= LIFE_US;
    return is_recent ? &briefing->status : NULL;
}

void hf_briefing_hear(struct hf_briefing *briefing, const struct hf_route *route,
                      struct hf_slice status)
{
    if (status.size == 0 || status.size > sizeof(briefing->status.bytes))
        return;
    memcpy(briefing->status.bytes, status.data, status.size);
    briefing->status.size = status.size;
    briefing->heard_us = hf_member_now_us(route->member);
    briefing->route_number = route->number;
}
