// The call in progress, and its memory.

#include "internal.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

// No type of the component model is aligned to more.
enum { ALIGNMENT = 8, FIRST_CHUNK = 16 << 10 };

struct scoria_chunk {
  struct scoria_chunk *older;
  size_t size;
  _Alignas(ALIGNMENT) char bytes[];
};

// The host allocates a call's arguments before the call begins, and reads its answer after it ends.
// So calls take turns with two arenas, and each finds its arguments in the other's.
static scoria_arena call_arenas[2];
static bool saw_other_nodes;

scoria_arena *scoria_current_arena = call_arenas;
uint64_t scoria_serial;

void scoria_begin_call() {
  scoria_current_arena = &call_arenas[++scoria_serial % 2];
  scoria_clear_arena(scoria_current_arena);
  saw_other_nodes = false;
}

void scoria_depend_on_other_nodes() { saw_other_nodes = true; }

scoria_plugin_types_reach_t scoria_reach() {
  return (scoria_plugin_types_reach_t){.tag = saw_other_nodes ? SCORIA_PLUGIN_TYPES_REACH_EVERYWHERE
                                                              : SCORIA_PLUGIN_TYPES_REACH_LOCAL,
                                       .val.local = 0};
}

// The newest chunk is the largest, and is kept.
void scoria_clear_arena(scoria_arena *arena) {
  while (arena->newest && arena->newest->older) {
    struct scoria_chunk *older = arena->newest->older;
    arena->newest->older = older->older;
    free(older);
  }
  arena->used = 0;
}

void *scoria_allocate(size_t bytes) {
  scoria_arena *arena = scoria_current_arena;
  if (bytes > SIZE_MAX / 4) {
    abort();
  }
  size_t padded = (bytes / ALIGNMENT + 1) * ALIGNMENT;
  if (!arena->newest || padded > arena->newest->size - arena->used) {
    size_t size = padded + (arena->newest ? 2 * arena->newest->size : FIRST_CHUNK);
    struct scoria_chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk) {
      abort();
    }
    *chunk = (struct scoria_chunk){arena->newest, size};
    *arena = (scoria_arena){chunk, 0};
  }
  char *memory = arena->newest->bytes + arena->used;
  arena->used += padded;
  memory[bytes] = '\0';
  return memory;
}

[[clang::export_name("cabi_realloc")]] void *cabi_realloc(void *, size_t, size_t, size_t);
void *cabi_realloc(void *old, size_t old_size, size_t, size_t size) {
  void *memory = scoria_allocate(size);
  return old_size ? memcpy(memory, old, old_size < size ? old_size : size) : memory;
}

// The WASI adapter keeps its stack and its state for good.
[[clang::export_name("cabi_realloc_adapter")]] static void *
allocate_for_adapter(void *old, size_t, size_t, size_t size) {
  return realloc(old, size);
}

const char *scoria_format(const char *format, ...) {
  va_list values;
  va_start(values, format);
  size_t length = (size_t)vsnprintf(nullptr, 0, format, values);
  va_end(values);
  char *text = scoria_allocate(length);
  va_start(values, format);
  vsnprintf(text, length + 1, format, values);
  va_end(values);
  return text;
}

void scoria_fail_at(const char *file, int line, const char *message) {
  fprintf(stderr, "%s, at %s:%d\n", message, file, line);
  abort();
}

bool scoria_equal(const char *first, const char *second) {
  return first && second && strcmp(first, second) == 0;
}
