/* The port's connections, as commands see them. Threads: the loop's. */
#pragma once

#include "server/front/port.h"

/* It borrows the port. Guests are left out, and so are administrators in the middle of a request.
 */
struct hf_clients hf_clients_of(struct hf_port *port);

/* For struct hf_slowlog. */
void hf_clients_name(void *port, struct hf_caller caller, struct hf_slow_client *client);
