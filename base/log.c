#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/clock.h"

enum {
    MESSAGE_SIZE = 1024,
    LONGEST_ESCAPE = sizeof("\\\\xff") - 1
};

/* There is one standard error, and so one format. It is set before any thread starts. */
static bool is_json; // NOLINT(*-avoid-non-const-global-variables)

void hf_log_use_json(bool use)
{
    is_json = use;
}

bool hf_log_is_json(void)
{
    return is_json;
}

void hf_make_printable(char *text)
{
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
    }
}

/* Beyond ASCII lie more line ends, marks that reorder text, and bytes that are not UTF-8 at all. */
static void escape(const char *text, char *out)
{
    for (; *text != '\0'; text++) {
        unsigned char byte = (unsigned char)*text;
        if (is_json && (byte == '"' || byte == '\\' || byte > '~'))
            *out++ = '\\';
        if (byte > '~')
            out += snprintf(out, sizeof("\\xff"), "\\x%02x", byte);
        else
            *out++ = *text;
    }
    *out = '\0';
}

void hf_log(const char *level, const char *format, ...)
{
    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    hf_make_printable(message);
    char escaped[MESSAGE_SIZE * LONGEST_ESCAPE];
    escape(message, escaped);

    uint64_t now_ms = hf_wall_ms();
    time_t seconds = (time_t)(now_ms / 1000);
    unsigned ms = (unsigned)(now_ms % 1000);
    struct tm utc;
    char date[32];
    strftime(date, sizeof(date), "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &utc));
    if (is_json)
        fprintf(stderr, "{\"time\":\"%s.%03uZ\",\"level\":\"%s\",\"message\":\"%s\"}\n", date, ms,
                level, escaped);
    else
        fprintf(stderr, "%s.%03uZ %s: %s\n", date, ms, level, escaped);
}
