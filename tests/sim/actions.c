#include "actions.h"

#include "branch.h"
#include "checks.h"
#include "network.h"
#include "trace.h"
#include "vote_checks.h"

static struct sim_entry *find_or_add(struct sim *sim, struct sim_member *member,
                                     struct hf_slice bytes)
{
    struct sim_entry *last = member->disk.current.last;
    struct sim_entry *entry = history_find(last, bytes);
    if (entry != NULL)
        return entry;
    entry = history_add(&sim->arena, last, bytes, sim->now_us);
    if (entry == NULL)
        sim_fail(sim, "%s appended an entry that cannot follow " POSITION_FORMAT, member->id.text,
                 POSITION_OF(last));
    check_new_entry(sim, member, entry);
    sim->totals.of[TALLY_GROUP_CHANGES] +=
        entry->fields.kind == HF_ENTRY_GROUP && index_of(entry) > 1;
    return entry;
}

static void append(struct sim *sim, struct sim_member *member, struct hf_slice run)
{
    do {
        const char *start = run.data;
        struct hf_entry fields;
        if (!hf_entry_take(&run, &fields))
            sim_fail(sim, "%s appended a malformed run", member->id.text);
        struct hf_slice bytes = hf_slice_of(start, HF_ENTRY_HEADER_SIZE + fields.payload.size);
        disk_append(&member->disk, find_or_add(sim, member, bytes));
    } while (run.size > 0);
}

static void cut(struct sim *sim, struct sim_member *member, struct hf_position position)
{
    struct sim_disk *disk = &member->disk;
    if (position.index < index_of(disk->checkpoint) ||
        position.index > index_of(disk->current.last))
        sim_fail(sim, "%s cut outside its log, or into its checkpoint", member->id.text);
    struct sim_entry *last_kept = history_at(disk->current.last, position.index);
    if (epoch_of(last_kept) != position.epoch)
        sim_fail(sim, "%s cut at an entry that it does not hold", member->id.text);
    check_drop(sim, member, last_kept);
    sim->totals.of[TALLY_CUTS]++;
    disk_cut(disk, last_kept);
}

static void restart(struct sim *sim, struct sim_member *member, struct hf_position position)
{
    struct sim_disk *disk = &member->disk;
    if (!hf_position_equal(position, disk->checkpoint->fields.position))
        sim_fail(sim, "%s restarted its log away from its copy", member->id.text);
    check_drop(sim, member, disk->checkpoint);
    disk_restart(disk, disk->checkpoint);
}

static void send_copy(struct sim *sim, struct sim_member *member, const struct hf_id *id)
{
    struct sim_member *peer = sim_member_named(sim, id);
    if (peer == NULL || peer == member)
        sim_fail(sim, "%s sent a copy to \"%s\"", member->id.text, id->text);
    network_send_copy(sim, member, peer);
}

static void count_news(struct sim_totals *totals, enum hf_news_kind kind)
{
    switch (kind) {
    case HF_NEWS_FOUNDED: totals->of[TALLY_FOUNDINGS]++; break;
    case HF_NEWS_STANDING_AFTER_SILENCE:
    case HF_NEWS_STANDING_AFTER_REFUSAL:
    case HF_NEWS_STANDING_BY_ORDER:
    case HF_NEWS_STANDING_AFTER_HANDOVER: totals->of[TALLY_CANDIDACIES]++; break;
    case HF_NEWS_ELECTED: totals->of[TALLY_ELECTIONS]++; break;
    case HF_NEWS_LOST_MAJORITY: totals->of[TALLY_MAJORITIES_LOST]++; break;
    case HF_NEWS_HANDED_OVER: totals->of[TALLY_HANDOVERS]++; break;
    case HF_NEWS_HANDOVER_FAILED: totals->of[TALLY_HANDOVERS_FAILED]++; break;
    case HF_NEWS_READMITTING: totals->of[TALLY_READMISSIONS]++; break;
    case HF_NEWS_ADDING: totals->of[TALLY_ADDITIONS]++; break;
    case HF_NEWS_PROMOTING: totals->of[TALLY_PROMOTIONS]++; break;
    case HF_NEWS_REMOVING: totals->of[TALLY_REMOVALS]++; break;
    case HF_NEWS_READDRESSING: totals->of[TALLY_NEW_ADDRESSES]++; break;
    case HF_NEWS_STANDING_AS_REGENT: totals->of[TALLY_REGENCIES]++; break;
    case HF_NEWS_MAKING_WAY: totals->of[TALLY_WAYS_MADE]++; break;
    case HF_NEWS_DEGRADED: totals->of[TALLY_DEGRADATIONS]++; break;
    case HF_NEWS_MOVING_TIE_BREAK: totals->of[TALLY_TIE_BREAK_MOVES]++; break;
    case HF_NEWS_FORCED: totals->of[TALLY_FORCES]++; break;
    case HF_NEWS_RESTORED:
    case HF_NEWS_OUTDATED:
    case HF_NEWS_FOLLOWING:
    case HF_NEWS_DEPOSED: break;
    }
}

static void send_message(struct sim *sim, struct sim_member *member,
                         const struct hf_message *message)
{
    check_message(sim, member, message);
    check_told_branch(sim, member, message);
    check_election_message(sim, member, message);
    sim->totals.of[TALLY_VOTES] += message->kind == HF_MESSAGE_VOTE_REPLY && message->accepted;
    network_send(sim, member, message);
}

void action_carry_out(struct sim *sim, struct sim_member *member, const struct hf_action *action)
{
    trace_action(sim, member, action);
    switch (action->kind) {
    case HF_ACTION_SEND: send_message(sim, member, &action->message); break;
    case HF_ACTION_APPEND: append(sim, member, action->entries); break;
    case HF_ACTION_CUT: cut(sim, member, action->position); break;
    case HF_ACTION_RESTART: restart(sim, member, action->position); break;
    case HF_ACTION_SAVE_VOTE:
        check_vote(sim, member, &action->vote);
        disk_save_vote(&member->disk, &action->vote);
        break;
    case HF_ACTION_SEND_COPY: send_copy(sim, member, &action->peer); break;
    case HF_ACTION_GIVE_UP: member->said.kept_index = action->index; break; /* It exits next. */
    case HF_ACTION_ANNOUNCE: count_news(&sim->totals, action->news.kind); break;
    }
}
