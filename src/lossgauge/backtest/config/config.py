"""A configuration whose tables are read, and agree with one another."""

import os
from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from lossgauge.backtest.config.checking import resolved
from lossgauge.backtest.config.reading import Given, read
from lossgauge.backtest.config.settings import WORDING, Settings
from lossgauge.backtest.config.tables import PSI, Input, Periods, Rules, keys_of
from lossgauge.backtest.periods.calendar import Calendar, zone_of
from lossgauge.errors import UsageError
from lossgauge.io.urls import without_credentials
from lossgauge.options import Options, Runtime
from lossgauge.sources.formats import with_format


class Config:
    """From a TOML file, whose paths are relative to it, or from a mapping of the same shape."""

    def __init__(self, given: Given) -> None:
        file = read(given)
        in_memory = isinstance(given, Mapping)
        self._folder = Path.cwd() if in_memory else Path(str(given)).expanduser().absolute().parent
        self.input: Input = file.evaluate
        table: dict[str, Any] = dict(self.input) | {"intervals": True}
        paths, catalog = self.input.data, self.input.catalog
        if catalog is None:
            paths = [self._located(path) for path in paths]
        self.data = with_format(paths, self.input.csv, self.input.table_version, catalog)
        # The figures of an evaluation are those of its holdout, so to a backtest it is a filter.
        self.where = [*self.input.where, *self.input.holdout]
        self.storage_options = self.input.storage_options
        self.store = self._located(file.store)
        self.store_options = (
            self.storage_options if file.store_options is None else file.store_options
        )
        self.options = Options(**{name: table[name] for name in keys_of(Options)})
        self.runtime = Runtime(**{name: table[name] for name in keys_of(Runtime)})
        self.wording = {name: table[name] for name in WORDING if table.get(name)}
        self.periods, self.webhook = _developed(file.periods), file.webhook
        if self.periods.development and self.options.rebase:
            raise UsageError("periods.development gives the level of A/E, which rebase removes.")
        self.calendar = Calendar(file.periods.every, file.periods.timezone)
        self.zone = zone_of(file.periods.timezone or "UTC")
        rules = {name: getattr(file, name) for name in Rules.model_fields}
        rules["checks"] = resolved(file.checks, self.options, self.calendar)
        self.rules = Rules(**rules)

    @classmethod
    def to_run(cls, given: Given) -> Self:
        """With its webhook's address checked too, which reading the history does not need."""
        config = cls(given)
        if config.webhook:
            config.webhook.address()
        return config

    @cached_property
    def settings(self) -> Settings:
        """Without credentials."""
        rows = self.input.model_dump(include=set(Input.model_fields) - {"storage_options"})
        rows["data"] = [without_credentials(path) for path in self.input.data]
        keys = self.input.model_dump(mode="json", include={"by", "factors"})
        return Settings.of(self.options.described() | rows | keys, dict(self.periods))

    @property
    def figure_references(self) -> list[str]:
        """The names of the references that figures are compared with."""
        checks = (check for check in self.rules.checks if check.reference and check.metric != PSI)
        return list(dict.fromkeys(check.reference_name for check in checks))

    @property
    def mix_reference(self) -> str | None:
        """The reference of PSI: a psi check's or, to tell which factors moved, any check's."""
        checks = [check for check in self.rules.checks if check.metric == PSI]
        if self.options.factors:
            checks += self.rules.checks
        return next((check.reference_name for check in checks if check.reference), None)

    def _located(self, path: str) -> str:
        if not path or "://" in path:
            return path
        return str(self._folder / os.path.expanduser(path))


def _developed(periods: Periods) -> Periods:
    """With `development`, a period is by default mature once its pattern has run out."""
    if any(later < earlier for earlier, later in pairwise(periods.development)):
        raise UsageError("periods.development is the share known so far, so it cannot fall.")
    if "maturity" not in periods.model_fields_set:
        return periods.model_copy(update={"maturity": len(periods.development)})
    if periods.development and not periods.maturity:
        raise UsageError("periods.development is for immature periods, but maturity is 0.")
    return periods
