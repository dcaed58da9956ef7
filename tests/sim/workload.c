/* Builds the request for each random statement. */
#include "workload.h"

#include <string.h>

#include "model/call.h"

enum { TABLES = 1, MOVES = 2, PARTITIONS = 4, DATABASES = 8, FUNCTIONS = 16, EXTRAS = 32 };

/*
 * In a template, D is a database, T a table in it, U another table, F and G functions, V a
 * partition, X its first value, and K the table's keys. A flag that ends in '?' is optional.
 */
static const struct {
    guint family;
    guint weight;
    const char *template;
} choices[] = {
    {TABLES, 6, "alter T +column? +cascade? +elsewhere? +toggle? +large?"},
    {TABLES, 3, "drop T +keep?"},
    {MOVES, 6, "rename T U"},
    {PARTITIONS, 3, "add-partitions T V +lenient? +elsewhere? +large?"},
    {PARTITIONS, 4, "add-partitions T V V V +lenient"},
    {PARTITIONS, 3, "alter-partitions T V +elsewhere? +large?"},
    {PARTITIONS, 1, "alter-partitions T V V"},
    {PARTITIONS, 3, "drop-partitions T V V +lenient +keep?"},
    {PARTITIONS | MOVES, 3, "rename-partition T V V"},
    {PARTITIONS | MOVES, 3, "exchange T U X"},
    {DATABASES, 1, "alter-database D"},
    {DATABASES, 1, "drop-database D +cascade +keep?"},
    {DATABASES, 1, "drop-database D"},
    {FUNCTIONS, 2, "create-function F"},
    {FUNCTIONS, 1, "alter-function F"},
    {FUNCTIONS, 1, "alter-function F G"},
    {FUNCTIONS, 1, "drop-function F"},
    {EXTRAS, 2, "analyze T"},
    {EXTRAS | PARTITIONS, 2, "analyze T V"},
    {EXTRAS, 1, "forget T"},
    {EXTRAS, 1, "grant T"},
    {EXTRAS, 1, "revoke T"},
    {EXTRAS | DATABASES, 1, "grant D"},
};

typedef struct {
    const Workload *workload;
    Scheduler *scheduler;
    const char *database;
    char table[2];
    guint last_value;
} Picker;

Workload workload_choose(Scheduler *scheduler)
{
    Workload workload = {.families = TABLES};
    workload.databases = scheduler_chance(scheduler, 500) ? 1 : scheduler_between(scheduler, 2, 3);
    workload.tables = scheduler_between(scheduler, 1, workload.databases == 1 ? 3 : 2);
    workload.nested = scheduler_chance(scheduler, 250);
    for (guint family = MOVES; family <= EXTRAS; family <<= 1)
        workload.families |=
            scheduler_chance(scheduler, family <= PARTITIONS ? 650 : 250) ? family : 0;
    return workload;
}

static const char *pick_database(const Picker *picker)
{
    static const char *const names[] = {"sales", "hr", HOME_DATABASE};
    if (picker->workload->late_rule_active && scheduler_chance(picker->scheduler, 400))
        return "late";
    return names[scheduler_between(picker->scheduler, 0, picker->workload->databases - 1)];
}

static char pick_table(const Picker *picker)
{
    return (char)('a' + scheduler_between(picker->scheduler, 0, picker->workload->tables - 1));
}

static void append_value(Picker *picker, GString *text, gboolean whole)
{
    static const char *const flat[] = {"1", "2", "3", "x/y"};
    static const char *const nested[] = {"1,a", "1,b", "2,a", "3,a"};
    picker->last_value =
        (picker->last_value + (scheduler_chance(picker->scheduler, 800) ? 1 : 3)) % 4;
    const char *value = (picker->workload->nested ? nested : flat)[picker->last_value];
    g_string_append_len(text, value, (gssize)(whole ? strlen(value) : strcspn(value, ",")));
}

static void append_other_table(const Picker *picker, GString *text)
{
    const char *database = pick_database(picker);
    char table = pick_table(picker);
    if (table == picker->table[0] && strcmp(database, picker->database) == 0)
        table = table == 'a' ? 'b' : 'a';
    g_string_append_printf(text, "%s.%c", database, table);
}

static void append_word(Picker *picker, GString *text, const char *word)
{
    gboolean partitioned = (picker->workload->families & PARTITIONS) != 0;
    gboolean optional = g_str_has_suffix(word, "?");
    if ((optional && !scheduler_chance(picker->scheduler, 170)) ||
        (*word == 'K' && !scheduler_chance(picker->scheduler, partitioned ? 900 : 0)))
        return;
    g_string_append(text, text->len > 0 ? " " : "");
    if (*word == 'D')
        g_string_append(text, picker->database);
    else if (*word == 'T')
        g_string_append_printf(text, "%s.%s", picker->database, picker->table);
    else if (*word == 'U')
        append_other_table(picker, text);
    else if (*word == 'F' || *word == 'G')
        g_string_append_printf(text, "%s.%c", picker->database, g_ascii_tolower(*word));
    else if (*word == 'V' || *word == 'X')
        append_value(picker, text, *word == 'V');
    else if (*word == 'K')
        g_string_append(text, picker->workload->nested ? "+nested" : "+partitioned");
    else
        g_string_append_len(text, word, (gssize)strlen(word) - optional);
}

static const char *pick_template(const Picker *picker, const Model *model)
{
    Scheduler *scheduler = picker->scheduler;
    const Stored *table = model_table(model, picker->database, picker->table);
    if (scheduler_chance(scheduler, model_database(model, picker->database) == NULL ? 850 : 10))
        return "create-database D";
    if (scheduler_chance(scheduler, table == NULL ? 800 : 30))
        return scheduler_chance(scheduler, 80) ? "create T +view"
                                               : "create T K +external? +elsewhere? +large?";
    if (table != NULL && value_count(value_field(table->value, TBL_KEYS)) > 0 &&
        g_tree_nnodes(table->children) == 0 && scheduler_chance(scheduler, 600))
        return "add-partitions T V V V +lenient +elsewhere?";
    for (;;) {
        guint i = scheduler_between(scheduler, 0, G_N_ELEMENTS(choices) - 1);
        if ((choices[i].family & ~picker->workload->families) == 0 &&
            scheduler_between(scheduler, 1, 6) <= choices[i].weight)
            return choices[i].template;
    }
}

char *workload_next(const Workload *workload, const Zone *zone)
{
    Picker picker = {.workload = workload, .scheduler = scheduler_of(zone)};
    picker.database = pick_database(&picker);
    picker.table[0] = pick_table(&picker);
    picker.last_value = scheduler_between(picker.scheduler, 0, 3);
    g_auto(GStrv) words = g_strsplit(pick_template(&picker, zone->model), " ", -1);
    GString *text = g_string_new(NULL);
    for (char **word = words; *word != NULL; word++)
        append_word(&picker, text, *word);
    return g_string_free(text, FALSE);
}

char *workload_next_companion(const Workload *workload, const Zone *zone, const char *statement)
{
    Picker picker = {.workload = workload, .scheduler = scheduler_of(zone)};
    if (!g_str_has_prefix(statement, "add-partitions") || !scheduler_chance(picker.scheduler, 600))
        return NULL;
    g_auto(GStrv) words = g_strsplit(statement, " ", 3);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s", words[0], words[1]);
    picker.last_value = scheduler_between(picker.scheduler, 0, 3);
    append_word(&picker, text, "V");
    append_word(&picker, text, strstr(statement, "+lenient") != NULL ? "+lenient" : "+lenient?");
    return g_string_free(text, FALSE);
}
