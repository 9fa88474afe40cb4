#include "server/front/foresight.h"

void hf_foresight_add(struct hf_foresight *foresight, struct hf_words words, unsigned database)
{
    foresight->count += hf_command_wishes(words, database, foresight->wishes + foresight->count,
                                          HF_WISH_LIMIT - foresight->count);
}

void hf_foresight_fetch(struct hf_foresight *foresight, struct hf_member *member)
{
    if (foresight->count > 1) /* A lone lookup has no other to wait with. */
        hf_store_prefetch(hf_member_store(member), foresight->wishes, foresight->count);
    foresight->count = 0;
}
