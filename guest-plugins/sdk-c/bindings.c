// The generated bindings. All that they would free belongs to an arena.

#include <stdlib.h>

#pragma clang diagnostic ignored "-Wmissing-prototypes"
#pragma clang diagnostic ignored "-Wunused-parameter"
#define free(memory) ((void)(memory))
#include "wit.c" // NOLINT(bugprone-suspicious-include)

// The build adds the component's type itself.
void __component_type_object_force_link_wit() {}
