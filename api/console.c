/* Serves the console's files from the resources built into the program. */
#include "api/console.h"

#include "console_files.h"

/* Trusted types make the browser refuse any text that a script would turn into markup. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'; trusted-types 'none'"

static const char *resource_of(const char *path)
{
    return g_str_equal(path, "/") ? "/console/index.html" : path;
}

static const char *type_of(const char *resource)
{
    return g_str_has_suffix(resource, ".js")    ? "text/javascript; charset=utf-8"
           : g_str_has_suffix(resource, ".css") ? "text/css; charset=utf-8"
           : g_str_has_suffix(resource, ".svg") ? "image/svg+xml"
                                                : "text/html; charset=utf-8";
}

gboolean console_has_page(const char *method, const char *path)
{
    return (g_str_equal(method, MHD_HTTP_METHOD_GET) ||
            g_str_equal(method, MHD_HTTP_METHOD_HEAD)) &&
           *path != '\0' && !g_str_has_suffix(resource_of(path), "/") &&
           g_resource_get_info(console_files_get_resource(), resource_of(path), 0, NULL, NULL,
                               NULL);
}

enum MHD_Result console_respond(struct MHD_Connection *connection, const char *path)
{
    const char *resource = resource_of(path);
    g_autoptr(GBytes) file =
        g_resource_lookup_data(console_files_get_resource(), resource, 0, NULL);
    struct MHD_Response *response =
        http_response(type_of(resource), g_bytes_get_data(file, NULL), g_bytes_get_size(file));
    MHD_add_response_header(response, "Content-Security-Policy", POLICY);
    MHD_add_response_header(response, "Referrer-Policy", "no-referrer");
    return http_send(connection, MHD_HTTP_OK, response);
}
