/* One request and the session behind it: the cookie, the token in forms, logging in and out.
 *
 * The calls return libholdfast's statuses, and describe a failure in `error`. HF_NOT_FOUND alone
 * means that there is no session. Anything else is an outage, and leaves the cookie as it is. */
#ifndef SHOP_VISIT_H
#define SHOP_VISIT_H

#include <holdfast/holdfast.h>

#include "web.h"

#define VISIT_TOKEN_SIZE 65
#define VISIT_AGENT_FIELD "agent" /* The User-Agent that logged in. */

struct visit {
    struct hf_client *store;
    struct web_exchange *exchange;
    struct hf_session_id id;    /* "" if there is none. */
    struct hf_session *session; /* NULL until visit_load() finds it. */
    struct hf_error error;
    char retry_after[HF_RETRY_AFTER_TEXT_SIZE]; /* "" unless a rate limit has said no. */
};

void visit_begin(struct visit *visit, struct hf_client *store, struct web_exchange *exchange);

/* Once there is a reply: sets the cookie if the id has changed, and frees the session. */
void visit_end(struct visit *visit);

/* Reads the session, perhaps again, and renews its idle timeout. */
enum hf_status visit_load(struct visit *visit);

/* Starts an anonymous session, under an id that holdfast draws. */
enum hf_status visit_start(struct visit *visit);

/* "" for somebody who has not logged in, and for a field that the session lacks. */
const char *visit_user(const struct visit *visit);
const char *session_text(const struct hf_session *session, const char *field);

/* The token that each of this session's forms carries, against cross-site request forgery. */
void visit_token(const struct visit *visit, char token[VISIT_TOKEN_SIZE]);
bool visit_form_has_token(const struct visit *visit);

/* Gives the session a user and a new id. The cart stays, and the old id stops working. */
enum hf_status visit_log_in(struct visit *visit, const char *user);

enum hf_status visit_log_out(struct visit *visit);
enum hf_status visit_log_out_everywhere(struct visit *visit);

#endif
