/* What a store that does not read ahead brings into the page cache. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "files.h"
#include "server/storage/disk.h"

enum {
    KEY_COUNT = 40000,
    VALUE_SIZE = 500
};

static size_t cached_size(const struct rig *rig)
{
    int fd = files_open(rig, HF_DATA_FILE);
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = files_data_size(rig);
    void *map = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);
    unsigned char *pages = hf_alloc(size / page_size + 1);
    assert_int_equal(mincore(map, size, pages), 0);
    size_t cached = 0;
    for (size_t i = 0; i < size / page_size; i++)
        cached += (pages[i] & 1) * page_size;
    free(pages);
    munmap(map, size);
    close(fd);
    return cached;
}

/* Pages that the store has touched stay. On tmpfs all do, and there is nothing to test. */
static void fill_and_evict(struct rig *rig, size_t key_count, size_t value_size)
{
    rig->outgrows_memory = true;
    rig_reopen(rig);
    rig_fill(rig, 0, key_count, value_size, 1);
    rig_checkpoint(rig);

    int fd = files_open(rig, HF_DATA_FILE);
    assert_int_equal(posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED), 0);
    close(fd);
    if (cached_size(rig) > files_data_size(rig) / 4 * 3)
        skip();
}

static void a_cold_read_brings_in_only_its_own_pages(void **state)
{
    struct rig *rig = *state;
    fill_and_evict(rig, KEY_COUNT, VALUE_SIZE);

    const size_t read_count = 20;
    size_t before = cached_size(rig);
    for (size_t i = 0; i < read_count; i++)
        rig_expect_filled(rig, i * KEY_COUNT / read_count, 1, VALUE_SIZE, 1);
    assert_in_range(cached_size(rig), 0, before + read_count * 4 * (size_t)sysconf(_SC_PAGESIZE));
}

static void replacing_cold_values_leaves_them_cold(void **state)
{
    struct rig *rig = *state;
    fill_and_evict(rig, KEY_COUNT, VALUE_SIZE);

    const size_t tree_size = (size_t)KEY_COUNT * 100;
    size_t before = cached_size(rig);
    rig_fill(rig, 0, KEY_COUNT, VALUE_SIZE, 2);
    assert_in_range(cached_size(rig), 0, before + tree_size);
}

static size_t count_cold_faults(void)
{
    struct rusage usage;
    assert_int_equal(getrusage(RUSAGE_THREAD, &usage), 0);
    return (size_t)usage.ru_majflt;
}

static void a_large_cold_value_does_not_come_page_by_page(void **state)
{
    struct rig *rig = *state;
    const size_t size = 8 * HF_MIB;
    fill_and_evict(rig, 1, size);

    size_t before = count_cold_faults();
    rig_expect_filled(rig, 0, 1, size, 1);
    assert_in_range(count_cold_faults() - before, 0, size / (16 * HF_KIB));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_cold_read_brings_in_only_its_own_pages),
        RIG_TEST(replacing_cold_values_leaves_them_cold),
        RIG_TEST(a_large_cold_value_does_not_come_page_by_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
