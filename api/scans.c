/* The routes of the scans of files and of the catalog, and of what those hold back. */
#include "api/router.h"

/* The route's detail is the command that shows the scan. */
static Reply start_scan(const Request *request)
{
    return route_start(request, request->route->detail, "scan");
}

/* A path's variables are text. One that is no number stays so, and the command refuses it. */
static Reply get_scan(const Request *request)
{
    guint64 number = 0;
    if (g_ascii_string_to_unsigned(request_text(request, "scan"), 10, 0, G_MAXINT64, &number, NULL))
        json_object_set_new(request->arguments, "scan", json_integer((json_int_t)number));
    return route_run_command(request);
}

const Route *scan_routes(void)
{
    static const Option scan[] = {WAIT, {0}};
    static const Option confirm[] = {
        {TEXT_OPTION("dbName")}, {TEXT_OPTION("tableName")}, WAIT, {0}};
    static const Option container[] = {{TEXT_OPTION("dbName")}, {TEXT_OPTION("tableName")}, {0}};
    static const Route routes[] = {
        {"POST", "/files/scans", "scanFiles", start_scan, "scan", "files.scan", .parameters = scan,
         .detail = "files.scanned"},
        {"GET", "/files/scans/{scan}", "getFileScan", get_scan, "scan", .command = "files.scanned"},
        {"POST", "/files/confirm", "confirmFiles", start_scan, "scan", "files.confirm",
         .parameters = confirm, .detail = "files.scanned"},
        {"POST", "/files/accept", "acceptConflicts", route_run_command, "accepted", "files.accept",
         .parameters = container},

        {"POST", "/catalog/scans", "scanCatalog", start_scan, "scan", "follower.scan",
         .parameters = scan, .detail = "follower.scanned"},
        {"GET", "/catalog/scans/{scan}", "getCatalogScan", get_scan, "scan",
         .command = "follower.scanned"},
        {"POST", "/catalog/confirm", "confirmCatalog", route_run_command, "confirmation",
         "follower.confirm", .parameters = container},
        {0},
    };
    return routes;
}
