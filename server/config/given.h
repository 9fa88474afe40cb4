/* What the user said, as text, and where: in a flag, a variable or the config file.
 * Private to this folder. Threads: any, but one at a time reads a file. */
#pragma once

#include "base/arena.h"
#include "server/config/settings.h"

/* Zero it, and end it with hf_given_free(). */
struct hf_given {
    const char *text[HF_SETTING_COUNT]; /* NULL if it was not given, or is a switch that is off. */
    enum hf_source source[HF_SETTING_COUNT];
    unsigned line[HF_SETTING_COUNT]; /* In the file, even if that was overruled; or 0. */
    struct hf_buffer overruling_variables;
    struct hf_buffer stray_variables;
    struct hf_arena arena;
};

void hf_given_free(struct hf_given *given);

/* Call in this order. None parses a value, other than the yes or no of a switch.
 * The first borrows the arguments, and stops at --help or --version. The last needs --config. */
enum hf_status hf_given_read_flags(int argc, char **argv, struct hf_given *given,
                                   struct hf_error *err);
enum hf_status hf_given_read_variables(struct hf_given *given, char *const *environment,
                                       struct hf_error *err);
enum hf_status hf_given_read_file(struct hf_given *given, struct hf_error *err);

/* Takes a pair of quotes off, straight or curled. Returns false if one opens but does not close. */
bool hf_unquote(struct hf_slice *text);

/* For the last two: takes a copy of `text`, unless a higher source has spoken. */
enum hf_status hf_given_offer(struct hf_given *given, const struct hf_setting *setting,
                              enum hf_source source, struct hf_slice text, struct hf_error *err);

/* Parses each setting by itself, from its text or its default. A failure names the source. */
enum hf_status hf_given_apply(const struct hf_given *given, struct hf_config *config,
                              struct hf_error *err);

void hf_given_list(const struct hf_given *given, struct hf_buffer *out);

/* Fills the config's three lists of variables. */
void hf_given_name_variables(const struct hf_given *given, struct hf_config *config);

void hf_list_name(struct hf_buffer *list, struct hf_slice name); /* Adds it, after a comma. */
