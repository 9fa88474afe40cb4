/* lua-cjson, with its buffers on the script's heap and its settings put back between scripts. */
#include "server/scripts/internal.h"

/* What the library calls in place of libc's three: see CMakeLists.txt. */
void *hf_json_malloc(size_t size);
void *hf_json_realloc(void *memory, size_t size);
void hf_json_free(void *memory);

/* Each takes its new values, and returns those in force. */
static const char *const settings[] = {
    "decode_invalid_numbers", "decode_max_depth", "encode_invalid_numbers",
    "encode_keep_buffer",     "encode_max_depth", "encode_number_precision",
    "encode_sparse_array",
};

static struct hf_heap *running_heap(void)
{
    return &HF_CONTAINER_OF(hf_guard_on_duty(), struct hf_sandbox, guard)->heap;
}

void *hf_json_realloc(void *memory, size_t size)
{
    return hf_heap_resize_block(running_heap(), memory, hf_max(size, 1));
}

void *hf_json_malloc(size_t size)
{
    return hf_json_realloc(NULL, size);
}

void hf_json_free(void *memory)
{
    (void)hf_heap_resize_block(running_heap(), memory, 0);
}

/* Pushes {function, default...} for the setting, from the library at `library`. */
static void push_defaults(lua_State *lua, int library, const char *setting)
{
    lua_newtable(lua);
    int defaults = lua_gettop(lua);
    lua_getfield(lua, library, setting);
    lua_pushvalue(lua, -1);
    lua_call(lua, 0, LUA_MULTRET);
    while (lua_gettop(lua) > defaults)
        lua_rawseti(lua, defaults, lua_gettop(lua) - defaults);
}

void hf_json_amend(lua_State *lua)
{
    int library = lua_gettop(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < HF_COUNT_OF(settings); i++) {
        push_defaults(lua, library, settings[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    lua_rawseti(lua, LUA_REGISTRYINDEX, HF_SLOT_JSON_DEFAULTS);
    for (size_t i = 0; i < HF_COUNT_OF(settings); i++)
        hf_lua_wrap(lua, settings[i], hf_lua_change_settings);
}

void hf_json_restore_settings(lua_State *lua)
{
    hf_lua_push_slot(lua, HF_SLOT_JSON_DEFAULTS);
    for (size_t i = 0; i < HF_COUNT_OF(settings); i++) {
        lua_rawgeti(lua, -1, (int)i + 1);
        int defaults = lua_gettop(lua);
        int count = (int)lua_objlen(lua, defaults);
        for (int at = 1; at <= count; at++)
            lua_rawgeti(lua, defaults, at);
        lua_call(lua, count - 1, 0);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}
