/* Sorts the command line. getopt_long would take "-5" for options, and would accept abbreviations
 * that a later option could make ambiguous. */
#include <ctype.h>
#include <stdlib.h>

#include "base/address.h"
#include "client/cli/tool.h"

const struct tool_option option_server = {"--server", "HOST:PORT,...",
                                          "the members, or a URL (default " HF_DEFAULT_ADDRESS ")"};
const struct tool_option option_secret_file = {"--secret-file", "FILE",
                                               "the group's secret, which opens everything"};
const struct tool_option option_login = {"--login", "NAME", "the user to log in as"};
const struct tool_option option_password_file = {"--password-file", "FILE",
                                                 "that user's password, or the client password"};
const struct tool_option option_tls = {"--tls", NULL, "use TLS; each of the next four implies it"};
const struct tool_option option_tls_ca_file = {"--tls-ca-file", "FILE",
                                               "whom to trust (default: the system's)"};
const struct tool_option option_tls_cert_file = {"--tls-cert-file", "FILE",
                                                 "a client certificate, if members require one"};
const struct tool_option option_tls_key_file = {"--tls-key-file", "FILE", "its private key"};
const struct tool_option option_tls_name = {"--tls-name", "NAME",
                                            "the name in members' certificates, if not the host"};
const struct tool_option option_timeout = {"--timeout", "DURATION",
                                           "how long a request may take (default 5s)"};
const struct tool_option option_json = {"--json", NULL, "print the result as JSON"};
const struct tool_option option_help = {"--help", NULL, "show the help"};
const struct tool_option option_version = {"--version", NULL, "show the tool's release"};

const struct tool_option *const global_options[] = {&option_server,        &option_secret_file,
                                                    &option_login,         &option_password_file,
                                                    &option_tls,           &option_tls_ca_file,
                                                    &option_tls_cert_file, &option_tls_key_file,
                                                    &option_tls_name,      &option_timeout,
                                                    &option_json,          &option_help,
                                                    &option_version,       NULL};

/* The command and its operands, gathered at the front of argv. */
struct positionals {
    char **at;
    size_t count;
};

static bool is_option(const char *argument)
{
    return argument[0] == '-' && argument[1] != '\0' && (argument[1] < '0' || argument[1] > '9');
}

const char *value_of(const struct job *job, const struct tool_option *option)
{
    for (size_t i = job->given_count; i-- > 0;) {
        if (job->given[i].option == option)
            return job->given[i].value;
    }
    return NULL;
}

static const struct tool_option *find_option(const struct tool_option *const *options,
                                             struct hf_slice name)
{
    for (; options != NULL && *options != NULL; options++) {
        if (hf_slice_equal(name, hf_text((*options)->name)))
            return *options;
    }
    return NULL;
}

/* The first of that name, whichever command has it. */
static const struct tool_option *find_any_option(const struct command *const *commands,
                                                 struct hf_slice name)
{
    if (hf_slice_equal(name, HF_LITERAL("-h")))
        return &option_help;
    const struct tool_option *option = find_option(global_options, name);
    for (; option == NULL && *commands != NULL; commands++) {
        const struct command *const *member = (*commands)->family;
        option = find_option((*commands)->options, name);
        for (; option == NULL && member != NULL && *member != NULL; member++)
            option = find_option((*member)->options, name);
    }
    return option;
}

/* Takes the option at **rest, and its value, leaving *rest on the last argument used. A value that
 * is missing stays NULL, for only the command's own option knows what to call it. */
static enum hf_status take_option(char ***rest, const struct command *const *commands,
                                  struct given_option *given, struct hf_error *err)
{
    const char *argument = **rest;
    struct hf_slice name = hf_slice_of(argument, strcspn(argument, "="));
    const char *attached = argument[name.size] == '=' ? argument + name.size + 1 : NULL;
    const struct tool_option *option = given->option = find_any_option(commands, name);
    if (option == NULL)
        return hf_fail(err, HF_INVALID,
                       "unknown option %.*s: see `holdfast --help`, or put -- before a key or "
                       "value that starts with a dash",
                       (int)hf_min(name.size, 64), name.data);

    if (option->argument == NULL && attached != NULL)
        return hf_fail(err, HF_INVALID, "%s takes no value: write it alone", option->name);
    if (option->argument == NULL)
        given->value = "";
    else if (attached != NULL)
        given->value = attached;
    else if ((*rest)[1] != NULL && strncmp((*rest)[1], "--", 2) != 0)
        given->value = *++*rest;
    return HF_OK;
}

static enum hf_status sort_arguments(char **rest, const struct command *const *commands,
                                     struct job *job, struct positionals *positionals,
                                     struct hf_error *err)
{
    for (bool options_ended = false; *rest != NULL; rest++) {
        if (options_ended || !is_option(*rest)) {
            positionals->at[positionals->count++] = *rest;
        } else if (strcmp(*rest, "--") == 0) {
            options_ended = true;
        } else {
            struct given_option *given = &job->given[job->given_count++];
            *given = (struct given_option){.operands_before = positionals->count};
            if (take_option(&rest, commands, given, err) != HF_OK)
                return HF_INVALID;
        }
    }
    return HF_OK;
}

static const char *take_positional(struct positionals *positionals)
{
    if (positionals->count == 0)
        return NULL;
    positionals->count--;
    return *positionals->at++;
}

static const struct command *find_command(const struct command *const *commands, const char *word)
{
    for (; *commands != NULL; commands++) {
        const char *space = strchr((*commands)->name, ' ');
        if (hf_slice_is_word(hf_text(word), space == NULL ? (*commands)->name : space + 1))
            return *commands;
    }
    return NULL;
}

