#include "base/hex.h"

char *hf_hex_write(char *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const unsigned char *byte = bytes; size > 0; byte++, size--) {
        *text++ = digits[*byte >> 4];
        *text++ = digits[*byte & 0xf];
    }
    return text;
}

int hf_hex_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    if (digit >= 'a' && digit <= 'f')
        return digit - 'a' + 10;
    return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}
