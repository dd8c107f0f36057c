"""Flags and config keys, derived from groups of declared settings."""

import argparse
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from spark_fcm.cli import console
from spark_fcm.core import kinds
from spark_fcm.core.errors import SettingsError, suggestion
from spark_fcm.core.kinds import Kind
from spark_fcm.core.settings import Declared, Option

Group = TypeVar("Group", bound=Declared)


def _pairs(value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        return dict(pair.split("=", 1) for pair in value)
    pairs: dict[str, str] = {}
    for key, item in value.items():
        if isinstance(item, Mapping):  # TOML nests a dotted key
            pairs |= {f"{key}.{inner}": text for inner, text in _pairs(item).items()}
        else:
            pairs[key] = str(item).lower() if isinstance(item, bool) else str(item)
    return pairs


PAIRS = Kind("pairs of the form KEY=VALUE", _pairs)


class Options:
    """The settings of one command, in titled groups.

    Where two groups declare a name, the first has it. `without` names settings to leave out,
    and `defaults` take the place of declared ones.
    """

    def __init__(
        self,
        groups: Mapping[str, type[Declared]],
        without: tuple[str, ...] = (),
        defaults: Mapping[str, Any] | None = None,
    ):
        self.defaults = defaults or {}
        self.titles = {group: title for title, group in groups.items()}
        self.homes: dict[str, type[Declared]] = {}
        for group in groups.values():
            for name in group.options():
                if name not in without:
                    self.homes.setdefault(name, group)
        self.declared = {name: group.options()[name] for name, group in self.homes.items()}

    def add_flags(self, parser: argparse.ArgumentParser, positional: tuple[str, ...]) -> None:
        parser.usage = " ".join(["%(prog)s", *map(str.upper, positional), "--output DIR [flags]"])
        parser.add_argument(
            "--config", metavar="FILE", help="Settings, in a TOML file or table:NAME. Flags win."
        )
        for name in positional:
            parser.add_argument(name, nargs="?", metavar=name.upper(), help=self.declared[name].doc)
        sections = {group: parser.add_argument_group(title) for group, title in self.titles.items()}
        for name, option in self.declared.items():
            if name not in positional:
                default = self.defaults.get(name, option.default)
                _add_flag(sections[self.homes[name]], option, default)

    def from_flags(self, args: argparse.Namespace) -> dict[str, Any]:
        given = {name: getattr(args, name) for name in self.declared}
        return self._parsed({name: value for name, value in given.items() if value is not None})

    def from_config(self, text: str, path: str) -> dict[str, Any]:
        try:
            return self._from_keys(tomllib.loads(text), path)
        except tomllib.TOMLDecodeError as error:
            raise SettingsError(f"{path} is not valid TOML: {error}.") from None

    def from_rows(self, rows: Iterable[tuple[str, Any]], table: str) -> dict[str, Any]:
        """Keys, each with the text of its flag. Only one that takes pairs may be repeated."""
        values: dict[str, Any] = {}
        for key, value in rows:
            option = self.declared.get(key.replace("-", "_"))
            if option and _takes(option, {}, dict):
                values.setdefault(key, []).append(value)
            elif values.setdefault(key, value) != value:
                raise SettingsError(f"{table} has two values for {key!r}.")
        return self._from_keys(values, table)

    def _from_keys(self, found: Mapping[str, Any], path: str) -> dict[str, Any]:
        values = {key.replace("-", "_"): value for key, value in found.items()}
        for key, value in values.items():
            if key not in self.declared:
                hint = suggestion(key, self.declared)
                if isinstance(value, dict) and value.keys() & self.declared.keys():
                    hint = " Settings stand at the top of the file, under no [section]."
                raise SettingsError(f"{path}: this command has no setting {key!r}.{hint}")
        return self._parsed(values)

    def group(self, group: type[Group], values: Mapping[str, Any]) -> Group:
        values = {**self.defaults, **values}
        return group.of({name: values[name] for name in values if self.homes[name] is group})

    def _parsed(self, values: Mapping[str, Any]) -> dict[str, Any]:
        console.call_by_flags({option.param: flag(name) for name, option in self.declared.items()})
        for name, value in values.items():
            if _takes(self.declared[name], {}, dict) and not _takes(
                self.declared[name], value, dict
            ):
                # The usual message would show the value, which may hold a password.
                raise SettingsError(f"{flag(name)} must be {PAIRS.expects}.")
        return {name: self.declared[name].parse(value) for name, value in values.items()}


def merged(config: Mapping[str, Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Flags win; pairs are merged key by key."""
    values = {**config, **flags}
    for name in config.keys() & flags.keys():
        if isinstance(flags[name], dict):
            values[name] = config[name] | flags[name]
    return values


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _takes(option: Option, value: Any, giving: type) -> bool:
    try:
        return isinstance(option.kind.convert(value), giving)
    except (ValueError, TypeError):
        return False


def _placeholder(option: Option) -> str:
    """What stands for a flag's value in the help."""
    expects = option.kind.expects
    if expects.startswith("'"):
        return "|".join(re.findall("'(.+?)'", expects))
    if example := re.search(r"\((\S+)\)$", expects):
        return example[1]
    if "number" in expects.split():
        return "N" if "whole" in expects else "X"
    return "MODEL" if option.kind is kinds.MODEL else option.name.split("_")[-1].upper()


def _add_flag(section: Any, option: Option, default: Any) -> None:
    doc = option.doc.replace("%", "%%")
    form: dict[str, Any] = {"metavar": _placeholder(option)}
    if _takes(option, {}, dict):
        form = {"action": "append", "metavar": "KEY=VALUE"}
    elif option.kind is kinds.BOOLEAN and option.default is not None:
        form = {"action": "store_const", "const": True}
    elif _takes(option, True, bool):
        words = "true|false|auto" if _takes(option, "auto", str) else "true|false"
        form = {"nargs": "?", "const": True, "metavar": words}
    if default is not None and default is not False:
        doc += f" Default: {default}."
    section.add_argument(flag(option.name), help=doc, **form)
    if "const" in form:
        negative = flag(f"no_{option.name}")
        section.add_argument(
            negative, dest=option.name, action="store_const", const=False, help=argparse.SUPPRESS
        )
