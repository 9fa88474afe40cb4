#include "server/config/keys.h"

#include "server/config/values.h"

enum {
    SHORTEST_SECRET = 16
};

static enum hf_status check_secret(const struct hf_config *config, const struct hf_secret *secret,
                                   struct hf_error *err)
{
    if (secret->size < SHORTEST_SECRET)
        return hf_fail(
            err, HF_INVALID,
            "the secret in '%s' is shorter than %d bytes: make one with " HF_SECRET_RECIPE,
            config->secret_path, SHORTEST_SECRET);
    if (hf_secret_equal(hf_secret_view(secret), hf_secret_view(&config->password)))
        return hf_fail(err, HF_INVALID,
                       "the client password is the same as the secret, so any client could pose as "
                       "a member: make another with " HF_SECRET_RECIPE);
    return HF_OK;
}

enum hf_status hf_keys_load_secrets(struct hf_config *config, struct hf_error *err)
{
    if (config->secret_path[0] == '\0')
        return HF_OK;
    struct hf_secret own = {0};
    struct hf_secret also = {0};
    enum hf_status status = hf_secret_load_pair(config->secret_path, &own, &also, err);
    if (status == HF_OK)
        status = check_secret(config, &own, err);
    if (status == HF_OK && also.size > 0)
        status = check_secret(config, &also, err);
    if (status != HF_OK) {
        hf_error_wrap(err, "--secret-file");
        return status;
    }
    config->secret = own;
    config->other_secret = also;
    return HF_OK;
}

static const char *host_of(const struct hf_address *address)
{
    return address->host[0] != '\0' ? address->host : NULL;
}

/* A lone member that listens on a wildcard cannot know by what name it is dialled. */
static enum hf_status check_certificate(const struct hf_config *config, struct hf_tls *tls,
                                        struct hf_error *err)
{
    const struct hf_address *for_peers =
        config->join_given ? &config->founding.seats[0].address : &config->stated;
    if (hf_tls_check_own(tls, host_of(for_peers), err) == HF_OK &&
        hf_tls_check_own(tls, host_of(&config->advertise), err) == HF_OK)
        return HF_OK;
    hf_error_wrap(err, "the certificate in %s would be refused", config->tls_cert_path);
    return HF_INVALID;
}

enum hf_status hf_keys_load_tls(struct hf_config *config, struct hf_error *err)
{
    const struct hf_tls_options options = {
        .ca_path = config->tls_ca_path,
        .cert_path = config->tls_cert_path,
        .key_path = config->tls_key_path,
        .requires_client_certs = config->requires_client_certs,
    };
    int given_count = (options.ca_path[0] != '\0') + (options.cert_path[0] != '\0') +
                      (options.key_path[0] != '\0');
    if (given_count == 0 && !options.requires_client_certs)
        return HF_OK;
    if (given_count < 3)
        return hf_fail(err, HF_INVALID,
                       "TLS needs --tls-cert-file, --tls-key-file and --tls-ca-file: give all "
                       "three");

    struct hf_tls *tls = NULL;
    enum hf_status status = hf_tls_load(&options, &tls, err);
    if (status == HF_OK)
        status = check_certificate(config, tls, err);
    if (status != HF_OK) {
        hf_tls_free(tls);
        hf_error_wrap(err, "TLS");
    } else if (config->tls == NULL) {
        config->tls = tls;
    } else {
        hf_tls_replace(config->tls, tls);
    }
    return status;
}
