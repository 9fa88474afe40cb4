/* Settings from the environment, where other programs use our prefix too. */
#include <fnmatch.h>

#include "server/config/given.h"

static const char *const foreign_patterns[] = {
    /* Kubernetes sets these in every pod, for each service whose name begins with ours. */
    "HOLDFAST*_SERVICE_HOST=*",
    "HOLDFAST*_SERVICE_PORT*",
    "HOLDFAST*_PORT=*://*",
    "HOLDFAST*_PORT_[0-9]*",
    /* The tool's. */
    "HOLDFAST_SERVER=*",
    "HOLDFAST_LOGIN=*",
    "HOLDFAST_PASSWORD_FILE=*",
    "HOLDFAST_TIMEOUT=*",
    "HOLDFAST_TLS_NAME=*",
};

static bool is_foreign(const char *variable)
{
    for (size_t i = 0; i < HF_COUNT_OF(foreign_patterns); i++) {
        if (fnmatch(foreign_patterns[i], variable, 0) == 0)
            return true;
    }
    return false;
}

/* `variable` is NAME=VALUE. No message shows the value of one that is unknown: it may be secret. */
static enum hf_status take_variable(struct hf_given *given, const char *variable,
                                    struct hf_error *err)
{
    struct hf_slice name = hf_slice_of(variable, strcspn(variable, "="));
    struct hf_slice value = hf_slice_trim(hf_slice_skip(hf_slice_of_text(variable), name.size + 1));
    bool is_whole = hf_unquote(&value); /* A container's file of variables passes its quotes on. */
    if (value.size == 0)
        return HF_OK;

    struct hf_spelling flag = hf_spell_as_flag(hf_slice_skip(name, strlen(HF_VARIABLE_PREFIX)));
    const struct hf_setting *nearest =
        hf_setting_nearest(hf_slice_of_text(flag.text), HF_SOURCE_VARIABLE);
    struct hf_spelling meant =
        nearest != NULL ? hf_setting_variable(nearest) : (struct hf_spelling){0};
    if (hf_slice_equal(name, hf_slice_of_text(meant.text))) {
        if (!is_whole)
            return hf_fail(err, HF_INVALID, "%s has a quote that is not closed: close it",
                           meant.text);
        enum hf_status status = hf_given_offer(given, nearest, HF_SOURCE_VARIABLE, value, err);
        if (status != HF_OK)
            hf_error_wrap(err, "%s", meant.text);
        return status;
    }
    if (is_foreign(variable))
        return HF_OK;
    if (nearest != NULL)
        return hf_fail(err, HF_INVALID, "unknown variable %.*s: did you mean %s?", (int)name.size,
                       name.data, meant.text);
    hf_list_name(&given->stray_variables, name);
    return HF_OK;
}

enum hf_status hf_given_read_variables(struct hf_given *given, char *const *environment,
                                       struct hf_error *err)
{
    for (; environment != NULL && *environment != NULL; environment++) {
        if (hf_slice_starts_with(hf_slice_of_text(*environment), HF_LITERAL(HF_VARIABLE_PREFIX)) &&
            strchr(*environment, '=') != NULL && take_variable(given, *environment, err) != HF_OK)
            return HF_INVALID;
    }
    return HF_OK;
}
