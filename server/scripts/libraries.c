/* What Lua's own libraries need before a script may have them. Their time and memory are not among
 * it: the guard and the heap see to those. */
#include <math.h>
#include <stdlib.h>

#include "server/scripts/internal.h"

enum {
    /* The matcher takes a frame of the C stack for each, and never checks. */
    QUANTIFIER_LIMIT = 5000,
    HEX_DIGIT_LIMIT = 8,
    RANDOM_SEED_TAIL = 0x330e /* As in srand48(). */
};

/* The first upvalue is the wrapped function's own, if it has one. */
void hf_lua_wrap(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getfield(lua, -1, name);
    HF_ASSERT(lua_iscfunction(lua, -1) && lua_getupvalue(lua, -1, 2) == NULL);
    if (lua_getupvalue(lua, -1, 1) == NULL)
        lua_pushnil(lua);
    lua_insert(lua, -2);
    lua_pushcclosure(lua, wrapper, 2);
    lua_setfield(lua, -2, name);
}

int hf_lua_call_wrapped(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}

int hf_lua_change_settings(lua_State *lua)
{
    hf_sandbox_of(lua)->changed_settings = true;
    return hf_lua_call_wrapped(lua);
}

/* Lua's own count of the results overflows (CVE-2025-46817). */
static int unpack(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1);
    int64_t last = lua_isnoneornil(lua, 3) ? (int)lua_objlen(lua, 1) : luaL_checkint(lua, 3);
    if (first > last)
        return 0;
    if (last - first >= LUAI_MAXCSTACK || !lua_checkstack(lua, (int)(last - first + 1)))
        return luaL_error(lua, "too many results to unpack");
    for (int64_t i = first; i <= last; i++)
        lua_rawgeti(lua, 1, (int)i);
    return (int)(last - first + 1);
}

void hf_amend_base(lua_State *lua)
{
    hf_lua_wrap(lua, "assert", hf_lua_assert);
    hf_lua_wrap(lua, "collectgarbage", hf_lua_change_settings);
    hf_lua_wrap(lua, "error", hf_lua_error);
    hf_lua_wrap(lua, "next", hf_lua_read_raw);
    hf_lua_wrap(lua, "pairs", hf_lua_pairs);
    hf_lua_wrap(lua, "pcall", hf_lua_pcall);
    hf_lua_wrap(lua, "rawget", hf_lua_read_raw);
    hf_lua_wrap(lua, "rawset", hf_lua_write_raw);
    hf_lua_wrap(lua, "setmetatable", hf_lua_write_raw);
    hf_lua_wrap(lua, "unpack", unpack);
    hf_lua_wrap(lua, "xpcall", hf_lua_xpcall);
}

/* A negative count asks for capitals, and negating the lowest overflows (CVE-2024-31449). */
static int to_hex(lua_State *lua)
{
    if (lua_isnumber(lua, 2)) {
        lua_pushnumber(lua, fmax(-HEX_DIGIT_LIMIT, fmin(lua_tonumber(lua, 2), HEX_DIGIT_LIMIT)));
        lua_replace(lua, 2);
    }
    return hf_lua_call_wrapped(lua);
}

void hf_amend_bit(lua_State *lua)
{
    hf_lua_wrap(lua, "tohex", to_hex);
}

void hf_amend_coroutine(lua_State *lua)
{
    hf_lua_wrap(lua, "resume", hf_lua_resume);
}

void hf_amend_table(lua_State *lua)
{
    hf_lua_wrap(lua, "insert", hf_lua_write_raw);
}

/* Lua's would share rand() with every other script. A seed gives the numbers that Redis gives. */
static int draw(lua_State *lua)
{
    double share = (double)(nrand48(hf_sandbox_of(lua)->random) % INT32_MAX) / INT32_MAX;
    int count = lua_gettop(lua);
    if (count > 2)
        return luaL_error(lua, "wrong number of arguments");
    if (count == 0) {
        lua_pushnumber(lua, share);
        return 1;
    }
    double low = count == 2 ? luaL_checkint(lua, 1) : 1;
    double high = luaL_checkint(lua, count);
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    lua_pushnumber(lua, low + floor(share * (high - low + 1)));
    return 1;
}

static int seed(lua_State *lua)
{
    uint32_t number = (uint32_t)luaL_checkinteger(lua, 1);
    unsigned short *random = hf_sandbox_of(lua)->random;
    random[0] = RANDOM_SEED_TAIL;
    random[1] = (unsigned short)number;
    random[2] = (unsigned short)(number >> 16);
    return 0;
}

void hf_amend_math(lua_State *lua)
{
    hf_lua_wrap(lua, "random", draw);
    hf_lua_wrap(lua, "randomseed", seed);
}

static int match(lua_State *lua)
{
    struct hf_slice pattern = hf_lua_slice(lua, 2);
    size_t count = 0;
    for (size_t i = 0; pattern.size > QUANTIFIER_LIMIT && i < pattern.size; i++)
        count += strchr("?*+-", pattern.data[i]) != NULL;
    if (count > QUANTIFIER_LIMIT)
        hf_lua_stop(lua, HF_SCRIPT_TOO_DEEP);
    return hf_lua_call_wrapped(lua);
}

static int find(lua_State *lua)
{
    bool is_plain = lua_toboolean(lua, 4);
    return is_plain ? hf_lua_call_wrapped(lua) : match(lua);
}

/* The library is also every string's methods, through a metatable that they all share. */
static void replace_string_metatable(lua_State *lua)
{
    int library = lua_gettop(lua);
    lua_pushliteral(lua, "");
    lua_newtable(lua);
    lua_pushvalue(lua, library);
    lua_setfield(lua, -2, "__index");

    lua_newtable(lua); /* What getmetatable("") shows. */
    lua_pushvalue(lua, library);
    hf_make_read_only(lua);
    lua_setfield(lua, -2, "__index");
    hf_make_read_only(lua);
    lua_setfield(lua, -2, "__metatable");

    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);
}

void hf_amend_string(lua_State *lua)
{
    hf_lua_wrap(lua, "find", find);
    hf_lua_wrap(lua, "gfind", match);
    hf_lua_wrap(lua, "gmatch", match);
    hf_lua_wrap(lua, "gsub", match);
    hf_lua_wrap(lua, "match", match);
    replace_string_metatable(lua);
}
