"""One module for each server. A module is found by its file, and names its class as `SERVER`."""

import importlib
import pkgutil

from ..server import McpServer, RestServer

type AnyServer = RestServer | McpServer


def discover() -> dict[str, type[RestServer] | type[McpServer]]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: importlib.import_module(f"{__name__}.{name}").SERVER for name in names}
