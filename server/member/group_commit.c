#include "server/member/group_commit.h"

#include "server/member/state.h"

#define LONGEST_GATHERING_US UINT64_C(1000)

static bool leads_in(const struct hf_member *member, enum hf_mode mode)
{
    return member->view->role == HF_ROLE_PRIMARY && member->view->group->mode == mode;
}

bool hf_group_commit_is_gathering(const struct hf_member *member)
{
    const struct hf_group_commit *sent = &member->group_commit;
    return leads_in(member, HF_MODE_SYNC) && member->view->synced_index < sent->last_index &&
           member->view->last.index > sent->last_index && member->now.us < sent->overdue_us;
}

bool hf_member_send_off(struct hf_member *member)
{
    if (hf_group_commit_is_gathering(member))
        return false;
    if (member->view->last.index != member->group_commit.last_index)
        member->group_commit = (struct hf_group_commit){member->view->last.index,
                                                        member->now.us + LONGEST_GATHERING_US};
    /* Secondaries first: their way to a disk is the longer. */
    bool again = hf_member_stream(member);
    hf_links_flush(member->links);
    hf_wal_favour_writes(member->wal, leads_in(member, HF_MODE_ASYNC));
    hf_wal_flush(member->wal);
    return again;
}
