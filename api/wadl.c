/* The WADL, written from the tables of routes. */
#include "api/router.h"
#include "api/xml.h"
#include "common/containers.h"

static void set(xmlNode *node, const char *attribute, const char *value)
{
    if (value != NULL)
        xmlNewProp(node, BAD_CAST attribute, BAD_CAST value);
}

static xmlNode *add(xmlNode *parent, const char *element, const char *attribute, const char *value)
{
    xmlNode *child = xmlNewChild(parent, NULL, BAD_CAST element, NULL);
    set(child, attribute, value);
    return child;
}

static void add_parameter(xmlNode *parent, const Option *parameter, const char *style)
{
    static const char *const types[] = {
        [OPTION_TEXT] = "xs:string",
        [OPTION_FLAG] = "xs:boolean",
        [OPTION_NUMBER] = "xs:int",
    };
    xmlNode *node = add(parent, "param", "name", parameter->name);
    set(node, "style", style);
    set(node, "type", parameter->max > G_MAXINT32 ? "xs:long" : types[parameter->type]);
    set(node, "default", parameter->default_text);
    set(node, "required", parameter->required ? "true" : NULL);
}

static void add_variables(xmlNode *resource, const char *path)
{
    for (const char *at = strchr(path, '{'); at != NULL; at = strchr(at + 1, '{')) {
        g_autofree char *name = g_strndup(at + 1, strcspn(at + 1, "}"));
        add_parameter(resource, &(Option){TEXT_OPTION(name)}, "template");
    }
}

static void add_representations(xmlNode *parent, const char *element)
{
    set(add(parent, "representation", "mediaType", "application/xml"), "element", element);
    if (element != NULL)
        add(parent, "representation", "mediaType", "application/json");
}

static void add_method(xmlNode *resource, const Route *route)
{
    xmlNode *method = add(resource, "method", "id", route->name);
    set(method, "name", route->method);
    if (route->parameters != NULL || route->body != NULL) {
        xmlNode *request = add(method, "request", NULL, NULL);
        for (const Option *each = route->parameters; each != NULL && each->name != NULL; each++)
            add_parameter(request, each, "query");
        if (route->body != NULL)
            add_representations(request, route->body->element);
    }
    add_representations(add(method, "response", NULL, NULL), route->element);
}

static void add_resources(xmlNode *resources)
{
    g_autoptr(GPtrArray) routes = router_list();
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const Route, route, routes) {
        xmlNode *resource = g_hash_table_lookup(by_path, route->path);
        if (resource == NULL) {
            resource = add(resources, "resource", "path", route->path + 1);
            add_variables(resource, route->path);
            g_hash_table_insert(by_path, (gpointer)route->path, resource);
        }
        add_method(resource, route);
    }
}

static Reply get_wadl(const Request *request)
{
    g_autoptr(xmlDoc) document = xmlNewDoc(BAD_CAST "1.0");
    xmlNode *root = xmlNewDocNode(document, NULL, BAD_CAST "application", NULL);
    xmlDocSetRootElement(document, root);
    xmlSetNs(root, xmlNewNs(root, BAD_CAST "http://wadl.dev.java.net/2009/02", NULL));
    xmlNewNs(root, BAD_CAST "http://www.w3.org/2001/XMLSchema", BAD_CAST "xs");
    add(root, "doc", "title", "Skep " SKEP_RELEASE);
    g_autofree char *base = g_strconcat(request->base_url, "/", NULL);
    add_resources(add(root, "resources", "base", base));
    return (Reply){.status = MHD_HTTP_OK, .document = xml_dump(document)};
}

const Route *wadl_routes(void)
{
    /* In the guide, `detail` asks for every route. They are always all there. */
    static const Option parameters[] = {{FLAG_OPTION("detail", "false")}, {0}};
    static const Route routes[] = {
        {"GET", "/application.wadl", "getWadl", get_wadl, .parameters = parameters},
        {0},
    };
    return routes;
}
