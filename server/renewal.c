#include "server/renewal.h"

#include <sys/stat.h>
#include <time.h>

#include "base/clock.h"
#include "base/log.h"
#include "server/config/keys.h"

#define DAY_S UINT64_C(86400)
#define WARNING_S (14 * DAY_S)

static void renew_secrets(struct hf_config *config, struct hf_member *member,
                          struct hf_front *front)
{
    /* To open a pipe again could block the loop for ever. */
    struct stat facts;
    struct hf_error err;
    enum hf_status status =
        stat(config->secret_path, &facts) == 0 && !S_ISREG(facts.st_mode)
            ? hf_fail(&err, HF_INVALID, "%s is not a regular file", config->secret_path)
            : hf_keys_load_secrets(config, &err);
    if (status != HF_OK) {
        hf_log_error("kept the old secret: %s", err.message);
        return;
    }
    hf_member_review_secrets(member);
    hf_front_review_secrets(front);
    hf_log_info("reloaded the secret: %s",
                config->other_secret.size > 0 ? "a second is accepted too" : "only one counts");
}

static void renew_tls(struct hf_renewal *renewal)
{
    struct hf_error err;
    if (hf_keys_load_tls(renewal->config, &err) != HF_OK) {
        hf_log_error("kept the old certificates: %s", err.message);
        return;
    }
    hf_log_info("reloaded the certificates");
    renewal->reminder_us = 0;
}

static void tell_expiry(const struct hf_tls *tls, bool is_news)
{
    uint64_t expires_s = hf_tls_expires_s(tls);
    uint64_t now_s = hf_wall_ms() / 1000;
    char date[sizeof("9999-12-31T23:59:59Z")] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){(time_t)expires_s}, &parts) != NULL)
        (void)strftime(date, sizeof(date), "%FT%TZ", &parts);
    if (expires_s < now_s + WARNING_S)
        hf_log_warning("the TLS certificate %s at %s: replace it, and send SIGHUP",
                       expires_s < now_s ? "expired" : "expires", date);
    else if (is_news)
        hf_log_info("the port speaks TLS, with a certificate that is good until %s", date);
}

/* A group may read it: that is how Kubernetes and systemd units are given theirs. */
static void warn_if_public(const char *path)
{
    struct stat facts;
    if (path[0] != '\0' && stat(path, &facts) == 0 && S_ISREG(facts.st_mode) &&
        (facts.st_mode & (S_IROTH | S_IWOTH)) != 0)
        hf_log_warning("%s is open to every account on this machine: run `chmod o-rw` on it", path);
}

void hf_renewal_poll(struct hf_renewal *renewal, struct hf_member *member, struct hf_front *front)
{
    struct hf_config *config = renewal->config;
    if (renewal->is_wanted || !renewal->has_seen_modes) {
        renewal->has_seen_modes = true;
        warn_if_public(config->secret_path);
        warn_if_public(config->password_path);
        warn_if_public(config->tls_key_path);
    }
    if (renewal->is_wanted) {
        renewal->is_wanted = false;
        if (config->secret.size > 0)
            renew_secrets(config, member, front);
        if (config->tls != NULL)
            renew_tls(renewal);
        else if (config->secret.size == 0)
            hf_log_info("SIGHUP changes nothing: there is no secret or certificate to reload");
    }
    if (config->tls != NULL && hf_member_now_us(member) >= renewal->reminder_us) {
        tell_expiry(config->tls, renewal->reminder_us == 0);
        renewal->reminder_us = hf_member_now_us(member) + DAY_S * HF_US_PER_S;
    }
}
