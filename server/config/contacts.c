#include "server/config/contacts.h"

#include <xxhash.h>

static bool is_known(const struct hf_address *address)
{
    return address->text[0] != '\0';
}

struct hf_contact *hf_contacts_find(const struct hf_contacts *contacts, const struct hf_id *id)
{
    if (hf_id_equal(&contacts->own.id, id))
        return (struct hf_contact *)&contacts->own;
    for (size_t i = 0; i < contacts->peer_count; i++) {
        if (hf_id_equal(&contacts->peers[i].id, id))
            return (struct hf_contact *)&contacts->peers[i];
    }
    return NULL;
}

/* NULL if there is no room. */
static struct hf_contact *find_or_add(struct hf_contacts *contacts, const struct hf_id *id)
{
    struct hf_contact *contact = hf_contacts_find(contacts, id);
    if (contact != NULL || contacts->peer_count == HF_CONTACT_LIMIT)
        return contact;
    contact = &contacts->peers[contacts->peer_count++];
    *contact = (struct hf_contact){.id = *id};
    return contact;
}

static const struct hf_seat *first_seat(const struct hf_group *group, const struct hf_id *id)
{
    for (size_t i = 0; i < group->seat_count; i++) {
        if (hf_id_equal(&group->seats[i].member, id))
            return &group->seats[i];
    }
    return NULL;
}

static uint64_t hash_ids(const struct hf_group *group)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < group->seat_count; i++)
        hash = XXH3_64bits_withSeed(&group->seats[i].member, sizeof(struct hf_id), hash);
    return hash;
}

/* The group changes while the flag stays as it is, or is brought up to date before we hear. */
static bool is_our_list(const struct hf_contacts *contacts, const struct hf_group *list)
{
    uint64_t hash = hash_ids(list);
    bool is_ours = hash == contacts->first_list || hash == contacts->last_list ||
                   (contacts->peer_count == 0 && list->seat_count == 1);
    for (size_t i = 0; i < contacts->peer_count; i++)
        is_ours |= first_seat(list, &contacts->peers[i].id) != NULL;
    return is_ours;
}

static enum hf_status refuse_list(const struct hf_contacts *contacts,
                                  const struct hf_config *config, struct hf_error *err)
{
    struct hf_group group;
    hf_contacts_list(contacts, &group);
    struct hf_buffer ids = {0};
    for (size_t i = 0; i < group.seat_count; i++)
        hf_buffer_printf(&ids, "%s%s", i == 0 ? "" : ",", group.seats[i].member.text);
    hf_error_set(err,
                 "%.200s belongs to a group whose members are %.*s: list those in --members, or "
                 "give another --data; a new member starts with --join",
                 config->data_path, (int)hf_buffer_size(&ids), hf_buffer_data(&ids));
    hf_buffer_free(&ids);
    return HF_INVALID;
}

static void apply_list(struct hf_contacts *contacts, const struct hf_group *list)
{
    contacts->last_list = hash_ids(list);
    if (contacts->first_list == 0)
        contacts->first_list = contacts->last_list;
    for (const struct hf_seat *seat = list->seats; seat < list->seats + list->seat_count; seat++) {
        struct hf_contact *contact = contacts->group_id == 0
                                         ? find_or_add(contacts, &seat->member)
                                         : hf_contacts_find(contacts, &seat->member);
        if (contact == NULL || contact == &contacts->own ||
            hf_address_equal(&contact->listed, &seat->address))
            continue;
        contact->address = contact->listed = seat->address;
        contact->has_moved = false;
    }
}

/* Where only --listen has changed, the member has moved if that is where the others reached it.
 * One that has withdrawn to loopback must have been put behind a proxy. */
static bool follows_listen(const struct hf_contacts *contacts, const struct hf_config *config)
{
    if (hf_address_is_wildcard(&config->listen) ||
        hf_address_equal(&config->listen, &contacts->listen))
        return false;
    if (!is_known(&config->stated))
        return true;
    bool withdrew = hf_is_loopback(&config->listen_resolved) &&
                    !hf_address_names_loopback(&contacts->own.address);
    return hf_address_equal(&contacts->own.address, &contacts->listen) && !withdrew &&
           !is_known(&config->advertise);
}

static void apply_own_address(struct hf_contacts *contacts, const struct hf_config *config)
{
    struct hf_contact *own = &contacts->own;
    struct hf_address address = own->address;
    if (is_known(&config->stated) && !hf_address_equal(&config->stated, &own->listed))
        address = own->listed = config->stated;
    else if (!is_known(&address) || follows_listen(contacts, config))
        address = config->listen;
    /* With no earlier --listen to go by, an address that differs may be a proxy's. */
    own->has_moved |= is_known(&contacts->listen) && !hf_address_equal(&address, &own->address);
    own->address = address;
    contacts->listen = config->listen;
}

