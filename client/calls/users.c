#include <holdfast/user.h>

#include <stdlib.h>

#include "base/secret.h"
#include "client/op/decoders.h"
#include "client/op/options.h"
#include "client/op/result.h"
#include "proto/account.h"

_Static_assert(sizeof(struct hf_user_options) == 32, "no padding");
_Static_assert((int)HF_USER_READ == HF_MAY_READ && (int)HF_USER_WRITE == HF_MAY_WRITE &&
                   (int)HF_USER_SCRIPT == HF_MAY_SCRIPT && (int)HF_USER_ADMIN == HF_MAY_ADMIN,
               "the same bits");

static struct hf_op *begin_change(const char *command, struct hf_slice name)
{
    static const struct hf_op_type type = {.writes = true, .decode = hf_decode_done};
    struct hf_op *op = hf_op_create(&type, NULL, 0);
    hf_op_changes_nothing_cached(op);
    hf_op_add_text(op, command);
    hf_op_add_name(op, "a user's name", name, HF_ACCOUNT_NAME_LIMIT);
    return op;
}

static void add_hash(struct hf_op *op, struct hf_slice password)
{
    if (password.size == 0) {
        hf_op_refuse(op, HF_INVALID, "the password is empty");
    } else if (password.size > HF_SECRET_LIMIT) {
        hf_op_refuse(op, HF_TOO_LARGE, "the password is longer than %d bytes", HF_SECRET_LIMIT);
    } else {
        struct hf_password_hash hash = hf_password_hash(password);
        hf_op_add_text(op, hf_password_hash_format(&hash).text);
    }
}

static void add_prefixes(struct hf_op *op, const struct hf_user_options *options)
{
    if (options->prefix_count == HF_OFF) {
        hf_op_add_text(op, "ALLKEYS");
    } else if (options->prefix_count > HF_ACCOUNT_PREFIX_COUNT_LIMIT) {
        hf_op_refuse(op, HF_TOO_LARGE, "a user has at most %d prefixes",
                     HF_ACCOUNT_PREFIX_COUNT_LIMIT);
    } else {
        for (size_t i = 0; i < options->prefix_count; i++) {
            hf_op_add_text(op, "PREFIX");
            hf_op_add_name(op, "a prefix", options->prefixes[i], HF_ACCOUNT_PREFIX_LIMIT);
        }
    }
}

static void add_rights(struct hf_op *op, const struct hf_user_options *options)
{
    struct hf_user_options known;
    hf_op_read_options(op, options, &known, sizeof(known),
                       HF_SIZE_THROUGH(struct hf_user_options, prefix_count));
    if (known.roles != HF_OFF && known.roles > HF_ALL_ROLES) {
        hf_op_refuse(op, HF_INVALID, "roles has a bit that is no enum hf_user_role");
    } else if (known.roles != 0) {
        hf_op_add_text(op, "ROLES");
        hf_op_add_text(op, hf_roles_format(known.roles == HF_OFF ? 0 : (unsigned)known.roles).text);
    }
    add_prefixes(op, &known);
}

struct hf_op *hf_user_add_op(struct hf_slice name, struct hf_slice password,
                             const struct hf_user_options *options)
{
    struct hf_op *op = begin_change("USER.ADD", name);
    add_hash(op, password);
    add_rights(op, options);
    return op;
}

struct hf_op *hf_user_set_op(struct hf_slice name, const struct hf_user_options *options)
{
    struct hf_op *op = begin_change("USER.SET", name);
    add_rights(op, options);
    return op;
}

struct hf_op *hf_user_remove_op(struct hf_slice name, const struct hf_call_options *options)
{
    struct hf_op *op = begin_change("USER.REMOVE", name);
    hf_op_take_options(op, options);
    return op;
}

struct hf_op *hf_user_set_password_op(struct hf_slice name, struct hf_slice password,
                                      const struct hf_call_options *options)
{
    struct hf_op *op = begin_change("USER.PASSWD", name);
    hf_op_take_options(op, options);
    add_hash(op, password);
    return op;
}

