#include "server/commands/floats.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/commands/call.h"
#include "server/commands/handlers.h"

bool hf_parse_float(struct hf_slice text, long double *number)
{
    char terminated[HF_FLOAT_TEXT_SIZE];
    if (text.size == 0 || text.size >= sizeof(terminated) || isspace((unsigned char)text.data[0]))
        return false;
    *(char *)mempcpy(terminated, text.data, text.size) = '\0';
    char *end;
    errno = 0;
    *number = strtold(terminated, &end);
    bool is_out_of_range = errno == ERANGE && (isinf(*number) || *number == 0);
    return end == terminated + text.size && !is_out_of_range && !isnan(*number);
}

bool hf_add_floats(struct hf_call *call, long double a, long double b, struct hf_float_text *sum)
{
    if (!isfinite(a + b)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR increment would produce NaN or Infinity");
        return false;
    }
    /* Seventeen places hide the error of most sums that people write. */
    size_t size = (size_t)snprintf(sum->bytes, sizeof(sum->bytes), "%.17Lf", a + b);
    while (sum->bytes[size - 1] == '0')
        size--;
    sum->size = size - (sum->bytes[size - 1] == '.');
    if (hf_slice_equal(hf_slice_of(sum->bytes, sum->size), HF_LITERAL("-0"))) {
        sum->bytes[0] = '0';
        sum->size = 1;
    }
    return hf_check_value_size(call, sum->size);
}

void hf_run_incrbyfloat(struct hf_call *call)
{
    struct hf_item item;
    if (!hf_call_get(call, hf_word(call, 1), &item))
        item = (struct hf_item){.value = HF_LITERAL("0"), .deadline_ms = HF_NO_DEADLINE};
    if (hf_call_failed(call))
        return;
    long double number;
    long double amount;
    struct hf_float_text sum;
    if (!hf_parse_float(item.value, &number) || !hf_parse_float(hf_word(call, 2), &amount)) {
        hf_reply_error(call->reply, HF_INVALID, "ERR value is not a valid float");
    } else if (hf_add_floats(call, number, amount, &sum)) {
        struct hf_slice text = hf_slice_of(sum.bytes, sum.size);
        hf_txn_put(call->txn, call->database, hf_word(call, 1), text, item.deadline_ms);
        hf_notify(call, HF_NOTIFY_STRING, "incrbyfloat", hf_word(call, 1));
        hf_reply_bulk(call->reply, text);
    }
}
