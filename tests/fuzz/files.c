/* The small files of a data directory. The input is a byte that picks one, and its contents short
 * of the checksum at their end. */
#include <stdlib.h>
#include <xxhash.h>

#include "server/config/contacts.h"
#include "server/config/identity.h"
#include "tests/fuzz/target.h"

/* Each decodes a file and, if it is sound, writes it again. */
typedef enum hf_status rewrite_fn(struct hf_slice file, struct hf_buffer *out);

static enum hf_status rewrite_identity(struct hf_slice file, struct hf_buffer *out)
{
    struct hf_identity identity;
    enum hf_status status = hf_identity_decode(file, &identity);
    if (status == HF_OK)
        hf_identity_encode(&identity, out);
    return status;
}

static enum hf_status rewrite_contacts(struct hf_slice file, struct hf_buffer *out)
{
    struct hf_contacts contacts;
    enum hf_status status = hf_contacts_decode(file, &contacts);
    if (status == HF_OK)
        hf_contacts_encode(&contacts, out);
    return status;
}

static rewrite_fn *const rewrites[] = {rewrite_identity, rewrite_contacts};

static enum hf_status rewrite_exactly(rewrite_fn *rewrite, struct hf_slice file,
                                      struct hf_buffer *out)
{
    char *copy = fuzz_copy(file);
    enum hf_status status = rewrite(hf_slice_of(copy, file.size), out);
    HF_ASSERT(status == HF_OK || status == HF_CORRUPT || status == HF_INCOMPATIBLE);
    free(copy);
    return status;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_reader reader = {.rest = input};
    rewrite_fn *rewrite = rewrites[hf_take_u8(&reader) % HF_COUNT_OF(rewrites)];
    struct hf_buffer file = {0};
    struct hf_buffer once = {0};
    struct hf_buffer twice = {0};
    (void)rewrite_exactly(rewrite, reader.rest, &file);
    hf_buffer_clear(&file);
    hf_buffer_append(&file, reader.rest);
    hf_put_u64(&file, XXH3_64bits(reader.rest.data, reader.rest.size));

    bool accepted = rewrite_exactly(rewrite, hf_buffer_view(&file), &once) == HF_OK;
    if (accepted) {
        HF_ASSERT(rewrite_exactly(rewrite, hf_buffer_view(&once), &twice) == HF_OK);
        HF_ASSERT(hf_slice_equal(hf_buffer_view(&once), hf_buffer_view(&twice)));
        hf_buffer_data(&file)[hf_buffer_size(&file) / 2] ^= 1;
        HF_ASSERT(rewrite_exactly(rewrite, hf_buffer_view(&file), &twice) != HF_OK);
    }
    hf_buffer_free(&file);
    hf_buffer_free(&once);
    hf_buffer_free(&twice);
    return accepted;
}

static void sow_file(struct hf_buffer *seeds, uint8_t which, struct hf_buffer *file)
{
    struct hf_buffer seed = {0};
    hf_put_u8(&seed, which);
    hf_buffer_truncate(file, hf_buffer_size(file) - sizeof(uint64_t));
    hf_buffer_append(&seed, hf_buffer_view(file));
    hf_buffer_free(file);
    fuzz_sow(seeds, &seed);
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_buffer file = {0};
    hf_identity_encode(&(struct hf_identity){7, {"a"}, {"shop"}}, &file);
    sow_file(seeds, 0, &file);

    struct hf_contacts contacts = {
        .group_id = 9,
        .own = {{"a"}, 1, .address.text = "one.example:1"},
        .peer_count = 1,
        .peers = {{{"b"}, 2, .address.text = "[::1]:2", .logged.text = "127.0.0.1:3"}},
    };
    hf_contacts_encode(&contacts, &file);
    sow_file(seeds, 1, &file);
}

const struct fuzz_target fuzz_files = {"files", 10000, .sow = sow, .run = run};
