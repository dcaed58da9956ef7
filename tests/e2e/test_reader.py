"""The catalog reader, over REST and through skepctl."""

from lab import ttypes
from lab.net import free_addresses
from support import hive
from support.labs import reconfigured
from support.rest import send
from support.runs import metastore_of, path
from support.skepctl import skepctl


def test_partitions_are_chosen_and_their_locations_computed_or_fetched(lab, home_db, one, tmp_path):
    zone = lab.zones[0]
    table = hive.create(one, home_db, "t", keys=["region", "day"])
    days = ("2024/04/30", "2024/05/01", "2024/06/01", "soon")
    one.add_partitions(
        [hive.partition(table, where, day) for where in ("eu", "us") for day in days]
    )
    route = f"/databases/{home_db}/tables/T/partitions"

    def listed(**parameters):
        return zone.api.call("GET", path(route, **parameters))

    may = listed(partitionValues="Region=eu|asia", datePatterns="day=yyyy/MM/dd", to="2024-05")
    assert [each["values"] for each in may["partitions"]] == [["eu", day] for day in days[:2]]
    assert (may["total"], may["unparsed"]) == (2, ["region=eu/day=soon"])
    assert listed() == listed(locations="fetch")
    assert listed(pageSize=3, page=2)["partitions"] == listed()["partitions"][6:]

    one.add_partition(hive.partition(table, "za", "x", location=f"file:{tmp_path}"))
    assert "region=za/day=x" in listed()["warning"]
    assert listed(locations="fetch")["partitions"][-1]["location"] == f"file:{tmp_path}"
    assert "wrong for 1 of 9" in skepctl(zone, "ls", f"{home_db}.t").err
    assert (
        "no partition key typo"
        in send(zone, "GET", f"{route}?partitionValues=typo=1").json["error"]
    )
    assert send(zone, "GET", f"/databases/{home_db}/tables/absent/partitions").status == 404


def test_tables_are_listed_and_described_with_or_without_a_host(lab, home_db, one):
    zone = lab.zones[0]
    nested = "map<string,array<struct<a:decimal(10,2),b:uniontype<int,string>>>>"
    custom = hive.table(home_db, "custom", ["p"], columns={"id": "int", "deep": nested})
    custom.sd.inputFormat = "com.example.NoSuchFormat"
    custom.sd.serdeInfo = ttypes.SerDeInfo(None, "com.example.NoSuchSerDe", {})
    one.create_table(custom)
    hive.create(one, home_db, "text")
    one.create_table(hive.view(home_db, "v"))

    several = f"thrift://{next(free_addresses())},{metastore_of(zone)}"
    for where in (), ("--metastore", several):
        assert home_db in skepctl(zone, "ls", *where).rows
        tables = ["TABLE TYPE", "custom MANAGED_TABLE", "text MANAGED_TABLE"]
        assert skepctl(zone, "ls", home_db, *where).rows == tables
        assert skepctl(zone, "ls", home_db, "--views", *where).rows == [*tables, "v VIRTUAL_VIEW"]
        assert "Format TEXTFILE" in skepctl(zone, "describe", f"{home_db}.text", *where).rows
        shown = skepctl(zone, "describe", f"{home_db}.custom", "--json", *where).json
        assert (shown["format"], shown["serde"]) == ("CUSTOM", "com.example.NoSuchSerDe")
        members = [
            {"name": "a", "type": "decimal(10,2)"},
            {"name": "b", "type": {"uniontype": ["int", "string"]}},
        ]
        assert [column["type"] for column in shown["columns"] + shown["partitionKeys"]] == [
            "int",
            {"map": {"key": "string", "value": {"array": {"struct": members}}}},
            "string",
        ]


def test_a_silent_metastore_is_given_up_after_the_chosen_time(lab):
    zone = lab.zones[0]
    silent = metastore_of(zone)
    with reconfigured(lab, zone, {"skep.metastore.read.timeout.ms": "700"}):
        zone.metastore.pause()
        try:
            runs = {
                "700 ms": [skepctl(zone, "ls"), skepctl(zone, "describe", "a.b")],
                "1000 ms": [
                    skepctl(zone, *words, "--timeout", "1")
                    for words in (
                        ["ls", "--metastore", silent],
                        ["describe", "a.b", "--metastore", silent],
                        ["diff", silent, silent],
                    )
                ],
            }
        finally:
            zone.metastore.resume()
    for waited, its_runs in runs.items():
        for run in its_runs:
            assert (run.code, waited in run.err) == (2, True), run.err
