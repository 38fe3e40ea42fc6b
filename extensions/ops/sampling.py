"""Operators that read an image at given coordinates."""

from mo.graph import Node
from mo.ops import Op, entries, equal, require

from .operands import expect, require_rank_from, sizes


class GridSample(Op):
    """Interpolates `[N, C, *spatial]` at each point of the grid `[N, *positions, len(spatial)]`."""

    @staticmethod
    def infer(node: Node) -> None:
        data, grid = node.inputs
        ranked = grid if data.known_shape is None else data
        require_rank_from(node, ranked, 3)
        batch, channels, *spatial = sizes(node, data, ranked.rank, "the input")
        grids, *positions, coordinates = sizes(node, grid, ranked.rank, "the grid")
        equal(node, coordinates, len(spatial), "the last axis of the grid")
        node.output.set(data.dtype, (equal(node, grids, batch, "the batch size of the grid"), channels, *positions))


class AffineGrid(Op):
    """The grid for GridSample that a batch of affine matrices makes of an image of a given size."""

    @staticmethod
    def infer(node: Node) -> None:
        theta = node.input(0)
        batch, _, *spatial = entries(node, node.input(1))
        expect(node, theta, (batch, len(spatial), len(spatial) + 1), "theta")
        node.output.set(theta.dtype, (batch, *spatial, len(spatial)))


class RoiAlign(Op):
    """Resamples each region of a batch of images to one size."""

    @staticmethod
    def infer(node: Node) -> None:
        data, regions, images = node.inputs
        channels, (count, corners) = sizes(node, data, 4, "the input")[1], sizes(node, regions, 2, "the regions")
        equal(node, corners, 4, "the number of a region's coordinates")
        expect(node, images, (count,), "the batch indices")
        node.output.set(data.dtype, (count, channels, node["output_height"], node["output_width"]))


class MaxRoiPool(Op):
    """Max-pools each region `[image, x1, y1, x2, y2]` to one size."""

    @staticmethod
    def infer(node: Node) -> None:
        data, regions = node.inputs
        channels, (count, numbers) = sizes(node, data, 4, "the input")[1], sizes(node, regions, 2, "the regions")
        equal(node, numbers, 5, "the length of a region")
        require(node, len(node["pooled_shape"]), "==", 2, "the length of pooled_shape")
        node.output.set(data.dtype, (count, channels, *node["pooled_shape"]))
