#include "base/slabs.h"

#include <sys/mman.h>

#include "base/memory.h"

struct hf_spare_slab {
    struct hf_spare_slab *next;
};

void hf_slabs_init(struct hf_slabs *slabs)
{
    *slabs = (struct hf_slabs){0};
    pthread_mutex_init(&slabs->mutex, NULL);
}

void hf_slabs_free(struct hf_slabs *slabs)
{
    slabs->is_in_demand = false;
    (void)hf_slabs_trim(slabs);
    pthread_mutex_destroy(&slabs->mutex);
}

void *hf_slabs_take(struct hf_slabs *slabs)
{
    pthread_mutex_lock(&slabs->mutex);
    struct hf_spare_slab *spare = slabs->spares;
    if (spare != NULL)
        slabs->spares = spare->next;
    slabs->is_in_demand = true;
    pthread_mutex_unlock(&slabs->mutex);
    return spare != NULL ? spare : hf_map(HF_SLAB_SIZE);
}

void hf_slabs_put_back(struct hf_slabs *slabs, void *slab)
{
    struct hf_spare_slab *spare = slab;
    pthread_mutex_lock(&slabs->mutex);
    spare->next = slabs->spares;
    slabs->spares = spare;
    pthread_mutex_unlock(&slabs->mutex);
}

size_t hf_slabs_trim(struct hf_slabs *slabs)
{
    struct hf_spare_slab *unwanted = NULL;
    pthread_mutex_lock(&slabs->mutex);
    if (!slabs->is_in_demand) {
        unwanted = slabs->spares;
        slabs->spares = NULL;
    }
    slabs->is_in_demand = false;
    pthread_mutex_unlock(&slabs->mutex);

    size_t count = 0;
    for (struct hf_spare_slab *next; unwanted != NULL; unwanted = next, count++) {
        next = unwanted->next;
        munmap(unwanted, HF_SLAB_SIZE);
    }
    return count;
}
