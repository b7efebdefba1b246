"""A provider's entry in a registry: a URL as SOFARPC writes and matches it."""

import logging
import os
import time
from collections.abc import Iterable, Mapping

from bolt.discovery.address import Address, parse_address
from bolt.discovery.base import ServiceKey

# SOFARPC's own `version` is always 1.0, so it cannot tell two versions of a service apart. Java ignores this.
_SERVICE_VERSION = "serviceVersion"

_log = logging.getLogger("bolt.discovery")


def provider_url(address: Address, service: ServiceKey, extra: Mapping[str, str]) -> str:
    if address.path:
        raise ValueError(f"A registry cannot list the Unix socket {address}")
    params = {
        "version": "1.0",
        "protocol": "bolt",
        "serialization": "hessian2",
        "dynamic": "true",
        "language": "python",
        "pid": str(os.getpid()),
        "startTime": str(time.time_ns() // 1_000_000),
        "weight": str(address.weight),
        **address.params,
        **extra,
        "interface": service.interface,
        "uniqueId": service.unique_id,  # Java drops a provider that lacks it, even when it is empty.
        _SERVICE_VERSION: service.version,
    }
    for name, value in params.items():
        if {"&", "="} & {*name, *value}:
            raise ValueError(f"Cannot publish {name}={value!r}: SOFARPC's URLs cannot escape '&' or '='")
    # Without the slash, Java would take one in a parameter for the end of the port.
    return f"bolt://{address}/?" + "&".join(f"{name}={value}" for name, value in params.items())


def read_provider(url: str, service: ServiceKey) -> Address | None:
    """The address in `url`, if it offers `service` over Bolt."""
    if not url.lower().startswith("bolt://"):
        return None
    try:
        address = parse_address(url)
    except ValueError as error:
        _log.warning("Skipping a provider of %s. %s", service, error)
        return None
    offered = address.params.get("uniqueId", ""), address.params.get(_SERVICE_VERSION, service.version)
    return address if offered == (service.unique_id, service.version) else None


def newest_per_socket(addresses: Iterable[Address]) -> list[Address]:
    """A server that was killed and restarted is listed twice until its old session expires."""
    by_age = sorted(addresses, key=lambda address: address.params.get("startTime", "").zfill(20))
    return sorted({str(address): address for address in by_age}.values(), key=str)
