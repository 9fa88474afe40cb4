#include "server/commands/rows.h"

#include "server/commands/users/handlers.h"

/* clang-format off */
static const struct hf_command rows[] = {
    {"user.add", -3, HF_ACCESS_WRITE, hf_run_user_add, NO_KEYS, NEEDS(ADMIN), ALONE, .is_audited = true,
        ABOUT(USERS, "name hash [ROLES roles] [PREFIX prefix ...]", "Adds a user.")},
    {"user.list", 1, HF_ACCESS_READ, hf_run_user_list, NO_KEYS, NEEDS(ADMIN), ALONE,
        ABOUT(USERS, "", "Every user, with their roles and prefixes.")},
    {"user.passwd", -3, HF_ACCESS_WRITE, hf_run_user_passwd, NO_KEYS, NEEDS(ADMIN), ALONE, .is_audited = true,
        ABOUT(USERS, "name hash [KEEPOLD]|DROPOLD",
              "Replaces a user's passwords, adds a second, or drops the older.")},
    {"user.remove", 2, HF_ACCESS_WRITE, hf_run_user_remove, NO_KEYS, NEEDS(ADMIN), ALONE, .is_audited = true,
        ABOUT(USERS, "name", "Removes a user, and ends their connections.")},
    {"user.set", -3, HF_ACCESS_WRITE, hf_run_user_set, NO_KEYS, NEEDS(ADMIN), ALONE, .is_audited = true,
        ABOUT(USERS, "name [ROLES roles] [PREFIX prefix ...|ALLKEYS]",
              "Replaces a user's roles, prefixes or both.")},
};
/* clang-format on */

const struct hf_rows hf_user_rows = {rows, HF_COUNT_OF(rows)};
