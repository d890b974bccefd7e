"""Publish, fetch, verify and pin signed agent capability documents.

    import npamp_sdk as npamp

    document = npamp.get("https://example.com/tides/", trust="ml.pub.pem", release="tides")
    description = npamp.load("tides").openapi()

`npamp_sdk.aio` has the same verbs for asyncio. Each keyword is the command's flag of that name,
and `FetchOptions` and its kin list the shared ones. Warnings go to the logger `npamp_sdk`.
"""

from typing import TYPE_CHECKING

from ._blocking import (
    Watch,
    add,
    approve,
    bundle,
    compare,
    diff,
    export,
    get,
    inspect,
    keygen,
    load,
    mirror,
    publish,
    remove,
    status,
    sync,
    update,
    verify,
    watch,
    watch_mirror,
)
from ._native import VERSION as _VERSION
from ._options import (
    AddOptions,
    FetchOptions,
    FolderOptions,
    MirrorOptions,
    OriginOptions,
    ProjectOptions,
    PublishOptions,
    Trust,
    VerifyOptions,
)
from .errors import CarriageError, Changed, ConnectError, Error, LocalError, NotTrusted, UsageError
from .reports import (
    Approved,
    Candidate,
    Change,
    Changes,
    Commits,
    Document,
    Exported,
    Folder,
    KeyPair,
    Pin,
    PinStatus,
    Published,
    References,
    Release,
    Status,
    Stored,
    Synced,
    View,
)

if TYPE_CHECKING:
    from . import aio
else:

    def __getattr__(name: str) -> object:
        """Imports `aio` on first use, since asyncio would slow each start of the command."""
        if name != "aio":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import importlib

        return importlib.import_module(".aio", __name__)


__all__ = [
    "AddOptions",
    "Approved",
    "Candidate",
    "CarriageError",
    "Change",
    "Changed",
    "Changes",
    "Commits",
    "ConnectError",
    "Document",
    "Error",
    "Exported",
    "FetchOptions",
    "Folder",
    "FolderOptions",
    "KeyPair",
    "LocalError",
    "MirrorOptions",
    "NotTrusted",
    "OriginOptions",
    "Pin",
    "PinStatus",
    "ProjectOptions",
    "PublishOptions",
    "Published",
    "References",
    "Release",
    "Status",
    "Stored",
    "Synced",
    "Trust",
    "UsageError",
    "VerifyOptions",
    "View",
    "Watch",
    "add",
    "aio",
    "approve",
    "bundle",
    "compare",
    "diff",
    "export",
    "get",
    "inspect",
    "keygen",
    "load",
    "mirror",
    "publish",
    "remove",
    "status",
    "sync",
    "update",
    "verify",
    "watch",
    "watch_mirror",
]
__version__: str = _VERSION
