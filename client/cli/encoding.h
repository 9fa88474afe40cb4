/* Keys and values, which are any bytes, as JSON, as base64 and as lines of text. */
#pragma once

#include <jansson.h>

#include "client/cli/tool.h"

/* NULL unless the bytes are UTF-8 without a NUL. */
json_t *json_of_text(struct hf_slice bytes);
json_t *json_of_base64(struct hf_slice bytes);

/* Sets `name` to the bytes if they are UTF-8 without a NUL, and otherwise "NAME_base64". */
void set_bytes(json_t *object, const char *name, struct hf_slice bytes);

json_t *json_of_version(struct hf_version version);

void set_count(json_t *object, const char *name, uint64_t count);

/* null for 0, which is off or unknown. */
void set_setting(json_t *object, const char *name, uint64_t setting);

/* Prints the value on one line, with `end` after it, and releases it. */
void print_json(json_t *value, const char *end);

/* Prints one line that names this key and no other, and that a terminal only displays. */
void print_key_line(struct hf_slice key);

/* Prints users' text as one word of a line. UTF-8 that can be seen is printed as it is. Text that
 * has anything else, a space or '=', or is empty or "-", is quoted as a key is. */
void print_word(struct hf_slice text);
void append_word(struct hf_buffer *out, struct hf_slice text);

/* Ends a line with users' text, as print_word() would, but quoting spaces only at its ends. */
void print_rest_of_line(struct hf_slice text);

/* Prints the bytes unchanged, and then a newline unless `raw`. */
void print_value(struct hf_slice value, bool raw);

/* Prints milliseconds since 1970 as in RFC 3339. */
void print_time(uint64_t time_ms);

/* Returns false unless `text` is standard, padded base64. */
bool decode_base64(struct hf_slice text, struct hf_arena *arena, struct hf_slice *bytes);

/* Prints the number, or with --json {"WHAT":number}. */
void print_count(const struct job *job, const char *what, uint64_t count);

/* With --json, prints {"WHAT":true} if `status` is HF_OK. Returns `status`. */
enum hf_status confirm(const struct job *job, const char *what, enum hf_status status);
