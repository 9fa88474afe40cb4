/* Which requests an overloaded member refuses first, and which never. Both functions take a row and
 * words that were admitted, and work on any member. Threads: the event loop's. */
#pragma once

#include "server/commands/command.h"

/* Whether it names keys, and all of them may be evicted. */
bool hf_command_is_cache(const struct hf_command *command, struct hf_words words,
                         const struct hf_host *host);

/* Whether it may be a logout, ends work that was admitted, or administers the group.
 * `arena` is scratch space. */
bool hf_command_is_urgent(const struct hf_command *command, struct hf_words words,
                          const struct hf_host *host, struct hf_arena *arena);
