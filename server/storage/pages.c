#include "server/storage/pages.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "server/storage/disk.h"

#define LMDB_MAGIC UINT32_C(0xBEEFC0DE)
#define NO_ROOT UINT64_MAX
#define ALIGNMENT (4 * HF_KIB) /* Enough for O_DIRECT, and the smallest page. */
#define LARGEST_PAGE (32 * HF_KIB)
#define FILE_SIZE_LIMIT (4096 * HF_GIB)

enum {
    LMDB_DATA_VERSION = 1,
    META_PAGE_COUNT = 2,
    DEPTH_LIMIT = 32,

    PAGE_BRANCH = 1,
    PAGE_LEAF = 2,
    PAGE_OVERFLOW = 4,
    PAGE_META = 8,

    NODE_OVERFLOWS = 1,
    NODE_IS_TREE = 2,
};

/* All in the machine's byte order. A page's head is followed by the offset of each node. */
struct page_head {
    uint64_t number;
    uint16_t padding;
    uint16_t flags;
    union {
        struct {
            uint16_t offsets_end;
            uint16_t nodes_start;
        };
        uint32_t overflow_count;
    };
};

struct meta_page {
    struct page_head head;
    uint32_t magic;
    uint32_t version;
    uint64_t map_address;
    uint64_t map_size;
    struct hf_tree free_tree;
    struct hf_tree main_tree;
    uint64_t last_page;
    uint64_t txn_id;
};

/* In a branch, the first three are the number of the child. */
struct node_head {
    uint32_t value_size;
    uint16_t flags;
    uint16_t key_size;
};

_Static_assert(sizeof(size_t) == 8 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "LMDB lays its pages out differently on this machine");

struct node {
    struct node_head head;
    struct hf_slice key;
    struct hf_slice value; /* Or the number of its first page. */
};

struct extent {
    char *memory;
    const char *bytes;
};

struct walk {
    struct hf_pages *pages;
    const struct hf_tree *tree;
    struct hf_slice from;
    hf_pages_visitor *visit;
    void *context;
    uint64_t entry_count;
};

/* A subtree's keys are not before `low`, and before `high`. An empty one is no bound. */
struct bounds {
    struct hf_slice low;
    struct hf_slice high;
};

static bool expect(const struct hf_pages *pages, bool holds, const char *symptom)
{
    if (!holds)
        hf_disk_damaged(pages->fault, symptom);
    return holds && !hf_faulted(pages->fault);
}

/* Whatever it returns, the caller frees extent->memory. */
static bool read_extent(struct hf_pages *pages, uint64_t offset, size_t size, struct extent *extent)
{
    extent->memory = hf_resize(NULL, size + ALIGNMENT);
    char *aligned = extent->memory + (ALIGNMENT - (uintptr_t)extent->memory % ALIGNMENT);
    extent->bytes = aligned;
    pages->read_size += size;
    for (size_t done = 0; done < size && !hf_faulted(pages->fault);) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(pages->fd, aligned + done, size - done, (off_t)(offset + done)));
        if (got < 0)
            hf_fault_set_errno(pages->fault, "read " HF_DATA_FILE);
        else if (expect(pages, got > 0 && (size_t)got % ALIGNMENT == 0, "it is truncated"))
            done += (size_t)got;
    }
    return !hf_faulted(pages->fault);
}

static bool are_in_range(const struct hf_pages *pages, uint64_t first, uint64_t count)
{
    return expect(pages,
                  first >= META_PAGE_COUNT && first < pages->page_count &&
                      count <= pages->page_count - first,
                  "a page number is out of range");
}

static bool claim(struct hf_pages *pages, uint64_t first, uint64_t count)
{
    if (!are_in_range(pages, first, count))
        return false;
    for (uint64_t page = first; pages->seen != NULL && page < first + count; page++) {
        unsigned bit = 1U << page % 8;
        if (!expect(pages, (pages->seen[page / 8] & bit) == 0, "a page has two uses"))
            return false;
        pages->seen[page / 8] |= (unsigned char)bit;
    }
    return true;
}

