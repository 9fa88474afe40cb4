#include "server/http/visitors.h"

#include <stdlib.h>

#include "base/check.h"
#include "base/memory.h"

struct visitor {
    struct hf_list link; /* In no list once it has been told to go. */
    int fd;
};

static struct visitor *admit(struct hf_visitors *visitors, struct MHD_Connection *connection)
{
    if (visitors->count == HF_VISITOR_LIMIT) {
        /* The library then finds it ended, and closes it. */
        (void)shutdown(HF_CONTAINER_OF(hf_list_pop(&visitors->staying), struct visitor, link)->fd,
                       SHUT_RDWR);
        visitors->count--;
    }
    struct visitor *visitor = hf_alloc(sizeof(*visitor));
    visitor->fd =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    hf_list_init(&visitor->link);
    hf_list_add(&visitors->staying, &visitor->link);
    visitors->count++;
    return visitor;
}

void hf_visitors_on_change(void *context, struct MHD_Connection *connection, void **own,
                           enum MHD_ConnectionNotificationCode change)
{
    struct hf_visitors *visitors = context;
    if (change == MHD_CONNECTION_NOTIFY_STARTED) {
        *own = admit(visitors, connection);
        return;
    }
    struct visitor *visitor = *own;
    visitors->count -= !hf_list_is_empty(&visitor->link);
    hf_list_remove(&visitor->link);
    free(visitor);
}

void hf_visitors_note_answer(struct hf_visitors *visitors, struct MHD_Connection *connection)
{
    struct visitor *visitor =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    if (hf_list_is_empty(&visitor->link))
        return;
    hf_list_remove(&visitor->link);
    hf_list_add(&visitors->staying, &visitor->link);
}
