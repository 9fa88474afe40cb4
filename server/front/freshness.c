#include "server/front/freshness.h"

#define PROBE_PAUSE_US UINT64_C(40000)

static void send_probe(const struct hf_route *route, bool wants_briefing)
{
    Hf__Probe probe = HF__PROBE__INIT;
    probe.channel = route->number;
    probe.wants_briefing = wants_briefing;
    Hf__Envelope envelope = HF__ENVELOPE__INIT;
    envelope.content_case = HF__ENVELOPE__CONTENT_PROBE;
    envelope.probe = &probe;
    hf_link_send(route->link, &envelope, (struct hf_slice){0});
}

static void ask(struct hf_freshness *freshness, const struct hf_route *route)
{
    freshness->probe = HF_PROBE_SENT;
    freshness->route_number = route->number;
    freshness->asked_us = hf_member_now_us(route->member);
    if (route->link != NULL) {
        send_probe(route, freshness->wants_briefing);
        freshness->wants_briefing = false;
        return;
    }
    freshness->index = hf_member_view(route->member)->acknowledged_index;
    freshness->gate = hf_member_gate(route->member, freshness->index, HF_EVIDENCE_LEASE);
}

static void conclude(struct hf_freshness *freshness, const struct hf_route *route)
{
    if (freshness->probe == HF_PROBE_SENT && route->link == NULL &&
        hf_member_is_open(route->member, &freshness->gate))
        freshness->probe = HF_PROBE_ANSWERED;
    if (freshness->probe == HF_PROBE_ANSWERED &&
        hf_member_view(route->member)->commit_index >= freshness->index) {
        freshness->as_of_us = freshness->asked_us;
        freshness->probe = HF_PROBE_NONE;
    }
}

void hf_freshness_update(struct hf_freshness *freshness, const struct hf_route *route)
{
    if (freshness->route_number != route->number)
        freshness->probe = HF_PROBE_NONE;
    conclude(freshness, route);
    bool is_due = route->link != NULL &&
                  hf_member_now_us(route->member) - freshness->asked_us >= PROBE_PAUSE_US;
    if (freshness->probe != HF_PROBE_NONE || !route->ready ||
        (!is_due && freshness->as_of_us >= freshness->wanted_us))
        return;
    ask(freshness, route);
    conclude(freshness, route);
}

void hf_freshness_on_answer(struct hf_freshness *freshness, const Hf__ProbeAnswer *answer)
{
    if (freshness->probe != HF_PROBE_SENT || answer->channel != freshness->route_number)
        return;
    freshness->probe = HF_PROBE_ANSWERED;
    freshness->index = answer->index;
}
