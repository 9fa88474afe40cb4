/* The users who may log in to a group. Include <holdfast/holdfast.h>, whose rules for deadlines,
 * failures, options, ownership and threads hold here too. Every call needs the secret, or a user
 * with HF_USER_ADMIN.
 *
 * A password is hashed here, and only the hash is sent. That keeps the calling thread busy for
 * about a tenth of a second before the timeout starts; for an op, while it is made.
 *
 * Limits, past which a call is HF_TOO_LARGE: 256 users, each with 64 bytes in their name, 1024 in a
 * password, and 16 prefixes of 256 bytes. */
#ifndef HOLDFAST_USER_H
#define HOLDFAST_USER_H

#include <holdfast/async.h>
#include <holdfast/client.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* No role includes another. */
enum hf_user_role {
    HF_USER_READ = 1,
    HF_USER_WRITE = 2,
    HF_USER_SCRIPT = 4,
    HF_USER_ADMIN = 8 /* Excludes prefixes. */
};

/* 0 leaves a setting as it is. A new user has no role, and every key. */
struct hf_user_options {
    uint32_t size;
    uint32_t timeout_ms;
    uint64_t roles; /* Bits of enum hf_user_role, or HF_OFF for none. */
    const struct hf_slice *prefixes;
    uint64_t prefix_count; /* Or HF_OFF for every key. */
};

struct hf_user {
    struct hf_slice name; /* Followed by a NUL, as each prefix is. */
    uint64_t roles;
    const struct hf_slice *prefixes;
    size_t prefix_count; /* 0 if every key is theirs. */
    uint64_t password_count;
};

struct hf_user_list {
    const struct hf_user *const *at; /* In order of name. */
    size_t count;
};

/* HF_CONFLICT if the name is taken. */
enum hf_status hf_user_add(struct hf_client *client, struct hf_slice name, struct hf_slice password,
                           const struct hf_user_options *options, struct hf_error *err);

/* The next five are HF_NOT_FOUND if there is no such user. A connection ends with the password that
 * it logged in with. */
enum hf_status hf_user_set(struct hf_client *client, struct hf_slice name,
                           const struct hf_user_options *options, struct hf_error *err);
enum hf_status hf_user_remove(struct hf_client *client, struct hf_slice name,
                              const struct hf_call_options *options, struct hf_error *err);

/* In place of any that they have. */
enum hf_status hf_user_set_password(struct hf_client *client, struct hf_slice name,
                                    struct hf_slice password, const struct hf_call_options *options,
                                    struct hf_error *err);

/* Beside the one that they have. HF_CONFLICT if they have two. */
enum hf_status hf_user_add_password(struct hf_client *client, struct hf_slice name,
                                    struct hf_slice password, const struct hf_call_options *options,
                                    struct hf_error *err);

/* HF_CONFLICT unless they have two. */
enum hf_status hf_user_drop_old_password(struct hf_client *client, struct hf_slice name,
                                         const struct hf_call_options *options,
                                         struct hf_error *err);

enum hf_status hf_user_list(struct hf_client *client, const struct hf_call_options *options,
                            struct hf_user_list **list, struct hf_error *err);
void hf_user_list_free(struct hf_user_list *list);

/* ---- The same calls as ops, for a libuv loop: see async.h ---- */

struct hf_op *hf_user_add_op(struct hf_slice name, struct hf_slice password,
                             const struct hf_user_options *options);
struct hf_op *hf_user_set_op(struct hf_slice name, const struct hf_user_options *options);
struct hf_op *hf_user_remove_op(struct hf_slice name, const struct hf_call_options *options);
struct hf_op *hf_user_set_password_op(struct hf_slice name, struct hf_slice password,
                                      const struct hf_call_options *options);
struct hf_op *hf_user_add_password_op(struct hf_slice name, struct hf_slice password,
                                      const struct hf_call_options *options);
struct hf_op *hf_user_drop_old_password_op(struct hf_slice name,
                                           const struct hf_call_options *options);
struct hf_op *hf_user_list_op(const struct hf_call_options *options, struct hf_user_list **list);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
