/* The `redis` table. The texts of its errors are Redis's. */
#include "server/scripts/internal.h"

enum {
    FEW_WORDS = 16,
    REPLICATE_TO_FILE = 1,
    REPLICATE_TO_REPLICAS = 2,
    REPLICATE_TO_ALL = REPLICATE_TO_FILE | REPLICATE_TO_REPLICAS,
    LEVEL_DEBUG = 0,
    LEVEL_VERBOSE = 1,
    LEVEL_NOTICE = 2,
    LEVEL_WARNING = 3,
};

static int return_error(lua_State *lua, const char *text)
{
    hf_lua_push_tagged(lua, "err", hf_slice_of_text(text));
    return 1;
}

static int raise_error(lua_State *lua, const char *text)
{
    (void)return_error(lua, text);
    return lua_error(lua);
}

/* Makes a request of the arguments, or else pushes an error. `few` has room for FEW_WORDS. */
static bool read_request(lua_State *lua, struct hf_slice *few, struct hf_script_request *request)
{
    int count = lua_gettop(lua);
    if (count == 0)
        return !return_error(lua,
                             "ERR Please specify at least one argument for this redis lib call");
    struct hf_slice *words = count <= FEW_WORDS ? few : lua_newuserdata(lua, count * sizeof(*few));
    for (int i = 1; i <= count; i++) {
        if (lua_type(lua, i) == LUA_TNUMBER) {
            struct hf_number_text room;
            hf_lua_push_slice(lua, hf_number_format(lua_tonumber(lua, i), &room));
            lua_replace(lua, i);
        }
        words[i - 1] = hf_lua_slice(lua, i);
        if (words[i - 1].data == NULL)
            return !return_error(lua,
                                 "ERR Lua redis lib command arguments must be strings or integers");
    }
    const struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    *request = (struct hf_script_request){words, count, sandbox->resp3, sandbox->read_only};
    return true;
}

/* Pushes the reply, and returns false if it is an error. */
static bool call_host(lua_State *lua)
{
    struct hf_slice few[FEW_WORDS];
    struct hf_script_request request;
    if (!read_request(lua, few, &request))
        return false;

    struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    const struct hf_script *script = sandbox->script;
    hf_guard_shield(&sandbox->guard);
    hf_buffer_clear(&sandbox->reply);
    if (!script->host->call(script->context, &request, &sandbox->reply))
        hf_lua_stop(lua, HF_SCRIPT_HALTED);
    hf_guard_expose(&sandbox->guard);

    lua_settop(lua, 0);
    return hf_lua_push_reply(lua, hf_buffer_view(&sandbox->reply)) != HF_SCRIPT_ERROR;
}

static int call(lua_State *lua)
{
    return call_host(lua) ? 1 : lua_error(lua);
}

static int pcall(lua_State *lua)
{
    (void)call_host(lua);
    return 1;
}

static int acl_check_cmd(lua_State *lua)
{
    struct hf_slice few[FEW_WORDS];
    struct hf_script_request request;
    if (!read_request(lua, few, &request))
        return lua_error(lua);
    struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    hf_guard_shield(&sandbox->guard);
    const struct hf_script *script = sandbox->script;
    bool is_known = script->host->knows(script->context, &request);
    bool is_permitted = is_known && (script->host->permits == NULL ||
                                     script->host->permits(script->context, &request));
    hf_guard_expose(&sandbox->guard);
    if (!is_known)
        return raise_error(lua, "ERR Invalid command passed to redis.acl_check_cmd()");
    lua_pushboolean(lua, is_permitted);
    return 1;
}

static bool has_one_string(lua_State *lua)
{
    return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
}

static int status_reply(lua_State *lua)
{
    if (!has_one_string(lua))
        return return_error(lua, "ERR wrong number or type of arguments");
    hf_lua_push_tagged(lua, "ok", hf_lua_slice(lua, 1));
    return 1;
}

