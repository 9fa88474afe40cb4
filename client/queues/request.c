#include "client/queues/request.h"

void hf_op_add_queue_command(struct hf_op *op, const char *command, struct hf_slice name)
{
    hf_op_changes_nothing_cached(op);
    hf_op_add_text(op, command);
    hf_op_add(op, name);
}

static void check_count(struct hf_op *op, size_t count)
{
    if (count == 0)
        hf_op_refuse(op, HF_INVALID, "count is 0: give at least 1");
}

void hf_op_add_count(struct hf_op *op, size_t count)
{
    check_count(op, count);
    hf_op_add_text(op, "COUNT");
    hf_op_add_u64(op, count);
}

void hf_op_add_each(struct hf_op *op, const struct hf_slice *words, size_t count)
{
    check_count(op, count);
    for (size_t i = 0; i < count && op->refusal == HF_OK; i++)
        hf_op_add(op, words[i]);
}
