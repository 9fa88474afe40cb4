#include "client/cli/init/plan.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/parse.h"
#include "client/cli/readers.h"

enum {
    FIRST_PORT = 7379,
    HTTP_PORT_DISTANCE = 2000
};

const struct tool_option option_init_out = {"--out", "DIR",
                                            "where to write (default ./holdfast-group)"};
const struct tool_option option_init_group = {"--group", "NAME",
                                              "the group's name (default holdfast)"};
const struct tool_option option_init_data = {"--data", "DIR",
                                             "the members' data (default /var/lib/holdfast)"};
const struct tool_option option_init_http_port = {"--http-port", "PORT|off",
                                                  "for health checks and metrics (default 9379)"};
const struct tool_option option_init_no_tls = {"--no-tls", NULL, "make no certificates"};
const struct tool_option option_init_join = {"--join", "HOST:PORT",
                                             "add to the group that has this member"};

/* Stricter than the server in its first character, for an id also names a folder. */
static enum hf_status read_name(struct hf_slice text, char name[PLAN_NAME_SIZE],
                                struct hf_error *err)
{
    bool is_name = text.size > 0 && text.size < PLAN_NAME_SIZE;
    for (size_t i = 0; is_name && i < text.size; i++)
        is_name = isalnum((unsigned char)text.data[i]) || (i > 0 && strchr(".-_", text.data[i]));
    if (!is_name)
        return hf_fail(err, HF_INVALID,
                       "'%.*s' is not a name: use 1 to %d letters, digits, '.', '-' and '_', and "
                       "begin with a letter or a digit",
                       (int)text.size, text.data, PLAN_NAME_SIZE - 1);
    snprintf(name, PLAN_NAME_SIZE, "%.*s", (int)text.size, text.data);
    return HF_OK;
}

static const struct planned_member *member_at(const struct plan *plan,
                                              const struct hf_address *address)
{
    for (size_t i = 0; i < plan->member_count; i++) {
        if (hf_address_equal(&plan->members[i].address, address))
            return &plan->members[i];
    }
    return NULL;
}

static enum hf_status read_address(const struct plan *plan, struct hf_slice text,
                                   struct hf_address *address, struct hf_error *err)
{
    if (hf_address_parse(text, address, NULL) == HF_OK)
        return HF_OK;
    enum hf_status status = HF_OK;
    struct hf_buffer with_port = {0};
    for (unsigned port = FIRST_PORT; status == HF_OK; port++) {
        hf_buffer_clear(&with_port);
        hf_buffer_printf(&with_port, "%.*s:%u", (int)text.size, text.data, port);
        status = hf_address_parse(hf_buffer_view(&with_port), address, NULL);
        if (status == HF_OK && member_at(plan, address) == NULL)
            break;
    }
    hf_buffer_free(&with_port);
    if (status != HF_OK)
        return hf_fail(
            err, HF_INVALID,
            "'%.*s' is not a host: write it like db1.example, b=10.0.0.2:7379 or [fd00::1]",
            (int)text.size, text.data);
    if (plan->joins && strcmp(address->host, plan->join.host) == 0)
        return hf_fail(err, HF_INVALID, "%s has a member already: give the new one a free port",
                       address->host);
    return HF_OK;
}

static enum hf_status check_member(const struct plan *plan, const struct planned_member *member,
                                   struct hf_error *err)
{
    const struct hf_address *address = &member->address;
    if (hf_address_is_wildcard(address))
        return hf_fail(err, HF_INVALID, "nobody can dial %s: give the host's name or address",
                       address->host);
    if (member_at(plan, address) != NULL || hf_address_equal(address, &plan->join))
        return hf_fail(err, HF_INVALID, "two members are at %s: give each its own address",
                       address->text);
    const struct hf_address *first = plan->joins ? &plan->join : &plan->members[0].address;
    if (hf_address_names_loopback(address) != hf_address_names_loopback(first))
        return hf_fail(err, HF_INVALID,
                       "%s and %s could not both dial each other: use loopback for all or for none",
                       first->host, address->host);
    for (size_t i = 0; i < plan->member_count; i++) {
        if (strcmp(plan->members[i].id, member->id) == 0)
            return hf_fail(err, HF_INVALID, "two members are called %s: give each its own id",
                           member->id);
    }
    return HF_OK;
}

static enum hf_status add_member(struct plan *plan, struct hf_slice text, struct hf_error *err)
{
    if (plan->member_count == PLAN_MEMBER_LIMIT)
        return hf_fail(err, HF_INVALID, "there are too many hosts: give at most %d",
                       PLAN_MEMBER_LIMIT);
    struct planned_member *member = &plan->members[plan->member_count];
    const char *equals = memchr(text.data, '=', text.size);
    if (equals == NULL && plan->joins)
        return hf_fail(err, HF_INVALID, "with --join, write ID=HOST, with an id of your choice");
    member->id[0] = (char)('a' + plan->member_count);
    if (equals != NULL) {
        size_t id_size = (size_t)(equals - text.data);
        if (read_name(hf_slice_trim(hf_slice_of(text.data, id_size)), member->id, err) != HF_OK)
            return HF_INVALID;
        text = hf_slice_trim(hf_slice_skip(text, id_size + 1));
    }
    if (read_address(plan, text, &member->address, err) != HF_OK ||
        check_member(plan, member, err) != HF_OK)
        return HF_INVALID;
    plan->member_count++;
    return HF_OK;
}