enum hf_status hf_contacts_apply_flags(struct hf_contacts *contacts, const struct hf_config *config,
                                       struct hf_error *err)
{
    contacts->own.id = config->id;
    if (config->join_given && contacts->group_id != 0 && contacts->peer_count == 0 &&
        !contacts->has_joined)
        return hf_fail(err, HF_INVALID,
                       "%.200s holds a group of its own, whose data --join would drop: give an "
                       "empty --data, or leave --join out",
                       config->data_path);
    if (config->listen_is_default && contacts->peer_count > 0 && !is_known(&contacts->listen) &&
        !hf_address_equal(&contacts->own.address, &config->listen))
        return hf_fail(err, HF_INVALID,
                       "%.200s has lost its '" HF_CONTACTS_FILE "' file, which says where to "
                       "listen: add --listen; the others know this member at %.200s",
                       config->data_path, contacts->own.address.text);
    if (config->members_given) {
        if (contacts->group_id != 0 && !is_our_list(contacts, &config->founding))
            return refuse_list(contacts, config, err);
        apply_list(contacts, &config->founding);
    }
    apply_own_address(contacts, config);
    return HF_OK;
}

void hf_contacts_learn(struct hf_contacts *contacts, const struct hf_group *group)
{
    contacts->group_id = group->id;
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *seat = &group->seats[i];
        bool is_superseded =
            i + 1 < group->seat_count && hf_id_equal(&seat->member, &group->seats[i + 1].member);
        struct hf_contact *contact = find_or_add(contacts, &seat->member);
        if (contact == NULL || is_superseded || hf_address_equal(&contact->logged, &seat->address))
            continue;
        if (!is_known(&contact->address) ||
            (is_known(&contact->logged) && contact != &contacts->own))
            contact->address = seat->address;
        contact->logged = seat->address;
    }
}

void hf_contacts_weigh_own_copy(struct hf_contacts *contacts, const struct hf_group *group,
                                uint64_t own_incarnation, bool is_committed)
{
    const struct hf_id *id = &contacts->own.id;
    const struct hf_seat *seat = hf_group_seat(group, id, own_incarnation);
    bool stays = seat != NULL && seat->tenure == HF_TENURE_STAYING;
    bool holds_tie_break = stays && hf_id_equal(&group->tie_break, id);
    if ((stays && hf_group_voter_count(group) == 1) || (holds_tie_break && group->degraded))
        contacts->is_sole_copy = true;
    else if (is_committed && !hf_group_is_joint(group) && !holds_tie_break)
        contacts->is_sole_copy = false;
}

void hf_contacts_settle(struct hf_contacts *contacts, const struct hf_group *group,
                        struct hf_milestone as_of, uint64_t own_incarnation)
{
    size_t kept = 0;
    for (size_t i = 0; i < contacts->peer_count; i++) {
        const struct hf_seat *seat = first_seat(group, &contacts->peers[i].id);
        if (seat == NULL)
            continue;
        contacts->peers[kept] = contacts->peers[i];
        contacts->peers[kept++].incarnation = seat->incarnation;
    }
    contacts->peer_count = kept;
    contacts->as_of = as_of;

    /* Until it has had a seat, the log may only be telling of the time before it came. */
    const struct hf_seat *own = first_seat(group, &contacts->own.id);
    contacts->own.incarnation = own != NULL ? own->incarnation : 0;
    contacts->is_removed |= contacts->was_seated && own == NULL;
    contacts->was_seated |=
        own != NULL && (own->incarnation == own_incarnation || own->kind == HF_SEAT_NON_VOTING);
}

static void insert_seat(struct hf_group *group, const struct hf_contact *contact)
{
    size_t place = group->seat_count++;
    for (; place > 0 && strcmp(group->seats[place - 1].member.text, contact->id.text) > 0; place--)
        group->seats[place] = group->seats[place - 1];
    group->seats[place] = (struct hf_seat){.member = contact->id, .address = contact->address};
}

void hf_contacts_list(const struct hf_contacts *contacts, struct hf_group *group)
{
    *group = (struct hf_group){0};
    insert_seat(group, &contacts->own);
    for (size_t i = 0; i < contacts->peer_count && group->seat_count < HF_MEMBER_LIMIT; i++)
        insert_seat(group, &contacts->peers[i]);
}
