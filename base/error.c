#include "base/error.h"

#include <errno.h>
#include <stdio.h>

#include "base/bytes.h"
#include "base/log.h"

enum {
    KEPT_HEAD_SIZE = 160
};

static bool is_inside_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Only quoted text makes a message too long. Cutting the middle spares the cause and the remedy,
 * which come last. Frees `text`. */
static void finish(struct hf_error *err, struct hf_buffer *text)
{
    hf_put_u8(text, '\0');
    const char *whole = hf_buffer_data(text);
    size_t size = hf_buffer_size(text);
    if (size <= sizeof(err->message)) {
        memcpy(err->message, whole, size);
    } else {
        size_t head_size = KEPT_HEAD_SIZE;
        while (head_size > 0 && is_inside_character(whole[head_size]))
            head_size--;
        const char *tail = whole + size - (sizeof(err->message) - head_size - strlen("..."));
        while (is_inside_character(*tail))
            tail++;
        snprintf(err->message, sizeof(err->message), "%.*s...%s", (int)head_size, whole, tail);
    }
    hf_make_printable(err->message);
    hf_buffer_free(text);
}

HF_PRINTF(3, 0)
static void compose(struct hf_error *err, const char *cause, const char *format, va_list arguments)
{
    struct hf_buffer text = {0};
    hf_buffer_vprintf(&text, format, arguments);
    if (cause != NULL)
        hf_buffer_printf(&text, ": %s", cause);
    finish(err, &text);
}

void hf_error_set(struct hf_error *err, const char *format, ...)
{
    if (err == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    compose(err, NULL, format, arguments);
    err->retry_after_ms = 0;
    va_end(arguments);
}

void hf_error_set_errno(struct hf_error *err, const char *format, ...)
{
    if (err == NULL)
        return;
    char text[128];
    const char *cause = strerror_r(errno, text, sizeof(text));
    va_list arguments;
    va_start(arguments, format);
    compose(err, cause, format, arguments);
    err->retry_after_ms = 0;
    va_end(arguments);
}

void hf_error_wrap(struct hf_error *err, const char *format, ...)
{
    if (err == NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    compose(err, err->message, format, arguments);
    va_end(arguments);
}

void hf_error_advise(struct hf_error *err, const char *remedy)
{
    if (err == NULL)
        return;
    struct hf_buffer text = {0};
    hf_buffer_printf(&text, "%s; %s", err->message, remedy);
    finish(err, &text);
}
