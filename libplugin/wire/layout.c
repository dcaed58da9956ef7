/* Builds the layouts of requests from rules/layouts.def. */
#include "wire/layout.h"

#include "wire/value.h"

#define PLAIN(kind) (&(const Layout){.type = (kind)})
#define BOOL PLAIN(T_BOOL)
#define I32 PLAIN(T_I32)
#define I64 PLAIN(T_I64)
#define STRING PLAIN(T_STRING)
#define FLAT PLAIN(T_STRUCT)
#define OF(name) (&LAYOUT_##name)
#define LIST(element) (&(const Layout){T_LIST, .items = {element, element}})
#define MAP(key, value) (&(const Layout){T_MAP, .items = {key, value}})
#define WITH_FIELDS(one_only, ...)                                                                 \
    {                                                                                              \
        T_STRUCT, one_only, .fields = (const LayoutField[]){__VA_ARGS__, {0}},                     \
    }

static const Layout LAYOUT_Table; /* It can hold itself. */

#define STRUCT(name, ...) static const Layout LAYOUT_##name = WITH_FIELDS(FALSE, __VA_ARGS__);
#define UNION(name, ...) static const Layout LAYOUT_##name = WITH_FIELDS(TRUE, __VA_ARGS__);
#define ARGUMENTS(method, ...)
#include "rules/layouts.def"
#undef STRUCT
#undef UNION
#undef ARGUMENTS

typedef struct {
    const char *method;
    Layout layout;
} Arguments;

#define STRUCT(name, ...)
#define UNION(name, ...)
#define ARGUMENTS(method, ...) {#method, WITH_FIELDS(FALSE, __VA_ARGS__)},
static const Arguments ALL_ARGUMENTS[] = {
#include "rules/layouts.def" /* NOLINT(readability-duplicate-include) */
};

static int compare_method(const void *key, const void *row)
{
    const skep_bytes *name = key;
    const char *known = ((const Arguments *)row)->method;
    int order = strncmp(name->data, known, name->size);
    return order != 0 ? order : -(strlen(known) > name->size);
}

const Layout *layout_of_arguments(skep_bytes method)
{
    const Arguments *found = bsearch(&method, ALL_ARGUMENTS, G_N_ELEMENTS(ALL_ARGUMENTS),
                                     sizeof *ALL_ARGUMENTS, compare_method);
    return found != NULL ? &found->layout : NULL;
}

const Layout *layout_of_field(const Layout *parent, int id)
{
    const LayoutField *field = parent != NULL ? parent->fields : NULL;
    while (field != NULL && field->layout != NULL && field->id != id)
        field++;
    return field != NULL ? field->layout : NULL;
}
