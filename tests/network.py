"""Network namespaces on one switch, whose cables can be pulled. It needs root.

The switch has a namespace of its own, so nothing leads to the network of whoever runs the test.
"""

import secrets
import subprocess
from contextlib import contextmanager
from typing import Iterator

import pytest


def ip(line: str) -> None:
    subprocess.run(["ip", *line.split()], check=True)


class Network:
    def __init__(self) -> None:
        self.prefix = f"croft-{secrets.token_hex(4)}"
        self.addresses: dict[str, str] = {}
        self.namespaces: list[str] = []

    def __enter__(self) -> "Network":
        if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
            pytest.skip("only root, outside a plain container, can make network namespaces")
        self.switch = self.add_namespace("switch")
        ip(f"-n {self.switch} link add bridge0 up type bridge")
        return self

    def __exit__(self, *_: object) -> None:
        for namespace in self.namespaces:
            ip(f"netns delete {namespace}")

    def add_namespace(self, name: str) -> str:
        ip(f"netns add {self.prefix}-{name}")
        self.namespaces.append(f"{self.prefix}-{name}")
        return self.namespaces[-1]

    def plug_in(self, name: str) -> list[str]:
        """Add a host, and return the prefix for commands that are to run on it."""
        namespace = self.add_namespace(name)
        self.addresses[name] = f"192.0.2.{len(self.addresses) + 1}"
        ip(f"-n {self.switch} link add {name} up master bridge0 type veth peer eth0 netns {namespace}")
        ip(f"-n {namespace} address add {self.addresses[name]}/24 dev eth0")
        ip(f"-n {namespace} link set eth0 up")
        return ["nsenter", f"--net=/run/netns/{namespace}"]

    @contextmanager
    def cut(self, name: str) -> Iterator[None]:
        """Meanwhile the host's packets vanish, and neither side is told."""
        ip(f"-n {self.switch} link set {name} nomaster")
        try:
            yield
        finally:
            ip(f"-n {self.switch} link set {name} master bridge0")
