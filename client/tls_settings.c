#include "client/tls_settings.h"

#include "client/url.h"

static const char *const names[HF_TLS_TEXT_COUNT] = {"tls_ca_file", "tls_cert_file", "tls_key_file",
                                                     "tls_name"};

/* An empty text is probably a variable that was not set. To ignore it would trust too much. */
static enum hf_status keep(struct hf_tls_settings *settings, size_t which, struct hf_slice text,
                           struct hf_error *err)
{
    if (text.size == 0 || text.size >= PATH_MAX || memchr(text.data, '\0', text.size) != NULL)
        return hf_fail(err, HF_INVALID, "it is empty, too long or holds a NUL: check it");
    memcpy(settings->texts[which], text.data, text.size);
    settings->texts[which][text.size] = '\0';
    settings->is_on = true;
    return HF_OK;
}

enum hf_status hf_tls_settings_read_parameter(struct hf_tls_settings *settings,
                                              struct hf_slice name, struct hf_slice value,
                                              struct hf_error *err)
{
    for (size_t i = 0; i < HF_TLS_TEXT_COUNT; i++) {
        if (!hf_slice_is_word(name, names[i]))
            continue;
        if (settings->texts[i][0] != '\0')
            return hf_fail(err, HF_INVALID, "it is given twice: keep one");
        char text[PATH_MAX];
        size_t size;
        enum hf_status status = hf_url_decode(hf_slice_trim(value), text, sizeof(text), &size, err);
        return status == HF_OK ? keep(settings, i, hf_slice_of(text, size), err) : status;
    }
    return HF_NOT_FOUND;
}

enum hf_status hf_tls_settings_read_options(struct hf_tls_settings *settings,
                                            const struct hf_client_options *options,
                                            struct hf_error *err)
{
    const char *const given[HF_TLS_TEXT_COUNT] = {options->tls_ca_file, options->tls_cert_file,
                                                  options->tls_key_file, options->tls_name};
    settings->is_on |= options->tls != 0;
    for (size_t i = 0; i < HF_TLS_TEXT_COUNT; i++) {
        if (given[i] != NULL && keep(settings, i, hf_text(given[i]), err) != HF_OK) {
            hf_error_wrap(err, "TLS: %s", names[i]);
            return HF_INVALID;
        }
    }
    return HF_OK;
}

static const char *text_of(const struct hf_tls_settings *settings, enum hf_tls_text which)
{
    return settings->texts[which][0] != '\0' ? settings->texts[which] : NULL;
}

enum hf_status hf_tls_settings_load(const struct hf_tls_settings *settings, struct hf_tls **tls,
                                    struct hf_error *err)
{
    const struct hf_tls_options options = {
        .ca_path = text_of(settings, HF_TLS_CA_FILE),
        .cert_path = text_of(settings, HF_TLS_CERT_FILE),
        .key_path = text_of(settings, HF_TLS_KEY_FILE),
        .name = text_of(settings, HF_TLS_NAME),
    };
    enum hf_status status = hf_tls_load(&options, tls, err);
    if (status != HF_OK)
        hf_error_wrap(err, "TLS");
    return status;
}
