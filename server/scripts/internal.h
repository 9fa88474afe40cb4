/* What the sandbox's files share. Private to this folder. Every function that takes a lua_State
 * runs under the guard and under lua_cpcall(), so it may leave by a jump at any point. */
#pragma once

#include <lauxlib.h>
#include <lua.h>

#include "server/scripts/heap.h"
#include "server/scripts/number.h"

struct hf_sandbox {
    struct hf_guard guard;
    struct hf_heap heap;
    size_t memory_limit;
    uint64_t seeds;
    lua_State *lua; /* NULL until a script needs it. */

    /* Of the script that is running. */
    const struct hf_script *script;
    enum hf_script_end end;
    bool read_only;
    bool resp3;
    bool is_raising;       /* An error that it made itself is on its way to being caught. */
    bool changed_settings; /* Those of cjson or the garbage collector. */
    unsigned short random[3];
    struct hf_buffer reply; /* To its latest request. */
};

/* The tables in Lua's registry. Nothing here uses luaL_ref(), which owns the integer keys. */
enum hf_lua_slot {
    HF_SLOT_GLOBALS = 1, /* The real ones. */
    HF_SLOT_CONTENTS,    /* The table behind each read-only view. */
    HF_SLOT_JSON_DEFAULTS,
    HF_SLOT_COMPILED, /* By SHA. */
};

static inline struct hf_sandbox *hf_sandbox_of(lua_State *lua)
{
    void *heap;
    (void)lua_getallocf(lua, &heap);
    return HF_CONTAINER_OF(heap, struct hf_sandbox, heap);
}

_Noreturn static inline void hf_lua_stop(lua_State *lua, enum hf_script_end end)
{
    hf_guard_stop(&hf_sandbox_of(lua)->guard, end);
}

static inline void hf_lua_push_slot(lua_State *lua, enum hf_lua_slot slot)
{
    lua_rawgeti(lua, LUA_REGISTRYINDEX, (int)slot);
}

static inline void hf_lua_push_slice(lua_State *lua, struct hf_slice bytes)
{
    lua_pushlstring(lua, bytes.size == 0 ? "" : bytes.data, bytes.size);
}

/* Empty unless the value is a string or a number. A number is turned into a string in place. */
static inline struct hf_slice hf_lua_slice(lua_State *lua, int index)
{
    struct hf_slice bytes = {0};
    bytes.data = lua_tolstring(lua, index, &bytes.size);
    return bytes;
}

/* Pushes a field of the table on top, without asking its metatable, and returns its type. */
static inline int hf_lua_push_field(lua_State *lua, const char *name)
{
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    return lua_type(lua, -1);
}

/* environment.c */

void hf_environment_open(lua_State *lua);
void hf_environment_begin_script(lua_State *lua);

/* libraries.c */

/* Replaces a C function of the table on top. The wrapper may call hf_lua_call_wrapped(), which runs
 * it on the same stack, so that its errors read as they always do. */
void hf_lua_wrap(lua_State *lua, const char *name, lua_CFunction wrapper);
int hf_lua_call_wrapped(lua_State *lua);

/* A wrapper for a function whose effect would outlast the script. */
int hf_lua_change_settings(lua_State *lua);

/* Each makes safe the stock library that is on top. */
void hf_amend_base(lua_State *lua);
void hf_amend_bit(lua_State *lua);
void hf_amend_coroutine(lua_State *lua);
void hf_amend_math(lua_State *lua);
void hf_amend_string(lua_State *lua);
void hf_amend_table(lua_State *lua);

/* read_only.c */

/* Replaces the table on top with a read-only view of it. */
void hf_make_read_only(lua_State *lua);

/* Wrappers for functions that bypass metatables, and take a table first. */
int hf_lua_read_raw(lua_State *lua);
int hf_lua_write_raw(lua_State *lua);
int hf_lua_pairs(lua_State *lua);

/* errors.c */

/* Wrappers. */
int hf_lua_assert(lua_State *lua);
int hf_lua_error(lua_State *lua);
int hf_lua_pcall(lua_State *lua);
int hf_lua_xpcall(lua_State *lua);
int hf_lua_resume(lua_State *lua);

/* The handler of an error that ends a script. It returns the text for the client. */
int hf_lua_describe_error(lua_State *lua);

/* json.c */

void hf_json_amend(lua_State *lua);
void hf_json_restore_settings(lua_State *lua);

/* redis.c */

int hf_redis_open(lua_State *lua);

/* values.c */

/* Pushes {name = text}, as a status or an error is written. */
void hf_lua_push_tagged(lua_State *lua, const char *name, struct hf_slice text);

/* Pushes what hf_script_put() wrote, and returns its kind. */
enum hf_script_kind hf_lua_push_reply(lua_State *lua, struct hf_slice reply);

/* Each pops the script's reply and gives it to the host: any value, or the text of an error. */
void hf_lua_put_result(lua_State *lua);
void hf_lua_put_error(lua_State *lua);
