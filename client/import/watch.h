/* Hears which of the source's keys change, on a connection of its own.
 *
 * It uses CLIENT TRACKING BCAST, which needs no setting and ends with the connection. That names a
 * key but not its database, or what was done to it; a flush names nothing, and SWAPDB is not
 * reported at all. What is not read yet waits in the source, which closes the connection if that is
 * too much. Failures are the source's. Threads: one at a time. */
#pragma once

#include "client/import/keys.h"
#include "client/import/source.h"

struct watch {
    struct source source;
    struct key_list keys;    /* What watch_read() found, each once. */
    bool saw_flush;          /* The owner clears it. */
    uint64_t heard_up_to_us; /* Every write that was acknowledged before then has been read. */
    uint64_t asked_us;       /* When the PING that is outstanding was sent, or 0. */
};

/* As source_open(). Every change after it returns will be heard. */
void watch_open(struct watch *watch);
void watch_close(struct watch *watch);

/* Reads what has changed until now, or a bounded part of it. Returns whether that was all. */
bool watch_read(struct watch *watch);

/* Becomes readable when there is news. */
int watch_fd(const struct watch *watch);