/* The first word is the error's code, unless it is the only one. */
static int error_reply(lua_State *lua)
{
    if (!has_one_string(lua))
        return return_error(lua, "ERR wrong number or type of arguments");
    const char *text = lua_tostring(lua, 1);
    text += text[0] == '-';
    const char *space = strchr(text, ' ');
    hf_lua_push_slice(lua,
                      space == NULL ? HF_LITERAL("ERR ") : hf_slice_of(text, space + 1 - text));

    const char *rest = space == NULL ? text : space + 1;
    struct hf_slice message = hf_slice_of_text(rest + strspn(rest, "\r\n"));
    while (message.size > 0 && strchr("\r\n", message.data[message.size - 1]) != NULL)
        message.size--;
    hf_lua_push_slice(lua, message);
    lua_concat(lua, 2);
    return return_error(lua, lua_tostring(lua, -1));
}

static int sha1hex(lua_State *lua)
{
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR wrong number of arguments");
    struct hf_sha sha = hf_sha_of(hf_lua_slice(lua, 1));
    lua_pushstring(lua, sha.text);
    return 1;
}

static int setresp(lua_State *lua)
{
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR redis.setresp() requires one argument.");
    lua_Integer version = lua_tointeger(lua, 1);
    if (version != 2 && version != 3)
        return raise_error(lua, "ERR RESP version must be 2 or 3.");
    hf_sandbox_of(lua)->resp3 = version == 3;
    return 0;
}

/* Writes nothing: what scripts log is keys and values, which must not reach the operator's log. */
static int log_nothing(lua_State *lua)
{
    if (lua_gettop(lua) < 2)
        return raise_error(lua, "ERR redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1))
        return raise_error(lua, "ERR First argument must be a number (log level).");
    lua_Integer level = lua_tointeger(lua, 1);
    if (level < LEVEL_DEBUG || level > LEVEL_WARNING)
        return raise_error(lua, "ERR Invalid debug level.");
    return 0;
}

/* Every write is replicated, whatever a script would like: members must not differ. */
static int set_repl(lua_State *lua)
{
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR redis.set_repl() requires one argument.");
    if ((lua_tointeger(lua, 1) & ~REPLICATE_TO_ALL) != 0)
        return raise_error(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, "
                                "REPL_ALL or REPL_NONE.");
    return 0;
}

/* Effects are all that is ever replicated. */
static int replicate_commands(lua_State *lua)
{
    lua_pushboolean(lua, true);
    return 1;
}

/* This and the next do what Redis's do outside its debugger. */
static int breakpoint(lua_State *lua)
{
    lua_pushboolean(lua, false);
    return 1;
}

static int debug(lua_State *lua)
{
    (void)lua;
    return 0;
}

static const luaL_Reg functions[] = {
    {"acl_check_cmd", acl_check_cmd},
    {"breakpoint", breakpoint},
    {"call", call},
    {"debug", debug},
    {"error_reply", error_reply},
    {"log", log_nothing},
    {"pcall", pcall},
    {"replicate_commands", replicate_commands},
    {"set_repl", set_repl},
    {"setresp", setresp},
    {"sha1hex", sha1hex},
    {"status_reply", status_reply},
    {NULL, NULL},
};

static const struct {
    const char *name;
    int value;
} constants[] = {
    {"LOG_DEBUG", LEVEL_DEBUG},
    {"LOG_VERBOSE", LEVEL_VERBOSE},
    {"LOG_NOTICE", LEVEL_NOTICE},
    {"LOG_WARNING", LEVEL_WARNING},
    {"REDIS_VERSION_NUM", HF_SCRIPT_REDIS_VERSION_NUMBER},
    {"REPL_NONE", 0},
    {"REPL_AOF", REPLICATE_TO_FILE},
    {"REPL_REPLICA", REPLICATE_TO_REPLICAS},
    {"REPL_SLAVE", REPLICATE_TO_REPLICAS},
    {"REPL_ALL", REPLICATE_TO_ALL},
};

int hf_redis_open(lua_State *lua)
{
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
    for (size_t i = 0; i < HF_COUNT_OF(constants); i++) {
        lua_pushinteger(lua, constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    lua_pushliteral(lua, HF_SCRIPT_REDIS_VERSION);
    lua_setfield(lua, -2, "REDIS_VERSION");
    return 1;
}
