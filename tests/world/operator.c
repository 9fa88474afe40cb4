#include "operator.h"

#include "base/memory.h"
#include "connection.h"

struct call {
    struct connection *connection;
    struct world *world;
};

static void on_end(void *owner)
{
    struct call *call = owner;
    connection_close(call->connection);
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
    struct call *call = hf_alloc(sizeof(*call));
    call->world = asked->world;
    call->connection = connection_open(asked, true, &events, call);
    connection_put_request(call->connection, request);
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
