#include "server/front/audit.h"

#include "base/address.h"
#include "base/log.h"

/* NULL for a request that only looks, or goes on with one that was logged. */
static const char *detail_of(const Hf__Request *request)
{
    switch (request->body_case) {
    case HF__REQUEST__BODY_READ_BACKUP:
    case HF__REQUEST__BODY_RESTORE_PART:
    case HF__REQUEST__BODY_GET_STATUS: return NULL;
    case HF__REQUEST__BODY_FAILOVER: return request->failover->to;
    case HF__REQUEST__BODY_FORCE_FAILOVER:
        return request->force_failover->confirmed ? request->force_failover->to : NULL;
    case HF__REQUEST__BODY_REMOVE_MEMBER: return request->remove_member->id;
    case HF__REQUEST__BODY_SET_FAILOVER:
        return request->set_failover->manual ? "manual" : "automatic";
    case HF__REQUEST__BODY_SET_REPLICATION:
        return request->set_replication->replication == HF__REPLICATION__REPLICATION_ASYNC ? "async"
                                                                                           : "sync";
    default: return "";
    }
}

void hf_audit_request(const Hf__Request *request, struct hf_slice user,
                      const struct hf_socket *socket)
{
    const char *detail = detail_of(request);
    if (detail == NULL)
        return;
    const ProtobufCFieldDescriptor *body =
        protobuf_c_message_descriptor_get_field(&hf__request__descriptor, request->body_case);
    struct hf_socket_ends ends;
    hf_socket_name_ends(socket, &ends);
    hf_log_info("audit: %.*s at %s asked for %s%s%.64s", (int)user.size, user.data, ends.remote,
                body->name, detail[0] != '\0' ? " " : "", detail);
}
