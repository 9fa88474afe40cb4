#include "server/departure.h"

#include "base/clock.h"
#include "base/log.h"

#define DRAIN_US UINT64_C(3000000) /* Longer than the default --request-timeout. */
#define POLL_US UINT64_C(5000)

unsigned hf_departure_limit_s(const struct hf_config *config)
{
    uint64_t limit_us = hf_max(config->drain_delay_ms * HF_US_PER_MS, HF_STOP_US) + DRAIN_US;
    return (unsigned)((limit_us + HF_US_PER_S - 1) / HF_US_PER_S);
}

void hf_departure_begin(struct hf_departure *departure, struct hf_member *member,
                        const struct hf_config *config)
{
    departure->has_begun = true;
    departure->serve_until_us =
        hf_member_read_clock(member) + config->drain_delay_ms * HF_US_PER_MS;
    hf_member_take_leave(member);
}

bool hf_departure_advance(struct hf_departure *departure, struct hf_front *front, uint64_t now_us,
                          uint64_t *due_us)
{
    if (!departure->has_begun)
        return true; /* It leaves of its own accord, because its files are damaged. */
    if (now_us < departure->serve_until_us) {
        *due_us = hf_min(*due_us, departure->serve_until_us);
        return false;
    }
    if (departure->draining_since_us == 0)
        departure->draining_since_us = now_us;
    uint64_t spent_us = now_us - departure->draining_since_us;
    size_t left_count = hf_front_drain(front, departure->draining_since_us);
    if (left_count > 0 && spent_us >= DRAIN_US)
        hf_log_warning("closing the connections that did not drain in time: %zu", left_count);
    *due_us = hf_min(*due_us, now_us + POLL_US);
    return left_count == 0 || spent_us >= DRAIN_US;
}
