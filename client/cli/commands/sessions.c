/* The commands on one session, and the family `session`. */
#include <inttypes.h>

#include "base/parse.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/session_output.h"
#include "client/cli/commands/sessions.h"
#include "client/cli/encoding.h"
#include "client/cli/readers.h"
#include "proto/session_limits.h"

const struct tool_option option_user = {"--user", "U", "the user's name"};
static const struct tool_option option_idle = {"--idle", "DURATION",
                                               "expire when unused for this long (default 30m)"};
static const struct tool_option option_absolute = {
    "--absolute", "DURATION", "expire after this long, used or not (default 12h)"};
static const struct tool_option option_grace = {"--grace", "DURATION",
                                                "how long the old id still works (default 0)"};
static const struct tool_option option_cap = {"--cap", "N",
                                              "end the user's oldest sessions, leaving at most N"};
static const struct tool_option option_refuse_at_cap = {"--refuse-at-cap", NULL,
                                                        "with --cap: end none, and exit 1 instead"};
static const struct tool_option option_no_touch = {"--no-touch", NULL,
                                                   "do not renew the idle timeout"};
static const struct tool_option option_if_version = {"--if-version", "VERSION",
                                                     "only at this version, from `get --json`"};
static const struct tool_option option_fence = {"--fence", "TOKEN",
                                                "only while this token holds the session's lock"};
static const struct tool_option option_raw = {"--raw", NULL, "add no newline to the value"};

struct fields {
    struct hf_field *at;
    size_t count;
};

/* Reads the operands from `first` on. A value may be secret, so no message quotes one. */
static enum hf_status read_fields(struct job *job, size_t first, struct fields *fields,
                                  struct hf_error *err)
{
    fields->count = job->operand_count - first;
    fields->at = hf_arena_alloc(&job->arena, (fields->count + 1) * sizeof(*fields->at));
    for (size_t i = 0; i < fields->count; i++) {
        const char *pair = job->operands[first + i];
        const char *equals = strchr(pair, '=');
        if (equals == NULL || equals == pair)
            return hf_fail(err, HF_INVALID, "field %zu has no %s: write FIELD=VALUE", i + 1,
                           equals == NULL ? "'='" : "name");
        fields->at[i].name = hf_slice_of(pair, (size_t)(equals - pair));
        fields->at[i].value = hf_text(equals + 1);
    }
    return HF_OK;
}

static enum hf_status read_cap(const struct job *job, struct hf_session_options *options,
                               struct hf_error *err)
{
    options->refuse_at_cap = has(job, &option_refuse_at_cap);
    if (!has(job, &option_cap))
        return options->refuse_at_cap
                   ? hf_fail(err, HF_INVALID, "--refuse-at-cap needs --cap: give both")
                   : HF_OK;
    if (!has(job, &option_user))
        return hf_fail(err, HF_INVALID, "--cap needs --user: give both");

    uint64_t cap;
    if (!hf_parse_u64(hf_slice_trim(hf_text(value_of(job, &option_cap))), &cap) || cap == 0 ||
        cap > HF_USER_SESSION_LIMIT)
        return hf_fail(err, HF_INVALID, "--cap is out of range: give a number from 1 to %d",
                       HF_USER_SESSION_LIMIT);
    options->cap = (uint32_t)cap;
    return HF_OK;
}

static enum hf_status read_session_options(const struct job *job,
                                           struct hf_session_options *options, struct hf_error *err)
{
    const uint64_t longest_ms = HF_SESSION_TIMEOUT_LIMIT_MS;
    *options = (struct hf_session_options){.size = sizeof(*options)};
    if (read_text(job, &option_user, &options->user, err) != HF_OK ||
        read_duration(job, &option_idle, 1, longest_ms, &options->idle_ms, err) != HF_OK ||
        read_duration(job, &option_absolute, 1, longest_ms, &options->absolute_ms, err) != HF_OK ||
        read_duration(job, &option_grace, 0, HF_GRACE_LIMIT_MS, &options->grace_ms, err) != HF_OK)
        return HF_INVALID;
    if (options->grace_ms > 0 && has(job, &option_user))
        return hf_fail(err, HF_INVALID,
                       "--grace and --user exclude each other, since the old id would be signed "
                       "in too: give only one");
    return read_cap(job, options, err);
}

/* The library takes version 0.0 for no condition at all. */
static enum hf_status read_expected_version(const char *text, struct hf_version *version,
                                            struct hf_error *err)
{
    enum hf_status status = read_version(text, version, err);
    if (status == HF_OK && version->epoch == 0 && version->index == 0)
        return hf_fail(err, HF_INVALID,
                       "no session has version 0.0: give one from `session get --json`");
    return status;
}

static enum hf_status read_conditions(const struct job *job, struct hf_update_options *update,
                                      struct hf_error *err)
{
    const char *version = value_of(job, &option_if_version);
    const char *token = value_of(job, &option_fence);
    *update = (struct hf_update_options){.size = sizeof(*update)};
    if (version != NULL && read_expected_version(version, &update->version, err) != HF_OK)
        return HF_INVALID;
    return token == NULL ? HF_OK : read_token(token, &update->token, err);
}

