#include "client/settings.h"

#include <inttypes.h>

#include "base/parse.h"
#include "client/url.h"

#define DEFAULT_PORT ":7379"
#define VALUE_LIMIT 63

typedef enum hf_status value_parser(const char *text, uint64_t *value, struct hf_error *err);

static enum hf_status parse_count(const char *text, uint64_t *count, struct hf_error *err)
{
    if (!hf_parse_u64(hf_slice_trim(hf_text(text)), count))
        return hf_fail(err, HF_INVALID, "'%s' is not a whole number", text);
    return HF_OK;
}

static enum hf_status parse_switch(const char *text, uint64_t *on, struct hf_error *err)
{
    static const char *const words[] = {"no", "yes", "false", "true", "0", "1"};
    for (size_t i = 0; i < HF_COUNT_OF(words); i++) {
        if (hf_slice_is_word(hf_slice_trim(hf_text(text)), words[i])) {
            *on = i % 2;
            return HF_OK;
        }
    }
    return hf_fail(err, HF_INVALID, "'%s' is neither yes nor no", text);
}

#define FIELD(field) #field, offsetof(struct hf_settings, field)

static const struct parameter {
    const char *name;  /* In a URL. */
    const char *field; /* In the options. */
    size_t offset;
    value_parser *parse;
    const char *unit;
    uint64_t lowest;
    uint64_t highest;
    uint64_t usual;
} parameters[] = {
    {"timeout", FIELD(timeout_ms), hf_parse_duration, " ms", 1, UINT32_MAX, 5000},
    {"silence", FIELD(silence_ms), hf_parse_duration, " ms", 1, UINT32_MAX, 500},
    {"connections", FIELD(connections), parse_count, "", 1, 4096, 64},
    {"listed_only", FIELD(listed_only), parse_switch, "", 0, 1, 0},
    {"cache", FIELD(cache_bytes), hf_parse_size, " bytes", 4 * HF_KIB, UINT64_C(1) << 36, 0},
    {"cache_lag", FIELD(cache_lag_ms), hf_parse_duration, " ms", 20, 60000, 1000},
    {"cache_ttl", FIELD(cache_ttl_ms), hf_parse_duration, " ms", 1, UINT32_MAX, 60000},
};

static enum hf_status set(struct hf_settings *settings, const struct parameter *parameter,
                          uint64_t value, struct hf_error *err)
{
    if (value != parameter->usual && (value < parameter->lowest || value > parameter->highest))
        return hf_fail(err, HF_INVALID,
                       "%" PRIu64 " is out of range: give %" PRIu64 " to %" PRIu64 "%s", value,
                       parameter->lowest, parameter->highest, parameter->unit);
    memcpy((char *)settings + parameter->offset, &value, sizeof(value));
    return HF_OK;
}

static enum hf_status set_from_text(struct hf_settings *settings, const struct parameter *parameter,
                                    struct hf_slice encoded, struct hf_error *err)
{
    char text[VALUE_LIMIT + 1] = {0};
    size_t size;
    enum hf_status status = hf_url_decode(encoded, text, VALUE_LIMIT, &size, err);
    if (status == HF_OK && strlen(text) != size)
        status = hf_fail(err, HF_INVALID, "it holds a NUL");
    uint64_t value = 0;
    if (status == HF_OK)
        status = parameter->parse(text, &value, err);
    return status == HF_OK ? set(settings, parameter, value, err) : status;
}

/* `seen` has a bit for each parameter. */
static enum hf_status read_parameter(struct hf_settings *settings, struct hf_slice name,
                                     struct hf_slice value, unsigned *seen, struct hf_error *err)
{
    for (size_t i = 0; i < HF_COUNT_OF(parameters); i++) {
        if (!hf_slice_is_word(name, parameters[i].name))
            continue;
        if (*seen & 1U << i)
            return hf_fail(err, HF_INVALID, "it is given twice: keep one");
        *seen |= 1U << i;
        return set_from_text(settings, &parameters[i], value, err);
    }
    enum hf_status status = hf_tls_settings_read_parameter(&settings->tls, name, value, err);
    if (status != HF_NOT_FOUND)
        return status;
    return hf_fail(err, HF_INVALID,
                   "there is no such parameter: use timeout, silence, connections, listed_only, "
                   "cache, cache_lag, cache_ttl, tls_ca_file, tls_cert_file, tls_key_file or "
                   "tls_name");
}

static enum hf_status read_parameters(struct hf_settings *settings, struct hf_slice list,
                                      struct hf_error *err)
{
    unsigned seen = 0;
    while (list.size > 0) {
        struct hf_slice value = hf_slice_trim(hf_url_take(&list, '&'));
        if (value.size == 0)
            continue;
        struct hf_slice name = hf_slice_trim(hf_url_take(&value, '='));
        if (read_parameter(settings, name, value, &seen, err) != HF_OK) {
            hf_error_wrap(err, "the URL's '%.*s'", (int)hf_min(name.size, VALUE_LIMIT), name.data);
            return HF_INVALID;
        }
    }
    return HF_OK;
}

