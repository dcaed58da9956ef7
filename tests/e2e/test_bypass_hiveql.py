"""The HiveQL workload, in a HiveServer2 that writes straight to its metastore."""

import pytest

from support import following, mirrors, workload

pytestmark = pytest.mark.soak


@pytest.mark.parametrize("version", ["3.1", "4.0"])
def test_the_workload_needs_no_proxy(tmp_path, version):
    with following.logging_lab(tmp_path / "lab", [version] * 2, hiveserver2=True) as lab:
        zone, other = lab.zones
        with zone.session(direct=True) as session:
            for statement in workload.statements("rep_hiveql", zone.warehouse):
                statement.run(session)
        following.scan(zone)
        mirrors.scan(zone)
        following.converged(lab, "rep_hiveql")
        with other.session(direct=True) as session:
            session.sql("USE rep_hiveql")
            for query in workload.final_queries("rep_hiveql", other.warehouse):
                query.run(session)
