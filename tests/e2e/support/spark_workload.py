"""The statements of spark-workload.sql, and what they leave."""

from pathlib import Path
from typing import Any

STATEMENTS = (Path(__file__).parents[1] / "spark-workload.sql").read_text().splitlines()
DATABASES = ("directory", "sales", "scratch")
# The zones are compared before these too, since they remove what would otherwise go unseen.
REMOVALS = ("DROP TABLE people", "DROP TABLE hl PURGE", "DROP DATABASE scratch CASCADE")
TABLES = {"d", "db", "dc2", "dcp", "de", "djson", "dp2", "h", "hb", "hc", "he2", "hp2", "v2"}


def all_rows(spark: Any) -> dict[str, list[str]]:
    return {name: sorted(map(str, spark.sql(f"SELECT * FROM sales.{name}"))) for name in TABLES}
