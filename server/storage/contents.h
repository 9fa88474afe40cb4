/* Every live key and element of one checkpoint, verified, for copies and digests. Threads: the
 * view's. */
#pragma once

#include "server/storage/table.h"
#include "server/storage/view.h"

/* Visits the keys in order, until the view has a fault, which the visitor may set. The row is
 * borrowed for the call. `summary` is the view's own, and no batch may be half written. */
void hf_contents_walk(struct hf_view *view, const struct hf_summary *summary,
                      void (*visit)(void *context, const struct hf_row *row), void *context);
