/* COMMAND and the HELP subcommands: the table, as Redis clients read it. */
#include <ctype.h>

#include "server/commands/call.h"
#include "server/commands/table.h"

enum {
    LABEL_LIMIT = 8
};

/* Redis's names for a subject: as a group in COMMAND DOCS, and as a category of its ACLs. */
static const struct {
    const char *group;
    const char *category;
} subjects[HF_SUBJECT_COUNT] = {
    [HF_SUBJECT_STRINGS] = {"string", "@string"},
    [HF_SUBJECT_KEYS] = {"generic", "@keyspace"},
    [HF_SUBJECT_HASHES] = {"hash", "@hash"},
    [HF_SUBJECT_SETS] = {"set", "@set"},
    [HF_SUBJECT_TRANSACTIONS] = {"transactions", "@transaction"},
    [HF_SUBJECT_SCRIPTS] = {"scripting", "@scripting"},
    [HF_SUBJECT_MESSAGES] = {"pubsub", "@pubsub"},
    [HF_SUBJECT_CONNECTION] = {"connection", "@connection"},
    [HF_SUBJECT_SERVER] = {"server", NULL},
    [HF_SUBJECT_SENTINEL] = {"sentinel", NULL},
    [HF_SUBJECT_VERSIONS] = {"holdfast", NULL},
    [HF_SUBJECT_SESSIONS] = {"session", NULL},
    [HF_SUBJECT_LOCKS] = {"lock", NULL},
    [HF_SUBJECT_SPACES] = {"space", NULL},
    [HF_SUBJECT_LIMITS] = {"limit", NULL},
    [HF_SUBJECT_QUEUES] = {"queue", NULL},
    [HF_SUBJECT_USERS] = {"user", NULL},
};

struct labels {
    const char *at[LABEL_LIMIT];
    size_t count;
};

static void label_if(struct labels *labels, bool applies, const char *label)
{
    if (applies)
        labels->at[labels->count++] = label;
}

static struct labels flags_of(const struct hf_command *command)
{
    struct labels flags = {0};
    bool is_own = command->access == HF_ACCESS_CONNECTION && !command->in_steps;
    bool has_id = command->id_word != 0 || command->issues_id;
    label_if(&flags, command->access == HF_ACCESS_WRITE, "write");
    label_if(&flags, command->access == HF_ACCESS_READ, "readonly");
    label_if(&flags, command->about.subject == HF_SUBJECT_MESSAGES, "pubsub");
    label_if(&flags, command->not_in_scripts || is_own || has_id, "noscript");
    label_if(&flags, command->may_wait, "blocking");
    label_if(&flags, command->before_login || command->for_discovery, "no_auth");
    label_if(&flags, command->not_in_transactions || has_id, "no_multi");
    label_if(&flags, command->key_count_word != 0, "movablekeys");
    return flags;
}

static struct labels categories_of(const struct hf_command *command)
{
    struct labels categories = {0};
    const char *category = subjects[command->about.subject].category;
    label_if(&categories, command->access == HF_ACCESS_WRITE, "@write");
    label_if(&categories, command->access == HF_ACCESS_READ, "@read");
    label_if(&categories, category != NULL, category);
    return categories;
}

static void reply_labels(struct hf_reply *reply, struct labels labels)
{
    hf_reply_set(reply, labels.count);
    for (size_t i = 0; i < labels.count; i++)
        hf_reply_simple(reply, labels.at[i]);
}

/* The children of a NULL parent are the commands that are no subcommands. */
static bool is_child(const struct hf_command *row, const struct hf_command *parent)
{
    const char *bar = strchr(row->name, '|');
    if (parent == NULL || bar == NULL)
        return parent == NULL && bar == NULL;
    return hf_slice_equal(hf_slice_of(row->name, bar - row->name), hf_slice_of_text(parent->name));
}

/* From row *number on, which starts at 0. NULL after the last. */
static const struct hf_command *next_child(const struct hf_command *parent, size_t *number)
{
    const struct hf_command *row;
    do
        row = hf_command_at((*number)++);
    while (row != NULL && !is_child(row, parent));
    return row;
}

static size_t count_children(const struct hf_command *parent)
{
    size_t count = 0;
    for (size_t number = 0; next_child(parent, &number) != NULL;)
        count++;
    return count;
}

typedef void describer(struct hf_reply *reply, const struct hf_command *command);

static void describe_children(struct hf_reply *reply, const struct hf_command *parent,
                              describer *describe)
{
    size_t number = 0;
    for (const struct hf_command *child; (child = next_child(parent, &number)) != NULL;)
        describe(reply, child);
}

/* By the table's own spelling, such as "client|id". */
static const struct hf_command *find_named(struct hf_slice name)
{
    const char *bar = name.size == 0 ? NULL : memchr(name.data, '|', name.size);
    if (bar == NULL)
        return hf_command_find(name);
    size_t size = bar - name.data;
    const struct hf_command *parent = hf_command_find(hf_slice_of(name.data, size));
    return parent == NULL ? NULL : hf_subcommand_find(parent, hf_slice_skip(name, size + 1));
}

