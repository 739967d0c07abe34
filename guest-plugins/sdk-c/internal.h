// What the SDK's own files share.

#ifndef SCORIA_INTERNAL_H
#define SCORIA_INTERNAL_H

// A hook that the plugin leaves out is a null function.
#define SCORIA_HOOK(name) [[gnu::weak]]
#include "scoria.h"

#include <string.h>

// Memory that is handed out piece by piece, and taken back all at once.
typedef struct {
  struct scoria_chunk *newest;
  size_t used;
} scoria_arena;

// Where the SDK allocates now, and the host too.
extern scoria_arena *scoria_current_arena;
void scoria_clear_arena(scoria_arena *arena);

// Tells this call from every other.
extern uint64_t scoria_serial;
// Every export calls it first.
void scoria_begin_call();
scoria_plugin_types_reach_t scoria_reach();

// Starts reading the conf's arguments. The second says what was wrong with them, if anything.
void scoria_open_arguments(const char *json);
const char *scoria_close_arguments();

static inline wit_string_t scoria_lower(const char *text) {
  return (wit_string_t){(uint8_t *)(text ? text : ""), text ? strlen(text) : 0};
}

// Every allocation is followed by a zero byte, so the host's strings are C's too.
static inline const char *scoria_lift(wit_string_t text) { return (const char *)text.ptr; }

#endif
