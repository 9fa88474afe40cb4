#include "operator.h"

#include "member.h"
#include "trace.h"

void sim_hand_over(struct sim *sim, enum sim_node from, enum sim_node to)
{
    struct sim_member *member = &sim->members[from];
    member->said.told_to_hand_over = true;
    member_tell(sim, member,
                (struct hf_event){.kind = HF_EVENT_HAND_OVER, .peer = &sim->members[to].id});
}

void sim_set_mode(struct sim *sim, enum sim_node node, enum hf_mode mode)
{
    member_tell(sim, &sim->members[node],
                (struct hf_event){.kind = HF_EVENT_SET_MODE, .mode = mode});
}

static enum hf_ruling amend(struct sim *sim, enum sim_node node,
                            const struct hf_amendment *amendment)
{
    struct sim_member *member = &sim->members[node];
    if (!member_is_awake(sim, member))
        return HF_RULING_BUSY;
    enum hf_ruling ruling = hf_replica_judge_amendment(member->replica, amendment);
    const struct hf_group *before = member->disk.current.last->group;
    member_step(sim, member, (struct hf_event){.kind = HF_EVENT_AMEND, .amendment = amendment});
    if (ruling == HF_RULING_ALLOWED && member->disk.current.last->group == before)
        sim_fail(sim, "%s allowed an amendment, but did not log it", member->id.text);
    return ruling;
}

enum hf_ruling sim_add(struct sim *sim, enum sim_node node, enum sim_node newcomer,
                       enum hf_seat_kind kind)
{
    if (newcomer == sim->size) {
        struct sim_member *machine = sim_add_machine(sim);
        machine->disk.joining = true;
        machine->boot_due_us = sim->now_us;
    }
    return amend(sim, node,
                 &(struct hf_amendment){.kind = HF_AMEND_ADD,
                                        .member = sim->members[newcomer].id,
                                        .seat_kind = kind,
                                        .address = sim_address(SIM_FIRST_PORT + newcomer)});
}

enum hf_ruling sim_remove(struct sim *sim, enum sim_node node, enum sim_node removed)
{
    return amend(
        sim, node,
        &(struct hf_amendment){.kind = HF_AMEND_REMOVE, .member = sim->members[removed].id});
}

enum hf_ruling sim_readdress(struct sim *sim, enum sim_node node, enum sim_node moved,
                             uint16_t port)
{
    return amend(sim, node,
                 &(struct hf_amendment){.kind = HF_AMEND_ADDRESS,
                                        .member = sim->members[moved].id,
                                        .address = sim_address(port)});
}

enum hf_ruling sim_set_failover(struct sim *sim, enum sim_node node, enum hf_failover failover)
{
    return amend(sim, node,
                 &(struct hf_amendment){.kind = HF_AMEND_FAILOVER, .failover = failover});
}

void sim_order_to_stand(struct sim *sim, enum sim_node node)
{
    member_tell(sim, &sim->members[node], (struct hf_event){.kind = HF_EVENT_STAND});
}

enum hf_ruling sim_force(struct sim *sim, enum sim_node node)
{
    struct sim_member *member = &sim->members[node];
    if (!member_is_awake(sim, member) || member->installing != NULL)
        return HF_RULING_BUSY;
    enum hf_ruling ruling = hf_replica_judge_force(member->replica);
    member_step(sim, member, (struct hf_event){.kind = HF_EVENT_FORCE});
    return ruling;
}

void sim_stop(struct sim *sim, enum sim_node node, uint64_t down_us)
{
    struct sim_member *member = &sim->members[node];
    if (!member_is_awake(sim, member))
        return;
    member->down_after_exit_us = down_us;
    member_step(sim, member, (struct hf_event){.kind = HF_EVENT_STOP});
}
