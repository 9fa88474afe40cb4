#include "client/cli/encoding.h"

#include <inttypes.h>
#include <openssl/asn1.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <time.h>

static void encode_base64(struct hf_slice bytes, struct hf_buffer *out)
{
    char *room = hf_buffer_reserve(out, (bytes.size + 2) / 3 * 4 + 1);
    int size =
        EVP_EncodeBlock((unsigned char *)room, (const unsigned char *)bytes.data, (int)bytes.size);
    hf_buffer_commit(out, (size_t)size);
}

bool decode_base64(struct hf_slice text, struct hf_arena *arena, struct hf_slice *bytes)
{
    *bytes = text = hf_slice_trim(text);
    if (text.size == 0)
        return true;
    char *room = hf_arena_alloc(arena, text.size);
    int size =
        EVP_DecodeBlock((unsigned char *)room, (const unsigned char *)text.data, (int)text.size);
    if (size < 3)
        return false;
    /* OpenSSL decodes each '=' as zero bits, wherever it is: encoding again finds a stray one. */
    size -= (text.data[text.size - 1] == '=') + (text.data[text.size - 2] == '=');
    *bytes = hf_slice_of(room, (size_t)size);
    struct hf_buffer again = {0};
    encode_base64(*bytes, &again);
    bool valid = hf_slice_equal(hf_buffer_view(&again), text);
    hf_buffer_free(&again);
    return valid;
}

json_t *json_of_text(struct hf_slice bytes)
{
    if (bytes.size == 0)
        return json_string("");
    /* Many parsers, Jansson's among them, refuse or cut a string with a NUL. */
    bool has_nul = memchr(bytes.data, '\0', bytes.size) != NULL;
    return has_nul ? NULL : json_stringn(bytes.data, bytes.size);
}

json_t *json_of_base64(struct hf_slice bytes)
{
    struct hf_buffer encoded = {0};
    encode_base64(bytes, &encoded);
    json_t *text = json_stringn(hf_buffer_data(&encoded), hf_buffer_size(&encoded));
    hf_buffer_free(&encoded);
    return text;
}

void set_bytes(json_t *object, const char *name, struct hf_slice bytes)
{
    json_t *text = json_of_text(bytes);
    if (text != NULL) {
        json_object_set_new(object, name, text);
        return;
    }
    char encoded_name[32];
    snprintf(encoded_name, sizeof(encoded_name), "%s_base64", name);
    json_object_set_new(object, encoded_name, json_of_base64(bytes));
}

json_t *json_of_version(struct hf_version version)
{
    char text[HF_VERSION_TEXT_SIZE];
    hf_version_to_text(version, text);
    return json_string(text);
}

void set_count(json_t *object, const char *name, uint64_t count)
{
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

void set_setting(json_t *object, const char *name, uint64_t setting)
{
    json_object_set_new(object, name,
                        setting == 0 ? json_null() : json_integer((json_int_t)setting));
}

void print_json(json_t *value, const char *end)
{
    HF_ASSERT(value != NULL);
    /* A failed write shows in ferror(stdout), which main checks. */
    (void)json_dumpf(value, stdout, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
    fputs(end, stdout);
    json_decref(value);
}

/* How many bytes at the start of `text` are one character that is safe to show; 0 if none are. */
typedef size_t measure_fn(struct hf_slice text);

static size_t measure_ascii(struct hf_slice text)
{
    return text.data[0] >= ' ' && text.data[0] <= '~';
}

/* Leaves out the controls, and the characters that hide, break a line or turn text around. */
static size_t measure_utf8(struct hf_slice text)
{
    static const struct {
        unsigned long first, last;
    } unseen[] = {{0, 0x1f},        {0x7f, 0xa0},     {0xad, 0xad},     {0x61c, 0x61c},
                  {0x2000, 0x200f}, {0x2028, 0x202f}, {0x205f, 0x206f}, {0xfeff, 0xfeff}};
    unsigned long code;
    int size = UTF8_getc((const unsigned char *)text.data, (int)hf_min(text.size, 4), &code);
    if (size <= 0 || code > 0x10ffff)
        return 0;
    for (size_t i = 0; i < HF_COUNT_OF(unseen); i++) {
        if (code >= unseen[i].first && code <= unseen[i].last)
            return 0;
    }
    return (size_t)size;
}

static bool is_plain(struct hf_slice text, measure_fn *measure)
{
    if (text.size == 0 || text.data[0] == '"')
        return false;
    while (text.size > 0 && measure(text) > 0)
        text = hf_slice_skip(text, measure(text));
    return text.size == 0;
}

static void append_quoted(struct hf_buffer *out, struct hf_slice text, measure_fn *measure)
{
    hf_buffer_append(out, HF_LITERAL("\""));
    while (text.size > 0) {
        size_t size = text.data[0] == '"' || text.data[0] == '\\' ? 0 : measure(text);
        if (size == 0)
            hf_buffer_printf(out, "\\x%02x", (unsigned char)text.data[0]);
        else
            hf_buffer_append(out, hf_slice_of(text.data, size));
        text = hf_slice_skip(text, hf_max(size, 1));
    }
    hf_buffer_append(out, HF_LITERAL("\""));
}

static void print_line(struct hf_slice text, measure_fn *measure)
{
    struct hf_buffer quoted = {0};
    if (!is_plain(text, measure) || hf_slice_trim(text).size != text.size) {
        append_quoted(&quoted, text, measure);
        text = hf_buffer_view(&quoted);
    }
    print_value(text, false);
    hf_buffer_free(&quoted);
}

void print_key_line(struct hf_slice key)
{
    print_line(key, measure_ascii);
}

void print_rest_of_line(struct hf_slice text)
{
    print_line(text, measure_utf8);
}

void append_word(struct hf_buffer *out, struct hf_slice text)
{
    if (is_plain(text, measure_utf8) && memchr(text.data, ' ', text.size) == NULL &&
        memchr(text.data, '=', text.size) == NULL && !hf_slice_equal(text, HF_LITERAL("-")))
        hf_buffer_append(out, text);
    else
        append_quoted(out, text, measure_utf8);
}

void print_word(struct hf_slice text)
{
    struct hf_buffer word = {0};
    append_word(&word, text);
    print_value(hf_buffer_view(&word), true);
    hf_buffer_free(&word);
}

void print_value(struct hf_slice value, bool raw)
{
    fwrite(value.data, 1, value.size, stdout);
    if (!raw)
        putchar('\n');
}

void print_time(uint64_t time_ms)
{
    time_t seconds = (time_t)(time_ms / 1000);
    struct tm utc = {0};
    char text[64];
    gmtime_r(&seconds, &utc);
    strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S", &utc);
    printf("%s.%03uZ", text, (unsigned)(time_ms % 1000));
}

void print_count(const struct job *job, const char *what, uint64_t count)
{
    if (job->json)
        print_json(json_pack("{s:I}", what, (json_int_t)count), "\n");
    else
        printf("%" PRIu64 "\n", count);
}

enum hf_status confirm(const struct job *job, const char *what, enum hf_status status)
{
    if (status == HF_OK && job->json)
        print_json(json_pack("{s:b}", what, true), "\n");
    return status;
}
