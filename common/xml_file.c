/* Parses an XML file with libxml2, and words its errors. */
#include "common/xml_file.h"

#include <libxml/parser.h>
#include <libxml/parserInternals.h>

#include "common/error.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(xmlParserCtxt, xmlFreeParserCtxt)

typedef struct {
    const char *path;
    xmlErrorLevel fails_at;
    GError *first; /* Later errors only follow from it. */
} Parsing;

/* The library's own messages quote the text around the fault. */
static const char *describe_fault(int code)
{
    switch (code) {
    case XML_ERR_DOCUMENT_EMPTY:
        return "it does not start with a tag";
    case XML_ERR_DOCUMENT_END:
        return "something follows the last closing tag";
    case XML_ERR_INVALID_CHAR:
    case XML_ERR_INVALID_ENCODING:
    case XML_I18N_CONV_FAILED:
    case XML_IO_ENCODER:
        return "a control character, or bytes that are not in its encoding; save it as UTF-8";
    case XML_ERR_UNKNOWN_ENCODING:
    case XML_ERR_UNSUPPORTED_ENCODING:
        return "its encoding is unknown; save it as UTF-8";
    case XML_ERR_UNDECLARED_ENTITY:
    case XML_WAR_UNDECLARED_ENTITY:
    case XML_ERR_ENTITYREF_SEMICOL_MISSING:
    case XML_ERR_NAME_REQUIRED:
        return "a stray & or <, or an undeclared entity; in text, write &amp; and &lt;";
    case XML_ERR_ENTITY_LOOP:
        return "its entities hold themselves, or grow too large";
    case XML_ERR_TAG_NAME_MISMATCH:
    case XML_ERR_TAG_NOT_FINISHED:
    case XML_ERR_GT_REQUIRED:
        return "a tag is not closed, or is closed by another name";
    case XML_ERR_COMMENT_NOT_FINISHED:
    case XML_ERR_HYPHEN_IN_COMMENT:
        return "a comment is not closed, or holds --";
    case XML_ERR_CDATA_NOT_FINISHED:
        return "a CDATA section is not closed";
    case XML_ERR_STRING_NOT_STARTED:
    case XML_ERR_ATTRIBUTE_NOT_STARTED:
    case XML_ERR_ATTRIBUTE_WITHOUT_VALUE:
        return "an attribute has no value in plain quotes";
    case XML_ERR_RESERVED_XML_NAME:
        return "<?xml ...?> must come first, and in lower case";
    case XML_NS_ERR_UNDEFINED_NAMESPACE:
        return "a prefix, such as xi:, has no xmlns declaration";
    default:
        return "xmllint says more";
    }
}

char *xml_file_path_of(const char *uri)
{
    g_autofree char *host = NULL;
    g_autofree char *path = g_filename_from_uri(uri, &host, NULL);
    return host == NULL || g_str_equal(host, "localhost") ? g_steal_pointer(&path) : NULL;
}

static void keep_first_error(void *context, xmlError *problem)
{
    Parsing *parsing = context;
    if (parsing->first != NULL || problem->level < parsing->fails_at)
        return;
    g_autofree char *entity = problem->file != NULL ? xml_file_path_of(problem->file) : NULL;
    g_autofree char *own = g_canonicalize_filename(parsing->path, NULL);
    (void)FAIL(&parsing->first, "%s:%d: not well-formed XML: %s",
               entity != NULL && !g_str_equal(entity, own) ? entity : parsing->path, problem->line,
               describe_fault(problem->code));
}

static xmlParserInput *load_local_entity(const char *uri, const char *identity G_GNUC_UNUSED,
                                         xmlParserCtxt *parser)
{
    Parsing *parsing = parser->_private;
    g_autofree char *path = uri != NULL ? xml_file_path_of(uri) : NULL;
    xmlParserInput *input = path != NULL && g_file_test(path, G_FILE_TEST_IS_REGULAR)
                                ? xmlNewInputFromFile(parser, uri)
                                : NULL;
    if (input == NULL && parsing->first == NULL)
        (void)FAIL(&parsing->first, "%s: its DOCTYPE names %s, which %s", parsing->path,
                   path != NULL ? path : "a URL",
                   path != NULL ? "cannot be read" : "is not fetched: name a local copy");
    return input;
}

/* XML allows no space before its declaration. Moving that behind it keeps the lines' numbers. */
static void put_declaration_first(char *text)
{
    if (g_str_has_prefix(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    gsize space = strspn(text, " \t\r\n");
    const char *end = g_str_has_prefix(text + space, "<?xml") ? strstr(text, "?>") : NULL;
    if (end == NULL)
        return;
    gsize length = end + strlen("?>") - text;
    g_autofree char *start = g_strndup(text, length);
    for (gsize i = 0; i < length; i++)
        text[i] = start[(i + space) % length];
}

static xmlDoc *parse(Parsing *parsing, int options, GError **error)
{
    g_autofree char *text = NULL;
    gsize size = 0;
    if (!g_file_get_contents(parsing->path, &text, &size, error))
        return NULL;
    if (size == strspn(text, " \t\r\n"))
        return FAIL_NULL(error, "%s: it is empty", parsing->path);
    put_declaration_first(text);
    g_autofree char *absolute = g_canonicalize_filename(parsing->path, NULL);
    g_autofree char *uri = g_filename_to_uri(absolute, NULL, NULL);
    g_autoptr(xmlParserCtxt) parser = xmlNewParserCtxt();
    parser->_private = parsing;
    xmlSetStructuredErrorFunc(parsing, (xmlStructuredErrorFunc)keep_first_error);
    g_autoptr(xmlDoc) document = xmlCtxtReadMemory(parser, text, (int)MIN(size, G_MAXINT), uri,
                                                   NULL, options | XML_PARSE_NONET);
    xmlSetStructuredErrorFunc(NULL, NULL);
    if (parsing->first == NULL)
        return g_steal_pointer(&document) ?: FAIL_NULL(error, "%s: it is not XML", parsing->path);
    g_propagate_error(error, parsing->first);
    return NULL;
}

xmlDoc *xml_file_parse(const char *path, GError **error)
{
    return parse(&(Parsing){path, XML_ERR_FATAL, NULL}, 0, error);
}

xmlDoc *xml_file_parse_with_entities(const char *path, GError **error)
{
    xmlExternalEntityLoader usual = xmlGetExternalEntityLoader();
    xmlSetExternalEntityLoader(load_local_entity);
    xmlDoc *document = parse(&(Parsing){path, XML_ERR_ERROR, NULL},
                             XML_PARSE_NOENT | XML_PARSE_DTDLOAD | XML_PARSE_DTDATTR, error);
    xmlSetExternalEntityLoader(usual);
    return document;
}
