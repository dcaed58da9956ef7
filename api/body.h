/* Reads the body of a request, in JSON or XML, against the fields that its route takes. */
#pragma once

#include "common/option.h"

typedef struct {
    const char *element; /* The root in XML. */
    const Option *fields;
} BodyShape;

/* A JSON object with only those fields, each of its type. `content_type` may be NULL. */
json_t *body_parse(const BodyShape *shape, const char *content_type, const char *data, gsize size,
                   GError **error);
