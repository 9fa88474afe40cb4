/* Inline commands that between them use every row of the command table, for seeds. */
#pragma once

#include <stddef.h>

/* Each is lines of commands, from 0 until it returns NULL. Session ids are given as digests. */
const char *fuzz_script_at(size_t index);

#define FUZZ_A " AAAAAAAAAAAAAAAAAAAAAAAA "
#define FUZZ_B " BBBBBBBBBBBBBBBBBBBBBBBB "
#define FUZZ_C " CCCCCCCCCCCCCCCCCCCCCCCC "
