/* The operator's log: one line for each event, on standard error. Control characters in a message
 * become '?' and bytes beyond ASCII \xNN, so nobody's text can forge a line. Never pass a key,
 * value or secret. Threads: any. */
#pragma once

#include <stdbool.h>

#include "base/check.h"

#define hf_log_info(...) hf_log("info", __VA_ARGS__)
#define hf_log_warning(...) hf_log("warning", __VA_ARGS__)
#define hf_log_error(...) hf_log("error", __VA_ARGS__)

void hf_log(const char *level, const char *format, ...) HF_PRINTF(2, 3);

/* Makes each line a JSON object. Call before any thread starts. */
void hf_log_use_json(bool use);
bool hf_log_is_json(void);

/* Replaces each control character of `text` with '?'. */
void hf_make_printable(char *text);