/* Commas may part them too, as they do in --members. */
static enum hf_status read_members(const struct job *job, struct plan *plan, struct hf_error *err)
{
    for (size_t i = 0; i < job->operand_count; i++) {
        for (const char *at = job->operands[i]; *at != '\0'; at += strspn(at, ",")) {
            size_t size = strcspn(at, ",");
            struct hf_slice item = hf_slice_trim(hf_slice_of(at, size));
            if (item.size > 0 && add_member(plan, item, err) != HF_OK)
                return HF_INVALID;
            at += size;
        }
    }
    if (plan->member_count == 0)
        return hf_fail(err, HF_INVALID, "no host is given: write `holdfast init HOST...`");
    plan->is_on_loopback = hf_address_names_loopback(&plan->members[0].address);
    return HF_OK;
}

static unsigned port_of(const struct hf_address *address)
{
    return (unsigned)strtoul(address->port, NULL, 10);
}

static bool share_host(const struct planned_member *a, const struct planned_member *b)
{
    return strcmp(a->address.host, b->address.host) == 0;
}

/* Returns how many come before it on its host. */
static unsigned meet_neighbours(const struct plan *plan, struct planned_member *member)
{
    unsigned earlier_count = 0;
    member->shares_host = plan->joins && strcmp(member->address.host, plan->join.host) == 0;
    for (const struct planned_member *other = plan->members;
         other < plan->members + plan->member_count; other++) {
        member->shares_host |= other != member && share_host(member, other);
        earlier_count += other < member && share_host(member, other);
    }
    return earlier_count;
}

static bool is_http_port_free(const struct plan *plan, const struct planned_member *member)
{
    for (size_t i = 0; i < plan->member_count; i++) {
        if (share_host(member, &plan->members[i]) &&
            port_of(&plan->members[i].address) == member->http_port)
            return false;
    }
    return member->http_port <= UINT16_MAX;
}

static enum hf_status place_members(const struct job *job, struct plan *plan, struct hf_error *err)
{
    struct hf_slice word = {0};
    uint64_t first_port = 0;
    if (read_word(job, &option_init_http_port, &word, err) != HF_OK)
        return HF_INVALID;
    bool is_off = hf_slice_is_word(word, "off");
    if (word.size > 0 && !is_off &&
        (!hf_parse_u64(word, &first_port) || first_port == 0 || first_port > UINT16_MAX))
        return hf_fail(err, HF_INVALID, "--http-port is from 1 to 65535, or off");

    for (size_t i = 0; i < plan->member_count; i++) {
        struct planned_member *member = &plan->members[i];
        unsigned earlier_count = meet_neighbours(plan, member);
        if (is_off)
            continue;
        member->http_port = first_port != 0 ? (unsigned)first_port + earlier_count
                                            : port_of(&member->address) + HTTP_PORT_DISTANCE;
        if (!is_http_port_free(plan, member))
            return hf_fail(err, HF_INVALID,
                           "member %s cannot serve HTTP on port %u: choose "
                           "another with --http-port",
                           member->id, member->http_port);
    }
    return HF_OK;
}

static enum hf_status read_path(const struct job *job, const struct tool_option *option,
                                const char **path, struct hf_error *err)
{
    struct hf_slice text = {0};
    if (read_text(job, option, &text, err) != HF_OK)
        return HF_INVALID;
    if (text.size > 0 && text.data[0] == '~')
        return hf_fail(err, HF_INVALID, "the ~ in %s was not expanded: write the path in full",
                       option->name);
    if (text.size > 0)
        *path = text.data;
    return HF_OK;
}

static bool fits_config_file(const char *value)
{
    for (; *value != '\0'; value++) {
        if (iscntrl((unsigned char)*value) ||
            (value[0] == ' ' && (value[1] == '#' || value[1] == ';')))
            return false;
    }
    return true;
}

enum hf_status read_plan(const struct job *job, struct plan *plan, struct hf_error *err)
{
    *plan = (struct plan){.folder = "holdfast-group",
                          .has_tls = !has(job, &option_init_no_tls),
                          .joins = has(job, &option_init_join)};
    struct hf_slice group = HF_LITERAL("holdfast");
    if (read_path(job, &option_init_out, &plan->folder, err) != HF_OK ||
        read_path(job, &option_init_data, &plan->data, err) != HF_OK ||
        read_word(job, &option_init_group, &group, err) != HF_OK ||
        read_name(group, plan->group, err) != HF_OK)
        return HF_INVALID;
    if (plan->data != NULL && !fits_config_file(plan->data))
        return hf_fail(err, HF_INVALID,
                       "a config file cannot hold that --data: choose a path with no control "
                       "character, and no # or ; after a space");
    if (plan->joins &&
        hf_address_parse(hf_text(value_of(job, &option_init_join)), &plan->join, err) != HF_OK) {
        hf_error_wrap(err, "--join");
        return HF_INVALID;
    }
    if (read_members(job, plan, err) != HF_OK)
        return HF_INVALID;
    return place_members(job, plan, err);
}
