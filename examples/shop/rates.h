/* The shop's rate limits, which all of its app servers share. Each call returns HF_REFUSED for a
 * denial, and then visit->retry_after is set. */
#ifndef SHOP_RATES_H
#define SHOP_RATES_H

#include "visit.h"

enum hf_status limit_new_session(struct visit *visit);
enum hf_status limit_login(struct visit *visit, const char *name);
enum hf_status limit_checkout(struct visit *visit);

#endif
