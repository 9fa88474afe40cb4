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
    fputs("\nListening beyond loopback needs --secret-file, and --client-password-file or\n"
          "--no-client-auth. A lone member also needs one earlier run with --init.\n"
          "\nThe first of three members on one machine:\n"
          "  holdfast-server --id a --data ./data-a \\\n"
          "      --members a=127.0.0.1:7379,b=127.0.0.1:7380,c=127.0.0.1:7381\n"
          "\nA fourth, while they serve:\n"
          "  holdfast-server --id d --data ./data-d \\\n"
          "      --listen 127.0.0.1:7382 --join 127.0.0.1:7379\n",
          out);
}
