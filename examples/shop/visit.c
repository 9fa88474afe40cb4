#include "visit.h"

#include <stdio.h>

#include <sodium.h>

#include "catalog.h"

/* With this prefix, a browser takes the cookie only from this very host, and only if Secure. */
#define COOKIE "__Host-id"
#define LOGIN_FIELD "login" /* The token of the form that logged in. */
#define MAX_AGENT_SIZE 200
#define MAX_DEVICES 20

void visit_begin(struct visit *visit, struct hf_client *store, struct web_exchange *exchange)
{
    *visit = (struct visit){.store = store, .exchange = exchange};
    snprintf(visit->id.text, sizeof(visit->id.text), "%s", web_cookie(exchange, COOKIE));
}

void visit_end(struct visit *visit)
{
    const char *id = visit->id.text;
    if (strncmp(id, web_cookie(visit->exchange, COOKIE), sizeof(visit->id.text) - 1) != 0) {
        char cookie[160];
        snprintf(cookie, sizeof(cookie), COOKIE "=%s; Path=/; Secure; HttpOnly; SameSite=Lax%s", id,
                 *id ? "" : "; Max-Age=0");
        web_add_header(visit->exchange, "Set-Cookie", cookie);
    }
    hf_session_free(visit->session);
}

enum hf_status visit_load(struct visit *visit)
{
    hf_session_free(visit->session);
    return hf_session_get(visit->store, hf_text(visit->id.text), NULL, &visit->session,
                          &visit->error);
}

enum hf_status visit_start(struct visit *visit)
{
    struct hf_session_id id;
    enum hf_status status = hf_session_create(visit->store, NULL, 0, NULL, &id, &visit->error);
    if (status != HF_OK)
        return status;
    visit->id = id;
    return visit_load(visit);
}

const char *visit_user(const struct visit *visit)
{
    return visit->session && visit->session->user.size > 0 ? visit->session->user.data : "";
}

const char *session_text(const struct hf_session *session, const char *field)
{
    const struct hf_slice *value = hf_session_field(session, hf_text(field));
    return value ? value->data : "";
}

/* A keyed hash of the secret id. So it needs no storing, and changes in one step with the id. */
void visit_token(const struct visit *visit, char token[VISIT_TOKEN_SIZE])
{
    unsigned char hash[VISIT_TOKEN_SIZE / 2];
    crypto_generichash(hash, sizeof(hash), (const unsigned char *)"csrf", 4,
                       (const unsigned char *)visit->id.text, strlen(visit->id.text));
    sodium_bin2hex(token, VISIT_TOKEN_SIZE, hash, sizeof(hash));
}

bool visit_form_has_token(const struct visit *visit)
{
    char token[VISIT_TOKEN_SIZE];
    visit_token(visit, token);
    const char *given = web_field(visit->exchange, "csrf");
    return *visit->id.text && strlen(given) == strlen(token) &&
           sodium_memcmp(given, token, strlen(token)) == 0;
}

/* Logs in without a session to rotate. Either it has expired, or this form was posted before and
 * the reply with the new id was lost. Then the cart is in the session that has the form's token. */
static enum hf_status log_in_afresh(struct visit *visit, const struct hf_session_options *options,
                                    const char *token, struct hf_slice agent,
                                    struct hf_session_id *id)
{
    struct hf_slice names[1 + CATALOG_SIZE] = {hf_text(LOGIN_FIELD)};
    for (size_t i = 0; i < CATALOG_SIZE; i++)
        names[1 + i] = hf_text(catalog[i].id);
    struct hf_session_list *list;
    enum hf_status status = hf_session_list(visit->store, options->user, names, 1 + CATALOG_SIZE,
                                            NULL, &list, &visit->error);
    if (status != HF_OK)
        return status;

    struct hf_field fields[2 + CATALOG_SIZE] = {{hf_text(VISIT_AGENT_FIELD), agent}};
    size_t count = 1;
    for (size_t i = 0; i < list->count; i++) {
        const struct hf_session *earlier = list->at[i];
        if (strcmp(session_text(earlier, LOGIN_FIELD), token) == 0) {
            memcpy(fields + 1, earlier->fields, earlier->field_count * sizeof(*fields));
            count = 1 + earlier->field_count;
        }
    }
    /* The earlier session is left to expire: the reply may have reached the browser after all. */
    status = hf_session_create(visit->store, fields, count, options, id, &visit->error);
    hf_session_list_free(list);
    return status;
}

enum hf_status visit_log_in(struct visit *visit, const char *user)
{
    char token[VISIT_TOKEN_SIZE];
    visit_token(visit, token);
    const char *header = web_header(visit->exchange, "User-Agent");
    struct hf_slice agent = {header, strnlen(header, MAX_AGENT_SIZE)};
    struct hf_edit edits[] = {
        {.kind = HF_EDIT_SET, .name = hf_text(VISIT_AGENT_FIELD), .value = agent},
        {.kind = HF_EDIT_SET, .name = hf_text(LOGIN_FIELD), .value = hf_text(token)},
    };
    struct hf_session_options options = {
        .size = sizeof(options), .user = hf_text(user), .cap = MAX_DEVICES};

    struct hf_slice old_id = hf_text(visit->id.text);
    struct hf_session_id id;
    enum hf_status status =
        hf_session_update(visit->store, old_id, edits, 2, NULL, NULL, NULL, &visit->error);
    if (status == HF_OK)
        status = hf_session_rotate(visit->store, old_id, &options, &id, &visit->error);
    if (status == HF_NOT_FOUND)
        status = log_in_afresh(visit, &options, token, agent, &id);
    if (status == HF_OK)
        visit->id = id;
    return status;
}

enum hf_status visit_log_out(struct visit *visit)
{
    enum hf_status status =
        hf_session_end(visit->store, hf_text(visit->id.text), NULL, &visit->error);
    if (status != HF_OK && status != HF_NOT_FOUND)
        return status;
    visit->id.text[0] = '\0';
    return HF_OK;
}

enum hf_status visit_log_out_everywhere(struct visit *visit)
{
    enum hf_status status = hf_session_end_all(visit->store, visit->session->user, hf_text(""),
                                               NULL, NULL, &visit->error);
    if (status == HF_OK)
        visit->id.text[0] = '\0';
    return status;
}
