/* Finding a setting by its name, rightly or wrongly spelt. */
#include <ctype.h>

#include "server/config/settings.h"

struct hf_spelling hf_setting_variable(const struct hf_setting *setting)
{
    struct hf_spelling variable;
    snprintf(variable.text, sizeof(variable.text), HF_VARIABLE_PREFIX "%s", setting->name);
    for (char *at = variable.text; *at != '\0'; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return variable;
}

struct hf_spelling hf_spell_as_flag(struct hf_slice typed)
{
    struct hf_spelling name = {0};
    for (size_t i = 0; i < hf_min(typed.size, sizeof(name.text) - 1); i++)
        name.text[i] = (char)(typed.data[i] == '_' ? '-' : tolower((unsigned char)typed.data[i]));
    return name;
}

bool hf_setting_may_come_from(const struct hf_setting *setting, enum hf_source source)
{
    if (setting == &hf_settings[HF_SETTING_CONFIG])
        return source != HF_SOURCE_FILE;
    return setting < &hf_settings[HF_SETTING_CONFIG] || source == HF_SOURCE_FLAG;
}

const struct hf_setting *hf_setting_find(struct hf_slice name)
{
    for (size_t i = 0; i < HF_SETTING_COUNT; i++) {
        if (hf_slice_equal(name, hf_slice_of_text(hf_settings[i].name)))
            return &hf_settings[i];
    }
    return NULL;
}

/* Levenshtein's distance, blind to the letter case of `typed`. */
static size_t edit_distance(struct hf_slice typed, const char *name)
{
    size_t row[HF_SETTING_NAME_LIMIT + 1];
    HF_ASSERT(typed.size <= HF_SETTING_NAME_LIMIT);
    for (size_t i = 0; i <= typed.size; i++)
        row[i] = i;
    for (; *name != '\0'; name++) {
        size_t diagonal = row[0]++;
        for (size_t i = 1; i <= typed.size; i++) {
            size_t replaced = diagonal + (tolower((unsigned char)typed.data[i - 1]) != *name);
            diagonal = row[i];
            row[i] = hf_min(replaced, hf_min(row[i], row[i - 1]) + 1);
        }
    }
    return row[typed.size];
}

/* Whether `typed` is `name` cut short, or starts at one of its words, like "password". */
static bool is_part_of(struct hf_slice typed, const char *name)
{
    for (const char *at = name; *at != '\0'; at++) {
        if ((at == name || at[-1] == '-') && strncasecmp(at, typed.data, typed.size) == 0)
            return true;
    }
    return false;
}

/* Lower is nearer, and SIZE_MAX is unrelated. */
static size_t remoteness(struct hf_slice typed, const char *name)
{
    size_t distance = edit_distance(typed, name);
    bool extends_name = hf_slice_starts_with(typed, hf_slice_of_text(name));
    bool mistyped = distance <= (strlen(name) + 2) / 3;
    return mistyped || extends_name || is_part_of(typed, name) ? distance : SIZE_MAX;
}

const struct hf_setting *hf_setting_nearest(struct hf_slice name, enum hf_source source)
{
    if (name.size == 0 || name.size > HF_SETTING_NAME_LIMIT)
        return NULL;
    const struct hf_setting *nearest = NULL;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < HF_SETTING_COUNT; i++) {
        size_t candidate = remoteness(name, hf_settings[i].name);
        /* Whoever types -h wants --help, though --http is as near. */
        bool wins =
            i == HF_SETTING_HELP ? candidate <= least && candidate != SIZE_MAX : candidate < least;
        if (wins && hf_setting_may_come_from(&hf_settings[i], source)) {
            least = candidate;
            nearest = &hf_settings[i];
        }
    }
    return nearest;
}
