from dataclasses import dataclass


@dataclass
class Crate:
    label: str
    kilos: float


class Depot:
    def __init__(self, town: str, crates: list[Crate]) -> None:
        self.town = town
        self._crates = crates

    def list_crates(self, *, heavier_than: float = 0) -> list[Crate]:
        return [crate for crate in self._crates if crate.kilos > heavier_than]


def open_depot(town: str) -> Depot:
    return Depot(town, [Crate("nails", 12.5), Crate("rope", 4.0)])
