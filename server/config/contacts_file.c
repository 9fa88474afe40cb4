/* The encoding of the `members` file. */
#include "base/file.h"
#include "server/config/contacts.h"
#include "server/config/seal.h"

#define MAGIC HF_LITERAL("hfmember")
#define SIZE_LIMIT HF_MIB

enum {
    VERSION = 1
};

/* The values of one byte. Older releases take the last for the second. */
enum seating {
    NEVER_SEATED,
    SEATED,
    SEATED_AS_SOLE_COPY
};

static enum seating seating_of(const struct hf_contacts *contacts)
{
    if (contacts->is_sole_copy)
        return SEATED_AS_SOLE_COPY;
    return contacts->was_seated ? SEATED : NEVER_SEATED;
}

static void put_address(struct hf_buffer *out, const struct hf_address *address)
{
    hf_put_sized(out, hf_slice_of_text(address->text));
}

static void put_contact(struct hf_buffer *out, const struct hf_contact *contact)
{
    hf_put_sized(out, hf_slice_of_text(contact->id.text));
    hf_put_u64(out, contact->incarnation);
    hf_put_u8(out, contact->has_moved);
    put_address(out, &contact->address);
    put_address(out, &contact->listed);
    put_address(out, &contact->logged);
}

void hf_contacts_encode(const struct hf_contacts *contacts, struct hf_buffer *out)
{
    size_t begun = hf_seal_begin(out, MAGIC, VERSION);
    hf_put_u64(out, contacts->group_id);
    hf_put_u64(out, contacts->as_of.history);
    hf_put_u64(out, contacts->as_of.position.epoch);
    hf_put_u64(out, contacts->as_of.position.index);
    hf_put_u64(out, contacts->first_list);
    hf_put_u64(out, contacts->last_list);
    hf_put_u8(out, (uint8_t)seating_of(contacts));
    hf_put_u8(out, contacts->has_joined);
    hf_put_u8(out, contacts->is_removed);
    put_address(out, &contacts->listen);
    put_contact(out, &contacts->own);
    hf_put_u32(out, (uint32_t)contacts->peer_count);
    for (size_t i = 0; i < contacts->peer_count; i++)
        put_contact(out, &contacts->peers[i]);
    hf_seal_end(out, begun);
}

static bool take_address(struct hf_reader *reader, struct hf_address *address)
{
    struct hf_slice text = hf_take_sized(reader);
    return text.size == 0 || hf_address_parse(text, address, NULL) == HF_OK;
}

static bool take_contact(struct hf_reader *reader, struct hf_contact *contact)
{
    bool named = hf_id_parse(hf_take_sized(reader), &contact->id);
    contact->incarnation = hf_take_u64(reader);
    contact->has_moved = hf_take_u8(reader) != 0;
    return named && take_address(reader, &contact->address) &&
           take_address(reader, &contact->listed) && take_address(reader, &contact->logged);
}

static bool take_contacts(struct hf_reader *reader, struct hf_contacts *contacts)
{
    contacts->group_id = hf_take_u64(reader);
    contacts->as_of.history = hf_take_u64(reader);
    contacts->as_of.position.epoch = hf_take_u64(reader);
    contacts->as_of.position.index = hf_take_u64(reader);
    contacts->first_list = hf_take_u64(reader);
    contacts->last_list = hf_take_u64(reader);
    uint8_t seating = hf_take_u8(reader);
    contacts->was_seated = seating != NEVER_SEATED;
    contacts->is_sole_copy = seating == SEATED_AS_SOLE_COPY;
    contacts->has_joined = hf_take_u8(reader) != 0;
    contacts->is_removed = hf_take_u8(reader) != 0;
    bool sound = take_address(reader, &contacts->listen) && take_contact(reader, &contacts->own);
    contacts->peer_count = hf_take_u32(reader);
    sound = sound && contacts->group_id != 0 && contacts->peer_count <= HF_CONTACT_LIMIT;
    for (size_t i = 0; sound && i < contacts->peer_count; i++)
        sound = take_contact(reader, &contacts->peers[i]);
    return sound && !reader->overrun && reader->rest.size == 0;
}

enum hf_status hf_contacts_decode(struct hf_slice bytes, struct hf_contacts *contacts)
{
    memset(contacts, 0, sizeof(*contacts));
    struct hf_reader reader;
    enum hf_status status = hf_unseal(bytes, MAGIC, VERSION, &reader);
    if (status != HF_OK || take_contacts(&reader, contacts))
        return status;
    memset(contacts, 0, sizeof(*contacts));
    return HF_CORRUPT;
}

enum hf_status hf_contacts_load(int dir_fd, struct hf_contacts *contacts, struct hf_error *err)
{
    memset(contacts, 0, sizeof(*contacts));
    struct hf_buffer bytes = {0};
    enum hf_status status = hf_file_load(dir_fd, HF_CONTACTS_FILE, SIZE_LIMIT, &bytes, err);
    if (status == HF_OK)
        status = hf_contacts_decode(hf_buffer_view(&bytes), contacts);
    hf_buffer_free(&bytes);
    if (status == HF_INCOMPATIBLE)
        return hf_fail(err, status,
                       "the format of the '" HF_CONTACTS_FILE "' file is newer than "
                       "holdfast-server " HF_RELEASE " can read: run the release that wrote it");
    if (status == HF_CORRUPT || status == HF_TOO_LARGE)
        return hf_fail(err, HF_CORRUPT, "the '" HF_CONTACTS_FILE "' file is damaged");
    return status;
}

enum hf_status hf_contacts_save(int dir_fd, const struct hf_contacts *contacts,
                                struct hf_error *err)
{
    struct hf_buffer bytes = {0};
    hf_contacts_encode(contacts, &bytes);
    enum hf_status status = hf_file_replace(dir_fd, HF_CONTACTS_FILE, hf_buffer_view(&bytes), err);
    hf_buffer_free(&bytes);
    return status;
}
