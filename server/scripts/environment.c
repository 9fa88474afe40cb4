/* Everything that a script can name. It is copied from the libraries by an allow-list, so whatever
 * else they hold, or may come to hold, is out of reach. */
#include <lualib.h>

/* After Lua's own headers, which they need. */
#include <lua-bitop.h>
#include <lua-cjson.h>

#include "base/random.h"
#include "server/scripts/internal.h"

struct library {
    const char *name;
    lua_CFunction open; /* Returns the library's table last. */
    void (*amend)(lua_State *lua);
    const char *allowed; /* Each name is followed by a space. NULL where the table is our own. */
};

static const struct library base = {
    "_G", luaopen_base, hf_amend_base,
    "_VERSION assert collectgarbage error gcinfo getmetatable ipairs next pairs pcall rawequal "
    "rawget rawset select setmetatable tonumber tostring type unpack xpcall "};

static const struct library libraries[] = {
    {"bit", luaopen_bit, hf_amend_bit,
     "arshift band bnot bor bswap bxor lshift rol ror rshift tobit tohex "},
    {"cjson", luaopen_cjson, hf_json_amend,
     "_NAME _VERSION decode decode_invalid_numbers decode_max_depth encode encode_invalid_numbers "
     "encode_keep_buffer encode_max_depth encode_number_precision encode_sparse_array new null "},
    {"coroutine", luaopen_base, hf_amend_coroutine, "create resume running status wrap yield "},
    {"math", luaopen_math, hf_amend_math,
     "abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log log10 max min "
     "mod modf pi pow rad random randomseed sin sinh sqrt tan tanh "},
    {"redis", hf_redis_open, NULL, NULL},
    {"string", luaopen_string, hf_amend_string,
     "byte char find format gfind gmatch gsub len lower match rep reverse sub upper "},
    {"table", luaopen_table, hf_amend_table,
     "concat foreach foreachi getn insert maxn remove setn sort "},
};

/* Replaces the table on top with a new one that has only these of its fields. */
static void keep_only(lua_State *lua, const char *names)
{
    lua_newtable(lua);
    for (const char *end; (end = strchr(names, ' ')) != NULL; names = end + 1) {
        lua_pushlstring(lua, names, end - names);
        lua_pushvalue(lua, -1);
        lua_rawget(lua, -4);
        lua_rawset(lua, -3);
    }
    lua_remove(lua, -2);
}

static void push_library(lua_State *lua, const struct library *library)
{
    int top = lua_gettop(lua);
    lua_pushcfunction(lua, library->open);
    lua_call(lua, 0, LUA_MULTRET);
    if (library != &base) /* luaopen_base() returns the globals, and then `coroutine`. */
        lua_insert(lua, top + 1);
    lua_settop(lua, top + 1);
    if (library->allowed != NULL)
        keep_only(lua, library->allowed);
    if (library->amend != NULL)
        library->amend(lua);
}

static int refuse_unknown_global(lua_State *lua)
{
    if (!lua_isstring(lua, 2))
        return luaL_error(lua,
                          "Second argument to luaProtectedTableError must be a string or number");
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      lua_tostring(lua, 2));
}

void hf_environment_open(lua_State *lua)
{
    lua_newtable(lua);
    lua_rawseti(lua, LUA_REGISTRYINDEX, HF_SLOT_CONTENTS);

    push_library(lua, &base);
    int globals = lua_gettop(lua);
    for (size_t i = 0; i < HF_COUNT_OF(libraries); i++) {
        push_library(lua, &libraries[i]);
        hf_make_read_only(lua);
        lua_setfield(lua, globals, libraries[i].name);
    }
    lua_newtable(lua);
    lua_pushcfunction(lua, refuse_unknown_global);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, globals);

    lua_pushvalue(lua, globals);
    hf_make_read_only(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, globals, base.name);
    lua_replace(lua, LUA_GLOBALSINDEX);
    lua_rawseti(lua, LUA_REGISTRYINDEX, HF_SLOT_GLOBALS);
}

static void restore_settings(lua_State *lua)
{
    lua_gc(lua, LUA_GCSETPAUSE, LUAI_GCPAUSE);
    lua_gc(lua, LUA_GCSETSTEPMUL, LUAI_GCMUL);
    lua_gc(lua, LUA_GCRESTART, 0);
    hf_json_restore_settings(lua);
}

static void set_list(lua_State *lua, const char *name, const struct hf_slice *words, size_t count)
{
    lua_createtable(lua, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        hf_lua_push_slice(lua, words[i]);
        lua_rawseti(lua, -2, (int)i + 1);
    }
    lua_setfield(lua, -2, name);
}

void hf_environment_begin_script(lua_State *lua)
{
    struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    if (sandbox->changed_settings)
        restore_settings(lua);
    sandbox->changed_settings = false;
    sandbox->is_raising = false;
    sandbox->resp3 = false;
    uint64_t seed = hf_prng_next(&sandbox->seeds);
    memcpy(sandbox->random, &seed, sizeof(sandbox->random));

    const struct hf_script *script = sandbox->script;
    hf_lua_push_slot(lua, HF_SLOT_GLOBALS);
    set_list(lua, "KEYS", script->arguments, script->key_count);
    set_list(lua, "ARGV", script->arguments + script->key_count,
             script->argument_count - script->key_count);
    lua_pop(lua, 1);
}
