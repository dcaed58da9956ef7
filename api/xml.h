/*
 * Converts between JSON values and XML.
 *
 * A field is an element; a list holds one element for each item, named in the
 * singular (<zones><zone>); what is keyed by zone has an attribute (<roots><root zone="…">);
 * what is keyed by users' text is a list of <entry><key/><value/></entry>.
 */
#pragma once

#include "common/option.h"
#include "common/xml_file.h"

char *xml_dump(xmlDoc *document);

/* An object whose one field is named `root` is written as that field. */
char *xml_write(const char *root, json_t *value);
/* Reads a document whose root is `element`. The result is not yet checked against `fields`. */
json_t *xml_read(const char *element, const Option *fields, const char *data, gsize size,
                 GError **error);