static void print_id(const struct job *job, const struct hf_session_id *id)
{
    if (job->json)
        print_json(json_pack("{s:s}", "id", id->text), "\n");
    else
        puts(id->text);
}

static enum hf_status run_session_create(struct job *job, struct hf_error *err)
{
    struct hf_session_options options;
    struct fields fields;
    if (read_session_options(job, &options, err) != HF_OK ||
        read_fields(job, 0, &fields, err) != HF_OK)
        return HF_INVALID;

    struct hf_session_id id;
    enum hf_status status =
        hf_session_create(use_client(job), fields.at, fields.count, &options, &id, err);
    if (status == HF_OK)
        print_id(job, &id);
    return status;
}

static const struct command session_create_command = {
    .name = "session create",
    .operands = "[FIELD=VALUE...]",
    .most_operands = SIZE_MAX,
    .options =
        OPTIONS(&option_user, &option_cap, &option_refuse_at_cap, &option_idle, &option_absolute),
    .summary = "Create a session and print its id",
    .details = "Without --user it is anonymous. The id is a secret, and is never shown again.",
    .run = run_session_create,
};

static json_t *object_for_field(const struct job *job)
{
    json_t *object = json_object();
    set_bytes(object, "field", hf_text(job->operands[1]));
    return object;
}

static enum hf_status print_field(const struct job *job, const struct hf_session *session,
                                  struct hf_error *err)
{
    const struct hf_slice *value = hf_session_field(session, hf_text(job->operands[1]));
    if (value == NULL)
        return hf_fail(err, HF_NOT_FOUND, "no such field: the session lives, but does not have it");
    if (!job->json) {
        print_value(*value, has(job, &option_raw));
        return HF_OK;
    }
    json_t *object = object_for_field(job);
    set_bytes(object, "value", *value);
    json_object_set_new(object, "version", json_of_version(session->version));
    print_json(object, "\n");
    return HF_OK;
}

static enum hf_status run_session_get(struct job *job, struct hf_error *err)
{
    if (has(job, &option_raw) && job->operand_count < 2)
        return hf_fail(err, HF_INVALID,
                       "--raw needs a field: write `holdfast session get ID FIELD`");
    if (check_raw(job, &option_raw, err) != HF_OK)
        return HF_INVALID;

    struct hf_session *session;
    enum hf_status status = has(job, &option_no_touch)
                                ? hf_session_peek(use_client(job), id_of(job), NULL, &session, err)
                                : hf_session_get(use_client(job), id_of(job), NULL, &session, err);
    if (status != HF_OK)
        return status;
    if (job->operand_count == 2)
        status = print_field(job, session, err);
    else if (job->json)
        print_json(json_of_session(session), "\n");
    else
        print_session(session);
    hf_session_free(session);
    return status;
}

static const struct command session_get_command = {
    .name = "session get",
    .operands = "ID [FIELD]",
    .fewest_operands = 1,
    .most_operands = 2,
    .options = OPTIONS(&option_raw, &option_no_touch),
    .summary = "Print a session, or one field's value",
    .details = "Renews the idle timeout, as a page view does. Exits 1 if there is no such\n"
               "session or field.",
    .run = run_session_get,
};

static void print_version(const struct job *job, struct hf_version version)
{
    if (job->json)
        print_json(json_pack("{s:o}", "version", json_of_version(version)), "\n");
}

static enum hf_status apply_edits(struct job *job, const struct hf_edit *edits, size_t count,
                                  struct hf_error *err)
{
    struct hf_update_options update;
    if (read_conditions(job, &update, err) != HF_OK)
        return HF_INVALID;

    struct hf_version version;
    enum hf_status status =
        hf_session_update(use_client(job), id_of(job), edits, count, &update, &version, NULL, err);
    if (status == HF_OK)
        print_version(job, version);
    return status;
}

static enum hf_status run_session_set(struct job *job, struct hf_error *err)
{
    struct fields fields;
    if (read_fields(job, 1, &fields, err) != HF_OK)
        return HF_INVALID;

    struct hf_edit *edits = hf_arena_alloc(&job->arena, fields.count * sizeof(*edits));
    for (size_t i = 0; i < fields.count; i++)
        edits[i] = (struct hf_edit){
            .kind = HF_EDIT_SET, .name = fields.at[i].name, .value = fields.at[i].value};
    return apply_edits(job, edits, fields.count, err);
}

static const struct command session_set_command = {
    .name = "session set",
    .operands = "ID FIELD=VALUE...",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_if_version, &option_fence),
    .summary = "Set fields",
    .details = "Sets all or none, and leaves the other fields alone. Exits 1 if a condition is\n"
               "false.",
    .run = run_session_set,
};

static enum hf_status run_session_del(struct job *job, struct hf_error *err)
{
    size_t count = job->operand_count - 1;
    struct hf_edit *edits = hf_arena_alloc(&job->arena, count * sizeof(*edits));
    for (size_t i = 0; i < count; i++)
        edits[i] = (struct hf_edit){.kind = HF_EDIT_DELETE, .name = hf_text(job->operands[1 + i])};
    return apply_edits(job, edits, count, err);
}

