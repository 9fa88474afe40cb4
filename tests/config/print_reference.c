/* Prints docs/settings.md. */
#include "server/config/config.h"

int main(void)
{
    hf_config_print_reference(stdout);
    return 0;
}
