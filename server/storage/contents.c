#include "server/storage/contents.h"

#include "server/storage/census.h"

static bool read_row(const struct hf_walk *walk, struct hf_arena *arena, struct hf_row *row)
{
    struct hf_key_record record;
    *row = (struct hf_row){.stored = walk->stored};
    if (!hf_walk_decode(walk, &record) ||
        !hf_view_read(walk->view, &record, arena, &row->key, &row->value))
        return false;
    row->shape = record.shape;
    row->deadline_ms = record.deadline_ms;
    row->version = record.version;
    return true;
}

void hf_contents_walk(struct hf_view *view, const struct hf_summary *summary,
                      void (*visit)(void *context, const struct hf_row *row), void *context)
{
    struct hf_census census = {0};
    struct hf_arena scratch = {0};
    struct hf_walk walk;
    hf_walk_open(&walk, view, (struct hf_slice){0});
    while (walk.valid) {
        struct hf_row row;
        if (!hf_census_wants(&census, summary, hf_stored_key_generation(walk.stored))) {
            hf_walk_skip_generation(&walk);
            continue;
        }
        if (read_row(&walk, &scratch, &row)) {
            hf_census_add(&census, summary, &row);
            visit(context, &row);
        }
        hf_arena_reset(&scratch);
        hf_walk_next(&walk);
    }
    hf_walk_close(&walk);
    hf_arena_free(&scratch);

    /* LMDB's own pages have no checksums, so this is what shows that one was lost. */
    const char *symptom = hf_census_end(&census, summary);
    if (symptom != NULL)
        hf_disk_damaged(view->fault, symptom);
}