static const struct command session_del_command = {
    .name = "session del",
    .operands = "ID FIELD...",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_if_version, &option_fence),
    .summary = "Delete fields",
    .details = "A field that is missing is no failure. Exits 1 if a condition is false.",
    .run = run_session_del,
};

static enum hf_status run_session_incr(struct job *job, struct hf_error *err)
{
    struct hf_edit edit = {.kind = HF_EDIT_INCREMENT, .name = hf_text(job->operands[1])};
    struct hf_update_options update;
    if (read_delta(job->operand_count == 3 ? job->operands[2] : "1", &edit.delta, err) != HF_OK ||
        read_conditions(job, &update, err) != HF_OK)
        return HF_INVALID;

    struct hf_version version;
    int64_t sum;
    enum hf_status status =
        hf_session_update(use_client(job), id_of(job), &edit, 1, &update, &version, &sum, err);
    if (status != HF_OK)
        return status;
    if (job->json) {
        json_t *object = object_for_field(job);
        json_object_set_new(object, "value", json_integer(sum));
        json_object_set_new(object, "version", json_of_version(version));
        print_json(object, "\n");
    } else {
        printf("%" PRId64 "\n", sum);
    }
    return HF_OK;
}

static const struct command session_incr_command = {
    .name = "session incr",
    .operands = "ID FIELD [DELTA]",
    .fewest_operands = 2,
    .most_operands = 3,
    .options = OPTIONS(&option_if_version, &option_fence),
    .summary = "Add to a field and print the sum",
    .details = "DELTA is 1 unless given, and may be negative. A missing field counts as 0.",
    .run = run_session_incr,
};

static enum hf_status run_session_save(struct job *job, struct hf_error *err)
{
    struct hf_update_options update;
    struct hf_version expected;
    struct fields fields;
    if (read_conditions(job, &update, err) != HF_OK ||
        read_expected_version(job->operands[1], &expected, err) != HF_OK ||
        read_fields(job, 2, &fields, err) != HF_OK)
        return HF_INVALID;

    struct hf_version version;
    enum hf_status status = hf_session_save(use_client(job), id_of(job), expected, fields.at,
                                            fields.count, &update, &version, err);
    if (status == HF_OK)
        print_version(job, version);
    return status;
}

static const struct command session_save_command = {
    .name = "session save",
    .operands = "ID VERSION [FIELD=VALUE...]",
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .options = OPTIONS(&option_fence),
    .summary = "Replace every field",
    .details = "Exits 1 unless the session still has VERSION, which `session get` prints.",
    .run = run_session_save,
};

static enum hf_status run_session_touch(struct job *job, struct hf_error *err)
{
    return confirm(job, "touched", hf_session_touch(use_client(job), id_of(job), NULL, err));
}

static const struct command session_touch_command = {
    .name = "session touch",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Renew the idle timeout",
    .details = "The absolute timeout is never extended.",
    .run = run_session_touch,
};

static enum hf_status run_session_rotate(struct job *job, struct hf_error *err)
{
    struct hf_session_options options;
    if (read_session_options(job, &options, err) != HF_OK)
        return HF_INVALID;

    struct hf_session_id successor;
    enum hf_status status =
        hf_session_rotate(use_client(job), id_of(job), &options, &successor, err);
    if (status == HF_OK || status == HF_OUTCOME_UNKNOWN)
        print_id(job, &successor);
    if (status == HF_OUTCOME_UNKNOWN)
        hf_error_advise(err, "if it was applied, the id that was printed is the session's");
    return status;
}

static const struct command session_rotate_command = {
    .name = "session rotate",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .options = OPTIONS(&option_user, &option_cap, &option_refuse_at_cap, &option_grace),
    .summary = "Give a session a new id and print it",
    .details = "--user signs an anonymous session in, and excludes --grace. Of several racing\n"
               "rotations one succeeds, and the others exit 1.",
    .run = run_session_rotate,
};

static enum hf_status run_session_end(struct job *job, struct hf_error *err)
{
    return confirm(job, "ended", hf_session_end(use_client(job), id_of(job), NULL, err));
}

static const struct command session_end_command = {
    .name = "session end",
    .operands = "ID",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "End a session",
    .details = "It can never be read or written again.",
    .run = run_session_end,
};

const struct command session_command = {
    .name = "session",
    .operands = "COMMAND",
    .summary = "Create, read, change, list and end sessions",
    .details = "An id that is unknown, malformed, ended or expired gives exit status 1.",
    .family = COMMANDS(&session_create_command, &session_get_command, &session_set_command,
                       &session_del_command, &session_incr_command, &session_save_command,
                       &session_touch_command, &session_rotate_command, &session_end_command,
                       &session_list_command, &session_revoke_command, &session_end_all_command,
                       &session_events_command, &session_lock_command, &session_extend_lock_command,
                       &session_unlock_command),
};
