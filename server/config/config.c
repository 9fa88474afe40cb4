/* The rules that tie settings to one another. */
#include "server/config/config.h"

#include <fcntl.h>
#include <unistd.h>

#include "server/config/contacts.h"
#include "server/config/given.h"
#include "server/config/keys.h"
#include "server/config/values.h"

static bool is_given(const struct hf_given *given, enum hf_setting_id setting)
{
    return given->text[setting] != NULL;
}

static enum hf_task task_of(const struct hf_given *given)
{
    if (is_given(given, HF_SETTING_HELP))
        return HF_TASK_HELP;
    if (is_given(given, HF_SETTING_VERSION))
        return HF_TASK_VERSION;
    if (is_given(given, HF_SETTING_CHECK))
        return HF_TASK_CHECK;
    if (is_given(given, HF_SETTING_CHECK_CONFIG))
        return HF_TASK_CHECK_CONFIG;
    return is_given(given, HF_SETTING_INIT) ? HF_TASK_INIT : HF_TASK_SERVE;
}

static const struct hf_seat *seat_named(const struct hf_group *group, const struct hf_id *id)
{
    for (size_t i = 0; i < group->seat_count; i++) {
        if (hf_id_equal(&group->seats[i].member, id))
            return &group->seats[i];
    }
    return NULL;
}

/* Compares spellings, so that a member can start while the others' names do not resolve. */
static const struct hf_seat *seat_at(const struct hf_group *group, const struct hf_address *address)
{
    for (size_t i = 0; i < group->seat_count; i++) {
        if (strcmp(group->seats[i].address.text, address->text) == 0)
            return &group->seats[i];
    }
    return NULL;
}

static enum hf_status refuse_id(const struct hf_given *given, const struct hf_config *config,
                                struct hf_error *err)
{
    if (!is_given(given, HF_SETTING_ID))
        return hf_fail(err, HF_INVALID, "it is unclear which of --members this is: add --id");
    return hf_fail(err, HF_INVALID,
                   "--id %s is not among --members: use one of the ids there, or add %s=HOST:PORT",
                   config->id.text, config->id.text);
}

/* Finds this member among --members, and fills in whichever of --id and --listen is missing. */
static enum hf_status find_own_seat(const struct hf_given *given, struct hf_config *config,
                                    struct hf_error *err)
{
    bool listen_given = is_given(given, HF_SETTING_LISTEN);
    const struct hf_seat *listener =
        listen_given ? seat_at(&config->founding, &config->listen) : NULL;
    const struct hf_seat *own = listen_given && !is_given(given, HF_SETTING_ID)
                                    ? listener
                                    : seat_named(&config->founding, &config->id);
    if (own == NULL)
        return refuse_id(given, config, err);
    if (listener != NULL && listener != own)
        return hf_fail(err, HF_INVALID,
                       "--listen %s is the address of %s in --members, but --id is %s: correct one",
                       config->listen.text, listener->member.text, own->member.text);
    config->id = own->member;
    config->stated = own->address;
    if (!listen_given)
        config->listen = own->address;
    return HF_OK;
}

/* Returns whether the directory is a member's. One with peers must not move to the default address
 * because a flag was left out. Whatever is wrong with it is reported when it is opened. */
static bool recall(struct hf_config *config)
{
    int dir_fd = open(config->data_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0)
        return false;
    struct hf_contacts contacts;
    enum hf_status status = hf_contacts_load(dir_fd, &contacts, NULL);
    close(dir_fd);
    if (contacts.peer_count > 0 && config->listen_is_default) {
        config->listen = contacts.listen;
        config->listen_is_default = false;
    }
    return status != HF_NOT_FOUND;
}

