/* What the library itself needs of an hf_async, besides <holdfast/async.h>. */
#pragma once

#include "client/client.h"

/* As hf_async_open() with the default options, but calls pass through `pipeline`, which must
 * outlive it, instead of the client's. */
struct hf_async *hf_async_open_with(struct hf_client *client, struct uv_loop_s *loop,
                                    struct hf_pipeline *pipeline);
