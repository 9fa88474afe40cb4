#include "server/http/history.h"

#define SAMPLE_US UINT64_C(1000000)
#define TAIL 0.99

static struct hf_sample sample_between(const struct hf_totals *before,
                                       const struct hf_totals *after)
{
    double seconds = (double)(after->at_us - before->at_us) / 1e6;
    struct hf_timings reads = hf_timings_since(&before->timings.reads, &after->timings.reads);
    struct hf_timings writes = hf_timings_since(&before->timings.writes, &after->timings.writes);
    struct hf_timings syncs = hf_timings_since(&before->syncs, &after->syncs);
    bool follows_log = before->commit_index != 0 && after->commit_index >= before->commit_index;
    return (struct hf_sample){
        .ended_us = after->at_us,
        .read_rate = (double)hf_timings_count(&reads) / seconds,
        .write_rate = (double)hf_timings_count(&writes) / seconds,
        .commit_rate =
            follows_log ? (double)(after->commit_index - before->commit_index) / seconds : 0,
        .read_p99_us = hf_timings_quantile_us(&reads, TAIL),
        .write_p99_us = hf_timings_quantile_us(&writes, TAIL),
        .sync_p99_us = hf_timings_quantile_us(&syncs, TAIL),
    };
}

static void add(struct hf_traffic_history *history, struct hf_sample sample)
{
    if (history->count == HF_HISTORY_SIZE)
        memmove(history->samples, history->samples + 1, --history->count * sizeof(sample));
    history->samples[history->count++] = sample;
}

void hf_history_follow(struct hf_traffic_history *history, const struct hf_vitals *vitals,
                       bool is_ready, uint64_t now_us)
{
    bool has_begun = history->before.at_us != 0;
    if (has_begun && now_us - history->before.at_us < SAMPLE_US)
        return;
    struct hf_totals totals = {now_us, vitals->timings, vitals->syncs,
                               is_ready ? vitals->commit_index : 0};
    if (has_begun)
        add(history, sample_between(&history->before, &totals));
    history->before = totals;
}
