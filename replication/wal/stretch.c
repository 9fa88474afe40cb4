#include "replication/wal/stretch.h"

#include <fcntl.h>

#include "replication/wal/scanner.h"

struct hf_wal_stretch wal_stretch_at(const struct wal_table *table, size_t place,
                                     uint64_t last_index)
{
    const struct wal_segment *segment = wal_table_at(table, place);
    return (struct hf_wal_stretch){
        .first_index = segment->header.base.index + 1,
        .last_index = hf_min(wal_table_last_index(table, place, last_index), last_index),
        .segment_id = segment->header.id,
        .slot = segment->slot,
    };
}

static enum hf_status read_header(struct wal_scanner *scanner, const struct hf_wal_stretch *stretch,
                                  struct hf_error *err)
{
    enum hf_status status = wal_file_read(&scanner->file, 0, WAL_HEADER_SIZE, scanner->window, err);
    if (status != HF_OK)
        return status;
    if (wal_header_decode(hf_buffer_view(scanner->window), &scanner->header) != HF_OK ||
        scanner->header.id != stretch->segment_id ||
        scanner->header.base.index >= stretch->first_index)
        return hf_fail(err, HF_CORRUPT, "the header of %s is damaged", scanner->file.name.text);
    wal_scanner_jump(scanner, scanner->header.base.index + 1, WAL_HEADER_SIZE);
    return HF_OK;
}

enum hf_status wal_stretch_verify(const struct wal_disk *disk, struct hf_wal_stretch *stretch,
                                  struct hf_error *err)
{
    struct hf_buffer window = {0};
    struct wal_scanner scanner;
    enum hf_status status = wal_scanner_open(
        &scanner, disk, &(struct wal_segment){.slot = stretch->slot}, &window, err);
    if (status == HF_OK)
        (void)posix_fadvise(scanner.file.fd, 0, 0, POSIX_FADV_DONTNEED);
    if (status == HF_OK)
        status = read_header(&scanner, stretch, err);
    if (status == HF_OK)
        status = wal_scanner_seek(&scanner, stretch->first_index, err);
    for (struct hf_slice entry; status == HF_OK && scanner.index <= stretch->last_index;)
        status = wal_scanner_next(&scanner, SIZE_MAX, &entry, err);
    stretch->read_size = scanner.offset;
    stretch->damaged_index = hf_max(scanner.index, stretch->first_index);
    if (status == HF_NOT_FOUND)
        status = wal_scanner_report_damage(&scanner, stretch->damaged_index, err);
    wal_scanner_close(&scanner);
    hf_buffer_free(&window);
    return status;
}
