/* Accounts, kept as simple as can be: the first login under a name opens it. Each is a key in
 * holdfast, which holds the password's salted Argon2id hash. Thread-safe. */
#ifndef SHOP_ACCOUNTS_H
#define SHOP_ACCOUNTS_H

#include <holdfast/holdfast.h>
#include <holdfast/resilience.h>

#define ACCOUNT_NAME_SIZE 33

/* Makes the pipeline that keeps a crowd of logins from taking all the memory and every core. */
enum hf_status accounts_create_limit(struct hf_pipeline **limit, struct hf_error *err);

/* Writes the name as it is stored: trimmed, in lower case. False unless it is a valid name. */
bool account_name(const char *typed, char name[ACCOUNT_NAME_SIZE]);

/* Opens the account if there is none. *matches says whether the password is the account's. */
enum hf_status account_check(struct hf_client *store, struct hf_pipeline *limit, const char *name,
                             const char *password, bool *matches, struct hf_error *err);

#endif
