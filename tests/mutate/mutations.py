"""One-line changes to the server, each of which removes a safety rule."""

from typing import NamedTuple


class Mutation(NamedTuple):
    name: str
    rule: str  # What no longer holds.
    path: str
    old: str  # Part of one line, found nowhere else in the file.
    new: str


CORE = "replication/core/"
LOG = "replication/wal/"
MEMBER = "server/member/"
FRONT = "server/front/"

MUTATIONS = [
    Mutation("vote-for-any-log", "A vote goes to no log that is behind the voter's",
             CORE + "election.c", "struct hf_position own = replica->history.last;",
             "struct hf_position own = last;"),
    Mutation("vote-unsaved", "A vote is saved before it is cast",
             CORE + "election.c", "if (replica->vote_saved)", "if (true)"),
    Mutation("vote-in-lease", "No member votes within a lease",
             CORE + "secondary.c", "promised_until_us = replica->now.us + HF_LEASE_US;",
             "promised_until_us = replica->now.us;"),
    Mutation("commit-alone", "An entry commits on a majority of disks",
             CORE + "primary.c", "HF_MARK_SYNCED, view->synced_index), view->synced_index);",
             "HF_MARK_SYNCED, 0) | UINT64_MAX, view->synced_index);"),
    Mutation("report-unsynced", "A secondary reports only what it has synced",
             CORE + "secondary.c",
             "return hf_min(replica->secondary.matched_index, replica->view.synced_index);",
             "return replica->secondary.matched_index;"),
    Mutation("no-max-lag", "Async mode stops at `--max-lag`",
             CORE + "primary.c", "commit_lag->covered_us > replica->max_lag_us;",
             "commit_lag->covered_us > UINT32_MAX;"),
    Mutation("pair-on-one-disk", "A pair waits for both disks unless it is degraded",
             CORE + "pair.c", "uint64_t index = needed_by(replica, &replica->history.group);",
             "uint64_t index = UINT64_MAX;"),
    Mutation("no-joint-quorum", "While the members change, the old quorum must agree too",
             CORE + "group.c", "HF_TENURE_ENTERING, &group->old_tie_break, values)",
             "HF_TENURE_LEAVING, &group->tie_break, values)"),
    Mutation("ignore-newer-history", "A member of an older history gives up its data",
             CORE + "fork.c", "give_up(replica, shared_index(replica, &message->fork));",
             "(void)shared_index(replica, &message->fork);"),

    Mutation("no-sync", "The log is synced before it is called durable",
             LOG + "files.c", "status == HF_OK ? wal_file_sync(&files->file, err) : status;",
             "status;"),
    Mutation("state-unsynced", "The vote and the list of segments are synced",
             LOG + "state_file.c", "status == HF_OK ? wal_file_sync(&file->file, err) : status;",
             "status;"),
    Mutation("stale-progress", "What a cut undid does not count as synced",
             LOG + "wal.c", "if (report.synced.change_count >= wal->changes_to_last_cut)",
             "if (true)"),
    Mutation("checkpoint-uncommitted", "The store holds nothing that could be rolled back",
             MEMBER + "member.c", "hf_min(member->view->commit_index, member->view->synced_index)",
             "member->view->synced_index"),

    Mutation("reply-at-once", "A write's reply waits for its entry",
             FRONT + "executor.c", "hf_member_gate(member, position.index, HF_EVIDENCE_ENTRY)",
             "hf_member_gate(member, 0, HF_EVIDENCE_ENTRY)"),
    Mutation("dirty-read", "A read's reply waits for the entries that it saw",
             FRONT + "executor.c", "observed_index = hf_txn_observed_index(txn);",
             "observed_index = 0;"),
    Mutation("read-without-lease", "A read needs the lease, or a round of heartbeats",
             MEMBER + "member.c", "member->now.us >= view->lease_until_us", "false"),
    Mutation("stale-without-bound", "A stale read is no older than it allows",
             FRONT + "intake.c", "max_age_ms * HF_US_PER_MS", "(max_age_ms + 60000) * 1000"),
    Mutation("false-unavailable", "\"Unavailable\" means not applied",
             FRONT + "conveyor.c", "if (may_have_applied)", "if (may_have_applied && false)"),
    Mutation("no-second-copy", "With `--min-copies 2`, a reply waits for a second disk",
             MEMBER + "member.c", "member->config->min_copies < 2", "true"),
    Mutation("no-quota", "No write takes the data beyond `--max-data`",
             "server/commands/spaces/room.c", "excess_of(growth.bytes, size, room",
             "excess_of(growth.bytes, size - (uint64_t)growth.bytes, room"),

    Mutation("no-receipt", "A forwarded write that is in the log is not sent again",
             FRONT + "conveyor_fates.c", "pending->entry = entry->position;", ""),
    Mutation("no-fence", "A forwarder resends only once its log has reached the fence",
             FRONT + "conveyor_fates.c", "return hf_route_has_reached_fence(route)", "return true"),
    Mutation("trust-cut-receipt", "A receipt counts only if its entry was not cut",
             FRONT + "conveyor_fates.c", "if (index != 0 && epoch == pending->entry.epoch)",
             "if (index != 0)"),
    Mutation("forget-copy", "After a full copy, a forwarded write's outcome is unknown",
             FRONT + "conveyor_fates.c", "return released || pending->untraceable ?",
             "return released ?"),
    Mutation("no-tags", "A tagged write applies once",
             FRONT + "answers.c", "if (known && recall_from(item.value, tag, reply))",
             "if (false && recall_from(item.value, tag, reply))"),
    Mutation("token-without-epoch", "A fencing token is never issued twice",
             "server/sessions/locks.c", "hf_txn_position(txn).epoch << TOKEN_EPOCH_SHIFT", "1"),
    Mutation("any-receipt", "A stale receipt is refused",
             "server/queues/leases.c", " && lease->receipt.token == receipt.token;", ";"),
    Mutation("receipt-without-entry", "A receipt is never issued twice",
             "server/queues/leases.c", "{position.epoch, position.index,", "{0 * position.epoch,"),
]
