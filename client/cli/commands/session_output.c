#include "client/cli/commands/session_output.h"

#include "client/cli/encoding.h"
#include "client/cli/units.h"

void set_user(json_t *object, struct hf_slice user)
{
    if (user.size == 0)
        json_object_set_new(object, "user", json_null());
    else
        set_bytes(object, "user", user);
}

void print_user(struct hf_slice user)
{
    if (user.size == 0)
        putchar('-');
    else
        print_word(user);
}

/* Fields that JSON's strings cannot hold go in a second object, name and value both in base64. */
static void set_fields(json_t *object, const struct hf_session *session)
{
    json_t *plain = json_object();
    json_t *encoded = json_object();
    for (size_t i = 0; i < session->field_count; i++) {
        const struct hf_field *field = &session->fields[i];
        json_t *name = json_of_text(field->name);
        json_t *value = json_of_text(field->value);
        bool is_text = name != NULL && value != NULL;
        if (!is_text) {
            json_decref(name);
            json_decref(value);
            name = json_of_base64(field->name);
            value = json_of_base64(field->value);
        }
        json_object_set_new(is_text ? plain : encoded, json_string_value(name), value);
        json_decref(name);
    }
    json_object_set_new(object, "fields", plain);
    if (json_object_size(encoded) > 0)
        json_object_set(object, "fields_base64", encoded);
    json_decref(encoded);
}

json_t *json_of_session(const struct hf_session *session)
{
    json_t *object = json_object();
    json_object_set_new(object, "handle", json_string(session->handle));
    set_user(object, session->user);
    json_object_set_new(object, "version", json_of_version(session->version));
    json_object_set_new(object, "created_ms", json_integer((json_int_t)session->created_ms));
    json_object_set_new(object, "ttl_ms", json_integer((json_int_t)session->ttl_ms));
    json_object_set_new(object, "idle_ms", json_integer((json_int_t)session->idle_ms));
    json_object_set_new(object, "absolute_ttl_ms",
                        json_integer((json_int_t)session->absolute_ttl_ms));
    json_object_set_new(object, "rotated", json_boolean(session->rotated));
    set_fields(object, session);
    return object;
}

static void print_pair(const struct hf_field *field)
{
    print_word(field->name);
    putchar('=');
    print_word(field->value);
}

void print_session(const struct hf_session *session)
{
    char version[HF_VERSION_TEXT_SIZE];
    hf_version_to_text(session->version, version);
    printf("handle   %s\nuser     ", session->handle);
    print_user(session->user);
    printf("\nversion  %s\ncreated  ", version);
    print_time(session->created_ms);
    printf("\nexpires  in %s if unused, and in %s at the latest\n",
           format_seconds(session->ttl_ms).text, format_seconds(session->absolute_ttl_ms).text);
    if (session->rotated)
        puts("rotated  this id works only until its grace period ends");

    if (session->field_count > 0)
        putchar('\n');
    for (size_t i = 0; i < session->field_count; i++) {
        print_pair(&session->fields[i]);
        putchar('\n');
    }
}

void print_session_line(const struct hf_session *session)
{
    printf("%s  ", session->handle);
    print_time(session->created_ms);
    printf("  %s", format_seconds(session->ttl_ms).text);
    for (size_t i = 0; i < session->field_count; i++) {
        fputs("  ", stdout);
        print_pair(&session->fields[i]);
    }
    putchar('\n');
}
