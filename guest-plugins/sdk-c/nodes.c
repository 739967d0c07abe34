// The nodes' columns, which outlive a call.
//
// Each mirror is brought up to date on its first use in a call. That is also how the host learns
// that the answer depends on it, so a mirror that is not needed must stay untouched.

#include "internal.h"

// Pods may choose which labels are read, so the mirror starts afresh once it has this many.
enum { MOST_TEXT_COLUMNS = 64 };

typedef struct number_column {
  struct number_column *next;
  scoria_resource resource;
  wit_list_f64_t rows;
} number_column;

typedef struct text_column {
  struct text_column *next;
  const char *key;
  wit_list_u32_t rows;
  wit_list_string_t values;
} text_column;

// What holds until a node is added, removed or edited. What is null has not been read yet.
static struct node_specs {
  scoria_plugin_nodes_layout_t layout;
  scoria_plugin_nodes_list_node_id_t present;
  wit_list_string_t names;
  bool *cordoned;
  scoria_plugin_nodes_taint_column_t taints;
  number_column *allocatable;
  text_column *labels, *annotations;
  size_t text_columns;
} specs;
static number_column *requested;
static scoria_arena specs_arena, usage_arena;
static uint64_t specs_serial, usage_serial;

// Runs statements whose allocations go to a mirror's arena.
#define KEEP_IN(arena, ...)                                                                        \
  do {                                                                                             \
    scoria_arena *outer = scoria_current_arena;                                                    \
    scoria_current_arena = (arena);                                                                \
    __VA_ARGS__;                                                                                   \
    scoria_current_arena = outer;                                                                  \
  } while (0)

static void refresh_specs() {
  if (specs_serial == scoria_serial) {
    return;
  }
  specs_serial = scoria_serial;
  scoria_plugin_nodes_layout_t layout;
  scoria_plugin_nodes_revision(&layout);
  if (layout.revision != specs.layout.revision || specs.text_columns > MOST_TEXT_COLUMNS) {
    scoria_clear_arena(&specs_arena);
    specs = (struct node_specs){0};
  }
  specs.layout = layout;
}

static void refresh_usage() {
  if (usage_serial == scoria_serial) {
    return;
  }
  usage_serial = scoria_serial;
  scoria_plugin_nodes_list_usage_cell_t cells;
  if (!scoria_plugin_nodes_usage_changes(&cells)) {
    scoria_clear_arena(&usage_arena);
    requested = nullptr;
  }
  for (number_column *column = requested; column; column = column->next) {
    for (size_t at = 0; at < cells.len; at++) {
      if (cells.ptr[at].resource == column->resource) {
        column->rows.ptr[cells.ptr[at].node] = cells.ptr[at].requested;
      }
    }
  }
}

static const double *numbers(number_column **columns, scoria_arena *arena, scoria_resource resource,
                             void (*read)(scoria_resource, wit_list_f64_t *)) {
  number_column *column = *columns;
  while (column && column->resource != resource) {
    column = column->next;
  }
  if (!column) {
    KEEP_IN(arena, column = scoria_allocate(sizeof *column), read(resource, &column->rows));
    column->resource = resource;
    column->next = *columns;
    *columns = column;
  }
  return column->rows.ptr;
}

static const char *text(text_column **columns, scoria_node node, const char *key,
                        void (*read_rows)(wit_string_t *, wit_list_u32_t *),
                        void (*read_values)(wit_string_t *, wit_list_string_t *)) {
  refresh_specs();
  text_column *column = *columns;
  while (column && strcmp(column->key, key) != 0) {
    column = column->next;
  }
  if (!column) {
    wit_string_t kept;
    KEEP_IN(&specs_arena, column = scoria_allocate(sizeof *column), wit_string_dup(&kept, key),
            read_rows(&kept, &column->rows), read_values(&kept, &column->values));
    column->key = scoria_lift(kept);
    column->next = *columns;
    *columns = column;
    specs.text_columns++;
  }
  uint32_t value = column->rows.ptr[node.id];
  return value ? scoria_lift(column->values.ptr[value - 1]) : nullptr;
}

const char *scoria_node_label(scoria_node node, const char *key) {
  return text(&specs.labels, node, key, scoria_plugin_nodes_label,
              scoria_plugin_nodes_label_values);
}

const char *scoria_node_annotation(scoria_node node, const char *key) {
  return text(&specs.annotations, node, key, scoria_plugin_nodes_annotation,
              scoria_plugin_nodes_annotation_values);
}

const char *scoria_node_name(scoria_node node) {
  refresh_specs();
  if (!specs.names.ptr) {
    KEEP_IN(&specs_arena, scoria_plugin_nodes_names(&specs.names));
  }
  return scoria_lift(specs.names.ptr[node.id]);
}

double scoria_node_allocatable(scoria_node node, scoria_resource resource) {
  refresh_specs();
  return numbers(&specs.allocatable, &specs_arena, resource,
                 scoria_plugin_nodes_allocatable)[node.id];
}

double scoria_node_requested(scoria_node node, scoria_resource resource) {
  refresh_usage();
  return numbers(&requested, &usage_arena, resource, scoria_plugin_nodes_requested)[node.id];
}

double scoria_node_free(scoria_node node, scoria_resource resource) {
  return scoria_node_allocatable(node, resource) - scoria_node_requested(node, resource);
}

bool scoria_node_cordoned(scoria_node node) {
  refresh_specs();
  if (!specs.cordoned) {
    KEEP_IN(&specs_arena, specs.cordoned = scoria_allocate(specs.layout.rows));
    memset(specs.cordoned, false, specs.layout.rows);
    scoria_plugin_nodes_list_node_id_t cordoned;
    scoria_plugin_nodes_cordoned(&cordoned);
    for (size_t at = 0; at < cordoned.len; at++) {
      specs.cordoned[cordoned.ptr[at]] = true;
    }
  }
  return specs.cordoned[node.id];
}

scoria_plugin_nodes_list_taint_t scoria_node_taints(scoria_node node) {
  refresh_specs();
  if (!specs.taints.rows.ptr) {
    KEEP_IN(&specs_arena, scoria_plugin_nodes_taints(&specs.taints));
  }
  return specs.taints.sets.ptr[specs.taints.rows.ptr[node.id]];
}

scoria_nodes scoria_all_nodes() {
  scoria_depend_on_other_nodes();
  refresh_specs();
  if (!specs.present.ptr) {
    KEEP_IN(&specs_arena, scoria_plugin_nodes_present(&specs.present));
  }
  return (scoria_nodes){(const scoria_node *)specs.present.ptr, specs.present.len};
}