static enum hf_status settle_joining(const struct hf_given *given, struct hf_config *config,
                                     bool is_member, struct hf_error *err)
{
    bool witness = is_given(given, HF_SETTING_WITNESS);
    bool non_voting = is_given(given, HF_SETTING_NON_VOTING);
    config->join_given = is_given(given, HF_SETTING_JOIN);
    if (witness && non_voting)
        return hf_fail(err, HF_INVALID, "--witness and --non-voting exclude each other: keep one");
    if (config->join_given && (config->members_given || config->task == HF_TASK_INIT))
        return hf_fail(err, HF_INVALID,
                       "--join enters a group that exists, and %s is for a new one: keep one",
                       config->members_given ? "--members" : "--init");
    if ((witness || non_voting) && !config->join_given && !is_member)
        return hf_fail(err, HF_INVALID,
                       "%s needs --join: found the group without this member in --members, and "
                       "then start it with --join HOST:PORT",
                       witness ? "--witness" : "--non-voting");
    if (witness || non_voting)
        config->kind = witness ? HF_SEAT_WITNESS : HF_SEAT_NON_VOTING;
    if (!config->join_given || is_member)
        return HF_OK;
    if (!is_given(given, HF_SETTING_ID))
        return hf_fail(err, HF_INVALID,
                       "--join needs --id: a new one, or that of the member which this replaces");
    if (hf_address_is_wildcard(&config->founding.seats[0].address))
        return hf_fail(err, HF_INVALID,
                       "the others cannot dial %s: add --advertise with this member's address",
                       config->listen.text);
    if (config->listen_is_default && !is_given(given, HF_SETTING_ADVERTISE) &&
        !hf_address_names_loopback(&config->join))
        return hf_fail(err, HF_INVALID,
                       "a member on another machine cannot dial the default address, %s: add "
                       "--listen with this member's address",
                       config->listen.text);
    if (hf_address_equal(&config->join, &config->founding.seats[0].address))
        return hf_fail(err, HF_INVALID, "--join %s is this member's own address: give another's",
                       config->join.text);
    return HF_OK;
}

static enum hf_status settle_members(const struct hf_given *given, struct hf_config *config,
                                     struct hf_error *err)
{
    config->mode_given = is_given(given, HF_SETTING_REPLICATION);
    config->members_given = is_given(given, HF_SETTING_MEMBERS);
    config->failover_given = is_given(given, HF_SETTING_FAILOVER);
    if (config->members_given) {
        enum hf_status status = settle_joining(given, config, false, err);
        return status == HF_OK ? find_own_seat(given, config, err) : status;
    }
    config->listen_is_default = !is_given(given, HF_SETTING_LISTEN);
    bool is_member = recall(config);
    config->stated = config->advertise;
    config->founding.seats[0] = (struct hf_seat){
        .member = config->id,
        .address = is_given(given, HF_SETTING_ADVERTISE) ? config->advertise : config->listen,
    };
    config->founding.seat_count = 1;
    return settle_joining(given, config, is_member, err);
}

static enum hf_status resolve_listen(struct hf_config *config, struct hf_error *err)
{
    enum hf_status status = hf_address_resolve(&config->listen, &config->listen_resolved, err);
    if (status != HF_OK)
        hf_error_advise(err, "give --listen a name or an address of this machine");
    return status;
}

static enum hf_status settle_access(const struct hf_given *given, struct hf_config *config,
                                    struct hf_error *err)
{
    bool has_secret = is_given(given, HF_SETTING_SECRET_FILE);
    bool has_password = is_given(given, HF_SETTING_CLIENT_PASSWORD_FILE);
    bool no_client_auth = is_given(given, HF_SETTING_NO_CLIENT_AUTH);
    bool users_only = is_given(given, HF_SETTING_USERS_ONLY);
    bool exposed = !hf_is_loopback(&config->listen_resolved);

    if (has_password && no_client_auth)
        return hf_fail(err, HF_INVALID,
                       "--client-password-file and --no-client-auth exclude each other: keep one");
    if (users_only && (has_password || no_client_auth))
        return hf_fail(err, HF_INVALID, "--users-only and %s exclude each other: keep one",
                       has_password ? "--client-password-file" : "--no-client-auth");
    if (users_only && !has_secret)
        return hf_fail(err, HF_INVALID,
                       "--users-only needs a secret, with which to add the first user: save the "
                       "output of " HF_SECRET_RECIPE " and give it with --secret-file");
    if (exposed && !has_secret)
        return hf_fail(err, HF_INVALID,
                       "listening on %s, beyond loopback, needs a secret: save the output "
                       "of " HF_SECRET_RECIPE " and give it to every member with --secret-file",
                       config->listen.text);
    if (exposed && !has_password && !users_only && !no_client_auth)
        return hf_fail(err, HF_INVALID,
                       "listening on %s, beyond loopback, needs a rule for clients: add "
                       "--users-only, --client-password-file, or --no-client-auth to let anyone "
                       "read and write",
                       config->listen.text);
    config->open_to_clients = no_client_auth || (!has_secret && !has_password);
    return HF_OK;
}

