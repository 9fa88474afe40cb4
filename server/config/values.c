#include "server/config/values.h"

#include <stdlib.h>

#include "base/parse.h"
#include "server/config/config.h"

enum {
    LONGEST_DIRECTORY = PATH_MAX - 2 * (NAME_MAX + 1) - 1
};

static enum hf_status parse_name(struct hf_slice text, struct hf_id *id, struct hf_error *err)
{
    if (!hf_id_parse(hf_slice_trim(text), id))
        return hf_fail(err, HF_INVALID,
                       "'%.*s' is not a name: use 1 to %d letters, digits, '.', '-' and '_'",
                       (int)text.size, text.data, HF_NAME_SIZE - 1);
    return HF_OK;
}

enum hf_status hf_value_name(const char *text, void *field, struct hf_error *err)
{
    return parse_name(hf_slice_of_text(text), field, err);
}

static enum hf_status copy_path(const char *text, size_t limit, char *field, struct hf_error *err)
{
    size_t size = strlen(text);
    if (size > limit)
        return hf_fail(err, HF_INVALID, "the path is longer than %zu bytes: choose a shorter one",
                       limit);
    /* Shells leave the ~ of --data=~/x alone, and nobody wants a directory of that name. */
    if (text[0] == '~')
        return hf_fail(err, HF_INVALID, "the ~ in '%s' was not expanded: write the path in full",
                       text);
    memcpy(field, text, size + 1);
    return HF_OK;
}

enum hf_status hf_value_path(const char *text, void *field, struct hf_error *err)
{
    return copy_path(text, PATH_MAX - 1, field, err);
}

enum hf_status hf_value_directory(const char *text, void *field, struct hf_error *err)
{
    return copy_path(text, LONGEST_DIRECTORY, field, err);
}

enum hf_status hf_value_address(const char *text, void *field, struct hf_error *err)
{
    return hf_address_parse(hf_slice_of_text(text), field, err);
}

enum hf_status hf_value_destination(const char *text, void *field, struct hf_error *err)
{
    enum hf_status status = hf_value_address(text, field, err);
    if (status == HF_OK && hf_address_is_wildcard(field))
        return hf_fail(err, HF_INVALID,
                       "%s is only good for --listen: give an address that can be dialled", text);
    return status;
}

/* Takes the text before the first `separator`, or all of it, and moves *text past both. */
static struct hf_slice take_until(struct hf_slice *text, char separator)
{
    const char *found = memchr(text->data, separator, text->size);
    struct hf_slice taken = {text->data, found == NULL ? text->size : (size_t)(found - text->data)};
    *text = hf_slice_skip(*text, taken.size + (found != NULL));
    return taken;
}

static enum hf_status parse_seat(struct hf_slice text, struct hf_seat *seat, struct hf_error *err)
{
    struct hf_slice address = text;
    struct hf_slice id = take_until(&address, '=');
    if (id.size == text.size || memchr(address.data, '=', address.size) != NULL)
        return hf_fail(err, HF_INVALID,
                       "'%.*s' is not a member: write each as ID=HOST:PORT, with commas between",
                       (int)text.size, text.data);
    if (parse_name(id, &seat->member, err) != HF_OK ||
        hf_address_parse(address, &seat->address, err) != HF_OK)
        return HF_INVALID;
    if (hf_address_is_wildcard(&seat->address))
        return hf_fail(err, HF_INVALID,
                       "%s is only good for --listen: give the address at which others reach %s",
                       seat->address.text, seat->member.text);
    return HF_OK;
}

static enum hf_status add_seat(struct hf_group *group, const struct hf_seat *seat,
                               struct hf_error *err)
{
    for (size_t i = 0; i < group->seat_count; i++) {
        const struct hf_seat *other = &group->seats[i];
        if (hf_id_equal(&other->member, &seat->member))
            return hf_fail(err, HF_INVALID, "%s is listed twice: give each member its own id",
                           seat->member.text);
        if (strcmp(other->address.text, seat->address.text) == 0)
            return hf_fail(err, HF_INVALID, "%s and %s are both at %s: give each its own address",
                           other->member.text, seat->member.text, seat->address.text);
    }
    if (group->seat_count == HF_MEMBER_LIMIT)
        return hf_fail(err, HF_INVALID, "there are too many members: list at most %d",
                       HF_MEMBER_LIMIT);
    group->seats[group->seat_count++] = *seat;
    return HF_OK;
}

