/* Stock Lua has no read-only tables. A view stands in for one: an empty table whose metatable reads
 * from the real one and refuses writes. The functions that ignore metatables are wrapped. */
#include "server/scripts/internal.h"

#define REFUSAL "Attempt to modify a readonly table"

static int refuse_write(lua_State *lua)
{
    return luaL_error(lua, REFUSAL);
}

/* getmetatable() of the view gives the value on top. That is popped, and the table below it
 * replaced. */
static void make_view(lua_State *lua)
{
    int contents = lua_gettop(lua) - 1;
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushvalue(lua, contents);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_write);
    lua_setfield(lua, -2, "__newindex");
    lua_pushvalue(lua, contents + 1);
    lua_setfield(lua, -2, "__metatable");
    lua_setmetatable(lua, -2);

    hf_lua_push_slot(lua, HF_SLOT_CONTENTS);
    lua_pushvalue(lua, -2);
    lua_pushvalue(lua, contents);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
    lua_replace(lua, contents);
    lua_settop(lua, contents);
}

void hf_make_read_only(lua_State *lua)
{
    /* Its metatable appears to be empty, and read-only too. */
    lua_newtable(lua);
    lua_pushboolean(lua, false);
    make_view(lua);
    make_view(lua);
}

/* If the first argument is a view, pushes the table behind it. */
static bool push_contents(lua_State *lua)
{
    if (!lua_istable(lua, 1) || !lua_getmetatable(lua, 1))
        return false;
    lua_pop(lua, 1);
    hf_lua_push_slot(lua, HF_SLOT_CONTENTS);
    lua_pushvalue(lua, 1);
    lua_rawget(lua, -2);
    lua_remove(lua, -2);
    if (lua_istable(lua, -1))
        return true;
    lua_pop(lua, 1);
    return false;
}

int hf_lua_read_raw(lua_State *lua)
{
    if (push_contents(lua))
        lua_replace(lua, 1);
    return hf_lua_call_wrapped(lua);
}

int hf_lua_write_raw(lua_State *lua)
{
    if (!push_contents(lua))
        return hf_lua_call_wrapped(lua);
    lua_pushliteral(lua, REFUSAL);
    return lua_error(lua);
}

/* pairs() returns its argument, so it must not be given the real table. */
int hf_lua_pairs(lua_State *lua)
{
    if (!push_contents(lua))
        return hf_lua_call_wrapped(lua);
    hf_lua_push_slot(lua, HF_SLOT_GLOBALS);
    lua_getfield(lua, -1, "next");
    lua_pushvalue(lua, 1);
    lua_pushnil(lua);
    return 3;
}
