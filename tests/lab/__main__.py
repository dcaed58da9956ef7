"""./dev lab"""

import argparse
from dataclasses import replace
from pathlib import Path

from lab import Lab, ZoneSpec, program
from lab.session import as_text
from lab.storage import Layout


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return name.strip(), value


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev lab", description="Run zones on this machine.")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.add_argument("--dir", type=Path, required=True, help="the lab's folder")
        return added

    up = command("up", "Start new zones, and describe them in DIR/lab.json.")
    up.add_argument("--hive", help="each zone's version (default: 2.3, or 3.1 where 2.3 cannot do)")
    up.add_argument("--order", default="embedded", help="embedded (the default) or etcd")
    up.add_argument(
        "--storage",
        default="separate",
        help="separate (the default), shared or mixed local folders; file, hdfs or s3 for each "
        "zone, such as hdfs,s3; or one of those three alone, which all zones then share",
    )
    up.add_argument("--files", default="none", help="the path rule's: none or mirror")
    up.add_argument("--hiveserver2", action="store_true", help="give each zone a HiveServer2")
    up.add_argument("--event-log", action="store_true", help="have each metastore log its events")
    up.add_argument(
        "--set",
        type=setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a setting of Skep's for every zone; may be repeated",
    )
    up.add_argument("--kerberos", action="store_true", help="give each zone a KDC and a realm")
    up.add_argument("--metastores-only", action="store_true", help="start no proxy and no host")
    for name, purpose in ("kill", "End a part with SIGKILL."), ("start", "Start a part again."):
        parts = "zone1/host, /proxy, /metastore, /hiveserver2 or /hdfs; hdfs, s3 or etcd1"
        command(name, purpose).add_argument("part", help=parts)
    sql = command("sql", "Run a statement on a zone's HiveServer2, and print its rows.")
    sql.add_argument("--user", default="alice", help="who runs it (default: %(default)s)")
    sql.add_argument("zone", help="such as zone1")
    sql.add_argument("statement")
    command("down", "End every part. Files and logs stay.")
    return parser.parse_args()


def zone_specs(arguments: argparse.Namespace) -> list[ZoneSpec]:
    spec = ZoneSpec(
        settings=dict(arguments.set),
        kerberos=arguments.kerberos,
        hiveserver2=arguments.hiveserver2,
        event_log=arguments.event_log,
    )
    if arguments.hive:
        return [replace(spec, hive=version.strip()) for version in arguments.hive.split(",")]
    count = max(2, len(arguments.storage.split(",")))
    if any(map(spec.needs_installation, Layout.parse(arguments.storage, count).kinds)):
        spec = replace(spec, hive="3.1")
    return [spec] * count


def up(arguments: argparse.Namespace) -> None:
    lab = Lab.up(
        arguments.dir,
        zone_specs(arguments),
        order=arguments.order,
        storage=arguments.storage,
        files=arguments.files,
        metastores_only=arguments.metastores_only,
    )
    for zone in lab.zones:
        print(
            f"{zone.name}: proxy {zone.proxy_address}, Hive {zone.hive} metastore "
            f"{zone.metastore_address}, API {zone.api.url}"
            + (f", HiveServer2 {zone.hiveserver2.address}" if zone.hiveserver2 else "")
        )
    print(f"Tokens and warehouses are in {lab.folder / 'lab.json'}")


def sql(arguments: argparse.Namespace) -> None:
    zone = Lab.open(arguments.dir).zone(arguments.zone)
    for row in zone.sql(arguments.statement, arguments.user):
        print("\t".join(map(as_text, row)))


def main() -> None:
    arguments = parse_arguments()
    match arguments.command:
        case "up":
            up(arguments)
        case "kill":
            Lab.open(arguments.dir).part(arguments.part).kill()
        case "start":
            Lab.open(arguments.dir).start(arguments.part)
        case "sql":
            sql(arguments)
        case "down":
            Lab.open(arguments.dir).down()


program.run("lab", main)
