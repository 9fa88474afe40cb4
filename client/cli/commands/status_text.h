/* A group's report for a person: the verdict, what to do, the members, and then the details. */
#pragma once

#include <holdfast/holdfast.h>

void print_status_text(const struct hf_group_report *report, bool in_colour);
