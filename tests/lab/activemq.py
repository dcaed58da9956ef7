"""Debian's ActiveMQ on loopback, and a JMS consumer of it."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.errors import LabError
from lab.files import LAB, write_secret
from lab.net import free_addresses
from lab.part import Part

HOME = Path("/usr/share/activemq")
JAVA = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
QUEUE = "skep.events"
# Both hold what STOMP would take for escapes.
USER = r"corp\notifier"
PASSWORD_END = r"\c:\\\x"
CONFIGURATION = """
<beans xmlns="http://www.springframework.org/schema/beans"
       xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
       xsi:schemaLocation="http://www.springframework.org/schema/beans
                           http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
                           http://activemq.apache.org/schema/core
                           http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="data">
    <plugins><simpleAuthenticationPlugin><users>
      <authenticationUser username="{user}" password="{password}" groups="users"/>
    </users></simpleAuthenticationPlugin></plugins>
    <transportConnectors>
      <transportConnector uri="tcp://{openwire}"/>
      <transportConnector uri="{scheme}://{stomp}"/>
    </transportConnectors>
  </broker>
</beans>
"""


@dataclass(frozen=True)
class Broker:
    part: Part
    consumer: Part
    password: str
    scheme: str

    @property
    def settings(self) -> dict[str, str]:
        """Those of a host that sends to it."""
        return {
            "skep.events.activemq.urls": f"{self.scheme}://{self.part.address}",
            "skep.events.activemq.user": USER,
            "skep.events.activemq.password.file": str(self.part.folder / "password"),
        }

    def consumed(self) -> list[Any]:
        """The events that the consumer has received, repeats included."""
        lines = self.consumer.log.read_text().split("\n")[:-1]
        pairs = [line.split("\t") for line in lines if "\t{" in line]
        events = [json.loads(text) for _, text in pairs]
        if [event["statement"] for event in events] != [statement for statement, _ in pairs]:
            raise LabError(f"a message's property and text differ in {self.consumer.log}")
        return events


@contextmanager
def running(folder: Path, key_store: Path | None = None) -> Iterator[Broker]:
    """With a PKCS #12 file, whose password is its name, STOMP goes over TLS."""
    scheme = "stomp+ssl" if key_store else "stomp"
    addresses = free_addresses()
    openwire, stomp = next(addresses), next(addresses)
    password = secrets.token_hex(8) + PASSWORD_END
    broker = Broker(Part(folder / "broker"), Part(folder / "consumer"), password, scheme)
    base = broker.part.folder
    launcher = [
        f"-Dactivemq.home={HOME}",
        f"-Dactivemq.base={base}",
        "-jar",
        f"{HOME}/bin/activemq.jar",
    ]
    if key_store:
        launcher[:0] = [
            f"-Djavax.net.ssl.keyStore={key_store}",
            f"-Djavax.net.ssl.keyStorePassword={key_store.name}",
        ]
    broker.part.define([*JAVA, *launcher, "start", "xbean:file:activemq.xml"], stomp)
    (base / "activemq.xml").write_text(
        CONFIGURATION.format(
            user=USER, password=broker.password, openwire=openwire, stomp=stomp, scheme=scheme
        )
    )
    write_secret(base / "password", broker.password)
    program = ["-Dfile.encoding=UTF-8", "-cp", f"{HOME}/lib/*", f"{LAB}/jms/Consumer.java"]
    url = f"failover:(tcp://{openwire})?maxReconnectDelay=200"
    broker.consumer.define([*JAVA, *program, url, QUEUE, USER, broker.password], openwire)
    try:
        broker.consumer.spawn()
        broker.part.start()
        yield broker
    finally:
        broker.consumer.kill()
        broker.part.kill()
