/* The family `user`: those who may log in to the group. */
#include <inttypes.h>

#include "base/hex.h"
#include "base/random.h"
#include "base/secret.h"
#include "client/cli/columns.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "proto/account.h"

enum {
    GENERATED_BYTES = 20
};

static const struct tool_option option_roles = {"--roles", "ROLES",
                                                "some of read,write,script,admin; or none"};
static const struct tool_option option_prefix = {"--prefix", "PREFIX",
                                                 "only keys that start so; may be repeated"};
static const struct tool_option option_all_keys = {"--all-keys", NULL, "drop the prefixes"};
static const struct tool_option option_new_password_file = {"--new-password-file", "FILE",
                                                            "the user's password"};
static const struct tool_option option_generate = {"--generate", NULL,
                                                   "make a random password, and print it"};
static const struct tool_option option_keep_old = {"--keep-old", NULL,
                                                   "the old password works too, for now"};
static const struct tool_option option_drop_old = {"--drop-old", NULL,
                                                   "drop the older of two passwords"};

static struct hf_slice name_of(const struct job *job)
{
    return hf_slice_trim(hf_text(job->operands[0]));
}

static enum hf_status read_prefixes(struct job *job, struct hf_user_options *rights,
                                    struct hf_error *err)
{
    struct hf_slice *prefixes = hf_arena_alloc(&job->arena, job->given_count * sizeof(*prefixes));
    rights->prefixes = prefixes;
    for (size_t i = 0; i < job->given_count; i++) {
        if (job->given[i].option != &option_prefix)
            continue;
        struct hf_slice prefix = hf_text(job->given[i].value);
        if (prefix.size == 0)
            return hf_fail(err, HF_INVALID, "--prefix is empty: leave it out to allow every key");
        if (prefix.data[prefix.size - 1] == '*')
            return hf_fail(err, HF_INVALID, "a prefix is no pattern: leave out the '*'");
        prefixes[rights->prefix_count++] = prefix;
    }
    if (has(job, &option_all_keys) && rights->prefix_count > 0)
        return hf_fail(err, HF_INVALID, "--prefix and --all-keys exclude each other: keep one");
    if (has(job, &option_all_keys))
        rights->prefix_count = HF_OFF;
    return HF_OK;
}

static enum hf_status read_rights(struct job *job, struct hf_user_options *rights,
                                  struct hf_error *err)
{
    *rights = (struct hf_user_options){.size = sizeof(*rights)};
    if (has(job, &option_roles)) {
        unsigned roles;
        if (hf_roles_parse(hf_text(value_of(job, &option_roles)), &roles, err) != HF_OK)
            return HF_INVALID;
        rights->roles = roles == 0 ? HF_OFF : roles;
    }
    return read_prefixes(job, rights, err);
}

static void generate(struct hf_secret *password)
{
    unsigned char random[GENERATED_BYTES];
    hf_random_bytes(random, sizeof(random));
    hf_hex_write(password->bytes, random, sizeof(random));
    password->size = 2 * sizeof(random);
}

static enum hf_status read_new_password(const struct job *job, struct hf_secret *password,
                                        struct hf_error *err)
{
    const char *path = value_of(job, &option_new_password_file);
    if ((path != NULL) == has(job, &option_generate))
        return hf_fail(err, HF_INVALID, "give either --new-password-file FILE or --generate");
    if (path == NULL) {
        generate(password);
    } else if (hf_secret_load(path, password, err) != HF_OK) {
        hf_error_wrap(err, "check --new-password-file");
        return HF_INVALID;
    }
    return HF_OK;
}

/* A generated password exists nowhere else, so it is printed even if it only may be in force. */
static enum hf_status confirm_password(const struct job *job, const char *what,
                                       const struct hf_secret *password, enum hf_status status)
{
    if (!has(job, &option_generate))
        return confirm(job, what, status);
    if (status != HF_OK && status != HF_OUTCOME_UNKNOWN)
        return status;
    if (job->json)
        print_json(json_pack("{s:o}", "password", json_of_text(hf_secret_view(password))), "\n");
    else
        print_value(hf_secret_view(password), false);
    return status;
}

static enum hf_status run_user_add(struct job *job, struct hf_error *err)
{
    struct hf_user_options rights;
    struct hf_secret password;
    if (read_rights(job, &rights, err) != HF_OK || read_new_password(job, &password, err) != HF_OK)
        return HF_INVALID;

    return confirm_password(
        job, "added", &password,
        hf_user_add(use_client(job), name_of(job), hf_secret_view(&password), &rights, err));
}

static const struct command user_add_command = {
    .name = "user add",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_roles, &option_prefix, &option_new_password_file, &option_generate),
    .required = &option_roles,
    .summary = "Add a user",
    .details = "Give --new-password-file or --generate. A user without --prefix has every key.\n"
               "Exits 1 if the name is taken.",
    .run = run_user_add,
};

static enum hf_status run_user_set(struct job *job, struct hf_error *err)
{
    struct hf_user_options rights;
    if (read_rights(job, &rights, err) != HF_OK)
        return HF_INVALID;
    if (rights.roles == 0 && rights.prefix_count == 0)
        return hf_fail(err, HF_INVALID, "nothing to change: give --roles, --prefix or --all-keys");

