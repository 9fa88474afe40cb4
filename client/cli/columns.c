#include "client/cli/columns.h"

#include <stdio.h>

enum {
    COLUMN_LIMIT = 16,
    GAP = 2
};

struct cell {
    struct hf_slice text;
    size_t width; /* In characters. */
    bool ends_line;
};

static struct cell take_cell(struct hf_slice *rest)
{
    struct cell cell = {.text.data = rest->data};
    for (; rest->data[0] != '\t' && rest->data[0] != '\n'; *rest = hf_slice_skip(*rest, 1)) {
        cell.text.size++;
        cell.width += (rest->data[0] & 0xc0) != 0x80;
    }
    cell.ends_line = rest->data[0] == '\n';
    *rest = hf_slice_skip(*rest, 1);
    return cell;
}

void print_columns(struct hf_slice table)
{
    HF_ASSERT(table.size > 0 && table.data[table.size - 1] == '\n');
    size_t widths[COLUMN_LIMIT] = {0};
    size_t column = 0;
    for (struct hf_slice rest = table; rest.size > 0;) {
        HF_ASSERT(column < COLUMN_LIMIT);
        struct cell cell = take_cell(&rest);
        widths[column] = hf_max(widths[column], cell.width);
        column = cell.ends_line ? 0 : column + 1;
    }
    for (struct hf_slice rest = table; rest.size > 0;) {
        struct cell cell = take_cell(&rest);
        fwrite(cell.text.data, 1, cell.text.size, stdout);
        if (cell.ends_line)
            putchar('\n');
        else
            printf("%*s", (int)(widths[column] - cell.width + GAP), "");
        column = cell.ends_line ? 0 : column + 1;
    }
}
