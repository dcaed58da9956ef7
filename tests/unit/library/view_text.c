/* Which tables the text of a view names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "hive/ids.h"
#include "hive/table.h"
#include "hive/view_text.h"

static void append_name(const char *database, const char *table, gpointer names)
{
    g_string_append_printf(names, "%s.%s ", database, table);
}

static void assert_reads(const Value *view, const char *expected)
{
    g_autoptr(GString) names = g_string_new(NULL);
    view_for_each_table(view, "own", append_name, names);
    assert_string_equal(g_strchomp(names->str), expected);
}

static Value *make_view(const char *original, const char *expanded)
{
    Value *view = value_new_struct();
    value_set_text(view, TABLE_VIEW_ORIGINAL_TEXT, original);
    value_set_text(view, TABLE_VIEW_EXPANDED_TEXT, expanded);
    return view;
}

static void finds_tables_wherever_a_query_has_them(G_GNUC_UNUSED void **state)
{
    static const char *const CASES[][2] = {
        {"select `t`.`id` from `Sales`.`T`", "sales.t"},
        {"SELECT a, b FROM x, d.y AS z, spark_catalog.e.w ORDER BY a, b", "own.x d.y e.w"},
        {"select 1 from a join b on f(a.i, b.j) = 1, c where i in (select j, k from d)",
         "own.a own.b own.c own.d"},
        {"select 1 from (select i, j from a) s, (b cross join c)", "own.a own.b own.c"},
        {"with t as (select 1 from d.t), u (i, j) as (table v) select 1 from t, u", "d.t own.v"},
        {"select 'from a', 'it\\'s from b' /* from c */ -- from d\nfrom e", "own.e"},
        {"select i is distinct from j, k from a, unnest(x) union select l, m from `from`",
         "own.a own.from"},
        {"select 1 from `a``b` ) (( 'unclosed", "own.a`b"},
        {"from", ""},
    };
    for (guint i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(Value) view = make_view("select 1 from unexpanded", CASES[i][0]);
        assert_reads(view, CASES[i][1]);
    }
}

static void follows_the_database_that_spark_had_in_use(G_GNUC_UNUSED void **state)
{
    g_autoptr(Value) view = make_view("select * from t", "select * from t");
    value_put_text(table_parameters_to_change(view), "view.catalogAndNamespace.part.1", "Other");
    assert_reads(view, "other.t");
}

static void decodes_a_view_of_trino(G_GNUC_UNUSED void **state)
{
    static const char DEFINITION[] =
        "{\"originalSql\":\"SELECT '\\\\' FROM t, hive.\\\"d\\\".\\\"u\\\"\",\"schema\":\"s\"}";
    g_autofree char *encoded = g_base64_encode((const guchar *)DEFINITION, sizeof DEFINITION - 1);
    g_autofree char *text = g_strdup_printf("/* Presto View: %s */", encoded);
    g_autoptr(Value) view = make_view(text, "/* Presto View */");
    assert_reads(view, "s.t d.u");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_tables_wherever_a_query_has_them),
        cmocka_unit_test(follows_the_database_that_spark_had_in_use),
        cmocka_unit_test(decodes_a_view_of_trino),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
