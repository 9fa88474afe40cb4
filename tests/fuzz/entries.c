/* A run of log entries, which is the input, and the groups in it. */
#include "proto/entry.h"
#include "replication/core/group.h"
#include "tests/fuzz/target.h"

/* A group that decodes has a quorum, and means the same when it is written again. */
static bool check_group(struct hf_slice payload)
{
    struct hf_group group;
    if (!hf_group_decode(payload, &group))
        return false;
    uint64_t all_agree[HF_SEAT_LIMIT];
    for (size_t i = 0; i < HF_SEAT_LIMIT; i++)
        all_agree[i] = 7;
    HF_ASSERT(group.id != 0 && hf_group_majority(&group, all_agree) == 7);

    struct hf_buffer once = {0};
    struct hf_buffer twice = {0};
    hf_group_encode(&group, &once);
    HF_ASSERT(hf_group_decode(hf_buffer_view(&once), &group));
    hf_group_encode(&group, &twice);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&once), hf_buffer_view(&twice)));
    hf_buffer_free(&once);
    hf_buffer_free(&twice);
    return true;
}

static bool run(void *state, struct hf_slice input)
{
    (void)state;
    struct hf_buffer again = {0};
    struct hf_slice rest = input;
    bool accepted = true;
    for (struct hf_entry entry; hf_entry_take(&rest, &entry);) {
        hf_entry_put(&again, &entry);
        accepted &= entry.kind != HF_ENTRY_GROUP || check_group(entry.payload);
    }
    hf_buffer_append(&again, rest);
    HF_ASSERT(hf_slice_equal(hf_buffer_view(&again), input));
    hf_buffer_free(&again);
    /* Without a size in front, a group can grow and shrink. */
    return check_group(input) || (accepted && rest.size == 0);
}

static void sow(void *state, struct hf_buffer *seeds)
{
    (void)state;
    struct hf_group group = {
        .id = 9,
        .seat_count = 3,
        .seats = {{{"a"}, 1, .address.text = "one.example:1"},
                  {{"b"}, 2, .address.text = "[::1]:2"},
                  {{"c"}, 3, .address.text = "127.0.0.1:3"}},
    };
    hf_group_begin_readmission(&group, &group.seats[1].member, 4);
    struct hf_buffer payload = {0};
    struct hf_buffer seed = {0};
    hf_group_encode(&group, &payload);
    hf_entry_put(&seed, &(struct hf_entry){HF_ENTRY_GROUP, {1, 1}, 5, hf_buffer_view(&payload)});
    hf_entry_put(&seed, &(struct hf_entry){HF_ENTRY_DATA, {1, 2}, 6, HF_LITERAL("data")});
    fuzz_sow(seeds, &seed);
    fuzz_sow(seeds, &payload);
}

const struct fuzz_target fuzz_entries = {"entries", 20000, .sow = sow, .run = run};
