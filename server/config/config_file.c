/* Settings from the config file. inih parses it, and we hand it the lines: it would split a long
 * one in two without a word, and does not tell its handler which line it is on. */
#include <fcntl.h>
#include <ini.h>

#include "base/file.h"
#include "server/config/given.h"

#define FILE_LIMIT HF_MIB

enum {
    LINE_LIMIT = 8192
};

struct reading {
    struct hf_given *given;
    const char *path;
    struct hf_slice rest;
    unsigned line;
    enum hf_status status; /* The reading ends at the first failure. */
    struct hf_error *err;
};

/* Text that is pasted from a web page has them, and they look like any other. */
static void replace_hard_spaces(char *line)
{
    char *out = line;
    for (; *line != '\0'; line++) {
        bool is_hard = strncmp(line, "\xc2\xa0", 2) == 0;
        *out++ = (char)(is_hard ? ' ' : *line);
        line += is_hard;
    }
    *out = '\0';
}

/* inih would drop it without a word. */
static bool has_text_after_heading(const char *line)
{
    const char *start = line + strspn(line, " \t\xef\xbb\xbf");
    const char *end = start[0] == '[' ? strchr(start, ']') : NULL;
    return end != NULL && strchr("#;", end[strspn(end, "] \t")]) == NULL;
}

static char *next_line(char *room, int room_size, void *context)
{
    struct reading *reading = context;
    struct hf_slice rest = reading->rest;
    if (rest.size == 0 || reading->status != HF_OK)
        return NULL;
    size_t size = 0;
    while (size < rest.size && rest.data[size] != '\n' && rest.data[size] != '\r')
        size++;
    reading->line++;
    if (size >= (size_t)room_size) {
        reading->status = hf_fail(reading->err, HF_INVALID,
                                  "the line is longer than %d bytes: shorten it", LINE_LIMIT);
        return NULL;
    }
    memcpy(room, rest.data, size);
    room[size] = '\0';
    replace_hard_spaces(room);
    if (has_text_after_heading(room)) {
        reading->status = hf_fail(reading->err, HF_INVALID,
                                  "there is text after the [heading]: give it a line of its own");
        return NULL;
    }
    rest = hf_slice_skip(rest, size);
    size_t end_size = hf_slice_starts_with(rest, HF_LITERAL("\r\n")) ? 2 : hf_min(rest.size, 1);
    reading->rest = hf_slice_skip(rest, end_size);
    return room;
}

/* A line that is nothing like a setting is not quoted: --config may have been given a secret. */
static enum hf_status refuse_name(const char *name, bool has_value, struct hf_error *err)
{
    struct hf_slice word = hf_slice_of(name, strcspn(name, " \t"));
    struct hf_spelling flag = hf_spell_as_flag(hf_slice_skip(word, strspn(name, "-")));
    const struct hf_setting *exact = hf_setting_find(hf_slice_of_text(flag.text));
    const struct hf_setting *nearest =
        hf_setting_nearest(hf_slice_of_text(flag.text), HF_SOURCE_FILE);
    if (exact != NULL && exact != nearest)
        return hf_fail(err, HF_INVALID, "%s cannot be set in a file: give the flag --%s",
                       exact->name, exact->name);
    if (exact != NULL)
        return hf_fail(err, HF_INVALID, "this is not NAME = VALUE: write %s = %s", exact->name,
                       exact->argument != NULL ? exact->argument : "yes");
    if (nearest != NULL)
        return hf_fail(err, HF_INVALID, "unknown setting %.*s: did you mean %s?", (int)word.size,
                       word.data, nearest->name);
    if (has_value && word.size > 0 && word.size <= HF_SETTING_NAME_LIMIT)
        return hf_fail(err, HF_INVALID, "unknown setting %.*s: --help lists the settings",
                       (int)word.size, word.data);
    return hf_fail(err, HF_INVALID,
                   "this is not a setting: write NAME = VALUE, or begin a comment with #");
}

static bool is_relative_path(const struct hf_setting *setting, struct hf_slice text)
{
    bool is_path = setting->argument != NULL && (strcmp(setting->argument, "FILE") == 0 ||
                                                 strcmp(setting->argument, "DIR") == 0);
    return is_path && text.data[0] != '/' && text.data[0] != '~';
}

