/* What the commands on sessions print. None of it holds an id. */
#pragma once

#include <jansson.h>

#include "client/cli/tool.h"

json_t *json_of_session(const struct hf_session *session);

/* Prints what is known about it, a line each, and then a line for each field. */
void print_session(const struct hf_session *session);
void print_session_line(const struct hf_session *session);

/* An anonymous user is null in JSON, and "-" in text. */
void set_user(json_t *object, struct hf_slice user);
void print_user(struct hf_slice user);
