#include "server/storage/gauge.h"

#include "base/file.h"

struct extent {
    uint64_t map_size;
    uint64_t size;        /* Up to the last page that LMDB has used. */
    uint64_t unused_size; /* Of the pages among those that hold nothing. */
};

static struct extent measure_file(const struct hf_disk *disk, struct hf_fault *fault)
{
    MDB_envinfo info;
    MDB_txn *txn;
    if (!hf_lmdb_ok(mdb_env_info(disk->env, &info), "read", fault) ||
        !hf_lmdb_ok(mdb_txn_begin(disk->env, NULL, MDB_RDONLY, &txn), "read", fault))
        return (struct extent){0};
    const MDB_dbi large[] = {disk->keys, disk->blocks};
    MDB_stat tree = {0};
    uint64_t unused_count = info.me_last_pgno + 1;
    for (size_t i = 0; i < HF_COUNT_OF(large); i++) {
        if (hf_lmdb_ok(mdb_stat(txn, large[i], &tree), "read", fault))
            unused_count -= hf_min(unused_count, tree.ms_branch_pages + tree.ms_leaf_pages +
                                                     tree.ms_overflow_pages);
    }
    mdb_txn_abort(txn);
    return (struct extent){info.me_mapsize, (info.me_last_pgno + 1) * tree.ms_psize,
                           unused_count * tree.ms_psize};
}

/* Takes a little more than is needed, so as to do it seldom. */
static void complete_reserve(struct hf_gauge *gauge, int fd, uint64_t file_size,
                             struct hf_fault *fault)
{
    uint64_t needed = file_size + gauge->reserve_size;
    uint64_t wanted = needed + gauge->reserve_size / 8;
    uint64_t allocated = hf_file_allocated_size(fd);
    struct hf_volume volume = {0};
    if (gauge->reserve_size == 0 || allocated >= needed ||
        hf_volume_measure(fd, &volume, NULL) != HF_OK || volume.free_size < wanted - allocated)
        return;
    /* LMDB leaves holes where it took a page and freed it again, and fills them later. */
    uint64_t from = gauge->has_no_holes ? hf_min(file_size, allocated) : 0;
    struct hf_fault outcome;
    outcome.status = hf_file_allocate(fd, HF_DATA_FILE, from, wanted, &outcome.error);
    gauge->has_no_holes = outcome.status == HF_OK;
    if (outcome.status == HF_IO)
        *fault = outcome;
}

void hf_gauge_update(struct hf_gauge *gauge, const struct hf_disk *disk, struct hf_fault *fault)
{
    int fd;
    struct extent file = measure_file(disk, fault);
    if (hf_faulted(fault) || !hf_lmdb_ok(mdb_env_get_fd(disk->env, &fd), "read", fault))
        return;
    complete_reserve(gauge, fd, file.size, fault);

    struct hf_volume volume = {0};
    if (!hf_faulted(fault))
        fault->status = hf_volume_measure(fd, &volume, &fault->error);
    if (hf_faulted(fault))
        return;
    uint64_t reach = hf_min(hf_file_allocated_size(fd) + volume.free_size, file.map_size);
    /* Half, because a block needs sixteen free pages in a row. */
    atomic_store(&gauge->room_size, reach - hf_min(reach, file.size) + file.unused_size / 2);
    atomic_store(&gauge->free_size, volume.free_size);
}
