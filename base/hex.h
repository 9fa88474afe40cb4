/* Bytes as hexadecimal text. Threads: any. */
#pragma once

#include <stddef.h>

/* Writes 2 * `size` digits in lower case, and no NUL. Returns their end. */
char *hf_hex_write(char *text, const void *bytes, size_t size);

/* Of either letter case; -1 if it is no digit. */
int hf_hex_value(char digit);
