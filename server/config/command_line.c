/* The syntax of the command line. */
#include "server/config/given.h"

static bool is_flag(const char *word)
{
    return strncmp(word, "--", 2) == 0;
}

/* Shows the flag without its value, which may be a password. */
static enum hf_status refuse_flag(const char *word, struct hf_error *err)
{
    size_t size = strcspn(word, "= ");
    int shown = (int)size;
    struct hf_slice name = hf_slice_skip(hf_slice_of(word, size), strspn(word, "-"));
    const struct hf_setting *nearest = hf_setting_nearest(name, HF_SOURCE_FLAG);
    if (strcmp(word, "-h") == 0)
        nearest = &hf_settings[HF_SETTING_HELP];
    if (strcmp(word, "-c") == 0)
        nearest = &hf_settings[HF_SETTING_CONFIG];
    if (word[size] == ' ')
        return hf_fail(err, HF_INVALID,
                       "%.*s and what follows it came as one argument: pass two arguments, or join "
                       "them with =",
                       shown, word);
    if (nearest == NULL)
        return hf_fail(err, HF_INVALID, "unknown flag %.*s: --help lists the flags", shown, word);
    return hf_fail(err, HF_INVALID, "unknown flag %.*s: did you mean --%s?", shown, word,
                   nearest->name);
}

static enum hf_status refuse_word(const char *word, bool is_first, struct hf_error *err)
{
    if (word[0] == '-')
        return refuse_flag(word, err);
    if (is_first) /* Which is where redis-server takes its file. */
        return hf_fail(err, HF_INVALID,
                       "unexpected argument '%s': put a flag before each value, such as --config "
                       "before a file of settings",
                       word);
    return hf_fail(err, HF_INVALID,
                   "unexpected argument '%s': put a flag before each value, and quotes around one "
                   "that has spaces",
                   word);
}

static enum hf_status note(const struct hf_setting *setting, const char *value,
                           struct hf_given *given, struct hf_error *err)
{
    const char **text = &given->text[setting - hf_settings];
    if (*text != NULL)
        return hf_fail(err, HF_INVALID, "--%s is given twice: keep one", setting->name);
    if (setting->argument == NULL && value != NULL)
        return hf_fail(err, HF_INVALID, "--%s takes no value: give it alone, or leave it out",
                       setting->name);
    if (setting->argument != NULL && (value == NULL || value[0] == '\0'))
        return hf_fail(err, HF_INVALID, "--%s needs a value: write --%s %s", setting->name,
                       setting->name, setting->argument);
    *text = value == NULL ? "" : value;
    given->source[setting - hf_settings] = HF_SOURCE_FLAG;
    return HF_OK;
}

enum hf_status hf_given_read_flags(int argc, char **argv, struct hf_given *given,
                                   struct hf_error *err)
{
    for (int at = 1; at < argc; at++) {
        if (!is_flag(argv[at]))
            return refuse_word(argv[at], at == 1, err);
        const char *name = argv[at] + strlen("--");
        size_t name_size = strcspn(name, "=");
        const struct hf_setting *setting = hf_setting_find(hf_slice_of(name, name_size));
        if (setting == NULL)
            return refuse_flag(argv[at], err);

        const char *value = NULL;
        if (name[name_size] == '=')
            value = name + name_size + 1;
        else if (setting->argument != NULL && at + 1 < argc && !is_flag(argv[at + 1]))
            value = argv[++at];
        if (note(setting, value, given, err) != HF_OK)
            return HF_INVALID;
        if (given->text[HF_SETTING_HELP] != NULL || given->text[HF_SETTING_VERSION] != NULL)
            break;
    }
    return HF_OK;
}
