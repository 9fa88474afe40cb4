/* The settings that can change while a member runs: the group's secret, and TLS. Each call reads
 * its files, and after a failure leaves the config as it was. Threads: the loop's. */
#pragma once

#include "server/config/config.h"

/* Neither does anything if its files are not given. */
enum hf_status hf_keys_load_secrets(struct hf_config *config, struct hf_error *err);
enum hf_status hf_keys_load_tls(struct hf_config *config, struct hf_error *err);
