/* Scans a view's SQL for the names of tables. */
#include "hive/view_text.h"

#include <string.h>

#include "hive/ids.h"
#include "hive/table.h"

#define TRINO_VIEW "^/\\* Presto (?:Materialized )?View: ([A-Za-z0-9+/=]+) \\*/"
#define SPARK_NAMESPACE "view.catalogAndNamespace.part.1"
#define SPARK_2_NAMESPACE "view.default.database"

/* ---- Tokens ---- */

typedef enum { TOKEN_INDICATOR, TOKEN_WORD, TOKEN_QUOTED } TokenKind;

typedef struct {
    TokenKind kind;
    char *text; /* In lower case. Of a string, only its quote. */
} Token;

static void token_clear(Token *token)
{
    g_free(token->text);
}

static gboolean is_in_word(char letter)
{
    return g_ascii_isalnum(letter) || letter == '_' || (guchar)letter >= 0x80;
}

static const char *skip_past(const char *at, const char *ending)
{
    const char *found = strstr(at, ending);
    return found != NULL ? found + strlen(ending) : at + strlen(at);
}

/* Gives what follows the closing quote. A quote that is written twice stands for itself. */
static const char *read_quoted(const char *at, gboolean has_escapes, GString *content)
{
    char quote = *at++;
    for (; *at != '\0' && (*at != quote || at[1] == quote); at++) {
        if (*at == quote || (has_escapes && quote != '`' && *at == '\\' && at[1] != '\0'))
            at++;
        g_string_append_c(content, *at);
    }
    return *at != '\0' ? at + 1 : at;
}

static const char *read_token(const char *at, gboolean has_escapes, GArray *tokens)
{
    GString *text = g_string_new(NULL);
    TokenKind kind = is_in_word(*at)      ? TOKEN_WORD
                     : strchr("`\"", *at) ? TOKEN_QUOTED
                                          : TOKEN_INDICATOR;
    if (kind == TOKEN_WORD) {
        while (is_in_word(*at))
            g_string_append_c(text, *at++);
    } else if (kind == TOKEN_QUOTED) {
        at = read_quoted(at, has_escapes, text);
    } else if (*at == '\'') {
        at = read_quoted(at, has_escapes, text);
        g_string_assign(text, "'");
    } else {
        g_string_append_c(text, *at++);
    }
    Token token = {kind, g_string_free(g_string_ascii_down(text), FALSE)};
    g_array_append_val(tokens, token);
    return at;
}

static GArray *tokenize(const char *at, gboolean has_escapes)
{
    GArray *tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    g_array_set_clear_func(tokens, (GDestroyNotify)token_clear);
    while (*at != '\0') {
        if (g_ascii_isspace(*at))
            at++;
        else if (at[0] == '-' && at[1] == '-')
            at = skip_past(at, "\n");
        else if (at[0] == '/' && at[1] == '*')
            at = skip_past(at + 2, "*/");
        else
            at = read_token(at, has_escapes, tokens);
    }
    return tokens;
}

static gboolean token_is(const GArray *tokens, guint index, const char *text)
{
    return index < tokens->len && g_array_index(tokens, Token, index).kind != TOKEN_QUOTED &&
           strcmp(g_array_index(tokens, Token, index).text, text) == 0;
}

static gboolean token_is_any(const GArray *tokens, guint index, const char *const *words)
{
    const Token *token = &g_array_index(tokens, Token, index);
    return token->kind == TOKEN_WORD && g_strv_contains(words, token->text);
}

static const char *name_at(const GArray *tokens, guint index)
{
    return index < tokens->len && g_array_index(tokens, Token, index).kind != TOKEN_INDICATOR
               ? g_array_index(tokens, Token, index).text
               : NULL;
}

/* ---- Queries ---- */

typedef struct {
    const GArray *tokens;
    const char *database;
    GHashTable *subqueries; /* The names that WITH gives. */
    TableFn visit;
    gpointer data;
} Query;

/* NAME AS (, or NAME (COLUMN, ...) AS (. */
static gboolean names_subquery(const GArray *tokens, guint index)
{
    guint next = index + 1;
    if (token_is(tokens, next, "(")) {
        do
            next += 2;
        while (name_at(tokens, next - 1) != NULL && token_is(tokens, next, ","));
        if (!token_is(tokens, next++, ")"))
            return FALSE;
    }
    return name_at(tokens, index) != NULL && token_is(tokens, next, "as") &&
           token_is(tokens, next + 1, "(");
}

