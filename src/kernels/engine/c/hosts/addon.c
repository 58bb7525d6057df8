// The Node-API addon. Buffers arrive as typed arrays, so their bounds come from the JavaScript
// engine, and a view of the wasm backend's heap is worked on in place.
#define NAPI_VERSION 8
#include <node_api.h>
#include <stdlib.h>

#include "native.h"

typedef struct {
  Host *host;
  InstructionSet set;
} Engine;

static napi_value refuse(napi_env env, const char *message) {
  napi_throw_type_error(env, NULL, message);
  return NULL;
}

/** Reads `undefined`, or an array whose items are aligned as floats are. */
static bool read_buffer(napi_env env, napi_value value, Buffer *buffer) {
  napi_typedarray_type type;
  size_t length;
  if (napi_get_typedarray_info(env, value, &type, &length, &buffer->data, NULL, NULL) != napi_ok) {
    napi_valuetype kind;
    *buffer = (Buffer){NULL, 0};
    return napi_typeof(env, value, &kind) == napi_ok && kind == napi_undefined;
  }
  buffer->bytes = length * (type == napi_float64_array ? 8 : 4);
  return type == napi_float32_array || type == napi_int32_array || type == napi_float64_array;
}

/** run(kernel, numbers, count of numbers, ...buffers) returns the call's status. */
static napi_value run(napi_env env, napi_callback_info info) {
  enum { FIXED = 3 };
  napi_value values[FIXED + MAX_BUFFERS], result;
  size_t count = FIXED + MAX_BUFFERS;
  Engine *engine;
  int32_t kernel;
  uint32_t number_count;
  Buffer numbers, buffers[MAX_BUFFERS];
  bool valid = napi_get_cb_info(env, info, &count, values, NULL, (void **)&engine) == napi_ok &&
               count >= FIXED && count <= FIXED + MAX_BUFFERS &&
               napi_get_value_int32(env, values[0], &kernel) == napi_ok && kernel >= 0 &&
               read_buffer(env, values[1], &numbers) &&
               napi_get_value_uint32(env, values[2], &number_count) == napi_ok &&
               number_count <= numbers.bytes / sizeof(double);
  for (size_t i = FIXED; valid && i < count; i++)
    valid = read_buffer(env, values[i], buffers + i - FIXED);
  if (!valid) return refuse(env, "run takes a kernel's number, its numbers and typed arrays.");
  const Call call = {numbers.data, buffers, (int)number_count, (int)count - FIXED};
  napi_create_int32(env, host_call(engine->host, engine->set, kernel, call), &result);
  return result;
}

/** A worker thread unloads the addon when it ends, so no thread may outlive its environment. */
static void destroy(void *data) {
  Engine *engine = data;
  host_destroy(engine->host);
  free(engine);
}

/** open(index of an instruction set, threads) returns a `run` with a thread pool of its own. */
static napi_value open_engine(napi_env env, napi_callback_info info) {
  napi_value values[2], result;
  size_t count = 2;
  int32_t index, threads;
  InstructionSet sets[2];
  napi_get_cb_info(env, info, &count, values, NULL, NULL);
  if (napi_get_value_int32(env, values[0], &index) != napi_ok || index < 0 ||
      index >= list_instruction_sets(sets) ||
      napi_get_value_int32(env, values[1], &threads) != napi_ok) {
    return refuse(env, "open takes the index of an instruction set and a number of threads.");
  }
  Engine *engine = malloc(sizeof(Engine));
  if (!engine || !(engine->host = host_create(threads))) {
    free(engine);
    return refuse(env, "There is no memory for a thread pool.");
  }
  engine->set = sets[index];
  napi_add_env_cleanup_hook(env, destroy, engine);
  napi_create_function(env, "run", NAPI_AUTO_LENGTH, run, engine, &result);
  return result;
}

static napi_value string(napi_env env, const char *text) {
  napi_value value;
  napi_create_string_utf8(env, text, NAPI_AUTO_LENGTH, &value);
  return value;
}

#define QUOTE(text) #text
#define QUOTED(macro) QUOTE(macro)

NAPI_MODULE_INIT() {
  InstructionSet sets[2];
  napi_value names, open;
  napi_create_array(env, &names);
  for (int i = 0, count = list_instruction_sets(sets); i < count; i++) {
    napi_set_element(env, names, i, string(env, sets[i].name));
  }
  napi_create_function(env, "open", NAPI_AUTO_LENGTH, open_engine, NULL, &open);
  napi_set_named_property(env, exports, "instructionSets", names);
  napi_set_named_property(env, exports, "sourceHash", string(env, QUOTED(SOURCE_HASH)));
  napi_set_named_property(env, exports, "open", open);
  return exports;
}
