#include "client/cli/tool.h"

enum {
    SUMMARY_COLUMN = 29,
    FAMILY_SUMMARY_COLUMN = 36
};

static void print_entry(const char *name, const char *argument, int column, const char *summary)
{
    int width = printf("  %s %s", name, argument == NULL ? "" : argument);
    printf("%*s%s\n", width < column ? column - width : 1, "", summary);
}

static void print_options(const char *heading, uint64_t options)
{
    if (options != 0)
        printf("\n%s\n", heading);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct tool_option *option = &tool_options[id];
        if (options & TAKES(id))
            print_entry(option->name, option->argument, SUMMARY_COLUMN, option->summary);
    }
}

static void print_overview(void)
{
    puts("Usage: holdfast [OPTION...] COMMAND [ARGUMENT...]\n\n"
         "Read, write and administer a holdfast group.\n\n"
         "Commands:");
    for (const struct command *command = commands; command->name != NULL; command++)
        print_entry(command->name, command->operands, SUMMARY_COLUMN, command->summary);
    print_entry("help", "[COMMAND]", SUMMARY_COLUMN, "Show a command's options");
}

static void print_family(const struct command *head)
{
    puts("\nCommands:");
    for (const struct command *command = head->family; command->name != NULL; command++)
        print_entry(command->name + strlen(head->name) + 1, command->operands,
                    FAMILY_SUMMARY_COLUMN, command->summary);
    printf("\n`holdfast help %s COMMAND` shows a command's options.\n", head->name);
}

static void print_command(const struct command *command)
{
    printf("Usage: holdfast %s%s%s [OPTION...]\n\n%s.\n%s\n", command->name,
           command->operands[0] == '\0' ? "" : " ", command->operands, command->summary,
           command->details);
    if (command->family != NULL)
        print_family(command);
    print_options("Options:", command->options);
}

void print_help(const struct command *command)
{
    if (command == NULL)
        print_overview();
    else
        print_command(command);
    print_options("Options of every command, before or after it (-- ends the options):",
                  TAKES(GLOBAL_OPTION_COUNT) - 1);
    puts("\nExit status: 0 done, 1 not found or condition false, 2 wrong usage, 3 failed.");
}
