#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

enum {
    SMALLEST_CAPACITY = 256
};

void hf_buffer_free(struct hf_buffer *buffer)
{
    free(buffer->memory);
    *buffer = (struct hf_buffer){0};
}

void hf_buffer_shrink(struct hf_buffer *buffer, size_t capacity)
{
    if (hf_buffer_size(buffer) == 0 && buffer->capacity > capacity)
        hf_buffer_free(buffer);
}

void hf_buffer_grow(struct hf_buffer *buffer, size_t room)
{
    /* Slide only when that frees as much as it moves, so that each byte is moved O(1) times. */
    size_t size = hf_buffer_size(buffer);
    if (buffer->memory != NULL && buffer->start > 0 && buffer->start >= size) {
        memmove(buffer->memory, buffer->memory + buffer->start, size);
        buffer->start = 0;
        buffer->end = size;
    }
    if (buffer->memory != NULL && buffer->capacity - buffer->end >= room)
        return;
    buffer->capacity = hf_max(hf_max(buffer->capacity * 2, buffer->end + room), SMALLEST_CAPACITY);
    buffer->memory = hf_resize(buffer->memory, buffer->capacity);
}

void hf_buffer_vprintf(struct hf_buffer *buffer, const char *format, va_list arguments)
{
    /* Most text fits in the room that there is, and is then formatted only once. */
    size_t room = buffer->capacity - buffer->end;
    va_list first;
    va_copy(first, arguments);
    int size = vsnprintf(room > 0 ? buffer->memory + buffer->end : NULL, room, format, first);
    va_end(first);
    HF_ASSERT(size >= 0);
    if ((size_t)size >= room)
        vsnprintf(hf_buffer_reserve(buffer, (size_t)size + 1), (size_t)size + 1, format, arguments);
    hf_buffer_commit(buffer, (size_t)size);
}

void hf_buffer_printf(struct hf_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    hf_buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}
