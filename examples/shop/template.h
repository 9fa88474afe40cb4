/* HTML templates, in a subset of Mustache. Every value is escaped: there is no way not to.
 *
 *   {{name}}                a string or an integer
 *   {{#name}}...{{/name}}   once for each object of an array, or once if the value is not empty
 *   {{^name}}...{{/name}}   once if the value is missing, false, 0, "" or []
 *   {{>file}}               another template
 */
#ifndef SHOP_TEMPLATE_H
#define SHOP_TEMPLATE_H

#include <jansson.h>

/* Fills in the asset `file`. The caller frees the result. */
char *template_render(const char *file, const json_t *values);

#endif
