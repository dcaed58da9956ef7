/* Measures and prints aligned columns. */
#include "api/skepctl/table.h"

enum { GAP = 2 };

/* In a terminal's cells. */
static guint width_of(const char *text)
{
    guint width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (!g_unichar_iszerowidth(character))
            width += g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

/* A NULL row stands for the titles. */
static char *cell(const Column *column, const json_t *row)
{
    if (row == NULL)
        return g_strdup(column->title);
    g_autofree char *text = describe_value(json_object_get(row, column->field));
    return *text != '\0' ? escape(text) : g_strdup(column->if_empty ? column->if_empty : "-");
}

static void widen(const Column *columns, const json_t *row, guint *widths)
{
    for (guint i = 0; columns[i].title != NULL; i++) {
        g_autofree char *text = cell(&columns[i], row);
        widths[i] = MAX(widths[i], width_of(text));
    }
}

static void print_row(const Column *columns, const json_t *row, const guint *widths, Style style)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; columns[i].title != NULL; i++) {
        g_autofree char *text = cell(&columns[i], row);
        guint padding = columns[i + 1].title != NULL ? widths[i] - width_of(text) + GAP : 0;
        g_string_append_printf(line, "%s%*s", text, (int)padding, "");
    }
    put_styled(style, line->str);
    putchar('\n');
}

void table_print(const Column *columns, const json_t *rows, Style (*style_of)(const json_t *row))
{
    guint count = 0;
    while (columns[count].title != NULL)
        count++;
    g_autofree guint *widths = g_new0(guint, count);
    widen(columns, NULL, widths);
    FOR_EACH_ITEM (row, rows)
        widen(columns, row, widths);
    print_row(columns, NULL, widths, STYLE_BOLD);
    FOR_EACH_ITEM (row, rows)
        print_row(columns, row, widths, style_of != NULL ? style_of(row) : STYLE_PLAIN);
}

void table_print_if_any(const Column *columns, const json_t *rows)
{
    if (json_array_size(rows) == 0)
        return;
    say_blank_line();
    table_print(columns, rows, NULL);
}

void record_print(const Column *columns, const json_t *object)
{
    guint width = 0;
    for (const Column *column = columns; column->title != NULL; column++)
        if (json_object_get(object, column->field) != NULL)
            width = MAX(width, width_of(column->title));
    for (const Column *column = columns; column->title != NULL; column++) {
        g_autofree char *text = cell(column, object);
        if (json_object_get(object, column->field) != NULL)
            printf("%-*s%s\n", (int)width + GAP, column->title, text);
    }
}
