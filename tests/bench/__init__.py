"""`make bench`: each module here has a function run(lab) that yields Figures."""
from dataclasses import dataclass
from typing import Optional


@dataclass
class Figure:
    name: str
    value: float
    unit: str = ""
    at_most: Optional[float] = None
    at_least: Optional[float] = None
    detail: str = ""

    @property
    def missed(self):
        return ((self.at_most is not None and self.value > self.at_most) or
                (self.at_least is not None and self.value < self.at_least))

    def __str__(self):
        goal = (f"<= {self.at_most:g}" if self.at_most is not None else
                f">= {self.at_least:g}" if self.at_least is not None else "")
        verdict = "MISSED" if self.missed else "met" if goal else ""
        return (f"  {self.name:<58} {self.value:9.2f} {self.unit:<6} {goal:<8} {verdict:<6} "
                f"{self.detail}").rstrip()
