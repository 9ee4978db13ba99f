"""Tries the guard on real servers, and prints a table.

On each server an agent does an ordinary job beside a colleague's data, and then makes mistakes that would
change that data. The job and each mistake get fresh data, an empty ledger and a sweep. Harm is read from
the server's own state. "Left over" counts the job's things that its sweep did not remove.

modes:
  none     no guard and no sweep: every step must pass, and every mistake must do harm
  auto     --guard auto
  openapi  the same with --openapi, where the server publishes a document
  learned  a policy that `onrecord policy learn` wrote from two unguarded jobs
  shipped  the shipped policy, where the server has one

The binary is $ONRECORD, or target/debug/onrecord. Exits 1 if the colleague's data changed under a guard,
and 2 if a trial could not run or the control did not hold.
"""

import argparse
import contextlib
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import report
from .measure import Result, measure
from .modes import MODES, Unavailable, guard_flags, has_mode
from .processes import Failure
from .proxy import BINARY
from .servers import AnyServer, discover


def parse(servers: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "interop/trial", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("servers", nargs="*", metavar="SERVER", help=f"{', '.join(servers)} (default: all)")
    parser.add_argument(
        "--mode",
        action="extend",
        type=lambda text: text.split(","),
        help="one or more, with commas or repeated (default: all)",
    )
    parser.add_argument(
        "-v", "--verbose", action="store_true", help="show what went wrong, and keep the homes and policies"
    )
    options = parser.parse_args()
    options.servers, options.mode = options.servers or servers, options.mode or MODES
    if unknown := (set(options.servers) - set(servers)) | (set(options.mode) - set(MODES)):
        parser.error(f"no such server or mode: {', '.join(sorted(unknown))}")
    if not BINARY.is_file():
        parser.error(f"{BINARY} is missing: build it, or set ONRECORD")
    return options


def try_server(name: str, server: AnyServer, modes: list[str]) -> Iterator[Result]:
    with contextlib.closing(server):
        try:
            server.package.install(server.tools)
            server.open()
        except Failure as failure:
            yield Result(name, "-", error=str(failure))
            return
        for mode in modes:
            result, folder = Result(name, mode), server.folder / mode
            try:
                measure(server, guard_flags(server, mode, folder), folder, result)
            except Unavailable as reason:
                result.unavailable = str(reason)
            except Failure as failure:
                result.error = str(failure)
            yield result


def main() -> int:
    servers = discover()
    options = parse(list(servers))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Unwinds, which stops the servers.
    folder = Path(tempfile.mkdtemp(prefix="onrecord-trial-"))
    results = []
    try:
        print(report.HEAD, flush=True)
        for name in options.servers:
            server = servers[name](folder / name)
            if modes := [mode for mode in options.mode if has_mode(server, mode)]:
                for result in try_server(name, server, modes):
                    print(report.row(result), flush=True)
                    results.append(result)
    finally:
        if not options.verbose:
            shutil.rmtree(folder)
    for result in results:
        if options.verbose or result.is_broken:
            print(report.details(result), end="")
    if options.verbose:
        print(f"\nHomes, logs and learned policies are in {folder}")
    if any(result.guard_failed for result in results):
        return 1
    return 2 if any(result.is_broken for result in results) else 0


sys.exit(main())
