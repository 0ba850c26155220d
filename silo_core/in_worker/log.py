"""The log of the fork server and its workers, written to the file that `SILO_LOG` names."""

import os
from functools import cache
from typing import TYPE_CHECKING

from silo_core.redaction import redact

if TYPE_CHECKING:
    from logging import Logger


def log(text: str, *, is_error: bool = False) -> None:
    if file := os.environ.get("SILO_LOG"):
        logger = _logger(file)
        (logger.error if is_error else logger.info)(redact(text))


@cache
def _logger(file: str) -> "Logger":
    import logging  # Only now, because it adds to the start of every command.

    handler = logging.FileHandler(file, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s [%(process)d] %(message)s"))
    logger = logging.Logger("silo")  # Not getLogger(): user code's handlers would copy it into a run's trace.
    logger.addHandler(handler)
    return logger
