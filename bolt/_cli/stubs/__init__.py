"""Writes typed Python modules for a Java API, or for a Python service."""

from bolt._cli.stubs.java_module import from_jars
from bolt._cli.stubs.python_module import from_service
from bolt._cli.stubs.source import Module

__all__ = ["Module", "from_jars", "from_service"]
