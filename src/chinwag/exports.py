"""A package's public names, loaded on first use so that the command starts quickly."""

from collections.abc import Callable
from importlib import import_module


def lazy_exports(
    package: str, exports: dict[str, list[str]], require: Callable[[str], None] | None = None
) -> tuple[list[str], Callable[[str], object], Callable[[], list[str]]]:
    """`__all__`, `__getattr__` and `__dir__`, given the names in each module. A module may export itself.

    `require` is called with a module's name before it loads, and may refuse.
    """
    homes = {name: module for module, names in exports.items() for name in names}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        if require:
            require(homes[name])
        module = import_module(f"{package}.{homes[name]}")
        return module if name == homes[name] else getattr(module, name)

    return sorted(homes), find, lambda: sorted(homes)
