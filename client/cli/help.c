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

static void print_options(const char *heading, const struct tool_option *const *options)
{
    printf("\n%s\n", heading);
    for (; *options != NULL; options++)
        print_entry((*options)->name, (*options)->argument, SUMMARY_COLUMN, (*options)->summary);
}

static void print_footer(void)
{
    print_options("Options of every command, before or after it (-- ends the options):",
                  global_options);
    puts("\nThose with a value may be variables too: HOLDFAST_SERVER for --server.");
    puts("\nExit status: 0 done, 1 not found or condition false, 2 wrong usage, 3 failed.");
}

void print_overview(const struct command *const *commands)
{
    puts("Usage: holdfast [OPTION...] COMMAND [ARGUMENT...]\n\n"
         "Read, write and administer a holdfast group.\n\n"
         "Commands:");
    for (; *commands != NULL; commands++)
        print_entry((*commands)->name, (*commands)->operands, SUMMARY_COLUMN, (*commands)->summary);
    print_entry("help", "[COMMAND]", SUMMARY_COLUMN, "Show a command's options");
    print_footer();
}

static void print_family(const struct command *head)
{
    puts("\nCommands:");
    for (const struct command *const *member = head->family; *member != NULL; member++)
        print_entry((*member)->name + strlen(head->name) + 1, (*member)->operands,
                    FAMILY_SUMMARY_COLUMN, (*member)->summary);
    printf("\n`holdfast help %s COMMAND` shows a command's options.\n", head->name);
}

void print_help(const struct command *command)
{
    printf("Usage: holdfast %s%s%s [OPTION...]\n\n%s.\n%s\n", command->name,
           command->operands[0] == '\0' ? "" : " ", command->operands, command->summary,
           command->details);
    if (command->family != NULL)
        print_family(command);
    if (command->options != NULL)
        print_options("Options:", command->options);
    print_footer();
}
