#include "server/commands/users/rights.h"

#include "server/commands/sentinel.h"

#define BY_KEY HF_LITERAL("__keyspace@")
#define BY_EVENT HF_LITERAL("__keyevent@")

bool hf_rights_cover(const struct hf_rights *rights, struct hf_slice name)
{
    for (size_t i = 0; i < rights->prefix_count; i++) {
        if (hf_slice_starts_with(name, rights->prefixes[i]))
            return true;
    }
    return rights->prefix_count == 0;
}

/* A keyspace event is theirs if its key is, whatever its channel begins with. */
static bool covers_channel(const struct hf_rights *rights, struct hf_slice channel)
{
    const char *colon =
        hf_slice_starts_with(channel, BY_KEY) ? memchr(channel.data, ':', channel.size) : NULL;
    if (colon != NULL)
        return hf_rights_cover(rights, hf_slice_skip(channel, colon + 1 - channel.data));
    return hf_rights_cover(rights, channel) || hf_is_sentinel_channel(channel);
}

bool hf_rights_may_subscribe(const struct hf_rights *rights, struct hf_slice channel)
{
    return hf_slice_starts_with(channel, BY_EVENT) || covers_channel(rights, channel);
}

bool hf_rights_may_hear(const struct hf_rights *rights, struct hf_slice channel,
                        struct hf_slice message)
{
    if ((rights->may & HF_MAY_READ) == 0)
        return hf_is_sentinel_channel(channel);
    return hf_slice_starts_with(channel, BY_EVENT) ? hf_rights_cover(rights, message)
                                                   : covers_channel(rights, channel);
}