/* Does not quote the text: a password whose '@' is missing ends up here. */
static enum hf_status read_url_member(struct hf_slice encoded, size_t number,
                                      struct hf_address *address, struct hf_error *err)
{
    char text[sizeof(address->text) + sizeof(DEFAULT_PORT)];
    size_t size;
    if (hf_url_decode(encoded, text, sizeof(address->text), &size, NULL) == HF_OK) {
        if (memchr(text, ':', size) == NULL || text[size - 1] == ']') {
            memcpy(text + size, DEFAULT_PORT, sizeof(DEFAULT_PORT));
            size += strlen(DEFAULT_PORT);
        }
        if (hf_address_parse(hf_slice_of(text, size), address, NULL) == HF_OK)
            return HF_OK;
    }
    return hf_fail(
        err, HF_INVALID,
        "the URL's member %zu is not an address: write HOST or HOST:PORT, like " HF_DEFAULT_ADDRESS
        " or [::1]:7379",
        number);
}

static enum hf_status read_members(struct hf_settings *settings, const struct hf_url *url,
                                   struct hf_error *err)
{
    for (struct hf_slice list = url->members; list.size > 0;) {
        struct hf_slice text = hf_slice_trim(hf_url_take(&list, ','));
        if (text.size == 0)
            continue;
        if (settings->member_count == HF_MEMBER_LIMIT)
            return hf_fail(err, HF_TOO_LARGE, "too many members are listed: give at most %d",
                           HF_MEMBER_LIMIT);
        struct hf_address *address = &settings->members[settings->member_count++];
        enum hf_status status = url->is_bare
                                    ? hf_address_parse(text, address, err)
                                    : read_url_member(text, settings->member_count, address, err);
        if (status != HF_OK)
            return status;
    }
    if (settings->member_count == 0)
        return hf_fail(err, HF_INVALID,
                       "no member is listed: write HOST:PORT,..., like " HF_DEFAULT_ADDRESS);
    return HF_OK;
}

static enum hf_status decode(struct hf_slice text, const char *name, struct hf_secret *kept,
                             struct hf_error *err)
{
    enum hf_status status = hf_url_decode(text, kept->bytes, sizeof(kept->bytes), &kept->size, err);
    if (status != HF_OK)
        hf_error_wrap(err, "the URL's %s", name);
    return status;
}

static enum hf_status read_url(struct hf_settings *settings, struct hf_slice text,
                               struct hf_error *err)
{
    struct hf_url url;
    enum hf_status status = hf_url_split(text, &url, err);
    if (status != HF_OK)
        return status;
    settings->tls.is_on = url.is_tls;
    status = decode(url.user, "user", &settings->credentials.user, err);
    if (status == HF_OK)
        status = decode(url.password, "password", &settings->credentials.password, err);
    if (status == HF_OK)
        status = read_members(settings, &url, err);
    return status == HF_OK ? read_parameters(settings, url.parameters, err) : status;
}

static enum hf_status keep_secret(struct hf_secret *kept, struct hf_slice given, const char *name,
                                  struct hf_error *err)
{
    if (given.size > sizeof(kept->bytes))
        return hf_fail(err, HF_TOO_LARGE, "the %s is longer than any group's, %zu bytes: check it",
                       name, sizeof(kept->bytes));
    if (given.size > 0) {
        memcpy(kept->bytes, given.data, given.size);
        kept->size = given.size;
    }
    return HF_OK;
}

static enum hf_status read_options(struct hf_settings *settings,
                                   const struct hf_client_options *options, struct hf_error *err)
{
    const uint64_t values[] = {
        options->timeout_ms,   hf_min(options->silence_ms, UINT32_MAX), /* No timeout is longer. */
        options->connections,  options->listed_only != 0,
        options->cache_bytes,  options->cache_lag_ms,
        options->cache_ttl_ms,
    };
    _Static_assert(HF_COUNT_OF(values) == HF_COUNT_OF(parameters), "one for each, in order");
    for (size_t i = 0; i < HF_COUNT_OF(parameters); i++) {
        if (values[i] != 0 && set(settings, &parameters[i], values[i], err) != HF_OK) {
            hf_error_wrap(err, "%s", parameters[i].field);
            return HF_INVALID;
        }
    }
    struct hf_login_secrets *kept = &settings->credentials;
    enum hf_status status = keep_secret(&kept->password, options->password, "password", err);
    if (status == HF_OK)
        status = keep_secret(&kept->user, options->user, "user's name", err);
    if (status == HF_OK && kept->user.size > 0 && kept->password.size == 0)
        return hf_fail(err, HF_INVALID, "a user is named, but has no password: give one");
    return status == HF_OK ? keep_secret(&kept->secret, options->secret, "secret", err) : status;
}

enum hf_status hf_settings_load(const char *url, const struct hf_client_options *options,
                                struct hf_settings *settings, struct hf_error *err)
{
    for (size_t i = 0; i < HF_COUNT_OF(parameters); i++)
        (void)set(settings, &parameters[i], parameters[i].usual, NULL);
    enum hf_status status = read_url(settings, hf_text(url == NULL ? "" : url), err);
    if (status == HF_OK)
        status = hf_tls_settings_read_options(&settings->tls, options, err);
    return status == HF_OK ? read_options(settings, options, err) : status;
}
