/* `holdfast lost`, which reads a file and asks no member. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "client/cli/commands/commands.h"
#include "client/cli/encoding.h"
#include "proto/lost.h"

static json_t *json_of_time(uint64_t time_ms)
{
    return time_ms == 0 ? json_null() : json_integer((json_int_t)time_ms);
}

static void print_write_json(const struct hf_lost_write *write)
{
    struct hf_version position = {write->position.epoch, write->position.index};
    json_t *object = json_pack("{s:o, s:o, s:b}", "time_ms", json_of_time(write->time_ms),
                               "position", json_of_version(position), "certain", write->is_certain);
    set_bytes(object, "database", write->database);
    set_bytes(object, "operation", write->operation);
    set_bytes(object, "key", write->key);
    set_bytes(object, "value", write->value);
    if (write->user.size > 0)
        set_bytes(object, "user", write->user);
    json_object_set_new(object, "deadline_ms", json_of_time(write->deadline_ms));
    print_json(object, "\n");
}

static void print_part(const char *label, struct hf_slice text)
{
    printf(" %s", label);
    print_word(text);
}

static void print_write_text(const struct hf_lost_write *write)
{
    print_time(write->time_ms);
    printf(" %" PRIu64 ".%" PRIu64 " %s", write->position.epoch, write->position.index,
           write->is_certain ? "lost" : "maybe");
    print_part("", write->database);
    print_part("", write->operation);
    print_part("", write->key);
    if (write->user.size > 0)
        print_part("user=", write->user);
    if (write->value.size > 0 || hf_slice_equal(write->operation, HF_LITERAL("set")))
        print_part("value=", write->value);
    if (write->deadline_ms != 0) {
        fputs(" until=", stdout);
        print_time(write->deadline_ms);
    }
    putchar('\n');
}

/* HF_NOT_FOUND only for a data directory that has no such file. */
static enum hf_status load(const char *path, struct hf_buffer *file, struct hf_error *err)
{
    int dir_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir_fd < 0) {
        enum hf_status status = hf_file_load(AT_FDCWD, path, HF_LOST_FILE_LIMIT, file, err);
        return status == HF_OK ? HF_OK : HF_IO;
    }
    enum hf_status status = hf_file_load(dir_fd, HF_LOST_FILE, HF_LOST_FILE_LIMIT, file, err);
    if (status == HF_NOT_FOUND && faccessat(dir_fd, "identity", F_OK, 0) != 0)
        status = hf_fail(err, HF_IO, "'%s' is not a data directory: give a member's --data", path);
    close(dir_fd);
    return status;
}

static enum hf_status list(struct hf_slice file, bool json, struct hf_error *err)
{
    uint64_t count = 0;
    enum hf_status status = hf_lost_take_header(&file, &count, err);
    if (status == HF_INCOMPATIBLE)
        return status;
    uint64_t listed = 0;
    for (struct hf_lost_write write; hf_lost_take(&file, &write); listed++)
        (json ? print_write_json : print_write_text)(&write);
    if (status == HF_OK && listed != count)
        return hf_fail(err, HF_CORRUPT,
                       "it is damaged: only %" PRIu64 " of its %" PRIu64 " records could be listed",
                       listed, count);
    return status;
}

static enum hf_status run_lost(struct job *job, struct hf_error *err)
{
    const char *path = job->operands[0];
    struct hf_buffer file = {0};
    enum hf_status status = load(path, &file, err);
    if (status == HF_OK) {
        status = list(hf_buffer_view(&file), job->json, err);
        if (status != HF_OK)
            hf_error_wrap(err, "%s", path);
    }
    hf_buffer_free(&file);
    return status == HF_NOT_FOUND ? HF_OK : status;
}

const struct command lost_command = {
    .name = "lost",
    .operands = "DIR|FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "List the writes that a failover lost",
    .details = "Reads the file `lost-writes` of a member's data directory, or a copy of it,\n"
               "and asks no member. A line for each change, oldest first: time, position,\n"
               "`lost` or `maybe`, database, operation, key, and then the rest.",
    .run = run_lost,
};
