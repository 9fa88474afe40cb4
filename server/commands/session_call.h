/* What the SESSION.* and LOCK.* handlers share. Private to this folder.
 *
 * A function that returns false has written the reply. No error quotes a word, because a word that
 * is out of place may be a session's id, and clients log their errors. */
#pragma once

#include "server/commands/arguments.h"
#include "server/sessions/sessions.h"

/* These take a word that the caller knows is there. */
bool hf_take_token(struct hf_arguments *arguments, uint64_t *token);
bool hf_take_user(struct hf_arguments *arguments, struct hf_slice *user);

/* Takes the rest, which is pairs of a name and a value, as sets. The caller frees edits->at. */
bool hf_take_sets(struct hf_arguments *arguments, struct hf_field_edits *edits);

/* Turns a failure of server/sessions into the reply. */
bool hf_call_check(struct hf_call *call, enum hf_status status, const struct hf_error *err);

/* Answers 1, or 0 for HF_NOT_FOUND, or with the failure. */
void hf_reply_found(struct hf_call *call, enum hf_status status, const struct hf_error *err);

/* Finds the session that word 1 names, and writes nothing. HF_DENIED if its user is outside the
 * caller's prefixes. */
enum hf_status hf_call_look_for_session(struct hf_call *call, struct hf_session_record *session,
                                        struct hf_error *err);

/* The same, but it answers a failure: a missing session with NOSESSION. */
bool hf_call_find_session(struct hf_call *call, struct hf_session_record *session);

/* Values in a map, each with its key. */
void hf_reply_user(struct hf_reply *reply, struct hf_slice user);
void hf_reply_handle(struct hf_reply *reply, const struct hf_handle *handle);

/* A group time in the past, in milliseconds since 1970. */
uint64_t hf_wall_ms_of(const struct hf_call *call, uint64_t time_ms);
