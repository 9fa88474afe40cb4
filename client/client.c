#include "client/client.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/random.h"
#include "client/op/options.h"

enum {
    DEFAULT_TIMEOUT_MS = 5000,
    DEFAULT_SILENCE_MS = 500
};

const char *hf_release(void)
{
    return HF_RELEASE;
}

static enum hf_status add_member(struct hf_client *client, struct hf_slice text,
                                 struct hf_error *err)
{
    if (client->member_count == HF_MEMBER_LIMIT)
        return hf_fail(err, HF_TOO_LARGE, "too many members are listed: give at most %d",
                       HF_MEMBER_LIMIT);
    enum hf_status status = hf_address_parse(text, &client->members[client->member_count++], err);
    if (status != HF_OK && err != NULL)
        hf_make_printable(err->message);
    return status;
}

static enum hf_status add_members(struct hf_client *client, const char *list, struct hf_error *err)
{
    while (*list != '\0') {
        size_t size = strcspn(list, ",");
        struct hf_slice text = hf_slice_trim(hf_slice_of(list, size));
        enum hf_status status = text.size == 0 ? HF_OK : add_member(client, text, err);
        if (status != HF_OK)
            return status;
        list += size + (list[size] == ',');
    }
    if (client->member_count == 0)
        return hf_fail(err, HF_INVALID,
                       "no member is listed: write HOST:PORT,..., like " HF_DEFAULT_ADDRESS);
    return HF_OK;
}

static enum hf_status keep_secret(struct hf_secret *kept, struct hf_slice given, const char *name,
                                  struct hf_error *err)
{
    if (given.size > sizeof(kept->bytes))
        return hf_fail(err, HF_TOO_LARGE, "the %s is longer than any group's, %zu bytes: check it",
                       name, sizeof(kept->bytes));
    if (given.size > 0)
        memcpy(kept->bytes, given.data, given.size);
    kept->size = given.size;
    return HF_OK;
}

static enum hf_status configure(struct hf_client *client, const struct hf_client_options *given,
                                struct hf_error *err)
{
    struct hf_client_options options;
    enum hf_status status = hf_client_options_read(given, &options, err);
    if (status != HF_OK)
        return status;
    client->timeout_ms = options.timeout_ms != 0 ? options.timeout_ms : DEFAULT_TIMEOUT_MS;
    /* No call lasts longer than UINT32_MAX ms. */
    client->silence_ms =
        options.silence_ms != 0 ? hf_min(options.silence_ms, UINT32_MAX) : DEFAULT_SILENCE_MS;
    client->jitter = hf_random_id();

    status = keep_secret(&client->credentials.password, options.password, "password", err);
    if (status == HF_OK)
        status = keep_secret(&client->credentials.secret, options.secret, "secret", err);
    return status;
}

enum hf_status hf_client_open(const char *members, const struct hf_client_options *options,
                              struct hf_client **client, struct hf_error *err)
{
    *client = hf_alloc(sizeof(**client));
    enum hf_status status = add_members(*client, members == NULL ? "" : members, err);
    if (status == HF_OK)
        status = configure(*client, options, err);
    if (status != HF_OK) {
        hf_client_close(*client);
        *client = NULL;
    }
    return status;
}

void hf_client_close(struct hf_client *client)
{
    if (client == NULL)
        return;
    hf_uplink_close(&client->uplink);
    explicit_bzero(&client->credentials, sizeof(client->credentials));
    free(client);
}