static enum hf_status offer(const struct reading *reading, const struct hf_setting *setting,
                            struct hf_slice text)
{
    struct hf_buffer whole = {0};
    const char *slash = strrchr(reading->path, '/');
    if (slash != NULL && is_relative_path(setting, text))
        hf_buffer_append(&whole, hf_slice_of(reading->path, (size_t)(slash + 1 - reading->path)));
    hf_buffer_append(&whole, text);
    enum hf_status status = hf_given_offer(reading->given, setting, HF_SOURCE_FILE,
                                           hf_buffer_view(&whole), reading->err);
    hf_buffer_free(&whole);
    if (status != HF_OK)
        hf_error_wrap(reading->err, "%s", setting->name);
    return status;
}

/* `value` is NULL on a line that has only a name. */
static enum hf_status take_setting(const struct reading *reading, const char *name,
                                   const char *value)
{
    struct hf_error *err = reading->err;
    struct hf_spelling flag = hf_spell_as_flag(hf_slice_of_text(name));
    const struct hf_setting *setting = hf_setting_find(hf_slice_of_text(flag.text));
    if (setting == NULL || !hf_setting_may_come_from(setting, HF_SOURCE_FILE))
        return refuse_name(name, value != NULL && strspn(value, "=") < strlen(value), err);

    unsigned *line = &reading->given->line[setting - hf_settings];
    if (*line != 0)
        return hf_fail(err, HF_INVALID, "%s is also given on line %u: keep one", setting->name,
                       *line);
    *line = reading->line;
    if (value == NULL)
        value = setting->argument == NULL ? "yes" : "";
    struct hf_slice text = hf_slice_trim(hf_slice_of_text(value));
    if (!hf_unquote(&text))
        return hf_fail(err, HF_INVALID,
                       "%s has a quote that is not closed: close it, or if the value has # or ; "
                       "after a space, give it as a flag or a variable",
                       setting->name);
    if (text.size == 0)
        return hf_fail(err, HF_INVALID, "%s needs a value: write %s = %s, or leave the line out",
                       setting->name, setting->name,
                       setting->argument != NULL ? setting->argument : "yes");
    return offer(reading, setting, text);
}

static int on_setting(void *context, const char *section, const char *name, const char *value)
{
    struct reading *reading = context;
    (void)section;
    reading->status = take_setting(reading, name, value);
    return reading->status == HF_OK;
}

/* Debian's inih takes its options from these variables. */
static void set_syntax(void)
{
    static char comment_marks[] = ";#"; // NOLINT(*-avoid-non-const-global-variables)
    ini_inline_comment_prefixes = comment_marks;
    ini_allow_multiline = false; /* An indented setting would pass for more of the last value. */
    ini_allow_no_value = true;
    ini_stop_on_first_error = true;
    ini_use_stack = false;
    ini_initial_alloc = ini_max_line = LINE_LIMIT + 1;
}

static enum hf_status parse(struct hf_given *given, const char *path, struct hf_slice text,
                            struct hf_error *err)
{
    if (text.size > 0 && memchr(text.data, '\0', text.size) != NULL)
        return hf_fail(err, HF_INVALID, "%s is binary or UTF-16: save it as UTF-8", path);
    struct reading reading = {.given = given, .path = path, .rest = text, .err = err};
    set_syntax();
    if (ini_parse_stream(next_line, &reading, on_setting, &reading) != 0 && reading.status == HF_OK)
        reading.status =
            hf_fail(err, HF_INVALID, "this is neither NAME = VALUE nor a whole [heading]");
    if (reading.status != HF_OK)
        hf_error_wrap(err, "%s:%u", path, reading.line);
    return reading.status;
}

enum hf_status hf_given_read_file(struct hf_given *given, struct hf_error *err)
{
    const char *path = given->text[HF_SETTING_CONFIG];
    struct hf_buffer contents = {0};
    enum hf_status status = hf_file_load(AT_FDCWD, path, FILE_LIMIT, &contents, err);
    if (status == HF_OK)
        status = parse(given, path, hf_buffer_view(&contents), err);
    else
        hf_error_advise(err, "give --config a file of settings that this user can read");
    hf_buffer_free(&contents);
    return status == HF_OK ? HF_OK : HF_INVALID;
}
