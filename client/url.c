#include "client/url.h"

#include "base/hex.h"

#define SCHEME "holdfast://"
#define TLS_SCHEME "holdfasts://"
#define FORM "write " SCHEME "[[USER]:PASSWORD@]HOST:PORT,...[?NAME=VALUE&...]"

static bool has(struct hf_slice text, char c)
{
    return text.size > 0 && memchr(text.data, c, text.size) != NULL;
}

struct hf_slice hf_url_take(struct hf_slice *rest, char separator)
{
    size_t size = 0;
    while (size < rest->size && rest->data[size] != separator)
        size++;
    struct hf_slice taken = hf_slice_of(rest->data, size);
    *rest = hf_slice_skip(*rest, hf_min(size + 1, rest->size));
    return taken;
}

/* Nothing after a password has an '@', so the last one ends it even if it was not encoded. */
static enum hf_status take_login(struct hf_slice *rest, struct hf_url *url, struct hf_error *err)
{
    if (!has(*rest, '@'))
        return HF_OK;
    size_t size = (size_t)((const char *)memrchr(rest->data, '@', rest->size) - rest->data);
    url->password = hf_slice_of(rest->data, size);
    if (!has(url->password, ':'))
        return hf_fail(err, HF_INVALID, "the URL has no ':' between user name and password: " FORM);
    url->user = hf_url_take(&url->password, ':');
    *rest = hf_slice_skip(*rest, size + 1);
    return HF_OK;
}

static bool has_scheme(struct hf_slice text, const char *scheme)
{
    return hf_slice_is_word(hf_slice_of(text.data, hf_min(text.size, strlen(scheme))), scheme);
}

enum hf_status hf_url_split(struct hf_slice text, struct hf_url *url, struct hf_error *err)
{
    text = hf_slice_trim(text);
    *url = (struct hf_url){.is_tls = has_scheme(text, TLS_SCHEME)};
    if (!url->is_tls && !has_scheme(text, SCHEME)) {
        if (has(text, '/') || has(text, '@') || has(text, '?'))
            return hf_fail(err, HF_INVALID, "the URL's scheme is not holdfast: " FORM);
        *url = (struct hf_url){.is_bare = true, .members = text};
        return HF_OK;
    }

    url->parameters = hf_slice_skip(text, strlen(url->is_tls ? TLS_SCHEME : SCHEME));
    enum hf_status status = take_login(&url->parameters, url, err);
    if (status != HF_OK)
        return status;
    struct hf_slice path = hf_url_take(&url->parameters, '?');
    url->members = hf_url_take(&path, '/');
    if (path.size > 0)
        return hf_fail(err, HF_INVALID, "the URL has a path, which means nothing here: " FORM);
    return HF_OK;
}

static int digit_at(struct hf_slice text, size_t index)
{
    return index < text.size ? hf_hex_value(text.data[index]) : -1;
}

enum hf_status hf_url_decode(struct hf_slice text, char *room, size_t capacity, size_t *size,
                             struct hf_error *err)
{
    *size = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (*size == capacity)
            return hf_fail(err, HF_TOO_LARGE, "it is longer than %zu bytes: check it", capacity);
        char c = text.data[i];
        if (c == '%') {
            int high = digit_at(text, ++i);
            int low = digit_at(text, ++i);
            if (high < 0 || low < 0)
                return hf_fail(
                    err, HF_INVALID,
                    "a '%%' lacks its two hexadecimal digits: write a plain one as %%25");
            c = (char)(high * 16 + low);
        }
        room[(*size)++] = c;
    }
    return HF_OK;
}