static bool read_pages(struct hf_pages *pages, uint64_t first, uint64_t count, unsigned kind,
                       struct extent *extent, struct page_head *head)
{
    if (!are_in_range(pages, first, count) ||
        !expect(pages, first + count <= pages->file_page_count, "it is truncated") ||
        !read_extent(pages, first * pages->page_size, count * pages->page_size, extent))
        return false;
    memcpy(head, extent->bytes, sizeof(*head));
    return expect(pages, head->number == first && head->flags == kind, "a page's head is wrong");
}

static void read_meta(struct hf_pages *pages, uint64_t number, struct meta_page *meta)
{
    struct extent extent;
    if (read_extent(pages, number * pages->page_size, ALIGNMENT, &extent)) {
        memcpy(meta, extent.bytes, sizeof(*meta));
        expect(pages, meta->magic == LMDB_MAGIC && meta->head.flags == PAGE_META,
               "its first pages are not LMDB's");
    }
    free(extent.memory);
}

/* Commits alternate between the two. */
static bool metas_agree(const struct meta_page *older, const struct meta_page *newer, size_t place)
{
    return older->version == newer->version &&
           older->free_tree.padding == newer->free_tree.padding &&
           newer->txn_id == older->txn_id + 1 && newer->txn_id % META_PAGE_COUNT == place &&
           (newer->free_tree.flags & ~MDB_NOSUBDIR) == MDB_INTEGERKEY &&
           newer->main_tree.flags == 0 &&
           newer->last_page < FILE_SIZE_LIMIT / newer->free_tree.padding;
}

void hf_pages_open(struct hf_pages *pages, int fd, struct hf_fault *fault)
{
    *pages = (struct hf_pages){.fd = fd, .fault = fault};
    struct meta_page metas[META_PAGE_COUNT] = {0};
    read_meta(pages, 0, &metas[0]);
    size_t size = pages->page_size = metas[0].free_tree.padding;
    if (!expect(pages, size >= ALIGNMENT && size <= LARGEST_PAGE && (size & (size - 1)) == 0,
                "its page size is wrong"))
        return;
    read_meta(pages, 1, &metas[1]);
    size_t place = metas[1].txn_id > metas[0].txn_id;
    const struct meta_page *meta = &metas[place];
    if (!expect(pages, metas_agree(&metas[!place], meta, place), "its first two pages disagree"))
        return;
    struct stat file;
    if (meta->version != LMDB_DATA_VERSION) {
        hf_lmdb_ok(MDB_VERSION_MISMATCH, "open", fault);
    } else if (fstat(fd, &file) != 0) {
        hf_fault_set_errno(fault, "measure " HF_DATA_FILE);
    } else {
        pages->txn_id = meta->txn_id;
        pages->page_count = meta->last_page + 1;
        pages->file_page_count = (uint64_t)file.st_size / size;
        pages->free_tree = meta->free_tree;
        pages->main_tree = meta->main_tree;
    }
}

void hf_pages_close(struct hf_pages *pages)
{
    free(pages->seen);
    pages->seen = NULL;
}

/* Returns the node's size, or 0 if it does not lie within the page. */
static size_t node_at(struct hf_slice page, const struct page_head *head, size_t place,
                      struct node *node)
{
    uint16_t offset;
    memcpy(&offset, page.data + sizeof(*head) + place * sizeof(offset), sizeof(offset));
    *node = (struct node){0};
    if (offset < head->nodes_start || offset > page.size - sizeof(node->head))
        return 0;
    memcpy(&node->head, page.data + offset, sizeof(node->head));
    size_t value_size = head->flags == PAGE_BRANCH           ? 0
                        : node->head.flags == NODE_OVERFLOWS ? sizeof(uint64_t)
                                                             : node->head.value_size;
    size_t size = sizeof(node->head) + node->head.key_size + value_size;
    if (size > page.size - offset)
        return 0;
    node->key = hf_slice_of(page.data + offset + sizeof(node->head), node->head.key_size);
    node->value = hf_slice_of(node->key.data + node->key.size, value_size);
    return size + size % 2;
}

