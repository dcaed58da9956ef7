/* The routes with which `skepctl doctor` tests this zone's metastore and storage. */
#include "api/router.h"

const Route *diagnosis_routes(void)
{
    static const Option filter[] = {{TEXT_OPTION("databaseFilter")}, {0}};
    static const Option root[] = {{TEXT_OPTION("pathRule")}, {0}};
    static const Route routes[] = {
        {"GET", "/diagnosis", "diagnoseZone", route_run_command, "diagnosis",
         .command = "diagnosis.zone", .parameters = filter},
        {"GET", "/diagnosis/{databaseName}", "diagnoseDatabase", route_run_command, "diagnosis",
         .command = "diagnosis.database"},
        {"POST", "/diagnosis/{databaseName}", "tryWriting", route_run_command, "trial",
         .command = "diagnosis.write", .parameters = root},
        {0},
    };
    return routes;
}
