/* Redis's conversions between replies and Lua's values.
 *
 * A host may not be interrupted and Lua may, so a command's reply is first written down whole. Each
 * value is: u8 kind | u64 number, or for the kinds that have bytes, u8 kind | u32 size | bytes. */
#include <math.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "server/scripts/internal.h"

enum {
    DEPTH_LIMIT = 1000,
    SLOTS_PER_LEVEL = 8, /* Of Lua's stack: more than either direction needs. */
    FORMAT_SIZE = 3,     /* Of a verbatim string. */
};

static bool has_bytes(enum hf_script_kind kind)
{
    return kind >= HF_SCRIPT_STRING;
}

void hf_script_put(struct hf_buffer *reply, const struct hf_script_value *value)
{
    hf_put_u8(reply, (uint8_t)value->kind);
    if (has_bytes(value->kind))
        hf_put_sized(reply, value->bytes);
    else
        hf_put_u64(reply, (uint64_t)value->number);
}

static struct hf_script_value take_value(struct hf_reader *reply)
{
    struct hf_script_value value = {.kind = hf_take_u8(reply)};
    if (has_bytes(value.kind))
        value.bytes = hf_take_sized(reply);
    else
        value.number = (int64_t)hf_take_u64(reply);
    HF_ASSERT(!reply->overrun);
    return value;
}

static void descend(lua_State *lua, int depth)
{
    if (depth > DEPTH_LIMIT || !lua_checkstack(lua, SLOTS_PER_LEVEL))
        hf_lua_stop(lua, HF_SCRIPT_TOO_DEEP);
}

/* Replaces the value on top with {name = value}. */
static void tag(lua_State *lua, const char *name)
{
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, name);
}

void hf_lua_push_tagged(lua_State *lua, const char *name, struct hf_slice text)
{
    hf_lua_push_slice(lua, text);
    tag(lua, name);
}

/* RESP2 has fewer kinds, and so has a script that did not ask for RESP3. */
static struct hf_script_value in_resp2(struct hf_script_value value)
{
    switch (value.kind) {
    case HF_SCRIPT_NULL: return (struct hf_script_value){.kind = HF_SCRIPT_BOOLEAN};
    case HF_SCRIPT_BOOLEAN: value.kind = HF_SCRIPT_INTEGER; break;
    case HF_SCRIPT_MAP:
        return (struct hf_script_value){HF_SCRIPT_ARRAY, .number = 2 * value.number};
    case HF_SCRIPT_SET: value.kind = HF_SCRIPT_ARRAY; break;
    case HF_SCRIPT_DOUBLE:
    case HF_SCRIPT_BIG_NUMBER: value.kind = HF_SCRIPT_STRING; break;
    case HF_SCRIPT_VERBATIM:
        value.kind = HF_SCRIPT_STRING;
        value.bytes = hf_slice_skip(value.bytes, FORMAT_SIZE + 1);
        break;
    default: break;
    }
    return value;
}

static void push_double(lua_State *lua, struct hf_slice text)
{
    hf_lua_push_slice(lua, text);
    lua_pushnumber(lua, strtod(lua_tostring(lua, -1), NULL));
    lua_remove(lua, -2);
    tag(lua, "double");
}

static void push_verbatim(lua_State *lua, struct hf_slice bytes)
{
    hf_lua_push_tagged(lua, "string", hf_slice_skip(bytes, FORMAT_SIZE + 1));
    lua_pushlstring(lua, bytes.data, FORMAT_SIZE);
    lua_setfield(lua, -2, "format");
    tag(lua, "verbatim_string");
}

// NOLINTBEGIN(misc-no-recursion): descend() bounds the depth.

static enum hf_script_kind push_value(lua_State *lua, struct hf_reader *reply, int depth);

static void push_array(lua_State *lua, struct hf_reader *reply, int count, int depth)
{
    descend(lua, depth);
    lua_createtable(lua, count, 0);
    for (int i = 1; i <= count; i++) {
        (void)push_value(lua, reply, depth + 1);
        lua_rawseti(lua, -2, i);
    }
}

static void push_keyed(lua_State *lua, struct hf_reader *reply, struct hf_script_value container,
                       int depth)
{
    descend(lua, depth);
    lua_createtable(lua, 0, (int)container.number);
    for (int64_t i = 0; i < container.number; i++) {
        (void)push_value(lua, reply, depth + 1);
        if (container.kind == HF_SCRIPT_MAP)
            (void)push_value(lua, reply, depth + 1);
        else
            lua_pushboolean(lua, true);
        lua_rawset(lua, -3);
    }
    tag(lua, container.kind == HF_SCRIPT_MAP ? "map" : "set");
}

