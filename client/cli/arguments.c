/* Sorts the command line. getopt_long would take "-5" for options, and would accept abbreviations
 * that a later option could make ambiguous. */
#include "client/cli/tool.h"

/* The command and its operands, gathered at the front of argv. */
struct positionals {
    char **at;
    size_t count;
};

static bool is_option(const char *argument)
{
    return argument[0] == '-' && argument[1] != '\0' && (argument[1] < '0' || argument[1] > '9');
}

static enum option_id find_option(struct hf_slice name)
{
    if (hf_slice_equal(name, HF_LITERAL("-h")))
        return OPTION_HELP;
    enum option_id id = 0;
    while (id < OPTION_COUNT && !hf_slice_equal(name, hf_text(tool_options[id].name)))
        id++;
    return id;
}

/* Takes the option at **rest, and its value, leaving *rest on the last argument used. */
static enum hf_status take_option(char ***rest, struct invocation *invocation, struct hf_error *err)
{
    const char *argument = **rest;
    struct hf_slice name = hf_slice_of(argument, strcspn(argument, "="));
    const char *attached = argument[name.size] == '=' ? argument + name.size + 1 : NULL;
    enum option_id id = find_option(name);
    if (id == OPTION_COUNT)
        return hf_fail(err, HF_INVALID,
                       "unknown option %.*s: see `holdfast --help`, or put -- before a key or "
                       "value that starts with a dash",
                       (int)hf_min(name.size, 64), name.data);

    const struct tool_option *option = &tool_options[id];
    if (option->argument == NULL && attached != NULL)
        return hf_fail(err, HF_INVALID, "%s takes no value: write it alone", option->name);
    if (option->argument == NULL)
        invocation->options[id] = "";
    else if (attached != NULL)
        invocation->options[id] = attached;
    else if ((*rest)[1] != NULL && strncmp((*rest)[1], "--", 2) != 0)
        invocation->options[id] = *++*rest;
    else
        return hf_fail(err, HF_INVALID, "%s needs a value: write %s %s", option->name, option->name,
                       option->argument);
    return HF_OK;
}

static enum hf_status sort_arguments(char **rest, struct invocation *invocation,
                                     struct positionals *positionals, struct hf_error *err)
{
    for (bool options_ended = false; *rest != NULL; rest++) {
        if (options_ended || !is_option(*rest)) {
            positionals->at[positionals->count++] = *rest;
        } else if (strcmp(*rest, "--") == 0) {
            options_ended = true;
        } else if (take_option(&rest, invocation, err) != HF_OK) {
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

static const struct command *find_command(const struct command *table, const char *word)
{
    for (const struct command *command = table; command->name != NULL; command++) {
        const char *space = strchr(command->name, ' ');
        if (hf_slice_is_word(hf_text(word), space == NULL ? command->name : space + 1))
            return command;
    }
    return NULL;
}

/* Takes as much of a command's name as there is: nothing, a family's, or all of it. */
static enum hf_status take_command(struct positionals *positionals, const struct command **found,
                                   struct hf_error *err)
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

static enum hf_status check_options(const struct invocation *invocation, struct hf_error *err)
{
    const struct command *command = invocation->command;
    for (enum option_id id = GLOBAL_OPTION_COUNT; id < OPTION_COUNT; id++) {
        const struct tool_option *option = &tool_options[id];
        if (invocation->options[id] != NULL && (command->options & TAKES(id)) == 0)
            return hf_fail(err, HF_INVALID, "%s does not take %s: see `holdfast help %s`",
                           command->name, option->name, command->name);
        if (invocation->options[id] == NULL && (command->required & TAKES(id)) != 0)
            return hf_fail(err, HF_INVALID, "%s needs %s: write `holdfast %s %s`", command->name,
                           option->name, command->name, command->operands);
    }
    return HF_OK;
}

static enum hf_status check_against_command(const struct invocation *invocation,
                                            struct hf_error *err)
{
    const struct command *command = invocation->command;
    size_t count = invocation->operand_count;
    if (command == NULL)
        return hf_fail(err, HF_INVALID, "no command is given: see `holdfast --help`");
    if (command->family != NULL)
        return hf_fail(err, HF_INVALID, "%s needs a command: see `holdfast %s --help`",
                       command->name, command->name);
    if (check_options(invocation, err) != HF_OK)
        return HF_INVALID;
    if (count < command->fewest_operands || count > command->most_operands)
        return hf_fail(err, HF_INVALID, "too %s arguments: write `holdfast %s%s%s`",
                       count < command->fewest_operands ? "few" : "many", command->name,
                       command->operands[0] == '\0' ? "" : " ", command->operands);
    return HF_OK;
}

enum hf_status parse_arguments(int argc, char **argv, struct invocation *invocation,
                               struct hf_error *err)
{
    *invocation = (struct invocation){0};
    struct positionals positionals = {.at = argv + 1};
    if (argc > 0 && sort_arguments(argv + 1, invocation, &positionals, err) != HF_OK)
        return HF_INVALID;

    if (positionals.count > 0 && hf_slice_is_word(hf_text(positionals.at[0]), "help")) {
        invocation->options[OPTION_HELP] = "";
        take_positional(&positionals);
    }
    if (take_command(&positionals, &invocation->command, err) != HF_OK)
        return HF_INVALID;
    if (invocation->options[OPTION_HELP] != NULL || invocation->options[OPTION_VERSION] != NULL)
        return HF_OK;

    invocation->operands = positionals.at;
    invocation->operand_count = positionals.count;
    return check_against_command(invocation, err);
}
