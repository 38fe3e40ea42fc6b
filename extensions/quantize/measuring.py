"""Gathers the statistics that the placements need: extremes and covariances first, and then sensitivities."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from mo.branch import Branch
from mo.calibrate import Calibration, evenly
from mo.calibrate.keys import keys_of
from mo.calibrate.moments import Moments
from mo.calibrate.observing import Observer, observing
from mo.calibrate.statistics import Energy, Extremes, Profile, Sensitivity, by_channel, channel_count
from mo.graph import Array, Node, Tensor

from .gradients import Backward
from .layers import Layer
from .placement import Placement, channel_axes
from .ranges import useful_limits

_BACKWARD_SAMPLES = 16
_FILTER_BLOCK, _DENSE_BLOCK = 288, 768  # features. A filter's correlate most among the taps of one channel.
# The observations for a layer's covariance, from all samples together.
_DEPTHWISE_POSITIONS, _FILTER_POSITIONS, _DENSE_POSITIONS = 1024, 4096, 32768


class Measurements:
    """The statistics of one graph's tensors. Those that another format has gathered are taken over."""

    def __init__(self, branch: Branch, layers: Mapping[Node, Layer]) -> None:
        self.branch, self.layers = branch, layers
        self.calibration = Calibration.of(branch)
        self.axes = channel_axes(branch.graph, layers)
        self._keys = keys_of(branch.graph)
        self._outer = set(branch.graph.tensors())
        self._found = self.calibration.statistics

    def channels(self, x: Tensor) -> int:
        return channel_count(x, self.axes.get(x))

    def extremes(self, x: Tensor) -> Extremes:
        found: Extremes = self._found[self._key(Extremes, x)]
        return found

    def profile(self, x: Tensor, for_layers_alone: bool) -> Profile:
        found: Profile = self._found[self._key(Profile, x, for_layers_alone and self._has_other_readers(x))]
        return found

    def sensitivity(self, layer: Layer) -> Sensitivity:
        found: Sensitivity = self._found[self._key(Sensitivity, layer.result, layer.axis)]
        return found

    def moments(self, layer: Layer) -> Moments | None:
        found: Moments | None = self._found.get(self._moments_key(layer))
        return found if found and found.is_usable else None

    def _key(self, kind: type, x: Tensor, *details: object) -> Hashable:
        return kind, self._keys[x], self.axes.get(x), *details

    def _moments_key(self, layer: Layer) -> Hashable:
        windows = [repr(layer.node.get(name)) for name in ("strides", "dilations", "pads", "auto_pad")]
        kernel = (layer.weights.static_shape or ())[2:]
        return self._key(Moments, layer.data, layer.has_columns, layer.axis, layer.shape[0], kernel, *windows)

    def _has_other_readers(self, x: Tensor) -> bool:
        return any(node not in self.layers for node in x.readers)

    def _missing(self, wanted: Iterable[tuple[Hashable, Any]]) -> dict[Hashable, Any]:
        return {key: subject for key, subject in wanted if key not in self._found}

    def gather_moments(self, layers: Collection[Layer]) -> None:
        if missing := self._missing((self._moments_key(x), x) for x in layers if x.has_columns):
            with self._observing([layer.data for layer in missing.values()]) as observe:
                self._forward(observe, {}, missing, {})

    def gather(self, placements: Collection[Placement]) -> None:
        """Gathers all that these placements need, and any that has fewer kernels."""
        sites = [site for each in placements for site in each.sites.values() if site.tensor.data is None]
        tensors = list(dict.fromkeys(site.tensor for site in sites))
        quantized = [kernel.layer for each in placements for kernel in each.kernels.values() if kernel.layer]
        backward = Backward(self.branch.graph, self.layers, [*tensors, *(x.result for x in self.layers.values())])
        extremes = self._missing((self._key(Extremes, x), x) for x in tensors)
        moments = self._missing((self._moments_key(x), x) for x in quantized if x.has_columns)
        energies = self._missing((self._key(Energy, x), x) for x in backward.ends)
        views = [(x, False) for x in tensors]
        views += [
            (x, True) for x in tensors if self._has_other_readers(x) and not self.layers.keys().isdisjoint(x.readers)
        ]
        profiles = self._missing((self._key(Profile, *view), view) for view in views)
        results = self._missing((self._key(Sensitivity, x.result, x.axis), x) for x in self.layers.values())
        if extremes or moments or profiles or results:
            watched = [*tensors, *(layer.result for layer in self.layers.values()), *backward.ends, *backward.needed]
            outputs, calibration = self.branch.graph.outputs, self.calibration
            with self._observing([*watched, *outputs]) as observe, np.errstate(all="ignore"):
                for index in calibration.held_aside[len(calibration.expected) :]:
                    values = observe(calibration.samples[index], dict.fromkeys(outputs))
                    calibration.expected.append([values[x] for x in outputs])
                self._forward(observe, extremes, moments, energies)
                self._backward(lambda feed: observe(feed, dict.fromkeys(watched)), backward, profiles, results)

    def _observing(self, tensors: list[Tensor]) -> AbstractContextManager[Observer]:
        inner = {x: self.axes.get(x) for x in tensors if x not in self._outer}
        return observing(self.branch, [x for x in dict.fromkeys(tensors) if x in self._outer], inner)

    def _by_channel(self, x: Tensor, value: Array) -> Array:
        return by_channel(value, self.axes.get(x) if x in self._outer else 1)

    def _forward(
        self,
        observe: Observer,
        extremes: dict[Hashable, Tensor],
        moments: dict[Hashable, Layer],
        energies: dict[Hashable, Tensor],
    ) -> None:
        found: dict[Hashable, Any] = {key: Extremes(self.channels(x)) for key, x in extremes.items()}
        found |= {key: _empty_moments(layer) for key, layer in moments.items()}
        found |= {key: Energy() for key in energies}
        wanted = dict.fromkeys([*extremes.values(), *(layer.data for layer in moments.values()), *energies.values()])
        indices = self.calibration.calibrating if found else []
        for number, feed in enumerate(self.calibration.feeds(self.branch, "calibrating", indices)):
            values = observe(feed, wanted)
            for key, x in (*extremes.items(), *energies.items()):
                if x in values:
                    found[key].add(self._by_channel(x, values[x]))
            for key, layer in moments.items():
                if layer.data in values and values[layer.data].size:
                    found[key].add(layer.columns(values[layer.data], -(-_positions(layer) // len(indices)), number))
        for key in moments:
            found[key].flush()
        self._found |= found

    def _backward(
        self,
        observe: Callable[[Any], dict[Tensor, Array]],
        backward: Backward,
        profiles: dict[Hashable, tuple[Tensor, bool]],
        results: dict[Hashable, Layer],
    ) -> None:
        found: dict[Hashable, Any] = {key: Sensitivity(layer.outputs) for key, layer in results.items()}
        takers: dict[Tensor, list[tuple[Any, int | None, bool]]] = {}
        for key, layer in results.items():
            takers.setdefault(layer.result, []).append((found[key], layer.axis, False))
        for key, (x, for_layers) in profiles.items():
            if self.extremes(x).is_finite:
                found[key] = Profile(np.clip(self.extremes(x).expected, *useful_limits(x)))
                takers.setdefault(x, []).append((found[key], self.axes.get(x), for_layers))
            else:
                found[key] = None
        energies = {x: self._found[self._key(Energy, x)].per_sample for x in backward.ends}
        indices = evenly(self.calibration.calibrating, _BACKWARD_SAMPLES) if takers else []
        for feed in self.calibration.feeds(self.branch, "rating the layers", indices):
            values = observe(feed)
            waiting = {x: each for x, each in takers.items() if x in values}

            def give(x: Tensor, *gradients: Array) -> None:
                for taker, axis, for_layers in waiting.pop(x, ()):  # noqa: B023
                    axis = axis if x in self._outer else 1
                    taker.add(by_channel(values[x], axis), by_channel(gradients[for_layers], axis))  # noqa: B023

            for x, total, through_layers in backward.run(values, energies):
                give(x, total, through_layers)
            for x in list(waiting):
                give(x, *[backward.guessed(values[x])] * 2)
        self._found |= found


def _positions(layer: Layer) -> int:
    if layer.node.op != "Conv":
        return _DENSE_POSITIONS
    return _DEPTHWISE_POSITIONS if layer.is_depthwise else _FILTER_POSITIONS


def _empty_moments(layer: Layer) -> Moments:
    groups, _, inputs, taps = layer.shape
    return Moments(groups, inputs * taps, _FILTER_BLOCK if taps > 1 else _DENSE_BLOCK)
