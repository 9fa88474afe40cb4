#include "server/config/settings.h"

static void print_setting(FILE *out, const struct hf_setting *setting)
{
    fprintf(out, "  --%s", setting->name);
    if (setting->argument != NULL)
        fprintf(out, " %s", setting->argument);
    if (setting->default_text != NULL) {
        fprintf(out, "  (default %s", setting->default_text);
        if (setting->range.least != NULL)
            fprintf(out, "; from %s to %s", setting->range.least, setting->range.most);
        fputc(')', out);
    }
    fprintf(out, "\n      %s\n", setting->help);
}

void hf_config_print_help(FILE *out)
{
    fputs("Usage: holdfast-server [FLAG]...\n"
          "Runs one member of a holdfast group. With no flags it is a group of one.\n\n",
          out);
    for (size_t i = 0; i < HF_SETTING_COUNT; i++)
        print_setting(out, &hf_settings[i]);
    fputs("\nEach flag before --config is also a variable, such as HOLDFAST_MAX_LAG=2s, and a\n"
          "line of the file, such as max-lag = 2s. A flag overrules both, and a variable\n"
          "the file. There, a flag that takes no value is set to yes or no.\n"
          "\nListening beyond loopback needs --secret-file, and one of --users-only,\n"
          "--client-password-file and --no-client-auth. A lone member also needs one\n"
          "earlier run with --init.\n"
          "\nThe first of three members on one machine:\n"
          "  holdfast-server --id a --data ./data-a \\\n"
          "      --members a=127.0.0.1:7379,b=127.0.0.1:7380,c=127.0.0.1:7381\n"
          "\nA fourth, while they serve:\n"
          "  holdfast-server --id d --data ./data-d \\\n"
          "      --listen 127.0.0.1:7382 --join 127.0.0.1:7379\n",
          out);
}

/* Within a cell of a table a bar needs a backslash, even in code. */
static void print_in_cell(FILE *out, const char *text)
{
    for (; *text != '\0'; text++) {
        if (*text == '|')
            fputc('\\', out);
        fputc(*text, out);
    }
}

static void print_row(FILE *out, const struct hf_setting *setting)
{
    fprintf(out, "| `--%s", setting->name);
    if (setting->argument != NULL) {
        fputc(' ', out);
        print_in_cell(out, setting->argument);
    }
    fputs("` |", out);
    if (hf_setting_may_come_from(setting, HF_SOURCE_VARIABLE))
        fprintf(out, " `%s`", hf_setting_variable(setting).text);
    fputs(" |", out);
    if (setting->default_text != NULL)
        fprintf(out, " `%s`", setting->default_text);
    fputs(" |", out);
    if (setting->range.least != NULL)
        fprintf(out, " `%s` to `%s`", setting->range.least, setting->range.most);
    fputs(" | ", out);
    print_in_cell(out, setting->help);
    if (setting->details != NULL)
        fprintf(out, " %s", setting->details);
    fputs(" |\n", out);
}

static void print_table(FILE *out, size_t first, size_t end)
{
    fputs("| flag | variable | default | range | meaning |\n|---|---|---|---|---|\n", out);
    for (size_t i = first; i < end; i++)
        print_row(out, &hf_settings[i]);
}

void hf_config_print_reference(FILE *out)
{
    fputs("<!-- Made from server/config/settings.c by: cmake --build build -t settings-reference "
          "-->\n"
          "# Settings of holdfast-server\n\n"
          "In the config file, a setting has the name of its flag without the leading dashes.\n"
          "[configuration.md](configuration.md) says how to write values, and which source "
          "holds.\n\n",
          out);
    print_table(out, 0, HF_SETTING_CONFIG);
    fputs("\n## Not in the file\n\n", out);
    print_table(out, HF_SETTING_CONFIG, HF_SETTING_COUNT);
}