/* Takes as much of a command's name as there is: nothing, a family's, or all of it. */
static enum hf_status take_command(struct positionals *positionals,
                                   const struct command *const *commands,
                                   const struct command **found, struct hf_error *err)
{
    const char *word = take_positional(positionals);
    if (word == NULL)
        return HF_OK;
    const struct command *first = *found = find_command(commands, word);
    if (first == NULL)
        return hf_fail(err, HF_INVALID, "unknown command '%.64s': see `holdfast --help`", word);

    word = first->family == NULL ? NULL : take_positional(positionals);
    if (word == NULL)
        return HF_OK;
    *found = find_command(first->family, word);
    if (*found == NULL)
        return hf_fail(err, HF_INVALID, "unknown command '%s %.64s': see `holdfast %s --help`",
                       first->name, word, first->name);
    return HF_OK;
}

/* Puts the command's own option in the place of its namesake. */
static enum hf_status bind_option(const struct command *command, struct given_option *given,
                                  struct hf_error *err)
{
    const char *name = given->option->name;
    const struct tool_option *own = find_option(global_options, hf_text(name));
    if (own == NULL)
        own = find_option(command->options, hf_text(name));
    if (own == NULL)
        return hf_fail(err, HF_INVALID, "%s does not take %s: see `holdfast help %s`",
                       command->name, name, command->name);
    HF_ASSERT((own->argument == NULL) == (given->option->argument == NULL));
    given->option = own;
    if (given->value == NULL)
        return hf_fail(err, HF_INVALID, "%s needs a value: write %s %s", name, name, own->argument);
    return HF_OK;
}

static enum hf_status bind_options(struct job *job, struct hf_error *err)
{
    const struct command *command = job->command;
    for (size_t i = 0; i < job->given_count; i++) {
        if (bind_option(command, &job->given[i], err) != HF_OK)
            return HF_INVALID;
    }
    if (command->required != NULL && !has(job, command->required))
        return hf_fail(err, HF_INVALID, "%s needs %s %s: see `holdfast help %s`", command->name,
                       command->required->name, command->required->argument, command->name);
    return HF_OK;
}

static enum hf_status check_against_command(struct job *job, struct hf_error *err)
{
    const struct command *command = job->command;
    size_t count = job->operand_count;
    if (command == NULL)
        return hf_fail(err, HF_INVALID, "no command is given: see `holdfast --help`");
    if (command->family != NULL)
        return hf_fail(err, HF_INVALID, "%s needs a command: see `holdfast %s --help`",
                       command->name, command->name);
    if (bind_options(job, err) != HF_OK)
        return HF_INVALID;
    if (count < command->fewest_operands || count > command->most_operands)
        return hf_fail(err, HF_INVALID, "too %s arguments: write `holdfast %s%s%s`",
                       count < command->fewest_operands ? "few" : "many", command->name,
                       command->operands[0] == '\0' ? "" : " ", command->operands);
    return HF_OK;
}

static bool is_credential(const struct tool_option *option)
{
    return option == &option_secret_file || option == &option_password_file ||
           option == &option_login;
}

static bool has_password_in_url(const struct job *job)
{
    const char *url = has(job, &option_server) ? value_of(job, &option_server) : "";
    const char *end = strrchr(url, '@');
    return end != NULL && end > url && end[-1] != ':';
}

/* HOLDFAST_SERVER stands in for --server. But whoever gives a password on the line means to log in
 * with it, and not to be let in by a secret that was exported earlier. */
static void take_variables(struct job *job)
{
    bool has_credentials = has(job, &option_secret_file) || has(job, &option_password_file) ||
                           has_password_in_url(job);
    bool names_user = has(job, &option_login);
    for (const struct tool_option *const *option = global_options; *option != NULL; option++) {
        if ((has_credentials && is_credential(*option)) ||
            (names_user && *option == &option_secret_file))
            continue;
        char name[64];
        snprintf(name, sizeof(name), "HOLDFAST_%s", (*option)->name + strlen("--"));
        for (char *at = name; *at != '\0'; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        const char *value = getenv(name);
        if ((*option)->argument != NULL && value != NULL && value[0] != '\0' && !has(job, *option))
            job->given[job->given_count++] =
                (struct given_option){.option = *option, .value = value};
    }
}

enum hf_status parse_arguments(int argc, char **argv, const struct command *const *commands,
                               struct job *job, struct hf_error *err)
{
    size_t given_limit = (size_t)argc + HF_COUNT_OF(global_options);
    job->given = hf_arena_alloc(&job->arena, given_limit * sizeof(*job->given));
    struct positionals positionals = {.at = argv + 1};
    if (argc > 0 && sort_arguments(argv + 1, commands, job, &positionals, err) != HF_OK)
        return HF_INVALID;

    if (positionals.count > 0 && hf_slice_is_word(hf_text(positionals.at[0]), "help")) {
        job->given[job->given_count++] = (struct given_option){.option = &option_help, .value = ""};
        take_positional(&positionals);
    }
    if (take_command(&positionals, commands, &job->command, err) != HF_OK)
        return HF_INVALID;
    if (has(job, &option_help) || has(job, &option_version))
        return HF_OK;

    size_t name_words = (size_t)(positionals.at - (argv + 1));
    for (size_t i = 0; i < job->given_count; i++)
        job->given[i].operands_before -= hf_min(job->given[i].operands_before, name_words);
    job->operands = positionals.at;
    job->operand_count = positionals.count;
    job->json = has(job, &option_json);
    take_variables(job);
    return check_against_command(job, err);
}