static int compare(const struct walk *walk, struct hf_slice a, struct hf_slice b)
{
    if (a.size == 0 || b.size == 0)
        return (a.size > 0) - (b.size > 0);
    if ((walk->tree->flags & MDB_INTEGERKEY) == 0 || a.size != sizeof(uint64_t) || a.size != b.size)
        return hf_slice_compare(a, b);
    return (hf_load_u64(a.data) > hf_load_u64(b.data)) -
           (hf_load_u64(a.data) < hf_load_u64(b.data));
}

/* Returns how many nodes there are. LMDB leaves no gap between them, so none can be missing. */
static size_t check_nodes(const struct walk *walk, struct hf_slice page,
                          const struct page_head *head, struct bounds bounds)
{
    if (!expect(walk->pages,
                head->offsets_end > sizeof(*head) && head->offsets_end % sizeof(uint16_t) == 0 &&
                    head->offsets_end <= head->nodes_start && head->nodes_start <= page.size,
                "a page's head is wrong"))
        return 0;
    size_t count = (head->offsets_end - sizeof(*head)) / sizeof(uint16_t);
    size_t total_size = 0;
    bool is_sound = true;
    for (size_t place = 0; place < count && is_sound; place++) {
        struct node node;
        size_t size = node_at(page, head, place, &node);
        total_size += size;
        is_sound = size > 0;
        if (place == 0 && head->flags == PAGE_BRANCH)
            continue; /* Its key means nothing. */
        is_sound = is_sound && node.key.size > 0 &&
                   compare(walk, node.key, bounds.low) >= (place > 0) &&
                   (bounds.high.size == 0 || compare(walk, node.key, bounds.high) < 0);
        bounds.low = node.key;
    }
    is_sound = is_sound && total_size == page.size - head->nodes_start;
    return expect(walk->pages, is_sound, "a page's keys are out of place") ? count : 0;
}

static bool visit_overflow(struct walk *walk, const struct node *node)
{
    struct hf_pages *pages = walk->pages;
    struct extent extent = {0};
    struct page_head head;
    uint64_t first = hf_load_u64(node->value.data);
    uint64_t count = (sizeof(head) + node->head.value_size - 1) / pages->page_size + 1;
    bool goes_on = read_pages(pages, first, count, PAGE_OVERFLOW, &extent, &head) &&
                   expect(pages, head.overflow_count >= count, "a page's head is wrong") &&
                   claim(pages, first, head.overflow_count) &&
                   walk->visit(walk->context, node->key,
                               hf_slice_of(extent.bytes + sizeof(head), node->head.value_size));
    free(extent.memory);
    return goes_on;
}

static bool visit_leaf_node(struct walk *walk, const struct node *node)
{
    if (compare(walk, node->key, walk->from) < 0)
        return true;
    walk->entry_count++;
    if (node->head.flags == NODE_OVERFLOWS)
        return visit_overflow(walk, node);
    unsigned flags = walk->tree == &walk->pages->main_tree ? NODE_IS_TREE : 0;
    return expect(walk->pages, node->head.flags == flags, "a key has unknown flags") &&
           walk->visit(walk->context, node->key, node->value);
}

// NOLINTNEXTLINE(misc-no-recursion): DEPTH_LIMIT bounds it
static bool walk_page(struct walk *walk, uint64_t number, unsigned depth, struct bounds bounds)
{
    struct hf_pages *pages = walk->pages;
    struct extent extent = {0};
    struct page_head head;
    bool goes_on =
        read_pages(pages, number, 1, depth == 1 ? PAGE_LEAF : PAGE_BRANCH, &extent, &head) &&
        claim(pages, number, 1);
    struct hf_slice page = hf_slice_of(extent.bytes, pages->page_size);
    size_t count = goes_on ? check_nodes(walk, page, &head, bounds) : 0;
    for (size_t place = 0; place < count && goes_on; place++) {
        struct node node;
        struct node next = {.key = bounds.high};
        (void)node_at(page, &head, place, &node);
        if (place + 1 < count)
            (void)node_at(page, &head, place + 1, &next);
        if (depth == 1)
            goes_on = visit_leaf_node(walk, &node);
        else if (next.key.size == 0 || compare(walk, walk->from, next.key) < 0)
            goes_on =
                walk_page(walk, (uint64_t)node.head.flags << 32 | node.head.value_size, depth - 1,
                          (struct bounds){place == 0 ? bounds.low : node.key, next.key});
    }
    free(extent.memory);
    return goes_on && !hf_faulted(pages->fault);
}

