/* The places where a script raises an error, and where one is caught. Lua raises an ordinary one
 * when calls nest too deeply; whatever catches that stops the script, as the other limits do. */
#include "server/scripts/internal.h"

int hf_lua_error(lua_State *lua)
{
    hf_sandbox_of(lua)->is_raising = true;
    return hf_lua_call_wrapped(lua);
}

int hf_lua_assert(lua_State *lua)
{
    return lua_toboolean(lua, 1) ? hf_lua_call_wrapped(lua) : hf_lua_error(lua);
}

/* Lua's messages end so, for its own stack and for C's. A script's may too: they quote its data. */
static void stop_if_overflow(lua_State *lua)
{
    struct hf_slice ending = HF_LITERAL("stack overflow");
    struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    bool is_scripts_own = sandbox->is_raising;
    sandbox->is_raising = false;
    if (is_scripts_own || lua_type(lua, -1) != LUA_TSTRING)
        return;
    struct hf_slice message = hf_lua_slice(lua, -1);
    if (message.size >= ending.size &&
        hf_slice_equal(hf_slice_skip(message, message.size - ending.size), ending))
        hf_lua_stop(lua, HF_SCRIPT_TOO_DEEP);
}

/* As on Redis, a failed command is caught as its text, and not as {err = text}. */
int hf_lua_pcall(lua_State *lua)
{
    int count = hf_lua_call_wrapped(lua);
    if (lua_toboolean(lua, 1))
        return count;
    stop_if_overflow(lua);
    if (lua_istable(lua, 2) && hf_lua_push_field(lua, "err") == LUA_TSTRING)
        lua_replace(lua, 2);
    lua_settop(lua, 2);
    return 2;
}

static int call_script_handler(lua_State *lua)
{
    stop_if_overflow(lua);
    if (!lua_isfunction(lua, lua_upvalueindex(1))) {
        lua_pushliteral(lua, "error in error handling");
        return 1;
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, 1, 1);
    return 1;
}

int hf_lua_xpcall(lua_State *lua)
{
    luaL_checkany(lua, 2);
    lua_settop(lua, 2);
    lua_pushcclosure(lua, call_script_handler, 1);
    return hf_lua_call_wrapped(lua);
}

int hf_lua_resume(lua_State *lua)
{
    int count = hf_lua_call_wrapped(lua);
    if (!lua_toboolean(lua, -count))
        stop_if_overflow(lua);
    return count;
}

/* Of the error on top, with the prefix that clients go by. */
static const char *push_text(lua_State *lua)
{
    switch (lua_type(lua, -1)) {
    case LUA_TTABLE:
        (void)hf_lua_push_field(lua, "err");
        return lua_isstring(lua, -1) ? lua_tostring(lua, -1) : "ERR unknown error";
    case LUA_TBOOLEAN: return lua_toboolean(lua, -1) ? "ERR true" : "ERR false";
    case LUA_TNUMBER:
    case LUA_TSTRING: return lua_pushfstring(lua, "ERR %s", lua_tostring(lua, -1));
    default: return lua_pushfstring(lua, "ERR %s", luaL_typename(lua, -1));
    }
}

static bool find_caller(lua_State *lua, int level, lua_Debug *caller)
{
    return lua_getstack(lua, level, caller) && lua_getinfo(lua, "Sl", caller);
}

int hf_lua_describe_error(lua_State *lua)
{
    stop_if_overflow(lua);
    const char *text = push_text(lua);
    lua_Debug raiser;
    bool is_placed = find_caller(lua, 1, &raiser);
    if (is_placed && strcmp(raiser.what, "C") == 0)
        is_placed = find_caller(lua, 2, &raiser);
    if (is_placed)
        lua_pushfstring(lua, "%s script: %s, on %s:%d.", text, hf_sandbox_of(lua)->script->sha.text,
                        raiser.source, raiser.currentline);
    else
        lua_pushstring(lua, text);
    return 1;
}
