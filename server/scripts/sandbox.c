/* One interpreter serves script after script, and keeps what it has compiled. It is thrown away
 * when a script is stopped, or when it has grown large, which is all that bounds that cache. */
#include "server/scripts/sandbox.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/random.h"
#include "server/scripts/internal.h"
#include "server/scripts/shebang.h"

#define CHUNK_NAME "@user_script"
#define COMPILE_ERROR "ERR Error compiling script (new function): "
#define KEPT_REPLY_CAPACITY (64 * HF_KIB)

enum {
    KEPT_SHARE = 4, /* Of the memory limit, between scripts. */
    /* The elements of what is cached for a script. */
    FUNCTION_AT = 1,
    INTENT_AT = 2,
};

struct hf_sandbox *hf_sandbox_create(size_t memory_limit)
{
    struct hf_sandbox *sandbox = hf_alloc(sizeof(*sandbox));
    sandbox->memory_limit = memory_limit;
    hf_heap_init(&sandbox->heap, &sandbox->guard);
    return sandbox;
}

static void drop_interpreter(struct hf_sandbox *sandbox)
{
    hf_heap_drop(&sandbox->heap);
    sandbox->lua = NULL;
}

void hf_sandbox_free(struct hf_sandbox *sandbox)
{
    if (sandbox == NULL)
        return;
    hf_guard_close(&sandbox->guard);
    drop_interpreter(sandbox);
    hf_buffer_free(&sandbox->reply);
    free(sandbox);
}

size_t hf_sandbox_memory(const struct hf_sandbox *sandbox)
{
    return sandbox->heap.size;
}

/* Pushes the function, or else the text of an error. */
static bool parse(lua_State *lua, struct hf_slice code)
{
    /* Lua would take this for bytecode, which it does not verify. */
    if (code.size > 0 && code.data[0] == LUA_SIGNATURE[0]) {
        lua_pushliteral(lua, COMPILE_ERROR "user_script:1: unexpected symbol near 'char(27)'");
        return false;
    }
    /* The parser does not keep this name from being collected under it (CVE-2025-49844). */
    lua_pushliteral(lua, CHUNK_NAME);
    bool parsed = luaL_loadbuffer(lua, code.data, code.size, CHUNK_NAME) == 0;
    lua_remove(lua, -2);
    if (!parsed)
        lua_pushfstring(lua, COMPILE_ERROR "%s", lua_tostring(lua, -1));
    return parsed;
}

/* Pushes what to cache, or else the text of an error. */
static bool compile(lua_State *lua, struct hf_sandbox *sandbox)
{
    const struct hf_script *script = sandbox->script;
    struct hf_slice source;
    enum hf_script_intent intent;
    struct hf_error err;
    hf_guard_shield(&sandbox->guard);
    if (!script->host->source(script->context, &source))
        hf_lua_stop(lua, HF_SCRIPT_HALTED);
    hf_guard_expose(&sandbox->guard);
    if (hf_shebang_take(&source, &intent, &err) != HF_OK) {
        lua_pushfstring(lua, "ERR %s", err.message);
        return false;
    }
    lua_createtable(lua, INTENT_AT, 0);
    if (!parse(lua, source))
        return false;
    lua_rawseti(lua, -2, FUNCTION_AT);
    lua_pushinteger(lua, intent);
    lua_rawseti(lua, -2, INTENT_AT);
    return true;
}

/* Like compile(), but it does so only once. */
static bool push_compiled(lua_State *lua, struct hf_sandbox *sandbox)
{
    struct hf_slice sha = hf_sha_view(&sandbox->script->sha);
    hf_lua_push_slot(lua, HF_SLOT_COMPILED);
    int cache = lua_gettop(lua);
    hf_lua_push_slice(lua, sha);
    lua_rawget(lua, cache);
    if (!lua_isnil(lua, -1))
        return true;
    if (!compile(lua, sandbox))
        return false;
    hf_lua_push_slice(lua, sha);
    lua_pushvalue(lua, -2);
    lua_rawset(lua, cache);
    return true;
}

static int run_protected(lua_State *lua)
{
    struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    const struct hf_script *script = sandbox->script;
    if (!push_compiled(lua, sandbox)) {
        sandbox->end = HF_SCRIPT_REJECTED;
        hf_lua_put_error(lua);
        return 0;
    }
    if (script->compile_only)
        return 0;

    int compiled = lua_gettop(lua);
    lua_rawgeti(lua, compiled, INTENT_AT);
    lua_Integer intent = lua_tointeger(lua, -1);
    if (script->read_only && intent == HF_INTENT_WRITE) {
        lua_pushliteral(lua, "ERR Can not execute a script with write flag using *_ro command.");
        hf_lua_put_error(lua);
        return 0;
    }
    sandbox->read_only = script->read_only || intent == HF_INTENT_READ;
    hf_environment_begin_script(lua);

    lua_pushcfunction(lua, hf_lua_describe_error);
    lua_rawgeti(lua, compiled, FUNCTION_AT);
    if (lua_pcall(lua, 0, 1, -2) == 0)
        hf_lua_put_result(lua);
    else
        hf_lua_put_error(lua);
    return 0;
}

static int open_protected(lua_State *lua)
{
    hf_environment_open(lua);
    lua_newtable(lua);
    lua_rawseti(lua, LUA_REGISTRYINDEX, HF_SLOT_COMPILED);
    return 0;
}

static enum hf_script_end run_guarded(void *context)
{
    struct hf_sandbox *sandbox = context;
    if (sandbox->lua == NULL) {
        sandbox->lua = lua_newstate(hf_heap_resize, &sandbox->heap);
        int opened = lua_cpcall(sandbox->lua, open_protected, NULL);
        HF_ASSERT(opened == 0);
    }
    sandbox->end = HF_SCRIPT_FINISHED;
    /* Outside the script itself, Lua complains only of things that are too large for it. */
    if (lua_cpcall(sandbox->lua, run_protected, NULL) != 0)
        return HF_SCRIPT_OUT_OF_MEMORY;
    return sandbox->end;
}

static bool open_guard(struct hf_sandbox *sandbox, const struct hf_script *script)
{
    struct hf_error err;
    if (hf_guard_open(&sandbox->guard, &err) == HF_OK) {
        sandbox->seeds = hf_random_id();
        return true;
    }
    hf_buffer_printf(&sandbox->reply, "ERR %s", err.message);
    struct hf_script_value error = {HF_SCRIPT_ERROR, .bytes = hf_buffer_view(&sandbox->reply)};
    (void)script->host->put(script->context, &error);
    hf_buffer_clear(&sandbox->reply);
    return false;
}

enum hf_script_end hf_sandbox_run(struct hf_sandbox *sandbox, const struct hf_script *script)
{
    if (!sandbox->guard.is_open && !open_guard(sandbox, script))
        return HF_SCRIPT_REJECTED;
    sandbox->script = script;
    sandbox->heap.ceiling = sandbox->heap.size + sandbox->memory_limit;
    enum hf_script_end end =
        hf_guard_run(&sandbox->guard, script->stop_at_us, run_guarded, sandbox);
    sandbox->script = NULL;

    bool was_stopped = end != HF_SCRIPT_FINISHED && end != HF_SCRIPT_REJECTED;
    if (was_stopped || sandbox->heap.size > sandbox->memory_limit / KEPT_SHARE)
        drop_interpreter(sandbox);
    hf_buffer_clear(&sandbox->reply);
    hf_buffer_shrink(&sandbox->reply, KEPT_REPLY_CAPACITY);
    return end;
}
