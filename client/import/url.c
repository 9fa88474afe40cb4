#include "client/import/url.h"

#include "base/buffer.h"
#include "base/parse.h"
#include "client/url.h"
#include "proto/limits.h"

#define FORM "write redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]"

static bool take_scheme(struct hf_slice *rest, const char *scheme)
{
    struct hf_slice start = hf_slice_of(rest->data, hf_min(rest->size, strlen(scheme)));
    bool is_there = hf_slice_is_word(start, scheme);
    *rest = hf_slice_skip(*rest, is_there ? start.size : 0);
    return is_there;
}

static enum hf_status decode(struct hf_slice text, const char *what, struct hf_secret *secret,
                             struct hf_error *err)
{
    if (hf_url_decode(text, secret->bytes, sizeof(secret->bytes), &secret->size, err) == HF_OK)
        return HF_OK;
    hf_error_wrap(err, "the URL's %s", what);
    return HF_INVALID;
}

/* Nothing after a password has an '@', so the last one ends it even if it was not encoded. */
static enum hf_status take_login(struct hf_slice *rest, struct source_url *url,
                                 struct hf_error *err)
{
    const char *at = rest->size == 0 ? NULL : memrchr(rest->data, '@', rest->size);
    if (at == NULL)
        return HF_OK;
    struct hf_slice login = hf_slice_of(rest->data, (size_t)(at - rest->data));
    *rest = hf_slice_skip(*rest, login.size + 1);
    if (login.size > 0 && memchr(login.data, ':', login.size) == NULL)
        return hf_fail(err, HF_INVALID,
                       "the URL has no ':' before its '@': write :PASSWORD@, USER:PASSWORD@, or "
                       "USER:@ with --source-password-file");
    enum hf_status status = decode(hf_url_take(&login, ':'), "user", &url->user, err);
    return status == HF_OK ? decode(login, "password", &url->password, err) : status;
}

static enum hf_status read_address(struct hf_slice text, struct hf_address *address,
                                   struct hf_error *err)
{
    struct hf_buffer with_port = {0};
    hf_buffer_append(&with_port, text);
    hf_buffer_append(&with_port, HF_LITERAL(":6379"));
    bool is_good = hf_address_parse(text, address, NULL) == HF_OK ||
                   hf_address_parse(hf_buffer_view(&with_port), address, NULL) == HF_OK;
    hf_buffer_free(&with_port);
    return is_good ? HF_OK : hf_fail(err, HF_INVALID, "the URL has a bad host or port: " FORM);
}

static enum hf_status read_database(struct hf_slice text, int *database, struct hf_error *err)
{
    uint64_t number;
    if (text.size == 0)
        return HF_OK;
    if (!hf_parse_u64(text, &number) || number >= HF_DATABASE_COUNT)
        return hf_fail(err, HF_INVALID, "the URL's path is not a database: give 0 to %d, or none",
                       HF_DATABASE_COUNT - 1);
    *database = (int)number;
    return HF_OK;
}

enum hf_status source_url_parse(struct hf_slice text, struct source_url *url, struct hf_error *err)
{
    *url = (struct source_url){.database = ALL_DATABASES};
    text = hf_slice_trim(text);
    if (take_scheme(&text, "rediss://") || take_scheme(&text, "valkeys://"))
        return hf_fail(err, HF_INVALID,
                       "the import does not speak TLS to its source: run a tunnel to it, such as "
                       "socat, and give redis:// with the tunnel's address");
    if (!take_scheme(&text, "redis://") && !take_scheme(&text, "valkey://"))
        return hf_fail(err, HF_INVALID, "the source is not a URL of Redis: " FORM);
    if (take_login(&text, url, err) != HF_OK)
        return HF_INVALID;
    if (text.size > 0 && memchr(text.data, '?', text.size) != NULL)
        return hf_fail(err, HF_INVALID, "the URL takes no parameters: " FORM);
    enum hf_status status = read_address(hf_url_take(&text, '/'), &url->address, err);
    return status == HF_OK ? read_database(text, &url->database, err) : status;
}
