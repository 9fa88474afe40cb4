#include "server/front/freshness.h"

#define PROBE_PAUSE_US UINT64_C(40000)

static void send_probe(const struct hf_route *route)
{
    Hf__Probe probe = HF__PROBE__INIT;
    probe.channel = route->number;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_PROBE;
    envelope.probe = &probe;
    hf_link_send(route->link, &envelope, (struct hf_slice){0});
}

void hf_freshness_update(struct hf_freshness *freshness, const struct hf_route *route)
{
    if (freshness->route_number != route->number)
        freshness->probe = HF_PROBE_NONE;
    if (freshness->probe == HF_PROBE_ANSWERED &&
        hf_member_view(route->member)->commit_index >= freshness->index) {
        freshness->as_of_us = freshness->asked_us;
        freshness->probe = HF_PROBE_NONE;
    }
    uint64_t now_us = hf_member_now_us(route->member);
    if (freshness->probe != HF_PROBE_NONE || route->link == NULL || !route->ready ||
        now_us - freshness->asked_us < PROBE_PAUSE_US)
        return;
    freshness->probe = HF_PROBE_SENT;
    freshness->route_number = route->number;
    freshness->asked_us = now_us;
    send_probe(route);
}

void hf_freshness_on_answer(struct hf_freshness *freshness, const Hf__ProbeAnswer *answer)
{
    if (freshness->probe != HF_PROBE_SENT || answer->channel != freshness->route_number)
        return;
    freshness->probe = HF_PROBE_ANSWERED;
    freshness->index = answer->index;
}
