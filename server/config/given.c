#include "server/config/given.h"

#include "server/config/values.h"

void hf_given_free(struct hf_given *given)
{
    hf_arena_free(&given->arena);
    hf_buffer_free(&given->overruling_variables);
    hf_buffer_free(&given->stray_variables);
}

void hf_list_name(struct hf_buffer *list, struct hf_slice name)
{
    hf_buffer_printf(list, "%s%.*s", hf_buffer_size(list) > 0 ? ", " : "", (int)name.size,
                     name.data);
}

static void list_variable(struct hf_buffer *list, const struct hf_setting *setting)
{
    struct hf_spelling variable = hf_setting_variable(setting);
    hf_list_name(list, hf_slice_of_text(variable.text));
}

bool hf_unquote(struct hf_slice *text)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    for (size_t i = 0; i < HF_COUNT_OF(pairs); i++) {
        struct hf_slice opening = hf_slice_of_text(pairs[i][0]);
        struct hf_slice closing = hf_slice_of_text(pairs[i][1]);
        if (!hf_slice_starts_with(*text, opening))
            continue;
        if (text->size < opening.size + closing.size ||
            !hf_slice_equal(hf_slice_skip(*text, text->size - closing.size), closing))
            return false;
        *text = hf_slice_of(text->data + opening.size, text->size - opening.size - closing.size);
        break;
    }
    return true;
}

enum hf_status hf_given_offer(struct hf_given *given, const struct hf_setting *setting,
                              enum hf_source source, struct hf_slice text, struct hf_error *err)
{
    char *copy = hf_arena_alloc(&given->arena, text.size + 1);
    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';

    bool is_on = true;
    if (setting->argument == NULL && hf_value_is_yes(copy, &is_on, err) != HF_OK)
        return HF_INVALID;
    size_t id = (size_t)(setting - hf_settings);
    if (given->source[id] < source) {
        given->source[id] = source;
        given->text[id] = is_on ? copy : NULL;
    } else if (given->source[id] == HF_SOURCE_VARIABLE &&
               (setting->argument != NULL ? strcmp(given->text[id], copy) != 0
                                          : is_on != (given->text[id] != NULL))) {
        list_variable(&given->overruling_variables, setting);
    }
    return HF_OK;
}

static uint64_t parse_bound(const struct hf_setting *setting, const char *text)
{
    uint64_t bound = 0;
    enum hf_status status = setting->parse(text, &bound, NULL);
    HF_ASSERT(status == HF_OK);
    return bound;
}

static enum hf_status apply(const struct hf_setting *setting, const char *text,
                            struct hf_config *config, struct hf_error *err)
{
    void *field = (char *)config + setting->offset;
    enum hf_status status = setting->parse(text, field, err);
    if (status != HF_OK || setting->range.least == NULL)
        return status;
    uint64_t value = *(const uint64_t *)field;
    if (value < parse_bound(setting, setting->range.least) ||
        value > parse_bound(setting, setting->range.most))
        return hf_fail(err, HF_INVALID, "'%s' is out of range: choose from %s to %s", text,
                       setting->range.least, setting->range.most);
    return HF_OK;
}

static void blame(const struct hf_given *given, size_t id, struct hf_error *err)
{
    const struct hf_setting *setting = &hf_settings[id];
    if (given->source[id] == HF_SOURCE_FILE)
        hf_error_wrap(err, "%s:%u: %s", given->text[HF_SETTING_CONFIG], given->line[id],
                      setting->name);
    else if (given->source[id] == HF_SOURCE_VARIABLE)
        hf_error_wrap(err, "%s", hf_setting_variable(setting).text);
    else
        hf_error_wrap(err, "--%s", setting->name);
}

enum hf_status hf_given_apply(const struct hf_given *given, struct hf_config *config,
                              struct hf_error *err)
{
    for (size_t id = 0; id < HF_SETTING_COUNT; id++) {
        const struct hf_setting *setting = &hf_settings[id];
        const char *text = given->text[id] != NULL ? given->text[id] : setting->default_text;
        if (text == NULL || setting->parse == NULL)
            continue;
        enum hf_status status = apply(setting, text, config, err);
        if (status != HF_OK) {
            blame(given, id, err);
            return status;
        }
    }
    return HF_OK;
}

void hf_given_list(const struct hf_given *given, struct hf_buffer *out)
{
    for (size_t id = 0; id < HF_SETTING_CONFIG; id++) {
        const struct hf_setting *setting = &hf_settings[id];
        if (given->source[id] == HF_SOURCE_DEFAULT)
            continue;
        const char *text = given->text[id];
        if (setting->argument == NULL)
            text = text != NULL ? "yes" : "no";
        hf_buffer_printf(out, "%s = %s  # ", setting->name, text);
        if (given->source[id] == HF_SOURCE_FILE)
            hf_buffer_printf(out, "line %u\n", given->line[id]);
        else if (given->source[id] == HF_SOURCE_VARIABLE)
            hf_buffer_printf(out, "%s\n", hf_setting_variable(setting).text);
        else
            hf_buffer_printf(out, "--%s\n", setting->name);
    }
}

static void copy_list(const struct hf_buffer *list, char *room, size_t room_size)
{
    if (hf_buffer_size(list) > 0)
        snprintf(room, room_size, "%.*s", (int)hf_buffer_size(list), hf_buffer_data(list));
}

void hf_given_name_variables(const struct hf_given *given, struct hf_config *config)
{
    struct hf_buffer heeded = {0};
    for (size_t id = 0; id < HF_SETTING_COUNT; id++) {
        if (given->source[id] == HF_SOURCE_VARIABLE)
            list_variable(&heeded, &hf_settings[id]);
    }
    copy_list(&heeded, config->heeded_variables, sizeof(config->heeded_variables));
    copy_list(&given->overruling_variables, config->overruling_variables,
              sizeof(config->overruling_variables));
    copy_list(&given->stray_variables, config->stray_variables, sizeof(config->stray_variables));
    hf_buffer_free(&heeded);
}
