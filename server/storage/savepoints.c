#include "server/storage/savepoints.h"

#include "server/storage/layer.h"

struct point {
    struct hf_summary summary;
    size_t row_count;
    size_t dropped_size;
    size_t log_size;
    uint64_t old_rows_end; /* Counting what has been forgotten. */
};

struct old_row {
    struct hf_row *place;
    struct hf_row row;
};

static size_t point_count(const struct hf_savepoints *savepoints)
{
    return hf_buffer_size(&savepoints->points) / sizeof(struct point);
}

static struct point *point_at(const struct hf_savepoints *savepoints, size_t place)
{
    HF_ASSERT(place < point_count(savepoints));
    return (struct point *)(void *)hf_buffer_data(&savepoints->points) + place;
}

void hf_savepoints_free(struct hf_savepoints *savepoints)
{
    for (size_t place = 0; place < point_count(savepoints); place++)
        hf_summary_free(&point_at(savepoints, place)->summary);
    hf_buffer_free(&savepoints->points);
    hf_buffer_free(&savepoints->old_rows);
}

void hf_savepoints_add_if_due(struct hf_layer *layer, size_t spacing)
{
    struct hf_savepoints *savepoints = &layer->savepoints;
    if (layer->log_size < savepoints->next_log_size)
        return;
    struct point point = {
        .row_count = layer->table.count,
        .dropped_size = hf_buffer_size(&layer->dropped),
        .log_size = layer->log_size,
        .old_rows_end = savepoints->forgotten_size + hf_buffer_size(&savepoints->old_rows),
    };
    hf_summary_copy(&point.summary, &layer->summary);
    hf_buffer_append(&savepoints->points, hf_slice_of(&point, sizeof(point)));
    savepoints->newest_index = hf_layer_last_index(layer);
    savepoints->next_log_size = layer->log_size + spacing;
}

void hf_savepoints_keep_row(struct hf_savepoints *savepoints, struct hf_row *row)
{
    if (row->changed_index > savepoints->newest_index)
        return;
    struct old_row old = {row, *row};
    hf_buffer_append(&savepoints->old_rows, hf_slice_of(&old, sizeof(old)));
}

void hf_savepoints_trim(struct hf_savepoints *savepoints, uint64_t settled_index)
{
    while (point_count(savepoints) > 1 &&
           point_at(savepoints, 1)->summary.position.index <= settled_index) {
        uint64_t end = point_at(savepoints, 1)->old_rows_end;
        hf_buffer_consume(&savepoints->old_rows, end - savepoints->forgotten_size);
        savepoints->forgotten_size = end;
        hf_summary_free(&point_at(savepoints, 0)->summary);
        hf_buffer_consume(&savepoints->points, sizeof(struct point));
    }
}

static void restore_rows(struct hf_layer *layer, const struct point *point)
{
    struct hf_buffer *old_rows = &layer->savepoints.old_rows;
    size_t kept_size = point->old_rows_end - layer->savepoints.forgotten_size;
    for (size_t end = hf_buffer_size(old_rows); end > kept_size; end -= sizeof(struct old_row)) {
        struct old_row old;
        memcpy(&old, hf_buffer_data(old_rows) + end - sizeof(old), sizeof(old));
        *old.place = old.row;
    }
    hf_buffer_truncate(old_rows, kept_size);
    for (size_t number = point->row_count; number < layer->table.count; number++) {
        struct hf_row *row = hf_table_row(&layer->table, number);
        *row = (struct hf_row){.stored = row->stored, .key = row->key};
    }
}

void hf_savepoints_return(struct hf_layer *layer, uint64_t index)
{
    struct hf_savepoints *savepoints = &layer->savepoints;
    size_t place = point_count(savepoints) - 1;
    for (; point_at(savepoints, place)->summary.position.index > index; place--)
        hf_summary_free(&point_at(savepoints, place)->summary);

    struct point *point = point_at(savepoints, place);
    restore_rows(layer, point);
    hf_summary_copy(&layer->summary, &point->summary);
    hf_buffer_truncate(&layer->dropped, point->dropped_size);
    layer->log_size = point->log_size;
    savepoints->newest_index = hf_layer_last_index(layer);
    savepoints->next_log_size = 0;
    hf_buffer_truncate(&savepoints->points, (place + 1) * sizeof(*point));
}