static enum hf_script_kind push_value(lua_State *lua, struct hf_reader *reply, int depth)
{
    struct hf_script_value value = take_value(reply);
    if (!hf_sandbox_of(lua)->resp3)
        value = in_resp2(value);
    switch (value.kind) {
    case HF_SCRIPT_NULL: lua_pushnil(lua); break;
    case HF_SCRIPT_BOOLEAN: lua_pushboolean(lua, value.number != 0); break;
    case HF_SCRIPT_INTEGER: lua_pushnumber(lua, (lua_Number)value.number); break;
    case HF_SCRIPT_ARRAY: push_array(lua, reply, (int)value.number, depth); break;
    case HF_SCRIPT_MAP:
    case HF_SCRIPT_SET: push_keyed(lua, reply, value, depth); break;
    case HF_SCRIPT_STRING: hf_lua_push_slice(lua, value.bytes); break;
    case HF_SCRIPT_STATUS: hf_lua_push_tagged(lua, "ok", value.bytes); break;
    case HF_SCRIPT_ERROR: hf_lua_push_tagged(lua, "err", value.bytes); break;
    case HF_SCRIPT_DOUBLE: push_double(lua, value.bytes); break;
    case HF_SCRIPT_BIG_NUMBER: hf_lua_push_tagged(lua, "big_number", value.bytes); break;
    case HF_SCRIPT_VERBATIM: push_verbatim(lua, value.bytes); break;
    }
    return value.kind;
}

// NOLINTEND(misc-no-recursion)

enum hf_script_kind hf_lua_push_reply(lua_State *lua, struct hf_slice reply)
{
    return push_value(lua, &(struct hf_reader){.rest = reply}, 1);
}

static void put(lua_State *lua, struct hf_script_value value)
{
    struct hf_sandbox *sandbox = hf_sandbox_of(lua);
    hf_guard_shield(&sandbox->guard);
    if (!sandbox->script->host->put(sandbox->script->context, &value))
        hf_lua_stop(lua, HF_SCRIPT_HALTED);
    hf_guard_expose(&sandbox->guard);
}

static void put_number(lua_State *lua, enum hf_script_kind kind, int64_t number)
{
    put(lua, (struct hf_script_value){kind, .number = number});
}

static void put_bytes(lua_State *lua, enum hf_script_kind kind, struct hf_slice bytes)
{
    put(lua, (struct hf_script_value){kind, .bytes = bytes});
}

/* The string on top, up to any NUL, with spaces for its line breaks. */
static void put_line(lua_State *lua, enum hf_script_kind kind)
{
    const char *text = lua_tostring(lua, -1);
    size_t size = strlen(text);
    while (kind == HF_SCRIPT_ERROR && size > 0 && strchr("\r\n", text[size - 1]) != NULL)
        size--;
    if (strpbrk(text, "\r\n") == NULL) {
        put_bytes(lua, kind, hf_slice_of(text, size));
        return;
    }
    char *line = lua_newuserdata(lua, size);
    for (size_t i = 0; i < size; i++)
        line[i] = (char)(text[i] == '\r' || text[i] == '\n' ? ' ' : text[i]);
    put_bytes(lua, kind, hf_slice_of(line, size));
}

static void put_double(lua_State *lua)
{
    struct hf_number_text room;
    double number = lua_tonumber(lua, -1);
    bool is_minus_zero = number == 0 && signbit(number);
    put_bytes(lua, HF_SCRIPT_DOUBLE,
              is_minus_zero ? HF_LITERAL("-0") : hf_number_format(number, &room));
}

/* False if the table on top is not {format = ..., string = ...}. */
static bool put_verbatim(lua_State *lua)
{
    if (hf_lua_push_field(lua, "format") != LUA_TSTRING)
        return false;
    char start[] = "   :";
    memcpy(start, lua_tostring(lua, -1), strnlen(lua_tostring(lua, -1), FORMAT_SIZE));
    lua_pop(lua, 1);
    if (hf_lua_push_field(lua, "string") != LUA_TSTRING)
        return false;
    lua_pushstring(lua, start);
    lua_insert(lua, -2);
    lua_concat(lua, 2);
    put_bytes(lua, HF_SCRIPT_VERBATIM, hf_lua_slice(lua, -1));
    return true;
}