    return confirm(job, "set", hf_user_set(use_client(job), name_of(job), &rights, err));
}

static const struct command user_set_command = {
    .name = "user set",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_roles, &option_prefix, &option_all_keys),
    .summary = "Replace a user's roles or prefixes",
    .details = "What is left out stays. Open connections get the new rights at once.",
    .run = run_user_set,
};

static enum hf_status drop_old_password(struct job *job, struct hf_error *err)
{
    if (has(job, &option_new_password_file) || has(job, &option_generate) ||
        has(job, &option_keep_old))
        return hf_fail(err, HF_INVALID, "--drop-old sets no password: give it alone");

    return confirm(job, "dropped",
                   hf_user_drop_old_password(use_client(job), name_of(job), NULL, err));
}

static enum hf_status run_user_passwd(struct job *job, struct hf_error *err)
{
    if (has(job, &option_drop_old))
        return drop_old_password(job, err);
    struct hf_secret password;
    if (read_new_password(job, &password, err) != HF_OK)
        return HF_INVALID;

    enum hf_status status =
        (has(job, &option_keep_old) ? hf_user_add_password : hf_user_set_password)(
            use_client(job), name_of(job), hf_secret_view(&password), NULL, err);
    return confirm_password(job, "set", &password, status);
}

static const struct command user_passwd_command = {
    .name = "user passwd",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .options =
        OPTIONS(&option_new_password_file, &option_generate, &option_keep_old, &option_drop_old),
    .summary = "Change a user's password",
    .details = "Connections end with the password that they used. To change it with no failed\n"
               "request: give --keep-old, move the applications over, and then give --drop-old.",
    .run = run_user_passwd,
};

static json_t *json_of_roles(uint64_t roles)
{
    json_t *names = json_array();
    for (unsigned role = 1; role <= HF_ALL_ROLES; role *= 2) {
        if (roles & role)
            json_array_append_new(names, json_string(hf_roles_format(role).text));
    }
    return names;
}

static json_t *json_of_user(const struct hf_user *user)
{
    json_t *prefixes = json_array();
    for (size_t i = 0; i < user->prefix_count; i++) {
        json_t *prefix = json_object();
        set_bytes(prefix, "prefix", user->prefixes[i]);
        json_array_append_new(prefixes, prefix);
    }
    json_t *object = json_object();
    set_bytes(object, "name", user->name);
    json_object_set_new(object, "roles", json_of_roles(user->roles));
    json_object_set_new(object, "prefixes", prefixes);
    set_count(object, "passwords", user->password_count);
    return object;
}

static void print_users_json(const struct hf_user_list *list)
{
    json_t *users = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(users, json_of_user(list->at[i]));
    print_json(json_pack("{s:o}", "users", users), "\n");
}

static void add_row(struct hf_buffer *table, const struct hf_user *user)
{
    append_word(table, user->name);
    hf_buffer_printf(table, "\t%s\t%" PRIu64 "\t%s", hf_roles_format((unsigned)user->roles).text,
                     user->password_count, user->prefix_count == 0 ? "-" : "");
    for (size_t i = 0; i < user->prefix_count; i++) {
        if (i > 0)
            hf_buffer_printf(table, " ");
        append_word(table, user->prefixes[i]);
    }
    hf_buffer_printf(table, "\n");
}

static void print_users_text(const struct hf_user_list *list)
{
    struct hf_buffer table = {0};
    hf_buffer_printf(&table, "NAME\tROLES\tPASSWORDS\tPREFIXES\n");
    for (size_t i = 0; i < list->count; i++)
        add_row(&table, list->at[i]);
    print_columns(hf_buffer_view(&table));
    hf_buffer_free(&table);
}

static enum hf_status run_user_list(struct job *job, struct hf_error *err)
{
    struct hf_user_list *list;
    enum hf_status status = hf_user_list(use_client(job), NULL, &list, err);
    if (status != HF_OK)
        return status;
    (job->json ? print_users_json : print_users_text)(list);
    hf_user_list_free(list);
    return HF_OK;
}

static const struct command user_list_command = {
    .name = "user list",
    .operands = "",
    .summary = "List the users, and what they may do",
    .details = "A user with `-` for prefixes has every key.",
    .run = run_user_list,
};

static enum hf_status run_user_remove(struct job *job, struct hf_error *err)
{
    return confirm(job, "removed", hf_user_remove(use_client(job), name_of(job), NULL, err));
}

static const struct command user_remove_command = {
    .name = "user remove",
    .operands = "NAME",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Remove a user, and end their connections",
    .details = "Their keys stay. Exits 1 if there is no such user.",
    .run = run_user_remove,
};

const struct command user_command = {
    .name = "user",
    .operands = "COMMAND",
    .summary = "Say who may log in, and what they may do",
    .details = "These need --secret-file, or the --login of a user with the role admin.",
    .family = COMMANDS(&user_add_command, &user_set_command, &user_passwd_command,
                       &user_list_command, &user_remove_command),
};
