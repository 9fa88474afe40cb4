#include "client/cli/lines.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/limits.h"

#define READ_SIZE HF_MIB

/* The size of the first pending line, with its LF. 0 unless all of it has arrived. */
static size_t measure_line(struct line_reader *reader)
{
    struct hf_slice pending = hf_buffer_view(&reader->pending);
    struct hf_slice rest = hf_slice_skip(pending, reader->searched);
    const char *end = rest.size == 0 ? NULL : memchr(rest.data, '\n', rest.size);
    reader->searched = end == NULL ? pending.size : (size_t)(end - pending.data);
    if (end != NULL)
        return reader->searched + 1;
    return reader->has_ended ? pending.size : 0;
}

static struct hf_slice strip(struct hf_slice line, bool is_first)
{
    const struct hf_slice byte_order_mark = HF_LITERAL("\xef\xbb\xbf");
    if (is_first && hf_slice_starts_with(line, byte_order_mark))
        line = hf_slice_skip(line, byte_order_mark.size);
    line.size -= line.size > 0 && line.data[line.size - 1] == '\n';
    line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
    return line;
}

static enum hf_status read_more(struct line_reader *reader, struct hf_error *err)
{
    size_t limit = reader->limit != 0 ? reader->limit : HF_VALUE_LIMIT;
    if (hf_buffer_size(&reader->pending) > limit)
        return hf_fail(err, HF_TOO_LARGE, "line %" PRIu64 " is too large: keep it to %zu bytes",
                       reader->line_count + 1, limit);
    ssize_t size = read(reader->fd, hf_buffer_reserve(&reader->pending, READ_SIZE), READ_SIZE);
    if (size < 0)
        return hf_fail_errno(err, HF_IO, "read %s",
                             reader->fd == STDIN_FILENO ? "standard input" : "the file");
    hf_buffer_commit(&reader->pending, (size_t)size);
    reader->has_ended = size == 0;
    return HF_OK;
}

enum hf_status read_lines(struct line_reader *reader, struct hf_slice *lines, size_t most,
                          size_t *count, struct hf_error *err)
{
    enum hf_status status = HF_OK;
    for (*count = 0; *count < most && status == HF_OK;) {
        size_t size = measure_line(reader);
        struct hf_slice line = hf_slice_of(hf_buffer_data(&reader->pending), size);
        HF_ASSERT(size == 0 || line.data != NULL);
        if (size > 0 && memchr(line.data, '\0', size) == NULL) {
            lines[*count] = strip(line, reader->line_count++ == 0);
            *count += hf_slice_trim(lines[*count]).size > 0;
            hf_buffer_consume(&reader->pending, size);
            reader->searched = 0;
        } else if (*count > 0 || (size == 0 && reader->has_ended)) {
            break;
        } else if (size > 0) {
            status = hf_fail(err, HF_INVALID, "line %" PRIu64 " is binary or UTF-16: give UTF-8",
                             reader->line_count + 1);
        } else {
            status = read_more(reader, err);
        }
    }
    return status;
}