struct hf_op *hf_user_add_password_op(struct hf_slice name, struct hf_slice password,
                                      const struct hf_call_options *options)
{
    struct hf_op *op = hf_user_set_password_op(name, password, options);
    hf_op_add_text(op, "KEEPOLD");
    return op;
}

struct hf_op *hf_user_drop_old_password_op(struct hf_slice name,
                                           const struct hf_call_options *options)
{
    struct hf_op *op = begin_change("USER.PASSWD", name);
    hf_op_take_options(op, options);
    hf_op_add_text(op, "DROPOLD");
    return op;
}

/* A role that is newer than this library is left out, with those after it. */
static void take_roles(struct hf_result_builder *builder, void *member)
{
    unsigned roles;
    (void)hf_roles_parse(hf_values_take_bulk(builder->values), &roles, NULL);
    *(uint64_t *)member = roles;
}

static void take_prefixes(struct hf_result_builder *builder, void *record)
{
    struct hf_user *user = record;
    user->prefix_count = hf_values_take_array(builder->values);
    struct hf_slice *prefixes = hf_result_room(builder, user->prefix_count * sizeof(*prefixes));
    for (size_t i = 0; i < user->prefix_count; i++)
        hf_result_take_bytes(builder, &prefixes[i]);
    user->prefixes = prefixes;
}

static const struct hf_map_key user_keys[] = {
    HF_MAP_KEY("name", hf_result_take_bytes, struct hf_user, name),
    HF_MAP_KEY("roles", take_roles, struct hf_user, roles),
    HF_MAP_KEY_FOR_WHOLE("prefixes", take_prefixes),
    HF_MAP_KEY("passwords", hf_result_take_number, struct hf_user, password_count),
};

static enum hf_status decode_list(struct hf_op *op, struct hf_reply *reply, struct hf_error *err)
{
    (void)err;
    struct hf_result_builder builder;
    struct hf_user_list *list = hf_result_begin(&builder, &reply->values, sizeof(*list));
    list->at = hf_result_take_maps(&builder, user_keys, HF_COUNT_OF(user_keys),
                                   sizeof(struct hf_user), &list->count);
    if (!hf_result_end(&builder))
        return HF_CORRUPT;
    **(struct hf_user_list ***)op->state = list;
    return HF_OK;
}

struct hf_op *hf_user_list_op(const struct hf_call_options *options, struct hf_user_list **list)
{
    static const struct hf_op_type type = {.decode = decode_list};
    *list = NULL;
    struct hf_op *op = hf_op_create(&type, &list, sizeof(list));
    hf_op_take_options(op, options);
    hf_op_add_text(op, "USER.LIST");
    return op;
}

void hf_user_list_free(struct hf_user_list *list)
{
    free(list);
}

enum hf_status hf_user_add(struct hf_client *client, struct hf_slice name, struct hf_slice password,
                           const struct hf_user_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_user_add_op(name, password, options), err);
}

enum hf_status hf_user_set(struct hf_client *client, struct hf_slice name,
                           const struct hf_user_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_user_set_op(name, options), err);
}

enum hf_status hf_user_remove(struct hf_client *client, struct hf_slice name,
                              const struct hf_call_options *options, struct hf_error *err)
{
    return hf_op_run(client, hf_user_remove_op(name, options), err);
}

enum hf_status hf_user_set_password(struct hf_client *client, struct hf_slice name,
                                    struct hf_slice password, const struct hf_call_options *options,
                                    struct hf_error *err)
{
    return hf_op_run(client, hf_user_set_password_op(name, password, options), err);
}

enum hf_status hf_user_add_password(struct hf_client *client, struct hf_slice name,
                                    struct hf_slice password, const struct hf_call_options *options,
                                    struct hf_error *err)
{
    return hf_op_run(client, hf_user_add_password_op(name, password, options), err);
}

enum hf_status hf_user_drop_old_password(struct hf_client *client, struct hf_slice name,
                                         const struct hf_call_options *options,
                                         struct hf_error *err)
{
    return hf_op_run(client, hf_user_drop_old_password_op(name, options), err);
}

enum hf_status hf_user_list(struct hf_client *client, const struct hf_call_options *options,
                            struct hf_user_list **list, struct hf_error *err)
{
    return hf_op_run(client, hf_user_list_op(options, list), err);
}