bool hf_pages_walk(struct hf_pages *pages, const struct hf_tree *tree, struct hf_slice from,
                   hf_pages_visitor *visit, void *context)
{
    struct walk walk = {pages, tree, from, visit, context, 0};
    if (!expect(pages, (tree->depth == 0) == (tree->root == NO_ROOT) && tree->depth <= DEPTH_LIMIT,
                "a tree has the wrong depth") ||
        (tree->depth > 0 && !walk_page(&walk, tree->root, tree->depth, (struct bounds){0})))
        return false;
    return expect(pages, from.size > 0 || walk.entry_count == tree->entry_count,
                  "a tree has the wrong number of keys");
}

struct search {
    struct hf_pages *pages;
    const char *const *names;
    struct hf_tree *trees;
    size_t left_count;
};

static bool take_tree(void *context, struct hf_slice name, struct hf_slice value)
{
    struct search *search = context;
    if (search->left_count == 0 || value.size != sizeof(struct hf_tree) ||
        !hf_slice_equal(name, hf_slice_of_text(*search->names)))
        return true; /* A newer format may have more. */
    memcpy(search->trees, value.data, value.size);
    search->names++;
    search->left_count--;
    return expect(search->pages, search->trees++->flags == 0, "a tree has unknown flags");
}

void hf_pages_find_trees(struct hf_pages *pages, const char *const *sorted_names,
                         struct hf_tree *trees, size_t count)
{
    struct search search = {pages, sorted_names, trees, count};
    hf_pages_walk(pages, &pages->main_tree, (struct hf_slice){0}, take_tree, &search);
    expect(pages, search.left_count == 0, "a part of it is missing");
}

struct free_list {
    struct hf_pages *pages;
    uint64_t unwritten_count;
};

/* A count, and then that many numbers of pages, from the highest down. */
static bool take_free(void *context, struct hf_slice txn_id, struct hf_slice value)
{
    struct free_list *list = context;
    struct hf_pages *pages = list->pages;
    struct hf_reader reader = {.rest = value};
    bool is_sound = txn_id.size == sizeof(uint64_t) && hf_load_u64(txn_id.data) <= pages->txn_id;
    uint64_t previous = UINT64_MAX;
    for (uint64_t left = hf_take_u64(&reader); left > 0 && is_sound; left--) {
        uint64_t page = hf_take_u64(&reader);
        is_sound = page < previous && claim(pages, page, 1);
        list->unwritten_count += page >= pages->file_page_count;
        previous = page;
    }
    return expect(pages, is_sound && !reader.overrun, "its list of free pages is wrong");
}

void hf_pages_check_free(struct hf_pages *pages)
{
    struct free_list list = {pages, 0};
    hf_pages_walk(pages, &pages->free_tree, (struct hf_slice){0}, take_free, &list);
    expect(pages, pages->file_page_count + list.unwritten_count >= pages->page_count,
           "it is truncated");
}

void hf_pages_begin_census(struct hf_pages *pages)
{
    pages->seen = hf_alloc(pages->page_count / 8 + 1);
}

void hf_pages_end_census(struct hf_pages *pages)
{
    uint64_t count = META_PAGE_COUNT;
    for (uint64_t i = 0; i <= pages->page_count / 8; i++)
        count += (unsigned)__builtin_popcount(pages->seen[i]);
    expect(pages, count == pages->page_count, "a page is neither used nor free");
}
