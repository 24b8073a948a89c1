"""Each option is declared once, as a field of a stage's spec.

The field's name is the flag, the key in `usagecheck.toml` and the API's keyword. Its type, default, limits and
help come from here for all three.
"""

import dataclasses
import math
import numbers
import os
import typing
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from typing import Any, Literal, Self, TypeVar

from usagecheck.errors import OptionError

MAX_SEED = 2**63 - 1

_Default = TypeVar("_Default")


@dataclass(frozen=True)
class Option:
    """What is declared of one option."""

    help: str
    metavar: str | None = None
    within: tuple[float, float] | None = None  # the least and the most
    flags: tuple[str, ...] = ()  # its spellings on the command line, where its name does not give them
    shown_default: str = ""  # where the default is better told in words
    name: str = ""
    type: Any = None
    default: Any = None

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def types(self) -> tuple[Any, ...]:
        """The alternatives of a union, or else the one type."""
        union = typing.get_origin(self.type) in (typing.Union, type(int | None))
        return typing.get_args(self.type) if union else (self.type,)

    @property
    def choices(self) -> tuple[str, ...]:
        return typing.get_args(self.types[0]) if typing.get_origin(self.types[0]) is Literal else ()

    @property
    def description(self) -> str:
        """The help, with the default."""
        default = self.shown_default
        if self.default is True:
            default = default or "on"
        elif isinstance(self.default, tuple):
            default = default or ",".join(self.default)
        elif self.default and not default:
            default = str(self.default)
        return f"{self.help}  [default: {default}]" if default else self.help

    def read(self, value: Any) -> Any:
        """A value as its type. It takes what people write: `K = 4` for `K = ["4"]`, or a path for text."""
        import msgspec

        # NumPy's numbers become Python's.
        plain = value.item() if isinstance(value, numbers.Number) and hasattr(value, "item") else value
        if isinstance(value, timedelta):
            plain = f"{value.total_seconds():f}s"
        elif self.type == tuple[str, ...] and isinstance(value, Mapping):
            plain = [f"{key}={item}" for key, item in value.items()]
        elif self.type == tuple[str, ...]:
            many = isinstance(value, Iterable) and not isinstance(value, str)
            plain = [str(item) for item in (value if many else [value])]
        elif self.type in (str, str | None) and isinstance(plain, int | float | os.PathLike):
            plain = str(value)
        elif self.choices and value is not None and value not in self.choices:
            raise OptionError(f'{self.flag} is "{value}". Use one of {", ".join(self.choices)}.')
        try:
            return msgspec.convert(plain, self.type, strict=False)
        except msgspec.ValidationError as error:
            raise OptionError(f"Option {self.flag[2:]} = {value!r}: {error}.") from error

    def check(self, value: Any) -> None:
        """Refuse a number outside the limits."""
        if self.within and value is not None and not self.within[0] <= value <= self.within[1]:
            least, most = self.within
            rule = f"at least {least:,}" if most == math.inf else f"from {least:,} to {most:,}"
            raise OptionError(f"{self.flag} must be {rule}, not {value}.")


def option(default: _Default, help: str, metavar: str | None = None, **declared: Any) -> _Default:
    """A field of a `Spec`. See `Option` for what else may be declared."""
    metadata = {"option": Option(help, metavar, default=default, **declared)}
    return dataclasses.field(default_factory=lambda: default, metadata=metadata)


def seed_option() -> int:
    return option(0, "Seed of every random choice.", within=(0, MAX_SEED), shown_default="0")


def listed(items: Iterable[str]) -> list[str]:
    """The values of an option that repeats or takes a comma list."""
    return [part.strip() for item in items for part in item.split(",") if part.strip()]


@dataclass(frozen=True)
class Spec:
    """The options of one stage: a frozen dataclass whose every field is an `option`."""

    def __post_init__(self) -> None:
        for each in self.options():
            each.check(getattr(self, each.name))

    @classmethod
    @cache
    def options(cls, *names: str) -> tuple[Option, ...]:
        """Those of these names, or else all."""
        types = typing.get_type_hints(cls)
        return tuple(
            replace(each.metadata["option"], name=each.name, type=types[each.name])
            for each in dataclasses.fields(cls)
            if each.name in names or not names
        )

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Each field from the value of its name. Other names are passed over."""
        return cls(
            **{each.name: each.read(values[each.name]) for each in cls.options() if each.name in values}
        )

    def given(self) -> dict[str, Any]:
        """The values that differ from their defaults."""
        values = ((each, getattr(self, each.name)) for each in self.options())
        return {each.name: value for each, value in values if value != each.default}