/* Reads [[CATALOG.]DATABASE.]TABLE, and gives the index of its last token. */
static guint read_table(const Query *query, guint index)
{
    const GArray *tokens = query->tokens;
    const char *database = NULL;
    for (; token_is(tokens, index + 1, ".") && name_at(tokens, index + 2) != NULL; index += 2)
        database = name_at(tokens, index);
    const char *table = name_at(tokens, index);
    gboolean is_function = token_is(tokens, index + 1, "(");
    if (!is_function && (database != NULL || !g_hash_table_contains(query->subqueries, table)))
        query->visit(database ?: query->database, table, query->data);
    return index;
}

static void read_tables(const Query *query)
{
    static const char *const BEFORE_TABLE[] = {"from", "join", "table", NULL};
    static const char *const OTHER_CLAUSES[] = {
        "select", "with",   "values", "where",   "group",      "having", "order",
        "sort",   "window", "limit",  "cluster", "distribute", NULL};
    const GArray *tokens = query->tokens;
    /* For each parenthesis that is open, whether a comma outside it leads to another table. */
    g_autoptr(GByteArray) outer = g_byte_array_new();
    guint8 is_in_from = FALSE;
    gboolean expects_table = FALSE;
    for (guint i = 0; i < tokens->len; i++) {
        if (token_is(tokens, i, "(")) {
            g_byte_array_append(outer, &is_in_from, 1);
            is_in_from = expects_table != FALSE;
        } else if (token_is(tokens, i, ")") && outer->len > 0) {
            is_in_from = outer->data[outer->len - 1];
            g_byte_array_set_size(outer, outer->len - 1);
            expects_table = FALSE;
        } else if (token_is_any(tokens, i, BEFORE_TABLE)) {
            /* Not so in IS DISTINCT FROM. */
            expects_table = i == 0 || !token_is(tokens, i - 1, "distinct");
            is_in_from = is_in_from || expects_table;
        } else if (token_is_any(tokens, i, OTHER_CLAUSES)) {
            is_in_from = expects_table = FALSE;
        } else if (expects_table && name_at(tokens, i) != NULL) {
            i = read_table(query, i);
            expects_table = FALSE;
        } else {
            expects_table = is_in_from && token_is(tokens, i, ",");
        }
    }
}

static void read_query(const char *text, gboolean has_escapes, const char *database, TableFn visit,
                       gpointer data)
{
    g_autoptr(GArray) tokens = tokenize(text, has_escapes);
    g_autoptr(GHashTable) subqueries = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < tokens->len; i++) {
        if (names_subquery(tokens, i))
            g_hash_table_add(subqueries, (char *)name_at(tokens, i));
    }
    g_autofree char *lower = g_ascii_strdown(database, -1);
    read_tables(&(Query){tokens, lower, subqueries, visit, data});
}

/* ---- Engines ---- */

/* Trino keeps JSON, in Base64, within a comment. */
static json_t *read_trino_definition(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(TRINO_VIEW, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return NULL;
    g_autofree char *encoded = g_match_info_fetch(match, 1);
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded, &size);
    return json_loadb((const char *)decoded, size, 0, NULL);
}

void view_for_each_table(const Value *view, const char *database, TableFn visit, gpointer data)
{
    const char *original = value_field_text(view, TABLE_VIEW_ORIGINAL_TEXT) ?: "";
    const char *expanded = value_field_text(view, TABLE_VIEW_EXPANDED_TEXT) ?: "";
    g_autoptr(json_t) trino = read_trino_definition(original);
    if (trino != NULL) {
        read_query(member_text_or_empty(trino, "originalSql"), FALSE,
                   member_text(trino, "schema") ?: database, visit, data);
        return;
    }
    /* Hive qualifies the names in the expanded text. Spark notes the database that was in use. */
    const char *in_use =
        table_parameter(view, SPARK_NAMESPACE) ?: table_parameter(view, SPARK_2_NAMESPACE);
    read_query(*expanded != '\0' ? expanded : original, TRUE, in_use ?: database, visit, data);
}