static void reply_field(struct hf_reply *reply, const char *name, int64_t number)
{
    hf_reply_string(reply, name);
    hf_reply_integer(reply, number);
}

static void begin_search(struct hf_reply *reply, const char *name, const char *type, size_t count)
{
    hf_reply_string(reply, name);
    hf_reply_map(reply, 2);
    hf_reply_string(reply, "type");
    hf_reply_string(reply, type);
    hf_reply_string(reply, "spec");
    hf_reply_map(reply, count);
}

static void reply_key_specs(struct hf_reply *reply, const struct hf_command *command)
{
    bool is_counted = command->key_count_word != 0;
    bool has_keys = is_counted || command->keys.first != 0;
    hf_reply_set(reply, has_keys);
    if (!has_keys)
        return;
    hf_reply_map(reply, 3);
    hf_reply_string(reply, "flags");
    reply_labels(reply, (struct labels){{command->access == HF_ACCESS_WRITE ? "RW" : "RO"}, 1});
    begin_search(reply, "begin_search", "index", 1);
    reply_field(reply, "index", is_counted ? command->key_count_word : command->keys.first);
    begin_search(reply, "find_keys", is_counted ? "keynum" : "range", 3);
    if (is_counted) {
        reply_field(reply, "keynumidx", 0);
        reply_field(reply, "firstkey", 1);
        reply_field(reply, "keystep", 1);
    } else {
        int last = command->keys.last;
        reply_field(reply, "lastkey", last < 0 ? last : last - command->keys.first);
        reply_field(reply, "keystep", command->keys.step);
        reply_field(reply, "limit", 0);
    }
}

static void reply_info(struct hf_reply *reply, const struct hf_command *command)
{
    hf_reply_array(reply, 10);
    hf_reply_string(reply, command->name);
    hf_reply_integer(reply, command->arity);
    reply_labels(reply, flags_of(command));
    hf_reply_integer(reply, command->keys.first);
    hf_reply_integer(reply, command->keys.last);
    hf_reply_integer(reply, command->keys.step);
    reply_labels(reply, categories_of(command));
    hf_reply_set(reply, 0); /* Tips, which are for clusters. */
    reply_key_specs(reply, command);
    size_t child_count = count_children(command);
    if (child_count == 0)
        hf_reply_set(reply, 0);
    else
        hf_reply_array(reply, child_count);
    describe_children(reply, command, reply_info);
}

/* COMMAND by itself, too. */
void hf_run_command_info(struct hf_call *call)
{
    if (call->words.count <= 2) {
        hf_reply_array(call->reply, count_children(NULL));
        describe_children(call->reply, NULL, reply_info);
        return;
    }
    hf_reply_array(call->reply, call->words.count - 2);
    for (size_t at = 2; hf_call_goes_on(call, at); at++) {
        const struct hf_command *command = find_named(hf_word(call, at));
        if (command == NULL)
            hf_reply_null(call->reply);
        else
            reply_info(call->reply, command);
    }
}

void hf_run_command_count(struct hf_call *call)
{
    hf_reply_integer(call->reply, (int64_t)count_children(NULL));
}

/* Takes a word of the usage, or all that is in one pair of brackets. */
static struct hf_slice take_argument(const char **usage)
{
    const char *start = *usage;
    const char *end = start;
    for (int depth = 0; *end != '\0' && (*end != ' ' || depth > 0); end++)
        depth += (*end == '[') - (*end == ']');
    *usage = end + (*end == ' ');
    return hf_slice_of(start, end - start);
}

/* Each is named by its text, which is enough for redis-cli's hints. */
static void reply_arguments(struct hf_reply *reply, const char *usage)
{
    size_t count = 0;
    for (const char *rest = usage; take_argument(&rest).size > 0;)
        count++;
    hf_reply_array(reply, count);
    for (size_t i = 0; i < count; i++) {
        struct hf_slice text = take_argument(&usage);
        bool is_optional = text.data[0] == '[';
        hf_reply_map(reply, 2 + is_optional);
        hf_reply_string(reply, "name");
        hf_reply_bulk(reply, is_optional ? hf_slice_of(text.data + 1, text.size - 2) : text);
        hf_reply_string(reply, "type");
        hf_reply_string(reply, "string");
        if (is_optional) {
            hf_reply_string(reply, "flags");
            reply_labels(reply, (struct labels){{"optional"}, 1});
        }
    }
}

