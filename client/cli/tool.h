/* The `holdfast` tool: what a command is, and what it is given. Each command, with its options, is
 * defined beside its code in commands/. Parsing and help both work from those definitions. */
#pragma once

#include <stdio.h>

#include <holdfast/holdfast.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Commands may each have their own option of one name. But options may come before the command, so
 * either all of that name take a value or none does. */
struct tool_option {
    const char *name;     /* With its dashes. */
    const char *argument; /* What the help calls its value; NULL if it has none. */
    const char *summary;
};

struct given_option {
    const struct tool_option *option;
    const char *value;      /* "" for a flag. */
    size_t operands_before; /* How many came before it on the line. */
};

/* One run of a command. The strings are argv's. */
struct job {
    const struct command *command; /* NULL if none is named. */
    char *const *operands;
    size_t operand_count;
    struct given_option *given; /* In the order of the line. */
    size_t given_count;
    bool json;

    struct hf_arena arena;    /* For what a command needs until it ends. */
    struct hf_buffer input;   /* Standard input, once it has been read. */
    struct hf_client *client; /* Commands get it from use_client(). */
    bool has_used_client;
};

/* Lists that end with NULL. */
#define OPTIONS(...) ((const struct tool_option *const[]){__VA_ARGS__, NULL})
#define COMMANDS(...) ((const struct command *const[]){__VA_ARGS__, NULL})

struct command {
    const char *name;     /* In a family, with the family's name before it. */
    const char *operands; /* As the help shows them. */
    size_t fewest_operands;
    size_t most_operands;
    const struct tool_option *const *options; /* Besides the global ones. May be NULL. */
    const struct tool_option *required;       /* One of them that must be given, or NULL. */
    const char *summary;
    const char *details;
    /* HF_NOT_FOUND and HF_CONFLICT mean "no". HF_INVALID before use_client() is wrong usage. */
    enum hf_status (*run)(struct job *job, struct hf_error *err);
    bool asks_no_member; /* It gets no client, and so needs none of its options to be right. */
    const struct command *const *family; /* In place of `run`: those that the next word names. */
};

/* Every command takes these. */
extern const struct tool_option option_server, option_secret_file, option_login,
    option_password_file, option_timeout, option_json, option_help, option_version;
extern const struct tool_option option_tls, option_tls_ca_file, option_tls_cert_file,
    option_tls_key_file, option_tls_name;
extern const struct tool_option *const global_options[];

/* Fills a zeroed job, whose arena the caller frees whatever the outcome. `help [COMMAND]` comes out
 * as --help. Every failure is wrong usage. Reorders `argv`. */
enum hf_status parse_arguments(int argc, char **argv, const struct command *const *commands,
                               struct job *job, struct hf_error *err);

/* The value that the option was given last. NULL if it is absent, and "" for a flag. */
const char *value_of(const struct job *job, const struct tool_option *option);

static inline bool has(const struct job *job, const struct tool_option *option)
{
    return value_of(job, option) != NULL;
}

/* For a command that has read all its arguments. */
static inline struct hf_client *use_client(struct job *job)
{
    job->has_used_client = true;
    return job->client;
}

void print_overview(const struct command *const *commands);
void print_help(const struct command *command);
