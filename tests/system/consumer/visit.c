/* An application of the installed library: signs ada in, fills her cart, reads it back, and prints
 * the library's release, the cart and the session's id. */
#include <stdio.h>

#include <holdfast/holdfast.h>

static enum hf_status visit(struct hf_client *client, struct hf_error *err)
{
    struct hf_session_options options = {.size = sizeof(options), .user = hf_text("ada")};
    struct hf_field cart = {hf_text("cart"), hf_text("tea")};
    struct hf_session_id id;
    struct hf_session *session = NULL;

    enum hf_status status = hf_set(client, hf_text("visitor"), options.user, NULL, NULL, err);
    if (status == HF_OK)
        status = hf_session_create(client, &cart, 1, &options, &id, err);
    if (status == HF_OK)
        status = hf_session_get(client, hf_text(id.text), NULL, &session, err);
    if (status == HF_OK)
        printf("%s %s %s\n", hf_release(), hf_session_field(session, cart.name)->data, id.text);
    hf_session_free(session);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: visit HOST:PORT,...\n");
        return 2;
    }
    struct hf_error err;
    struct hf_client *client;
    enum hf_status status = hf_client_open(argv[1], NULL, &client, &err);
    if (status == HF_OK)
        status = visit(client, &err);
    if (status != HF_OK)
        fprintf(stderr, "visit: %s\n", err.message);
    hf_client_close(client);
    return status != HF_OK;
}
