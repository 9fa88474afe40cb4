#include "operator.h"

#include "base/memory.h"
#include "connection.h"
#include "members.h"

#define ROUNDS_US (150 * MS)

static void on_end(void *owner)
{
    connection_close(*(struct connection **)owner);
}

static void on_reply(void *owner, const struct reply *reply)
{
    TRACE("operator", "<- %.*s%s", (int)reply->message.size, reply->message.data,
          reply->status == HF_OK ? "done" : "");
    on_end(owner);
}

static void ask(struct member *asked, Hf__Request *request)
{
    static const struct connection_events events = {on_reply, on_end};
    struct connection **connection = hf_alloc(sizeof(struct connection *));
    *connection = connection_open(asked, true, &events, connection);
    connection_put_request(*connection, request);
}

void operator_switch_over(struct member *asked, const struct member *heir)
{
    Hf__Failover failover = HF__FAILOVER__INIT;
    if (heir != NULL)
        failover.to = (char *)heir->machine.name;
    Hf__Request request = HF__REQUEST__INIT;
    request.body_case = HF__REQUEST__BODY_FAILOVER;
    request.failover = &failover;
    TRACE("operator", "-> %s: failover%s%s", asked->machine.name, heir != NULL ? " --to " : "",
          failover.to);
    ask(asked, &request);
}

void operator_set_mode(struct member *asked, bool async)
{
    Hf__SetReplication change = HF__SET_REPLICATION__INIT;
    change.replication =
        async ? HF__REPLICATION__REPLICATION_ASYNC : HF__REPLICATION__REPLICATION_SYNC;
    Hf__Request request = HF__REQUEST__INIT;
    request.body_case = HF__REQUEST__BODY_SET_REPLICATION;
    request.set_replication = &change;
    TRACE("operator", "-> %s: replication %s", asked->machine.name, async ? "async" : "sync");
    ask(asked, &request);
}

static void remove_member(struct member *asked, const struct member *leaver)
{
    Hf__RemoveMember removal = HF__REMOVE_MEMBER__INIT;
    removal.id = (char *)leaver->machine.name;
    Hf__Request request = HF__REQUEST__INIT;
    request.body_case = HF__REQUEST__BODY_REMOVE_MEMBER;
    request.remove_member = &removal;
    TRACE("operator", "-> %s: member remove %s", asked->machine.name, removal.id);
    ask(asked, &request);
}

static void force(struct member *member)
{
    Hf__ForceFailover order = HF__FORCE_FAILOVER__INIT;
    order.to = member->machine.name;
    order.confirmed = true;
    Hf__Request request = HF__REQUEST__INIT;
    request.body_case = HF__REQUEST__BODY_FORCE_FAILOVER;
    request.force_failover = &order;
    request.timeout_ms = ROUNDS_US / MS;
    TRACE("operator", "-> %s: failover --force --to %s", order.to, order.to);
    ask(member, &request);
}

static void make_rounds(void *context)
{
    struct world *world = context;
    struct member *primary = primary_of(world);
    FOR_EACH_MEMBER (member, world) {
        if (member->standing == STANDING_LEAVING && primary != NULL)
            remove_member(primary, member);
    }
    if (world->fork_epoch == 0 && os.now_us < world->force_until_us) {
        force(world->to_force);
    } else if (world->plan.manual_failover && primary == NULL) {
        struct member *chosen = any_member(world);
        operator_switch_over(chosen, chosen);
    }
    os_after(ROUNDS_US, make_rounds, world);
}

void operator_start(struct world *world)
{
    os_after(ROUNDS_US, make_rounds, world);
}
