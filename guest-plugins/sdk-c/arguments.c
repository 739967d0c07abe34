// Reads the conf's arguments. The host writes them as one valid JSON object.

#include "internal.h"

#include <math.h>
#include <stdlib.h>

typedef struct argument {
  struct argument *next;
  const char *name, *json;
  bool asked_for;
} argument;

static argument *arguments;
static const char *problem;
static const char SPACE[] = " \t\r\n";

// The end of the value, or of the key, that starts here.
static const char *skip(const char *at) {
  bool quoted = false;
  for (int depth = 0; quoted || depth > 0 || !strchr(",:}", *at); at++) {
    if (*at == '"') {
      quoted = !quoted;
    } else if (quoted) {
      at += *at == '\\';
    } else {
      depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    }
  }
  return at;
}

// The text of the string that starts here. The host escapes nothing but ASCII.
static const char *unquote(const char *at) {
  static const char ESCAPES[] = "bfnrt", ESCAPED[] = "\b\f\n\r\t";
  char *text = scoria_allocate(strlen(at)), *end = text;
  for (at++; *at != '"'; at++) {
    if (*at != '\\') {
      *end++ = *at;
    } else if (*++at == 'u') {
      *end++ = (char)strtol((char[]){at[3], at[4], '\0'}, nullptr, 16);
      at += 4;
    } else {
      const char *escape = strchr(ESCAPES, *at);
      *end++ = escape ? ESCAPED[escape - ESCAPES] : *at;
    }
  }
  *end = '\0';
  return text;
}

static const char *copy(const char *start, const char *end) {
  start += strspn(start, SPACE);
  return memcpy(scoria_allocate((size_t)(end - start)), start, (size_t)(end - start));
}

void scoria_open_arguments(const char *json) {
  for (const char *key = strchr(json, '"'); key;) {
    const char *colon = skip(key), *end = skip(colon + 1);
    argument *new = scoria_allocate(sizeof *new);
    *new = (argument){arguments, unquote(copy(key, colon)), copy(colon + 1, end), false};
    arguments = new;
    key = strchr(end, '"');
  }
}

const char *scoria_close_arguments() {
  // A misspelt argument is the likelier cause of a missing one, so it is reported first.
  for (const argument *given = arguments; given; given = given->next) {
    if (!given->asked_for) {
      return scoria_format("unknown argument `%s`", given->name);
    }
  }
  return problem;
}

// The argument's JSON, if it is given and starts with one of `starts`.
static const char *find(const char *name, bool required, const char *starts, const char *type) {
  argument *given = arguments;
  while (given && strcmp(given->name, name) != 0) {
    given = given->next;
  }
  if (!given) {
    problem = required ? scoria_format("missing argument `%s`", name) : problem;
    return nullptr;
  }
  given->asked_for = true;
  if (starts && !strchr(starts, *given->json)) {
    problem = scoria_format("argument `%s`: expected %s, not %s", name, type, given->json);
    return nullptr;
  }
  return given->json;
}

// After a problem the conf is refused, but the plugin's code runs on and must not meet nullptr.
const char *scoria_text_argument(const char *name, const char *fallback) {
  const char *json = find(name, !fallback, "\"", "a string");
  return json ? unquote(json) : fallback ? fallback : "";
}

double scoria_number_argument(const char *name, double fallback) {
  const char *json = find(name, isnan(fallback), "-0123456789", "a number");
  return json ? strtod(json, nullptr) : fallback;
}

bool scoria_flag_argument(const char *name, bool fallback) {
  const char *json = find(name, false, "tf", "true or false");
  return json ? *json == 't' : fallback;
}

const char *scoria_json_argument(const char *name, const char *fallback) {
  const char *json = find(name, !fallback, nullptr, nullptr);
  return json ? json : fallback ? fallback : "null";
}