static enum hf_status load_password(struct hf_config *config, struct hf_error *err)
{
    if (config->password_path[0] == '\0')
        return HF_OK;
    enum hf_status status = hf_secret_load(config->password_path, &config->password, err);
    if (status != HF_OK)
        hf_error_wrap(err, "--client-password-file");
    return status;
}

static enum hf_status check_one_task(const struct hf_given *given, struct hf_error *err)
{
    static const enum hf_setting_id tasks[] = {HF_SETTING_CHECK_CONFIG, HF_SETTING_CHECK,
                                               HF_SETTING_INIT};
    const char *first = NULL;
    for (size_t i = 0; i < HF_COUNT_OF(tasks); i++) {
        if (!is_given(given, tasks[i]))
            continue;
        if (first != NULL)
            return hf_fail(err, HF_INVALID, "--%s and --%s exclude each other: keep one", first,
                           hf_settings[tasks[i]].name);
        first = hf_settings[tasks[i]].name;
    }
    return HF_OK;
}

static enum hf_status gather(struct hf_given *given, struct hf_error *err)
{
    enum hf_status status = hf_given_read_variables(given, environ, err);
    if (status == HF_OK && is_given(given, HF_SETTING_CONFIG))
        status = hf_given_read_file(given, err);
    /* So that a founder which has lost its disk can come back with the file that it has. */
    if (given->source[HF_SETTING_JOIN] > given->source[HF_SETTING_MEMBERS]) {
        given->text[HF_SETTING_MEMBERS] = NULL;
        given->source[HF_SETTING_MEMBERS] = HF_SOURCE_DEFAULT;
    }
    return status;
}

static enum hf_status settle(const struct hf_given *given, struct hf_config *config,
                             struct hf_error *err)
{
    enum hf_status status = hf_given_apply(given, config, err);
    if (status == HF_OK)
        status = check_one_task(given, err);
    if (status != HF_OK || config->task == HF_TASK_CHECK)
        return status;

    status = settle_members(given, config, err);
    if (status == HF_OK)
        status = resolve_listen(config, err);
    if (status == HF_OK)
        status = settle_access(given, config, err);
    if (status == HF_OK)
        status = load_password(config, err);
    if (status == HF_OK)
        status = hf_keys_load_secrets(config, err);
    if (status == HF_OK)
        status = hf_keys_load_tls(config, err);
    if (status != HF_OK && config->heeded_variables[0] != '\0')
        hf_error_wrap(err, "with %s set", config->heeded_variables);
    return status;
}

enum hf_status hf_config_parse_and_list(int argc, char **argv, struct hf_config *config,
                                        struct hf_buffer *listing, struct hf_error *err)
{
    struct hf_given given = {0};
    enum hf_status status = hf_given_read_flags(argc, argv, &given, err);
    *config = (struct hf_config){.task = task_of(&given)};
    if (config->task == HF_TASK_HELP || config->task == HF_TASK_VERSION)
        return status;

    if (status == HF_OK)
        status = gather(&given, err);
    hf_given_name_variables(&given, config);
    if (is_given(&given, HF_SETTING_LOG_FORMAT)) /* A mistake in the others is logged in it. */
        (void)hf_value_is_json(given.text[HF_SETTING_LOG_FORMAT], &config->logs_json, NULL);
    if (status == HF_OK)
        status = settle(&given, config, err);
    if (status == HF_OK && config->task == HF_TASK_CHECK_CONFIG && listing != NULL)
        hf_given_list(&given, listing);
    hf_given_free(&given);
    return status;
}

enum hf_status hf_config_parse(int argc, char **argv, struct hf_config *config,
                               struct hf_error *err)
{
    return hf_config_parse_and_list(argc, argv, config, NULL, err);
}

void hf_config_free(struct hf_config *config)
{
    hf_tls_free(config->tls);
    config->tls = NULL;
}