static int compare_seats(const void *a, const void *b)
{
    const struct hf_seat *first = a;
    const struct hf_seat *second = b;
    return strcmp(first->member.text, second->member.text);
}

enum hf_status hf_value_members(const char *text, void *field, struct hf_error *err)
{
    struct hf_group *group = field;
    group->seat_count = 0;
    for (struct hf_slice rest = hf_slice_of_text(text); rest.size > 0;) {
        struct hf_slice item = hf_slice_trim(take_until(&rest, ','));
        struct hf_seat seat = {0};
        if (item.size > 0 &&
            (parse_seat(item, &seat, err) != HF_OK || add_seat(group, &seat, err) != HF_OK))
            return HF_INVALID;
    }
    if (group->seat_count == 0)
        return hf_fail(err, HF_INVALID,
                       "the list is empty: write each member as ID=HOST:PORT, with commas between");
    qsort(group->seats, group->seat_count, sizeof(group->seats[0]), compare_seats);
    return HF_OK;
}

enum hf_status hf_value_mode(const char *text, void *field, struct hf_error *err)
{
    struct hf_slice word = hf_slice_trim(hf_slice_of_text(text));
    bool sync = hf_slice_is_word(word, "sync");
    if (!sync && !hf_slice_is_word(word, "async"))
        return hf_fail(err, HF_INVALID, "'%s' is not a mode: choose sync or async", text);
    *(enum hf_mode *)field = sync ? HF_MODE_SYNC : HF_MODE_ASYNC;
    return HF_OK;
}

static enum hf_status choose(const char *text, const char *yes, const char *no, bool *is_yes,
                             struct hf_error *err)
{
    struct hf_slice word = hf_slice_trim(hf_slice_of_text(text));
    if (!hf_slice_is_word(word, yes) && !hf_slice_is_word(word, no))
        return hf_fail(err, HF_INVALID, "'%s' is not a choice: write %s or %s", text, yes, no);
    *is_yes = hf_slice_is_word(word, yes);
    return HF_OK;
}

enum hf_status hf_value_is_auto(const char *text, void *field, struct hf_error *err)
{
    return choose(text, "auto", "manual", field, err);
}

enum hf_status hf_value_is_on(const char *text, void *field, struct hf_error *err)
{
    return choose(text, "on", "off", field, err);
}

enum hf_status hf_value_is_json(const char *text, void *field, struct hf_error *err)
{
    return choose(text, "json", "text", field, err);
}

enum hf_status hf_value_is_yes(const char *text, void *field, struct hf_error *err)
{
    static const char *const pairs[][2] = {{"on", "off"}, {"true", "false"}, {"1", "0"}};
    for (size_t i = 0; i < HF_COUNT_OF(pairs); i++) {
        if (choose(text, pairs[i][0], pairs[i][1], field, NULL) == HF_OK)
            return HF_OK;
    }
    return choose(text, "yes", "no", field, err);
}

enum hf_status hf_value_is_required(const char *text, void *field, struct hf_error *err)
{
    return choose(text, "required", "off", field, err);
}

enum hf_status hf_value_failover(const char *text, void *field, struct hf_error *err)
{
    bool is_auto;
    if (hf_value_is_auto(text, &is_auto, err) != HF_OK)
        return HF_INVALID;
    *(enum hf_failover *)field = is_auto ? HF_FAILOVER_AUTOMATIC : HF_FAILOVER_MANUAL;
    return HF_OK;
}

enum hf_status hf_value_duration(const char *text, void *field, struct hf_error *err)
{
    return hf_parse_duration(text, field, err);
}

enum hf_status hf_value_size(const char *text, void *field, struct hf_error *err)
{
    return hf_parse_size(text, field, err);
}

enum hf_status hf_value_count(const char *text, void *field, struct hf_error *err)
{
    if (!hf_parse_u64(hf_slice_trim(hf_slice_of_text(text)), field))
        return hf_fail(err, HF_INVALID, "'%s' is not a count: write it like 500 or 10000", text);
    return HF_OK;
}
