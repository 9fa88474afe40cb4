/* Tables for people. */
#pragma once

#include "base/buffer.h"

/* Prints lines whose cells are parted by tabs, with each column as wide as its widest cell. */
void print_columns(struct hf_slice table);
