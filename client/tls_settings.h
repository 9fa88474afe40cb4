/* What a client is told about TLS, by its URL and its options. Threads: any. */
#pragma once

#include <holdfast/client.h>
#include <limits.h>

#include "base/tls.h"

enum hf_tls_text {
    HF_TLS_CA_FILE,
    HF_TLS_CERT_FILE,
    HF_TLS_KEY_FILE,
    HF_TLS_NAME,
    HF_TLS_TEXT_COUNT
};

struct hf_tls_settings {
    bool is_on;
    char texts[HF_TLS_TEXT_COUNT][PATH_MAX]; /* Empty if not given. */
};

/* `value` is percent-encoded. HF_NOT_FOUND if the parameter is not one of TLS. */
enum hf_status hf_tls_settings_read_parameter(struct hf_tls_settings *settings,
                                              struct hf_slice name, struct hf_slice value,
                                              struct hf_error *err);
enum hf_status hf_tls_settings_read_options(struct hf_tls_settings *settings,
                                            const struct hf_client_options *options,
                                            struct hf_error *err);

/* Reads the files. On HF_OK the caller owns *tls. */
enum hf_status hf_tls_settings_load(const struct hf_tls_settings *settings, struct hf_tls **tls,
                                    struct hf_error *err);
