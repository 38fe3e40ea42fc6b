"""Rescales channels so that they share a range better, where the predicted error falls (equalisation, SmoothQuant).

A factor per channel passes through additions, pools and ReLUs, so tensors form regions with common factors. Weights at
a region's edge absorb them. Where there are none it takes a Mul, which must be worth its time.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from mo.calibrate.statistics import Profile
from mo.graph import Array, Node, Tensor

from ..building.matching import constant_last, only_reader, scalar_in
from .measuring import Measurements
from .placement import Kernel, Placement, Site
from .ranges import Range, best_range
from .regions import HOMOGENEOUS, regions
from .weights import WeightCost

# The pairs (a, b) to try. A channel's factor is its weights' peak ** b, over its data's magnitude ** a.
_POWERS = (0.35, 0), (0.65, 0), (1, 0), (0.5, 0.5), (0.8, 0.3)
_LEAST_MAGNITUDE = 1 / 16  # of the largest channel's. A channel that is quiet in the samples may not stay so.
_LEAST_GAIN = 0.9


class Region(NamedTuple):
    factors: dict[Tensor, Array]
    gain: float
    multiplied: float  # the elements that new Muls would take per sample


class Scaling:
    """Finds the factors and the ranges of a placement's tensors. The weights of `untouched` layers absorb nothing."""

    def __init__(
        self,
        placement: Placement,
        measured: Measurements,
        weights: Mapping[Node, WeightCost],
        untouched: Collection[Node],
    ) -> None:
        self.rules, self.measured, self.weights = placement.rules, measured, weights
        self.sites = {x: site for x, site in placement.sites.items() if x.data is None}
        self.kernels = placement.kernels
        self.absorbers = {x.result: x for x in measured.layers.values() if not (x.is_shared or x.node in untouched)}
        self.leaders = {x: leader for x, site in self.sites.items() if (leader := self._leader(site))}
        self.ranges = {x: best_range(self._profile(x)) for x in self.sites if x not in self.leaders}
        self.factors: dict[Tensor, Array] = {}
        self._trial_ranges: dict[Tensor, Range] = {}

    def leader(self, x: Tensor) -> Tensor:
        """Returns the tensor whose scale and zero point this one shares."""
        while x in self.leaders:
            x = self.leaders[x]
        return x

    def _leader(self, site: Site) -> Tensor | None:
        writer = site.writer
        if writer and writer.node.op in self.rules.moves:
            return writer.operands[0] if writer.operands[0].data is None else None
        if len(site.tensor.uses) > 1 or not site.readers or site.readers[0][0].node.op != "Concat":
            return None
        # It would be rounded to the Concat's scale anyway. A kernel applies an activation only as its range's limits.
        joined = site.readers[0][0].results[0]
        if writer and writer.activation:
            may_be_negative = self._profile(joined).low.any() or only_reader(joined, "Concat")
            if writer.activation.op != "Relu" or may_be_negative:
                return None
        return None if writer and writer.node.op in self.rules.fixed_results else joined

    def _profile(self, x: Tensor) -> Profile:
        return self.measured.profile(x, self.sites[x].is_for_layers_alone)

    def cost(self) -> float:
        layers = (kernel for kernel in self.kernels.values() if kernel.layer)
        return sum(each.cost for each in self.ranges.values()) + sum(map(self.weight_cost, layers))

    def weight_cost(self, kernel: Kernel) -> float:
        return self.weights[kernel.node].under(self.factors.get(kernel.operands[0]))

    def rescale(self, price_of_an_element: float) -> None:
        """Takes the regions that gain. The price is the share of the error that a Mul must remove per element."""
        candidates = regions(self.sites, self.kernels.values(), self.measured)
        gaining = [region for labels in candidates if (region := self._best_factors(labels))]
        best = self.cost() - sum(region.gain for region in gaining)
        for region in gaining:
            is_possible = not (region.multiplied and self.rules.throughout)
            if is_possible and region.gain >= best * price_of_an_element * region.multiplied:
                self.factors |= region.factors
                self.ranges |= {x: self._trial_ranges[x] for x in region.factors if x in self.ranges}

    def _best_factors(self, labels: dict[Tensor, Array]) -> Region | None:
        if not all(self.leader(x) in labels for x in labels):
            return None
        count = 1 + max(int(each.max()) for each in labels.values())
        magnitude, peak, ceiling = np.zeros(count), np.zeros(count), np.full(count, np.inf)
        readers = [(x, kernel.node) for x in labels for kernel, _ in self.sites[x].readers if kernel.layer]
        for x, numbers in labels.items():
            own, writer = self._profile(x).magnitude, self.sites[x].writer
            if x in self.ranges:
                np.maximum.at(magnitude, numbers, own / max(own.max(), 1e-30))
            if writer and writer.activation and writer.activation.op == "Clip":  # its limit stays as it is
                np.minimum.at(ceiling, numbers, (scalar_in(writer.activation.input(2)) or 0) / np.maximum(own, 1e-30))
        for x, node in readers:
            if (peaks := self.weights[node].column_peaks) is not None:
                np.maximum.at(peak, labels[x], peaks)
        magnitude = np.where(magnitude > 0, np.maximum(magnitude, _LEAST_MAGNITUDE), 1)
        peak = np.where(peak > 0, np.maximum(peak, _LEAST_MAGNITUDE), 1)
        before = sum(self.ranges[x].cost for x in labels if x in self.ranges)
        before += sum(self.weights[node].cost for _, node in readers)
        best, found = before * _LEAST_GAIN, None
        for data_power, weight_power in _POWERS:
            factors = peak**weight_power / magnitude**data_power
            factors = np.clip(factors / factors.min(), 1, ceiling).astype(np.float32)
            ranges = {x: best_range(self._profile(x), factors[labels[x]]) for x in labels if x in self.ranges}
            cost = sum(each.cost for each in ranges.values())
            cost += sum(self.weights[node].under(factors[labels[x]]) for x, node in readers)
            if cost < best:
                best, found = cost, {x: factors[numbers] for x, numbers in labels.items()}
                self._trial_ranges |= ranges
        multiplied = sum(self._profile(x).elements for x in labels if self._needs_mul(self.sites[x]))
        return None if found is None else Region(found, before - best, multiplied)

    def _needs_mul(self, site: Site) -> bool:
        if site.writer:
            return not all(self.takes_inverse(node, site.tensor) for node, _ in site.float_uses)
        return not self.rules.scales_for_free and self.absorber(site) is None

    def takes_inverse(self, node: Node, x: Tensor) -> bool:
        """Whether the node is a float layer whose weights can undo the factors of its data."""
        layer = self.measured.layers.get(node)
        return layer is not None and layer.result in self.absorbers and layer.axis == self.measured.axes[x]

    def absorber(self, site: Site) -> Node | None:
        """Returns the node before a float tensor whose constants can take its factors, if nothing else would notice."""
        x, axis = site.tensor, self.measured.axes[site.tensor]
        if site.float_uses:
            return None
        while node := x.producer:
            if x in self.sites and x is not site.tensor:
                return None
            if x in self.absorbers:
                return self.absorbers[x].node if self.absorbers[x].axis == axis else None
            if node.op in ("LayerNormalization", "RMSNormalization"):
                is_constant = all(y.data is not None and y.shape == x.shape[-1:] for y in node.inputs[1:] if y)
                return node if is_constant and axis == x.rank - 1 == node.axis(x.rank) else None
            if node.op == "Mul" and constant_last(node)[1].data is not None:
                return node if constant_last(node)[1].size in (1, x.shape[axis]) else None
            if node.op not in HOMOGENEOUS or len(node.input(0).uses) > 1 or (axis != 1 and "Pool" in node.op):
                return None
            x = node.input(0)
        return None
