/* The record is the letters, with no "A". */
#include "server/commands/events.h"

/* In the order of their bits, which is the order that Redis shows them in. */
static const char all_letters[] = "g$lshzxetdnKEm";

enum {
    LETTER_A = HF_NOTIFY_NEW - 1
};

bool hf_events_parse(struct hf_slice letters, unsigned *notices)
{
    *notices = 0;
    for (size_t i = 0; i < letters.size; i++) {
        const char *letter = memchr(all_letters, letters.data[i], sizeof(all_letters) - 1);
        if (letter == NULL && letters.data[i] != 'A')
            return false;
        *notices |= letter == NULL ? LETTER_A : 1U << (letter - all_letters);
    }
    return true;
}

static void spell(unsigned notices, char *letters)
{
    for (size_t bit = 0; all_letters[bit] != '\0'; bit++) {
        if (notices >> bit & 1)
            *letters++ = all_letters[bit];
    }
    *letters = '\0';
}

void hf_events_format(unsigned notices, char letters[HF_EVENT_LETTERS_SIZE])
{
    if ((notices & LETTER_A) == LETTER_A) {
        *letters++ = 'A';
        notices &= ~(unsigned)(LETTER_A | HF_NOTIFY_NEW); /* Redis hides an "n" beside it too. */
    }
    spell(notices, letters);
}

unsigned hf_events_load(struct hf_txn *txn)
{
    struct hf_item item;
    unsigned notices = 0;
    if (hf_txn_get(txn, HF_SHELF_SETTINGS, HF_LITERAL(HF_EVENTS_SETTING), &item))
        (void)hf_events_parse(item.value, &notices); /* A newer release's letters come last. */
    return notices;
}

void hf_events_save(struct hf_txn *txn, unsigned notices)
{
    if (notices == hf_events_load(txn))
        return;
    char letters[HF_EVENT_LETTERS_SIZE];
    spell(notices, letters);
    hf_txn_put(txn, HF_SHELF_SETTINGS, HF_LITERAL(HF_EVENTS_SETTING), hf_slice_of_text(letters),
               HF_NO_DEADLINE);
    hf_txn_set_notices(txn, notices);
}
