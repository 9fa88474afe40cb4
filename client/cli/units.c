#include "client/cli/units.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/check.h"
#include "base/clock.h"

struct unit {
    uint64_t size;
    const char *name;
};

static const struct unit units[] = {
    {86400000, "d"}, {3600000, "h"}, {60000, "m"}, {1000, "s"}, {1, "ms"}};

struct quantity format_duration(uint64_t duration_ms)
{
    struct quantity result = {"0s"};
    size_t used = 0;
    for (size_t i = 0; i < HF_COUNT_OF(units); i++) {
        if (duration_ms >= units[i].size)
            used += (size_t)snprintf(result.text + used, sizeof(result.text) - used,
                                     "%" PRIu64 "%s", duration_ms / units[i].size, units[i].name);
        duration_ms %= units[i].size;
    }
    return result;
}

struct quantity format_seconds(uint64_t duration_ms)
{
    return format_duration((duration_ms / 1000 + (duration_ms % 1000 != 0)) * 1000);
}

struct quantity format_age(uint64_t time_ms)
{
    uint64_t age_ms = hf_max(hf_wall_ms(), time_ms) - time_ms;
    const struct unit *unit = units;
    while (unit->size > 1000 && age_ms < 2 * unit->size)
        unit++;
    struct quantity result;
    snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s ago", age_ms / unit->size,
             unit->name);
    return result;
}

struct quantity format_size(uint64_t bytes)
{
    static const struct {
        struct unit decimal, binary;
    } scales[] = {
        {{UINT64_C(1000000000000), "TB"}, {UINT64_C(1) << 40, "TiB"}},
        {{1000000000, "GB"}, {1 << 30, "GiB"}},
        {{1000000, "MB"}, {1 << 20, "MiB"}},
        {{1000, "KB"}, {1 << 10, "KiB"}},
        {{1, "B"}, {1, "B"}},
    };
    size_t at = 0;
    while (at + 1 < HF_COUNT_OF(scales) && bytes < scales[at].decimal.size)
        at++;
    bool is_binary = bytes % scales[at].decimal.size != 0 && bytes % scales[at].binary.size == 0;
    struct unit unit = is_binary ? scales[at].binary : scales[at].decimal;

    struct quantity result;
    snprintf(result.text, sizeof(result.text), "%.*f%s", bytes % unit.size != 0,
             (double)bytes / (double)unit.size, unit.name);
    return result;
}
