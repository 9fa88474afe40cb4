#include "server/front/ids.h"

static struct hf_slice digest_in(struct hf_arena *arena, struct hf_slice id)
{
    return hf_session_id_digest(id, hf_arena_alloc(arena, sizeof(struct hf_digest)));
}

void hf_conceal_ids(struct hf_request *request, struct hf_ticket *ticket, struct hf_arena *arena)
{
    size_t place = 0;
    size_t id_word = hf_command_next_id(request->command, request->words, &place);
    bool issues_id = hf_command_issues_id(request->command);
    if (id_word == 0 && !issues_id)
        return;
    size_t count = request->words.count;
    struct hf_slice *words = hf_arena_alloc(arena, (count + 1) * sizeof(*words));
    memcpy(words, request->words.at, count * sizeof(*words));
    for (; id_word != 0; id_word = hf_command_next_id(request->command, request->words, &place))
        words[id_word] = digest_in(arena, words[id_word]);
    if (issues_id) {
        hf_session_id_draw(ticket->issued_id);
        words[count++] = digest_in(arena, hf_slice_of_text(ticket->issued_id));
    }
    request->words = (struct hf_words){words, count};
}
