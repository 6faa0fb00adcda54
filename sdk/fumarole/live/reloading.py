"""Follows the configuration file, and keeps the last good configuration."""

import os
from collections.abc import Mapping
from pathlib import Path

from fumarole.config.sources import Source, load_config
from fumarole.engine.loading.catalog import Catalog, Extras
from fumarole.engine.loading.policy import Policy, resolve
from fumarole.errors import PluginError
from fumarole.findings import InputError
from fumarole.live.journal import Journal


class Configuration:
    """Raises InputError or PluginError if the first one is bad."""

    def __init__(
        self, source: Source | None, journal: Journal, *, plugins: Extras, skip_unknown_plugins: bool, strict: bool
    ) -> None:
        self._source, self._journal, self._catalog = source, journal, Catalog(plugins)
        self._skip_unknown_plugins, self._strict = skip_unknown_plugins, strict
        is_file = source is not None and not isinstance(source, Mapping) and os.path.isfile(source)  # noqa: PTH113
        self._file = Path(str(source)) if is_file else None
        self._tried = self._seen = self._content()
        self.is_rejected = False
        self.policy = self._load()

    def poll(self) -> None:
        """A change counts once two polls in a row see it, so that a file is not read while it is being written."""
        before, self._seen = self._seen, self._content()
        if self._seen != before or self._seen == self._tried:
            return
        self._tried = self._seen
        try:
            self.policy, self.is_rejected = self._load(), False
        except (InputError, PluginError) as error:
            self.is_rejected = True
            self._journal.log.error("configuration rejected; the last good one stays", error=str(error))

    def _content(self) -> bytes | None:
        try:
            return self._file.read_bytes() if self._file else None
        except OSError:
            return None

    def _load(self) -> Policy:
        policy = resolve(load_config(self._source), self._catalog, skip_unknown_plugins=self._skip_unknown_plugins)
        policy.refuse_errors()
        if policy.findings and self._strict:
            raise InputError(*policy.findings)
        for finding in policy.findings:
            self._journal.log.warning(str(finding), code=finding.code)
        return policy
