#include "template.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "assets.h"

/* A name is looked up in the array's current object first, and then in the page's values. */
struct scope {
    const json_t *item;
    const json_t *page;
};

static void write_escaped(FILE *out, const json_t *value)
{
    if (json_is_integer(value))
        fprintf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    for (const char *at = json_string_value(value); at && *at; at++) {
        if (strchr("<>&\"'", *at))
            fprintf(out, "&#%d;", *at);
        else
            fputc(*at, out);
    }
}

static bool is_empty(const json_t *value)
{
    return !json_is_true(value) && json_integer_value(value) == 0 &&
           json_string_length(value) == 0 && json_array_size(value) == 0;
}

/* Renders up to the end of the text or of the current section, and returns what follows it.
 * With `out` NULL it only skips. The templates are ours, so they are taken to be well formed. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes only as deep as the templates nest. */
static const char *render(FILE *out, const char *text, struct scope scope)
{
    for (const char *open; (open = strstr(text, "{{"));) {
        if (out)
            fwrite(text, 1, (size_t)(open - text), out);
        char kind = open[2], name[32];
        const char *start = open + (strchr("#^/>", kind) ? 3 : 2);
        const char *close = strstr(start, "}}");
        snprintf(name, sizeof(name), "%.*s", (int)(close - start), start);
        text = close + 2;

        const json_t *value = json_object_get(scope.item, name);
        if (!value)
            value = json_object_get(scope.page, name);

        if (kind == '/')
            return text;
        if (kind == '>') {
            render(out, asset_text(name), scope);
        } else if (kind == '#' && json_is_array(value)) {
            for (size_t i = 0; i < json_array_size(value); i++)
                render(out, text, (struct scope){json_array_get(value, i), scope.page});
            text = render(NULL, text, scope);
        } else if (kind == '#' || kind == '^') {
            text = render(is_empty(value) == (kind == '^') ? out : NULL, text, scope);
        } else if (out) {
            write_escaped(out, value);
        }
    }
    if (out)
        fputs(text, out);
    return "";
}

char *template_render(const char *file, const json_t *values)
{
    char *html;
    size_t size;
    FILE *out = open_memstream(&html, &size);
    if (!out)
        abort(); /* Out of memory. */
    render(out, asset_text(file), (struct scope){NULL, values});
    if (fclose(out) != 0)
        abort();
    return html;
}
