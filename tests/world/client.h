/* Clients, which reach every member whatever the partitions. A RESP client never repeats a request.
 * A native one tags its writes and sends them again, through any member. */
#pragma once

#include "world.h"

void clients_start(struct world *world);

/* Has them all send what they can now, so that a fault finds requests under way. */
void clients_hurry(struct world *world);

/* Whether no request is under way. They begin none once the world is calm. */
bool clients_are_idle(const struct world *world);

/* One more client, which writes once through that member, trying until it succeeds. */
struct client *client_start_probe(struct member *member);
bool client_has_succeeded(const struct client *client);