/* A pair of a map. */
static void reply_docs(struct hf_reply *reply, const struct hf_command *command)
{
    size_t child_count = count_children(command);
    bool has_arguments = command->run != NULL && command->about.usage[0] != '\0';
    hf_reply_string(reply, command->name);
    hf_reply_map(reply, 2 + has_arguments + (child_count > 0));
    hf_reply_string(reply, "summary");
    hf_reply_string(reply, command->about.summary);
    hf_reply_string(reply, "group");
    hf_reply_string(reply, subjects[command->about.subject].group);
    if (has_arguments) {
        hf_reply_string(reply, "arguments");
        reply_arguments(reply, command->about.usage);
    }
    if (child_count > 0) {
        hf_reply_string(reply, "subcommands");
        hf_reply_map(reply, child_count);
        describe_children(reply, command, reply_docs);
    }
}

void hf_run_command_docs(struct hf_call *call)
{
    if (call->words.count == 2) {
        hf_reply_map(call->reply, count_children(NULL));
        describe_children(call->reply, NULL, reply_docs);
        return;
    }
    size_t count = 0;
    for (size_t at = 2; hf_call_goes_on(call, at); at++)
        count += find_named(hf_word(call, at)) != NULL;
    hf_reply_map(call->reply, count);
    for (size_t at = 2; hf_call_goes_on(call, at); at++) {
        const struct hf_command *command = find_named(hf_word(call, at));
        if (command != NULL)
            reply_docs(call->reply, command);
    }
}

static bool is_in_category(const struct hf_command *command, struct hf_slice name)
{
    struct labels categories = categories_of(command);
    for (size_t i = 0; i < categories.count; i++) {
        if (hf_slice_is_word(name, categories.at[i] + 1))
            return true;
    }
    return false;
}

/* There are no modules. */
static bool is_listed(const struct hf_call *call, const struct hf_command *command)
{
    if (hf_word_is(call, 3, "pattern"))
        return hf_name_matches(hf_word(call, 4), command->name);
    if (hf_word_is(call, 3, "aclcat"))
        return is_in_category(command, hf_word(call, 4));
    return call->words.count == 2;
}

void hf_run_command_list(struct hf_call *call)
{
    bool is_filtered = call->words.count == 5 && hf_word_is(call, 2, "filterby") &&
                       (hf_word_is(call, 3, "pattern") || hf_word_is(call, 3, "aclcat") ||
                        hf_word_is(call, 3, "module"));
    if (!is_filtered && call->words.count != 2) {
        hf_reply_syntax_error(call->reply);
        return;
    }
    if (is_filtered && !hf_check_pattern_size(call->reply, hf_word(call, 4)))
        return;
    size_t count = 0;
    for (size_t i = 0; hf_command_at(i) != NULL; i++)
        count += is_listed(call, hf_command_at(i));
    hf_reply_array(call->reply, count);
    for (size_t i = 0; hf_command_at(i) != NULL; i++) {
        if (is_listed(call, hf_command_at(i)))
            hf_reply_string(call->reply, hf_command_at(i)->name);
    }
}

static void reply_keys(struct hf_reply *reply, const struct hf_command *command,
                       struct hf_words words)
{
    struct hf_key_words keys = hf_command_keys(command, words);
    hf_reply_array(reply, (keys.end - keys.first + keys.step - 1) / keys.step);
    for (size_t at = keys.first; at < keys.end; at += keys.step)
        hf_reply_bulk(reply, words.at[at]);
}

void hf_run_command_getkeys(struct hf_call *call)
{
    struct hf_words words = {call->words.at + 2, call->words.count - 2};
    const struct hf_command *command = hf_command_of(words);
    if (command == NULL)
        hf_reply_error(call->reply, HF_INVALID, "ERR Invalid command specified");
    else if (command->keys.first == 0 && command->key_count_word == 0)
        hf_reply_error(call->reply, HF_INVALID, "ERR The command has no key arguments");
    else if (!hf_command_takes(command, words.count))
        hf_reply_error(call->reply, HF_INVALID,
                       "ERR Invalid number of arguments specified for command");
    else
        reply_keys(call->reply, command, words);
}

void hf_command_put_syntax(struct hf_buffer *out, const struct hf_command *command)
{
    for (const char *letter = command->name; *letter != '\0'; letter++)
        hf_put_u8(out, (uint8_t)(*letter == '|' ? ' ' : toupper((unsigned char)*letter)));
    if (command->about.usage[0] != '\0')
        hf_buffer_printf(out, " %s", command->about.usage);
}

static void reply_help_line(struct hf_reply *reply, const struct hf_command *command)
{
    struct hf_buffer line = {0};
    hf_command_put_syntax(&line, command);
    hf_buffer_printf(&line, ": %s", command->about.summary);
    hf_reply_line(reply, HF_VALUE_SIMPLE, hf_buffer_view(&line));
    hf_buffer_free(&line);
}

void hf_run_help(struct hf_call *call)
{
    const struct hf_command *parent = hf_command_find(hf_word(call, 0));
    hf_reply_array(call->reply, count_children(parent));
    describe_children(call->reply, parent, reply_help_line);
}
