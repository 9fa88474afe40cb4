#include "client.h"

#include "branch.h"
#include "checks.h"
#include "member.h"
#include "network.h"
#include "trace.h"

const struct sim_request *client_send(struct sim *sim, struct sim_member *member,
                                      enum sim_operation operation, struct sim_write write)
{
    struct sim_request *request = hf_arena_alloc(&sim->arena, sizeof(*request));
    *request = (struct sim_request){.operation = operation, .write = write};
    network_send_request(sim, member, request);
    return request;
}

static void give_up(struct sim *sim, struct sim_request *request)
{
    bool logged = request->operation == SIM_WRITE && request->log != NULL;
    request->outcome = logged ? SIM_UNKNOWN : SIM_UNAVAILABLE;
    sim->totals.of[logged ? TALLY_OUTCOMES_UNKNOWN : TALLY_UNAVAILABLE]++;
}

static bool admits(const struct sim_member *member, const struct sim_request *request)
{
    return member->replica != NULL && member->view->serving &&
           member->waiting_count < SIM_WAITING_LIMIT &&
           !(request->operation == SIM_WRITE && member->view->draining);
}

static void propose(struct sim *sim, struct sim_member *member, const struct sim_write *write)
{
    member_step(
        sim, member,
        (struct hf_event){.kind = HF_EVENT_PROPOSE, .payload = hf_slice_of(write, sizeof(*write))});
    const struct sim_entry *entry = member->disk.current.last->writes[write->key];
    if (history_value(entry) != write->value)
        sim_fail(sim, "%s did not log a write that it was given", member->id.text);
}

void client_arrive(struct sim *sim, struct sim_member *member, struct sim_request *request)
{
    if (!admits(member, request)) {
        give_up(sim, request);
        return;
    }
    request->arrived_us = sim->now_us;
    request->epoch = member->view->epoch;
    request->round = member->view->round + 1;
    request->committed = member->branch->committed;
    if (request->operation == SIM_WRITE)
        propose(sim, member, &request->write);
    request->log = member->disk.current.last;
    member->waiting[member->waiting_count++] = request;

    if (request->operation == SIM_READ_BY_ROUND ||
        (request->operation == SIM_READ && !member_has_lease(sim, member)))
        member_step(sim, member, (struct hf_event){.kind = HF_EVENT_CONFIRM});
    else
        client_release_replies(sim, member);
}

static void reply(struct sim *sim, struct sim_member *member, struct sim_request *request,
                  const struct sim_entry *entry)
{
    request->outcome = SIM_DONE;
    request->write.value = history_value(entry);
    trace(sim, member, "    reply: %s key %" PRIu64 " at " POSITION_FORMAT,
          request->operation == SIM_WRITE ? "wrote" : "read", request->write.key,
          POSITION_OF(entry));
    check_reply(sim, member, request, entry);
    if (request->operation == SIM_WRITE)
        sim->totals.of[entry->committed_in_epoch != 0 ? TALLY_SYNC_WRITES : TALLY_ASYNC_WRITES]++;
    else
        sim->totals.of[request->leased ? TALLY_LEASE_READS : TALLY_ROUND_READS]++;
}

static void try_to_answer(struct sim *sim, struct sim_member *member, struct sim_request *request,
                          bool has_lease)
{
    const struct hf_replica_view *view = member->view;
    const struct sim_entry *entry = request->log->writes[request->write.key];
    request->leased |= has_lease && request->operation == SIM_READ;
    bool fresh = request->operation == SIM_WRITE || request->leased ||
                 view->confirmed_round >= request->round;

    if (view->role != HF_ROLE_PRIMARY || view->epoch != request->epoch ||
        sim->now_us >= request->arrived_us + SIM_REQUEST_TIMEOUT_US)
        give_up(sim, request);
    else if (fresh && view->acknowledged_index >= index_of(entry))
        reply(sim, member, request, entry);
}

void client_release_replies(struct sim *sim, struct sim_member *member)
{
    bool has_lease = member_has_lease(sim, member);
    size_t kept = 0;
    for (size_t place = 0; place < member->waiting_count; place++) {
        struct sim_request *request = member->waiting[place];
        try_to_answer(sim, member, request, has_lease);
        if (request->outcome == SIM_PENDING)
            member->waiting[kept++] = request;
    }
    member->waiting_count = kept;
}

void client_drop_requests(struct sim *sim, struct sim_member *member)
{
    for (size_t place = 0; place < member->waiting_count; place++)
        give_up(sim, member->waiting[place]);
    member->waiting_count = 0;
}