/* Leaves on top a field of the table at `table`. */
static bool has_field(lua_State *lua, int table, const char *name, int type)
{
    lua_settop(lua, table);
    return hf_lua_push_field(lua, name) == type;
}

/* Truncated. What does not fit becomes the lowest integer, as it does on Redis for x86. */
static int64_t integer_of(double number)
{
    return fabs(number) < 0x1p63 ? (int64_t)number : INT64_MIN;
}

/* A table's size is put before its entries, so a weak one must lose none meanwhile. */
static void hold_entries(lua_State *lua, int table)
{
    if (!lua_getmetatable(lua, table))
        return;
    lua_pop(lua, 1);
    hf_sandbox_of(lua)->changed_settings = true;
    lua_gc(lua, LUA_GCSTOP, 0);
}

// NOLINTBEGIN(misc-no-recursion): descend() bounds the depth.

static void put_value(lua_State *lua, int depth);

/* It ends before the first nil. */
static void put_array(lua_State *lua, int table, int depth)
{
    hold_entries(lua, table);
    int count = 0;
    for (;; count++) {
        lua_settop(lua, table);
        lua_rawgeti(lua, table, count + 1);
        if (lua_isnil(lua, -1))
            break;
    }
    put_number(lua, HF_SCRIPT_ARRAY, count);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(lua, table, i);
        put_value(lua, depth + 1);
    }
}

static void put_keyed(lua_State *lua, enum hf_script_kind kind, int depth)
{
    int table = lua_gettop(lua);
    hold_entries(lua, table);
    int64_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_pop(lua, 1))
        count++;
    put_number(lua, kind, count);
    for (lua_pushnil(lua); lua_next(lua, table) != 0; lua_settop(lua, table + 1)) {
        lua_pushvalue(lua, -2);
        put_value(lua, depth + 1);
        if (kind == HF_SCRIPT_MAP)
            put_value(lua, depth + 1);
    }
}

static void put_table(lua_State *lua, int depth)
{
    descend(lua, depth);
    int table = lua_gettop(lua);
    if (has_field(lua, table, "err", LUA_TSTRING))
        put_line(lua, HF_SCRIPT_ERROR);
    else if (has_field(lua, table, "ok", LUA_TSTRING))
        put_line(lua, HF_SCRIPT_STATUS);
    else if (has_field(lua, table, "double", LUA_TNUMBER))
        put_double(lua);
    else if (has_field(lua, table, "big_number", LUA_TSTRING))
        put_line(lua, HF_SCRIPT_BIG_NUMBER);
    else if (has_field(lua, table, "verbatim_string", LUA_TTABLE) && put_verbatim(lua))
        return;
    else if (has_field(lua, table, "map", LUA_TTABLE))
        put_keyed(lua, HF_SCRIPT_MAP, depth);
    else if (has_field(lua, table, "set", LUA_TTABLE))
        put_keyed(lua, HF_SCRIPT_SET, depth);
    else
        put_array(lua, table, depth);
}

/* Pops it. */
static void put_value(lua_State *lua, int depth)
{
    int top = lua_gettop(lua);
    switch (lua_type(lua, top)) {
    case LUA_TSTRING: put_bytes(lua, HF_SCRIPT_STRING, hf_lua_slice(lua, top)); break;
    case LUA_TNUMBER: put_number(lua, HF_SCRIPT_INTEGER, integer_of(lua_tonumber(lua, top))); break;
    case LUA_TTABLE: put_table(lua, depth); break;
    case LUA_TBOOLEAN:
        if (hf_sandbox_of(lua)->resp3)
            put_number(lua, HF_SCRIPT_BOOLEAN, lua_toboolean(lua, top));
        else if (lua_toboolean(lua, top))
            put_number(lua, HF_SCRIPT_INTEGER, 1);
        else
            put_number(lua, HF_SCRIPT_NULL, 0);
        break;
    default: put_number(lua, HF_SCRIPT_NULL, 0);
    }
    lua_settop(lua, top - 1);
}

// NOLINTEND(misc-no-recursion)

void hf_lua_put_result(lua_State *lua)
{
    put_value(lua, 1);
}

void hf_lua_put_error(lua_State *lua)
{
    int top = lua_gettop(lua);
    put_line(lua, HF_SCRIPT_ERROR);
    lua_settop(lua, top - 1);
}
