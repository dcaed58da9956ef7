"""openapi.yaml and the WADL against the server."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab import Lab, ZoneSpec
from lab.files import ROOT
from support import hive
from support.rest import finish, send

OPENAPI = ROOT / "api/openapi.yaml"
WADL = {"": "http://wadl.dev.java.net/2009/02"}
REPAIR = (
    "truthZone dbName tableName partName indexName addMissing=true removeExtra=true "
    "updateDifferent=true simpleCheck=true"
)
# The routes of the Live Hive guide's section 6, with their parameters and defaults.
GUIDE = {
    "POST consistencyCheck": "dbName tableName simpleCheck=true",
    "POST consistencyCheck/{ruleIdentity}": "dbName tableName simpleCheck=true",
    "GET consistencyCheck/{taskIdentity}": "withDiffs=false",
    "GET consistencyCheck/{taskIdentity}/diffs": (
        "pageSize=2147483647 page=0 dbName tableName partitions=false indexes=false"
    ),
    "PUT repair": f"{REPAIR} recursive=false",
    "PUT repair/{ruleIdentity}": f"{REPAIR} recursive=true",
    "GET hiveRegex": "",
    "GET hiveRegex/{id}": "dbName tableName path",
    "DELETE hiveRegex/{id}": "",
    "PUT hiveRegex/addHiveRule": "",
    "GET hiveRegex/active": "",
    "GET hiveReplicatedDirectories": "",
    "GET hiveReplicatedDirectories/{regexRuleId}": "",
    "GET hiveReplicatedDirectories/path": "path",
    "GET hiveMetastore/{ruleId}/databases": "databaseFilter",
    "GET hiveMetastore/{ruleId}/databases/{databaseName}": "",
    "GET hiveMetastore/{ruleId}/{databaseName}/tables": "tableFilter",
    "GET hiveMetastore/{ruleId}/{databaseName}/tables/{tableName}": "",
    "GET hiveMetastore/{ruleId}/summary": "",
}


@pytest.fixture(scope="module")
def zone(tmp_path_factory):
    """Of a lab of its own, where random calls harm no other test."""
    with Lab.up(tmp_path_factory.mktemp("description"), [ZoneSpec(), ZoneSpec()]) as lab:
        yield lab.zones[0]


def methods(wadl):
    for resource in wadl.iterfind("resources/resource", WADL):
        for method in resource.iterfind("method", WADL):
            parameters = [each.attrib for each in method.iterfind("request/param", WADL)]
            yield method.get("name"), resource.get("path"), method.get("id"), parameters


def test_the_wadl_has_every_route_and_default_of_the_guide(zone):
    wadl = send(zone, "GET", zone.api.url.replace("/plugin/hive", "/fusion/application.wadl"))
    assert wadl.body == send(zone, "GET", "/application.wadl?detail=true").body
    assert wadl.xml.find("resources", WADL).get("base") == zone.api.url + "/"
    served = {
        f"{method} {path}": {
            f"{each['name']}={each.get('default', '')}".rstrip("=") for each in parameters
        }
        for method, path, _, parameters in methods(wadl.xml)
    }
    for route, parameters in GUIDE.items():
        assert set(parameters.split()) <= served[route], route


def test_openapi_has_exactly_the_servers_routes_parameters_and_status_fields(zone):
    document = yaml.safe_load(OPENAPI.read_text())

    def described(reference):
        parameter = document["components"]["parameters"][reference["$ref"].rpartition("/")[2]]
        default = str(parameter["schema"].get("default", "")).lower()
        return parameter["name"], default, parameter.get("required", False)

    def shape(path):
        return re.sub(r"\{\w+\}", "{}", path.lstrip("/"))

    assert {
        (method.upper(), shape(path), operation["operationId"]): {
            described(reference) for reference in operation.get("parameters", [])
        }
        for path, item in document["paths"].items()
        for method, operation in item.items()
        if method != "parameters"
    } == {
        (method, shape(path), name): {
            (each["name"], each.get("default", ""), "required" in each) for each in parameters
        }
        for method, path, name, parameters in methods(send(zone, "GET", "/application.wadl").xml)
    }
    schemas, status = document["components"]["schemas"], zone.api.status()
    assert set(status) <= set(schemas["Status"]["properties"])
    assert set(status["follower"]) <= set(schemas["Follower"]["properties"])


def test_schemathesis_finds_no_departure_from_openapi(zone, tmp_path):
    zone.api.add_hive_rule("sales", ruleIdentity="sales")
    with zone.client(direct=True) as direct:
        direct.create_database(hive.database("sales"))
        hive.create(direct, "sales", "orders", "1")
    # With an event there, few of the calls to /events wait for one.
    with zone.client() as client:
        hive.set_parameters(client, "sales", "orders", announced="yes")
    task = finish(zone, "POST", "/consistencyCheck/sales?simpleCheck=false")["taskIdentity"]
    zone.api.call("PUT", "/schedules/sales?intervalSeconds=86400")
    # Reads name real things, so that their answers are checked as well as their refusals.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [headers]
        Authorization = "Bearer {zone.api.token}"
        Accept = "application/json"
        # Random places must not be written to, or connected to.
        [[operations]]
        include-operation-id = ["startDump", "startLoad", "addPolicy", "setRuleFiles"]
        enabled = false
        [[operations]]
        include-method = "GET"
        include-path-regex = "^/(consistencyCheck|tasks|hive[MR]e[tp]|schedules|explain|databases)"
        [operations.parameters]
        "path.identity" = "{task}"
        "path.taskIdentity" = "{task}"
        "path.ruleIdentity" = "sales"
        "path.databaseName" = "sales"
        "path.tableName" = "orders"
    """)
    checks = (
        "not_a_server_error,status_code_conformance,content_type_conformance,"
        "response_headers_conformance,response_schema_conformance,ignored_auth"
    )
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        OPENAPI,
        "--url",
        zone.api.url,
    ]
    command += ["--checks", checks, "--phases=examples,fuzzing", "--mode=all", "--max-examples=6"]
    command += ["--seed=1", "--generation-database=none", "--no-color"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert re.search(r"\d{3,} generated", ended.stdout), ended.stdout
