/* Telling the operator what the group has decided. */
#include "base/log.h"
#include "server/member/state.h"

static const struct {
    const char *level;
    const char *before_peer;
    const char *after_peer;
} wordings[] = {
    [HF_NEWS_FOUNDED] = {"info", "founding the group: every member is present and empty", ""},
    [HF_NEWS_STANDING_AFTER_SILENCE] = {"info", "standing for election: no primary is heard", ""},
    [HF_NEWS_STANDING_AFTER_REFUSAL] = {"info", "standing for election: the primary is gone", ""},
    [HF_NEWS_STANDING_AFTER_HANDOVER] = {"info", "standing for election: the primary asked", ""},
    [HF_NEWS_ELECTED] = {"info", "elected primary", ""},
    [HF_NEWS_FOLLOWING] = {"info", "following primary ", ""},
    [HF_NEWS_DEPOSED] = {"warning", "no longer primary: a newer epoch has begun", ""},
    [HF_NEWS_LOST_MAJORITY] = {"warning", "no longer primary: a majority has gone silent", ""},
    [HF_NEWS_HANDED_OVER] = {"info", "handed over to member ", ""},
    [HF_NEWS_HANDOVER_FAILED] = {"warning", "still primary: member ", " could not take over"},
    [HF_NEWS_READMITTING] = {"info", "readmitting member ", ", whose data directory is new"},
    [HF_NEWS_ADDING] = {"info", "adding member ", ""},
    [HF_NEWS_PROMOTING] = {"info", "giving a vote to member ", ", which has caught up"},
    [HF_NEWS_REMOVING] = {"info", "removing member ", ""},
    [HF_NEWS_READDRESSING] = {"info", "member ", " has a new address"},
    [HF_NEWS_STANDING_BY_ORDER] = {"info", "standing for election: an operator asked", ""},
    [HF_NEWS_STANDING_AS_REGENT] = {"info", "standing for election only to bring member ",
                                    " up to date"},
    [HF_NEWS_MAKING_WAY] = {"info", "making way for member ",
                            ", which is fitter to be the primary"},
    [HF_NEWS_DEGRADED] = {"warning", "the pair is degraded: going on without member ",
                          ", on one disk"},
    [HF_NEWS_RESTORED] = {"info", "the pair is whole again: member ", " has caught up"},
    [HF_NEWS_MOVING_TIE_BREAK] = {"info", "moving the tie-break to member ", ""},
    [HF_NEWS_FORCED] = {"warning", "forced: a new history begins, with this member's vote alone",
                        ""},
    [HF_NEWS_OUTDATED] = {"warning", "giving up this member's data: member ",
                          " has a newer history"},
};
_Static_assert(HF_COUNT_OF(wordings) == HF_NEWS_LAST_KIND + 1, "every kind needs its wording");

void hf_report_news(const struct hf_news *news)
{
    hf_log(wordings[news->kind].level, "epoch %" PRIu64 ": %s%s%s", news->epoch,
           wordings[news->kind].before_peer, news->peer.text, wordings[news->kind].after_peer);
}

static void report_replication(const struct hf_member *member)
{
    const struct hf_config *config = member->config;
    enum hf_mode mode = member->view->group->mode;
    bool overruled = !member->mode_reported && config->mode_given && config->founding.mode != mode;
    hf_log(overruled ? "warning" : "info", "replication is %s%s",
           mode == HF_MODE_SYNC ? "sync" : "async",
           overruled ? ", as the group's log says: --replication applies only to a new group, so "
                       "change it with `holdfast replication`"
                     : "");
}

static void report_failover(const struct hf_member *member)
{
    const struct hf_config *config = member->config;
    enum hf_failover failover = member->view->group->failover;
    bool overruled =
        !member->mode_reported && config->failover_given && config->founding.failover != failover;
    if (overruled || failover != member->reported_failover)
        hf_log(overruled ? "warning" : "info", "failover is %s%s",
               failover == HF_FAILOVER_MANUAL ? "manual" : "automatic",
               overruled ? ", as the group's log says: --failover applies only to a new group, so "
                           "change it with `holdfast failover-mode`"
                         : "");
}

void hf_report_mode(struct hf_member *member)
{
    const struct hf_group *group = member->view->group;
    if (group->id == 0)
        return;
    if (!member->mode_reported || member->reported_mode != group->mode)
        report_replication(member);
    report_failover(member);
    member->mode_reported = true;
    member->reported_mode = group->mode;
    member->reported_failover = group->failover;
}
